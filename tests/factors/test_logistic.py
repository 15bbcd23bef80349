import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

import pgm
from pgm.cli import main
from pgm.core.multinomial import Basis, Cases, maximise
from tests.inference.logistic.quadrature import YES_NO, clinic

ABC = list("abc")
ROOTS = [pgm.CPD(name, ABC, [0.2, 0.3, 0.5]) for name in "ABC"]
PLAIN = pgm.LogisticCPD("Y", YES_NO, -1, {"A": {"b": 1}, "B": {"c": -0.5}})
JOINT = pgm.LogisticCPD(
    "Z", list("pqr"), {"a": [0, 1], "b": [1, 0], "c": [0, 0]}, {"A": {"b": [1, 2]}}, ["C"]
)
ORDERED = pgm.LogisticCPD("O", [1, 2, 3, 4], [0.1, 0.2, -1], {"A": {"b": 0.7}}, ordered=True)
BN = pgm.BayesianNetwork([*ROOTS, PLAIN, JOINT, ORDERED])
ROWS = BN.sample(3000, random_state=0)


def test_the_tables_follow_from_the_definition():
    for a, other in itertools.product(ABC, ABC):
        risk = expit(-1 + (a == "b") - 0.5 * (other == "c"))
        assert BN.query("Y", {"A": a, "B": other})["yes"] == approx(risk)
        logits = np.array([0, other == "b", other == "a"]) + (a == "b") * np.arange(3)
        assert BN.query("Z", {"A": a, "C": other}).to_numpy() == approx(softmax(logits))
        steps = np.diff(np.log(BN.query("O", {"A": a})))
        assert steps == approx(np.array([0.1, 0.2, -1]) + 0.7 * (a == "b"))
    assert [BN.cpds[name].n_parameters for name in "YZO"] == [5, 10, 5]


def test_its_numbers_read_as_they_were_given():
    cpd = BN.cpds["O"]
    assert cpd.intercept == approx([0.1, 0.2, -1])
    assert cpd.coefficients == {"A": {"a": 0, "b": 0.7, "c": 0}}
    assert clinic().cpds["Ill"].coefficients == {"Smokes": {"no": 0, "yes": 1.1}, "Age": 0.2}
    assert clinic().cpds["Grade"].to_frame().to_numpy().tolist() == [[-37, -76], [1, 2]]


def test_an_ordered_label_may_have_a_continuous_parent():
    cpd = pgm.LogisticCPD("O", ABC, [0.5, -1], {"X": 0.8}, ordered=True)
    bn = pgm.BayesianNetwork([pgm.GaussianCPD("X"), cpd])
    assert np.diff(np.log(bn.query("O", {"X": 2}))) == approx([2.1, 0.6])
    refit = pgm.fit(bn, bn.sample(5000, random_state=0)).cpds["O"]
    assert refit.coefficients["X"] == approx(0.8, abs=0.06)
    assert np.ptp(np.diff(refit.linear_logits[:, 1])) < 1e-9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["one"], 0), "two or more states"),
        ((YES_NO, np.nan), "NaN"),
        ((YES_NO, 0, [1]), "needs a dict"),
        ((ABC, [1, 2, 3]), "a number for each"),
        ((ABC, 0, {"A": {"b": 1}}), "must be a list"),
        ((YES_NO, 0, {"X": [1, 2]}), "one number"),
        ((YES_NO, 0, {"X": "steep"}), "must be numbers"),
        ((YES_NO, 0, {"A": {"bb": 1}}), "'bb'"),
        ((YES_NO, 0, {"A": 1}), "'A' is discrete"),
        ((YES_NO, 0, {"X": {"b": 1}}), "'X' is continuous"),
        ((YES_NO, 0, {}, ["X"]), "'X' is continuous"),
        ((YES_NO, 0, {"X": 1}, ["X"]), "twice"),
        ((YES_NO, [1, 2], {}, ["A"]), "shape"),
        ((YES_NO, {"a": 1}, {}, ["A"]), "no values for A='b'"),
        ((YES_NO, 0, {"Y": 1}), "its own parent"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(pgm.PGMError, match=message):
        pgm.BayesianNetwork([*ROOTS, pgm.GaussianCPD("X"), pgm.LogisticCPD("Y", *arguments)])


@pytest.mark.parametrize("is_held", [False, True])
def test_the_solver_finds_the_mode_and_its_curvature(is_held):
    rng = np.random.default_rng(0)
    groups, x, counts = (
        rng.integers(3, size=60),
        rng.normal(size=(60, 2)),
        rng.poisson(2.0, (60, 3)),
    )
    basis, centre = rng.normal(size=(4, 3)), rng.normal(size=4) * is_held

    def loss(numbers):
        intercepts = numbers[3:].reshape(3, 2) * (not is_held)
        logits = intercepts[groups] + x @ (centre + basis @ numbers[:3]).reshape(2, 2)
        logs = log_softmax(np.c_[np.zeros(60), logits], axis=1)
        return numbers[:3] @ numbers[:3] / 2 - np.vdot(counts, logs)

    best = minimize(loss, np.zeros(9), method="BFGS", jac="3-point", tol=1e-9).x
    cases = Cases(groups, np.tile(np.int32([0, 1]), (60, 1)), x, counts.astype(float))
    start = np.zeros((3, 2)), np.zeros(3)
    mode = maximise(cases, Basis([basis]), *start, centre=centre if is_held else None)
    assert np.r_[mode.whitened, mode.intercepts.ravel()] == approx(best, abs=1e-5)
    steps = 1e-3 * np.eye(9)[: 3 if is_held else 9]
    hessian = [
        [
            loss(best + a + b) - loss(best + a - b) - loss(best - a + b) + loss(best - a - b)
            for a in steps
        ]
        for b in steps
    ]
    assert mode.covariance == approx(np.linalg.inv(hessian)[:3, :3] * 4e-6, rel=1e-3)


def test_maximum_likelihood_matches_the_rows_margins():
    """These are the equations that define it."""
    bn = pgm.fit(BN, ROWS, "mle")
    for name, parent in ("YA", "YB", "ZA", "ZC"):
        expected = (
            bn.predict_proba(ROWS[list("ABC")], name).groupby(ROWS[parent], observed=True).sum()
        )
        assert expected.to_numpy() == approx(
            pd.crosstab(ROWS[parent], ROWS[name]).to_numpy(), abs=1e-3
        )
    means = ROWS.astype({"O": int}).groupby("A", observed=True).O.mean()
    assert bn.mean("O", by="A").to_numpy() == approx(means.to_numpy(), abs=1e-5)
    assert np.ptp(np.diff(np.log(bn.cpds["O"].values), n=2), axis=0) == approx(0, abs=1e-9)


def test_update_equals_one_fit_with_discrete_parents():
    whole, parts = pgm.fit(BN, ROWS), pgm.update(pgm.fit(BN, ROWS[:100]), ROWS[100:])
    for name in "YZO":
        assert parts.cpds[name].values == approx(whole.cpds[name].values, abs=1e-7)


def test_many_discrete_parents_beside_a_number_add_up():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.random((2000, 8)) < 0.5).assign(X=rng.normal(size=2000))
    rows["Y"] = rng.random(2000) < expit(rows.X + rows[0] - rows[1])
    cpd = pgm.fit([(own, "Y") for own in rows.columns[:-1]], rows, kind="mixed").cpds["Y"]
    assert (cpd.table_parents, cpd.n_parameters) == ((), 10)
    assert cpd.coefficients[1][True] == approx(-1, abs=0.25)


@pytest.mark.parametrize("bn", [BN, clinic()])
def test_it_survives_json_pickling_and_renaming(bn, tmp_path):
    rows = bn.sample(500, random_state=0)
    names = {name: f"{name}'" for name in bn.variables}
    for own in (bn, pgm.fit(bn, rows)):
        pgm.save(own, tmp_path / "bn.json")
        scores = own.score_samples(rows).to_numpy()
        for copy in (pgm.load(tmp_path / "bn.json"), pickle.loads(pickle.dumps(own))):
            assert copy == own
            assert copy.score_samples(rows).to_numpy() == approx(scores)
        assert own.rename(names).score_samples(rows.rename(columns=names)).to_numpy() == approx(
            scores
        )


@pytest.mark.parametrize("extension", ["bif", "xmlbif", "net", "xdsl", "dsc", "uai"])
def test_other_formats_get_the_table_or_refuse(extension, tmp_path):
    bn = BN.without("O")
    pgm.save(bn, path := tmp_path / f"bn.{extension}")
    loaded = pgm.load(path)
    table = loaded.cpds[4 if extension == "uai" else "Z"].values
    assert table == approx(bn.cpds["Z"].values)
    with pytest.raises(pgm.PGMError, match=r"would lose.*'Age'.*Use .json\.$"):
        pgm.save(clinic(), path)
    assert pgm.load(path) == loaded


def test_edits():
    assert BN.to_markov().query("A", {"Z": "q"}).to_numpy() == approx(
        BN.query("A", {"Z": "q"}).to_numpy()
    )
    assert BN.without("B").query("Y").to_numpy() == approx(BN.query("Y").to_numpy())
    bn = clinic().without("Grade", "Temp")
    assert bn.query("Ill", {"Age": 50, "Smokes": "no"})["yes"] == approx(0.5)
    for lost in ("Age", "Smokes"):
        with pytest.raises(pgm.PGMError, match=f"'Ill' has a continuous parent, so {lost!r}"):
            bn.with_cpds(pgm.GaussianCPD("Age")).without(lost)
    with pytest.raises(pgm.PGMError, match="continuous"):
        bn.to_markov()
    with pytest.raises(pgm.PGMError, match="no table"):
        bn.cpds["Ill"].values  # noqa: B018


def test_a_picture_has_the_bars_that_are_exact():
    shown = [own.get_text() for own in clinic().plot({"Age": 60}).texts]
    assert {"Ill", "Grade", "yes"} <= set(shown) and "b" not in shown


def test_the_command_line(tmp_path, capsys):
    pgm.save(clinic(), path := str(tmp_path / "clinic.json"))

    def printed(*words):
        with pytest.raises(SystemExit):
            main(["query", path, *words])
        return "".join(capsys.readouterr())

    assert "0.5\n" in printed("Ill", "--given", "Age=50", "--given", "Smokes=no")
    assert "estimate" in printed("Ill") and "'Age'" in printed("Ill")
    assert "standard_error" in printed("Ill", "--estimate", "auto")
