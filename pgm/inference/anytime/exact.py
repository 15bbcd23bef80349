"""Choosing between an exact answer and an approximate one."""

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from pgm.core.errors import TooLarge
from pgm.inference.anytime.budget import Budget
from pgm.inference.discrete.elimination_order import BY_SIZE, find_order
from pgm.inference.discrete.exact import VariableElimination
from pgm.inference.evidence import Evidence

Answer = TypeVar("Answer")

_CELLS_PER_SECOND = 2e8
_EXACT_SHARE = 0.7  # of the time left. The rest is kept in case the machine is slower than that.


class Order(NamedTuple):
    """An order of elimination, which is empty if none is of any use, and its tables' cells."""

    variables: list[int]
    n_cells: float


def order_for(
    solver: VariableElimination,
    evidence: Evidence,
    part: int,
    roles: dict[int, int],
    patience: float,
) -> Order:
    """The exact engine's order for a question, after as long a search as so many cells deserve."""
    with solver.workspace() as space:
        space.pose(evidence)
        for variable, role in roles.items():
            space.give_role(variable, role)
        space.select(part)
        if not space.is_quick_to_weigh(part):
            return Order([], math.inf)
        space.weigh(part)
        n_cells = find_order(space.address, BY_SIZE, float(patience))
        n_members = 0 if n_cells == math.inf else space.work.n_members[0]
        return Order(space.work.order[:n_members].tolist(), n_cells)


def affordable(budget: Budget) -> float:
    """The cells of the largest exact work that is worth trying."""
    return _CELLS_PER_SECOND * _EXACT_SHARE * budget.left


def exactly(work: Callable[[], Answer], n_cells: float, budget: Budget) -> Answer | None:
    """The result of exact work on about this many cells, if it fits the time and the memory."""
    if n_cells <= affordable(budget):
        with contextlib.suppress(TooLarge), budget.within(_EXACT_SHARE * budget.left):
            return work()
    return None


def turns_of(order: Order, ties: Sequence[int]) -> list[int]:
    """Each variable's place in the order or, if that is empty, these `ties`."""
    turns = list(ties)
    for place, variable in enumerate(order.variables):
        turns[variable] = place
    return turns
