"""Learned graphs remember how their rows were read, and a score knows what is hidden."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pgm

CELLS = pd.DataFrame(
    {"B": list("nyny?"), "A": [10.5, 12.5, 70.5, 72.5, 11.5], "n": [900, 50, 10, 40, 0]}
)
READING = {"weights": "n", "bins": {"A": [40]}, "missing": ["?"]}


@pytest.mark.parametrize(
    ("learn", "fit"),
    [
        (lambda rows, **options: pgm.bootstrap(rows, 3, **options).averaged(), pgm.fit),
        (pgm.markov_graph, pgm.fit_markov),
    ],
)
def test_a_graph_is_fitted_to_rows_read_as_its_own_were(learn, fit, tmp_path):
    graph = learn(CELLS, **READING)
    for own in (graph, pickle.loads(pickle.dumps(graph))):
        model = fit(own, CELLS)
        assert model.query("A").to_dict() == approx({"< 40": 0.95, ">= 40": 0.05}, abs=2e-3)
        assert model.states("B") == ["n", "y"]
    nx.write_graphml(graph, tmp_path / "graph.xml")


def test_an_averaged_graph_keeps_the_order_of_the_columns():
    assert pgm.fit(pgm.bootstrap(CELLS, 2, **READING).averaged(), CELLS).variables == ["B", "A"]


def test_a_graph_from_no_rows_leaves_the_fit_to_read_them():
    truth = pgm.examples.random_network(4, kind="gaussian", random_state=0)
    rows = truth.sample(300, random_state=0)
    found, graph = pgm.pc(truth, test="oracle"), pgm.markov_graph(truth, test="oracle")
    assert pgm.fit(found, rows, kind="mixed") == pgm.fit(found.graph, rows, kind="mixed")
    assert pgm.fit_markov(graph, rows).columns["X0"].kind == "binned"


def test_a_markov_graph_of_numbers_is_fitted_in_bins_when_asked():
    rows = pgm.examples.random_network(3, kind="gaussian", random_state=0).sample(
        300, random_state=0
    )
    graph = pgm.markov_graph(rows, test="fisher_z")
    assert pgm.fit_markov(graph, rows).columns["X0"].kind == "binned"


def test_a_score_sums_out_a_networks_hidden_variable():
    signs = [pgm.CPD(name, ["n", "y"], [[0.9, 0.1], [0.2, 0.8]], ["H"]) for name in "ABCD"]
    truth = pgm.BayesianNetwork([pgm.CPD("H", [0, 1], [0.6, 0.4]), *signs])
    rows = truth.sample(1000, random_state=0).drop(columns="H")
    bn = pgm.fit(truth.graph, rows, "mle", hidden={"H": 2})
    assert pgm.score(bn, rows, "loglik") == approx(bn.log_likelihood(rows), abs=0.05)
    assert pgm.score(bn, rows) == approx(-bn.bic(rows) / 2, abs=0.05)


def test_options_of_the_wrong_type_are_named():
    with pytest.raises(pgm.PGMError, match="threshold"):
        pgm.bootstrap(CELLS, 1, **READING).averaged("half")
    with pytest.raises(pgm.PGMError, match="pairs"):
        pgm.patterns.subgraphs([3])


@pytest.mark.parametrize("is_dask", [False, True])
def test_an_update_moves_the_means_of_the_bins(is_dask):
    import dask.dataframe

    bn = pgm.fit([], {"x": np.arange(100) / 10}, bins={"x": [5]})
    rows = pd.DataFrame({"x": np.full(100, 20.0)})
    later = pgm.update(bn, dask.dataframe.from_pandas(rows, 2) if is_dask else rows)
    assert later.mean("x") == approx((4.95 + 20) / 2, abs=0.1)
