"""Metric and non-metric multidimensional scaling."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components, csgraph_from_dense, shortest_path

from pgm.core.errors import PGMError, check_count, check_number
from pgm.core.labels import by_both_axes
from pgm.core.memory import require_memory
from pgm.core.progress import progress
from pgm.core.threads import chunks
from pgm.core.types import Array, RandomState
from pgm.data.estimator import as_pandas
from pgm.distances import Space, square_table
from pgm.distances.base import Points, row_label
from pgm.estimators import parametrized
from reduction.base import Embedding, stable_signs
from reduction.scaling.classical import Scaling
from reduction.scaling.stress import Ordinal, metric_stress, minimise, settle

_OBJECTS_OVER_STARTS, _MOST_STARTS = 400, 8


@parametrized
class MDS(Embedding):
    """The coordinates with the least stress, found from the classical solution.

    A dissimilarity may be NaN.

    Parameters
    ----------
    metric_mds
        If false, only the order of the given distances counts, and the best rising function of them
        takes their place.
    n_init
        The number of starts; all but the first are random. "auto" gives small problems up to 8.
    tol
        A run stops when a step gains less than this share of the stress.

    Attributes
    ----------
    embedding_
        The places of the training objects.
    stress_
        The sum of squared differences between given and embedded distances, over the sum of squared
        given distances.

    >>> MDS().fit([[0, 0], [3, 0], [0, 4], [3, 4], [1, 1]]).stress_ < 1e-12
    True
    """

    _: KW_ONLY
    metric_mds: bool = True
    n_init: int | str = "auto"
    max_iter: int = 1000
    tol: float = 1e-5
    random_state: RandomState = 0

    def fit(self, X: Any, y: Any = None, weights: Any = None) -> Self:
        """Place the objects.

        Parameters
        ----------
        X
            The objects: rows or, if `metric` is "precomputed" or "auto", a table of their
            dissimilarities.
        weights
            One for each pair of objects, as a square table or condensed.
        """
        rows = self._training_rows(X)
        copies = (2 if self.metric_mds else 8) + 2 * (weights is not None)
        remedy = "Use FastMap, or Isomap with landmarks."
        require_memory(8 * copies * rows.shape[0] ** 2, f"MDS of {rows.shape[0]} objects", remedy)
        if self._is_given:
            targets = np.array(rows, dtype=np.float64, order="C")
        else:
            self._space = Space(rows, self.metric, self.n_jobs)
            targets = self._space.distances()
        places = self._solve(targets, _pair_weights(weights, targets, rows))
        self.embedding_ = self._coordinates(places, rows)
        return self

    def transform(self, X: Any) -> Any:
        """Place new objects, each at its least stress against the first ones, which stay fixed."""
        self._check_fitted()
        if not self._is_given:
            return super().transform(X)
        rows = self._rows(X)
        distances = self._floats(rows)
        bad = np.isnan(distances).all(axis=1) | (np.isinf(distances) | (distances < 0)).any(axis=1)
        for position in np.flatnonzero(bad):
            raise PGMError(
                f"Row {row_label(rows, position)!r} needs finite distances of at least 0."
            )
        parts = [self._settled(distances[span]) for span in chunks(len(distances), 256)]
        return self._coordinates(np.vstack(parts), rows)

    def _solve(self, targets: Array, weights: Array | None) -> Array:
        self._unit = float(np.nanmax(targets))
        if not self._unit:
            raise PGMError("Every distance is zero, so there is nothing to embed.")
        targets /= self._unit
        starts = self._starts(targets if weights is None else _completed(targets, weights))
        np.nan_to_num(targets, copy=False)
        objective = metric_stress(targets, weights, self.n_jobs)
        steering = check_count("max_iter", self.max_iter, least=1), check_number("tol", self.tol)
        runs = [minimise(objective, start, *steering) for start in progress(starts, "MDS")]
        if not self.metric_mds:
            ordinal = Ordinal(targets, weights, self.n_jobs)
            runs = [minimise(ordinal, run.x, *steering) for run in progress(runs, "Ordinal MDS")]
        best = min(runs, key=lambda run: run.fun)
        self.stress_, self.n_iter_ = float(best.fun), best.nit
        if best.nit >= self.max_iter:
            self.notes_.append("The stress was still falling. Raise max_iter.")
        places = best.x - best.x.mean(axis=0)
        places = places @ np.linalg.eigh(places.T @ places)[1][:, ::-1]
        self._places = np.ascontiguousarray(places * stable_signs(places.T))
        self._curve = None if self.metric_mds else (ordinal.levels, ordinal.disparities(places))
        return self._places * self._unit

    def _starts(self, distances: Array) -> list[Array]:
        size, rng = len(distances), np.random.default_rng(self.random_state)
        usual = min(max(_OBJECTS_OVER_STARTS // size, 1), _MOST_STARTS)
        count = usual if self.n_init == "auto" else check_count("n_init", self.n_init, least=1)
        squares = distances**2
        classical = Scaling.of(squares, self.n_components_).place(squares)
        # An empty dimension has no gradient, so it gets a nudge.
        classical += 1e-6 * ~classical.any(axis=0) * rng.normal(size=classical.shape)
        return [classical, *rng.normal(0, 0.3, (count - 1, *classical.shape))]

    def _place(self, points: Points) -> Array:
        return np.vstack(
            list(self._space.map_blocks(lambda _, block: self._settled(block), points))
        )

    def _settled(self, distances: Array) -> Array:
        targets = distances / self._unit
        order = np.argsort(targets, axis=1)[:, :3]
        is_known = np.nanmin(targets, axis=1) == 0
        if self._curve is not None:
            levels, fitted = self._curve
            beyond = np.maximum(targets - levels[-1], 0.0) * fitted[-1] / levels[-1]
            targets = np.interp(targets, levels, fitted) + beyond
        tries = [self._places[nearest] for nearest in order.T]
        misfits = [settle(places, self._places, targets) for places in tries]
        best = np.array(tries)[np.argmin(misfits, axis=0), np.arange(len(targets))]
        return np.where(is_known[:, None], self._places[order[:, 0]], best) * self._unit


def _pair_weights(weights: Any, targets: Array, rows: Any) -> Array | None:
    """A symmetric table with 0 for unknown pairs; None if all pairs count alike."""
    known = ~np.isnan(targets)
    if weights is None and known.all():
        return None
    if isinstance(weights := as_pandas(weights), pd.DataFrame):
        names = list(rows.index) if isinstance(rows, pd.DataFrame) else None
        if names is not None and all(set(names) < set(axis) for axis in weights.axes):
            weights = weights.loc[names, names]
        weights = by_both_axes("The table of weights", weights, names)
    table = np.array(known if weights is None else weights, dtype=np.float64)
    if table.ndim == 2:
        np.fill_diagonal(table, 0.0)
    try:
        table = np.nan_to_num(square_table(table))
    except PGMError as error:
        raise PGMError(f"The weights must be laid out like dissimilarities. {error}") from None
    if table.shape != targets.shape:
        raise PGMError(f"There are {len(targets)} objects, but weights for {len(table)}.")
    table *= known
    n_parts, parts = connected_components(table > 0, directed=False)
    if n_parts > 1:
        first, second = row_label(rows, 0), row_label(rows, (parts != parts[0]).argmax())
        raise PGMError(
            f"No chain of known pairs links {first!r} to {second!r}, so they cannot be placed."
        )
    return np.ascontiguousarray(table)


def _completed(targets: Array, weights: Array) -> Array:
    """The dissimilarities, with the shortest chain of known ones for each that does not count."""
    if np.count_nonzero(weights) == len(weights) * (len(weights) - 1):
        return targets
    graph = csgraph_from_dense(np.where(weights > 0, targets, np.inf), null_value=np.inf)
    return np.where(weights > 0, targets, shortest_path(graph, directed=False))
