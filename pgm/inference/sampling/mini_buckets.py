"""Approximate elimination, by messages between mini-buckets. Every table holds logarithms.

The mini-buckets of one variable are made to agree in one of two ways. Belief propagation (Mateescu
et al. 2010) is usually the closer, but may settle on one explanation of the evidence. Weighted
mini-buckets (Liu and Ihler 2011) bound the total from above, so they overlook none.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from pgm.core.information import log_sum_exp
from pgm.core.memory import memory_limit
from pgm.core.progress import progress
from pgm.core.types import Array
from pgm.inference.discrete.workspace import LogFactor
from pgm.inference.evidence import ZeroProbability
from pgm.inference.sampling.join_graph import mini_buckets

_ALL_CELLS = 2**20
_FEWEST_CELLS, _MOST_CELLS = 64, 2**14  # of one table
_BYTES_PER_CELL = 128  # with its messages and copies, in each of two approximations
_PASSES = 6
_LEAST_CAVITY = -200.0  # Around loops, a message could otherwise grow until it swamps the digits.


class MiniBuckets:
    """The factors' product, rewritten as `log_scale` plus a table for each mini-bucket.

    A variable's tables add up to roughly its distribution given the variables that go after it.
    """

    def __init__(
        self, factors: Sequence[LogFactor], sizes: Sequence[int], directed: bool, is_weighted: bool
    ) -> None:
        self._factors, self._sizes, self._is_weighted = factors, sizes, is_weighted
        scopes = [scope for scope, _ in factors]
        n_cells = min(_ALL_CELLS, memory_limit() / _BYTES_PER_CELL)
        n_cells /= len({variable for scope in scopes for variable in scope}) + 1
        n_cells = min(max(n_cells, _FEWEST_CELLS), _MOST_CELLS)
        # Taken children first, CPDs that no finding bears on send flat messages, and so stay exact.
        self._parts = mini_buckets(scopes, sizes, n_cells, directed and not is_weighted)
        self.scopes = [part.scope for part in self._parts]
        by_variable = itertools.groupby(range(len(self.scopes)), lambda at: self.scopes[at][0])
        self.buckets = {variable: list(own) for variable, own in by_variable}
        self.is_exact = len(self.buckets) == len(self.scopes)
        self._weights = [
            1 / len(self.buckets[scope[0]]) if is_weighted else 1.0 for scope in self.scopes
        ]
        self._products, self._shifts, self._up, self._down = (
            list[Any]([0.0] * len(self.scopes)) for _ in range(4)
        )
        with np.errstate(invalid="ignore"):
            self._pass_up()
            for _ in progress(range(0 if self.is_exact else _PASSES), "Mini-buckets"):
                self._pass_down()
                self._pass_up()
        if self.log_scale == -np.inf:
            raise ZeroProbability

    def table(self, part: int) -> Array:
        """A mini-bucket's inputs over its message, with an axis for each variable of its scope."""
        with np.errstate(invalid="ignore"):
            return _over(self._products[part], self._up[part])

    def log_marginals(self, variables: Sequence[int]) -> list[Array]:
        """Roughly these variables' posteriors."""
        with np.errstate(invalid="ignore"):
            self._pass_down()
        return [self._marginal(self._belief(self.buckets[own][0]), [0]) for own in variables]

    def _pass_up(self) -> None:
        self.log_scale = sum(float(logs) for scope, logs in self._factors if not scope)
        for bucket in self.buckets.values():
            for part in bucket:
                self._products[part] = self._multiply(part)
            if len(bucket) > 1:
                (self._match_moments if self._is_weighted else self._set_cavities)(bucket)
            for part in bucket:
                weight = self._weights[part]
                shifted = self._products[part] + self._shifts[part]
                self._up[part] = weight * log_sum_exp(shifted / weight, 0)
                if len(self.scopes[part]) == 1:
                    self.log_scale += float(self._up[part])

    def _multiply(self, part: int) -> Array:
        scope, first = self.scopes[part], len(self._factors)
        product = np.zeros([self._sizes[variable] for variable in scope])
        for source in self._parts[part].inputs:
            if source < first:
                own, logs = self._factors[source]
                logs = logs.transpose(np.argsort([scope.index(variable) for variable in own]))
            else:
                own, logs = self.scopes[source - first][1:], self._up[source - first]
            product += logs.reshape([self._sizes[v] if v in own else 1 for v in scope])
        return product

    def _set_cavities(self, bucket: list[int]) -> None:
        """Show each mini-bucket what the others believe of the variable."""
        views = [self._marginal(self._products[at] + self._down[at], [0]) for at in bucket]
        total = np.sum(views, axis=0)
        for part, view in zip(bucket, views, strict=True):
            cavity = _normalised(_over(total, view))
            cavity = np.where(cavity > -np.inf, np.maximum(cavity, _LEAST_CAVITY), cavity)
            self._shifts[part] = cavity.reshape(-1, *[1] * (len(self.scopes[part]) - 1))

    def _match_moments(self, bucket: list[int]) -> None:
        """Move mass between the mini-buckets, so that they agree on the variables they all have."""
        shared = set.intersection(*(set(self.scopes[part]) for part in bucket))
        views = [self._marginal(self._belief(part), self._axes(part, shared)) for part in bucket]
        mean = np.mean(views, axis=0)
        for part, view in zip(bucket, views, strict=True):
            shape = [self._sizes[own] if own in shared else 1 for own in self.scopes[part]]
            step = self._weights[part] * _over(mean, view).reshape(shape)
            self._shifts[part] = self._shifts[part] + step

    def _pass_down(self) -> None:
        first = len(self._factors)
        for part in reversed(range(len(self.scopes))):
            children = [source - first for source in self._parts[part].inputs if source >= first]
            belief = self._belief(part)
            for child in children:
                view = self._marginal(belief, self._axes(part, set(self.scopes[child])))
                self._down[child] = _over(self._weights[child] * view, self._up[child])

    def _belief(self, part: int) -> Array:
        return (self._products[part] + self._shifts[part] + self._down[part]) / self._weights[part]

    def _axes(self, part: int, variables: set[int]) -> list[int]:
        return [axis for axis, variable in enumerate(self.scopes[part]) if variable in variables]

    @staticmethod
    def _marginal(logs: Array, axes: list[int]) -> Array:
        shape = [logs.shape[axis] for axis in axes]
        rest = [axis for axis in range(logs.ndim) if axis not in axes]
        return _normalised(log_sum_exp(logs.transpose(rest + axes).reshape(-1, *shape), 0))


def _normalised(logs: Array) -> Array:
    return _over(logs, log_sum_exp(logs.ravel()))


def _over(top: Array, bottom: Array) -> Array:
    """A ratio in logarithms. What the bottom rules out is impossible, and stays so."""
    return np.where(bottom > -np.inf, top - bottom, -np.inf)
