"""What a DAG says about independence: d-separation and Markov blankets."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

from pgm.core.errors import PGMError, check_choice, listing
from pgm.core.labels import as_names
from pgm.core.types import Name
from pgm.graphs.dags import as_dag, nodes_in


def d_connected(
    parents: Mapping[Any, Iterable[Any]],
    children: Mapping[Any, Iterable[Any]],
    sources: Iterable[Any],
    given: Set[Any],
) -> set[Any]:
    """The nodes outside `given` that an open path joins to `sources`, by Shachter's Bayes ball."""
    frontier = [(source, True) for source in sources]
    seen = set(frontier)
    while frontier:
        node, from_child = frontier.pop()
        steps = [] if node in given else [(child, False) for child in children[node]]
        if from_child != (node in given):
            steps += [(parent, True) for parent in parents[node]]
        frontier += (step for step in steps if step not in seen)
        seen.update(steps)
    return {node for node, _ in seen if node not in given}


def d_separated(graph: Any, x: Any, y: Any, given: Any = ()) -> bool:
    """Whether `given` blocks every path between `x` and `y`. Each is a name or a list of names.

    >>> collider = [("A", "C"), ("B", "C")]
    >>> d_separated(collider, "A", "B"), d_separated(collider, "A", "B", given="C")
    (True, False)
    """
    dag = as_dag(graph)
    first, second, seen = (set(nodes_in(dag, names)) for names in (x, y, given))
    if shared := first & second | (first | second) & seen:
        raise PGMError(
            f"x, y and given must not overlap, but they share {listing(as_names(shared))}."
        )
    return d_connected(dag.pred, dag.succ, first, seen).isdisjoint(second)


def markov_blanket(graph: Any, name: Name) -> set[Name]:
    """The parents, children and children's other parents of a variable.

    >>> sorted(markov_blanket([("A", "C"), ("B", "C"), ("C", "D")], "A"))
    ['B', 'C']
    """
    dag = as_dag(graph)
    check_choice("variable", name, dag)
    spouses = (dag.pred[child] for child in dag.succ[name])
    return set(dag.pred[name]).union(dag.succ[name], *spouses) - {name}
