"""Pearl's front-door criterion, searched as by Jeong, Tian and Bareinboim (2022)."""

from collections.abc import Sequence, Set

from pgm.causal.diagram import Diagram, in_order
from pgm.core.types import Name
from pgm.graphs.dags import reach
from pgm.graphs.separation import d_connected


def front_door(
    diagram: Diagram, treatments: Sequence[Name], outcomes: Sequence[Name]
) -> list[Name] | None:
    """Mediators that carry the whole effect, with none to spare; or None if there are none.

    No back door is open from the treatments to them, and the treatments close all of theirs to the
    outcomes.

    >>> from pgm.causal.diagram import diagram_of
    >>> front_door(diagram_of([("X", "M"), ("M", "Y")], [("X", "Y")]), ["X"], ["Y"])
    ['M']
    """

    def by_back_doors(cut: Set[Name], sources: Sequence[Name], given: Set[Name]) -> set[Name]:
        parents = {name: own - cut for name, own in diagram.parents.items()}
        children = {name: () if name in cut else own for name, own in diagram.children.items()}
        return d_connected(parents, children, sources, given)

    def largest(mediators: set[Name]) -> set[Name] | None:
        while reach(diagram.children, treated, barred=mediators).isdisjoint(outcomes):
            if not (exposed := mediators & by_back_doors(mediators, outcomes, treated)):
                return mediators
            mediators = mediators - exposed
        return None

    treated = set(treatments)
    candidates = reach(diagram.parents, outcomes) - diagram.hidden - set(outcomes)
    found = largest(candidates - by_back_doors(treated, treatments, set()))
    for name in reversed(diagram.observed):
        if found and name in found and (fewer := largest(found - {name})) is not None:
            found = fewer
    return in_order(found) if found else None
