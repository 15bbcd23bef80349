import math
from itertools import permutations

import networkx as nx
import numpy as np

import pgm
from tests.graphs.twins import equivalent_dags, random_dag


def slow_distance(learned, truth):
    """The effects that regressing on the learned parents gets wrong in a linear model."""
    names, size = list(truth), len(truth)
    slopes = nx.to_numpy_array(truth) * np.random.default_rng(0).uniform(0.4, 1.2, (size, size))
    effects = np.linalg.inv(np.eye(size) - slopes)
    covariance, n_wrong = effects.T @ effects, 0
    for x, y in permutations(range(size), 2):
        inputs = [x, *map(names.index, learned.pred[names[x]])]
        fitted = np.linalg.solve(covariance[np.ix_(inputs, inputs)], covariance[inputs, y])
        n_wrong += abs(fitted[0] - effects[x, y]) > 1e-10
    return n_wrong


def test_dags_agree_with_regression():
    for seed in range(150):
        learned, truth = (random_dag(seed + own, 8, 0.2 + seed % 4 / 10) for own in (0, 1000))
        expected = slow_distance(learned, truth)
        assert pgm.compare(learned, truth)["sid"] == expected
        assert pgm.compare(learned, truth, equivalence=False)["sid"] == expected


def test_the_example_of_peters_and_buhlmann():
    rest = [(x, y) for x in ("X1", "X2") for y in ("Y1", "Y2", "Y3")]
    truth = [("X1", "X2"), *rest]
    assert pgm.compare([*truth, ("Y1", "Y2")], truth)["sid"] == 0
    assert pgm.compare([("X2", "X1"), *rest], truth)["sid"] == 8


def test_a_class_scores_as_one_of_its_dags_and_the_right_class_as_the_truth():
    for seed in range(30):
        learned, truth = random_dag(seed, 5, 0.5), random_dag(seed + 100, 5, 0.5)
        members = [nx.DiGraph(list(edges)) for edges in equivalent_dags(learned)]
        for member in members:
            member.add_nodes_from(learned)
            assert pgm.compare(pgm.Structure(learned.pred, 0.0), member)["sid"] == 0
            assert pgm.compare(member, pgm.cpdag(learned))["sid"] == 0
        possible = {slow_distance(member, truth) for member in members}
        assert pgm.compare(pgm.cpdag(learned), truth)["sid"] in possible


def test_arrows_that_knowledge_settled_count():
    backwards = {"A": ["B"], "B": []}
    told = pgm.Structure(backwards, 0.0, search={"required": [("B", "A")]})
    assert pgm.compare(told, [("A", "B")])["sid"] == 2
    assert pgm.compare(pgm.Structure(backwards, 0.0), [("A", "B")], equivalence=False)["sid"] == 2


def test_a_cycle_has_no_distance():
    cycle = nx.cycle_graph(3, nx.DiGraph)
    assert math.isnan(pgm.compare([(0, 1)], cycle, equivalence=False)["sid"])
    assert math.isnan(pgm.compare(cycle, [(0, 1)], equivalence=False)["sid"])


def test_the_distance_of_a_class_does_not_depend_on_the_names():
    rng = np.random.default_rng(0)
    for seed in range(60):
        graphs = pgm.cpdag(random_dag(seed, 6, 0.4)), random_dag(seed + 100, 6, 0.4)
        names = [dict(zip(graphs[1], rng.permutation(6).tolist(), strict=True)) for _ in range(4)]
        renamed = ([nx.relabel_nodes(graph, own) for graph in graphs] for own in names)
        assert len({pgm.compare(*pair)["sid"] for pair in renamed}) == 1
