import math

import pandas as pd
import pytest
from pytest import approx

import pgm
from tests.inference.twins import ab


@pytest.mark.parametrize("model", [ab(), ab().to_markov()], ids=["bayesian", "markov"])
def test_a_weight_counts_a_row_that_many_times(model):
    rows = pd.DataFrame({"A": ["n", "y", "y", None], "B": ["n", "n", "y", "y"]})
    weights, p = [3, 0, 1, 5], model.n_parameters
    truth = 3 * math.log(0.7 * 0.8) + math.log(0.3 * 0.9) + 5 * math.log(0.41)
    assert model.log_likelihood(rows, weights=weights) == approx(truth)
    assert model.aic(rows, weights=weights) == approx(-2 * truth + 2 * p)
    assert model.bic(rows, weights=weights) == approx(-2 * truth + p * math.log(9))


def test_weights_apply_to_densities_too():
    bn = pgm.BayesianNetwork([pgm.GaussianCPD("X", 1, variance=4)])
    truth = -2.5 * math.log(8 * math.pi) - (2 * 1**2 + 3 * 3**2) / 8
    assert bn.log_likelihood(pd.DataFrame({"X": [0.0, 4.0]}), weights=[2, 3]) == approx(truth)


def test_an_impossible_row_of_no_weight_does_not_count():
    bn = pgm.BayesianNetwork([pgm.CPD("A", ["a", "b", "c"], [0.25, 0.75, 0])])
    rows = pd.DataFrame({"A": ["a", "c"]})
    assert bn.log_likelihood(rows, weights=[2, 0]) == approx(2 * math.log(0.25))
    assert bn.log_likelihood(rows, weights=[2, 1]) == -math.inf
