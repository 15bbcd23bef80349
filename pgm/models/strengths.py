"""How much each edge matters, on one scale for every kind of CPD.

An edge's strength is the share of the child's probability that moves, on average, when a row's
value of the parent is swapped for another row's: a mean distance in total variation.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import ndtr, softmax

from pgm.core.types import Array, Name
from pgm.graphs.directions import Edge
from pgm.models.answers import drawn_table
from pgm.models.compiled import Compiled

_LEAST_ROWS, _MOST_ROWS, _WORK = 2_000, 40_000, 5e6
_ROUNDING = 1e-12

Rows = Mapping[Name, Array]


def edge_strengths(compiled: Compiled, cpds: Mapping[Name, Any]) -> dict[Edge, float]:
    """Each edge's strength, from 0 to 1, in rows drawn from the network by a fixed seed."""
    children = [cpd for cpd in cpds.values() if cpd.parents]
    if not children:
        return {}
    work = sum(len(cpd.parents) * (len(cpd.states) or 4) for cpd in children)
    drawn = drawn_table(compiled, int(np.clip(_WORK / work, _LEAST_ROWS, _MOST_ROWS)), 0)
    strengths = {}
    for cpd in children:
        rows = {name: drawn.values[drawn.position(name)] for name in cpd.parents}
        answer, moved = (_probabilities, _moved) if cpd.states else (_normal, _moved_normal)
        before = answer(cpd, rows)
        for parent in cpd.parents:
            after = answer(cpd, rows | {parent: np.roll(rows[parent], 1)})
            strengths[parent, cpd.name] = float(f"{moved(before, after).mean():.3g}")
    return strengths


def _probabilities(cpd: Any, rows: Rows) -> Array:
    """By row and state."""
    if cpd.continuous_parents:
        terms = cpd.linear_logits[tuple(rows[name] for name in cpd.discrete_parents)]
        columns = {name: values[:, None] for name, values in rows.items()}
        return np.asarray(softmax(_linear(cpd, terms, columns), axis=-1))
    # The factors may be a chain, whose links are summed out as soon as they can be.
    factors, held = cpd.factors(), list[Name]()
    joint: Array = np.ones(1)
    last_use = {name: at for at, (scope, _) in enumerate(factors) for name in scope}
    for at, (scope, table) in enumerate(factors):
        seen = [axis for axis, name in enumerate(scope) if name in rows]
        free = [name for name in scope if name not in rows]
        part = np.moveaxis(table, seen, range(len(seen)))[tuple(rows[scope[own]] for own in seen)]
        axes = {name: axis for axis, name in enumerate(dict.fromkeys([*held, *free]))}
        kept = [name for name in axes if last_use[name] > at or name == cpd.name]
        labels: Any = [[..., *map(axes.get, own)] for own in (held, free, kept)]
        joint, held = np.einsum(joint, labels[0], part, *labels[1:]), kept
    return joint


def _linear(cpd: Any, terms: Array, rows: Rows) -> Array:
    """An intercept, plus a slope times each continuous parent."""
    slopes = (terms[..., at] * rows[name] for at, name in enumerate(cpd.continuous_parents, 1))
    return np.asarray(terms[..., 0] + sum(slopes))


def _moved(before: Array, after: Array) -> Array:
    return np.asarray(np.abs(before - after).sum(axis=-1) / 2)


def _normal(cpd: Any, rows: Rows) -> Array:
    """The mean and the standard deviation, by row."""
    by_setting = cpd.parameters.reshape(*map(len, cpd.parent_states), -1)
    terms = by_setting[tuple(rows[name] for name in cpd.discrete_parents)]
    return np.array(np.broadcast_arrays(_linear(cpd, terms, rows), np.sqrt(terms[..., -1])))


def _moved_normal(before: Array, after: Array) -> Array:
    """What the narrower density has beyond the wider one, between the points where they cross."""
    gap = np.abs(before[0] - after[0])
    narrow, wide = np.minimum(before[1], after[1]), np.maximum(before[1], after[1])
    with np.errstate(all="ignore"):
        shift, ratio = gap / narrow, np.maximum(wide / narrow, 1 + 1e-7)
        reach = ratio * np.sqrt(shift**2 + 2 * (ratio**2 - 1) * np.log(ratio))
        ends = np.array([-shift - reach, reach - shift]) / (ratio**2 - 1)
        moved = np.diff(ndtr(ends) - ndtr((ends - shift) / ratio), axis=0)[0]
    is_same = (narrow == wide) & (gap <= _ROUNDING * np.abs(before[0]))
    return np.where(is_same, 0.0, np.where(np.isfinite(moved), moved, 1.0))
