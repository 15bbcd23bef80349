"""numba's compiler, less the work that it repeats or that kernels have no use for.

The shortcuts hold only while a kernel compiles, which is under numba's lock. Other code that uses
numba compiles as usual.
"""

import contextlib
import gc
from collections.abc import Iterator
from typing import Any

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import NativeLowering, NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

from pgm.core.jit.lowering import DirectLowering
from pgm.core.jit.narrowing import NarrowLayouts

_MOST_INLINED_BLOCKS = 60

_call_types: dict[Any, Any] = {}


class KernelCompiler(Compiler):
    """The `pipeline_class` of every kernel and helper."""

    def compile_extra(self, function: Any) -> Any:
        with (
            _replaced(self.state.targetctx.codegen(), "_library_class", _LazyLibrary),
            _replaced(types.Function, "get_call_type", _remembered_call_type),
            _no_collections(),
        ):
            return super().compile_extra(function)

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        instead = {
            InlineClosureLikes: NarrowLayouts,  # Kernels have no closures to inline.
            NopythonRewrites: _FuseArrays,
            NativeLowering: DirectLowering,
        }
        pipeline.passes = [(instead.get(own, own), purpose) for own, purpose in pipeline.passes]
        return [pipeline]


@register_pass(mutates_CFG=True, analysis_only=False)
class _FuseArrays(NopythonRewrites):
    """numba's pass, for the few functions that have arithmetic on whole arrays."""

    _name = "pgm_fuse_arrays"

    def run_pass(self, state: Any) -> bool:
        has_arithmetic = any(
            getattr(call, "op", None) == "binop" and isinstance(found.return_type, types.Array)
            for call, found in state.calltypes.items()
        )
        return has_arithmetic and super().run_pass(state)


@contextlib.contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    usual = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, usual)


@contextlib.contextmanager
def _no_collections() -> Iterator[None]:
    """Compiling makes millions of objects that last, which the collector would keep visiting."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _remembered_call_type(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    """numba would try dozens of templates again for each `+` and each index."""
    flags = ConfigStack().top()
    settings = flags.nrt, str(flags.fastmath), flags.error_model
    key = function, tuple(arguments), tuple(dict(keywords).items()), settings
    if key not in _call_types:
        found = types.BaseFunction.get_call_type(function, context, arguments, keywords)
        _call_types[key] = found, function.get_impl_key(found)
    found, implementation = _call_types[key]
    function._impl_keys[found.args] = implementation
    return found


class _LazyLibrary(JITCodeLibrary):
    """Code that is optimised and turned into machine code only when Python asks for it.

    Each caller gets its own copy of a helper, so the helper's own machine code would never run.
    """

    _is_emitted = False

    @classmethod
    def _unserialize(cls, codegen: Any, state: Any) -> Any:
        with _replaced(codegen, "_library_class", JITCodeLibrary):  # It is machine code already.
            return codegen.unserialize_library(state)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        # Reference counts must go early, or they keep loops from being optimised.
        if any(function.name == "NRT_decref" for function in module.functions):
            super()._optimize_functions(module)

    def _optimize_final_module(self) -> None:
        """Left to `_emit`."""

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def _emit(self) -> None:
        self._ensure_finalized()
        if not self._is_emitted:
            self._privatise_helpers()
            super()._optimize_final_module()
            super()._finalize_final_module()
            self._is_emitted = True

    def _privatise_helpers(self) -> None:
        """Let LLVM fit them to their callers, but not merge them all into one vast function."""
        for function in self.get_defined_functions():
            if function.linkage.name == "linkonce_odr" and function.name.startswith("_ZN"):
                function.linkage = "internal"
                is_forced = b"alwaysinline" in b" ".join(function.attributes)
                if len(list(function.blocks)) > _MOST_INLINED_BLOCKS and not is_forced:
                    function.add_function_attribute("noinline")

    def get_pointer_to_function(self, name: str) -> Any:
        if all(function.name != name for function in self.get_defined_functions()):
            return 0
        self._emit()
        return super().get_pointer_to_function(name)

    def serialize_using_object_code(self) -> Any:
        self._emit()
        return super().serialize_using_object_code()

    @property
    def codegen(self) -> Any:
        return self._codegen if self._is_emitted else _BeforeEmitting(self._codegen)


class _BeforeEmitting:
    """A code generator, as seen by a library that has no variables in memory yet."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: Any) -> None:
        """Only code that handles Python's objects reads its environment."""
