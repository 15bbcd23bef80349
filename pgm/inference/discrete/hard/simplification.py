"""Using a question's zeros: dropping impossible states, and the axes that then do not matter."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgm.core.types import Array
from pgm.inference.discrete.flat_model import LogFactor
from pgm.inference.evidence import ZeroProbability


class Simplified(NamedTuple):
    """The same product, over fewer states."""

    states: dict[int, Array]  # for each variable, those that are left
    factors: list[LogFactor]
    log_constant: float


def simplified(factors: Sequence[LogFactor]) -> Simplified:
    """Raises `ZeroProbability` if the zeros alone rule everything out."""
    states = _supported_states(factors)
    kept, constants = [], []
    for scope, logs in factors:
        logs, varying = _restricted(scope, logs, states), list(scope)
        for axis in reversed(range(len(scope))):
            by_state = np.moveaxis(logs, axis, 0)
            if by_state.flat[-1] == by_state[0].flat[-1] and (by_state == by_state[0]).all():
                logs = by_state[0, ...]
                del varying[axis]
        if varying:
            kept.append((varying, logs))
        else:
            constants.append(float(logs))
    if -math.inf in constants:
        raise ZeroProbability
    return Simplified(states, kept, math.fsum(constants))


def _supported_states(factors: Sequence[LogFactor]) -> dict[int, Array]:
    """Arc consistency: a state stays while every factor has a positive entry for it."""
    states: dict[int, Array] = {}
    constraints: dict[int, list[int]] = defaultdict(list)
    waiting = set()
    for number, (scope, logs) in enumerate(factors):
        states.update(zip(scope, map(np.arange, logs.shape), strict=True))
        if logs.min() == -math.inf:
            waiting.add(number)
            for variable in scope:
                constraints[variable].append(number)
    while waiting:
        scope, logs = factors[number := waiting.pop()]
        is_allowed = _restricted(scope, logs, states) > -math.inf
        if not is_allowed.any():
            raise ZeroProbability
        for variable in scope:
            by_state = is_allowed.reshape(len(states[variable]), -1)
            is_supported, is_allowed = by_state.any(axis=1), np.asarray(by_state.any(axis=0))
            if not is_supported.all():
                states[variable] = states[variable][is_supported]
                waiting.update(own for own in constraints[variable] if own != number)
    return states


def _restricted(scope: Sequence[int], logs: Array, states: dict[int, Array]) -> Array:
    for axis, variable in enumerate(scope):
        if len(states[variable]) < logs.shape[axis]:
            logs = logs.take(states[variable], axis)
    return logs
