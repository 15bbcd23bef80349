"""The bootstrap's repeats are draws with replacement, or halves where repeated rows mislead."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import pgm

CELLS = pd.DataFrame({"A": list("nnyy"), "B": list("nyny"), "n": [9, 5, 4, 2]})
ROWS = CELLS.loc[CELLS.index.repeat(CELLS["n"]), ["A", "B"]].reset_index(drop=True)


def joined_if_a_is_common(rows):
    graph = nx.empty_graph("AB", nx.DiGraph)
    graph.add_edges_from([("A", "B")] if (rows["A"] == "y").sum() >= 8 else [])
    return graph


def test_each_repeat_draws_as_many_rows_with_replacement():
    seen = []

    def learner(rows):
        seen.append((len(rows), (rows["A"] == "y").sum()))
        return joined_if_a_is_common(rows)

    runs = pgm.bootstrap(ROWS, 400, learner, n_jobs=1)
    sizes, counts = np.transpose(seen)
    truth = stats.binom(20, 0.3)
    assert set(sizes) == {20}
    assert counts.mean() == approx(truth.mean(), abs=0.4)
    assert counts.var() == approx(truth.var(), rel=0.25)
    assert runs.edges["confidence"].tolist() == approx([np.mean(counts >= 8)])


@pytest.mark.parametrize(("data", "options"), [(ROWS, {}), (CELLS, {"weights": "n"})])
def test_confidence_is_the_chance_that_a_resample_has_the_edge(data, options):
    # AIC joins two binary variables when their G statistic is over 2.
    tables = stats.multinomial(20, CELLS["n"] / 20).rvs(50_000, 0).reshape(-1, 2, 2)
    expected = tables.sum(1, keepdims=True) * tables.sum(2, keepdims=True) / 20
    ratios = np.divide(tables, expected, np.ones(tables.shape), where=tables > 0)
    chance = np.mean(2 * (tables * np.log(ratios)).sum((1, 2)) > 2)
    runs = pgm.bootstrap(data, 300, "hill_climb", score="aic", restarts=0, **options)
    assert runs.edges["confidence"].tolist() == approx([chance], abs=0.08)


@pytest.mark.parametrize("weights", [None, np.ones(1000), np.linspace(0.5, 1.5, 1000)])
@pytest.mark.parametrize("score", [None, "qnml"])
def test_repeated_rows_do_not_pass_for_dependence(weights, score):
    bn = pgm.examples.random_network(20, random_state=0)
    rows = bn.sample(1000, random_state=0)
    runs = pgm.bootstrap(rows, 3, "order_search", score=score, weights=weights, n_jobs=1)
    errors = pgm.compare(runs.averaged(), bn)
    assert errors["extra"] == 0 and errors["missing"] <= 3


@pytest.mark.parametrize(("data", "options"), [(ROWS, {}), (CELLS, {"weights": "n"})])
def test_a_half_varies_as_much_as_a_draw_with_replacement(data, options):
    def learner(rows, score, weights=None):
        shares.append(np.average(rows["A"] == "y", weights=weights))
        return nx.empty_graph("AB", nx.DiGraph)

    shares = []
    pgm.bootstrap(data, 600, learner, score="qnml", n_jobs=1, **options)
    assert np.mean(shares) == approx(0.3, abs=0.02)
    assert np.var(shares) == approx(0.3 * 0.7 / 20, rel=0.3)


def test_a_half_of_fractional_counts_thins_every_row():
    def learner(rows, score, weights):
        halves.append(weights)
        return nx.empty_graph("AB", nx.DiGraph)

    halves, counts = [], np.array([4000.5, 3000.25, 2000.5, 1000.75])
    pgm.bootstrap(CELLS[["A", "B"]], 5, learner, score="qnml", weights=counts, weight_kind="count")
    assert np.array(halves) == approx(np.tile(counts / 2, (5, 1)), rel=0.15)
