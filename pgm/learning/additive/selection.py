"""Forward selection of additive parents, best first over the whole network."""

import heapq
import math
from typing import Any

import numpy as np

from pgm.core.progress import Deadline, progress
from pgm.core.threads import stop_if_abandoned, thread_map
from pgm.core.types import Array
from pgm.learning.additive.budget import Budget
from pgm.learning.additive.gate import Opening
from pgm.learning.additive.regression import Offers, Regression, Regressions
from pgm.learning.additive.screening import screen

_N_ROUNDS = 2  # Each passes over the rows, and then works on quadratics alone.
_SHORTLIST = 8
_CHEAP_CELLS = 1000


def select(
    families: Regressions, opening: Opening, budget: Budget, deadline: Deadline, n_jobs: int | None
) -> None:
    """Give the families the terms that have evidence enough, while the budget lasts."""
    allowed = opening.allowed.copy()
    # What a parent costs goes by its number of states alone.
    _, examples, kinds = np.unique(budget.sizes, return_index=True, return_inverse=True)

    def offers_to(child: int) -> Offers | None:
        is_affordable = np.array([budget.may_afford(own, child) for own in examples.tolist()])
        is_free = allowed[child] & is_affordable[kinds]
        is_free[[*budget.descendants(child), *budget.parents[child]]] = False
        candidates = np.flatnonzero(is_free).tolist()
        return None if deadline.passed else _shortlisted(families[child], candidates)

    children = np.flatnonzero(allowed.any(axis=1)).tolist()
    for _ in progress(range(_N_ROUNDS), "Adding weak edges"):
        found = zip(children, thread_map(offers_to, children, n_jobs), strict=True)
        offers = {child: own for child, own in found if own}
        changed = _accept_best(offers, opening.least_evidence, budget, allowed, deadline)
        thread_map(Regression.refit, [families[child] for child in sorted(changed)], n_jobs)


def _shortlisted(family: Regression, candidates: list[int]) -> Offers | None:
    if len(candidates) > 1:
        ranked = np.argsort(screen(family, candidates).p_values, kind="stable")
        candidates = [candidates[at] for at in ranked]
    shortlist: list[int] = []
    for candidate in candidates:
        if len(shortlist) < _SHORTLIST and family.has_room([*shortlist, candidate]):
            shortlist.append(candidate)
    return family.offers(shortlist) if shortlist else None


def _accept_best(
    offers: dict[int, Offers], least: float, budget: Budget, allowed: Array, deadline: Deadline
) -> set[int]:
    """Returns the children that gained a term. An offer is priced again once its family changes."""
    heap: list[Any] = [
        (-math.inf, child, parent, -1, None) for child in offers for parent in offers[child].places
    ]
    heapq.heapify(heap)
    changed = set()
    while heap and not deadline.passed:
        stop_if_abandoned()
        _, child, parent, n_parents_then, choice = heapq.heappop(heap)
        if n_parents_then < (n_parents := len(budget.parents[child])):
            choice = offers[child].choice(parent)
            if choice.evidence > least:
                worth = choice.evidence / math.sqrt(budget.table_cost(parent, child) + _CHEAP_CELLS)
                heapq.heappush(heap, (-worth, child, parent, n_parents, choice))
        elif budget.add(parent, child):
            offers[child].accept(parent, choice.shrinkage)
            changed.add(child)
        else:
            allowed[child, parent] = False
    return changed
