"""The FCI algorithm."""

from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np

from pgm.core.errors import PGMError
from pgm.core.options import documented, options_for
from pgm.core.types import Array, Name
from pgm.graphs.equivalence import Triple
from pgm.graphs.marks import ARROW, TAIL, Marks
from pgm.graphs.pag_rules import Orienting
from pgm.learning.fci.colliders import confirmed
from pgm.learning.fci.pag import PAG
from pgm.learning.fci.possible_d_sep import search_possible_d_sep
from pgm.learning.independence.ci_test import TestChoice
from pgm.learning.independence.testers import oracle_of
from pgm.learning.knowledge import KNOWLEDGE, Constraints, EdgeOptions
from pgm.learning.options import in_name_order, recorded, settled
from pgm.learning.pc.orientation import REQUIRED, RULED_OUT, Conflicts, Poll
from pgm.learning.pc.skeleton import ALPHA, SEPARATING, Skeleton, SkeletonOptions


class FCIOptions(EdgeOptions, SkeletonOptions, total=False):
    """The keywords of `fci`."""


@documented(KNOWLEDGE, SEPARATING)
def fci(
    data: Any,
    *,
    test: TestChoice = None,
    alpha: float = ALPHA,
    hidden: Name | Iterable[Name] | None = None,
    **options: Unpack[FCIOptions],
) -> PAG:
    """Find what the independences say about causes, allowing for common causes with no column.

    It starts as `pc` does, tries sets from Possible-D-Sep, and applies Zhang's rules. Neither the
    order of the columns nor their names matter. It assumes no feedback and no selection bias.

    Parameters
    ----------
    hidden
        With test="oracle", the graph's variables that no test may see.
    required
        (cause, effect) pairs, each of which gets the edge `-->`.
    forbidden
        Pairs of which the first does not cause the second. A hidden cause may still join them,
        unless the pair is forbidden both ways: then it gets no edge.
    tiers
        Lists of names, earliest first. Nothing causes a variable in an earlier tier.

    Returns
    -------
    PAG
        With `edges`, `plot()`, `conflicts`, `p_values` and `separating_sets`.

    >>> fci([("A", "B"), ("L", "B"), ("L", "C"), ("D", "C")], test="oracle", hidden=["L"]).edges
      source mark target
    0      A  o->      B
    1      B  <->      C
    2      D  o->      C
    """
    options = settled(options)
    if hidden is not None and test != "oracle":
        raise PGMError(
            "hidden is for test='oracle'. With rows, fci allows for any hidden variables without "
            "being told of them. To hide a column, drop it."
        )
    tested = test if hidden is None else oracle_of(data, hidden)
    skeleton = Skeleton(data, tested, alpha, **options_for(SkeletonOptions, options))
    table = in_name_order(skeleton.tester.source)
    knowledge = Constraints.of(table, **options_for(EdgeOptions, options))
    banned = ~Constraints.of(table, forbidden=options.get("forbidden")).allowed
    search = recorded({"search": "fci", **options, **skeleton.settings})
    skeleton.search()
    search_possible_d_sep(skeleton)
    graph, conflicts = _orient(skeleton, knowledge, banned & banned.T)
    notes = skeleton.report(len(conflicts), warn_if_cut=True)
    return PAG(skeleton, graph, conflicts, search, notes)


def _orient(skeleton: Skeleton, knowledge: Constraints, apart: Array) -> tuple[Marks, Conflicts]:
    """The marks that the knowledge gives, and then those that the tests add."""
    added = (knowledge.required | knowledge.required.T) & ~skeleton.adjacent
    removed = apart & skeleton.adjacent
    edges = skeleton.adjacent & ~removed | added
    graph = Marks.of(range(len(edges)), np.argwhere(edges).tolist())
    poll = Poll(skeleton)

    def votes(triples: list[Triple]) -> dict[Triple, float]:
        # The tests say nothing of a triple that is there only because of the knowledge.
        tested = [
            (a, b, c) for a, b, c in triples if not (added[a, b] or added[b, c] or removed[a, c])
        ]
        return dict.fromkeys(triples, 0.0) | confirmed(skeleton, poll.margins(tested))

    orienting = Orienting(graph, votes)
    orienting.claim((a, b, TAIL) for a, b in np.argwhere(knowledge.required.T).tolist())
    orienting.claim((a, b, ARROW) for a, b in np.argwhere(edges & ~knowledge.allowed.T).tolist())
    orienting.complete(lambda: skeleton.deadline.passed)
    skeleton.was_cut_short |= skeleton.deadline.passed
    reasons = [
        *sorted(orienting.conflicts.items(), key=lambda item: item[1]),
        *((pair, REQUIRED) for pair in np.argwhere(added).tolist()),
        *((pair, RULED_OUT) for pair in np.argwhere(removed).tolist()),
    ]
    return graph, {(min(ends), max(ends)): reason for ends, reason in reasons}
