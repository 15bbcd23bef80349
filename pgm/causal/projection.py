"""A diagram as seen from its observed nodes: Verma's latent projection."""

from collections.abc import Iterable, Set

from pgm.causal.diagram import Diagram
from pgm.core.types import Name
from pgm.graphs.dags import reach


class Projection:
    """Each observed node's `parents`, and the `siblings` with which it shares a hidden cause."""

    def __init__(self, diagram: Diagram) -> None:
        self.order = diagram.observed
        self.parents: dict[Name, set[Name]] = {name: set() for name in self.order}
        self.siblings: dict[Name, set[Name]] = {name: set() for name in self.order}
        observed = set(self.order)
        for name in diagram.parents:
            through = reach(diagram.children, [name], barred=observed)
            effects = observed & {child for own in through for child in diagram.children[own]}
            for effect in effects:
                if name in observed:
                    self.parents[effect].add(name)
                else:
                    self.siblings[effect] |= effects - {effect}

    def ancestors(self, names: Iterable[Name], among: Set[Name]) -> set[Name]:
        """The names and their causes, in the graph of the nodes `among`."""
        return reach(self.parents, names, barred=self.parents.keys() - among)

    def district(self, names: Iterable[Name], among: Set[Name]) -> set[Name]:
        """The names and all that hidden causes tie to them, in the graph of the nodes `among`."""
        return reach(self.siblings, names, barred=self.parents.keys() - among)

    def blanket(self, name: Name, among: Set[Name]) -> set[Name]:
        """What separates a node from the rest of an ancestral set in which it has no child."""
        district = self.district([name], among)
        return district.union(*(self.parents[own] for own in district)) - {name}
