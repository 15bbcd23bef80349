"""Intervals for a continuous mean are the classical t intervals."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import pgm
from pgm.models import intervals


def assert_t_interval(found, centre, error, dof, level):
    low, high = stats.t.interval(level, dof, centre, error)
    assert found["mean"].item() == approx(centre, abs=0.01 * (high - low))
    ends = [found["low"].item(), found["high"].item()]
    assert ends == approx([low, high], abs=0.03 * (high - low))


@pytest.mark.parametrize("level", [0.5, 0.95])
def test_the_mean_of_each_group(level):
    rng = np.random.default_rng(0)
    groups = {"a": rng.normal(50, 3, 12), "b": rng.normal(20, 0.5, 40)}
    rows = pd.concat(pd.DataFrame({"G": name, "X": own}) for name, own in groups.items())
    bn = pgm.fit([("G", "X")], rows.reset_index(drop=True), "mle", kind="mixed")
    for name, own in groups.items():
        found = bn.interval("X", {"G": name}, level=level, n_draws=10_000)
        assert_t_interval(found, own.mean(), stats.sem(own), len(own) - 1, level)


@pytest.mark.parametrize("point", [(10, -5), (16, -5), (7, 0)])
def test_a_regression_widens_away_from_its_rows(point):
    rng = np.random.default_rng(1)
    inputs = rng.normal(size=(25, 2)) @ [[2, 1], [0, 1]] + [10, -5]
    y = inputs @ [1.5, -2] + rng.normal(3, 2, 25)
    rows = pd.DataFrame(inputs, columns=["U", "V"]).assign(Y=y)
    bn = pgm.fit([("U", "Y"), ("V", "Y")], rows, "mle", kind="gaussian")
    design, at = np.column_stack([np.ones(25), inputs]), np.array([1, *point])
    slopes, (squares,), *_ = np.linalg.lstsq(design, y)
    error = np.sqrt(squares / 22 * at @ np.linalg.solve(design.T @ design, at))
    found = bn.interval("Y", dict(zip("UV", point, strict=True)), n_draws=10_000)
    assert_t_interval(found, at @ slopes, error, 22, 0.95)


@pytest.mark.parametrize("target", ["X", "G"])
def test_a_dear_question_takes_fewer_draws_for_nearly_the_same_interval(target, monkeypatch):
    rng = np.random.default_rng(0)
    groups = rng.integers(2, size=400)
    rows = pd.DataFrame({"G": np.array(["a", "b"])[groups], "X": groups + rng.normal(size=400)})
    bn = pgm.fit([("G", "X")], rows, kind="mixed")
    given = {"X": pd.Interval(0, 1)} if target == "G" else {}
    full, sizes, draw = bn.interval(target, given), [], pgm.GaussianCPD.posterior_draws
    monkeypatch.setattr(intervals, "_DEAR_CELLS", 0)
    monkeypatch.setattr(intervals, "_DEAR_WORK", 2**16)
    monkeypatch.setattr(
        pgm.GaussianCPD, "posterior_draws", lambda cpd, n, rng: sizes.append(n) or draw(cpd, n, rng)
    )
    quick = bn.interval(target, given)
    assert 100 < sum(sizes) < 1000
    assert (quick["high"] - quick["low"]).tolist() == approx(
        (full["high"] - full["low"]).tolist(), rel=0.1
    )
    sizes.clear()
    bn.interval(target, given, n_draws=1500)
    assert sum(sizes) == 1500


def test_an_interval_from_few_draws_allows_for_the_doubt_in_their_variance(monkeypatch):
    bn = pgm.fit([], {"X": np.random.default_rng(0).normal(size=400)}, kind="gaussian")
    draws, draw = [], pgm.GaussianCPD.posterior_draws
    monkeypatch.setattr(intervals, "_DEAR_CELLS", -1)
    monkeypatch.setattr(intervals, "_DEAR_WORK", 1)
    monkeypatch.setattr(
        pgm.GaussianCPD, "posterior_draws", lambda *own: draws.append(draw(*own)) or draws[-1]
    )
    _, low, high = bn.interval("X").iloc[0]
    error = draws[0].reshape(40, -1)[:, 0].std(ddof=1)
    assert high - low == approx(2 * stats.t.ppf(0.975, 39) * error, rel=0.005)
