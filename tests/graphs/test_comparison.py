from itertools import combinations

import networkx as nx
import pytest

import pgm
from pgm.graphs.comparison import differences
from tests.graphs.test_intervention_distance import slow_distance
from tests.graphs.twins import equivalent_dags, random_dag

NODES = nx.empty_graph("ABCDEF", nx.DiGraph)
TRUTH = [("A", "C"), ("B", "C"), ("C", "D"), ("D", "E")]
LEARNED = [("A", "C"), ("B", "C"), ("D", "C"), ("B", "F")]


def test_a_worked_example():
    assert pgm.compare(LEARNED, TRUTH).to_dict() == pytest.approx(
        {"shd": 3, "missing": 1, "extra": 1, "misdirected": 1}
        | {"precision": 3 / 4, "recall": 3 / 4, "f1": 3 / 4}
        | {"arrow_precision": 2 / 3, "arrow_recall": 2 / 4, "arrow_f1": 4 / 7}
        | {"sid": slow_distance(*(nx.compose(NODES, nx.DiGraph(own)) for own in (LEARNED, TRUTH)))}
    )
    assert differences(LEARNED, TRUTH).query("status != 'correct'").to_numpy().tolist() == [
        ["B", "F", False, "extra"],
        ["D", "C", True, "misdirected"],
        ["D", "E", True, "missing"],
    ]


def test_shd_counts_the_pairs_on_which_the_classes_differ():
    for seed in range(30):
        dags = random_dag(seed, 5, 0.5), random_dag(seed + 100, 5, 0.5)
        first, second = (set().union(*equivalent_dags(dag)) for dag in dags)
        pairs = ({(a, b), (b, a)} for a, b in combinations(dags[0], 2))
        assert pgm.compare(*dags)["shd"] == sum(pair & first != pair & second for pair in pairs)


def test_equivalent_graphs_differ_only_as_drawn():
    assert pgm.compare([("A", "B")], [("B", "A")])["shd"] == 0
    assert pgm.compare([("A", "B")], [("B", "A")], equivalence=False)["shd"] == 1
    assert pgm.compare(pgm.cpdag(TRUTH), TRUTH)["shd"] == 0


def test_no_edges():
    assert pgm.compare([], TRUTH)[["shd", "precision", "recall", "f1"]].tolist() == [4, 1, 0, 0]
    assert pgm.compare([], [])["f1"] == 1


def test_a_pattern_with_no_dag_is_compared_as_it_is():
    assert pgm.compare(nx.cycle_graph(4), [(0, 1), (1, 2), (2, 3), (0, 3)])["misdirected"] == 2


def test_a_cycle_can_only_be_compared_as_drawn():
    cycle = nx.cycle_graph(3, nx.DiGraph)
    with pytest.raises(pgm.PGMError, match=r"cycle.*equivalence=False"):
        pgm.compare([(0, 1)], cycle)
    assert pgm.compare([(0, 1)], cycle, equivalence=False)["missing"] == 2


def test_a_misspelt_name_is_not_counted_as_a_wrong_edge():
    rain = pgm.CPD("Rain", [0, 1], [0.5, 0.5])
    bn = pgm.BayesianNetwork([rain, pgm.CPD("Wet", [0, 1], [[1, 0], [0, 1]], parents=["Rain"])])
    assert pgm.compare([("Wet", "Rain")], bn)["shd"] == 0
    with pytest.raises(pgm.PGMError, match="'rain' in the learned graph"):
        pgm.compare([("rain", "Wet")], bn)
