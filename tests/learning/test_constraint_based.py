import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import pgm
from tests.graphs.twins import random_dag


def with_covariance(covariance, n_rows=2000):
    """Rows whose sample covariance is exactly this."""
    noise = np.random.default_rng(0).normal(size=(n_rows, len(covariance)))
    white = np.linalg.qr(noise - noise.mean(axis=0))[0] * n_rows**0.5
    return pd.DataFrame(white @ np.linalg.cholesky(covariance).T, columns=list("ABCD"))


def test_the_oracle_gives_the_exact_class_and_blankets():
    for seed in range(200):
        dag = random_dag(seed, 4 + seed % 6, 0.2 + seed % 4 / 10)
        found = pgm.pc(dag, test="oracle")
        assert set(found.cpdag.edges) == set(pgm.cpdag(dag).edges)
        assert not found.conflicts
        if seed < 30:
            moral, node = nx.moral_graph(dag), next(iter(dag))
            assert nx.utils.edges_equal(pgm.markov_graph(dag, test="oracle").edges, moral.edges)
            assert pgm.markov_blanket(dag, node, test="oracle") == set(moral[node])


@pytest.mark.parametrize(("test", "power"), [("g2", "log-likelihood"), ("chi2", "pearson")])
@pytest.mark.parametrize("seed", range(4))
def test_discrete_tests_sum_scipys_over_the_strata(test, power, seed):
    rows = pgm.examples.random_network(4, n_states=3, random_state=seed).sample(150, random_state=0)
    strata = [
        stats.chi2_contingency(pd.crosstab(own.X0, own.X1), correction=False, lambda_=power)
        for _, own in rows.astype(str).groupby(["X2", "X3"])
    ]
    statistic, dof = sum(own.statistic for own in strata), sum(own.dof for own in strata)
    found = pgm.ci_test(rows, "X0", "X1", ["X2", "X3"], test)
    assert (found.statistic, found.dof) == (approx(statistic), dof)
    assert found.p_value == approx(stats.chi2.sf(statistic, dof))


def test_no_degrees_of_freedom():
    found = pgm.ci_test(dict.fromkeys("XYZ", ["n"] * 20 + ["y"] * 20), "X", "Y", ["Z"], "g2")
    assert (found.statistic, found.p_value) == (0, 1)


def test_the_permutation_test_is_near_fishers_exact():
    rows = {"A": ["n"] * 10 + ["y"] * 10, "B": list("nnnnnnnyyy" + "nnnyyyyyyy")}
    found = pgm.ci_test(rows, "A", "B", test="permutation")
    assert found.p_value == approx(stats.fisher_exact([[7, 3], [3, 7]]).pvalue, abs=0.04)


def test_fishers_z_follows_the_partial_correlation():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=list("XYZ"))
    precision = np.linalg.inv(rows.cov())
    z = np.arctanh(precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])) * np.sqrt(56)
    assert pgm.ci_test(rows, "X", "Y", ["Z"], "fisher_z").p_value == approx(
        2 * stats.norm.sf(abs(z))
    )


def test_the_mixed_test_is_calibrated_and_has_power():
    nulls, others = [], []
    for rng in map(np.random.default_rng, range(100)):
        z = rng.normal(size=300)
        rows = {"Z": z, "X": z + rng.normal(size=300), "Y": z + rng.normal(size=300) > 0}
        nulls.append(pgm.ci_test(rows, "X", "Y", ["Z"]).p_value)
        others.append(pgm.ci_test(rows, "X", "Y").p_value)
    assert np.mean(np.array(nulls) < 0.05) < 0.12
    assert max(others) < 0.05


def test_pc_is_order_independent_and_reports_its_conflict():
    rows = with_covariance(np.eye(4) + 0.4 * (np.eye(4, k=1) + np.eye(4, k=-1)))
    found = [pgm.pc(rows[list(order)], kind="gaussian") for order in itertools.permutations(rows)]
    assert len({frozenset(own.cpdag.edges) for own in found}) == 1
    assert all(name in str(found[0].conflicts) for name in ("'B'", "'C'"))


def test_a_ring_stays_undirected_and_has_no_dag():
    ring = nx.to_numpy_array(nx.cycle_graph(4))
    found = pgm.pc(with_covariance(np.linalg.inv(np.eye(4) - 0.4 * ring)), kind="gaussian")
    assert found.cpdag.number_of_edges() == 8
    with pytest.raises(pgm.PGMError, match="nearest_dag"):
        _ = found.graph
    assert nx.is_directed_acyclic_graph(found.nearest_dag().graph)


def test_pc_never_gives_a_directed_cycle():
    for seed in range(30):
        bn = pgm.examples.random_network(10, n_edges=20, random_state=seed)
        pattern = pgm.pc(bn.sample(200, random_state=seed), alpha=0.2).cpdag
        arcs = nx.DiGraph(edge for edge in pattern.edges if not pattern.has_edge(*edge[::-1]))
        assert nx.is_directed_acyclic_graph(arcs)


@pytest.mark.parametrize("correction", ["bonferroni", "fdr"])
def test_corrections_remove_chance_edges(correction):
    rows = pd.DataFrame(np.random.default_rng(0).integers(2, size=(500, 30)))
    assert pgm.pc(rows, alpha=0.05).cpdag.number_of_edges() > 5
    assert pgm.pc(rows, alpha=0.05, correction=correction).cpdag.number_of_edges() <= 2


def test_tests_match_bnlearn(shared_data):
    for test, statistic in (("g2", 9.376048), ("chi2", 9.323094)):
        found = pgm.ci_test(shared_data / "tables/learning.test.csv", "B", "D", ["A"], test)
        assert (found.statistic, found.dof) == (approx(statistic), 12)


def test_a_search_stopped_early_keeps_its_edges_and_invents_no_direction():
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(400, 12))
    rows = pd.DataFrame(causes @ (rng.random((12, 120)) < 0.2) + rng.normal(size=(400, 120)))
    found = pgm.pc(rows, test="fisher_z", time_limit=0, required=[(1, 0)])
    arcs = set(found.cpdag.edges)
    assert [arc for arc in arcs if arc[::-1] not in arcs] == [(1, 0)]
    dag = found.nearest_dag().graph
    assert nx.is_directed_acyclic_graph(dag) and 2 * len(dag.edges) == len(arcs) + 1
    assert all(dag.has_edge(*pair) or dag.has_edge(*pair[::-1]) for pair in arcs)
    assert "time limit" in found.notes[0]
