import functools
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

import pgm

SPRINKLER = pgm.examples.sprinkler()
ARCS = list(SPRINKLER.graph.edges)
SCRIPT = """
import sys, pgm
STATES, calls = {"a", "b", "c", "d"}, []
def learner(rows):
    calls.append(STATES)
    return pgm.hill_climb(rows, max_parents=2)
pgm.recovery(pgm.examples.sprinkler(), [int(sys.argv[2])], 6, learner, results=sys.argv[1])
print(len(calls))
"""


def first(rows, n):
    return ARCS[:n]


@dataclass
class First:
    n: int

    def __call__(self, rows):
        return ARCS[: self.n]


def defined(source):
    names = {"ARCS": ARCS, "__name__": "__main__"}
    exec(source, names)
    return names["f"]


@pytest.mark.parametrize(
    "make",
    [
        lambda n: functools.partial(first, n=n),
        lambda n: lambda rows: ARCS[:n],
        lambda n: lambda rows, n=n: ARCS[:n],
        lambda n: (lambda arcs: lambda rows: arcs)(ARCS[:n]),
        lambda n: (lambda own: lambda rows: ARCS[: own.iloc[0]])(pd.Series([n])),
        First,
        lambda n: First(n).__call__,
        lambda n: defined(f"def f(rows): return ARCS[:{n}]"),
        lambda n: defined(f"o = dict(n={n})\ndef g(): return o['n']\nf = lambda _: ARCS[:g()]"),
        lambda n: defined(f"class C: n = {n}\ndef f(rows): return ARCS[:C.n]"),
    ],
)
def test_a_changed_learner_gets_fresh_rows_and_the_old_ones_stay(tmp_path, make):
    def run(n):
        return pgm.recovery(SPRINKLER, 50, 1, {"=mine": make(n)}, results=tmp_path / "t.csv")

    one, three = run(1), run(3)
    assert (one["missing"][0], three["missing"][0]) == (3, 1)
    pd.testing.assert_frame_equal(run(1), one, check_exact=True)  # even its seconds
    saved = pd.read_csv(tmp_path / "t.csv").set_index("learner")["missing"]
    assert saved.to_dict() == {"'=mine": 3, "'=mine (2)": 1}


def test_an_option_changed_in_place_or_another_search_gets_fresh_rows(tmp_path):
    run, options = functools.partial(pgm.recovery, SPRINKLER, 900, 1), {}

    def learner(rows):
        return pgm.hill_climb(rows, **options)

    for own, most in [(learner, 2), (learner, 0), ("hill_climb", 0), ("chow_liu", 0)]:
        options["max_parents"] = most
        found = run({"mine": own}, results=tmp_path / "t.csv")
        assert found["score"][0] == run({"mine": own})["score"][0]


@pytest.mark.parametrize(
    "source",
    [
        "import os\ndef f(rows): return ARCS[:int(os.environ['N_ARCS'])]",
        "import sys\ndef f(rows): return ARCS[:int(sys.argv[1])]",
        "def f(rows):\n from my_folder.settings import N\n return ARCS[:N]",
        "import my_folder.settings\ndef f(rows): return ARCS[:my_folder.settings.N]",
    ],
)
def test_options_from_outside_the_script_are_seen(tmp_path, monkeypatch, source):
    (tmp_path / "my_folder").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for n in (1, 3):
        (tmp_path / "my_folder/settings.py").write_text(f"N = {n}")
        monkeypatch.setenv("N_ARCS", str(n))
        monkeypatch.setattr(sys, "argv", ["script", str(n)])
        found = pgm.recovery(SPRINKLER, 50, 1, defined(source), results=tmp_path / "t.csv")
        for name in ("my_folder", "my_folder.settings"):
            sys.modules.pop(name, None)
        assert found["missing"][0] == 4 - n


def test_looking_at_a_network_changes_no_learner_that_uses_it(tmp_path):
    truth = pgm.BayesianNetwork(SPRINKLER.cpds.values())
    for _ in range(2):
        pgm.recovery(SPRINKLER, 50, 1, lambda rows: truth.graph, results=tmp_path / "t.csv")
        truth.query("Rain"), truth.sample(3)
    assert len(pd.read_csv(tmp_path / "t.csv")) == 1


def test_a_released_row_is_not_taken_for_that_of_a_function(tmp_path):
    path = shutil.copy(Path(__file__).with_name("released_trials.csv"), tmp_path)
    released = pd.read_csv(path)
    learner = functools.partial(pgm.order_search, max_parents=0)
    assert pgm.recovery({"asia": pgm.examples.asia()}, 300, 1, learner, results=path)["shd"][0] == 8
    pd.testing.assert_frame_equal(pd.read_csv(path)[:2][released.columns], released)


def test_a_mended_learner_replaces_its_failures(tmp_path):
    for learner in (lambda rows: 1 / 0, lambda rows: ARCS):
        pgm.recovery(SPRINKLER, 50, 2, {"mine": learner}, results=tmp_path / "t.csv")
    assert pd.read_csv(tmp_path / "t.csv")["learner"].tolist() == ["mine", "mine"]


def test_runs_that_share_a_file_lose_no_rows(tmp_path):
    def run(size):
        return pgm.recovery(SPRINKLER, size, 3, "chow_liu", results=tmp_path / "t.csv")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(run, range(50, 56)))
    assert len(pd.read_csv(tmp_path / "t.csv")) == 18


def test_other_processes_share_the_file_and_know_the_learner(tmp_path):
    def start(size, seed):
        command = [sys.executable, "-c", SCRIPT, tmp_path / "t.csv", size]
        environment = os.environ | {"PYTHONHASHSEED": seed}
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)

    assert [own.communicate()[0] for own in [start("50", "1"), start("60", "2")]] == ["6\n"] * 2
    assert start("50", "3").communicate()[0] == "0\n"
    assert pd.read_csv(tmp_path / "t.csv")["learner"].tolist() == ["learner"] * 12


def test_a_results_file_that_lacks_a_figure_keeps_its_rows(tmp_path):
    path, truth = tmp_path / "trials.csv", pgm.examples.sprinkler()
    pgm.recovery(truth, 200, 1, "hill_climb", results=path)
    pd.read_csv(path, dtype=str).drop(columns="sid").assign(seconds=99).to_csv(path, index=False)
    trials = pgm.recovery(truth, 200, 2, "hill_climb", results=path)
    assert (trials["seconds"] == 99).tolist() == trials["sid"].isna().tolist() == [True, False]
