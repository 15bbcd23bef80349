"""Cause and effect."""

import contextlib
import io
import json
from collections.abc import Iterator

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import expit

import pgm
from benchmarks import samples
from benchmarks.harness import SHARED_DATA, Figure, duration, timed
from pgm.graphs.marks import ARROW, CIRCLE, TAIL, Marks


def run() -> Iterator[Figure]:
    if SHARED_DATA.is_dir():
        for part in (
            effects,
            effect_coverage,
            identification,
            graph_checks,
            experiments,
            hidden_causes,
        ):
            yield from part()


def effects() -> Iterator[Figure]:
    files = ("nhefs.csv", "lalonde_nsw.csv", "lalonde_cps_controls.csv.gz")
    nhefs, trial, controls = (pd.read_csv(SHARED_DATA / "causal" / name) for name in files)
    mixed = pd.concat([trial[trial["treat"] == 1], controls])
    for task, rows, treatment, outcome, estimand in (
        ("NHEFS, kg", nhefs, "qsmk", "wt82_71", "ate"),
        ("the NSW trial, dollars", trial, "treat", "re78", "ate"),
        ("NSW with the CPS controls", mixed, "treat", "re78", "ate"),
        ("the same, on the treated", mixed, "treat", "re78", "att"),
    ):
        adjust = rows.columns.drop([treatment, outcome])
        try:
            found = pgm.effect(rows, treatment, outcome, adjust=adjust, estimand=estimand)
            ours = f"{found.estimate:,.2f} ({found.low:,.2f} to {found.high:,.2f})"
        except pgm.PGMError as error:
            ours = f"refused: {str(error).partition(',')[0]}"
        yield Figure(f"`effect`, {task}", ours)


def effect_coverage() -> Iterator[Figure]:
    for wrong in ("neither", "the outcome", "the treatment"):
        rng, n_covered = np.random.default_rng(0), 0
        for _ in range(1000):
            a, b, c = rng.normal(size=(3, 1000))
            rough = np.sin(2 * a * b) + np.sign(a * b * c) + 1.5 * (a > b) - 0.75
            odds = 0.7 * rough if wrong == "the treatment" else 0.6 * a - 0.5 * b
            treated = rng.random(1000) < expit(odds)
            mean = 2 * a - b + treated + 2 * rough * (wrong == "the outcome")
            rows = {"a": a, "b": b, "c": c, "t": treated, "y": rng.normal(mean)}
            found = pgm.effect(rows, "t", "y", adjust=["a", "b", "c"])
            n_covered += found.low < 1 < found.high
        task = f"`effect`'s 95% intervals on 1,000 rows, with {wrong} model wrong"
        yield Figure(task, f"cover in {n_covered} of 1,000")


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


def experiments() -> Iterator[Figure]:
    rows = pd.read_csv(SHARED_DATA / "causal" / "sachs_interventional.csv")
    edges = pd.read_csv(SHARED_DATA / "causal" / "sachs_validated.edges.csv")
    target, arcs = rows.pop("INT"), set(edges.itertuples(index=False, name=None))
    masks = {name: target == number for number, name in enumerate(rows, 1)}
    for label, own in (("with its experiments", masks), ("taken as observed", None)):
        found = set(pgm.learn(rows, score="bdeu", intervened=own).graph.edges)
        n_reversed = sum(arc[::-1] in found for arc in arcs)
        ours = f"{len(found & arcs)} of {len(arcs)} validated arcs, {n_reversed} reversed"
        yield Figure(f"`learn` under BDeu, Sachs {label}", f"{ours}; {len(found)} edges in all")
