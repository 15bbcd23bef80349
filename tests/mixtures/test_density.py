import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import pgm
from mixtures import Distribution, Histogram, KernelDensity, compare_distributions
from mixtures.density.bumps import bump_sums

VALUES = np.random.default_rng(0).normal([0, 8] * 500)


@pytest.mark.parametrize("rule", ["scott", "silverman"])
def test_kernel_density_matches_scipy(rule):
    model = KernelDensity(rule).fit(VALUES[:, None] + 1e6)
    expected = stats.gaussian_kde(VALUES, rule).logpdf(VALUES[:20])
    assert model.score_samples(VALUES[:20, None] + 1e6) == approx(expected)


@pytest.mark.parametrize("make", [KernelDensity, Histogram])
@pytest.mark.parametrize("digits", [1, 9])
def test_chosen_widths_follow_two_peaks_even_when_rounded(make, digits):
    model = make().fit(pd.Series(VALUES.round(digits)))
    grid = np.linspace(-6, 14, 4001)
    density = np.exp(model.score_samples(grid[:, None]))
    truth = (stats.norm.pdf(grid) + stats.norm.pdf(grid, 8)) / 2
    assert np.trapezoid(density, grid) == approx(1, abs=0.01)
    assert np.trapezoid(abs(density - truth), grid) < 0.2
    assert model.sample(5000, random_state=0).mean().item() == approx(4, abs=0.3)


def test_histograms_match_numpy():
    points = VALUES.reshape(-1, 2)
    assert Histogram(5).fit(points).density_ == approx(np.histogramdd(points, 5, density=True)[0])


LAWS = {
    "normal": stats.norm(1e6, 1e-3),
    "laplace": stats.laplace(),
    "uniform": stats.uniform(-3, 5),
    "gamma": stats.gamma(3, scale=1e-9),
    "weibull": stats.weibull_min(3),
    "student": stats.t(3),
    "poisson": stats.poisson(4),
    "geometric": stats.geom(0.2, -1),
    "negative_binomial": stats.nbinom(3, 0.2),
}


@pytest.mark.parametrize("family", LAWS)
def test_the_true_family_wins(family):
    values = LAWS[family].rvs(2000, random_state=0)
    assert compare_distributions(values).index[0] == family
    assert Distribution(family).fit(values).distribution_.std() == approx(
        LAWS[family].std(), rel=0.2
    )


def test_values_outside_a_family_are_refused():
    with pytest.raises(pgm.PGMError, match="positive"):
        Distribution("gamma").fit([-1, 2])


@pytest.mark.parametrize("leaves_out", [True, False])
def test_sums_of_bumps_follow_their_definition(leaves_out):
    rng = np.random.default_rng(0)
    centres, weights = rng.normal(size=(300, 5)), rng.random(300)
    points = centres if leaves_out else rng.normal(0, 30, (200, 5))
    widths = 2.0 ** np.arange(1.5, -6.1, -0.25)
    squares = ((points[:, None] - centres) ** 2).sum(axis=2)
    squares[squares == 0] = np.inf
    sums, nearest = bump_sums(centres, weights, None if leaves_out else points, widths, 1)
    assert nearest == approx(squares.min(axis=1))
    beyond = (squares - squares.min(axis=1, keepdims=True))[:, None]
    assert sums == approx(np.exp(-beyond / (2 * widths[:, None] ** 2)) @ weights)


def test_a_far_heavy_bump_outweighs_a_near_light_one():
    model = KernelDensity(1.0).fit([[0.0], [100.0]], sample_weight=[1e-200, 1])
    places = np.array([[0.0], [46.0], [99.0]])
    logs = stats.norm.logpdf(places, [0, 100]) + np.log([1e-200, 1])
    assert model.score_samples(places) == approx(np.logaddexp(*logs.T))


def test_an_outlier_too_far_to_square_leaves_the_bandwidth_alone():
    near, far = (KernelDensity().fit(np.append(VALUES, end)[:, None]) for end in (1e9, 1e170))
    assert far.bandwidth_ == approx(near.bandwidth_)
