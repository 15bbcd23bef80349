"""A compiler pass by which a function opens only those fields of a layout that it reads.

The machine code is the same, but numba need not carry a tuple of fifty fields through each line.
"""

from collections import defaultdict
from typing import Any

from numba.core import ir
from numba.core.compiler_machinery import FunctionPass, register_pass


@register_pass(mutates_CFG=False, analysis_only=False)
class NarrowLayouts(FunctionPass):
    """Replaces each `opener` with its `narrowed` form, unless the layout is used as a whole."""

    _name = "pgm_narrow_layouts"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        assignments, uses = [], defaultdict(list)
        for block in state.func_ir.blocks.values():
            assignments += block.find_insts(ir.Assign)
            for statement in block.body:
                for variable in statement.list_vars():
                    uses[variable.name].append(statement)
        for named in assignments:
            if isinstance(named.value, ir.Global) and hasattr(named.value.value, "narrowed"):
                call = uses[named.target.name][-1]
                is_call = getattr(getattr(call, "value", None), "func", None) == named.target
                if is_call and (fields := _fields_read(call, uses)):
                    named.value.value = named.value.value.narrowed(fields)
        state.typingctx.refresh()  # for the new openers
        return True


def _fields_read(assignment: Any, uses: dict[str, list[Any]]) -> frozenset[str] | None:
    """The attributes read from the variable assigned. None if anything else is done with it."""
    fields: frozenset[str] = frozenset()
    for use in uses[assignment.target.name]:
        if use is assignment:
            continue
        if not isinstance(use, ir.Assign) or use.target.name == assignment.target.name:
            return None
        if isinstance(use.value, ir.Expr) and use.value.op == "getattr":
            fields |= {use.value.attr}
        elif isinstance(use.value, ir.Var) and (more := _fields_read(use, uses)):
            fields |= more
        else:
            return None
    return fields
