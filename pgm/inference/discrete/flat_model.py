"""A discrete model as flat arrays. Variables and states are numbers here."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pgm.core.jit.pointers import addresses
from pgm.core.types import Array
from pgm.inference.discrete.layouts import Tables

MOST_STATES = np.iinfo(np.int16).max  # Batches of rows are held as 16-bit codes.
SAFE_SPREAD = 1e-280

LogFactor = tuple[list[int], Array]  # its variables, and its logarithms with an axis for each


class FlatModel:
    """Factors over numbered variables. It never changes, so threads can share it."""

    def __init__(
        self,
        sizes: Sequence[int],
        scopes: Sequence[Sequence[int]],
        arrays: Sequence[Array],
        directed: bool,
    ) -> None:
        self.sizes = list(sizes)
        self.scopes, self.arrays = scopes, arrays
        self.directed = directed
        self.state_start: list[int] = starts_of(sizes).tolist()
        values = np.concatenate([np.empty(0), *(array.ravel() for array in arrays)])
        value_start = starts_of([array.size for array in arrays])
        scope = np.array([variable for own in scopes for variable in own], np.int64)
        owners = np.repeat(np.arange(len(scopes)), [len(own) for own in scopes])
        has_zeros = np.logical_or.reduceat(values == 0, value_start[:-1])
        can_fail = np.zeros(self.state_start[-1], np.int64)
        for child in np.flatnonzero(has_zeros & directed).tolist():
            rows = arrays[child].reshape(-1, sizes[child])
            can_fail[self.states_of(child)] = ~rows.all(axis=0)
        self.tables = Tables(
            n_variables=np.array([len(sizes)], np.int64),
            n_factors=np.array([len(scopes)], np.int64),
            directed=np.array([directed], np.int64),
            sizes=np.array(sizes, np.int64),
            state_start=starts_of(sizes),
            scope_start=starts_of([len(own) for own in scopes]),
            scope=scope,
            strides=np.array([step for array in arrays for step in strides_of(array)], np.int64),
            value_start=value_start,
            values=values,
            spreads=spreads_of(values, value_start[:-1]),
            has_zeros=has_zeros.astype(np.int64),
            can_fail=can_fail,
            user_start=starts_of(np.bincount(scope, minlength=len(sizes))),
            users=owners[np.argsort(scope, kind="stable")].astype(np.int64),
        )
        self._addresses = addresses(self.tables)
        self.address: int = self._addresses.ctypes.data

    @classmethod
    def of_logs(
        cls, sizes: Sequence[int], factors: Sequence[LogFactor]
    ) -> tuple["FlatModel", float]:
        """An undirected model whose factors peak at 1, and the log of the scale taken out."""
        peaks = [float(logs.max()) for _, logs in factors]
        arrays, in_logs = [], []
        for (_, logs), peak in zip(factors, peaks, strict=True):
            logs = logs - (peak if peak > -math.inf else 0)
            in_logs.append(logs.min(initial=0, where=logs > -math.inf) < math.log(SAFE_SPREAD))
            arrays.append(logs if in_logs[-1] else np.exp(logs))
        model = cls(sizes, [scope for scope, _ in factors], arrays, False)
        model.tables.spreads[np.flatnonzero(in_logs)] = 0
        return model, math.fsum(peaks)

    def states_of(self, variable: int) -> slice:
        """A variable's part of an array that has an entry per state."""
        return slice(self.state_start[variable], self.state_start[variable + 1])

    @cached_property
    def couplings(self) -> Array:
        """Each factor's least entry over its greatest."""
        values, starts = self.tables.values, self.tables.value_start[:-1]
        greatest = np.maximum.reduceat(values, starts)
        return np.minimum.reduceat(values, starts) / np.where(greatest > 0, greatest, 1.0)

    def __reduce__(self) -> str:
        raise TypeError("A FlatModel holds addresses in this process. Send its network instead.")


def aligned(factor: LogFactor, scope: Sequence[int]) -> Array:
    """A factor's logarithms, ready to broadcast against a table over `scope`."""
    own, logs = factor
    shape = [logs.shape[own.index(variable)] if variable in own else 1 for variable in scope]
    return logs.transpose(np.argsort([scope.index(variable) for variable in own])).reshape(shape)


def spreads_of(values: Array, starts: Array) -> Array:
    """For each run of values, the least over the greatest among 1 and its positive entries.

    A product of tables has a spread no smaller than the product of theirs, so it is known
    beforehand whether any entry could underflow or overflow.
    """
    least = np.minimum.reduceat(np.where(values > 0, values, 1.0), starts).clip(max=1.0)
    return np.maximum(least / np.maximum.reduceat(values, starts).clip(min=1.0), 1e-300)


def starts_of(lengths: Sequence[int] | Array) -> Array:
    """Where runs of these lengths begin, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def strides_of(array: Array) -> list[int]:
    """The cells between neighbours along each axis, once the array is flat."""
    strides, size = [], array.size
    for length in array.shape:
        size //= length
        strides.append(size)
    return strides
