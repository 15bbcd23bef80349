import itertools

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import pgm

PARENTS = [
    pgm.CPD("A", ["n", "y"], [0.5, 0.5]),
    pgm.CPD("B", [2, 0, 1], [1 / 3] * 3),
    pgm.GaussianCPD("U"),
    pgm.GaussianCPD("V"),
]
SETTINGS = list(itertools.product(["n", "y"], [2, 0, 1]))
FORMS = {
    "axes": lambda numbers: numbers.reshape(2, 3),
    "rows": list,
    "dict": lambda numbers: dict(zip(SETTINGS[::-1], numbers[::-1], strict=True)),
}


@pytest.mark.parametrize("reordered", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_each_setting_has_its_own_regression(form, reordered):
    numbers = np.random.default_rng(0).uniform(0.5, 3, (3, 6))
    intercepts, slopes, variances = map(FORMS[form], numbers)
    cpd = pgm.GaussianCPD("Y", intercepts, {"V": slopes, "U": -2}, variances, ["A", "B"])
    bn = pgm.BayesianNetwork([*PARENTS, cpd])
    if reordered:
        bn = bn.with_cpds(pgm.CPD("B", [0, 1, 2], [1 / 3] * 3))
    frame = bn.cpds["Y"].to_frame()
    assert bn.cpds["Y"].n_parameters == 24
    for (a, b), (intercept, slope, variance) in zip(SETTINGS, numbers.T, strict=True):
        given, mean = {"A": a, "B": b, "U": 0.5, "V": 3}, intercept + 3 * slope - 1
        found = bn.query("Y", given)
        assert [found.mean, found.variance] == approx([mean, variance])
        shown = {"intercept": intercept, "U": -2, "V": slope, "variance": variance}
        assert frame.loc[(a, b)].to_dict() == approx(shown)
        logs = stats.norm.logpdf([0.5, 3, 4], [0, 0, mean], [1, 1, variance**0.5])
        row = pd.DataFrame([given | {"Y": 4}])
        assert bn.log_likelihood(row) == approx(logs.sum() - np.log(6))


def test_renaming_keeps_each_coefficient_with_its_parent():
    cpd = pgm.GaussianCPD("Y", [1, 2], {"U": 10, "V": 100}, 1, ["A"])
    bn = pgm.BayesianNetwork([*PARENTS, cpd]).rename({"U": "V", "V": "U", "A": "Z"})
    assert bn.query("Y", {"Z": "y", "U": 3, "V": 4}).mean == approx(342)


def test_no_noise_makes_a_function_of_the_parents():
    bn = pgm.BayesianNetwork([*PARENTS, pgm.GaussianCPD("Y", 1, {"U": 2}, variance=0)])
    found = bn.query("U", {"Y": 7})
    assert [found.mean, found.variance] == approx([3, 0])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"variance": -1}, "negative"),
        ({"variance": {"n": 1, "y": -1}, "discrete_parents": ["A"]}, "negative"),
        ({"coefficients": {"A": 1}}, "discrete_parents"),
        ({"discrete_parents": ["U"]}, "coefficients"),
        ({"intercept": [1, 2, 3], "discrete_parents": ["A"]}, "'Y'"),
        ({"intercept": np.inf}, "'Y'"),
    ],
)
def test_a_faulty_regression_names_its_cause(options, cause):
    with pytest.raises(pgm.PGMError, match=cause):
        pgm.BayesianNetwork([*PARENTS, pgm.GaussianCPD("Y", **options)])
