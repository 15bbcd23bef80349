import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import linear_model, metrics

import pgm
import reduction
from reduction import StepwiseSelector

RNG = np.random.default_rng(1)
ROWS = pd.DataFrame(RNG.normal(size=(400, 5)), columns=list("abcde"))
AMOUNT = ROWS["b"] - ROWS["d"] + RNG.normal(size=400)


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_criteria_follow_their_definitions(direction):
    selector, kept = StepwiseSelector(direction=direction), ROWS[["b", "d"]]
    assert selector.fit_transform(ROWS, AMOUNT).equals(kept)
    variance = np.var(AMOUNT - linear_model.LinearRegression().fit(kept, AMOUNT).predict(kept))
    bic = 400 * (np.log(2 * np.pi * variance) + 1) + 4 * np.log(400)
    assert selector.trace_["bic"].iloc[-1] == approx(bic)
    assert selector.fit_transform(ROWS, AMOUNT > 0).equals(kept)
    fitted = linear_model.LogisticRegression(C=1e12, tol=1e-9).fit(kept, AMOUNT > 0)
    bic = 800 * metrics.log_loss(AMOUNT > 0, fitted.predict_proba(kept)) + 3 * np.log(400)
    assert selector.trace_["bic"].iloc[-1] == approx(bic)


def test_labels_move_whole_and_any_estimator_can_judge():
    rows = ROWS.assign(b=pd.cut(ROWS["b"], 5).astype(str), y=AMOUNT)
    assert set(StepwiseSelector().fit(rows, "y").selected_) == {"b", "d"}
    selector = StepwiseSelector(linear_model.Ridge(), max_features=2)
    assert set(selector.fit(ROWS, AMOUNT).selected_) == {"b", "d"}


def test_information_gain_and_blanket():
    assert set(reduction.InformationGainSelector(2).fit(ROWS, AMOUNT).selected_) == {"b", "d"}
    bn = pgm.examples.sprinkler()
    selector = reduction.MarkovBlanketSelector().fit(bn.sample(5000, random_state=0), "Cloudy")
    assert set(selector.selected_) == bn.markov_blanket("Cloudy")


def test_offsets_copies_and_constants_change_no_criterion():
    odd = (ROWS + 1e8).assign(twice=2 * ROWS["b"].round(3), b=ROWS["b"].round(3), flat=0.1)
    plain = ROWS.assign(b=odd["b"])
    found, expected = (
        StepwiseSelector(direction="backward").fit(rows, AMOUNT + 1e8).trace_["bic"]
        for rows in (odd, plain)
    )
    assert found.iloc[[0, -1]].tolist() == approx(expected.iloc[[0, -1]].tolist())


def test_a_weak_column_is_found_beside_a_far_stronger_one():
    assert set(StepwiseSelector().fit(ROWS, AMOUNT + 1e7 * ROWS["a"]).selected_) == {"a", "b", "d"}
