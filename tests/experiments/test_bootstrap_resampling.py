"""The bootstrap's repeats are draws with replacement, so their counts are binomial."""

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
