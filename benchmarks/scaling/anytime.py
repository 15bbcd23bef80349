"""`estimate` and `mpe` under a time limit and a low memory limit, on hard networks."""

import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyagrum

import pgm
from benchmarks.harness import SHARED_DATA, Figure, duration
from benchmarks.peers import as_pyagrum
from tests.inference.anytime.networks import pedigree, spin_glass

HARD = ("Grids_16", "ObjectDetection_13", "linkage_12", "linkage_18")
SECONDS, N_TARGETS = 2, 3
MEMORY = 2**26

Problem = tuple[str, Any, dict[Any, Any], dict[Any, Any]]  # a name, network, findings and truth


def problems() -> Iterator[Problem]:
    for name in HARD:
        if (path := SHARED_DATA / "hard" / f"{name}.uai.MAR").exists():
            network, numbers = pgm.load(path.with_suffix(".gz")), iter(path.read_text().split()[2:])
            truth = [[float(next(numbers)) for _ in range(int(size))] for size in numbers]
            yield name, network, {}, dict(enumerate(map(np.array, truth)))
    generated = {"20 x 20 spin glass": spin_glass(20, 3, 0), "pedigree": pedigree(24, 4, 1)}
    for name, (network, given) in generated.items():
        yield name, network, given, {k: v.to_numpy() for k, v in network.marginals(given).items()}


def loopy_belief(network: Any, given: dict[Any, Any], targets: list[Any]) -> list[Any]:
    """pyAgrum's marginals. It takes a Markov network's factors as seen children."""
    seen = {str(name): network.states(name).index(state) for name, state in given.items()}
    if isinstance(network, pgm.MarkovNetwork):
        states = {str(name): network.states(name) for name in network.variables}
        cpds = [pgm.CPD(name, own, np.ones(len(own)) / len(own)) for name, own in states.items()]
        for at, factor in enumerate(network.factors):
            chances, parents = factor.values.ravel() / factor.values.max(), factor.variables
            table = np.stack([1 - chances, chances], axis=1)
            cpds.append(pgm.CPD(f"factor{at}", [0, 1], table, list(map(str, parents))))
            seen[f"factor{at}"] = 1
        network = pgm.BayesianNetwork(cpds)
    inference = pyagrum.LoopyBeliefPropagation(as_pyagrum(network))
    inference.setEvidence(seen)
    inference.setMaxTime(SECONDS)
    return [inference.posterior(str(name)).toarray() for name in targets]


def estimate_figure(name: str, network: Any, given: Any, truth: Any) -> Figure:
    unsure = [own for own, shares in truth.items() if shares.max() < 0.95]
    targets = unsure[:: len(unsure) // N_TARGETS][:N_TARGETS]
    found = [network.estimate(own, given, time_limit=SECONDS) for own in targets]

    def error(estimates: list[Any]) -> float:
        pairs = zip(estimates, targets, strict=True)
        return np.mean([abs(shares - truth[own]).max() for shares, own in pairs])

    ours = error([own["probability"].to_numpy() for own in found])
    stated = np.mean([own["standard_error"].max() for own in found])
    return Figure(
        f"`estimate` in {SECONDS} s, {name}: error",
        "exact"
        if all(own["exact"].all() for own in found)
        else f"{ours:.4f} (stated {stated:.4f})",
        f"pyAgrum's loopy belief propagation {error(loopy_belief(network, given, targets)):.4f}",
    )


def mpe_figure(name: str, network: Any, given: Any, _: Any) -> Figure:
    started = time.perf_counter()
    best = network.mpe(given, time_limit=2 * SECONDS)
    gap, spent = best.log_joint_bound - best.log_joint, duration(time.perf_counter() - started)
    verdict = "proven best" if best.is_proven else f"within {gap:.2g} of the best log joint"
    return Figure(f"`mpe` in {2 * SECONDS} s, {name}", f"{verdict}, in {spent}")


def run() -> Iterator[Figure]:
    for problem in problems():
        for question, figure in (("estimate", estimate_figure), ("mpe", mpe_figure)):
            limit = pgm.set_memory_limit(MEMORY)
            try:
                with warnings.catch_warnings(action="ignore"):  # Doubt shows in the stated error.
                    row = figure(*problem)
            except pgm.PGMError as error:  # On a slow machine the time may be too short.
                row = Figure(f"`{question}`, {problem[0]}", str(error))
            finally:
                pgm.set_memory_limit(limit)
            yield row
