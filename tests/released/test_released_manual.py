"""The programs in the manual of version 0.1.0 still run. `manual/` has each page's code, frozen."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from pgm.cli import commands

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PAGES = sorted((HERE / "manual").glob("*.txt"))


def steps_of(page):
    """The page's Python blocks and `pgm` command lines, in order."""
    steps = []
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if language == "python":
            steps.append(("python", code))
        elif language == "sh":
            steps += [("pgm", line) for line in re.findall(r"^pgm (.*)", code, re.MULTILINE)]
    return steps


def test_every_page_is_there():
    assert len(PAGES) == 16
    assert all(map(steps_of, PAGES))


@pytest.mark.filterwarnings("ignore:More than 20 figures")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_released_page_runs(page, tmp_path, monkeypatch):
    steps = steps_of(page)
    todays = map(steps_of, [ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
    if any(own[: len(steps)] == steps for own in todays):
        pytest.skip("test_manual.py runs the same code")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in steps:
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            result = CliRunner().invoke(commands, shlex.split(code))
            assert result.exit_code == 0, result.output
