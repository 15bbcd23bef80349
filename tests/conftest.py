import os
import sys
from pathlib import Path

import pytest

import pgm

os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data beside the checkout. Tests that need it skip without it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture(params=["discrete", "with a lone continuous variable"])
def lone(request):
    """Runs a test twice: on a network as it is, and with a variable that must change no answer."""
    added = [] if request.param == "discrete" else [pgm.GaussianCPD("Z")]
    return lambda bn: pgm.BayesianNetwork([*bn.cpds.values(), *added])


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
