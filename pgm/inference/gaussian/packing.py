"""A network's CPDs as flat arrays, and the kernels that work on one family at a time."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pgm.core.information import safe_log
from pgm.core.jit.kernels import bare_helper, kernel
from pgm.core.types import Array, Name
from pgm.factors.gaussian import GaussianCPD

_SAME_NUMBER = 1e-11  # relative to the terms that were added up to give it
_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class Packed(NamedTuple):
    """Nodes are numbered parents first. Each lists its discrete parents, then its continuous."""

    sizes: Array  # the number of states; 0 for a continuous node
    parent_starts: Array
    continuous_starts: Array
    parents: Array
    offsets: Array  # where each node's part of `numbers` starts
    numbers: Array  # per setting: log-probabilities, or intercept, coefficients and deviation


def pack(cpds: Sequence[Any], nodes: Mapping[Name, int]) -> Packed:
    """The arrays for CPDs that are bound to their parents' states, and listed parents first."""
    sizes, n_continuous, numbers = [], [], []
    for cpd in cpds:
        if isinstance(cpd, GaussianCPD):
            terms = cpd.parameters
            terms[:, -1] = np.sqrt(terms[:, -1])
            sizes.append(0)
            n_continuous.append(len(cpd.continuous_parents))
        else:
            terms = safe_log(cpd.values)
            sizes.append(len(cpd.states))
            n_continuous.append(0)
        numbers.append(terms.ravel())
    starts = np.cumsum([0, *(len(cpd.parents) for cpd in cpds)], dtype=np.int64)
    return Packed(
        np.array(sizes, np.int64),
        starts,
        starts[1:] - np.array(n_continuous, np.int64),
        np.array([nodes[parent] for cpd in cpds for parent in cpd.parents], np.int64),
        np.cumsum([0, *map(len, numbers)], dtype=np.int64),
        np.concatenate([np.empty(0), *numbers]),
    )


def joined(first: Packed, second: Packed) -> Packed:
    """The nodes of both, one lot after the other."""
    return Packed(
        np.append(first.sizes, second.sizes),
        np.append(first.parent_starts[:-1], second.parent_starts + len(first.parents)),
        np.append(first.continuous_starts, second.continuous_starts + len(first.parents)),
        np.append(first.parents, second.parents),
        np.append(first.offsets[:-1], second.offsets + len(first.numbers)),
        np.append(first.numbers, second.numbers),
    )


@bare_helper
def setting_of(net: Packed, node: int, row: Array) -> int:
    """The position of the row's setting of the node's discrete parents."""
    setting = 0
    for edge in range(net.parent_starts[node], net.continuous_starts[node]):
        parent = net.parents[edge]
        setting = setting * net.sizes[parent] + int(row[parent])
    return setting


@bare_helper
def entry_of(net: Packed, node: int, row: Array) -> int:
    """Where the node's numbers for the row's parent setting start."""
    width = net.sizes[node] or net.parent_starts[node + 1] - net.continuous_starts[node] + 2
    return net.offsets[node] + setting_of(net, node, row) * width


@bare_helper
def predict(net: Packed, node: int, row: Array) -> tuple[float, float, float]:
    """A continuous node's mean and deviation given its parents, and the size of the terms."""
    entry = entry_of(net, node, row)
    mean = net.numbers[entry]
    magnitude = abs(mean)
    for edge in range(net.continuous_starts[node], net.parent_starts[node + 1]):
        entry += 1
        term = net.numbers[entry] * row[net.parents[edge]]
        mean += term
        magnitude += abs(term)
    return mean, net.numbers[entry + 1], magnitude


@bare_helper
def log_density(residual: float, deviation: float, magnitude: float, atom: float) -> float:
    """A Gaussian's log-density. With no deviation it is a point mass, whose own is `atom`."""
    if deviation == 0:
        return atom if abs(residual) <= _SAME_NUMBER * magnitude else -np.inf
    return -0.5 * (residual / deviation) ** 2 - math.log(deviation) - _LOG_ROOT_TWO_PI


@kernel
def score_whole_families(net: Packed, rows: Array, atom: float) -> Array:
    """For each row, the log-likelihood of the families in which it has no gap."""
    totals = np.zeros(len(rows))
    for index in range(len(rows)):
        row = rows[index]
        for node in range(len(row)):
            whole = not math.isnan(row[node])
            for edge in range(net.parent_starts[node], net.parent_starts[node + 1]):
                whole = whole and not math.isnan(row[net.parents[edge]])
            if whole and net.sizes[node]:
                totals[index] += net.numbers[entry_of(net, node, row) + int(row[node])]
            elif whole:
                mean, deviation, magnitude = predict(net, node, row)
                totals[index] += log_density(row[node] - mean, deviation, magnitude, atom)
    return totals


@kernel
def draw_forward(net: Packed, rows: Array, uniform: Array, normal: Array) -> Array:
    """Fill the gaps from their parents alone. Returns the log-probability of the states drawn."""
    totals = np.zeros(len(rows))
    for index in range(len(rows)):
        row = rows[index]
        for node in range(len(row)):
            if math.isnan(row[node]) and net.sizes[node]:
                entry, left, drawn = entry_of(net, node, row), uniform[index, node], 0
                for state in range(net.sizes[node]):
                    chance = math.exp(net.numbers[entry + state])
                    if left >= 0 and chance > 0:
                        left, drawn = left - chance, state
                row[node] = drawn
                totals[index] += net.numbers[entry + drawn]
            elif math.isnan(row[node]):
                mean, deviation, _ = predict(net, node, row)
                row[node] = mean + deviation * normal[index, node]
    return totals
