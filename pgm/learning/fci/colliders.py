"""Which colliders FCI believes."""

import numpy as np

from pgm.graphs.equivalence import Triple
from pgm.learning.pc.skeleton import Skeleton


def confirmed(skeleton: Skeleton, margins: dict[Triple, float]) -> dict[Triple, float]:
    """The margins, with 0 for each collider that does not make its ends dependent when given.

    A weak chain passes for a collider too, as its ends test independent without its middle. No
    acyclicity holds such arrowheads back in a PAG: they would read as hidden causes.
    """
    by_size: dict[int, list[tuple[int, ...]]] = {}
    for (x, middle, y), margin in margins.items():
        given = [other for other in skeleton.separator(x, y) if other != middle]
        if margin > 0 and len(given) < skeleton.max_given:
            by_size.setdefault(len(given), []).append((x, y, *given, middle))
    doubted = (
        (x, middle, y)
        for queries in map(np.array, by_size.values())
        for x, y, *_, middle in queries[~skeleton.is_dependent(queries)].tolist()
    )
    return margins | dict.fromkeys(doubted, 0.0)
