"""The scores of a discrete child, from the counting engine's tallies."""

import functools
import math
from typing import NamedTuple

import numpy as np

from pgm.core.jit.kernels import as_int, bare_helper, helper
from pgm.core.jit.pointers import array_at
from pgm.core.types import Array
from pgm.data.counting.counter import counter_of
from pgm.data.counting.tallies import open_rows, tally
from pgm.data.table import Table
from pgm.learning.scores.regret import N_EXACT, exact_regrets, regret
from pgm.learning.scores.request import (
    CHILD,
    N_CANDIDATES,
    N_PARENTS,
    addresses,
    answerer_address,
    open_request,
    parent_place,
)

MOST_CELLS = 2**20  # No search grows a table past this.
_CELLS_PER_TALLY = 2**18
_N_TABULATED = 2**16

_LIKELIHOOD, _QNML, _BDEU, _K2 = range(4)


class DiscreteScore:
    """Owns what the compiled answerer reads. `cost` is the charge for a free parameter."""

    def __init__(self, table: Table, name: str, cost: float, sample_size: float) -> None:
        counter = counter_of(table)
        kind = {"qnml": _QNML, "bdeu": _BDEU, "k2": _K2}.get(name, _LIKELIHOOD)
        numbers = np.array([table.total_weight, cost, sample_size, 1 / (counter.unit or math.inf)])
        logs = _count_log_counts(counter.unit or 1.0)
        regrets = exact_regrets(table.total_weight) if kind == _QNML else 0
        self._kept = counter, numbers, logs, regrets
        self.context = addresses(counter.address, kind, numbers, logs, regrets)
        self.answerer: int = answerer_address(_answer)


@functools.cache
def _count_log_counts(unit: float) -> Array:
    counts = np.arange(_N_TABULATED) * unit
    return counts * np.log(np.maximum(counts, unit))


class _Formula(NamedTuple):
    kind: int
    n_rows: float
    cost: float
    sample_size: float
    per_unit: float  # turns a count into its place in `logs`; 0 if counts are fractional
    logs: Array
    regrets: Array


def _answer(address: int) -> None:
    request = open_request(address)
    child, n_parents = request.header[CHILD], request.header[N_PARENTS]
    n_candidates = request.header[N_CANDIDATES]
    context = array_at(request.contexts[child], 5, np.int64)
    numbers = array_at(context[2], 4, np.float64)
    logs = array_at(context[3], _N_TABULATED, np.float64)
    regrets = array_at(context[4], N_EXACT, np.float64)
    formula = _Formula(context[1], numbers[0], numbers[1], numbers[2], numbers[3], logs, regrets)
    n_states = open_rows(context[0]).n_states
    width = n_states[child]

    family = np.empty(n_parents + 1, np.int64)
    n_settings = 1.0
    for place in range(n_parents):
        family[place] = request.parents[place]
        n_settings *= n_states[family[place]]
    family[n_parents] = child
    fewer, batch = np.empty(n_parents, np.int64), np.empty(n_candidates, np.int64)
    places = np.empty(n_candidates, np.int64)
    room = _CELLS_PER_TALLY / min(n_settings * width, open_rows(context[0]).codes.shape[1])

    done = 0
    own, one = as_int(0), as_int(1)  # Literals would each compile `_family_score` again.
    while True:
        n_batched, n_batched_states = 0, 0
        while done < n_candidates and (n_batched < 4 or n_batched_states < room):
            other = request.candidates[done]
            place = parent_place(request, other)
            if place >= 0:
                for kept in range(n_parents):
                    fewer[kept] = family[kept + (kept >= place)]
                keys, counts = tally(context[0], fewer, batch[:0])
                ends, left = _setting_ends(keys, width), n_settings / n_states[other]
                request.scores[done] = _family_score(formula, counts, ends, own, one, left, width)
            elif n_settings * n_states[other] * width > MOST_CELLS:
                request.scores[done] = -math.inf
            else:
                batch[n_batched], places[n_batched] = other, done
                n_batched += 1
                n_batched_states += n_states[other]
            done += 1
        keys, counts = tally(context[0], family, batch[:n_batched])
        ends, row = _setting_ends(keys, width), one
        for i in range(n_batched):
            size = n_states[batch[i]]
            grown = _family_score(formula, counts, ends, row, size, n_settings * size, width)
            request.scores[places[i]] = grown
            row += size
        if done == n_candidates:
            request.scores[done] = _family_score(formula, counts, ends, own, one, n_settings, width)
            return


@helper
def _setting_ends(keys: Array, width: int) -> Array:
    """Where each parent setting's run of cells ends."""
    ends = np.empty(len(keys), np.int64)
    n_runs = 0
    for cell in range(len(keys)):
        if cell + 1 == len(keys) or keys[cell + 1] // width != keys[cell] // width:
            ends[n_runs] = cell + 1
            n_runs += 1
    return ends[:n_runs]


@bare_helper
def _count_log_count(formula: _Formula, count: float) -> float:
    place = count * formula.per_unit
    if formula.per_unit > 0 and place < _N_TABULATED:
        return formula.logs[np.uint64(as_int(place))]
    return count * math.log(count) if count > 0 else 0.0


@bare_helper
def _family_score(
    formula: _Formula,
    counts: Array,
    ends: Array,
    first_row: int,
    n_rows: int,
    n_settings: float,
    width: int,
) -> float:
    """The score of a table whose parent settings are the runs in some rows of a tally."""
    is_bayesian = formula.kind >= _BDEU
    prior = 1.0 if formula.kind == _K2 else formula.sample_size / (n_settings * width)
    empty_cell = math.lgamma(prior) if is_bayesian else 0.0
    empty_setting = math.lgamma(prior * width) if is_bayesian else 0.0
    total = 0.0
    for row in range(first_row, first_row + n_rows):
        start = 0
        for run in range(len(ends)):
            size, term = 0.0, 0.0
            for cell in range(start, ends[run]):
                count = counts[np.uint64(row), np.uint64(cell)]
                size += count
                if not is_bayesian:
                    term += _count_log_count(formula, count)
                elif count > 0:
                    term += math.lgamma(prior + count) - empty_cell
            if not is_bayesian:
                total += term - _count_log_count(formula, size)
            elif size > 0:
                total += term - math.lgamma(prior * width + size) + empty_setting
            start = ends[run]
    if formula.kind == _QNML:
        total -= regret(formula.regrets, formula.n_rows, n_settings * width)
        total += regret(formula.regrets, formula.n_rows, n_settings)
    return total - formula.cost * n_settings * (width - 1)
