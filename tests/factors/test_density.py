"""Mixtures of Gaussians as answers, against scipy."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import pgm
from tests.inference.mixed import twins


@pytest.mark.parametrize("seed", range(6))
def test_a_density_is_the_weighted_sum_of_its_components(seed):
    rng, size = np.random.default_rng(seed), 1 + seed % 4
    weights, means, spreads = rng.dirichlet(np.ones(size)), *rng.uniform(0.3, 6, (2, size))
    density, parts = pgm.Density(7 * weights, means, spreads**2), stats.norm(means, spreads)
    points, levels = rng.normal(3, 5, (4, 3)), np.array([1e-6, 0.1, 0.5, 0.975])

    def cdf(x):
        return parts.cdf(x[..., None]) @ weights

    assert density.pdf(points) == approx(parts.pdf(points[..., None]) @ weights)
    assert density.pdf(1.5) == approx(parts.pdf(1.5) @ weights)
    assert density.cdf(points) == approx(cdf(points))
    assert cdf(density.quantile(levels)) == approx(levels)
    assert density.mean == approx(weights @ means)
    variance = weights @ parts.moment(2) - (weights @ means) ** 2
    assert [density.variance, density.std] == approx([variance, variance**0.5])
    assert stats.kstest(density.sample(3000, random_state=seed), cdf).pvalue > 1e-3


def test_a_point_mass_is_a_step():
    density = pgm.Density([0.4, 0.6], [0, 0], [0, 1])
    assert density.cdf([-1e-12, 0]).tolist() == approx([0.3, 0.7])
    assert density.quantile([0.31, 0.69]).tolist() == approx([0, 0])
    assert density.quantile([0, 1]).tolist() == [-np.inf, np.inf]
    assert density.pdf([0, 1]).tolist() == approx([np.inf, 0.6 * stats.norm.pdf(1)])


def test_equal_components_merge_and_empty_ones_go():
    frame = pgm.Density([1, 0, 2, 1], [5, 6, 5, 7], [2, 2, 2, 3]).to_frame()
    assert frame.to_dict("list") == {"weight": [0.75, 0.25], "mean": [5, 7], "variance": [2, 3]}


def test_the_variance_survives_a_large_mean():
    assert pgm.Density([1, 1], [1e9 - 1, 1e9 + 1], [0.25, 0.25]).variance == approx(1.25)


def test_impossible_numbers_are_refused():
    for weights, variances in (([1, -1], [1, 1]), ([0, 0], [1, 1]), ([1, 1], [1, -1])):
        with pytest.raises(pgm.PGMError, match="negative"):
            pgm.Density(weights, [0, 1], variances)
    with pytest.raises(pgm.PGMError, match="between 0 and 1"):
        pgm.Density([1], [0], [1]).quantile(95)


@pytest.mark.parametrize("seed", range(5))
def test_a_joint_density_agrees_with_the_definition(seed):
    bn = pgm.examples.random_network(8, n_edges=14, kind="mixed", random_state=seed)
    rows = bn.sample(4, random_state=seed).select_dtypes(float)
    seen, *targets = rows.columns
    given, points = {seen: rows.at[0, seen]}, rows[targets]
    _, weights, names, means, covariances = zip(*twins.cases(bn, given), strict=True)
    weights, axes = np.divide(weights, sum(weights)), [names[0].index(name) for name in targets]
    means, covariances = np.array(means)[:, axes], np.array(covariances)[:, axes][:, :, axes]
    parts = map(stats.multivariate_normal, means, covariances)
    heights = weights @ [part.pdf(points.to_numpy()) for part in parts]
    total = np.tensordot(weights, covariances, 1) + np.cov(means.T, aweights=weights, ddof=0)

    found = bn.query(targets, given)
    assert found.pdf(points.to_numpy()) == approx(heights)
    assert found.pdf(points[targets[::-1]]) == approx(heights)
    assert found.pdf(points.loc[0].to_dict()) == approx(heights[0])
    assert found.mean[targets].to_numpy() == approx(weights @ means)
    pd.testing.assert_frame_equal(found.covariance, pd.DataFrame(total, targets, targets))
    for name in targets:
        truth = twins.posterior(bn, name, given)
        assert [found[name].mean, found[name].variance] == approx(truth)
        assert found.variance[name] == approx(truth[1])


def test_variables_that_fix_each_other_have_no_joint_density():
    bn = pgm.BayesianNetwork([pgm.GaussianCPD("X"), pgm.GaussianCPD("Y", 0, {"X": 2}, 0)])
    found = bn.query(["X", "Y"])
    assert found.covariance.to_numpy() == approx(np.array([[1, 2], [2, 4]]))
    with pytest.raises(pgm.PGMError, match="no density"):
        found.pdf([1, 2])
