"""Approximate elimination, by messages between mini-buckets. Every table holds logarithms.

The mini-buckets of one variable are made to agree in one of two ways. Belief propagation (Mateescu
et al. 2010) is usually the closer, but may settle on one explanation of the evidence. Weighted
mini-buckets (Liu and Ihler 2011) bound the total from above, so they overlook none. With weights of
zero they maximise, and bound the greatest product instead (Ihler et al. 2012).
"""

import itertools
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from pgm.core.memory import memory_limit
from pgm.core.progress import progress
from pgm.core.threads import stop_if_abandoned
from pgm.core.types import Array
from pgm.inference.discrete.flat_model import LogFactor
from pgm.inference.evidence import ZeroProbability
from pgm.inference.sampling.join_graph import MiniBucket, mini_buckets
from pgm.inference.sampling.log_tables import add_to, over, power_sum, projection

_ALL_CELLS = 2**20
_FEWEST_CELLS, _MOST_CELLS = 64, 2**14  # of one table
_BYTES_PER_CELL = 128  # with its messages and copies, in each of two approximations
_PASSES = 6
_LEAST_CAVITY = -200.0  # Around loops, a message could otherwise grow until it swamps the digits.
_MAXIMISING_STEP = 0.25  # Whole steps overshoot, as each maximum moves along with the others.


class MiniBuckets:
    """The factors' product, rewritten as `log_scale` plus a table for each mini-bucket.

    A variable's tables add up to roughly its distribution given the variables that go after it. If
    they are weighted, and the variable is `maximised`, they add up to no more than zero.
    """

    def __init__(
        self,
        factors: Sequence[LogFactor],
        sizes: Sequence[int],
        parts: Sequence[MiniBucket],
        is_weighted: bool,
        maximised: Collection[int] = (),
    ) -> None:
        self.sizes, self.scopes, self._is_weighted = sizes, [own for own, _ in parts], is_weighted
        by_variable = itertools.groupby(range(len(parts)), lambda at: self.scopes[at][0])
        self.buckets = {variable: list(own) for variable, own in by_variable}
        self.is_exact = len(self.buckets) == len(parts)
        self._weights = [
            0.0 if own[0] in maximised else 1 / len(self.buckets[own[0]]) if is_weighted else 1.0
            for own in self.scopes
        ]
        self._constant = sum(float(logs) for scope, logs in factors if not scope)
        self._products, self._shifts, self._up, self._down = (
            list[Any]([None] * len(parts)) for _ in range(4)
        )
        self._connect(factors, parts)
        self._pass_up(self.buckets)

    def _connect(self, factors: Sequence[LogFactor], parts: Sequence[MiniBucket]) -> None:
        self._factors: list[list[tuple[Array, Array]]] = [[] for _ in parts]
        self._children: list[list[tuple[Array, int]]] = [[] for _ in parts]
        self._to_message = [projection(own, own[1:], self.sizes) for own in self.scopes]
        self._to_shared = dict[int, Array]()
        # The variables whose tables are approximate: those of split buckets, and all downstream.
        self.unsettled = dict[int, None]()
        for part, (scope, inputs) in enumerate(parts):
            stop_if_abandoned()
            for source in inputs:
                if (child := source - len(factors)) < 0:
                    own, logs = factors[source]
                    self._factors[part].append((projection(scope, own, self.sizes), logs.ravel()))
                    continue
                variable, *own = self.scopes[child]
                self._children[part].append((projection(scope, own, self.sizes), child))
                if variable in self.unsettled:
                    self.unsettled[scope[0]] = None
            if len(bucket := self.buckets[scope[0]]) > 1:
                self.unsettled[scope[0]] = None
                shared = [own for own in scope if all(own in self.scopes[at] for at in bucket)]
                shared = shared if self._is_weighted else scope[:1]
                self._to_shared[part] = projection(scope, shared, self.sizes)

    def tighten(self, n_passes: int) -> None:
        """Pass messages down and up again, so that the mini-buckets agree more."""
        for _ in progress(range(0 if self.is_exact else n_passes), "Mini-buckets"):
            self._pass_down(self.unsettled)
            self._pass_up(self.unsettled)

    def inputs(self, part: int) -> Array:
        """The product of a mini-bucket's inputs, with an axis for each variable of its scope."""
        return self._products[part].reshape(self._to_message[part][0])

    def table(self, part: int) -> Array:
        """Its `inputs` over its message."""
        stop_if_abandoned()
        table = self._shifted(part) if self._is_weighted else self._products[part].copy()
        add_to(table, self._to_message[part], over(np.zeros(len(self._up[part])), self._up[part]))
        return table.reshape(self._to_message[part][0])

    def log_marginals(self, variables: Sequence[int]) -> list[Array]:
        """Roughly these variables' posteriors."""
        self._pass_down(self.buckets)
        parts = (self.buckets[variable][0] for variable in variables)
        return [
            self._view(at, self._belief(at), projection(own, own[:1], self.sizes))
            for at in parts
            for own in [self.scopes[at]]
        ]

    def _pass_up(self, variables: Iterable[int]) -> None:
        for variable in variables:
            stop_if_abandoned()
            bucket = self.buckets[variable]
            for part in bucket:
                self._products[part] = self._multiply(part)
            if len(bucket) > 1:
                (self._match_moments if self._is_weighted else self._set_cavities)(bucket)
            for part in bucket:
                logs = self._shifted(part) if len(bucket) > 1 else self._products[part]
                self._up[part] = power_sum(logs, self._to_message[part], self._weights[part])
        roots = (up for up, scope in zip(self._up, self.scopes, strict=True) if len(scope) == 1)
        self.log_scale = self._constant + sum(up.item() for up in roots)
        if self.log_scale == -np.inf:
            raise ZeroProbability

    def _multiply(self, part: int) -> Array:
        product = np.zeros(self._to_message[part][0].prod())
        for axes, logs in self._factors[part]:
            add_to(product, axes, logs)
        for axes, child in self._children[part]:
            add_to(product, axes, self._up[child])
        return product

    def _set_cavities(self, bucket: list[int]) -> None:
        """Show each mini-bucket what the others believe of the variable."""
        for part in bucket:
            self._shifts[part] = None
        views = [self._view(part, self._belief(part), self._to_shared[part]) for part in bucket]
        total = sum(views[1:], views[0])
        for part, view in zip(bucket, views, strict=True):
            cavity = _levelled(over(total, view))
            self._shifts[part] = np.where(
                cavity > -np.inf, np.maximum(cavity, _LEAST_CAVITY), cavity
            )

    def _match_moments(self, bucket: list[int]) -> None:
        """Move mass between the mini-buckets, so that they agree on the variables they all have."""
        views = [self._view(part, self._belief(part), self._to_shared[part]) for part in bucket]
        mean = sum(views[1:], views[0]) / len(views)
        for part, view in zip(bucket, views, strict=True):
            step, before = over(mean, view), self._shifts[part]
            if before is None:
                self._shifts[part] = (self._weights[part] or 1.0) * step
            else:
                before += (self._weights[part] or _MAXIMISING_STEP) * step

    def _pass_down(self, variables: dict[int, Any]) -> None:
        for variable in reversed(variables):
            stop_if_abandoned()
            for part in self.buckets[variable]:
                belief = self._belief(part)
                for axes, child in self._children[part]:
                    if self.scopes[child][0] in variables:
                        view = (self._weights[child] or 1.0) * self._view(part, belief, axes)
                        self._down[child] = over(view, self._up[child])

    def _shifted(self, part: int) -> Array:
        logs = self._products[part].copy()
        if self._shifts[part] is not None:
            add_to(logs, self._to_shared[part], self._shifts[part])
        return logs

    def _belief(self, part: int) -> Array:
        logs = self._shifted(part)
        if self._down[part] is not None:
            add_to(logs, self._to_message[part], self._down[part])
        return logs

    def _view(self, part: int, belief: Array, axes: Array) -> Array:
        """A belief's marginal or, where it is maximised, its greatest values."""
        return _levelled(power_sum(belief, axes, weight := self._weights[part]) / (weight or 1.0))


def quick_buckets(
    factors: Sequence[LogFactor], sizes: Sequence[int], directed: bool, is_weighted: bool
) -> MiniBuckets:
    """Mini-buckets of a size that takes about a second at most."""
    scopes = [scope for scope, _ in factors]
    n_cells = min(_ALL_CELLS, memory_limit() / _BYTES_PER_CELL)
    n_cells /= len({variable for scope in scopes for variable in scope}) + 1
    n_cells = min(max(n_cells, _FEWEST_CELLS), _MOST_CELLS)
    # Taken children first, CPDs that no finding bears on send flat messages, and so stay exact.
    turns = range(len(sizes), 0, -1) if directed and not is_weighted else [0] * len(sizes)
    buckets = MiniBuckets(factors, sizes, mini_buckets(scopes, sizes, n_cells, turns), is_weighted)
    buckets.tighten(_PASSES)
    return buckets


def _levelled(logs: Array) -> Array:
    """Scaled to a greatest value of 1."""
    peak = logs.max()
    return logs - peak if peak > -np.inf else logs
