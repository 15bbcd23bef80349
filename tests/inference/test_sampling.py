import numpy as np
import pytest
from pytest import approx

import pgm
from tests.inference.twins import ab, binary, joint, marginal, random_case

METHODS = ["exact", "rejection", "likelihood_weighting", "gibbs"]


@pytest.mark.parametrize("method", METHODS)
def test_estimates_lie_within_their_standard_errors(method, lone):
    errors = []
    for seed in range(24):
        bn, findings = random_case(seed)
        table, target = joint(bn, **findings), bn.variables[0]
        if table.sum() < 0.01:
            continue
        found = lone(bn).estimate(target, method=method, n_samples=8000, **findings)
        error = abs(found["probability"] - marginal(bn, table, [target]))
        errors += list(error / (found["standard_error"] + 1e-12))
    assert len(errors) > 20
    assert max(errors) < 4.5
    assert np.mean(errors) > 0.2


def test_likelihood_weighting_uses_its_weights():
    found = ab().estimate("A", {"B": "y"}, method="likelihood_weighting").loc["y"]
    assert found["probability"] == approx(27 / 41, abs=4 * found["standard_error"])
    assert 0 < found["effective_size"] < 100_000


def test_gibbs_is_not_confidently_wrong_on_deterministic_tables():
    noisy = [binary(name, [0.1, 0.9], "A") for name in "BC"]
    bn = pgm.BayesianNetwork([binary("A", 0.5), *noisy, binary("D", [0, 1, 1, 0], "BC")])
    assert bn.query("D")["y"] == approx(0.18)
    for target, given, truth in (("D", {}, 0.18), ("B", {"D": "y"}, 0.5)):
        found = bn.estimate(target, given, method="gibbs").loc["y"]
        assert found["probability"] == approx(truth, abs=4 * found["standard_error"])


@pytest.mark.parametrize("seed", range(0, 12, 2))
def test_samples_follow_the_posterior(seed, lone):
    bn, findings = random_case(seed)
    names = bn.variables[:3]
    rows = lone(bn).sample(20_000, random_state=seed, **findings)
    shares = rows.groupby(names, observed=False).size().to_numpy() / len(rows)
    assert shares == approx(marginal(bn, joint(bn, **findings), names).ravel(), abs=0.015)


def test_samples_do_not_depend_on_the_thread_count():
    bn = pgm.examples.asia()
    one, two = (bn.sample(100_000, {"xray": "yes"}, random_state=1, n_jobs=n) for n in (1, 2))
    assert one.equals(two)
