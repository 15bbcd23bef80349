"""How far a learned network's answers stand from its rows, beyond what chance explains.

Rows are drawn from the network, and random subgroup questions are put to them and to the real ones.
"""

import itertools
from dataclasses import replace

import numpy as np

from pgm.core.types import Array, RandomState
from pgm.data.column import GAP, Column
from pgm.data.counting.counter import count
from pgm.data.table import Table
from pgm.learning.options import in_name_order
from pgm.models.bayesian import BayesianNetwork
from pgm.models.expectation import simulated
from pgm.models.regimes import regimes

_PER_VARIABLE, _MOST_QUESTIONS = 12, 240
_MOST_CELLS = 4_000_000  # in the drawn rows
_MOST_SETTINGS = 2**14  # of a question's variables
_LEAST_ROWS = 20  # in a subgroup
_POOLED_QUESTIONS = 4  # A variable's own questions are few, so the mean of all counts as this many.
# In units of a raw rate's variance. A search leaves out what it cannot tell from chance, and that
# never shows as misfit. Of the misfit that does show, about this much is the rows' own noise.
_UNSEEN, _NOISE = 0.5, 0.4
_TELLING_ROWS = 400  # Past these, finding no weak edge is a sign that little goes unseen.


def with_misfits(
    bn: BayesianNetwork, rows: Table, random_state: RandomState = 0, n_jobs: int | None = None
) -> BayesianNetwork:
    """The network, with a record of how biased its answers about each variable are.

    That is the squared bias over the variance of one row, for a question about the whole table. A
    subgroup's is as much larger as the subgroup is smaller. Among rows from experiments, it goes by
    the largest group in which the same variables were set.
    """
    rows, source = in_name_order(rows).as_designed(), bn
    if rows.intervened:
        _, rows, source, *_ = next(regimes(bn, rows))
    n_rows, rng = rows.total_weight, np.random.default_rng(random_state)
    size = len(rows.columns)
    n_drawn = int(min(4 * n_rows + 1000, max(_MOST_CELLS / size, 5000), 250_000))
    drawn = simulated(source, n_drawn, rng, n_jobs).select(rows.names)
    seen = np.array([rows.row_weights @ ~rows.gaps(at) for at in range(size)])
    (rows, drawn), values = _in_quartiles(rows, drawn)
    totals, numbers = np.zeros((2, size))
    for question in _questions(rows, rng):
        target, tables = question[-1], [count(own, question) for own in (rows, drawn)]
        if (found := _misfit(tables[0], tables[1], values.get(target))) is not None:
            totals[target] += found
            numbers[target] += 1
    overall = totals.sum() / max(numbers.sum(), 1)
    shown = (totals + _POOLED_QUESTIONS * overall) / (numbers + _POOLED_QUESTIONS)
    whole = bn.provenance.n_rows / n_rows  # The rows may be a sample of those that were fitted.
    unseen = _UNSEEN * (1 if bn.weak_edges else np.clip(_TELLING_ROWS / n_rows, 0.3, 1))
    biases = (unseen / whole + (shown - _NOISE).clip(0)) / seen.clip(1)
    misfits = tuple(zip(rows.names, (float(f"{own:.3g}") for own in biases), strict=True))
    record = replace(bn.provenance, misfits=misfits)
    return BayesianNetwork(bn.cpds.values(), columns=bn.columns, provenance=record)


def _questions(rows: Table, rng: np.random.Generator) -> list[tuple[int, ...]]:
    """Each is one or two columns, and then the column that is asked about."""
    sizes = np.array([len(column.states) for column in rows.columns])
    varying = rng.permutation(np.flatnonzero(sizes > 1))
    n_questions = min(_PER_VARIABLE * len(varying), _MOST_QUESTIONS) if len(varying) > 1 else 0
    found: dict[tuple[int, ...], None] = {}
    for number, place in zip(range(n_questions), itertools.cycle(range(len(varying)))):
        others = (place + rng.integers(1, len(varying), 1 + number // len(varying) % 2)) % len(
            varying
        )
        question = (*sorted(set(varying[others].tolist())), int(varying[place]))
        if sizes[list(question)].prod() <= _MOST_SETTINGS:
            found[question] = None
    return list(found)


def _misfit(real: Array, drawn: Array, values: Array | None) -> float | None:
    """The mean square of the gaps in standard errors, for a random row's subgroup and state."""
    real, drawn = (own.reshape(-1, own.shape[-1]) for own in (real, drawn))
    sizes, drawn_sizes = real.sum(axis=1), drawn.sum(axis=1)
    if not (kept := (sizes >= _LEAST_ROWS) & (drawn_sizes > 0)).any():
        return None
    sizes, drawn_sizes = sizes[kept], drawn_sizes[kept]
    ours, theirs = real[kept] / sizes[:, None], drawn[kept] / drawn_sizes[:, None]
    if values is None:
        gaps = 2 * (np.arcsin(np.sqrt(ours)) - np.arcsin(np.sqrt(theirs)))
        squares = (gaps**2 * (ours + theirs) / 2).sum(axis=1)
    else:
        means = ours @ values[0], theirs @ values[1]
        spread = sizes @ (ours @ values[0] ** 2 - means[0] ** 2) / sizes.sum()
        squares = (means[0] - means[1]) ** 2 / max(spread, 1e-6)
    return float(sizes @ (sizes * (squares - 1 / drawn_sizes)) / sizes.sum())


def _in_quartiles(rows: Table, drawn: Table) -> tuple[list[Table], dict[int, Array]]:
    """Both tables with continuous columns cut, and for each the standardised mean of each part."""
    columns, means = list(rows.columns), {}
    values = [list(rows.values), list(drawn.values)]
    for at, column in enumerate(rows.columns):
        if column.is_discrete:
            continue
        centre, spread = drawn.values[at].mean(), drawn.values[at].std() or 1.0
        cuts = np.quantile(drawn.values[at], [0.25, 0.5, 0.75])
        columns[at], means[at] = Column(column.name, "states", (0, 1, 2, 3)), np.zeros((2, 4))
        for side, table in enumerate((rows, drawn)):
            codes, is_gap = np.searchsorted(cuts, table.values[at]), table.gaps(at)
            weights = table.row_weights * ~is_gap
            sums = np.bincount(codes, weights * np.nan_to_num(table.values[at] - centre), 4)
            means[at][side] = sums / spread / np.bincount(codes, weights, 4).clip(1e-12)
            values[side][at] = np.where(is_gap, GAP, codes).astype(np.int8)
    pairs = zip((rows, drawn), values, strict=True)
    return [replace(own, columns=(*columns,), values=(*cut,)) for own, cut in pairs], means
