"""Tables as people keep them: with sentinels, ids, gaps that mean something, and slips."""

import warnings

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pgm
from pgm.cli import main
from pgm.data.prepare import prepare

N = 2000
RNG = np.random.default_rng(0)
NORMAL, UNIFORM = RNG.normal(size=N), RNG.random(N)
SCALE = RNG.integers(1, 6, N)


def planted(values, code, share=0.03):
    return np.where(share > UNIFORM, code, values)


def column_of(values, name="x", **options):
    return prepare({name: values, "z": np.arange(len(values)) % 2}, **options).schema[name]


@pytest.mark.filterwarnings("ignore:This does not count")
@pytest.mark.parametrize("kind", ["discrete", "mixed", "gaussian"])
@pytest.mark.parametrize(
    ("values", "code", "share"),
    [
        (60 + 10 * NORMAL, -999, 0.03),
        (60 + 10 * NORMAL, 999, 0.001),
        (60 + 10 * NORMAL, 9999, 0.6),
        (np.float32(60 + 10 * NORMAL), np.float32(-999.9), 0.03),
        (600 * NORMAL, -999, 0.03),
        (NORMAL, -32768, 0.03),
        ((240 + 40 * NORMAL).round(), 0, 0.2),
        (np.exp(10 + NORMAL), -1, 0.03),
        (np.exp(10 + NORMAL), -99, 0.03),
        (SCALE, 99, 0.05),
        (SCALE, -9, 0.05),
    ],
)
def test_a_sentinel_is_kept_apart_and_reported(values, code, share, kind, tmp_path):
    rows = pd.DataFrame({"x": planted(values, code, share)})
    pgm.save(pgm.fit([], rows, "mle", kind=kind), tmp_path / "bn.json")
    bn = pgm.load(tmp_path / "bn.json")
    assert bn.mean("x") == approx(values[share <= UNIFORM].mean(), rel=1e-3, abs=1e-3)
    assert f"'x' has {code!s}," in bn.report.notes[0]
    assert np.isfinite(bn.score_samples(rows.astype(object) if kind == "mixed" else rows)).all()
    assert bn.impute({"x": [None]})["x"][0] >= values.min()
    assert pgm.fit(bn, rows).columns == bn.columns
    plain = pgm.fit([], rows, "mle", kind=kind, sentinels={"x": False})
    for model in (plain, pgm.fit(plain, rows, "mle"), pgm.fit(bn, rows, "mle", sentinels=False)):
        assert model.mean("x") == approx(rows["x"].mean(), rel=1e-3)


@pytest.mark.parametrize(
    "values",
    [
        planted(np.exp(8 + NORMAL), 0, 0.9),
        planted(5000 + 300 * NORMAL, 0, 0.9),
        planted(np.exp(8 + NORMAL), 0, 0.1),
        np.minimum(np.exp(10 + NORMAL).round(), 99999),
        np.clip(NORMAL, -1, 1),
        RNG.integers(0, 100, N),
        RNG.integers(-1, 30, N),
        RNG.integers(-120, 0, N),
        RNG.integers(1, 10, N),
        RNG.choice([1, 3, 9], N),
        RNG.choice([199, 299, 999], N),
        RNG.choice([-1, 1], N),
        RNG.poisson(3, N),
        planted((20 + 3 * NORMAL).round(), 500),
        planted(100 + 10 * NORMAL, -100),
    ],
)
def test_an_honest_spike_stays_a_number(values):
    assert column_of(values).sentinels == column_of(values, kind="gaussian").sentinels == ()


def test_several_sentinels_and_those_of_later_rows():
    values = planted(planted(planted(60 + NORMAL, 999, 0.09), -998, 0.06), -999)
    assert column_of(values).states[-3:] == ("-999", "-998", "999")
    for kind in ("discrete", "gaussian"):
        bn = pgm.fit(pgm.fit([], {"x": 60 + NORMAL}, kind=kind), {"x": values})
        assert bn.mean("x") == approx(60, abs=0.1)
    marked = pgm.fit(pgm.fit([], {"x": values}), {"x": values}, missing=[-999])
    assert marked.states("x")[-3:] != ["-999", "-998", "999"]


def test_a_binned_sentinel_keeps_what_it_says(tmp_path):
    rows = pd.DataFrame({"x": planted(60 + NORMAL, -999, 0.2), "ill": UNIFORM < 0.25})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    bn = pgm.learn(rows)
    assert bn.query("ill", {"x": -999})[True] > 0.99
    assert bn.probability({"x": pd.Interval(-np.inf, np.inf)}) == approx(0.8, abs=0.02)
    assert bn.impute({"x": [np.nan], "ill": [True]})["x"][0] == approx(60, abs=3)
    assert bn.score_samples(tmp_path / "rows.csv").tolist() == approx(bn.score_samples(rows))


@pytest.mark.parametrize(
    ("name", "values", "is_kept"),
    [
        ("id", np.arange(111).repeat(4), False),
        ("ID", np.arange(50).repeat(72), False),
        ("patient_id", [f"P{at // 4}" for at in range(400)], False),
        ("Subject", np.arange(300, 360).repeat(6), False),
        ("n", np.arange(1001, 1063), False),
        ("region_id", np.arange(8).repeat(4), True),
        ("store_id", np.arange(500).repeat(200), True),
        ("store", [f"s{at}" for at in RNG.integers(0, 300, 15_000)], True),
        ("x", np.arange(18, 80), True),
        ("age", np.arange(100), True),
        ("when", np.arange(1950, 2021), True),
        ("Jahr", np.arange(2000, 2024), True),
        ("AgeYears", np.arange(100), True),
        ("id", np.arange(50).repeat(200), True),
        ("county_id", np.arange(50).repeat(15), True),
        ("subject", np.repeat(list("abcdefghijklmnopqrstuvwxy"), 15), True),
        ("customerid", np.arange(100).repeat(4), False),
    ],
)
def test_ids_are_told_from_labels_and_measurements(name, values, is_kept):
    column = column_of(values, name)
    assert (column.kind != "left out") == is_kept
    assert not column.pooled


def loans():
    blank = UNIFORM < 0.15
    bad = np.random.default_rng(1).random(N) < np.where(blank, 0.6, 0.25)
    return pd.DataFrame({"income": np.where(blank, np.nan, 100 + 20 * NORMAL), "bad": bad}), blank


@pytest.mark.parametrize("kind", ["discrete", "mixed"])
def test_the_report_says_what_gaps_go_with(kind):
    rows, blank = loans()
    rows["other"] = pd.Series(SCALE).mask(np.arange(N) % 7 == 0)
    (note,) = [note for note in pgm.learn(rows, kind=kind).report.notes if "gaps in" in note]
    assert (
        f"'income' go with other columns: 'bad' is True in {rows['bad'][blank].mean():.0%}" in note
    )
    assert "gaps={'income': 'state'}" in note


@pytest.mark.parametrize(
    "spell",
    [
        lambda income: income,
        lambda income: pd.cut(income, 3, labels=list("abc")),
        lambda income: (income // 2).map("t{}".format, na_action="ignore"),
    ],
)
def test_gaps_can_be_a_state_that_is_remembered(spell, tmp_path):
    rows, blank = loans()
    rows["income"] = spell(rows["income"])
    pgm.save(pgm.fit([("income", "bad")], rows, "mle", gaps="state"), tmp_path / "bn.json")
    bn, rate = pgm.load(tmp_path / "bn.json"), rows["bad"][blank].mean()
    assert bn.states("bad") == [False, True]
    for model in (
        bn,
        pgm.fit(bn, rows, "mle"),
        pgm.fit(bn, rows, "mle", bins=2),
        pgm.update(bn, rows),
    ):
        assert model.predict_proba(rows[blank], "bad")[True].to_numpy() == approx(rate)
        assert model.query("bad", {"income": "missing"})[True] == approx(rate)
        assert model.query("bad", {"income": None})[True] == approx(rate)
        assert not any("gaps in" in note for note in model.report.notes)
    unseen = bn.predict_proba(rows[["bad"]], "bad")[True]
    assert unseen.to_numpy() == approx(rows["bad"].mean())
    assert "missing" not in pgm.fit(bn, rows, gaps="unknown").states("income")


def test_options_for_gaps_are_checked():
    rows, _ = loans()
    for options, message in [
        ({"gaps": "states"}, "Did you mean 'state'"),
        ({"gaps": {"Income": "state"}}, "Did you mean 'income'"),
        ({"gaps": {"income": "state"}, "kind": "mixed"}, "continuous"),
        ({"sentinels": [-999]}, "sentinels="),
    ]:
        with pytest.raises(pgm.PGMError, match=message):
            pgm.learn(rows, **options)


@pytest.mark.parametrize("gaps", ["state", "income=state"])
def test_gaps_and_sentinels_on_the_command_line(gaps, tmp_path):
    loans()[0].assign(x=planted(NORMAL, -999)).to_csv(table := tmp_path / "rows.csv", index=False)
    saved = tmp_path / "bn.json"
    with pytest.raises(SystemExit):
        main(["learn", str(table), "--gaps", gaps, "--measured", "x", "-o", str(saved)])
    assert pgm.load(saved).states("income")[-1] == "missing"
    assert not pgm.load(saved).columns["x"].sentinels


@pytest.mark.parametrize(
    "slip", ["x_ray", "X-Ray ", "xRay", "xary", "xrays", "xrey", "xry", "xray_x"]
)
def test_a_slip_in_a_heading_names_the_right_one(slip):
    from pgm.predict import NaiveBayes

    bn = pgm.examples.asia()
    good = bn.sample(200, random_state=0)
    rows, fitted = good.rename(columns={"xray": slip}), pgm.fit(bn, good)
    for ask in (
        lambda: bn.predict(rows, "lung"),
        lambda: bn.predict_proba(rows[[slip]], "lung"),
        lambda: bn.impute(rows),
        lambda: bn.log_likelihood(rows),
        lambda: pgm.fit(bn, rows),
        lambda: pgm.update(fitted, rows),
        lambda: NaiveBayes().fit(good, "lung").predict(rows),
    ):
        with pytest.raises(pgm.PGMError, match="the model's is 'xray'"):
            ask()


@pytest.mark.parametrize(
    ("name", "heading", "is_slip"),
    [
        ("x6", "x7", False),
        ("sensor12", "sensor13", False),
        ("item1_1", "item11", False),
        ("score_a", "score_b", False),
        ("weight", "height", False),
        ("age", "wage", False),
        ("bmi", "bmr", False),
        ("temp_min", "temp_max", False),
        (6, 7, False),
        ("x1", "x_01", True),
        ("c0", "cO", True),
        (6, "6", True),
        ("âge", "age", True),
        ("BloodPressure", "blood_presure", True),
        ("smoke", "smoker", True),
    ],
)
def test_honest_extra_columns_are_told_from_slips(name, heading, is_slip):
    bn = pgm.BayesianNetwork([pgm.CPD(own, [0, 1], [0.5, 0.5]) for own in (name, "y")])
    rows = pd.DataFrame({heading: [1], "y": [1]})
    bn.score_samples(rows.reindex(columns=[heading, "y", name]))
    bn.predict(rows, name)
    if is_slip:
        with pytest.raises(pgm.PGMError, match="Rename the column"):
            bn.score_samples(rows)
    else:
        bn.score_samples(rows)


def test_real_tables(shared_data):
    def read(name):
        return prepare(shared_data / f"{name}.csv.gz")

    assert read("real/heart918").schema["Cholesterol"].sentinels == (0,)
    assert read("real/resp").schema["id"].kind == "left out"
    assert any("'Status' is 'bad' in 57%" in note for note in read("real/credit_data").notes)
    for name in ("tables/adult", "real/ames", "real/credit_data"):
        assert not any(column.sentinels for column in read(name).columns)


def workers(name):
    idle = UNIFORM < 0.2
    job = np.where(idle, np.where(SCALE > 2, "none", "student"), "clerk")
    return pd.DataFrame({name: np.where(idle, 0, 50_000 + 8000 * NORMAL), "job": job})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["discrete", "mixed"])
@pytest.mark.parametrize(("name", "others"), [("Gehalt", ["job"]), ("netSalary", [])])
def test_a_zero_that_the_rows_or_the_name_account_for_is_measured(name, others, kind):
    rows = workers(name)[[name, *others]]
    bn = pgm.learn(rows, kind=kind)
    for model in (bn, pgm.fit(bn, rows), pgm.update(bn, rows)):
        assert model.mean(name) == approx(rows[name].mean(), rel=0.01)


def test_an_answer_that_leaves_out_a_doubtful_number_says_so():
    rows = workers("cholesterol")
    bn, measured = pgm.learn(rows), rows["cholesterol"][lambda own: own > 0]
    with pytest.warns(UserWarning, match="does not count 0 as a value of 'cholesterol'"):
        assert bn.mean("cholesterol") == approx(measured.mean(), rel=0.01)
    with pytest.warns(UserWarning, match="does not count 0 as a value of 'cholesterol'"):
        bn.probability({"cholesterol": pd.Interval(-np.inf, 50_000)})
    with pytest.warns(UserWarning, match="does not count 0 as a value of 'cholesterol'"):
        pgm.learn(rows, kind="mixed")
    with pytest.warns(UserWarning, match="leaves out '>100'"):
        pgm.fit([], {"x": [*(60 + NORMAL), ">100", "refused"]}).mean("x")
    with warnings.catch_warnings(action="error"):
        bn.probability({"cholesterol": pd.Interval(1, 50_000)})
        pgm.learn(rows, kind="mixed", missing={"cholesterol": [0]}).mean("cholesterol")


@pytest.mark.parametrize("kind", ["discrete", "gaussian"])
def test_an_update_refuses_a_new_sentinel(kind):
    bn, later = pgm.fit([], {"x": 60 + NORMAL}, kind=kind), {"x": planted(60 + NORMAL, -999)}
    with pytest.raises(pgm.PGMError, match="'x' has -999 in these rows"):
        pgm.update(bn, later)
    assert pgm.update(bn, later, missing=[-999]).mean("x") == approx(60, abs=0.1)


def test_continuous_imputation_keeps_to_the_sign_and_the_cap(tmp_path):
    cost, share = np.exp(NORMAL), np.minimum(90 + 10 * NORMAL, 100)
    rows = pd.DataFrame({"x": NORMAL, "cost": cost, "share": share})
    pgm.save(pgm.fit([("x", "cost"), ("x", "share")], rows, kind="gaussian"), tmp_path / "bn.json")
    bn, blank = pgm.load(tmp_path / "bn.json"), pd.DataFrame({"x": [-3, 3]}, columns=rows.columns)
    filled = bn.impute(blank)
    assert filled["cost"].tolist() == approx([0, np.polyval(np.polyfit(NORMAL, cost, 1), 3)], 0.01)
    assert filled["share"][1] == 100
    assert pgm.update(bn, rows.assign(cost=cost - 1)).impute(blank)["cost"][0] < 0


def test_an_extra_column_of_another_kind_is_no_slip():
    bn = pgm.fit([], {"rate": NORMAL, "y": SCALE})
    bn.predict({"race": ["a", "b"], "y": [1, 2]}, "y")
    for heading, cells in (
        ("race", ["0,1", "0,2"]),
        ("Rate", ["a", "b"]),
        ("rate (%)", [0.1, 0.2]),
    ):
        with pytest.raises(pgm.PGMError, match="Rename the column"):
            bn.predict({heading: cells, "y": [1, 2]}, "y")


def test_estimators_pool_new_rare_labels_but_no_slips():
    from sklearn.model_selection import cross_val_score

    from pgm.predict import NaiveBayes

    rows = pd.DataFrame({"c": [f"c{at - 1}" for at in np.random.default_rng(0).zipf(1.5, N)]})
    y = rows["c"] == "c0"
    assert cross_val_score(NaiveBayes(), rows, y, error_score="raise").min() > 0.99
    for slip in ("cO", "C0", "c00"):
        with pytest.raises(pgm.PGMError, match="Unknown state"):
            NaiveBayes().fit(rows, y).predict(pd.DataFrame({"c": ["new", slip]}))
