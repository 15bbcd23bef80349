"""What is left of a DAG when some of its variables are hidden."""

from collections.abc import Collection
from itertools import combinations

import networkx as nx

from pgm.core.types import Name
from pgm.graphs.equivalence import Triple
from pgm.graphs.marks import Marks
from pgm.graphs.pag_rules import Orienting
from pgm.graphs.separation import d_connected


def pag_of(dag: nx.DiGraph, hidden: Collection[Name] = ()) -> Marks:
    """The PAG of a DAG's other variables, with no search.

    If any set separates two variables, their ancestors do (Richardson and Spirtes 2002).

    >>> pag_of(nx.DiGraph(["AB", "LB", "LC", "DC"]), ["L"]).edges()
    [('A', 'o->', 'B'), ('B', '<->', 'C'), ('D', 'o->', 'C')]
    """
    parents, children = nx.to_dict_of_lists(dag.reverse()), nx.to_dict_of_lists(dag)
    above = {name: nx.ancestors(dag, name).difference(hidden) for name in dag if name not in hidden}

    def is_inseparable(x: Name, y: Name) -> bool:
        return y in d_connected(parents, children, [x], (above[x] | above[y]) - {x, y})

    def votes(triples: list[Triple]) -> dict[Triple, float]:
        return {(x, b, y): -1 if b in above[x] or b in above[y] else 1 for x, b, y in triples}

    # An inducing path that is no edge of the DAG starts or ends beside a hidden variable.
    near = {name for own in hidden for name in nx.all_neighbors(dag, own)}
    pairs = (
        (x, y)
        for x, y in combinations(above, 2)
        if x in parents[y] or y in parents[x] or ((x in near or y in near) and is_inseparable(x, y))
    )
    graph = Marks.of(above, pairs)
    Orienting(graph, votes).complete()
    return graph
