import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import pgm
from tests.inference.logistic.quadrature import YES_NO, clinic

TRUTH = clinic()
ROWS = TRUTH.sample(4000, random_state=0)
EDGES = [("Age", "Ill"), ("Smokes", "Ill")]
THREE = ROWS[["Age", "Smokes", "Ill"]]
ASKED = pd.DataFrame({"Age": [35.0, 50, 60], "Smokes": ["no", "yes", "no"]})


def fit(rows=THREE, method="bayes", graph=EDGES, **options):
    return pgm.fit(graph, rows, method, kind="mixed", **options)


def risks(bn, asked=ASKED):
    return bn.predict_proba(asked, "Ill")["yes"].to_numpy()


def width(bn, target="Ill", given=(("Age", 50), ("Smokes", "no"))):
    found = bn.interval(target, dict(given)).iloc[0]
    return found.high - found.low


@pytest.mark.parametrize("target", ["Ill", "Grade"])
def test_maximum_likelihood_is_scikit_learns(target):
    parents = ["Age", "Temp", "Smokes"]
    bn = fit(ROWS[[*parents, target]], "mle", [(own, target) for own in parents])
    x = pd.get_dummies(ROWS[parents], drop_first=True).astype(float)
    x = (x - x.mean()) / x.std()
    peer = LogisticRegression(C=1e12, tol=1e-12, solver="newton-cg").fit(x, ROWS[target])
    assert isinstance(bn.cpds[target], pgm.LogisticCPD)
    assert bn.predict_proba(ROWS[parents], target).to_numpy() == approx(
        peer.predict_proba(x), abs=1e-6
    )
    assert bn.cpds[target].n_parameters == (len(peer.classes_) - 1) * 4


@pytest.mark.parametrize("method", ["bayes", "mle", "map"])
@pytest.mark.parametrize(("unit", "offset"), [(1e-12, 0), (-1e12, 0), (1, 1e9)])
def test_units_and_offsets_do_not_matter(method, unit, offset):
    moved, asked = (own.assign(Age=own.Age * unit + offset) for own in (THREE[:60], ASKED))
    assert risks(fit(moved, method), asked) == approx(risks(fit(THREE[:60], method)), abs=1e-6)


@pytest.mark.parametrize("method", ["bayes", "mle"])
def test_separation_and_constants_stay_finite(method):
    rows = THREE[:80].assign(Ill=np.where(THREE.Age[:80] > 47, "yes", "no"))
    bn = fit(rows, method)
    assert risks(bn)[0] < 0.05 and risks(bn)[2] > 0.95
    assert np.isfinite(bn.interval("Ill", {"Age": 47}).to_numpy()).all()
    flat = pgm.fit(bn, rows.assign(Age=3.0), method)
    assert flat.cpds["Ill"].coefficients["Age"] == 0


@pytest.mark.parametrize("wild", [1e5, 1e9])
def test_a_wild_value_does_not_flatten_the_slope(wild):
    rows = THREE.copy()
    rows.loc[rows.Ill.eq("yes").idxmax(), "Age"] = wild
    assert risks(fit(rows)) == approx(risks(fit()), abs=0.005)


def test_weights_are_repeated_rows():
    counts = np.random.default_rng(0).integers(0, 4, 200)
    weighted = fit(THREE[:200], weights=counts, weight_kind="count")
    assert risks(weighted) == approx(risks(fit(THREE.loc[np.arange(200).repeat(counts)])))


def test_partitions_give_the_same_fit():
    frames = pytest.importorskip("dask.dataframe")
    assert risks(fit(frames.from_pandas(THREE, npartitions=3))) == approx(risks(fit()))


def test_update_is_close_to_one_fit():
    updated = pgm.update(pgm.update(fit(THREE[:500]), THREE[500:2000]), THREE[2000:])
    assert risks(updated) == approx(risks(fit()), abs=0.002)
    assert width(updated) == approx(width(fit()), rel=0.06)
    assert updated.cpds["Ill"].fit.counts.sum() == len(THREE)


def test_an_experts_numbers_weigh_as_many_rows_as_said():
    wrong = TRUTH.with_cpds(
        pgm.LogisticCPD("Ill", YES_NO, -10.4, {"Age": 0.2, "Smokes": {"yes": 1.1}})
    )
    light, even, heavy = (
        risks(pgm.update(wrong, ROWS, equivalent_sample_size=size)) for size in (0.01, 4000, 1e9)
    )
    assert light == approx(risks(pgm.fit(TRUTH, ROWS, "mle")), abs=1e-3)
    assert heavy == approx(risks(wrong), abs=1e-4)
    assert even == approx((light + heavy) / 2, abs=0.01)


def test_the_interval_is_the_classical_one():
    bn = fit(method="mle")
    x = np.c_[np.ones(len(THREE)), THREE.Age, THREE.Smokes == "yes"]
    p = risks(bn, THREE)
    at = np.array([1, 50, 0])
    error = np.sqrt(at @ np.linalg.solve(x.T * (p * (1 - p)) @ x, at))
    found = bn.interval("Ill", {"Age": 50, "Smokes": "no"}, n_draws=20_000).loc["yes"]
    odds = np.log(found.probability / (1 - found.probability))
    assert [found.low, found.high] == approx(
        expit(odds + np.array([-1.96, 1.96]) * error), abs=1e-3
    )


def test_a_file_keeps_the_fit_and_none_of_the_rows(tmp_path):
    bn, path = pgm.fit(TRUTH, ROWS), tmp_path / "clinic.json"
    pgm.save(bn, path)
    loaded = pgm.load(path)
    assert loaded == bn and path.stat().st_size < 6000
    assert width(loaded) == width(bn)
    assert pgm.update(loaded, ROWS) == pgm.update(bn, ROWS)


def test_the_fit_follows_its_parents_states():
    for bn in (fit(), pgm.fit(TRUTH, ROWS)):
        turned = bn.with_cpds(pgm.CPD("Smokes", ["yes", "no"], [0.3, 0.7]))
        assert risks(turned) == approx(risks(bn))
        assert width(turned) == approx(width(bn), rel=1e-3)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("n_continuous", 5),
        ("n_continuous", 0),
        ("n_continuous", "one"),
        ("intercept", 1.0),
        ("intercept", [[1, 2], [3, 4]]),
        ("effects", [None, None]),
        ("effects", [None, [1]]),
        ("effects", [None, [[1], [2]]]),
        ("effects", [None]),
        ("shrinkage", [None, ["wide"]]),
        ("strength", -1),
        ("root", [[1]]),
        ("root", [1, 2, 3]),
        ("units", [0]),
        ("centres", []),
        ("counts", [1, 2]),
        ("prior", [1]),
    ],
)
def test_faulty_files(tmp_path, key, value):
    pgm.save(fit(THREE[:50]), path := tmp_path / "bad.json")
    document = json.loads(path.read_text())
    fields = next(own for own in document["cpds"] if own["name"] == "Ill")
    (fields if key in fields else fields["fit"])[key] = value
    path.write_text(json.dumps(document))
    with pytest.raises(pgm.PGMError):
        pgm.load(path)


def test_gaps_in_a_leaf_need_no_draws():
    rows = THREE.assign(Ill=THREE.Ill.mask(THREE.Age > 55))
    bn = fit(rows)
    assert risks(bn) == approx(risks(fit(rows.dropna())))
    assert bn.mean("Age") == approx(THREE.Age.mean())


def test_gaps_that_depend_on_the_label_do_not_bias_the_fit():
    rng = np.random.default_rng(0)
    rows = THREE.assign(Age=THREE.Age.mask((THREE.Ill == "yes") & (rng.random(len(THREE)) < 0.6)))
    graph = [*EDGES, ("Smokes", "Age")]
    whole, bn, dropped = (fit(own, graph=graph) for own in (THREE, rows, rows.dropna()))
    assert abs(risks(dropped) - risks(whole)).max() > 0.15
    assert risks(bn) == approx(risks(whole), abs=0.02)
    assert bn.mean("Age") == approx(whole.mean("Age"), abs=0.2)
    assert width(bn) > 1.05 * width(whole)
    assert width(bn, "Age", ()) > 1.05 * width(whole, "Age", ())
    assert fit(rows[rows.columns[::-1]], graph=graph) == bn
    updated = pgm.update(fit(THREE[:2000], graph=graph), rows[2000:])
    assert risks(updated) == approx(risks(whole), abs=0.02)
    assert width(pgm.update(updated, THREE)) < width(updated)


def test_no_interval_where_no_row_has_the_whole_family():
    rows, is_even = THREE[:200], np.arange(200) % 2 == 0
    bn = fit(rows.assign(Age=rows.Age.mask(is_even), Ill=rows.Ill.where(is_even)), max_iter=2)
    with pytest.raises(pgm.PGMError, match="No row has 'Ill' together"):
        width(bn)


def test_a_label_that_is_never_seen_keeps_its_meaning():
    rows = ROWS[:1000].drop(columns=["Ill", "Grade"])
    bn = pgm.fit(TRUTH.without("Grade"), rows, hidden={"Ill": YES_NO}, max_iter=30)
    assert risks(bn) == approx(risks(TRUTH), abs=0.1)


@pytest.mark.parametrize("weight", [0, 1])
def test_a_few_gaps_move_neither_the_fit_nor_its_interval(weight):
    rows = clinic().sample(2000, random_state=0)
    whole = pgm.fit(clinic().graph, rows[10:], kind="mixed")
    rows.loc[:9, "Age"] = np.nan
    weights = np.where(rows.index < 10, weight, 1)
    given = {"Age": 55, "Smokes": "yes"}
    for bn in (
        pgm.fit(clinic().graph, rows, kind="mixed", weights=weights),
        pgm.update(pgm.fit(whole, rows[1000:]), rows[:1000], weights=weights[:1000]),
    ):
        found, expected = (own.interval("Ill", given).to_numpy() for own in (bn, whole))
        assert found == approx(expected, abs=0.01)


def test_the_score_with_gaps_integrates_them_out():
    rows = THREE[:300][["Age", "Ill"]]
    rows = rows.assign(Age=rows.Age.mask(np.arange(300) < 100))
    bn = fit(rows, "mle", [("Age", "Ill")])
    ages = pd.DataFrame({"Age": np.arange(-20.0, 120)})
    totals = {own: np.exp(bn.score_samples(ages.assign(Ill=own))).sum() for own in YES_NO}
    truth = bn.log_likelihood(rows[100:]) + sum(np.log(totals[own]) for own in rows.Ill[:100])
    assert pgm.score([("Age", "Ill")], rows, "loglik", kind="mixed") == approx(truth, abs=1.5)


def test_an_interval_does_not_need_the_cause_to_come_first_by_name():
    bn = fit(THREE.rename(columns={"Age": "Years"}), graph=[("Years", "Ill"), ("Smokes", "Ill")])
    assert width(bn, given={"Years": 50, "Smokes": "no"}) == approx(width(fit()), rel=0.1)
