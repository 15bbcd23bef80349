"""Telling copied rows from rows that agree because they are common.

A common row has relatives, which differ from it in a few columns. A row with none is rare, so in a
true sample it turns up once.
"""

import numpy as np
import pandas as pd

from pgm.core.types import Array
from pgm.data.table import Table

COPIES = (
    "Even the rarest rows are repeated, so they look like copies and not further cases. Copies "
    "pass for dependence, so the graph may be far too dense. Drop the copies, or pass "
    'weight_kind="survey" if the weights are not counts.'
)

_N_PARTS = 4  # Relatives agree in all but one part of the columns.
_FEWEST_ROWS = 50
_REPEATED_SHARE = 1 / 3


def has_copies(table: Table) -> bool:
    """Whether many of a discrete table's rare rows are repeated, in fact or by their counts."""
    weights = table.weights if table.survey_scale is None else table.row_weights > 0
    columns = np.array_split(np.arange(len(table.values)), _N_PARTS)
    parts = np.array([_hashes(table, own) for own in columns])
    kinds, distinct = pd.factorize(parts.sum(axis=0))
    counts, examples = np.bincount(kinds, weights), np.empty(len(distinct), np.int64)
    is_rare = is_seen = counts > 0
    if not _are_repeated(counts[is_seen]):
        return False
    examples[kinds] = np.arange(len(kinds))
    for part in parts:
        relatives = pd.factorize(distinct - part[examples])[0]
        is_rare = is_rare & (np.bincount(relatives, is_seen) == 1)[relatives]
    return _are_repeated(counts[is_rare])


def _are_repeated(counts: Array) -> bool:
    return len(counts) >= _FEWEST_ROWS and bool((counts >= 2).mean() > _REPEATED_SHARE)


def _hashes(table: Table, positions: Array) -> Array:
    """A number for each row's values in these columns."""
    factors = np.random.default_rng(positions[:1]).integers(2**63, size=len(positions))
    hashes = np.zeros(table.n_rows, np.int64)
    for position, factor in zip(positions, factors, strict=True):
        hashes += table.values[position] * factor
    return hashes
