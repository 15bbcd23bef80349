"""Fisher's z: a test of what straight lines in the given columns leave of x and y."""

import numpy as np

from pgm.core.regression import EXACT, Moments, cholesky, rescaled
from pgm.core.threads import chunks
from pgm.core.types import Array
from pgm.data.table import Table
from pgm.learning.independence.testers import Outcomes, Tester

_CELLS_PER_BATCH = 2**20


class FisherTester(Tester):
    """Fisher's z of the partial correlation. Its `dof` is rows - given columns - 3."""

    name = "fisher_z"

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self._weights = table.row_weights
        self._values = np.empty((len(table.names), table.n_rows))
        for position, values in enumerate(self.table.values):
            self._values[position] = rescaled(np.where(self._weights > 0, values, 0))[0]
        self._shared = None if np.isnan(self._values).any() else self._scatter(self._values)

    def is_feasible(self, queries: Array) -> Array:
        return np.full(len(queries), queries.shape[1] + 1 < self.table.total_weight)

    def outcomes(self, queries: Array) -> Outcomes:
        n_given = queries.shape[1] - 2
        terms = np.roll(queries, -2, axis=1)
        correlation, dof = np.zeros(len(queries)), np.zeros(len(queries))
        for part in chunks(len(queries), 1 + _CELLS_PER_BATCH // queries.shape[1] ** 2):
            scatter, sizes = self._scatters(terms[part])
            factor = cholesky(scatter)
            free = np.einsum("sii->si", factor) > 0
            left = np.hypot(factor[:, -1, -2], factor[:, -1, -1])  # of y, before x is given
            free[:, -1] = left**2 > EXACT * scatter[:, -1, -1]
            correlation[part] = factor[:, -1, -2] / np.where(free[:, -1], left, np.inf)
            spare = np.maximum(sizes - free[:, :n_given].sum(axis=1) - 3, 0)
            dof[part] = spare * free[:, n_given:].all(axis=1)
        return fisher_outcomes(correlation, dof)

    def _scatters(self, terms: Array) -> tuple[Array, Array]:
        """For each row of `terms`, the scatter matrix and weight of the rows that have them all."""
        if self._shared is not None:
            scatter, size = self._shared
            return scatter[terms[:, :, None], terms[:, None, :]], np.full(len(terms), size)
        scatters, sizes = zip(*(self._scatter(self._values[row]) for row in terms), strict=True)
        return np.array(scatters), np.array(sizes)

    def _scatter(self, values: Array) -> tuple[Array, float]:
        kept = ~np.isnan(values).any(axis=0) & (self._weights > 0)
        moments = Moments.ungrouped(values.compress(kept, axis=1), self._weights[kept])
        return moments.scatters, float(moments.counts)


def fisher_outcomes(correlation: Array, dof: Array) -> Outcomes:
    """The outcomes of partial correlations."""
    from scipy.special import ndtr

    z = np.arctanh(np.clip(correlation, -1 + 1e-16, 1 - 1e-16)) * np.sqrt(dof)
    return Outcomes(z, dof, 2 * ndtr(-np.abs(z)))
