"""Importance sampling from mini-buckets, which look ahead to the evidence."""

import math
from collections.abc import Sequence

import numpy as np

from pgm.core.information import log_sum_exp
from pgm.core.jit.kernels import as_int, kernel
from pgm.core.jit.pointers import Shared
from pgm.core.jit.random import draw_state, new_seed
from pgm.core.progress import progress
from pgm.core.threads import chunks, thread_results
from pgm.core.types import Array
from pgm.inference.discrete.flat_model import LogFactor
from pgm.inference.sampling.mini_buckets import quick_buckets
from pgm.inference.sampling.steps import Steps, steps_at, steps_of

_CHUNK_ROWS = 1024
# In so many of a row's variables, on average, every possible state is as likely as any other. A
# state that the mini-buckets wrongly dismiss is then still tried, and its weight gives it away.
_EXPLORED_PER_ROW, _MOST_EXPLORED_SHARE = 0.5, 0.02


class Proposal:
    """Draws the variables of some factors, from an even mixture of both kinds of mini-buckets.

    Each row is weighed against the whole mixture, so what either kind finds is counted rightly.
    """

    def __init__(self, factors: Sequence[LogFactor], sizes: Sequence[int], directed: bool) -> None:
        self._parts: list[Shared[Steps]] = []
        for is_weighted in (True, False):
            buckets = quick_buckets(factors, sizes, directed, is_weighted)
            share = min(_EXPLORED_PER_ROW / (len(buckets.buckets) + 1), _MOST_EXPLORED_SHARE)
            variables = list(reversed(buckets.buckets))
            self._parts.append(steps_of(buckets, variables, 0.0 if buckets.is_exact else share))
            if buckets.is_exact:
                self._parts = self._parts[-1:]
                break
        self.variables = self._parts[0].fields.variables
        self._most_states = max(sizes, default=1)

    def draw(self, codes: Array, rng: np.random.Generator, n_jobs: int | None) -> Array:
        """Fill in `codes[variable, row]`. The weights' mean estimates the factors' total."""
        seed, n_parts = new_seed(rng), len(self._parts)
        log_weights = np.zeros((n_parts, codes.shape[1]))
        sources = rng.integers(n_parts, size=codes.shape[1:])

        def fill(rows: slice) -> None:
            room = np.empty((2, self._most_states))
            for draws in (True, False):
                for at, part in enumerate(self._parts):
                    own = rows.start + np.flatnonzero((sources[rows] == at) == draws)
                    _walk(part.address, codes, own, draws, seed, room, log_weights[at])

        parts = chunks(codes.shape[1], _CHUNK_ROWS)
        list(progress(thread_results(fill, parts, n_jobs), "Sampling", len(parts)))
        is_possible = (log_weights > -np.inf).all(axis=0)
        mixed = math.log(n_parts) - log_sum_exp(-np.where(is_possible, log_weights, 0.0), 0)
        return np.where(is_possible, mixed, -np.inf)


@kernel
def _walk(
    address: int, codes: Array, rows: Array, draws: bool, seed: int, room: Array, log_weights: Array
) -> None:
    """Give these rows the log of the factors' product over their chance, drawing them if asked."""
    steps, logs, chances = steps_at(address), room[0], room[1]
    for row in rows:
        log_weights[row] = steps.log_scale
    for step in range(steps.n_steps):
        variable, n_states = steps.variables[step], steps.sizes[step]
        for row in rows:
            for state in range(n_states):
                logs[state] = 0.0
            for table in range(steps.table_start[step], steps.table_start[step + 1]):
                entry, first = steps.value_start[table], steps.scope_start[table]
                for axis in range(first + 1, steps.scope_start[table + 1]):
                    entry += codes[steps.scope[axis], row] * steps.strides[axis]
                for state in range(n_states):
                    logs[state] += steps.values[entry + state * steps.strides[first]]
            peak, total, n_possible = -math.inf, 0.0, 0
            for state in range(n_states):
                peak, n_possible = max(peak, logs[state]), n_possible + (logs[state] > -math.inf)
            if not n_possible:
                log_weights[row] = -math.inf
                if draws:
                    codes[variable, row] = 0
                continue
            for state in range(n_states):
                chances[state] = math.exp(logs[state] - peak)
                total += chances[state]
            for state in range(n_states):
                chances[state] *= (1 - steps.explored_share) / total
                chances[state] += (logs[state] > -math.inf) * steps.explored_share / n_possible
            if draws:
                count = row * len(codes) + variable
                codes[variable, row] = draw_state(chances, n_states, as_int(1), seed, count)
            chosen = codes[variable, row]
            if logs[chosen] == -math.inf:
                log_weights[row] = -math.inf
            else:
                log_weights[row] += logs[chosen] - math.log(chances[chosen])
