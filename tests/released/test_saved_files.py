"""A file that version 0.1.0 wrote opens whole, and gives the answers that it gave then."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pgm
from tests.released import record
from tests.released.record import FILES

ANSWERS = json.loads((FILES / "answers.json").read_text())
RECORDED = json.loads((FILES / "recorded.json").read_text())


@pytest.fixture(params=["as released", "saved again"])
def load(request, tmp_path):
    def opened(name):
        model = pgm.load(FILES / name)
        if request.param == "as released":
            return model
        pgm.save(model, tmp_path / name)
        return pgm.load(tmp_path / name)

    return opened


def assert_marginals(model, recorded):
    assert record.marginals_of(model) == {name: approx(own) for name, own in recorded.items()}


@pytest.mark.parametrize("name", ANSWERS)
def test_a_query_has_the_same_answer(load, name):
    case = ANSWERS[name]
    found = load(name).query(case["target"], given=case["given"])
    assert found.tolist() == approx(case["posterior"], rel=1e-9)


@pytest.mark.parametrize("name", RECORDED)
def test_states_edges_and_probabilities_are_kept(load, name):
    model = load(name)
    assert record.layout_of(model) == RECORDED[name]["layout"]
    assert_marginals(model, RECORDED[name]["marginals"])


@pytest.mark.parametrize("name", RECORDED)
def test_raw_rows_are_read_with_the_same_bins_gap_markers_and_pooled_labels(load, name):
    scores = load(name).score_samples(record.rows_for(name))
    assert scores.tolist() == approx(RECORDED[name]["scores"])


@pytest.mark.parametrize("name", record.FITTED)
def test_the_report_is_kept(load, name):
    assert record.report_of(load(name)) == RECORDED[name]["report"]


@pytest.mark.parametrize("name", record.INTERVALS)
def test_the_counts_give_the_same_intervals(load, name):
    found = record.interval_of(load(name), name)
    for ends, (low, high) in zip(found, RECORDED[name]["interval"], strict=True):
        assert ends == approx([low, high], abs=0.08 * (high - low))  # they come from draws


@pytest.mark.parametrize("name", record.FITTED)
def test_an_update_adds_to_the_counts(load, name):
    assert_marginals(record.updated(load(name), name), RECORDED[name]["updated"])


@pytest.mark.parametrize("name", ["odd_columns.json", "titanic.json", *record.WEIGHTED])
def test_a_refit_reads_rows_as_the_first_fit_did(load, name):
    rows = record.rows_for(name).assign(n=1)
    assert record.layout_of(pgm.fit(load(name), rows)) == RECORDED[name]["layout"]


def test_a_hidden_variable_is_still_hidden_on_a_refit(load):
    bn = load("hidden.json")
    rows = bn.sample(3000, random_state=0).drop(columns="H")
    refitted = pgm.fit(bn, rows)
    assert record.layout_of(refitted) == RECORDED["hidden.json"]["layout"]
    assert refitted.log_likelihood(rows) > bn.log_likelihood(rows) - 1


def test_a_noisy_or_stays_one(load):
    assert isinstance(load("noisy.json").cpds["Fever"], pgm.NoisyOR)


@pytest.mark.parametrize("name", RECORDED)
def test_saving_again_changes_nothing(name, tmp_path):
    model, path = pgm.load(FILES / name), tmp_path / name
    pgm.save(model, path)
    written, again = path.read_bytes(), pgm.load(path)
    pgm.save(again, path)
    assert again == model
    assert path.read_bytes() == written


def test_a_resumed_recovery_keeps_its_rows(tmp_path):
    path = shutil.copy(FILES / "trials.csv", tmp_path)
    keys = ["size", "repeat", "learner"]
    old = pd.read_csv(path).set_index(keys).select_dtypes("number").drop(columns="error")
    for trials in (record.run_trials(path, 3), pd.read_csv(path)):
        assert len(trials) == 12
        assert trials["shd"].notna().all()
        # `seconds` is among these, and a trial that ran again would not match it.
        np.testing.assert_allclose(trials.set_index(keys).loc[old.index, old.columns], old, 1e-9)
