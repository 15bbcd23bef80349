"""Invertible transforms of numeric columns. Gaps and other columns pass through."""

from abc import abstractmethod
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import special

from pgm.core.errors import PGMError, check_choice
from pgm.core.labels import as_names
from pgm.core.types import Array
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
        rows = self._rows(X, fitting=True)
        frame = self._frame(rows)
        usual = frame.select_dtypes("number", "timedelta") if self._input_names else frame
        self.changed_ = list(usual if self.columns is None else as_names(self.columns))
        for name in self.changed_:
            check_choice("column", name, list(frame))
        if not self.changed_:
            raise PGMError(f"{type(self).__name__} found no numeric column to change.")
        self._learn(self._floats(frame[self.changed_]))
        self.transform(rows)
        return self

    def transform(self, X: Any) -> Any:
        """The rows, with the columns changed."""
        return self._apply(X, self._forward, f"takes only {self._domain}")

    def inverse_transform(self, X: Any) -> Any:
        """The rows as they were before `transform`.

        Parameters
        ----------
        X
            Rows as `transform` gives them.
        """
        return self._apply(X, self._backward, "never gives that")

    def _names_out(self, names: Array) -> Array:
        return names

    def _apply(self, X: Any, function: Any, complaint: str) -> Any:
        rows = self._rows(X)
        frame = self._frame(rows).copy()
        values = self._floats(frame[self.changed_])
        with np.errstate(all="ignore"):
            results = function(values)
        for row, at in np.argwhere(np.isinf(values) | ~(np.isfinite(results) | np.isnan(values))):
            raise PGMError(
                f"Column {self.changed_[at]!r} has {values[row, at]:g} in row {frame.index[row]}, "
                f"but {type(self).__name__} {complaint}."
            )
        frame[self.changed_] = results
        return frame if isinstance(rows, pd.DataFrame) else frame.to_numpy()


@parametrized
class Standardize(Transform):
    """(x - `mean_`) / `scale_`, the standard deviation with divisor n. A constant becomes 0.

    >>> Standardize().fit_transform([[1], [3]]).tolist()
    [[-1.0], [1.0]]
    """

    columns: Any = None

    def _learn(self, values: Array) -> None:
        finite = np.where(np.isinf(values), np.nan, values)  # `transform` will name the row.
        finite[:, np.isnan(finite).all(axis=0)] = 0.0
        self.mean_, spreads = centre_and_spread(finite)
        self.scale_ = np.where(spreads > 0, spreads, 1.0)

    def _forward(self, values: Array) -> Array:
        return (values - self.mean_) / self.scale_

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
        return np.log(values + self.shift)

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
        negative = -1.0 if self.exponent % 2 == 1 else np.nan
        return np.where(values < 0, negative, 1.0) * np.abs(values) ** exponent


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
