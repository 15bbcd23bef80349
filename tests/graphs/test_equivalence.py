import networkx as nx
import numpy as np
import pytest

import pgm
from pgm.graphs.dags import graph_of
from pgm.graphs.equivalence import PDAG
from tests.graphs.twins import equivalent_dags, extensions, random_dag


def extend_to_dag(graph):
    parents = PDAG.of(sorted(graph), graph.edges).extension()
    return parents and graph_of(parents)


def test_cpdag_is_the_union_of_the_equivalent_dags():
    for seed in range(60):
        dag = random_dag(seed, 6, 0.4)
        assert set(pgm.cpdag(dag).edges) == set().union(*equivalent_dags(dag))
        assert list(pgm.cpdag(pgm.cpdag(dag)).edges) == list(pgm.cpdag(dag).edges)


def test_meeks_rules_find_all_that_known_arcs_imply():
    for seed in range(150):
        dag = random_dag(seed, 5, 0.65)
        rng = np.random.default_rng(seed)
        known = {arc for arc in dag.edges if rng.random() < 0.3}
        pattern = PDAG.class_of(dag.pred)
        for arc in known:
            pattern.orient(*arc)
        pattern.apply_meek()
        agreeing = [arcs for arcs in equivalent_dags(dag) if known <= arcs]
        assert set(pattern.arcs()) == set().union(*agreeing)


def test_meeks_fourth_rule():
    edges = [("a", "b"), ("a", "c"), ("a", "d")]
    pattern = PDAG.of("abcd", [*edges, *((y, x) for x, y in edges), ("d", "c"), ("c", "b")])
    pattern.apply_meek()
    assert pattern.parents["b"] == {"a", "c"}


def test_an_extension_is_found_exactly_when_there_is_one():
    outcomes = set()
    for seed in range(200):
        rng = np.random.default_rng(seed)
        graph = random_dag(seed, 5, 0.55)
        graph.add_edges_from([(b, a) for a, b in graph.edges if rng.random() < 0.6])
        dag, expected = extend_to_dag(graph), extensions(graph.edges)
        assert set(dag.edges) in expected if expected else dag is None
        outcomes.add(dag is None)
    assert outcomes == {True, False}


def test_ties_follow_names_and_not_insertion():
    assert list(extend_to_dag(nx.DiGraph([("B", "A"), ("A", "B")])).edges) == [("A", "B")]


def test_a_long_chain_needs_no_recursion():
    chain = pgm.cpdag(nx.path_graph(10_000, nx.DiGraph))
    assert chain.number_of_edges() == 2 * extend_to_dag(chain).number_of_edges() == 2 * 9_999


@pytest.mark.parametrize(
    ("edges", "message"),
    [([(1, 2), (2, 3), (3, 1)], "cycle"), ([(1, 1)], "itself"), ("AB", "pairs"), (5, "pairs")],
)
def test_bad_graphs_are_refused(edges, message):
    with pytest.raises(pgm.PGMError, match=message):
        pgm.cpdag(edges)
