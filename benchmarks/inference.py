"""Exact inference beside pyAgrum's best engine. Every question has fresh evidence."""

import gc
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import pgm
from benchmarks import samples
from benchmarks.harness import (
    Figure,
    duration,
    in_new_process,
    mean_ratio,
    race,
    timed,
)

NETWORKS = ("alarm", "insurance", "hepar2", "win95pts", "andes")
NETWORKS += ("pathfinder", "pigs", "munin2", "barley", "diabetes")
TASKS = ("One posterior", "All marginals", "`predict_proba`, per row with 20% gaps")
_QUESTIONS = 40


def run() -> Iterator[Figure]:
    figures = [list(races(name)) for name in NETWORKS]
    for task, own in zip(TASKS, zip(*figures, strict=True), strict=True):
        yield from (*own, mean_ratio(task, own))
    for name in ("alarm", "hepar2", "pigs"):
        yield from with_lone_variable(name)
    paths = samples.standard_folder().glob("*.bif.gz")
    seconds, name = max((timed(partial(pgm.load, path), 2)[0], path.name) for path in paths)
    yield Figure("Slowest network to load", f"{duration(seconds)} ({name})")
    yield Figure("All marginals of munin, peak memory", f"{in_new_process(munin)[1]:.0f} MB")


def with_lone_variable(name: str) -> Iterator[Figure]:
    """The peer is the same network without it. Every other question observes it."""
    bn, rng = samples.network(name), np.random.default_rng(0)
    mixed, rows = bn.with_cpds(pgm.GaussianCPD("Z")), bn.sample(_QUESTIONS, random_state=0)
    orders = [rng.permutation(bn.variables).tolist() for _ in range(len(rows))]
    plain = [
        (own[-1], rows.iloc[at][own[: len(own) // 5]].to_dict()) for at, own in enumerate(orders)
    ]
    added = [(own, seen | ({"Z": 0.5} if at % 2 else {})) for at, (own, seen) in enumerate(plain)]
    ways = (lambda own, *asked: own.query(*asked), lambda own, _, seen: own.marginals(seen))
    for task, ask in zip(TASKS, ways, strict=False):
        ours, without = (
            min(_mean_time(partial(ask, network), questions)[0] for _ in range(5))
            for network, questions in ((mixed, added), (bn, plain))
        )
        yield race(f"{task}, {name} and a lone Gaussian", ours, "without it", without)


def munin() -> int:
    return len(dict(samples.network("munin").marginals()))


def _mean_time(ask: Callable[..., Any], questions: list[Any]) -> tuple[float, list[Any]]:
    """The first question warms up. A slow engine answers only as many as fit in three seconds."""
    ask(*questions[0])
    gc.collect()  # or one engine would pay for sweeping up after another
    answers, started = [], time.perf_counter()
    for question in questions[1:]:
        answers.append(ask(*question))
        if time.perf_counter() - started > 3:
            break
    return (time.perf_counter() - started) / len(answers), answers


def races(name: str) -> Iterator[Figure]:
    import pyagrum

    from benchmarks.peers import as_pyagrum

    bn, rng = samples.network(name), np.random.default_rng(0)
    twin, rows, names = as_pyagrum(bn), bn.sample(10_000, random_state=0), bn.variables
    codes = rows.apply(lambda own: own.cat.codes)

    def ask_peer(engine: Any, target: str | None, evidence: dict[str, int]) -> Any:
        engine.setEvidence(evidence)
        if target is None:
            return [engine.posterior(own).toarray() for own in names if own not in evidence][-1]
        engine.setTargets({target})
        return engine.posterior(target).toarray()

    def ask(target: str | None, evidence: dict[str, Any]) -> Any:
        if target is None:
            marginals = bn.marginals(evidence)
            return [marginals[own] for own in names if own not in evidence][-1]
        return bn.query(target, evidence)

    def against_peer(task: str, ours: float, answers: Any, asked: list[Any]) -> Figure:
        questions = [
            (target, codes.iloc[row][seen].to_dict()) for row, (target, seen) in enumerate(asked)
        ]
        times = []
        for make in (pyagrum.LazyPropagation, pyagrum.VariableElimination):
            seconds, theirs = _mean_time(partial(ask_peer, make(twin)), questions)
            assert all(np.allclose(*pair, atol=1e-6) for pair in zip(answers, theirs, strict=False))
            times.append(seconds)
        return race(f"{task}, {name}", ours, "pyAgrum", min(times))

    for task in TASKS[:2]:
        orders = [rng.permutation(names).tolist() for _ in range(_QUESTIONS)]
        asked = [(own[-1] if task == TASKS[0] else None, own[: len(own) // 5]) for own in orders]
        questions = [
            (target, rows.iloc[row][seen].to_dict()) for row, (target, seen) in enumerate(asked)
        ]
        yield against_peer(task, *_mean_time(ask, questions), asked)
    target = rng.choice(names).item()
    gappy = rows.mask(rng.random(rows.shape) < 0.2).drop(columns=target)
    seconds, answers = timed(lambda: bn.predict_proba(gappy, target), repeats=3, budget=5)
    asked = [(target, gappy.iloc[row].dropna().index) for row in range(_QUESTIONS)]
    yield against_peer(TASKS[2], seconds / len(rows), answers.to_numpy()[1:], asked)
