import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import pgm
from tests.causal.test_identify import random_case, with_causes

CHAIN = [("A", "B"), ("B", "C"), ("C", "D")]


def chain_rows(seed, shared=0.0):
    noise = np.random.default_rng(seed).normal(size=(5, 500))
    noise[[1, 3]] += shared * noise[4]
    return pd.DataFrame(noise[:4].cumsum(axis=0).T, columns=list("ABCD"))


@pytest.mark.filterwarnings("ignore:The graph implies no")
def test_each_pair_that_can_be_separated_gets_one_true_claim():
    rng = np.random.default_rng(0)
    for _ in range(60):
        dag, confounded, hidden, _ = random_case(rng, 7)
        full, observed = with_causes(dag, confounded[:3]), set(dag) - set(hidden)
        found = pgm.check_graph(dag, full, confounded=confounded[:3], hidden=hidden, test="oracle")
        separable = [
            sorted(pair)
            for pair in itertools.combinations(observed, 2)
            if nx.find_minimal_d_separator(full, *pair, restricted=observed) is not None
        ]
        assert sorted(map(sorted, found[["x", "y"]].values)) == sorted(separable)
        for x, y, given in found[["x", "y", "given"]].values:
            assert observed >= set(given) and nx.is_d_separator(full, x, y, set(given))


@pytest.mark.parametrize("test", [None, "g2", "fisher_z"])
def test_the_figures_are_those_of_ci_test(test):
    rows = chain_rows(0).assign(other="unused")
    found = pgm.check_graph(CHAIN, rows, test=test)
    singly = [pgm.ci_test(rows, *own, test=test).p_value for own in found.values[:, :3]]
    assert len(found) == 3 and singly == sorted(singly)
    np.testing.assert_allclose(found["p_value"], singly)
    np.testing.assert_allclose(found["p_adjusted"], pgm.adjust_p_values(singly, "holm"))
    pd.testing.assert_frame_equal(
        pgm.check_graph(CHAIN[::-1], rows.iloc[:, ::-1], test=test), found
    )


def test_a_true_graph_is_seldom_flagged():
    assert sum(pgm.check_graph(CHAIN, chain_rows(own))["flagged"].any() for own in range(60)) <= 7


def test_a_hidden_cause_is_flagged_until_it_is_drawn():
    rows = chain_rows(0, shared=1.5)
    assert pgm.check_graph(CHAIN, rows).query("flagged")["y"].tolist() == ["D", "D"]
    assert not pgm.check_graph(CHAIN, rows, confounded=[("B", "D")])["flagged"].any()


def test_what_cannot_be_tested_does_not_pass():
    rows = pgm.examples.sprinkler().sample(30, random_state=0)
    with pytest.warns(UserWarning, match="too few to test . of 2"):
        assert pgm.check_graph(pgm.examples.sprinkler(), rows)["p_adjusted"].isna().any()
    with pytest.warns(UserWarning, match="implies no independence"):
        assert pgm.check_graph(CHAIN[:1], chain_rows(0)).empty


def test_bad_graphs_are_named():
    with pytest.raises(pgm.PGMError, match="cycle: 'A' -> 'B'"):
        pgm.check_graph([*CHAIN, ("D", "A")], chain_rows(0))
    with pytest.raises(pgm.PGMError, match="'U'"):
        pgm.check_graph([*CHAIN, ("U", "A")], chain_rows(0))


def test_a_variable_with_no_arrows_may_be_confounded():
    found = pgm.check_graph(CHAIN[:1], chain_rows(0), confounded=[("B", "D")])
    assert found[["x", "y", "given", "flagged"]].values.tolist() == [["A", "D", (), True]]
    with pytest.raises(pgm.PGMError, match="column 'E'"):
        pgm.check_graph(CHAIN, chain_rows(0), confounded=[("B", "E")])


def test_small_counts_seldom_flag_a_true_graph():
    graph, rng, n_flagged = nx.empty_graph(12, nx.DiGraph), np.random.default_rng(0), np.zeros(2)
    for _ in range(40):
        rows = pd.DataFrame(rng.choice(list("abcdefgh"), (150, 12)))
        found = [pgm.check_graph(graph, rows, test=test) for test in (None, "g2", "chi2")]
        p_values = [own.sort_values(["x", "y"])["p_value"].to_numpy() for own in found]
        np.testing.assert_array_equal(p_values[0], np.maximum(*p_values[1:]))
        n_flagged += [own["flagged"].any() for own in found[:2]]
    assert n_flagged[0] <= 3 < n_flagged[1]
