"""The complete ID algorithm, in the form of Tian and Pearl (2002) and Huang and Valtorta (2006).

A district is a set of nodes that hidden causes tie together. Its kernel is its distribution when
all else is set. The effect is a sum over kernels, and each is cut out of an observed district's.
"""

import itertools
from collections.abc import Sequence, Set
from typing import NamedTuple

from pgm.causal.diagram import Diagram, in_order
from pgm.causal.formula import Formula, divided, free_in, marginal, summed, term
from pgm.causal.projection import Projection
from pgm.core.types import Name


class Hedge(NamedTuple):
    """Shpitser and Pearl's (2006) proof that there is no formula.

    Hidden causes tie `forest` together, treatments included, and all of it leads to `roots`. Those
    are tied together too, and are or lead to outcomes.
    """

    forest: list[Name]
    roots: list[Name]


class Districts:
    """Whether an effect has a `hedge`, and its `formula` if not."""

    def __init__(
        self, diagram: Diagram, treatments: Sequence[Name], outcomes: Sequence[Name]
    ) -> None:
        self._diagram, self._treatments, self._outcomes = diagram, treatments, outcomes
        self.graph = graph = Projection(diagram)
        self._relevant = graph.ancestors(outcomes, set(graph.order))
        self._untreated = graph.ancestors(outcomes, self._relevant - set(treatments))
        self.hedge: Hedge | None = None
        self._routes: list[list[set[Name]]] = []  # districts and ancestors in turn, ever smaller
        waiting = set(self._untreated)
        for name in reversed(graph.order):
            if name in waiting and not self.hedge:
                waiting -= (wanted := graph.district([name], self._untreated))
                self._routes.append(self._route(wanted))

    def _route(self, wanted: set[Name]) -> list[set[Name]]:
        route = [self.graph.district(wanted, self._relevant)]
        while route[-1] != wanted:
            ancestors = self.graph.ancestors(wanted, route[-1])
            if ancestors == route[-1]:
                self.hedge = Hedge(in_order(ancestors), in_order(wanted))
                break
            route += [ancestors, self.graph.district(wanted, ancestors)]
        return route

    def formula(self) -> Formula:
        """P(outcomes | do(treatments)), for an effect with no hedge."""
        kernels = tuple(part for route in self._routes for part in self._kernel(route))
        effect = marginal(self._untreated - set(self._outcomes), kernels, self._diagram)
        # Any value of these gives the same answer, so those that go with the treatments will do.
        idle = free_in(effect) - {*self._treatments, *self._outcomes}
        return summed(idle, term(idle, self._treatments) + effect)

    def _kernel(self, route: list[set[Name]]) -> Formula:
        kernel: Formula = ()
        earlier: set[Name] = set()
        for name in self._ordered(self._relevant):
            if name in route[0]:
                kernel = term([name], self.graph.blanket(name, earlier)) + kernel
            earlier.add(name)
        for district, ancestors, part in zip(route[::2], route[1::2], route[2::2], strict=False):
            kernel = marginal(district - ancestors, kernel, self._diagram)
            kernel = self._part_of(kernel, self._ordered(ancestors), part)
        return kernel

    def _part_of(self, kernel: Formula, order: list[Name], district: Set[Name]) -> Formula:
        """The product, over each run of the district's nodes, of the run given all before it."""
        product: Formula = ()
        for is_inside, run in itertools.groupby(reversed(order), district.__contains__):
            names = list(run)
            before = () if names[-1] == order[0] else marginal(names, kernel, self._diagram)
            if is_inside:
                product += divided(kernel, before)
            kernel = before
        return product

    def _ordered(self, names: Set[Name]) -> list[Name]:
        return [name for name in self.graph.order if name in names]
