"""Factor arithmetic, against dicts from settings to numbers."""

import itertools
import pickle

import numpy as np
import pytest
from pytest import approx

import pgm

STATES = {"A": ["a", "b"], "B": [2, 0, 1], ("C", 1): [False, True], "D": ["x", "y", "z"]}


def random_factor(rng):
    """A factor over three of the variables, with its axes and states in any order."""
    names = [list(STATES)[i] for i in rng.permutation(4)[:3]]
    states = {name: rng.permutation(STATES[name]).tolist() for name in names}
    return pgm.Factor(states, rng.random([len(own) for own in states.values()]))


def cells(factor):
    settings = itertools.product(*factor.states.values())
    keys = (frozenset(zip(factor.variables, own, strict=True)) for own in settings)
    return dict(zip(keys, factor.values.flat, strict=True))


@pytest.mark.parametrize("seed", range(10))
def test_a_product_matches_cells_by_their_labels(seed):
    rng = np.random.default_rng(seed)
    first, second = random_factor(rng), random_factor(rng)
    size = len({*first.variables, *second.variables})
    pairs = itertools.product(cells(first).items(), cells(second).items())
    truth = {a | b: x * y for (a, x), (b, y) in pairs if len(a | b) == size}
    assert cells(first * second) == approx(truth)
    assert cells(second * first) == approx(truth)


@pytest.mark.parametrize(("method", "combine"), [("sum_out", sum), ("max_out", max)])
@pytest.mark.parametrize("seed", range(6))
def test_eliminating_combines_the_cells_that_agree_elsewhere(seed, method, combine):
    factor = random_factor(np.random.default_rng(seed))
    gone, groups = list(factor.variables[seed % 3 :][: 1 + seed // 2]), {}
    for setting, value in cells(factor).items():
        rest = frozenset(pair for pair in setting if pair[0] not in gone)
        groups.setdefault(rest, []).append(value)
    truth = {rest: combine(values) for rest, values in groups.items()}
    assert cells(getattr(factor, method)(gone)) == approx(truth)


@pytest.mark.parametrize("seed", range(6))
def test_reducing_takes_a_label_and_never_a_position(seed):
    factor = random_factor(np.random.default_rng(seed))
    for name, states in factor.states.items():
        for seen in ((name, state) for state in states):
            truth = {key - {seen}: value for key, value in cells(factor).items() if seen in key}
            assert cells(factor.reduce(dict([seen]))) == truth


@pytest.mark.parametrize("scale", [1, 1e-310, 5e307])
def test_normalising_works_at_any_scale(scale):
    factor = pgm.Factor({"A": [0, 1]}, [scale, 3 * scale])
    assert factor.normalize().values.tolist() == approx([0.25, 0.75])


def test_flat_values_run_with_the_last_variable_fastest():
    series = pgm.Factor({"A": ["a", "b"], "B": [2, 0, 1]}, range(6)).to_series()
    assert series.index.names == ["A", "B"]
    assert [series["a", 0], series["b", 2]] == [1, 3]


def test_a_factor_never_changes():
    values = np.array([1.0, 2.0])
    factor = pgm.Factor({"A": [0, 1]}, values)
    values[0] = 9
    for own in (factor, pickle.loads(pickle.dumps(factor))):
        assert own == pgm.Factor({"A": [0, 1]}, [1, 2]) != pgm.Factor({"A": [1, 0]}, [1, 2])
        with pytest.raises(ValueError, match="read-only"):
            own.values[0] = 9


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda _: pgm.Factor({"A": [0, 1]}, [1, -1]), "negative"),
        (lambda _: pgm.Factor({"A": [0, 1], "B": [0, 1, 2]}, np.ones((3, 2))), "shape"),
        (lambda _: pgm.Factor({"A": [0, 1]}, [0, 0]).normalize(), "zero"),
        (lambda factor: factor * pgm.Factor({"Rain": ["no", "maybe"]}, [1, 1]), "maybe"),
        (lambda factor: factor.sum_out("Rian"), "Rain"),
        (lambda factor: factor.reduce({"Rain": 1}), "state"),
    ],
)
def test_misuse_names_its_cause(misuse, cause):
    with pytest.raises(pgm.PGMError, match=cause):
        misuse(pgm.Factor({"Rain": ["no", "yes"]}, [1, 2]))
