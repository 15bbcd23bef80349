"""Telling whether a learner is the one that wrote some results, by its code and its values."""

import dis
import functools
import hashlib
import importlib.util
import os
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = (Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1])

# A learner may count its calls, or fill a cache. What it does to itself makes it no other learner.
_origins: dict[str, str] = {}


def digest(*parts: Any) -> str:
    """A short text that stands for these plain values."""
    # The letter keeps a spreadsheet from reading it as a number.
    return "t" + hashlib.sha256(repr(parts).encode()).hexdigest()[:15]


@contextmanager
def fingerprints(learners: dict[str, Any]) -> Iterator[dict[str, str]]:
    """Yield a digest of each learner, for a block in which they run."""
    found = {name: _fingerprint(learner) for name, learner in learners.items()}
    found = {name: _origins.get(own, own) for name, own in found.items()}
    try:
        yield found
    finally:
        _origins.update({_fingerprint(learners[name]): own for name, own in found.items()})


def _fingerprint(learner: Any) -> str:
    seen: dict[int, tuple[Any, str]] = {}  # Holding each value keeps its id from being used again.

    def of(value: Any) -> str:
        if value is None or type(value) in (bool, int, float, str, bytes):
            return digest(value)
        if isinstance(value, set | frozenset):
            return digest("set", *sorted(map(of, value)))
        if id(value) not in seen:
            seen[id(value)] = value, "cycle"
            seen[id(value)] = value, digest(type(value).__name__, *map(of, _parts(value)))
        return seen[id(value)][1]

    try:
        return of(learner)
    except RecursionError:
        return digest(uuid.uuid4())  # What cannot be known again is run again.


def _parts(value: Any) -> list[Any]:
    """The values on which this one's behaviour rests. A library's code is known by its name."""
    if type(value) in (list, tuple, dict):
        return list(value.items() if isinstance(value, dict) else value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, property | functools.cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if isinstance(value, ModuleType):
        return [value.__name__] if _is_library(value.__name__) else _attributes(value)
    if isinstance(value, type):
        is_named = _is_library(value.__module__)
        return [value.__qualname__, *([] if is_named else [value.__bases__, _attributes(value)])]
    try:
        state = value.__reduce_ex__(4)  # what pickle would keep
    except Exception:  # A lock or a file has none, and an object may refuse in any way.
        state = None
    if isinstance(state, tuple):
        return [
            list(part) if isinstance(part, Iterator) else _without_caches(part, type(value))
            for part in state
        ]
    return [state, type(value), getattr(value, "__wrapped__", None), _attributes(value)]


def _function_parts(function: FunctionType) -> list[Any]:
    cells = [_contents(cell) for cell in function.__closure__ or ()]
    if _is_library(function.__globals__.get("__name__", "")):
        return [function.__module__, function.__qualname__, cells]
    codes = [function.__code__]
    for code in codes:
        codes += [own for own in code.co_consts if isinstance(own, CodeType)]
    used = [own for code in codes for own in _used_by(code, function.__globals__)]
    defaults = function.__defaults__, function.__kwdefaults__
    return [function.__code__, defaults, cells, used, _attributes(function)]


def _used_by(code: CodeType, scope: dict[str, Any]) -> Iterator[Any]:
    """The variables and modules that some code names, and the settings that it looks up."""
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield scope.get(step.argval)
        elif step.opname == "IMPORT_NAME":
            # The import may be a relative one.
            names = step.argval, scope.get("__package__") or ""
            yield [_package_parts(name.partition(".")[0]) for name in names]
    if {"environ", "getenv"} & set(code.co_names):
        yield [os.environ.get(own) for own in code.co_consts if isinstance(own, str)]
    if "argv" in code.co_names:
        yield sys.argv


def _package_parts(name: str) -> list[Any]:
    """The user's package that a function imports. Its files are read, as importing runs them."""
    try:
        spec = importlib.util.find_spec(name) if name else None
    except ValueError:  # The script itself has no spec.
        spec = None
    if spec is None or not (places := _own_places(spec)):
        return []
    files = (
        file for own in places for file in (sorted(own.rglob("*.py")) if own.is_dir() else [own])
    )
    return [sys.modules.get(name), *(file.read_bytes() for file in files if file.is_file())]


def _without_caches(state: Any, kind: type) -> Any:
    """A network or a graph that has been looked at is still the same one."""
    if type(state) is not dict or not _is_library(kind.__module__):
        return state
    return {
        name: own
        for name, own in state.items()
        if not isinstance(getattr(kind, str(name), None), functools.cached_property)
    }


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # The variable has no value yet.
        return None


def _attributes(value: Any) -> list[Any]:
    """Without the entries that Python keeps for itself, some of which hold paths."""
    return [
        (name, own)
        for name, own in getattr(value, "__dict__", {}).items()
        if not name.startswith("__") or isinstance(own, FunctionType)
    ]


def _is_library(module_name: str) -> bool:
    spec = getattr(sys.modules.get(module_name), "__spec__", None)
    return spec is not None and module_name != "__main__" and not _own_places(spec)


def _own_places(spec: ModuleSpec) -> list[Path]:
    """A package's folders or a module's file, unless they are those of a library."""
    places = spec.submodule_search_locations or [spec.origin or ""] * spec.has_location
    return [
        path
        for path in map(Path, places)
        if {"site-packages", "dist-packages"}.isdisjoint(path.parts)
        and not any(map(path.is_relative_to, _LIBRARIES))
    ]
