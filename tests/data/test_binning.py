from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm.data.binning.cut_points import roundest
from pgm.data.binning.dependence import best_splits, held_out
from pgm.data.histogram import bins_of
from pgm.data.prepare import prepare


def test_given_edges_quantiles_and_widths():
    values = {"x": np.linspace(0, 10, 1000) ** 2}

    def binned(bins):
        table = prepare(values, bins=bins)
        return table.columns[0], np.bincount(table.values[0])

    column, _ = binned({"x": [-np.inf, 18, 65.5, np.inf]})
    assert column.states == ("< 18", "[18, 65.5)", ">= 65.5")
    assert [column.code(value) for value in (-1e9, 17.9, 18, 65.5, np.inf)] == [0, 0, 1, 2, 2]
    assert binned(("width", 4))[0].edges == (25, 50, 75)
    assert binned(4)[1] == pytest.approx([250] * 4, abs=10)


def test_a_spike_takes_one_bin_and_leaves_the_others_to_the_rest():
    rng = np.random.default_rng(0)
    values = np.where(rng.random(5000) < 0.9, 0, rng.lognormal(8, 1, 5000))
    counts = np.bincount(prepare({"x": values}, bins=4).values[0])
    assert counts[0] == (values == 0).sum()
    assert counts[1:] == pytest.approx([counts[1:].mean()] * 3, rel=0.1)


def test_default_bins_find_thresholds_that_quantiles_miss():
    rng = np.random.default_rng(0)
    age = rng.integers(0, 90, 5000)
    works = rng.random(5000) < np.where((age >= 18) & (age < 65), 0.9, 0.1)
    assert prepare({"age": age, "works": works}).columns[0].edges == (18, 65)


def test_a_target_alone_decides_the_cuts():
    x = np.random.default_rng(0).uniform(0, 100, 3000)
    frame = {"x": x, "near": x + 0.01, "y": x >= 90}
    assert prepare(frame, target="y").columns[0].edges == (90,)
    assert len(prepare(frame).columns[0].edges) > 3


def test_single_precision_values_fall_where_their_text_would():
    table = prepare({"x": np.float32([0.6, 0.7, 0.8])}, bins=[0.7])
    assert table.values[0].tolist() == [0, 1, 1]


@pytest.mark.parametrize("seed", range(30))
def test_bins_hold_their_rows_whatever_the_order_and_scale(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([3, 8, 40, 700]))
    base = rng.normal(size=size)
    frame = pd.DataFrame(
        {
            "a": base * 10.0 ** rng.integers(-200, 200),
            "b": np.exp(3 * base + rng.normal(size=size)),
            "c": np.maximum(base, 0).round(1) + 0.01,
            "d": 1e9 + base * 1e-3,
            "e": base > rng.normal(size=size),
        }
    )
    bins = [None, None, "quantile", ("width", 5)][seed % 4]
    table = prepare(frame, bins=bins)
    shuffled = prepare(frame.iloc[rng.permutation(size), rng.permutation(5)], bins=bins)
    assert set(shuffled.columns) == set(table.columns)
    for column, codes in zip(table.columns, table.values, strict=True):
        if column.kind == "binned":
            limits = np.array([-np.inf, *column.edges, np.inf])
            assert (limits[codes] <= frame[column.name]).all()
            assert (frame[column.name] < limits[codes + 1]).all()
            assert isinstance(bins, tuple) or len(set(codes)) == len(column.states) > 1


def test_no_whole_number_is_rounder_than_the_roundest():
    def zeros(number):
        return max(step for step in (1, 5, 10, 50, 100, 500, 1000) if number % step == 0)

    for low, width in np.random.default_rng(0).integers([-900, 1], [700, 200], (300, 2)).tolist():
        edge = roundest(low, low + width)
        assert low < edge <= low + width
        assert zeros(edge) == max(map(zeros, range(low + 1, low + width + 1)))


def test_held_out_score_equals_leaving_out_each_row():
    counts = np.random.default_rng(0).integers(0, 6, (4, 3))
    shares = counts.sum(axis=0) / counts.sum()
    expected = np.zeros(4)
    for cell, row in enumerate(counts):
        labels = np.repeat(range(3), row)
        for position, label in enumerate(labels):
            rest = np.delete(labels, position)
            expected[cell] += np.log(((rest == label).sum() + 2 * shares[label]) / (len(rest) + 2))
    assert held_out(counts, counts.sum(axis=0), np.array([0, 3]))[:, 0] == pytest.approx(expected)


def test_best_splits_equal_brute_force():
    scores = np.random.default_rng(0).normal(size=(9, 9))
    scores[np.tril_indices(9)] = -np.inf
    for n_cuts, (total, cuts) in enumerate(best_splits(scores, 5)):
        totals = {
            option: sum(scores[pair] for pair in pairwise([0, *option, 8]))
            for option in combinations(range(1, 8), n_cuts)
        }
        assert tuple(cuts) == max(totals, key=totals.get)
        assert total == pytest.approx(totals[tuple(cuts)])


@pytest.mark.parametrize("has_twin", [False, True])
@pytest.mark.parametrize(
    ("n_rows", "cuts"),
    [
        (200_000, [2.6]),
        (200_000, [-3.3]),
        (200_000, [1.0, 1.02]),
        (5000, [2.6]),
        (30_000, [-2.8, 2.8]),
    ],
)
def test_rare_tails_and_narrow_bands_get_their_cuts(n_rows, cuts, has_twin):
    rng = np.random.default_rng(0)
    v = rng.normal(size=n_rows)
    frame = {"v": v, "f": np.digitize(v, cuts) % 2 == 1}
    table = prepare(frame | ({"twin": v + rng.normal(size=n_rows) / 3} if has_twin else {}))
    flagged = np.bincount(table.values[0], frame["f"]) / np.bincount(table.values[0])
    assert set(flagged) == {0, 1}


def test_a_noisy_tail_gets_its_cut_and_noise_gets_none():
    rng = np.random.default_rng(0)
    v, chance = rng.normal(size=100_000), rng.random(100_000)
    edges = prepare({"v": v, "f": chance < np.where(v > 2.6, 0.7, 0.05)}).columns[0].edges
    assert edges == pytest.approx([2.6], abs=0.02)
    assert max(map(abs, prepare({"v": v, "f": chance < 0.005}).columns[0].edges)) < 2


def rate_errors(table, chances):
    """How far each row's true chance is from the mean chance in its bin of the first column."""
    bins = table.values[0]
    return abs((np.bincount(bins, chances) / np.bincount(bins))[bins] - chances)


STRETCHES = {"low": (0, 0.02), "high": (0.99, 1), "band": (0.55, 0.57)}


@pytest.mark.parametrize("target", [None, "y"])
@pytest.mark.parametrize("n_rows", [3000, 40_000])
@pytest.mark.parametrize(("usual", "inside"), [(0.02, 0.6), (0.3, 0.95), (0.7, 0.05)])
@pytest.mark.parametrize("stretch", STRETCHES)
def test_a_threshold_is_cut_though_other_columns_depend_on_it_more(
    stretch, usual, inside, n_rows, target
):
    rng = np.random.default_rng(1)
    x, (low, high) = rng.random(n_rows), STRETCHES[stretch]
    is_inside = (x >= low) & (x < high)
    chances = np.where(is_inside, inside, usual)
    twins = {f"twin{k}": x + rng.normal(0, k / 10, n_rows) for k in (1, 2, 3)}
    frame = {"x": x, "y": rng.random(n_rows) < chances, "noise": rng.random(n_rows), **twins}
    errors = rate_errors(prepare(frame, target=target), chances)
    assert np.median(errors[is_inside]) < abs(inside - usual) / 4


def test_a_band_in_which_a_number_jumps_is_cut():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 100, 6000)
    frame = {"x": x, "y": rng.normal(size=6000) + 4 * ((x >= 40) & (x < 41))}
    assert prepare(frame).columns[0].edges == pytest.approx((40, 41), abs=0.1)


def test_noise_seldom_earns_a_cut():
    rng, reasons = np.random.default_rng(0), []
    for n_rows in (60, 300, 3000):
        frame = {f"x{k}": rng.normal(size=n_rows) for k in range(30)}
        frame |= {share: rng.random(n_rows) < share for share in (0.5, 0.2, 0.05)}
        reasons += [column.reason for column in prepare(frame).columns[:30]]
    assert sum("equal counts" not in reason for reason in reasons) <= 2


@pytest.mark.parametrize("has_twin", [False, True])
@pytest.mark.parametrize(("spike", "share"), [(0, 0.9), (40, 0.1), (100, 0.06)])
def test_a_spike_has_a_bin_to_itself(spike, share, has_twin):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(1000) < share, spike, rng.uniform(1, 99, 1000))
    table = prepare({"x": x, "other": has_twin * x + rng.normal(0, 10, 1000)})
    column, bins = table.columns[0], table.values[0]
    assert ((bins == column.code(spike)) == (x == spike)).all()
    assert 3 <= column.n_bins <= 7
    assert prepare({"x": x}, bins=("auto", 3)).columns[0].n_bins <= 3


def test_a_smooth_dependence_in_few_rows_gets_nearly_even_bins():
    rng, sizes = np.random.default_rng(0), []
    for x, noise in rng.normal(size=(30, 2, 200)):
        sizes += list(np.bincount(prepare({"x": x, "y": x + noise}).values[0]))
    assert np.mean(sizes) == pytest.approx(50, abs=3)
    assert np.std(sizes) < 13


def test_a_long_tail_does_not_lend_its_mean_to_other_groups():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 3, 2000)
    rows = pd.DataFrame({"x": rng.lognormal(group / 2, 0.3 + group / 2), "group": group})
    in_bins = rows["x"].groupby(prepare(rows).values[0]).transform("mean")
    assert in_bins[group == 1].mean() == pytest.approx(rows["x"][group == 1].mean(), rel=0.1)


def test_a_target_that_has_no_states_is_refused():
    frame = {"x": np.linspace(0, 1, 50), "y": np.linspace(0, 1, 50) ** 2}
    with pytest.raises(pgm.PGMError, match="cannot be cut to predict 'y'"):
        prepare(frame, target="y", types={"y": "continuous"})


def test_a_cut_in_few_rows_does_not_hug_the_last_exception():
    rng, surprises = np.random.default_rng(0), 0
    for x, noise in rng.normal(size=(150, 2, 120)):
        rows = {"x": x, "y": np.digitize(x + noise / 2, [-0.8, 0, 0.8])}
        table = prepare(rows, target="y")
        seen = set(zip(*table.values, strict=True))
        new = rng.normal(size=(2, 500))
        bins = np.digitize(new[0], table.columns[0].edges)
        labels = np.digitize(new[0] + new[1] / 2, [-0.8, 0, 0.8])
        surprises += sum(pair not in seen for pair in zip(bins, labels, strict=True))
    assert surprises / (150 * 500) < 0.016  # new rows whose label their bin has never had


def test_many_numbers_fall_in_the_bins_that_a_search_finds():
    numbers, edges = np.random.default_rng(0).normal(size=70_000).round(1), [-1.0, 0.0, 0.5]
    assert (bins_of(numbers, edges, np.int8) == np.searchsorted(edges, numbers, "right")).all()
