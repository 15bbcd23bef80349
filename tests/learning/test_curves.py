"""The default test sees curves, and is the straight-line test where there are none."""

import itertools

import numba
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import pgm
from pgm.data.prepare import prepare
from pgm.learning.independence import pillai, products, strata
from pgm.learning.independence.mixed import MixedTester
from pgm.learning.independence.partial_correlation import FisherTester
from pgm.learning.independence.shares import ROUGH, factorise_terms


@pytest.fixture(autouse=True)
def merge_few_rows(monkeypatch):
    monkeypatch.setattr(strata, "_MERGING_FROM_ROWS", 0)


def noises(n_rows, seed=0):
    return np.random.default_rng(seed).normal(size=(4, n_rows))


def p_values(make, n_rows, n_samples, test=None):
    """The p-values of many samples of x, y and the given, side by side in one table."""
    samples = [make(*noises(n_rows, seed)) for seed in range(n_samples)]
    columns = {f"{at:04}": own for at, own in enumerate(itertools.chain(*samples))}
    types = {name: "continuous" for name, own in columns.items() if own.dtype == float}
    tester = (test or MixedTester)(prepare(columns, kind="mixed", types=types))
    return tester.outcomes(np.arange(len(columns)).reshape(n_samples, -1)).p_value


def knots(values, depth):
    """The mean, and the knots of the values on either side."""
    if not depth or not len(values):
        return []
    mean = values.mean()
    below, above = values[values < mean - 1e-9], values[values > mean + 1e-9]
    return [*knots(below, depth - 1), mean, *knots(above, depth - 1)]


def basis(terms):
    axes, sizes, _ = np.linalg.svd(np.column_stack(terms), full_matrices=False)
    return axes[:, sizes > 1e-7]


def twin(rows, x, y, given, part):
    """Pillai's trace and its dof by least squares, with splines as truncated powers."""
    labels = [name for name in given if rows[name].dtype == "category"]
    statistic = dof = 0
    for _, own in rows.dropna(subset=[x, y, *given]).groupby(labels, observed=True):
        terms = [np.ones(len(own))]
        for z in own[[name for name in given if name not in labels]].to_numpy().T:
            bends = [z**2, *(np.maximum(z - knot, 0) ** 2 for knot in knots(z, 3))]
            terms += [z] if part == pillai.LINES else [z, *bends]
        design = basis(terms)
        ends = [pd.get_dummies(own[[name]]).to_numpy(float) for name in (x, y)]
        ends = [end - design @ (design.T @ end) for end in ends]
        if part == pillai.RAMPS:
            cuts = np.array(knots(ends[0], 3))[[0, 1, 3, 5, 6]]
            ramps = np.clip(ends[0], cuts[:-1], cuts[1:])
            ends[0] = ramps - design @ (design.T @ ramps)
        first, second = (basis([end]) for end in ends)
        statistic += (len(own) - design.shape[1]) * ((first.T @ second) ** 2).sum()
        dof += first.shape[1] * second.shape[1]
    return statistic, dof


@pytest.mark.parametrize("decimals", [0, 6])  # Rows repeat, or do not.
@pytest.mark.parametrize(
    ("names", "part"),
    [
        *itertools.product(["XYGZ", "XBGZ", "XBGAZY"], [pillai.LINES, pillai.SPLINES]),
        *itertools.product(["ABGZ", "ABGXZ"], [pillai.SPLINES]),
        *itertools.product(["XYGZ", "XBG", "XBGZ"], [pillai.RAMPS]),
    ],
)
def test_the_traces_are_those_of_least_squares(names, part, decimals):
    x, y, z, noise = noises(1500)
    rng = np.random.default_rng(1)
    numbers = pd.DataFrame({"X": x + np.sin(z), "Y": y + x / 5 + np.abs(z), "Z": z})
    labels = {
        "A": x + noise > 0,
        "B": np.digitize(y + z, [0, 1]),
        "G": rng.integers(3, size=len(x)),
    }
    rows = (4 * numbers).round(decimals).join(pd.DataFrame(labels).astype("category"))
    rows, weights = rows.mask(rng.random(rows.shape) < 0.03), rng.integers(3, size=len(x))
    types = dict.fromkeys("XYZ", "continuous")
    tester = MixedTester(prepare(rows, kind="mixed", types=types, weights=weights))
    query = np.array([[tester.table.position(name) for name in names]])
    found = pillai.traces(tester._columns, query, part == pillai.RAMPS, 1)[part, :2, 0]
    expected = twin(rows.loc[rows.index.repeat(weights)], *names[:2], names[2:], part)
    assert found == approx(expected, rel=1e-6)


CURVES = {
    "U": lambda a, b, c, d: (a, a**2 + b),
    "U, turned": lambda a, b, c, d: (a**2 + b, a),
    "U, given a cause": lambda a, b, c, d: (a + c, (a + c) ** 2 + b, c),
    "U, in groups": lambda a, b, c, d: (a, a**2 + b, c > 0),
    "wave": lambda a, b, c, d: (a, np.cos(3 * a) + b / 2),
    "label at both ends": lambda a, b, c, d: (np.abs(a) + b / 3 > 1, a),
}


@pytest.mark.parametrize("name", CURVES)
def test_a_curve_is_seen(name):
    assert p_values(CURVES[name], 400, 10).max() < 1e-3


NULLS = {
    "Gaussian": lambda a, b, c, d: (a, b),
    "tight chain": lambda a, b, c, d: (a, a + (b + c) / 3, a + c / 3),
    "skewed": lambda a, b, c, d: (np.exp(a), np.exp(b)),
    "mostly zero": lambda a, b, c, d: (np.exp(a) * (c > 1), np.exp(b) * (d > 1)),
    "skewed fork": lambda a, b, c, d: (np.exp((c + a) / 2), np.exp((c + b) / 2), np.exp(c)),
    "curved fork": lambda a, b, c, d: (c**2 + a, c**2 + b, c),
    "label of a sum": lambda a, b, c, d: (c + d + a, c + d + b > 0, c, d),
    "groups": lambda a, b, c, d: (np.exp(a) + (c > 0), b > 0, c > 0, d),
}


@pytest.mark.parametrize("n_rows", [60, 1000])
@pytest.mark.parametrize("name", NULLS)
def test_independence_is_rejected_about_as_often_as_the_level_says(name, n_rows):
    found = p_values(NULLS[name], n_rows, 150)
    most = 0.12 if name == "skewed fork" else 0.05  # Its residuals spread out together.
    assert stats.binomtest((found < 0.05).sum(), 150, most, "greater").pvalue > 0.01


def test_a_chance_meeting_of_rare_values_is_no_curve():
    def rare(a, b, c, d):
        return np.exp(a) * (c > 1.3), np.exp(b) * (d > 1.3)

    found, straight = (p_values(rare, 60, 200, test) for test in (None, FisherTester))
    assert ((found < 0.01) & (straight > 0.01)).sum() <= 1


def test_gaussian_columns_get_fishers_z():
    def weak(a, b, c, d):
        return a + c, a / 5 + b + c, c

    found, straight = (p_values(weak, 200, 200, test) for test in (None, FisherTester))
    assert np.isclose(found, straight).mean() > 0.97
    rows = pd.DataFrame(dict(zip("XYZ", weak(*noises(200)), strict=True)))
    for own in (rows, rows.mask(np.eye(200, 3, dtype=bool))):
        default, named = (pgm.ci_test(own, "X", "Y", "Z", test) for test in (None, "fisher_z"))
        assert vars(default) == approx(vars(named))


def test_fishers_z_by_name_sees_only_lines():
    x, noise = noises(250)[:2]
    rows = pd.DataFrame({"X": [*x, *-x], "Y": np.tile(x**2 + noise, 2)})
    assert pgm.ci_test(rows, "X", "Y", test="fisher_z").p_value == approx(1)
    assert pgm.ci_test(rows, "X", "Y").test == "mixed"
    bn = pgm.learn(rows, search="pc")
    settings = bn.report.search
    del settings["best_score"]
    assert bn.graph.edges and pgm.learn(rows, **settings) == bn


@pytest.mark.parametrize("n_rows", [500, 20_000])
@pytest.mark.parametrize(
    ("first", "second"),
    [(np.positive, np.square), (np.square, np.positive), (np.exp, np.sqrt), (np.sinh, np.tanh)],
)
def test_a_curved_chain_has_its_links_and_no_shortcut(first, second, n_rows):
    x, a, b, _ = noises(n_rows)
    m = first(x) + np.abs(a) / 2
    rows = pd.DataFrame({"X": x, "M": m, "Y": second(m) + b / 5})
    assert set(map(frozenset, pgm.pc(rows).cpdag.edges)) == {frozenset("XM"), frozenset("MY")}


def test_a_result_does_not_depend_on_its_batch_or_the_threads(monkeypatch):
    a, b, c, d = noises(2000).round(1)
    a[:50] = np.nan
    columns = {
        "A": a,
        "B": np.abs(d) + np.sin(np.arange(2000)),
        "C": c > 0,
        "D": np.digitize(b + d, [0, 1]),
        "E": d,
    }
    table = prepare(columns, kind="mixed")
    queries = np.array(list(itertools.permutations(range(5), 4)))
    together = np.array(MixedTester(table, 1).outcomes(queries))
    monkeypatch.setattr(pillai, "_ROWS_PER_CALL", 1)
    assert (np.array(MixedTester(table, 2).outcomes(queries)) == together).all()


def test_a_spline_does_not_stand_in_for_a_label_whose_groups_lie_far_apart():
    a, b, c, _ = noises(2000)
    x = b + 15 * (a > 0)
    rows = pd.DataFrame({"G": a > 0, "X": x, "Y": x + 3 * (a > 0) + c})
    assert pgm.pc(rows).cpdag.to_undirected().has_edge("G", "Y")


@pytest.mark.parametrize("kind", [None, "mixed"])
@pytest.mark.parametrize("name", ["X", "M"])
@pytest.mark.parametrize("wild", [[30], [1e4], [-1e9], [1e300, -1e5], 1e3 * np.arange(1, 21)])
def test_wild_values_cost_a_chain_no_link_and_add_no_shortcut(wild, name, kind):
    rows = pd.DataFrame(dict(zip("XMY", noises(400).cumsum(axis=0), strict=False)))
    rows.loc[: len(wild) - 1, name] = wild
    edges = pgm.markov_graph(rows, kind=kind).edges
    assert set(map(frozenset, edges)) == {frozenset("XM"), frozenset("MY")}


def test_a_rare_and_distant_group_still_shows():
    x, y = noises(400)[:2] + 1e6 * (np.arange(400) < 8)
    rows = {"X": x, "Y": y, "G": np.arange(400) < 8}
    assert max(pgm.ci_test(rows, "X", other).p_value for other in "YG") < 1e-6
    assert pgm.ci_test(rows, "X", "Y", ["G"]).p_value > 0.01


def test_nearly_collinear_terms_leave_rounding_no_say():
    """Four terms span three directions, but two small pivots in a row magnify the rounding."""
    rank = numba.njit(lambda own: factorise_terms(own, 4, 4, 4, ROUGH, False))
    work = products.work_for(50, 4, 0, 0)
    for seed in range(10):
        a, b, c, _ = noises(50, seed)
        terms = np.array([a, a + b / 1000, b + c / 1000, c])
        work.total[:] = terms @ terms.T
        assert rank(work) == 3
