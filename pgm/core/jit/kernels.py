"""The one decorator for compiled loops."""

import functools
import sys
import zlib
from collections.abc import Callable
from numbers import Number
from pathlib import Path
from typing import Any, TypeVar, cast, get_origin

import numba
import numpy as np
from numba.core import event
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from pgm.core.jit.cache import cache_for
from pgm.core.jit.compiler import KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# In a kernel, widens a literal or a narrow integer, each of which would compile a callee again.
as_int = cast(Callable[[Any], int], np.int64)

_OPTIONS = {"error_model": "numpy", "pipeline_class": KernelCompiler}
_HELPER_OPTIONS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_OPTIONS}

# For each module with kernels, the other such modules whose code its kernels may contain.
_borrowed_modules: dict[str, frozenset[str]] = {}
_constants: dict[str, str] = {}  # of each such module, as they may come from any other
_c_functions: dict[Callable[..., Any], Any] = {}
_read_only_forms: set[tuple[Any, ...]] = set()


def kernel(function: Function) -> Function:
    """Compile `function` on first call, cache it on disk, and release the GIL while it runs.

    Division by zero gives inf or NaN, as in numpy. A kernel must not be recursive. It may call
    kernels of another module if that import is of the form `from module import name`.
    """
    return cast(Function, _compile(numba.njit, function, nogil=True, no_cfunc_wrapper=True))


def summing_kernel(function: Function) -> Function:
    """A `kernel` that may reorder and fuse arithmetic, so that its sums vectorise.

    It is for long sums. Short loops that also store are vectorised or not by where their arrays
    happen to lie, and the last digit would then differ from run to run.
    """
    flags = {"reassoc", "contract"}
    return cast(Function, _compile(numba.njit, function, nogil=True, fastmath=flags))


def helper(function: Function) -> Function:
    """A kernel that only other kernels call. With no Python wrapper, it compiles sooner."""
    _note_borrowed_modules(function)
    return cast(Function, numba.njit(function, **_HELPER_OPTIONS))


def bare_kernel(function: Function) -> Function:
    """A `kernel` that makes no array. Counting no references, it passes arrays around for free."""
    options = {"nogil": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, _compile(numba.njit, function, **options))


def bare_helper(function: Function) -> Function:
    """A `helper` for a `bare_kernel`."""
    _note_borrowed_modules(function)
    return cast(Function, numba.njit(function, **_HELPER_OPTIONS, _nrt=False))


def c_function(function: Callable[[int], Any], result: Any) -> int:
    """The address of `function` in C form, so that its callers need not be compiled with it."""
    if function not in _c_functions:  # If two threads race, both get the one that is kept.
        signature = (numba.int64,), result
        compiled = _compile(
            lambda own, pipeline_class, **options: CFunc(
                own, signature, {}, options, pipeline_class
            ),
            function,
        )
        compiled.compile()
        _c_functions.setdefault(function, compiled)
    return int(_c_functions[function].address)


def _compile(compiler: Callable[..., Any], function: Callable[..., Any], **options: Any) -> Any:
    # numba names a cache file after the function, and notices edits to that function's file only.
    borrowed = _note_borrowed_modules(function)
    constants = [_constants.get(name) for name in sorted({function.__module__, *borrowed})]
    checksum = zlib.crc32(repr(constants).encode(), _checksum(borrowed))
    function.__qualname__ = f"{function.__name__}_{checksum:08x}"
    compiled = compiler(function, **_OPTIONS, **options)
    compiled._cache = cache_for(function)
    returns = function.__annotations__.get("return")
    if isinstance(compiled, CPUDispatcher):
        compiled.__class__ = _TupleKernel if get_origin(returns) is tuple else _Kernel
    return compiled


class _Kernel(CPUDispatcher):
    """One compiled form serves arrays whether or not they are read-only, as pandas' often are.

    So a kernel must write only to arrays that were made for it.
    """

    def _compile_for_args(self, *arguments: Any) -> Any:
        kinds = [self.typeof_pyval(argument) for argument in arguments]
        if (writable := [*map(_writable, kinds)]) == kinds:
            return super()._compile_for_args(*arguments)
        entry = self.compile(tuple(writable))
        with global_compiler_lock:  # Listed twice, it would be ambiguous, and never be found again.
            if (key := (self, *kinds)) not in _read_only_forms:
                _read_only_forms.add(key)
                self._insert([kind._code for kind in kinds], entry, False)
        return entry


def _writable(kind: Any) -> Any:
    if isinstance(kind, numba.types.BaseTuple):
        named = getattr(kind, "instance_class", None)
        return numba.types.BaseTuple.from_types([*map(_writable, kind)], named)
    return kind.copy(readonly=False) if isinstance(kind, numba.types.Array) else kind


class _TupleKernel(_Kernel):
    """numba turns a Ctrl-C that arrives while it packs arrays into a tuple into a SystemError."""

    def __call__(self, *arguments: Any) -> Any:
        try:
            return super().__call__(*arguments)
        except SystemError as error:
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            raise cause or error from None


def _note_borrowed_modules(function: Callable[..., Any]) -> frozenset[str]:
    home = function.__module__
    if home not in _borrowed_modules:
        imported = {
            source.__module__
            for value in function.__globals__.values()
            if isinstance(value, CPUDispatcher)
            or (type(value).__module__.startswith("numba") and not isinstance(value, type))
            for source in (value, getattr(value, "layout", value))
        }
        ours = {name for name in imported if not name.startswith("numba")} - {home}
        _borrowed_modules[home] = frozenset(ours).union(
            *(_borrowed_modules.get(name, ()) for name in ours)
        )
        _constants[home] = _describe_constants(function.__globals__)
    return _borrowed_modules[home]


def _describe_constants(names: dict[str, Any]) -> str:
    """The numbers that a module's kernels may have built in, and the fields of its named tuples."""
    found = {
        name: getattr(value, "_fields", None) if isinstance(value, type) else value
        for name, value in names.items()
        if isinstance(value, type) or (name.isupper() and isinstance(value, Number))
    }
    return repr({name: value for name, value in found.items() if value is not None})


@functools.cache
def _checksum(modules: frozenset[str]) -> int:
    """Of their sources, and of this folder's, which decide how everything is compiled."""
    paths = sorted(Path(__file__).parent.glob("*.py"))
    paths += [Path(str(sys.modules[name].__file__)) for name in sorted(modules)]
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))


class _CompileNotice(event.Listener):
    """Explains the pause, once in a process, when a kernel is not in the cache."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__ in _borrowed_modules:
            self.said = True
            print("pgmkit is compiling for this machine; later runs skip this.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        """Nothing to add."""


event.register("numba:compile", _CompileNotice())
