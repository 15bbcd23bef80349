import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pgm
from pgm.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed.err if status else printed.out

    return command


def test_demo(run, tmp_path):
    assert "Hamming distance 0" in run("demo")
    assert (tmp_path / "pgm-demo.png").read_bytes().startswith(b"\x89PNG")


def test_from_a_table_to_answers(run):
    ages = np.linspace(1, 80, 300).round(1)
    rows = pd.DataFrame({"Age": ages, "Class": np.where(ages > 40, 2, 1), "Note": "=1+1"})
    rows.to_csv("people.csv", sep=";", decimal=",", index=False)
    assert "Saved" in run("learn people.csv -o model.json --forbid Class Age")
    chance = pgm.load("model.json").query("Class", {"Age": 70})[2]
    assert f"{chance:.6g}" in run("query model.json Class --given Age=70")
    assert "high" in run("query model.json Age --given Class=2 --interval")
    assert "Class <- Age" in run("show model.json")
    assert "CPD(Class | Age)" in run("show model.json Class")
    predicted = pd.read_csv(io.StringIO(run("predict model.json people.csv Class")))
    assert (predicted["predicted Class"] == rows["Class"]).mean() > 0.95
    assert not predicted["Note"].str.startswith("=").any()


def test_sample_convert_show_and_recover(run, tmp_path):
    run("convert asia asia.xdsl")
    assert pgm.load("asia.xdsl") == pgm.examples.asia()
    run("sample asia.xdsl -n 4000 --do lung=yes -o rows.csv")
    assert (pd.read_csv("rows.csv")["xray"] == "yes").mean() == approx(0.98, abs=0.01)
    run("show asia lung --given xray=yes -o asia.svg")
    assert "<svg" in (tmp_path / "asia.svg").read_text()
    assert "0.055" in run("query asia")
    assert "pc" in run("recover asia --size 200 --size 400 --repeats 2 -o trials.csv --plot a.png")
    assert len(pd.read_csv("trials.csv")) == 12


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("learn absent.csv", "absent.csv"),
        ("learn absent.csv -o model.txt", ".json"),
        ("query asia lungs", "'lung'"),
        ("query asia lung --given xray", "NAME=VALUE"),
        ("query asia lung --given xray=maybe", "'yes'"),
        ("query asia dysp --given lung=yes --given either=no", "either"),
        ("sample asia -o nowhere/rows.csv", "nowhere"),
    ],
)
def test_an_error_is_one_line(run, line, cause):
    (message,) = [own for own in run(line, 1).splitlines() if "compiling" not in own]
    assert cause in message


def test_importing_loads_nothing_heavy():
    script = "import pgm, sys; pgm.learn, pgm.load; "
    script += "print({'matplotlib', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_joint_density_is_printed_as_numbers(run):
    cpds = [pgm.GaussianCPD("X", 3, variance=2), pgm.GaussianCPD("Y", 1, {"X": 2}, 5)]
    pgm.save(pgm.BayesianNetwork(cpds), "model.json")
    heading, *lines = run("query model.json X Y").splitlines()
    assert heading.split()[-1] == "mean"
    assert [line.split() for line in lines] == [["X", "2", "4", "3"], ["Y", "4", "13", "7"]]
