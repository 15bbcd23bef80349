"""An edit must not turn an estimate into a certainty."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import pgm


def fitted():
    rows = pgm.examples.sprinkler().sample(30, random_state=0)
    return pgm.fit(pgm.examples.sprinkler(), rows, prior=0.25), rows


def test_a_lost_parent_leaves_the_counts_of_the_rest():
    bn, rows = fitted()
    found = bn.without("Sprinkler").interval("WetGrass", {"Rain": "yes"}).loc["yes"]
    wet = rows.loc[rows["Rain"] == "yes", "WetGrass"] == "yes"
    ends = stats.beta.ppf([0.025, 0.975], wet.sum() + 0.5, (~wet).sum() + 0.5)
    assert found[["low", "high"]].tolist() == approx(ends, abs=0.02)


def test_a_table_set_by_hand_is_not_certain_once_estimates_are_averaged_in():
    bn = fitted()[0].with_cpds(pgm.examples.sprinkler().cpds["WetGrass"])
    with pytest.raises(pgm.PGMError, match="WetGrass"):
        bn.without("Sprinkler").interval("WetGrass", {"Rain": "yes"})


@pytest.mark.parametrize("child", ["B", "X"])
def test_counts_follow_a_parent_whose_states_are_reordered(child):
    rng = np.random.default_rng(0)
    rows = {
        "A": ["n"] * 190 + ["y"] * 10,
        "B": rng.choice(["u", "v"], 200),
        "X": rng.normal(size=200),
    }
    bn = pgm.fit([("A", "B"), ("A", "X")], rows, kind="mixed")
    turned = bn.with_cpds(pgm.CPD("A", ["y", "n"], [0.5, 0.5]))
    before, after = (own.interval(child, {"A": "y"}).to_numpy() for own in (bn, turned))
    assert after == approx(before, abs=0.08)
