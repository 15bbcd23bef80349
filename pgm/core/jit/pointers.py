"""Arrays and functions by address, so that kernels compiled apart can share them.

A layout is a NamedTuple of typed arrays and numbers. Python lists one word for each field, and a
kernel opens that list from its address. It sees an array as a bare pointer, which makes calls cheap
and leaves no reference counts in loops that run for nanoseconds. To see a shape, name the fields
that hold the lengths, as in `Annotated[Floats, "n_rows", "n_columns"]`. An `int` or a `float` is
copied, so a number that changes is an array of length one.
"""

import collections
import functools
import operator
import struct
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

from pgm.core.types import Array

Ints: TypeAlias = Annotated[Array, types.int64]
Shorts: TypeAlias = Annotated[Array, types.int16]
Words: TypeAlias = Annotated[Array, types.uint64]
Floats: TypeAlias = Annotated[Array, types.float64]

Layout = TypeVar("Layout", bound=NamedTuple)

_NUMBERS = {int: types.int64, float: types.float64}


def addresses(*groups: Iterable[Any]) -> Array:
    """The list whose own address the kernels take. The arrays must outlive its use."""
    return np.array([_word(field) for group in groups for field in group], np.int64)


def _word(field: Array | float) -> int:
    if isinstance(field, np.ndarray):
        return field.ctypes.data
    return field if isinstance(field, int) else struct.unpack("q", struct.pack("d", field))[0]


class Shared(Generic[Layout]):
    """A layout's `fields` in their declared types, at an `address` that lasts as long as this does.

    `owners` are kept too: they hold whatever other addresses the fields give.
    """

    def __init__(self, fields: Layout, *owners: object) -> None:
        self.fields: Layout = fields._make(map(operator.call, _converters(type(fields)), fields))
        self._words, self._owners = addresses(self.fields), owners
        self.address: int = self._words.ctypes.data


@functools.cache
def _converters(layout: Any) -> list[Callable[[Any], Any]]:
    return [
        hint
        if hint in _NUMBERS
        else functools.partial(np.asarray, dtype=np.dtype(hint.__metadata__[0].name), order="C")
        for hint in layout.__annotations__.values()
    ]


def _field_type(hint: Any) -> Any:
    if hint in _NUMBERS:
        return _NUMBERS[hint]
    element, *axes = hint.__metadata__
    return types.Array(element, len(axes), "C") if axes else types.CPointer(element)


def opener(layout: Any, after: Any = None) -> Any:
    """What kernels call to see a layout at an address. It may be listed `after` another."""
    return _opener(layout, len(after._fields) if after else 0, frozenset(layout._fields))


@functools.cache
def _opener(layout: Any, n_before: int, wanted: frozenset[str]) -> Any:
    names = tuple(name for name in layout._fields if name in wanted)
    shown = layout if names == layout._fields else collections.namedtuple(layout.__name__, names)
    opened_type = types.NamedTuple(
        [_field_type(layout.__annotations__[own]) for own in names], shown
    )

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = builder.inttoptr(arguments[0], ir.IntType(64).as_pointer())

        def load(name: str, kind: Any) -> Any:
            word = cgutils.gep(builder, words, n_before + layout._fields.index(name))
            return builder.load(builder.bitcast(word, context.get_value_type(kind).as_pointer()))

        def field(name: str, kind: Any) -> Any:
            if not isinstance(kind, types.Array):
                return load(name, kind)
            _, *axes = layout.__annotations__[name].__metadata__
            shape = [load(axis, types.int64) for axis in axes]
            strides = [context.get_constant(types.intp, kind.dtype.bitwidth // 8)]
            for length in shape[:0:-1]:
                strides.insert(0, builder.mul(strides[0], length))
            view, data = context.make_array(kind)(context, builder), types.CPointer(kind.dtype)
            sizes = {"shape": shape, "strides": strides, "itemsize": strides[-1]}
            context.populate_array(view, data=load(name, data), meminfo=None, **sizes)
            return view._getvalue()

        return context.make_tuple(builder, opened_type, [*map(field, names, opened_type)])

    opened = intrinsic(lambda typing_context, address: (opened_type(types.int64), generate))
    opened.layout = layout  # so that an edit to the layout's file compiles its readers again
    opened.narrowed = functools.partial(_opener, layout, n_before)
    return opened


@intrinsic
def address_of(typing_context: Any, fields: Any) -> Any:
    """In a kernel, the address of a layout made there. It lasts until that kernel returns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words, hints = [], fields.instance_class.__annotations__.values()
        for word, kind, hint in zip(
            cgutils.unpack_tuple(builder, arguments[0]), fields, hints, strict=True
        ):
            if isinstance(kind, types.Array):
                word = context.make_array(kind)(context, builder, word).data
            words.append(
                context.cast(builder, word, kind, _NUMBERS[hint]) if hint in _NUMBERS else word
            )
        listed = cgutils.alloca_once_value(builder, cgutils.pack_struct(builder, words))
        return builder.ptrtoint(listed, ir.IntType(64))

    return types.int64(fields), generate


def caller(result: Any) -> Any:
    """What kernels call to run the `c_function` at one address on the layout at another."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(context.get_value_type(result), [ir.IntType(64)])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), [arguments[1]])

    return intrinsic(
        lambda typing_context, function, layout: (result(types.int64, types.int64), generate)
    )


@functools.cache
def kernel_address(kernel: Any, signature: Any) -> int:
    """Where a `kernel_caller` finds the kernel's machine code."""
    kernel.compile(signature.args)
    compiled = kernel.overloads[signature.args]
    assert compiled.signature == signature
    with global_compiler_lock:
        return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def kernel_caller(signature: Any) -> Any:
    """What kernels call with a `kernel_address` and a tuple of arguments.

    Calling a large kernel by its name would compile it again inside each caller.
    """
    result, kinds = signature.return_type, signature.args

    def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
        convention, arguments = context.call_conv, cgutils.unpack_tuple(builder, given[1])
        code = builder.inttoptr(given[0], convention.get_function_type(result, kinds).as_pointer())
        status, found = convention.call_function(builder, code, result, kinds, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return found

    typed = result(types.int64, types.Tuple(kinds))
    return intrinsic(lambda typing_context, address, arguments: (typed, generate))


@intrinsic
def floats_from(typing_context: Any, floats: Any, start: Any) -> Any:
    """`floats[start:]` for a bare pointer, or for the address of an array."""
    result = types.CPointer(types.float64)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        base = arguments[0]
        if floats != result:
            base = builder.inttoptr(base, context.get_value_type(result))
        return builder.gep(base, [arguments[1]])

    return result(floats, types.int64), generate
