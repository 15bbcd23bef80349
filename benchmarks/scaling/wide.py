"""Wide tables: how the learners and the graph tools grow with the number of variables."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import pgm
from benchmarks.harness import Figure, duration, in_new_process, race, timed


def run() -> Iterator[Figure]:
    for part in (learning, searches, graphs):
        yield from part()


def sample(size: int, kind: Any = "discrete") -> tuple[pd.DataFrame, pgm.BayesianNetwork]:
    bn = pgm.examples.random_network(size, kind=kind, random_state=0)
    return bn.sample(2000, random_state=0), bn


def learn(size: int, kind: str = "discrete", blank: float = 0.0) -> tuple[float, int]:
    """The seconds and the SHD."""
    for rows, bn in (sample(20, kind), sample(size, kind)):
        if blank:
            rows = rows.mask(np.random.default_rng(0).random(rows.shape) < blank)
        started = time.perf_counter()
        found = pgm.learn(rows, kind=kind)
        seconds = time.perf_counter() - started
        errors = int(pgm.compare(found, bn)["shd"])
    return seconds, errors


def learning() -> Iterator[Figure]:
    for which, options, narrow, widths in (
        ("", (), 500, (5000, 10_000)),
        (" Gaussian", ("gaussian",), 300, (3000,)),
        (" 5% blank", ("discrete", 0.05), 60, (600,)),
    ):
        yardstick = learn(narrow, *options)[0]
        for size in widths:
            (seconds, errors), megabytes = in_new_process(learn, size, *options)
            task = f"`learn`, 2,000 rows of {size:,}{which} variables"
            ours = f"{duration(seconds)}; {megabytes:,.0f} MB; SHD {errors}"
            yield Figure(
                task, ours, f"{narrow} variables {duration(yardstick)}", yardstick / seconds
            )


def growth(task: str, narrow: int, works: list[Callable[[], Any]]) -> Figure:
    works[0]()
    small, large = (timed(work, repeats=3, budget=1)[0] for work in works)
    return race(f"{task}, {10 * narrow:,} variables", large, f"{narrow:,} variables", small)


def searches() -> Iterator[Figure]:
    tables = [sample(size)[0] for size in (50, 500)]
    for search in (pgm.hill_climb, pgm.ges, pgm.chow_liu, pgm.pc, pgm.mmhc, pgm.fci):
        yield growth(f"`{search.__name__}`", 50, [partial(search, rows) for rows in tables])


def graphs() -> Iterator[Figure]:
    pairs = [
        [pgm.examples.random_network(size, random_state=seed).graph for seed in range(2)]
        for size in (500, 5000)
    ]
    yield growth("`compare`, with SID", 500, [partial(pgm.compare, *pair) for pair in pairs])
    yield growth("`cpdag`", 500, [partial(pgm.cpdag, pair[0]) for pair in pairs])
