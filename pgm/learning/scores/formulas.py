"""The sums over a family's counts that several scores share."""

import math

import numpy as np

from pgm.core.jit.kernels import as_int, bare_helper
from pgm.learning.scores.definition import N_LOGS, Cells, cells_at


@bare_helper
def log_likelihood(address: int) -> float:
    """The log-likelihood of the child given its parents, at the observed shares."""
    cells, total = cells_at(address), 0.0
    for block in range(cells.n_blocks):
        for run in range(cells.n_runs):
            size, term = 0.0, 0.0
            for cell in range(cells.starts[run], cells.starts[run + 1]):
                count = cells.counts[block, np.uint64(cell)]
                size += count
                term += _count_log_count(cells, count)
            total += term - _count_log_count(cells, size)
    return total


@bare_helper
def _count_log_count(cells: Cells, count: float) -> float:
    place = count * cells.per_unit
    if cells.per_unit > 0 and place < N_LOGS:
        return cells.logs[as_int(place)]
    return count * math.log(count) if count > 0 else 0.0


@bare_helper
def log_marginal_likelihood(address: int, prior: float) -> float:
    """The likelihood averaged over a Dirichlet with the concentration `prior` in every cell."""
    cells, total = cells_at(address), 0.0
    empty_cell, empty_setting = math.lgamma(prior), math.lgamma(prior * cells.n_states)
    for block in range(cells.n_blocks):
        for run in range(cells.n_runs):
            size, term = 0.0, 0.0
            for cell in range(cells.starts[run], cells.starts[run + 1]):
                count = cells.counts[block, np.uint64(cell)]
                if count > 0:
                    size += count
                    term += math.lgamma(prior + count) - empty_cell
            if size > 0:
                total += term - math.lgamma(prior * cells.n_states + size) + empty_setting
    return total
