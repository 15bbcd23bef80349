"""A compiler pass that reads one field or element without copying the tuple or array around it.

numba moves the whole record for each access, and LLVM then spends long in undoing that.
"""

from typing import Any

from numba.core import cgutils, types
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.np.arrayobj import load_item, store_item


class _Lower(Lower):
    def lower_expr(self, result: Any, expression: Any) -> Any:
        if expression.op == "getattr":
            name = expression.value.name
            kind = self.typeof(name)
            if isinstance(kind, types.BaseNamedTuple) and expression.attr in kind.fields:
                place = kind.fields.index(expression.attr)
                field = self._field(name, place)
                self.incref(kind[place], field)
                return self.context.cast(self.builder, field, kind[place], result)
        return super().lower_expr(result, expression)

    def lower_getitem(
        self, result: Any, expression: Any, array: Any, index: Any, signature: Any
    ) -> Any:
        if (pointer := self._element(array, index)) is None:
            return super().lower_getitem(result, expression, array, index, signature)
        kind = self.typeof(array.name)
        element = load_item(self.context, self.builder, kind, pointer)
        return self.context.cast(self.builder, element, kind.dtype, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (pointer := self._element(array, index)) is None:
            return super().lower_setitem(array, index, value, signature)
        kind, element = self.typeof(array.name), self.loadvar(value.name)
        element = self.context.cast(self.builder, element, self.typeof(value.name), kind.dtype)
        return store_item(self.context, self.builder, kind, element, pointer)

    def _field(self, name: str, place: int) -> Any:
        if name in self._blk_local_varmap:  # It is a value, and not in memory.
            return self.builder.extract_value(self.loadvar(name), place)
        return self.builder.load(cgutils.gep_inbounds(self.builder, self.getvar(name), 0, place))

    def _element(self, array: Any, index: Any) -> Any:
        """A pointer to one number of a contiguous array. None for any other kind of indexing."""
        context, builder = self.context, self.builder
        kind, indexed_by = self.typeof(array.name), self.typeof(index.name)
        is_tuple = isinstance(indexed_by, types.BaseTuple)
        kinds = list(indexed_by) if is_tuple else [indexed_by]
        if (
            context.enable_boundscheck
            or not kinds
            or type(kind) is not types.Array
            or (kind.layout, kind.ndim) != ("C", len(kinds))
            or not isinstance(kind.dtype, types.Number | types.Boolean)
            or not all(isinstance(own, types.Integer) for own in kinds)
        ):
            return None
        place_of = context.data_model_manager[kind].get_field_position
        shape = cgutils.unpack_tuple(builder, self._field(array.name, place_of("shape")))
        given, offset = self.loadvar(index.name), None
        places = cgutils.unpack_tuple(builder, given) if is_tuple else [given]
        for place, own, length in zip(places, kinds, shape, strict=True):
            place = context.cast(builder, place, own, types.intp if own.signed else types.uintp)
            if own.signed:  # A negative index counts from the end.
                from_end = builder.add(place, length)
                place = builder.select(cgutils.is_neg_int(builder, place), from_end, place)
            offset = place if offset is None else builder.add(builder.mul(offset, length), place)
        return builder.gep(self._field(array.name, place_of("data")), [offset])


@register_pass(mutates_CFG=True, analysis_only=False)
class DirectLowering(NativeLowering):
    """numba's pass, with shorter code for fields and elements."""

    _name = "pgm_direct_lowering"
    lowering_class = _Lower
