"""Telling copied rows from rows that agree because they are common.

A common row has relatives, which differ from it in a few columns. A row with none is rare, so in a
true sample it turns up once.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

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
_FEWEST_ROWS = 100  # Near-deterministic columns can leave dozens of common rows with no relative.
_REPEATED_SHARE = 1 / 3


def has_copies(table: Table) -> bool:
    """Whether many of a discrete table's rare rows are repeated, in fact or by their counts."""
    weights = table.weights if table.survey_scale is None else table.row_weights > 0
    bounds = np.linspace(0, len(table.values), _N_PARTS + 1).astype(int)
    rng = np.random.default_rng(0)
    parts = [_hashes(table.values[a:b], table.n_rows, rng) for a, b in pairwise(bounds)]
    hashes = np.sum(parts, axis=0)
    examples, counts = _distinct(hashes, weights)
    if not _are_repeated(counts):
        return False
    is_rare = np.ones(len(counts), bool)
    for part in parts:
        relatives = pd.factorize((hashes - part)[examples])[0]
        is_rare &= (np.bincount(relatives) == 1)[relatives]
    return _are_repeated(counts[is_rare])


def with_repeats_merged(table: Table) -> Table:
    """One row of each kind in a discrete table, with the weight of them all."""
    columns = (*table.values, *table.intervened.values())
    hashes = _hashes(columns, table.n_rows, np.random.default_rng(0))
    examples, counts = _distinct(hashes, table.weights)
    return replace(table.take(examples), weights=counts)


def _are_repeated(counts: Array) -> bool:
    return len(counts) >= _FEWEST_ROWS and bool((counts >= 2).mean() > _REPEATED_SHARE)


def _distinct(hashes: Array, weights: Array | None) -> tuple[Array, Array]:
    """One row for each hash that has any weight, and that weight."""
    kinds = pd.factorize(hashes)[0]
    counts = np.bincount(kinds, weights).astype(float)
    examples = np.empty(len(counts), np.int64)
    examples[kinds] = np.arange(len(kinds))
    return examples[counts > 0], counts[counts > 0]


def _hashes(columns: Sequence[Array], n_rows: int, rng: np.random.Generator) -> Array:
    """A number for each row's codes. Those of different columns add up to that of them all."""
    hashes = np.zeros(n_rows, np.int64)
    for codes, factor in zip(columns, rng.integers(2**63, size=len(columns)), strict=True):
        hashes += codes * factor
    return hashes
