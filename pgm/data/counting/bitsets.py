"""Sets of rows as bits: the vector instructions that counting rests on.

A bitset is a run of uint64 words inside a flat array, named by the array and its first word. Runs
are a multiple of `LANES` words long. LLVM lowers these vectors to whatever the processor has.
"""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pgm.core.types import Array

LANES = 8
ROWS_PER_VECTOR = 64 * LANES
BLOCK_WORDS = 256  # The bitsets of a block's rows stay in the processor's cache.
GROUP, COUNT_BITS = 4, 16  # This many counts of a block's rows share a word.

_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, LANES)


def aligned_words(n_words: int) -> Array:
    """Uninitialised words that start on a cache line."""
    spare = np.empty(n_words + LANES, np.uint64)
    first = -spare.ctypes.data // 8 % LANES
    return spare[first : first + n_words]


@intrinsic
def matching_word(typing_context: Any, codes: Any, start: Any, state: Any) -> Any:
    """The word whose bits say which of the 64 int16 codes from `start` equal `state`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(16), 64)
        first = _element(context, builder, signature, arguments, 0)
        found = builder.load(builder.bitcast(first, vector.as_pointer()), align=2)
        lane_zero = ir.IntType(32)(0)
        wanted = builder.insert_element(vector(None), arguments[2], lane_zero)
        wanted = builder.shuffle_vector(wanted, wanted, ir.VectorType(ir.IntType(32), 64)(None))
        return builder.bitcast(builder.icmp_signed("==", found, wanted), _WORD)

    return types.uint64(codes, types.int64, types.int16), generate


@intrinsic
def count_common(
    typing_context: Any, left: Any, left_at: Any, right: Any, right_at: Any, n_words: Any
) -> Any:
    """The number of rows in both bitsets."""
    return types.int64(left, types.int64, right, types.int64, types.int64), _generate_intersection


@intrinsic
def count_group(
    typing_context: Any, group: Any, group_at: Any, right: Any, right_at: Any, n_words: Any
) -> Any:
    """`count_common` for `GROUP` bitsets that lie `BLOCK_WORDS` apart, with `right` read once.

    The counts take `COUNT_BITS` each, with the first lowest.
    """
    index = types.int64
    return index(group, index, right, index, index), partial(_generate_intersection, n_left=GROUP)


@intrinsic
def intersect(
    typing_context: Any,
    left: Any,
    left_at: Any,
    right: Any,
    right_at: Any,
    result: Any,
    result_at: Any,
    n_words: Any,
) -> Any:
    """Store the rows in both bitsets in `result`, and return their number."""
    index = types.int64
    return index(left, index, right, index, result, index, index), _generate_intersection


def _generate_intersection(
    context: Any, builder: Any, signature: Any, arguments: Any, n_left: int = 1
) -> Any:
    left, right, *results = (
        builder.bitcast(_element(context, builder, signature, arguments, at), _VECTOR.as_pointer())
        for at in range(0, len(arguments) - 1, 2)
    )
    totals = [cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in range(n_left)]
    with cgutils.for_range(builder, builder.udiv(arguments[-1], _WORD(LANES))) as loop:
        shared = builder.load(builder.gep(right, [loop.index]), align=8)
        for place, total in enumerate(totals):
            at = builder.add(loop.index, _WORD(place * BLOCK_WORDS // LANES))
            both = builder.and_(builder.load(builder.gep(left, [at]), align=8), shared)
            for result in results:
                builder.store(both, builder.gep(result, [loop.index]), align=8)
            counts = _call_llvm(builder, "ctpop", _VECTOR, both)
            builder.store(builder.add(builder.load(total), counts), total)
    packed = _VECTOR(None)
    for place, total in enumerate(totals):
        shift = _VECTOR([place * COUNT_BITS] * LANES)
        packed = builder.or_(packed, builder.shl(builder.load(total), shift))
    return _call_llvm(builder, "vector.reduce.add", _WORD, packed)


def _element(context: Any, builder: Any, signature: Any, arguments: Any, at: int) -> Any:
    """A pointer into argument `at`, an array or a bare pointer, at the index that follows it."""
    start = arguments[at]
    if isinstance(signature.args[at], types.Array):
        start = context.make_array(signature.args[at])(context, builder, start).data
    return builder.gep(start, [arguments[at + 1]])


def _call_llvm(builder: Any, name: str, result: Any, vector: Any) -> Any:
    kind = ir.FunctionType(result, [_VECTOR])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}i64")
    return builder.call(function, [vector])
