"""Anomalies by their distance from the bulk of the rows."""

import math
from dataclasses import KW_ONLY

import numpy as np
from scipy.special import chdtr, chdtri

from mixtures.anomaly.base import Detector
from mixtures.scales import Grain, robust_spread
from pgm.core.errors import check_share
from pgm.core.progress import progress
from pgm.core.types import Array, RandomState
from pgm.data.estimator import Rows
from pgm.estimators import parametrized

_RANDOM_STARTS, _MOST_STEPS, _ROWS_TO_SEARCH, _KEPT_SHARE = 20, 30, 5000, 0.975


@parametrized
class RobustMahalanobis(Detector):
    """The Mahalanobis distance under a mean and covariance that anomalies cannot drag.

    Parameters
    ----------
    support_fraction
        The share of the rows, with the least covariance determinant, that gives the first estimate.

    Attributes
    ----------
    location_, covariance_
        The mean and covariance, refitted to all the rows near that estimate.
    """

    _: KW_ONLY
    support_fraction: float = 0.6
    random_state: RandomState = 0

    def _fit(self, rows: Rows) -> Array:
        numbers = self._numbers(rows)
        self._origin = np.median(numbers, axis=0)
        self._unit = np.array([robust_spread(own) or 1.0 for own in numbers.T])
        points = (numbers - self._origin) / self._unit
        # Rounding error on the diagonal keeps a bulk of repeated values invertible.
        self._ridge = np.diag([max(Grain.of(own).step ** 2 / 12, 1e-9) for own in points.T])
        size = points.shape[1]
        squares = _squares(points, *self._tightest(points))
        cutoff = (np.median(squares) / chdtri(size, 0.5)) * chdtri(size, 1 - _KEPT_SHARE)
        self._mean, covariance = self._moments(points[squares <= cutoff])
        self._covariance = covariance * _KEPT_SHARE / chdtr(size + 2, chdtri(size, 1 - _KEPT_SHARE))
        self.location_ = self._origin + self._unit * self._mean
        self.covariance_ = self._covariance * np.outer(self._unit, self._unit)
        return np.sqrt(_squares(points, self._mean, self._covariance))

    def _scores(self, rows: Rows) -> Array:
        points = (self._numbers(rows) - self._origin) / self._unit
        return np.sqrt(_squares(points, self._mean, self._covariance))

    def _tightest(self, points: Array) -> tuple[Array, Array]:
        rng = np.random.default_rng(self.random_state)
        points = rng.permutation(points)[:_ROWS_TO_SEARCH]
        count = math.ceil(check_share("support_fraction", self.support_fraction) * len(points))
        starts = [np.argsort((points**2).sum(axis=1))[:count]]
        starts += [
            rng.permutation(len(points))[: points.shape[1] + 1] for _ in range(_RANDOM_STARTS)
        ]
        found = []
        for support in progress(starts, "Robust covariance"):
            for _ in range(_MOST_STEPS):
                moments = self._moments(points[support])
                previous, support = support, np.sort(np.argsort(_squares(points, *moments))[:count])
                if np.array_equal(previous, support):
                    break
            found.append(moments)
        return min(found, key=lambda moments: np.linalg.slogdet(moments[1])[1])

    def _moments(self, points: Array) -> tuple[Array, Array]:
        centred = points - points.mean(axis=0)
        covariance = centred.T @ centred / len(points)
        return points.mean(axis=0), covariance * (1 + 1e-12 * np.eye(len(covariance))) + self._ridge


def _squares(points: Array, mean: Array, covariance: Array) -> Array:
    return (((points - mean) @ np.linalg.inv(np.linalg.cholesky(covariance)).T) ** 2).sum(axis=1)
