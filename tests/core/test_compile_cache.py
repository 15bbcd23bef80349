"""No fault in the cache of compiled code stops a run, or changes its result."""

import importlib.util
import sys

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

SOURCE = """
import numba
from pgm.core.jit.kernels import c_function, kernel

@kernel
def shifted(number):
    return number + {}

def doubled(number):
    return 2 * number

address = c_function(doubled, numba.int64)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Loads a module afresh, as a new process would. Returns whether the cache had its kernel."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    path = tmp_path / "cached_kernels.py"

    def load(shift=1):
        if not path.exists() or path.read_text() != SOURCE.format(shift):
            path.write_text(SOURCE.format(shift))
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, path.stem, module)
        spec.loader.exec_module(module)
        assert module.shifted(1) == 1 + shift
        return bool(module.shifted.stats.cache_hits)

    return load


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda old: old[:40], lambda old: old[::-1]])
def test_a_damaged_file_is_replaced(run, tmp_path, pattern, damage):
    run()
    paths = list(tmp_path.rglob(pattern))
    assert len(paths) == 2
    for path in paths:
        path.write_bytes(damage(path.read_bytes()))
    assert [run(), run()] == [False, True]


def test_an_index_that_can_be_neither_read_nor_replaced_is_passed_over(run, tmp_path):
    run()
    for path in list(tmp_path.rglob("*.nbi")):
        path.unlink()
        path.mkdir()
    assert [run(), run()] == [False, False]


def test_a_full_disk_leaves_no_index_that_points_at_older_code(run, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    run(1)
    with monkeypatch.context() as full:
        full.setattr(IndexDataCacheFile, "_save_data", fail)
        run(100)
    assert [run(100), run(100)] == [False, True]
