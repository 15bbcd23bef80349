"""The compiler's shortcuts change no result, and leave other users of numba alone."""

import gc
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.errors import TypingError

from pgm.core.jit.compiler import KernelCompiler
from pgm.core.jit.kernels import helper
from pgm.core.jit.pointers import Floats, Shared, opener

compiled = numba.njit(pipeline_class=KernelCompiler)


class Line(NamedTuple):
    slope: float
    size: int
    values: Floats


line_at = opener(Line)


@helper
def last_value(line):
    return line.values[line.size - 1]


def opened_fields(function):
    kinds = function.overloads[function.signatures[0]].type_annotation.typemap.values()
    return {own.fields for own in kinds if isinstance(own, types.BaseNamedTuple)}


def test_a_function_opens_only_the_fields_that_it_reads():
    @compiled
    def scaled(address):
        line = line_at(address)
        return line.slope * line.values[1]

    line = Shared(Line(2.0, 3, [5, 7, 11]))
    assert scaled(line.address) == 14
    assert opened_fields(scaled) == {("slope", "values")}


def test_a_layout_that_is_passed_on_or_rebound_stays_whole():
    @compiled
    def passes_on(address):
        line = line_at(address)
        return line.slope * last_value(line)

    @compiled
    def rebinds(address, other):
        line = line_at(address)
        slope = line.slope
        if slope > 0:
            line = line_at(other)
        return slope * line.size

    one, other = Shared(Line(2.0, 3, [5, 7, 11])), Shared(Line(1.0, 4, np.ones(4)))
    assert (passes_on(one.address), rebinds(one.address, other.address)) == (22, 8)
    assert opened_fields(passes_on) == opened_fields(rebinds) == {Line._fields}


@pytest.mark.parametrize(("dtype", "order"), [(bool, "C"), (np.int16, "C"), (float, "F")])
def test_elements_are_read_and_written_as_numpy_does(dtype, order):
    def shuffle(cube, places):
        cube[-1, places[0], np.uint8(3)] = cube[np.uint64(0), -2, places[-1]]
        cube[1, 0, -3] = 7.9
        cube[0, 1][-1] = cube[places[1], 2, 0]
        return cube[-2, -1, -1]

    cube = (np.arange(24).reshape(2, 3, 4) % 5).astype(dtype, order)
    copy, places = cube.copy(), np.array([-2, 1, -1], np.int8)
    assert compiled(shuffle)(cube, places) == shuffle(copy, places)
    assert (cube == copy).all()


def test_indices_are_still_checked_on_request():
    with pytest.raises(IndexError):
        numba.njit(lambda own: own[2], pipeline_class=KernelCompiler, boundscheck=True)(np.ones(2))


def test_an_array_that_is_read_from_a_tuple_keeps_its_count_of_references():
    @compiled
    def values_of(size):
        line = Line(1.0, size, np.ones(size))
        return line.values if size else line.values[:0]

    found = values_of(3)
    assert found.tolist() == [1, 1, 1] and found.base.refcount == 1


def test_a_helper_has_no_machine_code_of_its_own_and_any_caller_may_use_it():
    @helper
    def larger(one, other):
        return max(np.zeros(2)[0] + one, other)

    assert compiled(lambda: larger(1.0, 2.0))() == 2
    (result,) = larger.overloads.values()
    assert result.library._compiled_object is None
    assert numba.njit(lambda: larger(4.0, 3.0) + np.zeros(2)[0])() == 4


def test_numba_and_the_collector_are_as_they_were_after_a_failure():
    with pytest.raises(TypingError):
        compiled(lambda number: number.nothing)(1)
    plain = numba.njit(lambda number: number + 1)
    assert plain(1) == 2 and gc.isenabled()
    assert type(plain.overloads[plain.signatures[0]].library) is JITCodeLibrary
    assert types.Function.get_call_type is types.BaseFunction.get_call_type
