"""A marginal likelihood that learns its own prior from the rows of the table.

Each row has the prior Dirichlet(concentration * base). The likelihood is averaged over several
concentrations, from all but deterministic rows to rows all but alike, and over two bases: even
shares, and the mean of the rows' own shares, which is charged for having been fitted.
"""

import functools
import math

import numpy as np

from pgm.core.jit.kernels import as_int, bare_helper
from pgm.core.jit.lanes import N_LANES, Lanes, exp, filled, lane, load, log
from pgm.core.jit.pointers import floats_from
from pgm.core.types import Array
from pgm.learning.scores.definition import Definition, cells_at

_FULL_ROW = 5.0  # In the fitted base, a row with fewer counts than this weighs less than 1.
_EVEN_ROWS = 2.0  # The fitted base leans toward even shares, as by this many rows.
# Rows that are all but alike cost so little that chance would join unrelated columns.
_FIRST_PARENT = 1.0
# A row that no one falls in is free, so tables would grow far past what can be stored or queried.
_PER_PARAMETER = 0.005
_N_TABULATED, _TABULATED_STATES = 1024, 8
_LARGE = 8  # From here on, Stirling's series is good to 1e-11.
_MOST_FACTORS = 12  # With one more count's, their product is still within a float's range.
_CONCENTRATIONS, _LOG_WEIGHTS, _LOG_GAMMAS, _LOG_RISES = range(4)


@functools.cache
def _constants() -> Array:
    """Rows with a lane for each concentration. The weights are log-normal, halved for each base.

    The last are log Gamma(prior + count) / Gamma(prior), for each even share of a concentration.
    """
    concentrations = 4.0 ** np.arange(-3, N_LANES - 3)
    log_weights = -((np.log(concentrations / 2) / 2) ** 2) / 2
    log_weights -= np.log(2 * np.exp(log_weights).sum())
    log_gammas = [math.lgamma(own) - math.log(2 * math.pi) / 2 for own in concentrations]
    priors = concentrations / np.arange(1, _TABULATED_STATES + 1)[:, None, None]
    log_rises = np.log(priors + np.arange(_N_TABULATED - 1)[:, None]).cumsum(axis=1)
    log_rises = np.pad(log_rises, ((0, 0), (1, 0), (0, 0)))
    return np.vstack([concentrations, log_weights, log_gammas, *log_rises])


@bare_helper
def _log_gamma(z: Lanes, is_small: bool) -> Lanes:
    """Less log(2 pi) / 2, which cancels."""
    total = filled(0.0)
    if is_small:
        ends = z * (z + 7.0)
        total = total - log(ends * (ends + 6.0) * (ends + 10.0) * (ends + 12.0))
        z = z + 8.0
    inverse = 1.0 / z
    square = inverse * inverse
    series = 1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680)))
    return total + (z - 0.5) * log(z) - z + inverse * series


def _formula(address: int) -> float:
    cells = cells_at(address)
    n_states, concentrations = cells.n_states, load(cells.constants, _CONCENTRATIONS)
    base, n_owed = cells.scratch, floats_from(cells.scratch, n_states)
    for state in range(n_states):
        base[state], n_owed[state] = _EVEN_ROWS / n_states, 0.0

    weight, even = 0.0, load(cells.constants, _LOG_WEIGHTS)
    for block in range(cells.n_blocks):
        for run in range(cells.n_runs):
            size = 0.0
            for cell in range(cells.starts[run], cells.starts[run + 1]):
                size += cells.counts[block, np.uint64(cell)]
            if size == 0:
                continue
            share = 1 / max(size, _FULL_ROW)
            weight += size * share
            for cell in range(cells.starts[run], cells.starts[run + 1]):
                base[cells.states[cell]] += cells.counts[block, np.uint64(cell)] * share
            if size < _N_TABULATED and size == as_int(size):
                even = even - load(cells.constants, _LOG_RISES + as_int(size))
            else:
                even = even - _log_gamma(concentrations + size, size < _LARGE)
                even = even + load(cells.constants, _LOG_GAMMAS)
    fitted = even - ((n_states - 1) * math.log(1 + weight / _EVEN_ROWS) + 1) / 2

    # A cell gives Gamma(prior + count) / Gamma(prior): a short product, for a small whole count.
    even_prior, scale = concentrations / n_states, concentrations / (weight + _EVEN_ROWS)
    even_product = fitted_product = filled(1.0)
    n_factors, even_owed = 0, 0.0
    rises = _LOG_RISES + (n_states - 1) * _N_TABULATED
    n_tabulated = _N_TABULATED if n_states <= _TABULATED_STATES else 0
    for block in range(cells.n_blocks):
        for cell in range(cells.n_cells):
            count = cells.counts[block, cell]
            if count == 0:
                continue
            fitted_prior = scale * base[cells.states[cell]]
            if count >= _LARGE or count != as_int(count):
                n_owed[cells.states[cell]] += 1
                fitted = fitted + _log_gamma(fitted_prior + count, count < _LARGE)
                if count < n_tabulated and count == as_int(count):
                    even = even + load(cells.constants, rises + as_int(count))
                else:
                    even = even + _log_gamma(even_prior + count, count < _LARGE)
                    even_owed += 1
                continue
            for step in range(as_int(count)):
                even_product = even_product * (even_prior + step)
                fitted_product = fitted_product * (fitted_prior + step)
                n_factors += 1
            if n_factors > _MOST_FACTORS:
                even, fitted = even + log(even_product), fitted + log(fitted_product)
                even_product = fitted_product = filled(1.0)
                n_factors = 0
    is_small = n_states > 0  # A literal would compile `_log_gamma` again.
    for state in range(n_states):
        if n_owed[state]:
            fitted = fitted - n_owed[state] * _log_gamma(scale * base[state], is_small)
    if even_owed:
        even = even - even_owed * _log_gamma(even_prior, is_small)
    if n_factors:
        even, fitted = even + log(even_product), fitted + log(fitted_product)

    most, total = -math.inf, 0.0
    for place in range(N_LANES):
        most = max(most, max(lane(even, place), lane(fitted, place)))
    shares = exp(even - most) + exp(fitted - most)
    for place in range(N_LANES):
        total += lane(shares, place)
    return most + math.log(total) - (_FIRST_PARENT if cells.n_settings > 1 else 0.0)


SCORE = Definition(
    _formula,
    is_equivalent=False,
    constants=lambda n_rows: _constants(),
    nanoseconds_per_cell=12.0,
    cost=lambda n_rows: _PER_PARAMETER,
    guide="qnml",
    is_misled_by_copies=True,
)
