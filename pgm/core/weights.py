"""Row weights: counts of rows, or survey weights whose evidence is their effective sample size.

Parameters
----------
weight_kind
    "count" if a weight of 2 stands for two rows. "survey" if weights only say how much each row
    matters. None takes whole numbers for counts, and any others for survey weights.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, check_choice
from pgm.core.labels import by_row
from pgm.core.options import glossary
from pgm.core.types import Array

WEIGHING = glossary(__doc__)

# Rounded survey weights look like counts. But a long table of counts has many small ones.
_MANY_ROWS, _LARGE_COUNT, _FEW = 100, 10, 0.05
_ROUNDING = 1e-15  # 0.57 * 100 is a count, though it falls just short of 57.


def check_weights(weights: Any, rows: int | pd.Index) -> Array:
    """Row weights as floats. A Series follows the labels of `rows`; None counts each row once."""
    n_rows = rows if isinstance(rows, int) else len(rows)
    if weights is None:
        return np.ones(n_rows)
    weights = weights if isinstance(rows, int) else by_row("weights", weights, rows)
    try:
        checked = np.array(weights, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise PGMError(f"Row weights must be numbers: {error}.") from error
    if checked.shape != (n_rows,):
        raise PGMError(f"There are {n_rows} rows, but the weights have shape {checked.shape}.")
    bad = np.flatnonzero(~np.isfinite(checked) | (checked < 0))
    if bad.size:
        raise PGMError(
            f"Row {bad[0]} has the weight {checked[bad[0]]}. Weights must be finite and not "
            "negative."
        )
    if n_rows and not checked.any():
        raise PGMError("Every row weight is zero, so no row would count.")
    whole = checked.round()
    return whole if (abs(checked - whole) <= _ROUNDING * checked).all() else checked


@dataclass(frozen=True)
class WeightSummary:
    """What decides how weights are taken. Those of the parts of a table add up.

    >>> WeightSummary.of(np.array([0.25, 0.25, 0.5])).effective_size
    2.6666666666666665
    """

    total: float = 0.0
    effective_size: float = 0.0  # Kish's: the squared sum over the sum of squares
    n_rows: int = 0  # with any weight
    n_small: int = 0
    is_whole: bool = True

    @classmethod
    def of(cls, weights: Array) -> "WeightSummary":
        """The summary of checked weights."""
        counted = weights[weights > 0]
        if not counted.size:
            return cls()
        relative = counted / counted.max()
        size = float(relative.sum() ** 2 / (relative @ relative))
        is_whole = bool((counted == counted.round()).all())
        n_small = int((counted < _LARGE_COUNT).sum())
        return cls(float(counted.sum()), size, len(counted), n_small, is_whole)

    def __add__(self, other: "WeightSummary") -> "WeightSummary":
        total = self.total + other.total
        parts = [own for own in (self, other) if own.total]
        squares = sum((own.total / total) ** 2 / own.effective_size for own in parts)
        return WeightSummary(
            total,
            1 / squares if parts else 0.0,
            self.n_rows + other.n_rows,
            self.n_small + other.n_small,
            self.is_whole and other.is_whole,
        )

    def survey_scale(self, kind: str | None) -> float | None:
        """What makes survey weights sum to their effective sample size. None for counts."""
        if kind is not None:
            check_choice("weight_kind", kind, ("count", "survey"))
        elif self.is_whole and self.n_rows > _MANY_ROWS and self.n_small < _FEW * self.n_rows:
            raise PGMError(
                "The weights are whole numbers, and few or none are small. As counts they stand "
                f"for {self.total:,.0f} rows; as survey weights, they are worth "
                f"{self.effective_size:,.0f}. Say which, with weight_kind='count' or 'survey' "
                "(--weight-kind on the command line)."
            )
        is_survey = kind == "survey" or (kind is None and not self.is_whole)
        return self.effective_size / self.total if is_survey and self.total else None
