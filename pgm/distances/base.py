"""What a metric is, and the forms of data that metrics take.

Parameters
----------
data
    The objects: a table, an array of rows, or a list of strings or sets.
metric
    A name in `pgm.distances.METRICS`, a `Metric`, or a function of two rows. "auto" is Euclidean
    for complete numbers and "scaled" standardises them; other tables get Gower's.
others
    The objects to measure to, from which a metric learns. None means `data`.
points
    Objects from `encode`, or some of `self.points`. None means the space's own.
n_neighbors
    The number of nearest objects to find.
"""

import inspect
from abc import ABC, abstractmethod
from numbers import Number
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from pgm.core.errors import check_choice
from pgm.core.fitting import all_or_nothing
from pgm.core.options import documented, glossary
from pgm.core.types import Array
from pgm.data.estimator import Rows, TableReader, as_pandas

# Rows as a metric encodes them: an array or sparse matrix with one object along the first axis.
Points: TypeAlias = Any

DISTANCES = glossary(__doc__)


@documented(DISTANCES)
class Metric(TableReader, ABC):
    """A distance. `fit` learns what it needs from the training rows, and `encode` applies that.

    A subclass supplies `between`, and overrides `_learn` and `_points` as it needs.
    """

    @all_or_nothing
    def fit(self, data: Any, y: Any = None) -> Self:
        """Learn the columns, and any scales, from the training rows.

        Parameters
        ----------
        y
            Ignored.
        """
        self._learn(self._rows(as_rows(data), fitting=True))
        return self

    def encode(self, data: Any) -> Points:
        """Rows in the form that `between` takes."""
        return self._points(self._rows(as_rows(data)))

    @abstractmethod
    def between(self, points: Points, targets: Points) -> Array:
        """A new array of the distance from each of `points` to each of `targets`.

        Parameters
        ----------
        points, targets
            Objects as `encode` gives them.
        """

    def cost(self, points: Points) -> float:
        """Roughly how many arithmetic steps a distance takes; it sets the size of a block.

        Parameters
        ----------
        points
            Objects as `encode` gives them.
        """
        return float(points.shape[1])

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, so that a search can reach them as `metric__name`.

        Parameters
        ----------
        deep
            Ignored: a metric holds no estimator.
        """
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change parameters.

        Parameters
        ----------
        **params
            New values by name.
        """
        for name, value in params.items():
            check_choice("parameter", name, self.get_params())
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        given = (f"{name}={own!r}" for name, own in self.get_params().items() if own is not None)
        return f"{type(self).__name__}({', '.join(given)})"

    def _learn(self, rows: Rows) -> None:
        """Most metrics learn nothing."""

    def _points(self, rows: Rows) -> Points:
        return self._numbers(rows)


def as_rows(data: Any) -> Any:
    """A sequence of strings, sets or other objects as a table of one column; a table as it is."""
    if isinstance(data := as_pandas(data), pd.Series):
        return data.to_frame()
    if isinstance(data, np.ndarray | pd.Index) and data.ndim == 1:
        items = data.tolist()
    elif isinstance(data, list | tuple):
        items = data
    else:
        return data
    are_rows = all(isinstance(item, list | tuple | np.ndarray) for item in items)
    if are_rows and len({len(item) for item in items}) == 1:
        return data
    if all(isinstance(item, Number) for item in items):
        return data
    return np.fromiter(items, dtype=object, count=len(items))[:, None]


def row_label(rows: Any, position: Any) -> Any:
    """What a message calls the row at `position`."""
    return rows.index.tolist()[position] if isinstance(rows, pd.DataFrame) else int(position)
