"""From named CPDs or factors to the numbered tables that the engines work on.

Variables are numbered by name, so that no tie and no draw depends on the order they came in.
"""

import math
from collections.abc import Mapping, Sequence

from pgm.core.errors import TooLarge
from pgm.core.labels import sort_key
from pgm.core.types import Array, Label, Name
from pgm.factors.factor import Factor
from pgm.factors.noisy import NoisyMAX
from pgm.factors.tabular import CPD
from pgm.graphs.dags import topological_order
from pgm.inference.discrete.flat_model import MOST_STATES, FlatModel

_LARGEST_NOISY_TABLE = 1024


def flatten_cpds(cpds: Mapping[Name, CPD]) -> tuple[FlatModel, dict[Name, int]]:
    """The model and each variable's number. A large noisy-MAX becomes a chain of unnamed ones."""
    numbers: dict[Name, int] = {}
    scopes: list[list[int]] = []
    arrays: list[Array] = []
    for name in topological_order(
        {name: cpds[name].parents for name in sorted(cpds, key=sort_key)}
    ):
        cpd = cpds[name]
        _check_size(name, cpd.states)
        parents = [numbers[parent] for parent in cpd.parents]
        if isinstance(cpd, NoisyMAX) and is_chained(cpd):
            scopes.append([len(scopes)])
            arrays += [cpd.leak, *cpd.links()]
            for parent in parents:
                scopes.append([len(scopes) - 1, parent, len(scopes)])
        else:
            scopes.append([*parents, len(scopes)])
            arrays.append(cpd.values)
        numbers[name] = len(scopes) - 1
    return FlatModel([array.shape[-1] for array in arrays], scopes, arrays, True), numbers


def is_chained(cpd: CPD) -> bool:
    """Whether the engines see a chain of small tables in place of this CPD's one."""
    size = math.prod(map(len, cpd.parent_states or ())) * len(cpd.states)
    return isinstance(cpd, NoisyMAX) and size > _LARGEST_NOISY_TABLE


def flatten_factors(
    factors: Sequence[Factor], states: Mapping[Name, tuple[Label, ...]]
) -> tuple[FlatModel, dict[Name, int]]:
    """The model and each variable's number."""
    numbers = {name: number for number, name in enumerate(sorted(states, key=sort_key))}
    for name in numbers:
        _check_size(name, states[name])
    scopes = [[numbers[name] for name in factor.variables] for factor in factors]
    arrays = [factor.aligned({name: states[name] for name in factor.states}) for factor in factors]
    return FlatModel([len(states[name]) for name in numbers], scopes, arrays, False), numbers


def _check_size(name: Name, states: Sequence[Label]) -> None:
    if len(states) > MOST_STATES:
        raise TooLarge(f"{name!r} has over {MOST_STATES} states. Pool them or leave it out.")
