"""Ranges as evidence, and means, against the rows themselves and against quadrature."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats

import pgm
from pgm.cli import main
from pgm.cli.findings import findings
from pgm.data.prepare import encode
from pgm.plotting.network.looks import finding
from tests.released.record import FILES

INF = np.inf
RNG = np.random.default_rng(0)
N = 4000
AGE = RNG.integers(0, 90, N)
ROWS = pd.DataFrame(
    {
        "age": AGE,
        "ill": RNG.random(N) < AGE / 100,
        "gain": np.where(RNG.random(N) < 0.6, 0, RNG.lognormal(6, 1.2, N)),
        "cars": RNG.integers(0, 4, N),
        "day": pd.Timestamp("2020") + pd.to_timedelta(RNG.integers(0, 1000, N), "D"),
        "n": np.where(AGE % 10 < 3, 5, 1),
    }
)
BINS = {"age": [18, 65], "gain": [100, 1000], "day": ["2021-01-01"]}
BN = pgm.fit([("age", "ill")], ROWS, "mle", bins=BINS, weights="n")


def inside(values, interval):
    return np.array([value in interval for value in values])


def share(mask):
    return np.average(mask, weights=ROWS["n"])


@pytest.mark.parametrize("closed", ["left", "right", "both", "neither"])
@pytest.mark.parametrize(("low", "high"), [(20, 70), (18, 65), (-INF, 30), (40.5, INF), (30, 33)])
def test_a_part_of_a_bin_counts_by_its_share_of_the_rows(low, high, closed):
    given = {"age": (interval := pd.Interval(low, high, closed))}
    held = inside(AGE, interval)
    bins = np.digitize(AGE, BINS["age"])
    rates = np.array([share(ROWS["ill"] & (bins == at)) / share(bins == at) for at in range(3)])
    assert BN.probability(given) == approx(share(held))
    assert BN.query("ill", given)[True] == approx(share(held * rates[bins]) / share(held))
    assert BN.mean("age", given) == approx(share(held * AGE) / share(held))


@pytest.mark.parametrize(
    ("name", "interval"),
    [
        ("gain", pd.Interval(0, 0, "both")),
        ("gain", pd.Interval(0, 50)),
        ("gain", pd.Interval(0, 400, "left")),
        ("gain", pd.Interval(3000, INF)),
        ("cars", pd.Interval(1, 3)),
        ("day", pd.Interval(pd.Timestamp("2020-03-01"), pd.Timestamp("2021-02-01"))),
        ("day", pd.Interval(pd.Timestamp("2022-06-01"), pd.Timestamp.max)),
    ],
)
def test_spikes_tails_numbered_states_and_dates(name, interval):
    assert BN.probability({name: interval}) == approx(share(inside(ROWS[name], interval)), rel=0.04)


def test_several_ranges_are_their_union():
    ranges = {pd.Interval(0, 10), pd.Interval(5, 20), pd.Interval(80, INF)}
    assert BN.probability({"age": ranges}) == approx(share((AGE > 0) & (AGE <= 20) | (AGE > 80)))


def test_a_range_works_in_every_question(tmp_path):
    given = {"age": pd.Interval(20, 70)}
    answer = BN.query("ill", given)
    assert BN.marginals(given)["ill"].tolist() == approx(answer.tolist())
    assert BN.interval("ill", given, n_draws=50)["probability"].tolist() == approx(answer.tolist())
    assert BN.explain("ill", given).loc["age", "shift"] == approx(
        abs(answer - BN.query("ill"))[True]
    )
    assert "< 18" not in set(BN.sample(200, given, random_state=0)["age"])
    assert "in (20, 70]" in [text.get_text() for text in BN.plot(given, marginals=False).texts]
    assert finding(pd.Interval(0.5, INF, "left")) == "in [0.5, ∞)"
    for suffix in ("json", "bif"):
        pgm.save(BN, tmp_path / f"bn.{suffix}")
        again = pgm.load(tmp_path / f"bn.{suffix}")
        assert again.query("ill", given).tolist() == approx(answer.tolist())
        assert again.columns["gain"].histogram == BN.columns["gain"].histogram


def test_a_file_holds_few_of_the_values(tmp_path):
    values = np.random.default_rng(0).normal(size=150)
    pgm.save(pgm.fit([], {"x": values}, bins=3), tmp_path / "bn.json")
    text = (tmp_path / "bn.json").read_text()
    assert sum(repr(value) in text for value in values.tolist()) <= 3  # the medians


def test_states_that_are_intervals():
    bn = pgm.fit([], {"age": pd.cut(AGE, [-1, 18, 65, 100])}, "mle")
    assert bn.probability({"age": pd.Interval(18, 65)}) == approx(np.mean((AGE > 18) & (AGE <= 65)))
    assert bn.probability({"age": pd.Interval(18, INF)}) == approx(np.mean(AGE > 18))
    with pytest.raises(pgm.PGMError, match="a part of the state"):
        bn.probability({"age": pd.Interval(20, 65)})


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"given": {"age": [20, 70]}}, r"pd\.Interval.*a set"),
        ({"given": {"age": (20, 70)}}, r"pd\.Interval.*a set"),
        ({"given": {"day": ["2020-02-01", "2021-05-01"]}}, r"pd\.Interval.*a set"),
        ({"given": {"day": pd.Interval(2020, 2021)}}, "must be dates"),
        ({"given": {"ill": pd.Interval(0, 1)}}, "takes no range"),
        ({"given": {"age": pd.Interval(200, 300)}}, "no training row"),
        ({"do": {"age": pd.Interval(20, 70)}}, "one state"),
    ],
)
def test_what_is_no_range_is_refused(asked, message):
    with pytest.raises(pgm.PGMError, match=message):
        BN.query("cars", **asked)


def test_sets_and_lists_of_bins_mean_those_bins():
    expected = share((AGE < 18) | (AGE >= 65))
    for value in ({5, 70}, ["< 18", ">= 65"]):
        assert BN.probability({"age": value}) == approx(expected)


def test_bins_without_rows_take_only_ranges_that_end_at_their_edges():
    bn = pgm.load(FILES / "weighted.json")
    whole = bn.probability({"age": pd.Interval(18, INF, "left")})
    assert whole == approx(1 - bn.query("age").iloc[0])
    for ask in (lambda: bn.query("ill", {"age": pd.Interval(20, 70)}), lambda: bn.mean("age")):
        with pytest.raises(pgm.PGMError, match=r"pgm\.fit"):
            ask()


def test_means_of_bins_states_and_dates():
    for name in ("age", "gain", "cars"):
        assert BN.mean(name) == approx(share(ROWS[name]))
    days = share((ROWS["day"] - pd.Timestamp("2020")).dt.days)
    assert (BN.mean("day") - pd.Timestamp("2020")) / pd.Timedelta(days=1) == approx(days)
    assert BN.mean("age", {"age": 33}) == BN.mean("age", do={"age": 33}) == 33
    by = BN.mean("age", by="ill")
    assert by[True] == approx(BN.mean("age", {"ill": True}))
    assert by[True] == approx(BN.mean("age", soft={"ill": {True: 1, False: 0}}))
    assert BN.mean("age", do={"ill": True}) == approx(BN.mean("age"))
    assert BN.mean("day", by="ill").dtype.kind == "M"
    with pytest.raises(pgm.PGMError, match="no mean"):
        pgm.examples.asia().mean("lung")


def test_a_mean_under_an_open_direction_is_refused():
    with pytest.raises(pgm.NotIdentified):
        pgm.learn(ROWS[["age", "ill"]]).mean("age", do={"ill": True})


def test_a_refit_describes_its_own_rows_and_added_rows_count():
    later = ROWS.assign(gain=ROWS["gain"] * 3)
    assert pgm.fit(BN, later, "mle").mean("gain") == approx(3 * BN.mean("gain"))
    added = encode(later, BN.columns, weighted=True, adding=True).schema["gain"]
    whole = pgm.fit(BN, pd.concat([ROWS, later])).columns["gain"].histogram
    assert added.histogram.means == approx(whole.means)
    assert added.histogram.medians == approx(whole.medians, rel=0.03)


MIXED = pgm.BayesianNetwork(
    [
        pgm.CPD("G", [0, 1], [0.7, 0.3]),
        pgm.CPD("T", ["n", "y"], [[0.9, 0.1], [0.2, 0.8]], ["G"]),
        pgm.GaussianCPD("X", [0, 3], {}, [1, 4], ["G"]),
        pgm.GaussianCPD("Y", 1, {"X": 2}, 1),
    ]
)
PARTS = [(0.7, stats.norm(0, 1)), (0.3, stats.norm(3, 2))]


@pytest.mark.parametrize(("low", "high"), [(1, 2), (-INF, 0.5), (4, INF)])
@pytest.mark.parametrize("seen", [{}, {"Y": 4.0}])
def test_a_range_on_a_continuous_variable_agrees_with_quadrature(low, high, seen):
    def total(part, power):
        def height(x):
            report = stats.norm.pdf(seen["Y"], 1 + 2 * x) if seen else 1
            return x**power * part[0] * part[1].pdf(x) * report

        return integrate.quad(height, max(low, -20), min(high, 25), epsabs=0)[0]

    masses, moments = (np.array([total(part, power) for part in PARTS]) for power in (0, 1))
    given = {"X": pd.Interval(low, high)} | seen
    assert MIXED.probability(given) == approx(masses.sum())
    assert MIXED.query("T", given)["y"] == approx(masses @ [0.1, 0.8] / masses.sum())
    by_test = masses * [[0.9, 0.2], [0.1, 0.8]]
    assert MIXED.query("G", given, by="T")[1].tolist() == approx(by_test[:, 1] / by_test.sum(1))
    assert MIXED.query("G", given | {"G": 1}).tolist() == approx([0, 1])
    assert MIXED.mean("G", given) == approx(masses[1] / masses.sum())
    assert MIXED.mean("X", given, by="G").tolist() == approx(moments / masses)
    assert MIXED.mean("Y", given) == approx(seen.get("Y", 1 + 2 * moments.sum() / masses.sum()))


def test_far_tails_point_masses_and_refusals_of_continuous_ranges():
    far = {"X": pd.Interval(103, INF)}
    assert MIXED.log_probability(far) == approx(np.log(0.3) + stats.norm.logsf(50))
    assert MIXED.mean("X", far) == approx(stats.truncnorm.mean(50, INF, 3, 2))
    assert MIXED.mean("Y", far, do={"X": 200}) == approx(401)
    assert "in (103, ∞)" in [text.get_text() for text in MIXED.plot(far).texts]
    with pytest.raises(pgm.ImpossibleEvidence, match=r"do\(X=0\) and X in"):
        MIXED.query("T", far, do={"X": 0})
    for ask in (
        lambda: MIXED.query("Y", far),
        lambda: MIXED.sample(5, far),
        lambda: MIXED.query("T", far | {"Y": pd.Interval(0, 1)}),
    ):
        with pytest.raises(pgm.PGMError, match="no exact answer"):
            ask()


def test_ranges_on_the_command_line(tmp_path, capsys):
    days = ROWS["day"]
    for text, held in {
        "age=20..70": (AGE >= 20) & (AGE <= 70),
        "age=20..": AGE >= 20,
        "age=..70": AGE <= 70,
        "cars=1..2": ROWS["cars"].isin([1, 2]),
        "day=..2020": days.dt.year == 2020,
        "day=2021-01-01..": days.dt.year > 2020,
    }.items():
        assert BN.probability(findings(BN, [text])) == approx(share(held))
    for text in ("age=70..20", "age=a..b", "age=..", "age=1...5", "day=x.."):
        with pytest.raises(pgm.PGMError, match=r"LOW\.\.HIGH"):
            findings(BN, [text])
    pgm.save(BN, path := tmp_path / "bn.json")
    with pytest.raises(SystemExit):
        main(["query", str(path), "ill", "--given", "age=20..70"])
    printed = capsys.readouterr().out
    assert f"{BN.query('ill', {'age': pd.Interval(20, 70, 'both')})[True]:.6g}" in printed
