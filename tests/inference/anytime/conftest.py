import itertools
from types import SimpleNamespace

import pytest

from pgm.core import progress
from pgm.inference.anytime import estimation, explanation, ladder
from pgm.inference.sampling import states
from pgm.models import anytime


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Each look at the clock takes a millisecond, and nothing else takes any time."""
    looks = itertools.count()
    clock = SimpleNamespace(monotonic=lambda: next(looks) / 1000)
    monkeypatch.setattr(progress, "time", clock)
    return clock


@pytest.fixture
def hobble(monkeypatch):
    """Rules out an exact answer to the whole question, and caps the tables and the beams."""

    def cap(n_cells, width):
        monkeypatch.setattr(anytime, "exactly", lambda *_: None)
        monkeypatch.setattr(states, "_QUICK_CELLS", 0)
        monkeypatch.setattr(ladder, "_MOST_FIRST_CELLS", min(n_cells, 4))
        monkeypatch.setattr(ladder, "_MOST_CELLS", n_cells)
        monkeypatch.setattr(estimation, "_MOST_RUNS", 16)
        for module in (estimation, explanation):
            monkeypatch.setattr(module, "_FIRST_WIDTH", min(width, 4))
            monkeypatch.setattr(module, "_MOST_WIDTH", width)

    return cap
