import gc
from typing import Annotated, NamedTuple

import numba
import numpy as np
import pytest

from pgm.core.jit.compiler import KernelCompiler
from pgm.core.jit.pointers import (
    Floats,
    Shared,
    Shorts,
    address_of,
    caller,
    kernel_address,
    kernel_caller,
    opener,
)


class Layout(NamedTuple):
    n_rows: int
    n_columns: int
    scale: float
    grid: Annotated[Shorts, "n_rows", "n_columns"]
    sums: Floats


layout_at = opener(Layout)


def test_a_kernel_sees_the_declared_types_and_shapes():
    @numba.njit
    def add_rows(address):
        own = layout_at(address)
        for row in range(len(own.grid)):
            own.sums[row] = own.scale * own.grid[row].sum()

    grid = np.arange(6).reshape(3, 2).T  # neither int16 nor contiguous
    shared = Shared(Layout(np.int8(2), 3, 2, grid, np.zeros(2)))
    gc.collect()
    add_rows(shared.address)
    assert shared.fields.sums.tolist() == (2 * grid.sum(axis=1)).tolist()


def test_a_kernel_hands_a_layout_to_a_function_at_an_address():
    call = caller(numba.float64)

    @numba.cfunc("float64(int64)")
    def corner(address):
        own = layout_at(address)
        return own.scale * own.grid[1, 2] + own.sums[1]

    @numba.njit
    def run(function, grid, sums):
        return call(function, address_of(Layout(2, 3, 10, grid, sums)))

    assert run(corner.address, np.arange(6, dtype=np.int16), np.array([0, 0.5])) == 50.5


def test_a_kernel_calls_another_by_address_and_passes_on_its_errors():
    signature = numba.float64[::1](numba.float64[::1], numba.int64)
    call = kernel_caller(signature)

    @numba.njit(pipeline_class=KernelCompiler)
    def repeated(values, n):
        return np.full(n, values[0])

    @numba.njit
    def outer(address, values, n):
        return call(address, (values, n))

    address = kernel_address(repeated, signature)
    found = outer(address, np.array([2.0]), 3)
    assert found.tolist() == [2, 2, 2] and found.base.refcount == 1
    with pytest.raises(ValueError, match="negative"):
        outer(address, np.ones(1), -1)
