import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pgm
from pgm.cli import main


def independent(n_rows=500):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(2, size=(n_rows, 5)), columns=list("ABCDE"))
    return rows.assign(w=rng.uniform(1000, 3000, n_rows))


def kish(weights):
    return weights.sum() ** 2 / (weights**2).sum()


@pytest.mark.parametrize("search", ["order_search", "hill_climb", "ges", "pc", "mmhc"])
def test_survey_weights_are_not_millions_of_rows(search):
    rows = independent()
    bn = pgm.learn(rows, weights="w", search=search)
    assert not bn.graph.edges
    assert bn.report.n_rows == approx(kish(rows.w))
    share = np.average(rows.A, weights=rows.w)
    half = 1.96 * math.sqrt(share * (1 - share) / kish(rows.w))
    assert bn.interval("A").loc[1].tolist() == approx(
        [share, share - half, share + half], abs=0.004
    )


def test_weights_that_sum_to_one_are_not_one_row():
    rows = pd.DataFrame({"A": [0, 1] * 500, "B": [0, 1] * 450 + [1, 0] * 50})
    bn = pgm.learn(rows, weights=np.full(1000, 0.001))
    assert len(bn.graph.edges) == 1
    assert bn.query("B", {"A": 1})[1] == approx(0.9, abs=0.005)


@pytest.mark.parametrize("scale", [1e-200, 1e-6, 7.3, 1e8])
def test_the_scale_of_survey_weights_changes_nothing(scale):
    rows = independent().assign(id=range(500), x=lambda own: own.A + np.sin(own.index))
    scaled = rows.assign(w=rows.w * scale)
    first, second = (pgm.learn(own, weights="w") for own in (rows, scaled))
    assert "id" not in second.variables and first.columns == second.columns
    assert second.interval("x").to_numpy() == approx(first.interval("x").to_numpy())
    assert first.bic(scaled) == approx(first.bic(rows))
    assert pgm.score(first, scaled) == approx(pgm.score(first, rows))
    tests = [pgm.ci_test(own, "A", "B", weights="w") for own in (rows, scaled)]
    assert tests[0].p_value == approx(tests[1].p_value) and tests[1].n_rows == approx(kish(rows.w))


def test_what_a_column_is_does_not_depend_on_the_scale_of_counts():
    rows = independent(60).drop(columns="w").assign(name=[f"p{at}x" for at in range(60)])
    assert pgm.fit([], rows, weights=np.full(60, 50)).variables == list("ABCDE")


def test_whole_numbers_that_may_be_either_need_their_kind(tmp_path, capsys):
    rows = independent().round()
    for call in (pgm.learn, pgm.pc, pgm.bootstrap, lambda *own, **more: pgm.fit([], *own, **more)):
        with pytest.raises(pgm.PGMError, match="weight_kind"):
            call(rows, weights="w")
    for kind, size in (("count", rows.w.sum()), ("survey", kish(rows.w))):
        pgm.save(pgm.fit([], rows, weights="w", weight_kind=kind), tmp_path / "model.json")
        bn = pgm.load(tmp_path / "model.json")
        assert pgm.fit(bn, rows).report.n_rows == approx(size)
        assert pgm.update(bn, rows).report.n_rows == approx(2 * size)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(SystemExit):
        main(["learn", str(tmp_path / "rows.csv"), "--weights", "w", "--weight-kind", "survey"])
    assert "Edges\n  none" in capsys.readouterr().out


def test_two_waves_or_many_partitions_equal_one_table():
    import dask.dataframe

    rows = independent().assign(x=lambda own: np.sin(own.index) + own.B)
    rows.loc[300:, "w"] *= 3
    edges, options = [("A", "B"), ("B", "x")], {"weights": "w", "kind": "mixed"}
    whole = pgm.fit(edges, rows, **options)
    parts = dask.dataframe.from_pandas(rows, npartitions=3)
    first = pgm.fit(edges, rows[:300], **options)
    for bn in (
        pgm.fit(edges, parts, **options),
        pgm.update(first, rows[300:]),
        pgm.update(first, parts.loc[300:]),
    ):
        assert bn.report.n_rows == approx(kish(rows.w))
        assert bn.cpds["B"].fit.counts == approx(whole.cpds["B"].fit.counts)
        assert bn.cpds["x"].parameters == approx(whole.cpds["x"].parameters)


def test_a_series_of_weights_follows_its_labels():
    rows = independent(20).drop(columns="w").set_axis(list("abcdefghijklmnopqrst"))
    weights = pd.Series(np.arange(20) % 7, rows.index)
    bn = pgm.fit([], rows, weights=weights)
    assert pgm.fit([], rows, weights=weights[::-1]) == bn
    truth = bn.score_samples(rows) @ weights
    assert bn.log_likelihood(rows, weights[::-1]) == approx(truth)
    with pytest.raises(pgm.PGMError, match="lacks 'a'"):
        pgm.fit([], rows, weights=weights.reset_index(drop=True))


def test_a_few_small_weights_do_not_make_a_survey_a_table_of_counts():
    weights = np.random.default_rng(0).lognormal(6, 1.6, 500).round() + 1
    assert weights.min() < 10
    with pytest.raises(pgm.PGMError, match="weight_kind"):
        pgm.learn(independent().assign(w=weights), weights="w")


def test_counts_made_from_shares_are_counts():
    weights = np.array([0.57, 0.07, 0.07, 0.29]) * 100
    bn = pgm.learn({"A": [0, 0, 1, 1], "B": [0, 1, 0, 1]}, weights=weights)
    assert (bn.report.n_rows, len(bn.graph.edges)) == (100, 1)
