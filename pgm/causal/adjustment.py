"""Which covariates to adjust for.

The criterion is the complete one of Shpitser, VanderWeele and Robins (2010), put as separation in
a moral graph by van der Zander, Liskiewicz and Textor (2019). If a learned graph's open edges do
not bear on the effect, all its DAGs have the same valid sets (Perkovic and others, 2017).

>>> from pgm.causal.diagram import diagram_of
>>> diagram = diagram_of([("A", "X"), ("A", "B"), ("B", "Y"), ("C", "Y"), ("X", "Y")])
>>> adjustment = Adjustment(diagram, "X", "Y")
>>> list(adjustment.minimal_sets()), adjustment.efficient_set()
([['A'], ['B']], ['B', 'C'])
"""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Set
from typing import Any

from pgm.causal.diagram import Diagram, Links, in_order
from pgm.core.errors import NotIdentified, PGMError, listing, unknown
from pgm.core.types import Name
from pgm.graphs.dags import reach
from pgm.graphs.directions import pattern_of


class Adjustment:
    """The valid sets for one effect. Raises `NotIdentified` if an open edge bears on it."""

    def __init__(self, diagram: Diagram, treatment: Any, outcome: Any) -> None:
        self.diagram = diagram
        self.treatments, self.outcomes = diagram.question(treatment, outcome)
        diagram.require_settled(self.treatments, self.outcomes)
        treated = set(self.treatments)
        effects = reach(diagram.children, treated) - treated
        # The nodes on causal paths that do not pass through a second treatment.
        self.causal = effects & reach(diagram.parents, self.outcomes, barred=treated)
        self._forbidden = reach(diagram.children, self.causal) | treated | set(self.outcomes)
        self._back_doors = {
            name: parents - treated if name in self.causal else parents
            for name, parents in diagram.parents.items()
        }
        self._ancestors = reach(diagram.parents, [*treated, *self.outcomes])
        self._candidates = self._ancestors - self._forbidden - diagram.hidden

    def is_valid(self, covariates: Collection[Name]) -> bool:
        """Whether adjusting for these gives the effect, whatever the diagram's numbers."""
        given = set(covariates)
        if given & (self._forbidden | self.diagram.hidden):
            return False
        moral = _moral(self._back_doors, [*self.treatments, *self.outcomes, *given])
        return reach(moral, self.treatments, barred=given).isdisjoint(self.outcomes)

    def require_valid(self, covariates: Collection[Name]) -> None:
        """Refuse covariates that a treatment affects, or that leave a back door open."""
        for name in covariates:
            if name not in self.diagram.observed:
                raise unknown("covariate", name, self.diagram.observed, "in the graph")
        settled = pattern_of(self.diagram.parents, self.diagram.open_edges)
        effects = reach(settled.children, self.treatments) | self._forbidden
        if late := [name for name in covariates if name in effects]:
            raise PGMError(
                f"The graph makes {listing(late)} a descendant of the treatment "
                f"{listing(self.treatments)}. Adjust only for what the treatment cannot affect."
            )
        if not self.is_valid(covariates):
            raise PGMError(
                f"Adjusting for {listing(covariates) or 'nothing'} leaves a back door open between "
                f"{listing(self.treatments)} and {listing(self.outcomes)}. By the graph, "
                f"adjust for {listing(self.efficient_set()) or 'nothing'}."
            )

    def efficient_set(self) -> list[Name]:
        """The valid set nearest the outcomes. Raises `NotIdentified` if no set is valid.

        With nothing hidden it is the O-set, which has the least variance (Henckel, Perkovic and
        Maathuis, 2022). Otherwise it is the observed ancestors, less those that say nothing more
        about the outcomes, which is at least as precise as all of them.
        """
        if not self.is_valid(self._candidates):
            raise NotIdentified(
                f"By the graph, no set of observed variables closes every back door between "
                f"{listing(self.treatments)} and {listing(self.outcomes)}, so adjusting cannot "
                "give the effect. pgm.identify says whether anything else can."
            )
        moral = _moral(self.diagram.parents, self._ancestors)
        near = reach(moral, self.outcomes, barred=self._candidates | set(self.treatments))
        return in_order(_border(moral, near) & self._candidates)

    def minimal_sets(self) -> Iterator[list[Name]]:
        """Every valid set with no valid subset, with polynomial delay (Kloks and Kratsch, 1998).

        Each comes from an earlier one, by moving a member to the treatments' side.
        """
        moral = _moral(self._back_doors, self._ancestors)
        seen: set[frozenset[Name]] = set()
        waiting: deque[tuple[set[Name], list[Name]]] = deque([(set(), self.treatments)])
        while waiting:
            side, moved = waiting.popleft()
            separator = self._separator(moral, [*side, *moved], self.outcomes)
            if separator is not None and separator not in seen:
                seen.add(separator)
                yield in_order(separator)
                side = reach(moral, self.treatments, barred=separator)
                waiting += ((side, [name]) for name in in_order(separator))

    def nearest_set(self) -> list[Name] | None:
        """The minimal set nearest the outcomes, or None if no set is valid."""
        moral = _moral(self._back_doors, self._ancestors)
        separator = self._separator(moral, self.outcomes, self.treatments)
        return None if separator is None else in_order(separator)

    def _separator(self, moral: Links, near: list[Name], far: list[Name]) -> frozenset[Name] | None:
        side = reach(moral, near, barred=self._candidates)
        if not side.isdisjoint(far):
            return None
        return frozenset(_border(moral, reach(moral, far, barred=_border(moral, side))))


def _moral(parents: Links, names: Iterable[Name]) -> dict[Name, set[Name]]:
    """The moral graph of the names and their ancestors. Each node is its own neighbour."""
    moral: dict[Name, set[Name]] = {name: set() for name in reach(parents, names)}
    for name in moral:
        family = {name, *parents[name]}
        for member in family:
            moral[member] |= family
    return moral


def _border(graph: Links, inside: Set[Name]) -> set[Name]:
    return {other for name in inside for other in graph[name]} - inside
