import numpy as np
import pytest
from pytest import approx

from pgm.core.regression import Moments, cholesky, least_squares


def scatter_of(values):
    return Moments.ungrouped(values, np.ones(values.shape[1])).scatters


@pytest.mark.parametrize("offset", [0, 1e9])
def test_moments_agree_with_numpy_in_each_group(offset):
    rng = np.random.default_rng(0)
    groups, weights = rng.integers(3, size=200), rng.random(200)
    values = rng.normal(size=(3, 200)) + offset * groups
    found = Moments.of(values, weights, groups, (4,))
    assert found.counts[3] == 0
    for group in range(3):
        own, shares = values[:, groups == group], weights[groups == group]
        expected = np.cov(own - offset * group, aweights=shares, ddof=0) * shares.sum()
        alone = Moments.ungrouped(own, shares)
        for means, scatter in (
            (found.means[group], found.scatters[group]),
            (alone.means, alone.scatters),
        ):
            assert means == approx(np.average(own, axis=1, weights=shares), rel=1e-12)
            assert scatter == approx(expected, abs=1e-9)


def test_cholesky_agrees_with_numpy_and_skips_what_is_determined():
    a, b, c = np.random.default_rng(0).normal(size=(3, 50))
    regular = scatter_of(np.array([a, b, c]))
    assert cholesky(regular) == approx(np.linalg.cholesky(regular))
    singular = scatter_of(np.array([a, np.full(50, 0.1), b, a - 3 * b, c]))
    factor = cholesky(singular)
    assert factor.any(axis=0).tolist() == [True, False, True, False, True]
    assert factor @ factor.T == approx(singular)


def test_least_squares_agrees_with_lstsq_in_any_units():
    values = np.random.default_rng(0).normal(size=(4, 50))
    slopes, left, *_ = np.linalg.lstsq(np.column_stack([*values[:3], np.ones(50)]), values[3])
    units = np.array([1e-30, 1, 1e30, 1e5])
    found = least_squares(scatter_of(values * units[:, None]))
    assert found[0] * units[:3] / units[3] == approx(slopes[:3])
    assert found[1] == approx(left[0] * units[3] ** 2)


def test_copies_share_a_coefficient_and_a_constant_gets_none():
    x = np.random.default_rng(0).normal(size=50)
    slopes, left = least_squares(scatter_of(np.array([x, 2 * x, np.full(50, 0.3), 4 * x + 1])))
    assert (slopes.tolist(), left) == (approx([2, 1, 0]), 0)
