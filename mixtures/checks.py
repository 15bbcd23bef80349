"""Checks of options and rows that several estimators share."""

from typing import Any

import numpy as np

from pgm.core.errors import PGMError, check_count
from pgm.core.labels import by_column
from pgm.core.types import Array
from pgm.data.estimator import as_pandas

_MOST_STARTS, _ROWS_OVER_STARTS = 10, 20_000


def check_array(what: str, value: Any, shape: tuple[int, ...], names: Any = None) -> Array:
    """An option as finite floats of this shape. A DataFrame's columns are matched to `names`."""
    value = by_column(what, as_pandas(value), names)
    try:
        array = np.array(value, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise PGMError(f"{what} must hold numbers: {error}") from None
    if array.shape != shape or not np.isfinite(array).all():
        raise PGMError(f"{what} must be finite numbers of shape {shape}; it has {array.shape}.")
    return array


def count_starts(n_init: int | str, n_rows: int) -> int:
    """The starts that `n_init` asks for. "auto" gives small tables ten, and large ones one."""
    if n_init == "auto":
        return min(max(_ROWS_OVER_STARTS // n_rows, 1), _MOST_STARTS)
    return check_count("n_init", n_init, least=1)


def count_distinct(points: Array, enough: int) -> int:
    """The number of different rows, or any number from `enough` up if there are that many."""
    found = len(np.unique(points[: 4 * enough], axis=0))
    return found if found >= enough else len(np.unique(points, axis=0))


def require_distinct(n_distinct: int, n_clusters: int) -> None:
    """Refuse to make more clusters than there are different rows."""
    if n_distinct < n_clusters:
        raise PGMError(
            f"Cannot make {n_clusters} clusters from only {n_distinct} distinct rows "
            f"(n_samples={n_distinct} without repeats). Ask for at most {n_distinct}."
        )
