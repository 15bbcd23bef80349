import numpy as np
import pytest
from pytest import approx
from scipy import stats

import pgm
from tests.inference.mixed import twins
from tests.inference.mixed.findings import as_plain_evidence, random_case


def switch():
    return pgm.BayesianNetwork(
        [
            pgm.CPD("A", ["n", "y"], [0.8, 0.2]),
            pgm.GaussianCPD("X", [0, 2], {}, 1, ["A"]),
            pgm.GaussianCPD("Y", 1, {"X": 2}, 1),
        ]
    )


@pytest.mark.parametrize("seed", range(8))
def test_samples_follow_the_posterior(seed):
    bn, findings, targets = random_case(seed)
    twin, seen = as_plain_evidence(bn, **findings)
    rows = bn.sample(10_000, random_state=seed, **findings)
    assert list(rows) == bn.variables
    for name, value in (findings["given"] | findings["do"]).items():
        assert set(rows[name]) == (value if isinstance(value, set) else {value})

    settings, weights, continuous, means, covariances = zip(*twins.cases(twin, seen), strict=True)
    weights, means = np.divide(weights, sum(weights)), np.array(means)
    discrete = [name for name in bn.variables if name not in continuous[0]]
    shares = rows.value_counts(discrete, normalize=True).to_dict()
    found = [shares.get(tuple(setting[name] for name in discrete), 0) for setting in settings]
    assert found == approx(weights, abs=0.02)

    free = [i for i, name in enumerate(continuous[0]) if name in targets]
    drawn = rows[continuous[0]].to_numpy()[:, free]
    spreads = np.sqrt(np.array(covariances)[:, free, free])
    for values, centres, scales in zip(drawn.T, means[:, free].T, spreads.T, strict=True):
        levels = stats.norm.cdf(values[:2000, None], centres, scales) @ weights
        assert stats.kstest(levels, "uniform").pvalue > 1e-4
    total = np.tensordot(weights, covariances, 1) + np.cov(means.T, aweights=weights, ddof=0)
    total = total[np.ix_(free, free)]
    scale = np.sqrt(np.outer(total.diagonal(), total.diagonal()))
    assert np.cov(drawn.T) / scale == approx(total / scale, abs=0.08)


@pytest.mark.parametrize(("method", "n_samples"), [("likelihood_weighting", 4000), ("gibbs", 400)])
def test_estimates_lie_within_their_standard_errors(method, n_samples):
    scores = {"probability": [], "estimate": []}
    for seed in range(6):
        bn, findings, targets = random_case(seed)
        twin, seen = as_plain_evidence(bn, **findings)
        for target in targets:
            found = bn.estimate(target, method=method, n_samples=n_samples, **findings)
            errors = abs(found.iloc[:, 0] - twins.posterior(twin, target, seen))
            scores[found.columns[0]] += list(errors / (found["standard_error"] + 1e-9))
    for own in scores.values():
        assert max(own) < 4.5
        inexact = [score for score in own if score > 1e-4]
        assert np.mean(inexact) > 0.4  # or else the errors are overstated


def test_likelihood_weighting_weighs_by_the_density_of_a_measurement():
    prior, heights = np.array([0.8, 0.2]), stats.norm.pdf(2, [0, 2])
    share = 0.2 * heights[1] / (prior @ heights)
    options = {"method": "likelihood_weighting", "n_samples": 20_000}
    found = switch().estimate("A", {"X": 2}, **options).loc["y"]
    assert found["probability"] == approx(share, abs=0.015)
    kish = 20_000 * (prior @ heights) ** 2 / (prior @ heights**2)
    assert found["effective_size"] == approx(kish, rel=0.03)
    mean = switch().estimate("X", {"Y": 6}, **options).at["mean", "estimate"]
    assert mean == approx(twins.posterior(switch(), "X", {"Y": 6})[0], abs=0.02)


def test_an_intervention_moves_only_what_lies_below_it():
    rows = switch().sample(10_000, do={"X": 2}, random_state=0)
    assert (rows["A"] == "y").mean() == approx(0.2, abs=0.02)
    assert [rows["Y"].mean(), rows["Y"].var()] == approx([5, 1], abs=0.06)
    assert switch().estimate("A", do={"X": 2}).at["y", "probability"] == approx(0.2, abs=0.02)


def test_draws_depend_on_the_seed_and_not_on_the_thread_count():
    bn, given = switch(), {"Y": 3}
    first, same, other = (
        bn.sample(400_000, given, random_state=seed, n_jobs=n_jobs)
        for seed, n_jobs in ((1, 1), (1, 2), (2, 1))
    )
    assert first.equals(same)
    assert not first.equals(other)
    assert first["X"].is_unique
    assert bn.estimate("A", given, n_jobs=1).equals(bn.estimate("A", given, n_jobs=2))


def test_impossible_findings_are_refused():
    bn = switch().with_cpds(pgm.CPD("A", ["n", "y"], [1, 0]))
    with pytest.raises(pgm.ImpossibleEvidence):
        bn.sample(5, {"A": "y", "Y": 0})
    with pytest.raises(pgm.ImpossibleEvidence):
        bn.estimate("X", {"A": "y", "Y": 0})
