"""Scores and tests of numbers whose groups lie far apart, in extreme units, with weights."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pgm
from tests.learning import twins

EDGES = [("G", "X"), ("X", "Y"), ("G", "Y")]


def grouped_rows(n_rows=600):
    rng = np.random.default_rng(0)
    x, noise, z = rng.normal(size=(3, n_rows)).round(4)
    states = {
        "G": rng.integers(3, size=n_rows),
        "A": x + z > 0,
        "B": np.digitize(z + noise, [0, 1]),
    }
    return pd.DataFrame(states).astype("category").assign(X=x, Y=x + noise, Z=z)


def moved(rows, offset, unit=1.0, names="X"):
    return rows.assign(
        **{own: (rows[own] + offset * rows.G.cat.codes.astype(float)) * unit for own in names}
    )


@pytest.mark.parametrize("offset", [1e6, 1e10])
def test_an_edge_is_found_within_groups_that_lie_far_apart(offset):
    rows = moved(grouped_rows(), offset)[["G", "X", "Y"]]
    bn = pgm.learn(rows, kind="mixed")
    assert bn.graph.to_undirected().has_edge("X", "Y")
    assert pgm.pc(rows, test="mixed").p_values.loc["X", "G"] < 1e-9
    assert pgm.ci_test(rows, "X", "Y", "G").p_value < 1e-9
    fitted = pgm.fit(EDGES, rows, "mle", kind="mixed")
    assert pgm.score(EDGES, rows, kind="mixed") == approx(-fitted.bic(rows) / 2, abs=0.01)


@pytest.mark.parametrize("offset", [30, 1e3, 1e6])
def test_the_tests_look_within_groups_that_lie_far_apart(offset):
    rows = moved(grouped_rows(), offset)[["G", "X", "Y"]]
    rows = rows.assign(W=np.random.default_rng(1).normal(size=len(rows)))
    for found in (pgm.pc(rows), pgm.pc(rows, kind="mixed")):
        assert set(found.cpdag.edges) == {("G", "X"), ("Y", "X")}
    assert pgm.mmhc(rows, kind="mixed").graph.to_undirected().has_edge("X", "Y")
    assert pgm.markov_blanket(rows, "Y") == {"G", "X"}


def test_a_label_that_two_numbers_cause_does_not_join_them():
    x, y = np.random.default_rng(0).normal(size=(2, 3000))
    rows = pd.DataFrame({"X": x, "Y": y, "G": pd.Categorical(np.round(12 * x + y))})
    assert not pgm.pc(rows).cpdag.to_undirected().has_edge("X", "Y")


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e6, 1), (1e9, 1e-170), (1e6, 1e170)])
def test_the_mixed_score_is_that_of_least_squares_in_each_group(offset, unit, is_weighted):
    rows = grouped_rows()[["G", "X", "Y"]]
    weights = np.arange(len(rows)) % 3 if is_weighted else np.ones(len(rows), int)
    repeated = rows.loc[rows.index.repeat(weights)]
    expected = twins.family_score(repeated, "G", [], "bic") - len(repeated) * math.log(unit)
    expected += twins.regression_bic(repeated, "X", "G") + twins.regression_bic(repeated, "Y", "GX")
    rows = moved(rows, offset, unit)
    rows.loc[weights == 0, "Y"] = 1e300
    options = {"kind": "mixed", "types": {"X": "continuous", "Y": "continuous"}}
    assert pgm.score(EDGES, rows, weights=weights, **options) == approx(expected, abs=1e-3)


def test_an_exact_fit_within_distant_groups_is_found():
    rows = grouped_rows()[["G", "X"]]
    rows = moved(rows.assign(Y=2 * rows.X), 1e9, names="Y")
    with_x, without = (pgm.score(edges, rows, kind="mixed") for edges in (EDGES[1:], EDGES[2:]))
    assert with_x > without + len(rows)


def test_an_exact_fit_gains_nothing_from_further_parents():
    rows = grouped_rows()[["A", "X", "Z"]].assign(S=lambda own: own.X + own.Z)
    edges = [("X", "S"), ("Z", "S")]
    with pytest.warns(UserWarning, match="Collinear"):
        scores = [
            pgm.score(own, rows, "loglik", kind="mixed") for own in (edges, [*edges, ("A", "S")])
        ]
    assert scores[0] == approx(scores[1])


@pytest.mark.parametrize("seed", range(3))
def test_rounding_adds_no_edge_to_collinear_columns(seed):
    rows = pd.DataFrame(
        np.random.default_rng(seed).normal(size=(200_000, 6)), columns=list("ABCDEF")
    )
    rows = rows.assign(B=rows.A + rows.B, S=rows.A + 3 * rows.C, T=1.8 * rows.D + 32)
    with pytest.warns(UserWarning, match="Collinear"):
        assert pgm.order_search(rows, kind="gaussian").graph.number_of_edges() == 4


def test_rounding_in_a_constant_group_is_not_a_variance():
    rows = grouped_rows()[["G", "X"]]
    constants = 0.3, np.where(np.arange(len(rows)) % 2, 0.3, 0.1 + 0.2)
    tables = (rows.assign(X=rows.X.where(rows.G != 0, own)) for own in constants)
    exact, rounded = (pgm.score([("G", "X")], own, kind="mixed") for own in tables)
    assert rounded == approx(exact)


@pytest.mark.parametrize("names", ["XYG", "XYGZ", "XBGZ", "BXGA", "AYGXZ"])
@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e8, 1e-170), (1e8, 1e170)])
def test_the_mixed_test_is_pillais_trace_in_each_stratum(names, offset, unit):
    rows, (x, y, *given) = grouped_rows(), names
    weights = np.minimum(np.arange(len(rows)) % 30, 1) + (np.arange(len(rows)) % 30 == 1)
    statistic, dof = twins.pillai(rows.loc[rows.index.repeat(weights)], x, y, given)
    types = dict.fromkeys("XYZ", "continuous")
    found = pgm.ci_test(moved(rows, offset, unit, "XYZ"), x, y, given, weights=weights, types=types)
    assert (found.statistic, found.dof) == (approx(statistic, rel=1e-5), dof)


def test_a_test_of_states_given_a_number_ignores_offsets_and_counts_weights():
    rows = grouped_rows()
    weights = np.arange(len(rows)) % 3
    plain = pgm.ci_test(rows.loc[rows.index.repeat(weights)], "A", "B", ["G", "Z"])
    found = pgm.ci_test(moved(rows, 1e8, names="Z"), "A", "B", ["G", "Z"], weights=weights)
    assert (found.statistic, found.dof) == (approx(plain.statistic, rel=1e-5), 6)


@pytest.mark.parametrize(("offset", "unit"), [(1e8, 1e-170), (1e8, 1e170)])
def test_fishers_z_ignores_offsets_and_units_and_counts_weights(offset, unit):
    rows = grouped_rows()[["X", "Y", "Z"]]
    weights = np.arange(len(rows)) % 3
    precision = np.linalg.inv(np.cov(rows.T, fweights=weights))
    correlation = -precision[0, 1] / math.sqrt(precision[0, 0] * precision[1, 1])
    found = pgm.ci_test((rows + offset) * unit, "X", "Y", "Z", "fisher_z", weights=weights)
    assert found.statistic == approx(math.atanh(correlation) * math.sqrt(weights.sum() - 4))


@pytest.mark.parametrize("names", ["SYXZ", "YSXZ", "SYXZG", "SBXZ"])
def test_a_column_that_the_given_ones_determine_has_no_freedom(names):
    rows = grouped_rows().assign(S=lambda own: own.X / 3 + own.Z)
    for renamed in ({}, {"S": "ZZ"}):
        x, y, *given = (renamed.get(name, name) for name in names)
        found = pgm.ci_test(rows.rename(columns=renamed), x, y, given)
        assert (found.dof, found.p_value) == (0, 1)
