"""Numbers whose groups lie so far apart that the gaps hide all else that they depend on."""

import numpy as np

from pgm.core.regression import Moments, rescaled
from pgm.core.threads import stop_if_abandoned
from pgm.core.types import Array
from pgm.data.table import Table

UNMASKED = -1

# Cutting an even spread into k groups leaves 1 / k**2 of its variance. Far less means gaps.
_MOST_LEFT = 0.1
_MOST_ROWS = 2**12


def masking_columns(table: Table) -> Array:
    """For each column, the discrete one that splits it into distant groups, or `UNMASKED`.

    The number then tells its group. So giving the group to a test of the number cannot make a
    dependence where there is none, though it may show one.
    """
    masks = np.full(len(table.names), UNMASKED)
    labels = [at for at, column in enumerate(table.columns) if len(column.states) > 1]
    numbers = [at for at, column in enumerate(table.columns) if not column.is_discrete]
    if not labels or not numbers:
        return masks
    rows = np.flatnonzero(table.row_weights > 0)
    if len(rows) > _MOST_ROWS:
        rows = np.random.default_rng(0).choice(rows, _MOST_ROWS, replace=False)
    table = table.take(rows)
    groups = {at: np.maximum(table.values[at], 0).astype(np.int64) for at in labels}
    weights = {at: table.row_weights * ~table.gaps(at) for at in labels}
    for number in numbers:
        stop_if_abandoned()
        values, is_seen = rescaled(table.values[number])[0][None], ~table.gaps(number)
        least = _MOST_LEFT
        for label in labels:
            shape = (len(table.columns[label].states),)
            moments = Moments.of(values, weights[label] * is_seen, groups[label], shape)
            total = moments.pooled()[1].item() * moments.counts.sum()
            left = moments.scatters.sum() * np.count_nonzero(moments.counts) ** 2
            if left < least * total:
                masks[number], least = label, left / total
    return masks
