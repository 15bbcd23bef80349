import gc
from typing import Annotated, NamedTuple

import numba
import numpy as np

from pgm.core.jit.pointers import Floats, Shared, Shorts, caller, opener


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


def test_a_kernel_calls_a_function_by_address():
    signature = numba.float64(numba.int64, numba.float64)
    call, power = caller(signature), numba.cfunc(signature)(lambda n, x: x**n)
    assert numba.njit(lambda address: call(address, (3, 0.5)))(power.address) == 0.125
