"""The one counting engine: packs a table's rows once, then counts any columns together."""

import math
import weakref
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pgm.core.errors import TooLarge, listing
from pgm.core.jit.pointers import Shared, kernel_address
from pgm.core.memory import require_memory
from pgm.core.types import Array
from pgm.data.column import GAP
from pgm.data.counting.bitsets import BLOCK_WORDS, ROWS_PER_VECTOR, aligned_words
from pgm.data.counting.tallies import (
    MOST_SETTINGS,
    NO_BITS,
    TALLY_SIGNATURE,
    PackedRows,
    pack_bits,
    tally,
)
from pgm.data.table import Table

_MOST_STATES = np.iinfo(np.int16).max
_MOST_STATES_AS_BITS = 72
_MERGE_FROM_ROWS = 2**17
_WEIGHT_UNITS = (1.0, 0.5, 0.25, 0.125)  # Sums of these are exact in floating point.

Run = tuple[Array | slice, int, float]  # some rows of the table, how many, and each one's weight


class Counter:
    """A table's discrete columns, packed for `tally`, under their positions in the table.

    Kernels use `call_tally(counter.address, ...)`, and the counter must outlive that. It is never
    changed, so threads can share it. Every count is a multiple of `unit`, unless that is None.
    """

    def __init__(self, table: Table) -> None:
        self.names = table.names
        self.n_states = np.array([len(column.states) for column in table.columns], np.int64)
        if self.n_states.max(initial=0) > _MOST_STATES:
            name = table.names[self.n_states.argmax()]
            raise TooLarge(f"{name!r} has over {_MOST_STATES} states. Pool them or leave it out.")
        self.unit, runs = _runs_of_equal_weight(table)
        starts = np.cumsum([0] + [size + -size % ROWS_PER_VECTOR for _, size, _ in runs]).tolist()
        self.n_rows = starts[-1]
        codes = np.empty((len(table.columns), self.n_rows), np.int16)
        row_weights = np.zeros(self.n_rows)
        discrete = np.flatnonzero(self.n_states).tolist()
        block_starts: list[int] = []
        block_weights: list[float] = []
        for (taken, size, weight), start, end in zip(runs, starts, starts[1:], strict=False):
            for position in discrete:
                codes[position, start : start + size] = table.values[position][taken]
            codes[:, start + size : end] = GAP
            row_weights[start : start + size] = weight if self.unit else table.weights
            blocks = range(start // 64, end // 64, BLOCK_WORDS)
            block_starts += blocks
            block_weights += [weight] * len(blocks)
        as_bits = self.n_states * (self.n_states <= (_MOST_STATES_AS_BITS if self.unit else 0))
        rows = PackedRows(
            len(codes),
            self.n_rows,
            len(block_weights),
            not table.has_gaps,
            self.n_states,
            codes,
            row_weights,
            np.where(as_bits > 0, as_bits.cumsum() - as_bits, NO_BITS),
            aligned_words(as_bits.sum() * (self.n_rows // 64)),
            np.zeros(as_bits.sum()),
            np.array([*block_starts, self.n_rows // 64], np.int64),
            np.array(block_weights, np.float64),
            kernel_address(tally, TALLY_SIGNATURE),
        )
        self._rows = Shared(rows)
        self.address = self._rows.address
        pack_bits(self.address)

    def __reduce__(self) -> str:
        raise TypeError("A Counter holds addresses in this process. Send its Table instead.")

    def tally(self, columns: Sequence[int], others: Sequence[int] = ()) -> tuple[Array, Array]:
        """The keys and counts of `pgm.data.counting.tallies.tally`."""
        self.require_room(columns, others)
        return tally(self.address, np.array(columns, np.int64), np.array(others, np.int64))

    def tally_bytes(self, columns: Array, others: Array) -> Array:
        """The most memory that `tally` takes, for each row of these two arrays of positions."""
        sizes = self.n_states[columns]
        n_settings = sizes.prod(axis=-1, dtype=float)
        n_numbered = np.minimum(n_settings, self.n_rows * sizes.max(axis=-1))
        n_counts = np.minimum(n_settings, self.n_rows) * (1 + self.n_states[others].sum(axis=-1))
        return np.where(n_settings > MOST_SETTINGS, np.inf, 8 * np.maximum(n_numbered, n_counts))

    def require_room(self, columns: Sequence[int], others: Sequence[int] = ()) -> None:
        """Raise `TooLarge` unless `tally` can count these columns."""
        n_bytes = self.tally_bytes(np.array(columns, np.int64), np.array(others, np.int64))
        what = f"Counting {listing(self.names[at] for at in (*columns, *others))} together"
        require_memory(float(n_bytes), what, "Use fewer columns, or pool their states.")

    def count(self, positions: Sequence[int]) -> Array:
        """The weighted counts, with one axis per column. Rows with a gap there are skipped."""
        shape = self._shape(positions)
        if not shape:
            return np.array(self._rows.fields.row_weights.sum())
        what = f"The table of {self.names[positions[-1]]!r} with {len(shape) - 1} other columns"
        require_memory(8 * math.prod(shape), what, "Use fewer columns.")
        keys, counts = tally(self.address, np.array(positions, np.int64), np.empty(0, np.int64))
        dense = np.zeros(math.prod(shape))
        dense[keys] = counts[0]
        return dense.reshape(shape)

    def _shape(self, positions: Sequence[int]) -> list[int]:
        return [int(self.n_states[position]) for position in positions]


_counters: weakref.WeakKeyDictionary[Table, Counter] = weakref.WeakKeyDictionary()


def counter_of(table: Table) -> Counter:
    """The table's counter, packed on first use and kept as long as the table is."""
    if table not in _counters:
        _counters.setdefault(table, Counter(table))
    return _counters[table]


def count(table: Table, positions: Sequence[int]) -> Array:
    """`Counter.count` on the table's counter."""
    return counter_of(table).count(positions)


def _runs_of_equal_weight(table: Table) -> tuple[float | None, list[Run]]:
    """The weights' unit, and the rows in runs that bitsets can count.

    A weight is split into its binary digits: a row of weight 5 joins the runs of weight 1 and 4.
    A factor that all share is taken out first. Weights that cannot be split so give no unit, and
    one run.
    """
    rows, weights = _merge_repeats(table)
    everything: list[Run] = [(slice(None), table.n_rows, 1.0)]
    if weights is None:
        return 1.0, everything
    unit = next((unit for unit in _WEIGHT_UNITS if not (weights % unit).any()), None)
    if unit is None or weights.sum() > 2**48:
        return None, everything
    multiples = (weights / unit).astype(np.int64)
    common = max(int(np.gcd.reduce(multiples)), 1)
    multiples //= common
    if np.bitwise_count(multiples).sum() > 3 * table.n_rows:
        return None, everything
    runs: list[Run] = []
    for digit in range(int(multiples.max(initial=0)).bit_length()):
        taken = np.flatnonzero(multiples >> digit & 1)
        weight = unit * common * 2**digit
        runs.append((taken if rows is None else rows[taken], len(taken), weight))
    return unit, runs


def _merge_repeats(table: Table) -> tuple[Array | None, Array | None]:
    """One row of each kind and its total weight, where that saves half of a large table."""
    if table.n_rows < _MERGE_FROM_ROWS:
        return None, table.weights
    kinds, n_kinds = np.zeros(table.n_rows, np.int64), 1
    discrete = [position for position, column in enumerate(table.columns) if column.is_discrete]
    for position in discrete:
        radix = len(table.columns[position].states) + 1
        kinds *= radix
        kinds += table.values[position]
        n_kinds *= radix
        if n_kinds > 2**47 or position == discrete[-1]:
            kinds, distinct = pd.factorize(kinds, size_hint=_MERGE_FROM_ROWS)
            n_kinds = len(distinct)
            if 2 * n_kinds > table.n_rows:
                return None, table.weights
    rows = np.empty(n_kinds, np.int64)
    rows[kinds] = np.arange(table.n_rows)
    return rows, np.bincount(kinds, table.weights).astype(np.float64)
