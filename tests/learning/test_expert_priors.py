import numpy as np
import pytest
from pytest import approx

import pgm
from tests.inference.twins import ab

STATES = ["n", "y"]


def test_hand_made_tables_are_the_prior(tmp_path):
    expert = pgm.BayesianNetwork([pgm.CPD("A", STATES, [0.9, 0.1])])
    with pytest.raises(pgm.PGMError, match="equivalent_sample_size"):
        pgm.update(expert, {"A": ["y"]})
    bn = pgm.update(expert, {"A": ["y"]}, equivalent_sample_size=9)
    assert bn.query("A")["y"] == approx(0.19)
    pgm.save(bn, tmp_path / "model.json")
    assert pgm.update(pgm.load(tmp_path / "model.json"), {"A": ["y"]}).query("A")["y"] == approx(
        2.9 / 11
    )


def test_the_imaginary_rows_are_shared_as_the_network_expects():
    bn = pgm.update(ab(), {"A": ["y", "y"], "B": ["n", "n"]}, equivalent_sample_size=10)
    assert bn.cpds["B"].values == approx(np.array([[0.8, 0.2], [2.3 / 5, 2.7 / 5]]))
    assert bn.query("B", do={"A": "y"})["y"] == approx(2.7 / 5)


def test_zeros_gates_and_regressions_are_priors_too():
    expert = pgm.BayesianNetwork(
        [
            pgm.CPD("A", STATES, [1, 0]),
            pgm.NoisyOR("B", STATES, {"A": 0.8}, leak=0.5),
            pgm.GaussianCPD("X", 10, variance=4),
        ]
    )
    bn = pgm.update(expert, {"A": ["n"], "B": ["y"], "X": [20.0]}, equivalent_sample_size=9)
    assert bn.cpds["A"].values.tolist() == [1, 0]
    assert bn.cpds["B"].values[:, 1] == approx([0.55, 0.9])
    assert bn.cpds["X"].parameters[0] == approx([11, (9 * (4 + 1) + 81) / 10])
    assert bn.interval("B").loc["y", "low"] < 0.3
    rows = {"A": ["y", None], "B": ["y", "y"], "X": [10.0, None]}
    assert pgm.update(expert, rows, equivalent_sample_size=9).query("A")["y"] > 0.09


def test_a_regression_keeps_its_numbers_until_rows_outweigh_them():
    height = pgm.GaussianCPD("H", [165, 178], {}, 49, ["A"])
    weight = pgm.GaussianCPD("W", [-80, -70], {"H": 0.9}, [64, 81], ["B"])
    expert, rows = ab().with_cpds(height, weight), {"A": ["n"], "B": ["n"], "H": [1.0], "W": [1.0]}
    bn = pgm.update(expert, rows, equivalent_sample_size=1e12)
    for name in "HW":
        assert bn.cpds[name].parameters == approx(expert.cpds[name].parameters)


def test_many_rows_with_gaps_overrule_a_weak_expert():
    truth = ab().with_cpds(pgm.CPD("B", STATES, [[0.3, 0.7], [0.6, 0.4]], ["A"]))
    rows = truth.sample(10_000, random_state=0)
    rows.loc[rows.index % 10 > 0, "B"] = None
    bn = pgm.update(ab(), rows, equivalent_sample_size=2)
    found = bn.interval("B", {"A": "n"}).loc["y"]
    assert found["probability"] == approx(rows.B[rows.A == "n"].dropna().eq("y").mean(), abs=0.003)
    assert 0.05 < found["high"] - found["low"] < 0.1


def latent(sick):
    tests = (pgm.CPD(name, STATES, sick, ["H"]) for name in "XYZ")
    return pgm.BayesianNetwork([pgm.CPD("H", ["well", "ill"], [0.7, 0.3]), *tests])


@pytest.mark.parametrize("seed", range(4))
def test_em_starts_at_a_networks_tables(seed):
    rows = latent([[0.9, 0.1], [0.2, 0.8]]).sample(2000, random_state=0).drop(columns="H")
    start = latent([[0.7, 0.3], [0.4, 0.6]])
    bn = pgm.fit(start, rows, "mle", hidden={"H": ["well", "ill"]}, random_state=seed)
    assert bn.report.traces["em"]["objective"][0] == approx(start.log_likelihood(rows))
    assert bn.query("X", {"H": "ill"})["y"] == approx(0.8, abs=0.05)


def test_placeholders_and_zeros_do_not_hold_em_back():
    rows = latent([[0.9, 0.1], [0.2, 0.8]]).sample(2000, random_state=0).assign(H=None)
    best = pgm.fit(latent([[0.7, 0.3], [0.4, 0.6]]), rows).log_likelihood(rows)
    for tables in ([[0.5, 0.5], [0.5, 0.5]], [[1, 0], [0, 1]]):
        assert pgm.fit(latent(tables), rows).log_likelihood(rows) == approx(best, abs=0.5)


@pytest.mark.parametrize("seed", range(4))
def test_hidden_states_keep_their_meaning_whatever_else_changes(seed):
    expert = latent([[0.9, 0.1], [0.2, 0.8]])
    expert = expert.with_cpds(pgm.GaussianCPD("T", [37, 38], {}, 1, ["H"]))
    rows = expert.sample(1000, random_state=0).drop(columns="H").astype(dict.fromkeys("XYZ", str))
    odd = rows.copy()
    odd.loc[0, ["X", "Y", "Z"]] = "unsure"
    for table, states, n_init in [
        (rows, ["ill", "well"], None),
        (rows, ["well", "ill"], 4),
        (odd.assign(T=odd["T"].where(odd.index < 3)), ["well", "ill"], None),
    ]:
        bn = pgm.fit(expert, table, hidden={"H": states}, n_init=n_init, random_state=seed)
        assert bn.query("H")["ill"] == approx(0.3, abs=0.06)
