"""Learning one component of a `NetworkMixture` from its share of the rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pgm.core.jit.kernels import kernel
from pgm.core.types import Array
from pgm.data.column import Column
from pgm.data.counting.counter import count
from pgm.data.table import Table
from pgm.factors.tabular import CPD
from pgm.learning.search.chow_liu import chow_liu
from pgm.learning.search.hill_climb import hill_climb
from pgm.models import expectation
from pgm.models.bayesian import BayesianNetwork

Scopes = tuple[tuple[int, ...], ...]  # for each column: its parents, then itself

_WEIGHT_LEVELS = 8


@dataclass(frozen=True, eq=False)
class Component:
    """A network as bare arrays, which is all that complete rows need."""

    columns: tuple[Column, ...]
    scopes: Scopes
    tables: list[Array]

    @cached_property
    def network(self) -> BayesianNetwork:
        cpds = [
            CPD(column.name, column.states, table, [self.columns[at].name for at in scope[:-1]])
            for column, scope, table in zip(self.columns, self.scopes, self.tables, strict=True)
        ]
        return BayesianNetwork(cpds, columns=self.columns)

    @property
    def n_parameters(self) -> int:
        return sum(table.size - table.size // table.shape[-1] for table in self.tables)

    def log_likelihoods(self, table: Table) -> Array:
        if table.has_gaps:
            return np.asarray(self.network.score_samples(table, n_jobs=1))
        logs = np.zeros(table.n_rows)
        for scope, values in zip(self.scopes, self.tables, strict=True):
            logs += np.log(values).ravel()[_cells(table, scope)]
        return logs


class Learner:
    """The M-step. Its objective is the weighted log-likelihood plus `log_prior`."""

    def __init__(
        self, table: Table, weights: Array, is_tree: bool, smoothing: float, penalty: float
    ) -> None:
        self._table, self._is_tree = table, is_tree
        self._smoothing, self._penalty = smoothing, penalty
        self._lone = tuple((position,) for position in range(len(table.columns)))
        weighted = replace(table, weights=weights)
        counts = [count(weighted, scope) + 1.0 for scope in self._lone]
        self._shares = [own / own.sum() for own in counts]
        self._imagined: dict[tuple[int, ...], Array] = {}
        self.empty = Component(table.columns, self._lone, self._shares)

    def log_prior(self, component: Component) -> float:
        imagined = (
            (self._imagined_counts(scope) * np.log(values / self._shares[scope[-1]])).sum()
            for scope, values in zip(component.scopes, component.tables, strict=True)
        )
        return sum(imagined) - self._penalty * component.n_parameters

    def improved(
        self, old: Component, weights: Array, rng: np.random.Generator | None
    ) -> Component:
        """New tables and, given a generator, a new graph if a search finds a better one."""
        kept = weights > 1e-12 * weights.max()
        table = replace(self._table, weights=weights).take(kept)
        best = self._refitted(old, table)
        if rng is None:
            return best
        filled = expectation.complete(best.network, table, rng, 1) if table.has_gaps else table
        scopes = self._search(filled, old, rng)
        if scopes == old.scopes:
            return best
        rival = self._refitted(replace(old, scopes=scopes), filled)
        if table.has_gaps:
            rival = self._refitted(rival, table)
        return max(
            (best, rival),
            key=lambda own: own.log_likelihoods(table) @ weights[kept] + self.log_prior(own),
        )

    def _refitted(self, old: Component, table: Table) -> Component:
        if table.has_gaps:
            expected = expectation.expected_statistics(old.network, table, 1)[0]
            counts = [expected[name].ravel() for name in table.names]
        else:
            counts = [
                np.bincount(_cells(table, scope), table.weights, self._imagined_counts(scope).size)
                for scope in old.scopes
            ]
        tables = []
        for scope, own in zip(old.scopes, counts, strict=True):
            imagined = self._imagined_counts(scope)
            smoothed = own.reshape(imagined.shape) + imagined
            tables.append(smoothed / smoothed.sum(axis=-1, keepdims=True))
        return replace(old, tables=tables)

    def _imagined_counts(self, scope: tuple[int, ...]) -> Array:
        if scope not in self._imagined:
            counts = np.array(self._smoothing)
            for position in scope:
                counts = counts[..., None] * self._shares[position]
            self._imagined[scope] = counts
        return self._imagined[scope]

    def _search(self, table: Table, old: Component, rng: np.random.Generator) -> Scopes:
        # Weights rounded at random to a few levels keep the fast counting on bitsets.
        assert table.weights is not None
        unit, step = table.weights.max() / _WEIGHT_LEVELS, 1.0
        if self._penalty:  # AIC charges 1 for a parameter, so rows weigh 1 / penalty.
            scale = 2.0 ** max(round(np.log2(unit / self._penalty)), -3)
            unit = min(scale * self._penalty, table.weights.max())
            step = unit / self._penalty
        levels = np.floor(table.weights / unit + rng.random(table.n_rows))
        rounded = replace(table, weights=levels * step).take(levels > 0)
        score = "aic" if self._penalty else "loglik"
        if self._is_tree:
            graph = chow_liu(rounded, score, n_jobs=1).graph
        else:
            names = table.names
            edges = [(names[at], names[scope[-1]]) for scope in old.scopes for at in scope[:-1]]
            graph = hill_climb(rounded, score, start=edges or "tree", max_parents=6, n_jobs=1).graph
        return tuple(
            (*sorted(map(table.position, graph.pred[name])), position)
            for position, name in enumerate(table.names)
        )


def _cells(table: Table, scope: tuple[int, ...]) -> Array:
    cells = np.zeros(table.n_rows, np.intp)
    for position in scope:
        _append_digit(cells, len(table.columns[position].states), table.values[position])
    return cells


@kernel
def _append_digit(cells: Array, radix: int, codes: Array) -> None:
    for row in range(len(cells)):
        cells[row] = cells[row] * radix + codes[row]
