"""Random graphs of two numbers and four labels, against a sum over a grid."""

import contextlib
import itertools

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit
from scipy.stats import norm

import pgm

GRID = np.arange(-12, 12.1, 0.4)


def random_case(rng):
    """A network, its numbers' names, and each variable's factor as a function of the values."""
    numbers, cpds, factors = set(rng.choice(5, 2, replace=False).tolist()), [], {}
    for name in range(6):
        slopes = {own: rng.uniform(-1, 1) for own in range(name) if rng.random() < 0.4}
        labels = [own for own in slopes if own not in numbers]
        effects = {own: {1: slope} if own in labels else slope for own, slope in slopes.items()}
        if name in numbers:
            settings = itertools.product([0, 1], repeat=len(labels))
            means = [np.dot(own, [slopes[label] for label in labels]) for own in settings]
            rest = {own: slopes[own] for own in slopes if own in numbers}
            cpds.append(pgm.GaussianCPD(name, means if labels else 0, rest, 1, labels))
        else:
            cpds.append(pgm.LogisticCPD(name, [0, 1], 0.5, effects))

        def factor(values, name=name, slopes=slopes):
            total = sum(slope * values[own] for own, slope in slopes.items())
            if name in numbers:
                return norm.pdf(values[name] - total)
            return expit((2 * values[name] - 1) * (0.5 + total))

        factors[name] = factor
    return pgm.BayesianNetwork(cpds), numbers, factors


@pytest.mark.parametrize("seed", range(12))
def test_exact_answers_and_estimates(seed):
    rng, n_exact = np.random.default_rng(seed), 0
    bn, numbers, factors = random_case(rng)
    for trial in range(25):
        target, *others = rng.permutation(6).tolist()
        roles = dict(
            zip(
                others,
                rng.choice(["", "given", "do", "soft"], 5, p=[0.5, 0.3, 0.1, 0.1]),
                strict=True,
            )
        )
        given, do = ({own: 1 for own in others if roles[own] == role} for role in ("given", "do"))
        soft = {own: [1, 3] for own in others if roles[own] == "soft" and own not in numbers}
        axes = [
            [1] if own in given | do else GRID if own in numbers else [0, 1] for own in range(6)
        ]
        values = np.meshgrid(*axes, sparse=True)
        weights = np.ones(())
        for name, factor in factors.items():
            weights = (
                weights
                * (1 if name in do else factor(values))
                * (1 + 2 * values[name] * (name in soft))
            )
        truth = (weights * values[target]).sum() / weights.sum()
        with contextlib.suppress(pgm.PGMError):
            assert bn.mean(target, given, do=do, soft=soft) == approx(truth, abs=1e-8)
            n_exact += 1
        if trial < 8:
            found = bn.estimate(target, given, do=do, soft=soft, n_samples=4000)
            value, error, _ = found.iloc[0 if target in numbers else 1]
            assert abs(value - truth) < 4.5 * error + 1e-8
    assert n_exact
