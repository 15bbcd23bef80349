"""k-modes: k-means for labels."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
import pandas as pd

from mixtures.checks import count_starts, require_distinct
from mixtures.clustering.base import Clusterer, draw_rows
from pgm.core.em import run_em
from pgm.core.errors import check_count
from pgm.core.labels import sort_key
from pgm.core.types import Array, RandomState
from pgm.data.column import GAP, Unknown
from pgm.data.estimator import labelled
from pgm.data.indicators import indicators, state_starts
from pgm.data.table import Table
from pgm.estimators import RawTableEstimator, Weights, parametrized, row_weights


@parametrized
class KModes(Clusterer, RawTableEstimator):
    """The modes, `cluster_centers_`, from which rows differ in the fewest cells, `inertia_`.

    Columns are read as `pgm.learn` reads them, so numbers are binned. A gap differs from nothing.

    >>> rows = pd.DataFrame({"size": list("SSSLLL"), "tint": ["red", "red", None, *["tan"] * 3]})
    >>> sorted(KModes(2).fit(rows).cluster_centers_.to_numpy().tolist())
    [['L', 'tan'], ['S', 'red']]
    """

    n_clusters: int = 8
    _: KW_ONLY
    bins: Any = None
    unknown: Unknown = "error"
    n_init: int | str = 10
    max_iter: int = 100
    random_state: RandomState = 0

    def fit(self, X: Any, y: Any = None, sample_weight: Weights = None) -> Self:
        """Find `cluster_centers_`, `labels_` and `inertia_`."""
        n_clusters = check_count("n_clusters", self.n_clusters, least=1)
        rows = self._rows(X, fitting=True)
        table = self._prepare(rows, bins=self.bins, types=self.types, missing=self.missing)
        cells = _Cells(table, row_weights(sample_weight, X, rows))
        best = run_em(
            lambda rng: cells.spread_out(n_clusters, rng),
            cells.assign,
            lambda labels: cells.modes(labels, n_clusters),
            n_rows=1,
            n_init=count_starts(self.n_init, table.n_rows),
            max_iter=self.max_iter,
            random_state=self.random_state,
        )
        self._modes, self.labels_ = best.parameters, best.statistics
        self.inertia_, self.n_iter_ = abs(best.objective), best.n_iter
        modes = Table(cells.table.columns, tuple(self._modes.T), pd.RangeIndex(n_clusters))
        self.cluster_centers_ = modes.select(table.names).to_frame()
        return self

    def predict(self, X: Any) -> Any:
        """The nearest mode of each row."""
        rows = self._rows(X)
        table = self._encode(rows, self.unknown)
        labels = _Cells(table, np.ones(table.n_rows)).assign(self._modes)[0]
        return labelled(labels, rows, name="cluster")


class _Cells:
    """Weighted rows of codes. Modes are arrays with a row of codes for each cluster."""

    def __init__(self, table: Table, weights: Array) -> None:
        self.table = table.select(sorted(table.names, key=sort_key))
        self.weights = weights
        self.indicators = indicators(self.table)
        self.starts = state_starts(self.table)
        self.n_seen = np.diff(self.indicators.indptr)

    def mismatches(self, modes: Array) -> Array:
        chosen = np.zeros((self.starts[-1], len(modes)))
        chosen[self.starts[:-1] + modes, np.arange(len(modes))[:, None]] = 1.0
        return self.n_seen[:, None] - self.indicators @ chosen

    def assign(self, modes: Array) -> tuple[Array, float]:
        mismatches = self.mismatches(modes)
        return mismatches.argmin(axis=1), -float(mismatches.min(axis=1) @ self.weights)

    def modes(self, labels: Array, n_clusters: int) -> Array:
        counts = ((labels == np.arange(n_clusters)[:, None]) * self.weights) @ self.indicators
        parts = np.split(counts, self.starts[1:-1], axis=1)
        modes = np.column_stack([part.argmax(axis=1) for part in parts])
        for empty in np.flatnonzero(~counts.any(axis=1)):
            worst = (self.mismatches(modes).min(axis=1) * self.weights).argmax()
            modes[empty] = self._as_mode(worst, modes[empty])
        return modes

    def spread_out(self, n_clusters: int, rng: np.random.Generator) -> Array:
        """First modes, each a row drawn in proportion to its mismatches with those before."""
        usual = self.modes(np.zeros(self.table.n_rows), 1)[0]
        modes: list[Array] = []
        least = self.n_seen
        while len(modes) < n_clusters and (least * self.weights).any():
            modes.append(self._as_mode(draw_rows(least * self.weights, 1, rng)[0], usual))
            least = np.minimum(least, self.mismatches(modes[-1][None])[:, 0])
        require_distinct(len(modes), n_clusters)
        return np.array(modes)

    def _as_mode(self, row: int, fillers: Array) -> Array:
        codes = np.array([values[row] for values in self.table.values])
        return np.where(codes == GAP, fillers, codes)
