"""Columns of labels, independent within a component."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from mixtures.families.base import Family, Profile
from pgm.core.errors import PGMError, check_number
from pgm.core.types import Array
from pgm.data.indicators import indicators, state_starts
from pgm.data.table import Table
from pgm.estimators import parametrized


@parametrized
class Categorical(Family):
    """A table of shares per column. Its parameters are `shares[component, state]`, end to end.

    Parameters
    ----------
    smoothing
        The number of imaginary rows that each component gets. They follow the overall shares, so
        that no state is impossible.
    """

    takes_labels = True

    smoothing: float = 0.1

    def bind(self, table: Table, weights: Array) -> None:
        super().bind(table, weights)
        self._starts = state_starts(table)
        counts = weights @ indicators(table)
        self._overall = self._normalised(np.where(counts > 0, counts, 0.5)[None])[0]
        self._imagined = check_number("smoothing", self.smoothing, positive=True) * self._overall

    def read(self, table: Table) -> csr_array:
        return indicators(table)

    def coordinates(self, block: csr_array) -> Array:
        marked = block.toarray()
        return marked - self._per_column(marked) * self._overall

    def initial(self, n_components: int) -> Array:
        return np.tile(self._overall, (n_components, 1))

    def log_densities(self, parameters: Array, block: csr_array) -> Array:
        return (block @ np.log(parameters).T).T

    def statistics(self, parameters: Array, block: Any, memberships: Array) -> tuple[Array, ...]:
        return (memberships @ block,)

    def maximise(self, parameters: Array, statistics: tuple[Array, ...]) -> Array:
        return self._normalised(statistics[0] + self._imagined)

    def log_prior(self, parameters: Array) -> float:
        return float((np.log(parameters / self._overall) @ self._imagined).sum())

    def count_parameters(self, n_components: int) -> int:
        return n_components * int(self._starts[-1] - len(self.columns))

    def sample(self, parameters: Array, components: Array, rng: np.random.Generator) -> list[Array]:
        return [
            (table.cumsum(axis=1)[components, :-1] < rng.random((len(components), 1))).sum(axis=1)
            for table in self.tables(parameters)
        ]

    def guess(self, parameters: Array, block: Any, memberships: Array) -> list[Array]:
        return [(memberships.T @ table).argmax(axis=1) for table in self.tables(parameters)]

    def profile(self, parameters: Array) -> Profile:
        cells = [(column.name, state) for column in self.columns for state in column.states]
        return dict(zip(cells, parameters.T, strict=True))

    def tables(self, parameters: Array) -> list[Array]:
        """`shares[component, state]` for each column."""
        return np.split(parameters, self._starts[1:-1], axis=1)

    def _normalised(self, counts: Array) -> Array:
        return counts / self._per_column(counts)

    def _per_column(self, values: Array) -> Array:
        totals = np.add.reduceat(values, self._starts[:-1], axis=1)
        return np.repeat(totals, np.diff(self._starts), axis=1)


class Bernoulli(Categorical):
    """`Categorical`, for columns with two values.

    Parameters
    ----------
    smoothing
        As in `Categorical`: the number of imaginary rows that each component gets.
    """

    def bind(self, table: Table, weights: Array) -> None:
        for column in table.columns:
            if len(column.states) > 2:
                raise PGMError(
                    f"A Bernoulli column has two values, but {column.name!r} has "
                    f"{len(column.states)}. Use the categorical family."
                )
        super().bind(table, weights)
