"""Arrays by address, so that kernels compiled apart can share data through one integer.

A kernel takes the address of a list of the arrays' addresses, and sees each array as a bare
pointer. That makes calls cheap, and leaves no reference counts in loops that run for nanoseconds.
A single number is an array of length one.
"""

from collections.abc import Iterable
from typing import Annotated, Any, TypeAlias

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pgm.core.types import Array

Ints: TypeAlias = Annotated[Array, types.int64]
Floats: TypeAlias = Annotated[Array, types.float64]


def addresses(*groups: Iterable[Array]) -> Array:
    """The list whose own address the kernels take. The arrays must outlive its use."""
    return np.array([array.ctypes.data for group in groups for array in group], np.int64)


def opener(layout: Any, after: Any = None) -> Any:
    """What kernels call to see a NamedTuple of arrays, which may be listed `after` another."""
    n_before = len(after._fields) if after else 0
    fields = [types.CPointer(hint.__metadata__[0]) for hint in layout.__annotations__.values()]
    pointers = types.NamedTuple(fields, layout)

    def opened(typing_context: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            start = builder.add(arguments[0], context.get_constant(types.int64, 8 * n_before))
            struct = context.get_value_type(pointers)
            return builder.load(builder.inttoptr(start, struct.as_pointer()))

        return pointers(types.int64), generate

    return intrinsic(opened)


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


@intrinsic
def array_at(typing_context: Any, address: Any, shape: Any, dtype: Any) -> Any:
    """A view of the C-ordered array at `address`. The owner must keep that array alive."""
    n_axes = len(shape) if isinstance(shape, types.BaseTuple) else 1
    sizes = types.UniTuple(types.intp, n_axes) if n_axes > 1 else types.intp
    kind = types.Array(dtype.instance_type, n_axes, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, item = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
        lengths = cgutils.unpack_tuple(builder, arguments[1]) if n_axes > 1 else [arguments[1]]
        strides = [context.get_constant(types.intp, context.get_abi_sizeof(item))]
        for length in lengths[:0:-1]:
            strides.insert(0, builder.mul(strides[0], length))
        data = builder.inttoptr(arguments[0], item.as_pointer())
        layout = {"shape": lengths, "strides": strides, "itemsize": strides[-1]}
        context.populate_array(array, data=data, meminfo=None, **layout)
        return array._getvalue()

    return kind(types.int64, sizes, dtype), generate
