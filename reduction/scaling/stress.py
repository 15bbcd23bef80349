"""Stress, its gradient, and its minimisation."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import optimize
from scipy.spatial.distance import pdist, squareform

from pgm.core.jit.kernels import summing_kernel
from pgm.core.threads import chunks, thread_map
from pgm.core.types import Array

_BLOCK_PAIRS, _PLACING_STEPS = 2**19, 300

Objective = Callable[[Array], tuple[float, Array]]


def metric_stress(targets: Array, weights: Array | None, n_jobs: int | None) -> Objective:
    """The function from coordinates to their stress and its gradient."""
    total = float(np.vdot(targets if weights is None else weights * targets, targets)) / 2
    spans = chunks(len(targets), max(1, _BLOCK_PAIRS // len(targets)))
    table = np.ones((1, len(targets))) if weights is None else weights

    def objective(places: Array) -> tuple[float, Array]:
        columns = np.ascontiguousarray(places.T)
        parts = thread_map(
            lambda span: _misfit(columns, targets, table, span.start, span.stop), spans, n_jobs
        )
        misfits, gradients = zip(*parts, strict=True)
        return sum(misfits) / total, np.sum(gradients, axis=0).T / total

    return objective


class Ordinal:
    """Kruskal's stress, in which only the dissimilarities' order counts. Ties stay tied."""

    def __init__(self, targets: Array, weights: Array | None, n_jobs: int | None) -> None:
        given = squareform(targets, checks=False)
        pairs = np.ones(len(given)) if weights is None else squareform(weights, checks=False)
        self._known, self._weights, self._n_jobs = pairs > 0, weights, n_jobs
        self._pair_weights = pairs[self._known]
        self.levels, self._ranks = np.unique(given[self._known], return_inverse=True)
        self._masses = np.bincount(self._ranks, self._pair_weights)

    def disparities(self, places: Array) -> Array:
        """For each of `levels`, the value on the rising curve nearest the embedded distances."""
        sums = np.bincount(self._ranks, self._pair_weights * pdist(places)[self._known])
        return optimize.isotonic_regression(sums / self._masses, weights=self._masses).x

    def __call__(self, places: Array) -> tuple[float, Array]:
        fitted, targets = self.disparities(places), np.zeros(len(self._known))
        # At a fixed size, so that shrinking the map gains nothing.
        size = math.sqrt((self._masses @ self.levels**2) / (self._masses @ fitted**2))
        targets[self._known] = size * fitted[self._ranks]
        return metric_stress(squareform(targets), self._weights, self._n_jobs)(places)


def minimise(objective: Objective, start: Array, max_iter: int, tol: float) -> Any:
    """Descend by L-BFGS until a step gains less than the share `tol` of the stress."""
    previous = math.inf

    def flat(values: Array) -> tuple[float, Array]:
        stress, gradient = objective(values.reshape(start.shape))
        return stress, gradient.ravel()

    def check(intermediate_result: Any) -> None:
        nonlocal previous
        stress = intermediate_result.fun
        if previous - stress < tol * stress or stress < 1e-24:
            raise StopIteration
        previous = stress

    options = {"maxiter": max_iter, "ftol": 0.0, "gtol": 0.0}
    found = optimize.minimize(
        flat, start.ravel(), jac=True, method="L-BFGS-B", callback=check, options=options
    )
    found.x = found.x.reshape(start.shape)
    return found


@summing_kernel
def _misfit(
    columns: Array, targets: Array, weights: Array, start: int, stop: int
) -> tuple[float, Array]:
    """The squared misfit of some objects to all earlier ones. One row of `weights` serves all."""
    gradient, pulls, total = np.zeros(columns.shape), np.empty(len(targets)), 0.0
    for row in range(start, stop):
        wanted, own = targets[row], weights[min(row, len(weights) - 1)]
        for other in range(row):
            pulls[other] = 1e-200
        for axis in range(len(columns)):
            values, here = columns[axis], columns[axis, row]
            for other in range(row):
                pulls[other] += (here - values[other]) ** 2
        for other in range(row):
            distance = math.sqrt(pulls[other])
            error = distance - wanted[other]
            total += own[other] * error * error
            pulls[other] = 2 * own[other] * error / distance
        for axis in range(len(columns)):
            values, here, slopes, slope = columns[axis], columns[axis, row], gradient[axis], 0.0
            for other in range(row):
                pull = pulls[other] * (here - values[other])
                slope += pull
                slopes[other] -= pull
            slopes[row] += slope
    return total, gradient


@summing_kernel
def settle(places: Array, anchors: Array, targets: Array) -> Array:
    """Move each of `places` to its least stress against fixed `anchors`, and give that stress."""
    misfits, size = np.zeros(len(places)), places.shape[1]
    moved = np.empty(size)
    for row in range(len(places)):
        place, previous = places[row], np.inf
        for _ in range(_PLACING_STEPS):
            moved[:] = 0.0
            misfit, count = 0.0, 0
            for other in range(len(anchors)):
                if not math.isnan(targets[row, other]):
                    square = 1e-200
                    for axis in range(size):
                        square += (place[axis] - anchors[other, axis]) ** 2
                    distance = math.sqrt(square)
                    misfit += (distance - targets[row, other]) ** 2
                    count += 1
                    for axis in range(size):
                        direction = (place[axis] - anchors[other, axis]) / distance
                        moved[axis] += anchors[other, axis] + targets[row, other] * direction
            misfits[row] = misfit
            if misfit >= previous * (1 - 1e-10):
                break
            previous = misfit
            for axis in range(size):
                place[axis] = moved[axis] / count
    return misfits
