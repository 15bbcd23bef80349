"""Noisy-OR and noisy-MAX, against tables built from every way in which the causes can act."""

import itertools
import math

import numpy as np
import pytest
from pytest import approx

import pgm
from tests.inference.twins import binary, joint, marginal


def table_of(effects, leak, strongest):
    table = np.zeros([*map(len, effects), len(leak)])
    for setting in np.ndindex(table.shape[:-1]):
        causes = [leak, *(rows[state] for rows, state in zip(effects, setting, strict=True))]
        for levels in itertools.product(range(len(leak)), repeat=len(causes)):
            chances = (own[level] for own, level in zip(causes, levels, strict=True))
            table[(*setting, strongest(levels))] += math.prod(chances)
    return table


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_noisy_max_takes_the_strongest_effect(seed, descending):
    rng, levels = np.random.default_rng(seed), range(2 + seed % 3)
    sizes = dict(zip("ABC", rng.integers(2, 4, 3), strict=True))
    parents = [pgm.CPD(name, range(n), rng.dirichlet(np.ones(n))) for name, n in sizes.items()]
    effects = {name: rng.dirichlet(np.ones(len(levels)), n) for name, n in sizes.items()}
    leak = rng.dirichlet(np.ones(len(levels)))
    table = table_of(list(effects.values()), leak, min if descending else max)
    noisy = pgm.NoisyMAX("Y", levels, effects, leak, descending=descending)
    bn = pgm.BayesianNetwork([*parents, noisy])
    twin = pgm.BayesianNetwork([*parents, pgm.CPD("Y", levels, table, list(sizes))])
    assert bn.cpds["Y"].values == approx(table)
    assert bn.cpds["Y"].to_frame().to_numpy() == approx(table.reshape(-1, len(levels)))
    posterior = joint(twin, {"Y": 1})
    assert bn.query(["A", "C"], {"Y": 1}).to_numpy() == approx(
        marginal(twin, posterior, "AC").ravel()
    )
    assert bn.mpe({"Y": 1}).probability == approx(posterior.max() / posterior.sum())
    shares = bn.sample(10_000, random_state=seed)["Y"].value_counts(normalize=True, sort=False)
    assert shares.to_numpy() == approx(marginal(twin, joint(twin), "Y"), abs=0.02)


@pytest.mark.parametrize(("descending", "truth"), [(False, [1, 0, 0]), (True, [0, 0, 1])])
def test_with_no_leak_and_no_cause_the_child_is_absent(descending, truth):
    cpd = pgm.NoisyMAX("Y", range(3), {"A": [truth, [0.2, 0.3, 0.5]]}, descending=descending)
    bn = pgm.BayesianNetwork([binary("A", 0.5), cpd])
    assert bn.query("Y", {"A": "n"}).tolist() == approx(truth)


def test_a_noisy_or_is_absent_only_if_every_cause_fails():
    dose = {"high": 0.9, "none": 0, "low": 0.4}
    cpd = pgm.NoisyOR("Y", ["n", "y"], {"A": 0.8, "Dose": dose}, leak=0.1)
    bn = pgm.BayesianNetwork([binary("A", 0.5), pgm.CPD("Dose", list(dose), [1 / 3] * 3), cpd])
    assert bn.cpds["Y"].n_parameters == 4
    for levels in (list(dose), sorted(dose)):  # The table worked out for one order must not linger.
        bn = bn.with_cpds(pgm.CPD("Dose", levels, [1 / 3] * 3))
        for (a, first), (level, second) in itertools.product([("n", 0), ("y", 0.8)], dose.items()):
            absent = approx(0.9 * (1 - first) * (1 - second))
            assert bn.query("Y", {"A": a, "Dose": level})["n"] == absent
            assert bn.cpds["Y"].to_frame().loc[(a, level), "n"] == absent


def test_a_noisy_or_of_many_causes_needs_no_table():
    priors, strengths = np.random.default_rng(0).uniform(0.01, 0.3, (2, 80))
    cpd = pgm.NoisyOR("Y", ["n", "y"], dict(enumerate(strengths)), leak=0.05)
    bn = pgm.BayesianNetwork([*itertools.starmap(binary, enumerate(priors)), cpd])
    fails = 1 - priors * strengths
    present, with_first = 1 - 0.95 * fails.prod(), 1 - 0.95 * fails[1:].prod() * (1 - strengths[0])
    assert bn.query(0, {"Y": "y"})["y"] == approx(priors[0] * with_first / present)
    with pytest.raises(pgm.TooLarge):
        bn.cpds["Y"].to_frame()


@pytest.mark.parametrize(
    ("states", "strength", "leak", "cause"),
    [("abc", 0.5, 0, "NoisyMAX"), ("ny", 1.5, 0, "between"), ("ny", 0.5, -0.1, "between")],
)
def test_a_faulty_noisy_or_names_its_cause(states, strength, leak, cause):
    with pytest.raises(pgm.PGMError, match=cause):
        pgm.NoisyOR("Y", list(states), {"A": strength}, leak)
