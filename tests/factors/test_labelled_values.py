import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pgm

STATES = ["no", "yes"]
ROOTS = [pgm.CPD("A", STATES, [0.5, 0.5]), pgm.CPD("B", [2, 1, 0], [0.2, 0.3, 0.5])]
TRUTH = np.random.default_rng(0).dirichlet([1, 1], (2, 3))


def bound(cpd):
    return pgm.BayesianNetwork([*ROOTS, cpd]).cpds[cpd.name]


FRAME = bound(pgm.CPD("C", STATES, TRUTH, ["A", "B"])).to_frame()
SHUFFLED = FRAME.iloc[[3, 0, 5, 1, 4, 2], ::-1]


@pytest.mark.parametrize("wrap", [pd.Series, dict, lambda row: pd.DataFrame([row])])
def test_shares_are_read_by_state(wrap):
    assert pgm.CPD("D", STATES, wrap({"yes": 0.01, "no": 0.99})).values.tolist() == [0.99, 0.01]


def test_numbers_that_are_states_are_labels_and_other_default_indexes_are_not():
    shares = pd.Series([0.9, 0.1])
    assert pgm.CPD("D", [1, 0], shares).values.tolist() == [0.1, 0.9]
    assert pgm.CPD("D", STATES, shares).values.tolist() == [0.9, 0.1]
    rows = pd.DataFrame(TRUTH[0])
    assert bound(pgm.CPD("C", STATES, rows, ["B"])).values == approx(TRUTH[0, ::-1])
    assert bound(pgm.CPD("C", STATES, rows[:2], ["A"])).values == approx(TRUTH[0, :2])


@pytest.mark.parametrize(
    "values",
    [
        SHUFFLED,
        SHUFFLED.T,
        SHUFFLED.swaplevel(),
        SHUFFLED.rename_axis(index=[None, None], columns=None),
        SHUFFLED.stack(),
        SHUFFLED.stack().reorder_levels([2, 1, 0]),
        dict(SHUFFLED.iterrows()),
        SHUFFLED.to_dict("index"),
        [row for _, row in FRAME.iloc[:, ::-1].iterrows()],
    ],
)
def test_a_table_is_read_by_its_labels(values):
    assert bound(pgm.CPD("C", STATES, values, ["A", "B"])).values == approx(TRUTH)


def test_a_state_that_value_counts_left_out_has_no_share():
    shares = pd.Series(list("bbba")).value_counts(normalize=True)
    assert pgm.CPD("D", list("abc"), shares).values.tolist() == [0.25, 0.75, 0]


def test_labels_that_are_not_the_states_are_refused():
    with pytest.raises(pgm.PGMError, match="Did you mean 'yes'"):
        pgm.CPD("D", STATES, pd.Series({"Yes": 0.01, "no": 0.99}))
    with pytest.raises(pgm.PGMError, match="are by 'A', 'X'"):
        pgm.CPD("C", STATES, FRAME.rename_axis(["A", "X"]), ["A", "B"])


def test_factors_regressions_and_noisy_gates_heed_labels():
    states = {"A": STATES, "B": [2, 1, 0]}
    series = SHUFFLED["no"]
    for values in (series, series.swaplevel(), series.unstack(), series.unstack().T):
        assert pgm.Factor(states, values).values == approx(TRUTH[..., 0])
    by_state = pd.Series({"yes": 0.7, "no": 0.1})
    assert pgm.Factor({"A": STATES}, by_state).values.tolist() == [0.1, 0.7]
    assert bound(pgm.GaussianCPD("X", by_state, {}, 1, ["A"])).intercept.tolist() == [0.1, 0.7]
    assert pgm.GaussianCPD("X", 0, pd.Series({"U": 2, "V": 3})).coefficients == {"U": 2, "V": 3}
    assert bound(pgm.NoisyOR("C", STATES, {"A": by_state})).values[:, 1] == approx([0.1, 0.7])
    assert bound(pgm.NoisyOR("C", STATES, pd.Series({"A": 0.7}))).values[:, 1] == approx([0, 0.7])


@pytest.mark.parametrize(
    "prior", [np.array([3, 1]), [3, 1], pd.Series({"y": 1, "n": 3}), {"A": {"y": 1, "n": 3}}]
)
def test_a_prior_by_state(prior):
    assert pgm.fit([], {"A": ["n", "y"]}, prior=prior).query("A")["n"] == approx(2 / 3)


def test_named_levels_may_lie_on_either_axis():
    long = SHUFFLED.rename_axis(columns="C").stack(future_stack=True)
    for values in (long.to_frame("share"), long.unstack("A"), long.unstack(["C", "B"])):
        assert bound(pgm.CPD("C", STATES, values, ["A", "B"])).values == approx(TRUTH)
    turned = pd.DataFrame([[0.9, 0.3], [0.1, 0.7]], STATES, pd.Index(STATES, name="A"))
    assert bound(pgm.CPD("C", STATES, turned, ["A"])).values[:, 1] == approx([0.1, 0.7])
    shares = pd.DataFrame({"D": ["yes"] * 3 + ["no"]}).value_counts(normalize=True)
    assert pgm.CPD("D", STATES, shares).values.tolist() == [0.25, 0.75]


def test_a_factor_takes_a_plain_frame_and_a_single_column():
    plain = pd.DataFrame([[1, 2], [3, 4]])
    assert pgm.Factor({"A": STATES, "B": STATES}, plain).values.tolist() == [[1, 2], [3, 4]]
    assert pgm.Factor({"A": [1, 0], "B": [1, 0]}, plain).values.tolist() == [[4, 3], [2, 1]]
    column = pd.Series({"yes": 1, "no": 3}).to_frame()
    assert pgm.Factor({"A": STATES}, column).values.tolist() == [3, 1]
