"""Running other libraries on the same rows and networks. Conversions are not timed."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import pyagrum
import pybnesian

import pgm
from benchmarks.harness import timed
from pgm.core.threads import thread_count

pyagrum.setNumberOfThreads(thread_count(None))

_BNLEARN_PC = """
library(bnlearn)
rows <- read.csv("rows.csv", colClasses = "factor", check.names = FALSE, na.strings = "")
seconds <- system.time(found <- suppressWarnings(pc.stable(rows)))[["elapsed"]]
write.csv(arcs(found), "arcs.csv", row.names = FALSE)
cat(seconds)
"""


def pybnesian_climb(rows: pd.DataFrame) -> float:
    frame = pd.DataFrame(
        {
            name: own.cat.rename_categories(own.cat.categories.astype(str).astype(object))
            for name, own in rows.items()
        }
    )
    options = {"bn_type": pybnesian.DiscreteBNType(), "score": "bic", "operators": ["arcs"]}
    return timed(lambda: pybnesian.hc(frame, **options))[0]


def _pyagrum_search(rows: pd.DataFrame, configure: Callable[[Any], Any]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "rows.csv")
        rows.apply(lambda own: "s" + own.cat.codes.astype(str)).to_csv(path, index=False)
        learners = [pyagrum.BNLearner(path) for _ in range(3)]  # Each keeps its counts.
        for learner in learners:
            configure(learner)
        return timed(lambda: learners.pop().learnDAG(), repeats=3)[0]


def pyagrum_climb(rows: pd.DataFrame) -> float:
    return _pyagrum_search(rows, lambda own: own.useGreedyHillClimbing().useScoreBIC().useNoPrior())


def pyagrum_pc(rows: pd.DataFrame) -> float:
    return _pyagrum_search(rows, lambda own: own.usePC())


def bnlearn_pc(rows: pd.DataFrame) -> tuple[float, nx.DiGraph] | None:
    """The time and the CPDAG, or None if R is not on the path."""
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(Path(folder) / "rows.csv", index=False)
        command = ["Rscript", "-e", _BNLEARN_PC]
        seconds = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
        graph = nx.empty_graph(rows.columns, nx.DiGraph)
        graph.add_edges_from(pd.read_csv(Path(folder) / "arcs.csv", dtype=str).to_numpy())
    return float(seconds), graph


def as_pyagrum(bn: pgm.BayesianNetwork) -> Any:
    """The same network, with each state named by its position."""
    twin = pyagrum.BayesNet()
    for name in bn.variables:
        twin.add(pyagrum.LabelizedVariable(name, "", len(bn.states(name))))
    for name, cpd in bn.cpds.items():
        twin.addArcs([(parent, name) for parent in reversed(cpd.parents)])
        twin.cpt(name).fillWith(np.ravel(cpd.values).tolist())
    return twin


def as_pyagrum_field(mn: pgm.MarkovNetwork) -> Any:
    """The same model. pyAgrum wants one factor to a scope, and no variable with a single state."""
    twin, tables = pyagrum.MarkovRandomField(), dict[tuple[str, ...], Any]()
    for name in mn.variables:
        if len(mn.states(name)) > 1:
            twin.add(pyagrum.LabelizedVariable(str(name), "", len(mn.states(name))))
    for factor in mn.factors:
        names = [str(name) for name, states in factor.states.items() if len(states) > 1]
        scope = tuple(sorted(names))
        tables[scope] = tables.get(scope, 1) * factor.values.squeeze().transpose(np.argsort(names))
    for scope in filter(None, tables):
        twin.addFactor(list(reversed(scope))).fillWith(tables[scope].ravel().tolist())
    return twin
