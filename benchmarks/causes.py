"""Cause and effect."""

import contextlib
import io
import json
from collections.abc import Iterator

import networkx as nx
import numpy as np

import pgm
from benchmarks import samples
from benchmarks.harness import SHARED_DATA, Figure, duration, timed
from pgm.graphs.marks import ARROW, CIRCLE, TAIL, Marks


def run() -> Iterator[Figure]:
    if SHARED_DATA.is_dir():
        for part in (identification, graph_checks, hidden_causes):
            yield from part()


def identification() -> Iterator[Figure]:
    bn, rng, errors = samples.network("alarm"), np.random.default_rng(0), []
    pairs = [(x, y) for y in bn.variables for x in sorted(nx.ancestors(bn.graph, y))]
    for x, y in pairs:
        hidden = [name for name in bn.variables if name not in (x, y) and rng.random() < 0.3]
        if (found := pgm.identify(bn, x, y, hidden=hidden)).identifiable:
            truth = [bn.query(y, do={x: state}) for state in bn.states(x)]
            errors.append(np.abs(found.evaluate(bn).to_numpy() - truth).max())
    ours = f"{len(errors)} of {len(pairs)} identified, {np.isnan(errors).sum()} with a NaN row; "
    ours += f"largest error {np.nanmax(errors):.0e}"
    yield Figure("`identify`, alarm's effects with 30% of the variables hidden", ours)


def graph_checks() -> Iterator[Figure]:
    bn = samples.network("alarm")
    tables = [bn.sample(5000, random_state=seed) for seed in range(100)]
    n_false = sum(pgm.check_graph(bn, rows)["flagged"].any() for rows in tables)
    cut = [nx.restricted_view(bn.graph, (), [edge]) for edge in bn.graph.edges]
    n_caught = sum(pgm.check_graph(graph, tables[0])["flagged"].any() for graph in cut)
    ours = f"true graph flagged in {n_false} of 100; {n_caught} of {len(cut)} dropped edges caught"
    yield Figure("`check_graph`, 5,000 rows of alarm", ours)


def hidden_causes() -> Iterator[Figure]:
    from causallearn.search.ConstraintBased.FCI import fci

    hidden = json.loads((SHARED_DATA / "causal" / "alarm_hidden.json").read_text())["hidden"]
    rows, truth = samples.sample("alarm")
    rows = rows.drop(columns=hidden)
    codes = np.column_stack([rows[name].cat.codes for name in rows]).astype(int)
    ours, found = timed(lambda: pgm.fci(rows))
    with contextlib.redirect_stdout(io.StringIO()):
        theirs, (graph, _) = timed(lambda: fci(codes, "gsq", 0.01, show_progress=False))
    marks = {-1: TAIL, 1: ARROW, 2: CIRCLE}
    at = {
        a: {b: marks[code] for b, code in zip(rows, own, strict=True) if code}
        for a, own in zip(rows, graph.graph, strict=True)
    }
    wrong = [pgm.compare(own, truth)["shd"] for own in (found, Marks(at))]
    yield Figure(
        "`fci`, alarm with four variables hidden",
        f"{duration(ours)}, {wrong[0]:.0f} edges wrong",
        f"causal-learn {duration(theirs)}, {wrong[1]:.0f} wrong",
        theirs / ours,
    )
