"""Which way rows from experiments say that each edge points."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pgm.core.labels import sort_key
from pgm.core.types import Name
from pgm.data.table import Table
from pgm.graphs.directions import Edge, ruled_out, told_apart
from pgm.learning.scores.choice import choose_score
from pgm.learning.scores.scorer import ROWS_PER_PARENT, Scorer

# Log Bayes factors. It takes less to doubt an arrow than to vouch for one.
_CLEAR, _CONTRARY = math.log(100), -math.log(10)


def judged_by_experiments(
    table: Table, parents: Mapping[Name, Iterable[Name]], knowledge: Mapping[str, Any]
) -> tuple[list[Edge], list[Edge]]:
    """The arcs that experiments clearly show, and those whose heads ignore a setting of the tail.

    Setting a cause leaves it tied to its effect, and setting the effect cuts the tie.
    """
    is_told_apart, is_ruled_out = told_apart(table.set_together), ruled_out(knowledge)
    directed: list[Edge] = []
    unclear: dict[Name, dict[Edge, float]] = {}
    for head in parents if table.intervened else ():
        for tail in parents[head]:
            if not is_told_apart(tail, head) or is_ruled_out(head, tail):
                continue
            kept = math.inf if tail in table.always_set else _tie(table, tail, head, parents)
            if kept > _CLEAR or kept - _tie(table, head, tail, parents) > _CLEAR:
                directed.append((tail, head))
            elif tail in table.intervened:
                unclear.setdefault(tail, {})[tail, head] = kept
    # Many weak causes of one variable get pointed away from it together, so their evidence adds up.
    doubted = [
        arc
        for ties in unclear.values()
        for arc, kept in ties.items()
        if min(kept, math.fsum(ties.values())) < _CONTRARY
    ]
    return directed, doubted


def _tie(table: Table, cause: Name, effect: Name, parents: Mapping[Name, Iterable[Name]]) -> float:
    """The log Bayes factor for `effect` following `cause`, in the rows that set only `cause`.

    The rows that set neither teach the family what to expect, but their own gain is taken off. So
    a score's mere liking for one of two equivalent graphs does not count.
    """
    if cause not in table.intervened:
        return 0.0
    others = sorted({*parents[effect]} - {cause}, key=sort_key)
    family = table.select([effect, cause, *others])
    family = family.take(~family.partial_rows() & (family.row_weights > 0))
    is_free = ~family.intervened.get(effect, np.zeros(family.n_rows, bool))
    is_set, rows = family.intervened[cause][is_free], family.for_child(effect)
    if not is_set.any():
        return 0.0
    if not _are_enough(watched := rows.take(~is_set)):
        return _gain(own) if _are_enough(own := rows.take(is_set)) else 0.0
    return _gain(rows) - _gain(watched)


def _are_enough(family: Table) -> bool:
    return family.total_weight >= ROWS_PER_PARENT * len(family.columns)


def _gain(family: Table) -> float:
    """What the first column gains from the second as a parent, beside the rest."""
    # The search's own score may be on any scale, or have no penalty.
    scorer = Scorer(family, choose_score(family, None, "uniform"), n_jobs=1)
    others = range(2, len(family.columns))
    return scorer.family(0, [1, *others]) - scorer.family(0, others)
