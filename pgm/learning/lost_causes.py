"""Refusing a mixed network from which prior knowledge has taken a real dependence.

No label can have a continuous parent, so such an edge is held the other way round. Where the
knowledge bars that too, a search has no way left to join the two, and every answer would show no
effect.
"""

from collections.abc import Mapping
from typing import Any

import networkx as nx

from pgm.core.errors import PGMError
from pgm.data.table import Table
from pgm.graphs.directions import ruled_out
from pgm.learning.independence.ci_test import ci_test

_LEVEL = 1e-4  # for all the pairs together


def require_causes_held(dag: nx.DiGraph, knowledge: Mapping[str, Any], table: Table) -> None:
    """Raise if a label depends on a number that may be its cause, and may not be its effect."""
    is_ruled_out = ruled_out(knowledge)
    numbers = [own.name for own in table.columns if not own.is_discrete]
    labels = [own.name for own in table.columns if own.is_discrete]
    pairs = [
        (number, label)
        for number in numbers
        for label in labels
        if is_ruled_out(label, number) and not is_ruled_out(number, label)
    ]
    for number, label in pairs:
        given = list(dag.pred.get(number, ()))
        family = table.select([number, label, *given])
        has_rows = not family.partial_rows().all()
        if has_rows and ci_test(family, number, label, given).p_value < _LEVEL / len(pairs):
            raise PGMError(
                f"{label!r} depends on {number!r}, but the network could not show it: a label can "
                f"have no continuous parent, and your knowledge bars {label!r} -> {number!r}. "
                f"Learn again with types={{{number!r}: 'binned'}}, or with kind='discrete'."
            )
