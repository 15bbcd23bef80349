"""A DAG under edit, whose equivalence class is kept up to date near each change."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping

from pgm.graphs.dags import reach
from pgm.graphs.equivalence import PDAG

Families = Mapping[int, set[int]]


class EditedClass:
    """A DAG on numbered nodes, and its `pattern`: the CPDAG, with the arrows that are forced.

    `is_forced(tail, head, has_arc)` is asked both ways about each undirected edge, and is told
    whether the DAG has it that way. The undirected edges join the nodes into chain components, each
    of which can be pointed whatever is done with the others.
    """

    def __init__(self, families: Families, is_forced: Callable[[int, int, bool], bool]) -> None:
        self.families: dict[int, set[int]] = {node: set() for node in families}
        self.pattern, self._cpdag, self._dag = (PDAG.of(families) for _ in range(3))
        self._is_forced = is_forced
        self.change(families)

    def components(self, nodes: Iterable[int]) -> set[int]:
        """All the members of these nodes' chain components."""
        return reach(self._cpdag.neighbours, nodes)

    def part(self, region: set[int]) -> PDAG:
        """The pattern on whole components and their parents, whose own edges are as in the DAG."""
        part = self.pattern.among(sorted(region.union(*(self.families[own] for own in region))))
        for node in part.parents.keys() - region:
            for parent in part.neighbours[node] & self.families[node]:
                part.orient(parent, node)
        return part

    def closes_cycle(self, families: Families, tail: int, head: int) -> bool:
        """Whether `head` would be an ancestor of `tail`, were some families changed to these."""
        changed = ChainMap(dict(families), self.families)
        return head in reach(changed, [tail])

    def change(self, families: Families) -> set[int]:
        """Give some nodes new parents. Returns the components in which anything may differ."""
        waiting = {node for node, own in families.items() if own != self.families[node]}
        touched = waiting.union(*(self.families[node] | families[node] for node in waiting))
        for node in waiting:
            for parent in self.families[node]:
                self._dag.remove(parent, node)
                self._cpdag.remove(parent, node)
        for node in waiting:
            self.families[node] = set(families[node])
            for parent in families[node]:
                self._dag.orient(parent, node)
                self._cpdag.link(parent, node)
        waiting = waiting.union(*(self._dag.children[node] for node in waiting))
        while waiting:
            node = waiting.pop()
            compelled = self._cpdag.compelled(node, self.families)
            for parent in compelled ^ self._cpdag.parents[node]:
                (self._cpdag.orient if parent in compelled else self._cpdag.link)(parent, node)
                touched |= {parent, node}
                waiting |= self._dag.children[node]
        region = self.components(touched)
        self._narrow(region)
        return region

    def _narrow(self, region: set[int]) -> None:
        """Copy some components from the CPDAG to the pattern, and add their forced arrows."""
        part = self._cpdag.among(sorted(region))
        forced = [
            (tail, head)
            for tail, heads in part.neighbours.items()
            for head in heads
            if self._is_forced(tail, head, tail in self.families[head])
        ]
        for tail, head in forced:
            part.orient(tail, head)
        if forced:
            part.apply_meek()
        for node in region:
            self.pattern.neighbours[node] = part.neighbours[node]
            self.pattern.parents[node] = self._cpdag.parents[node] | part.parents[node]
            self.pattern.children[node] = self._cpdag.children[node] | part.children[node]
