"""Screening subgroups for a difference between real rows and rows drawn from a network."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import rel_entr

from pgm.core.progress import progress
from pgm.core.threads import chunks
from pgm.core.types import Array

LEVEL = 0.05  # the chance that anything is flagged in rows that the network did produce
MOST_PAIRED_CELLS = 200  # in the columns among which subgroups of two columns are looked at

_LEAST_ROWS = 10  # in a subgroup
_NOTABLE = 4.0  # a squared gap, in standard errors
_MOST_CANDIDATES = 1000  # of each size
_COLUMNS_AT_ONCE, _CELLS_AT_ONCE = 50, 2**22

Cell = tuple[int, int]  # a column and a code


class Sample(NamedTuple):
    """Rows in cells."""

    codes: Array  # [column, row], negative for a gap
    weights: Array

    def within(self, cells: Sequence[Cell]) -> tuple[float, float]:
        """The rows in all the cells; and those in all but the last, which have its column."""
        *subgroup, (target, state) = cells
        members = self.codes[target] >= 0
        for column, code in subgroup:
            members &= self.codes[column] == code
        return self.weights @ (members & (self.codes[target] == state)), self.weights @ members


def deviance(hits: Any, size: Any, rate: Any) -> Array:
    """The square of a count's gap from a rate, in standard errors that hold for rare states too."""
    misses = np.maximum(size - hits, 0)
    return np.maximum(2 * (rel_entr(hits, size * rate) + rel_entr(misses, size * (1 - rate))), 0)


def contrast(hits: Any, size: Any, other_hits: Any, other_size: Any) -> Array:
    """`deviance` between two samples."""
    rate = np.clip((hits + other_hits) / np.maximum(size + other_size, 1e-12), 1e-12, 1 - 1e-12)
    return deviance(hits, size, rate) + deviance(other_hits, other_size, rate)


class Screen:
    """Every column's cells, in the subgroups that no, one or two other columns make.

    A column has `sizes` cells. Only the first `n_named` may be reported; one more holds the rest.
    """

    def __init__(
        self, real: Sample, drawn: Sample, sizes: Sequence[int], n_named: Sequence[int]
    ) -> None:
        # A last column has every row in its one cell, and stands for no condition.
        self._everyone = everyone = len(sizes)
        self._samples = [
            Sample(np.pad(own.codes, ((0, 1), (0, 0))), own.weights.copy()) for own in (real, drawn)
        ]
        self._sizes, self._n_named = np.array([*sizes, 1]), np.array([*n_named, 1])
        self._least = min(_LEAST_ROWS, real.weights.sum() / 2)
        self._n_tests, self._found = np.zeros(3), [np.zeros((0, 8))]
        columns = np.arange(everyone + 1)
        for part in progress(chunks(everyone + 1, _COLUMNS_AT_ONCE), "Checking pairs"):
            self._scan((everyone, 0), columns[part], columns[:-1])
        paired = self._most_suspect()
        for at, column in enumerate(progress(paired[:-1].tolist(), "Checking triples")):
            for code in range(self._n_named[column]):
                self._scan((column, code), paired[at + 1 :], paired[paired != column])
        # These columns were chosen by looking, so all that might have been chosen count.
        self._n_tests[2] *= (sum(sizes) / max(self._sizes[paired].sum(), 1)) ** 3

    def allowance(self, n_conditions: int) -> float:
        """Bonferroni's factor. Each size of subgroup has an equal share of the level."""
        return max(np.count_nonzero(self._n_tests) * self._n_tests[n_conditions], 1.0)

    def suspects(self) -> Iterator[list[Cell]]:
        """Subgroups, each followed by a target's cell: worst first, and none a restatement."""
        found, taken = np.concatenate(self._found), list[set[int]]()
        bars = np.array([2 * np.log(self.allowance(size) / LEVEL) for size in range(3)])
        found = found[np.argsort(bars[found[:, 1].astype(int)] - found[:, 0], kind="stable")]
        keys = np.sort(found[:, 2::2], axis=1) @ (self._everyone + 1.0) ** np.arange(3)
        found = found[np.sort(np.unique(keys, return_index=True)[1])]
        ranks = np.cumsum(found[:, 1:2] == np.arange(3), axis=0)
        for (square, size, *flat), rank in zip(found, ranks, strict=True):
            if rank[int(size)] > _MOST_CANDIDATES:
                continue
            pairs = zip(map(int, flat[::2]), map(int, flat[1::2]), strict=True)
            cells = [cell for cell in pairs if cell[0] != self._everyone]
            columns = {column for column, _ in cells}
            left = contrast(*itertools.chain(*(own.within(cells) for own in self._samples)))
            if left > bars[int(size)]:
                self._reconcile(sorted(columns))
            elif left < square / 2 or any(own < columns or columns < own for own in taken):
                continue
            taken.append(columns)
            yield cells

    def _reconcile(self, columns: list[int]) -> None:
        """Thin both samples until they agree on these columns, and so on all that follows."""
        places, counts, shape = [], [], self._sizes[columns]
        for codes, weights in self._samples:
            cells = np.ravel_multi_index(tuple(codes[columns]), shape, mode="clip")
            places.append(np.where((codes[columns] < 0).any(axis=0), -1, cells))
            counts.append(np.bincount(places[-1] + 1, weights, shape.prod() + 1)[1:])
        shares = [own / (own.sum() or 1.0) for own in counts]
        for sample, cells, own in zip(self._samples, places, shares, strict=True):
            kept = np.minimum(*shares) / np.where(own > 0, own, 1.0)
            sample.weights[:] *= np.append(kept, kept @ own)[cells]

    def _most_suspect(self) -> Array:
        """The columns that pairs speak worst of, as many as there is time for."""
        found, worst = np.concatenate(self._found), np.zeros(self._everyone + 1)
        np.maximum.at(worst, found[:, 4::2].astype(int), found[:, :1])
        ranked = np.argsort(-worst[:-1], kind="stable")
        return np.sort(ranked[np.cumsum(self._sizes[ranked]) <= MOST_PAIRED_CELLS])

    def _scan(self, anchor: Cell, splits: Array, targets: Array) -> None:
        """Within the anchor, keep the worst cell of each target by each splitting column."""
        (by, by_code, by_start), (of, of_code, of_start) = map(self._cells, (splits, targets))
        by_size, of_size = self._sizes[splits], self._sizes[targets]
        counts = []
        for codes, weights in self._samples:
            hits, rows = np.zeros((len(by), len(of))), np.flatnonzero(codes[anchor[0]] == anchor[1])
            for part in chunks(len(rows), max(_CELLS_AT_ONCE // len(of), 1)):
                own, scale = codes.take(rows[part], axis=1), weights[rows[part]]
                exact: type = np.float32 if (scale == 1).all() else np.float64
                left = (own[by] == by_code[:, None]) * scale.astype(exact)
                hits += left @ (own[of] == of_code[:, None]).astype(exact).T
            counts += [hits, np.add.reduceat(hits, of_start, axis=1).repeat(of_size, axis=1)]
        is_mirror = (self._sizes[of] == 2) & (of_code == 0)
        is_asked = (counts[1] >= self._least) & (by[:, None] != of)
        is_asked &= np.outer(
            by_code < self._n_named[by], (of_code < self._n_named[of]) & ~is_mirror
        )
        squares = np.zeros(is_asked.shape)
        squares[is_asked] = contrast(*(own[is_asked] for own in counts))
        n_conditions = (by != self._everyone) + int(anchor[0] != self._everyone)
        self._n_tests += np.bincount(n_conditions, is_asked.sum(axis=1), 3)
        worst = np.maximum.reduceat(np.maximum.reduceat(squares, by_start), of_start, axis=1)
        is_worst = is_asked & (squares == worst.repeat(by_size, axis=0).repeat(of_size, axis=1))
        i, j = np.nonzero(is_worst & ((squares > _NOTABLE) | (n_conditions[:, None] == 0)))
        fields = squares[i, j], n_conditions[i], *anchor, by[i], by_code[i], of[j], of_code[j]
        self._found.append(np.column_stack(np.broadcast_arrays(*fields)))

    def _cells(self, columns: Array) -> tuple[Array, Array, Array]:
        """Each cell's column and code, and each column's first cell."""
        sizes = self._sizes[columns]
        starts = np.cumsum(sizes) - sizes
        codes = np.arange(sizes.sum()) - starts.repeat(sizes)
        return columns.repeat(sizes), codes.astype(np.int8), starts
