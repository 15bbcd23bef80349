"""Invertible transforms of numeric columns. Gaps and other columns pass through."""

from abc import abstractmethod
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import special

from pgm.core.errors import PGMError, check_choice
from pgm.core.fitting import all_or_nothing
from pgm.core.labels import as_names
from pgm.core.types import Array
from pgm.data.estimator import Rows
from pgm.distances.base import row_label
from pgm.distances.numeric import centre_and_spread
from pgm.estimators import Transformer, parametrized


class Transform(Transformer):
    """Changes `columns`: by default, every numeric one."""

    _takes_gaps = True
    _domain: ClassVar[str] = "finite numbers"
    _glossary: ClassVar = {"columns": "The columns to change. None means every numeric one."}
    columns: Any

    @abstractmethod
    def _forward(self, values: Array) -> Array:
        """Anything but a finite result marks a value outside the domain."""

    @abstractmethod
    def _backward(self, values: Array) -> Array: ...

    def _learn(self, values: Array) -> None:
        """Most transforms learn nothing."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the columns, and check their values."""
        self.fit_transform(X)
        return self

    @all_or_nothing
    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and give the rows with the columns changed."""
        rows, names = self._rows(X, fitting=True), self._column_names()
        if self.columns is not None:
            self.changed_ = list(as_names(self.columns))
            for name in self.changed_:
                check_choice("column", name, names)
        elif isinstance(rows, pd.DataFrame):
            self.changed_ = list(rows.iloc[:0].select_dtypes("number", "timedelta"))
        else:
            self.changed_ = names
        if not self.changed_:
            raise PGMError(f"{type(self).__name__} found no numeric column to change.")
        self._learn(values := self._values(rows))
        return self._apply(rows, values)

    def transform(self, X: Any) -> Any:
        """The rows, with the columns changed."""
        return self._apply(rows := self._rows(X), self._values(rows))

    def inverse_transform(self, X: Any) -> Any:
        """The rows as they were before `transform`.

        Parameters
        ----------
        X
            Rows as `transform` gives them.
        """
        return self._apply(rows := self._rows(X), self._values(rows), inverse=True)

    def _names_out(self, names: Array) -> Array:
        return names

    def _values(self, rows: Rows) -> Array:
        changes_all = self.changed_ == self._column_names()
        return self._floats(rows if changes_all else self._frame(rows)[self.changed_], "K")

    def _apply(self, rows: Rows, values: Array, *, inverse: bool = False) -> Any:
        with np.errstate(all="ignore"):
            results = self._backward(values) if inverse else self._forward(values)
            cells = values.ravel("K"), results.ravel("K")
            is_finite = np.isfinite(cells[0] @ cells[1])  # Much quicker than looking at each.
        if not is_finite:
            self._check(rows, values, results, inverse)
        if self.changed_ == self._column_names():
            if not isinstance(rows, pd.DataFrame):
                return results
            return pd.DataFrame(results, rows.index, self._frame(rows).columns, copy=False)
        frame = self._frame(rows).copy()
        frame[self.changed_] = results
        return frame if isinstance(rows, pd.DataFrame) else frame.to_numpy()

    def _check(self, rows: Rows, values: Array, results: Array, inverse: bool) -> None:
        bad = np.isinf(values) | ~(np.isfinite(results) | np.isnan(values))
        if bad.any():
            row, at = np.argwhere(bad)[0]
            complaint = "never gives that" if inverse else f"takes only {self._domain}"
            raise PGMError(
                f"Column {self.changed_[at]!r} has {values[row, at]:g} in row "
                f"{row_label(rows, row)}, but {type(self).__name__} {complaint}."
            )


@parametrized
class Standardize(Transform):
    """(x - `mean_`) / `scale_`, the standard deviation with divisor n. A constant becomes 0.

    >>> Standardize().fit_transform([[1], [3]]).tolist()
    [[-1.0], [1.0]]
    """

    columns: Any = None

    def _learn(self, values: Array) -> None:
        if not np.isfinite(values).all():
            values = np.where(np.isinf(values), np.nan, values)  # `_check` will name the row.
            values[:, np.isnan(values).all(axis=0)] = 0.0
        self.mean_, spreads = centre_and_spread(values)
        self.scale_ = np.where(spreads > 0, spreads, 1.0)

    def _forward(self, values: Array) -> Array:
        moved = values - self.mean_
        return np.divide(moved, self.scale_, out=moved)

    def _backward(self, values: Array) -> Array:
        return values * self.scale_ + self.mean_


@parametrized
class Log(Transform):
    """log(x + `shift`).

    Parameters
    ----------
    shift
        Added to each value first, so that zeros can be taken.
    """

    _domain = "numbers above -shift, which is 0 by default"

    columns: Any = None
    _: KW_ONLY
    shift: float = 0.0

    def _forward(self, values: Array) -> Array:
        return np.log(values + self.shift if self.shift else values)

    def _backward(self, values: Array) -> Array:
        return np.exp(values) - self.shift


class _Power(Transform):
    exponent: float

    def _learn(self, values: Array) -> None:
        if not self.exponent:
            raise PGMError("The power 0 cannot be undone. Use Log.")

    def _forward(self, values: Array) -> Array:
        return self._raised(values, self.exponent)

    def _backward(self, values: Array) -> Array:
        return self._raised(values, 1 / self.exponent)

    def _raised(self, values: Array, exponent: float) -> Array:
        if exponent == -1:
            return 1 / values
        if not np.fmin.reduce(values, axis=None) < 0:
            return values**exponent
        if self.exponent % 2 != 1:
            return np.where(values < 0, np.nan, values) ** exponent
        results = np.abs(values)
        results **= exponent
        return np.copysign(results, values, out=results)


@parametrized
class Power(_Power):
    """x to a power.

    Parameters
    ----------
    exponent
        Any number but 0. Only an odd one can be undone for negative values.
    """

    _domain = "numbers for which it is finite and can be undone"

    exponent: float = 2.0
    columns: Any = None


@parametrized
class Sqrt(_Power):
    """The square root."""

    _domain = "numbers of at least 0"

    columns: Any = None

    exponent = 0.5


@parametrized
class Reciprocal(_Power):
    """1 / x."""

    _domain = "numbers other than 0"

    columns: Any = None

    exponent = -1.0


@parametrized
class Logit(Transform):
    """log(x / (1 - x))."""

    _domain = "numbers between 0 and 1, both left out"

    columns: Any = None

    def _forward(self, values: Array) -> Array:
        return special.logit(values)

    def _backward(self, values: Array) -> Array:
        return special.expit(values)
