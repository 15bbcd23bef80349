"""`pgm compile` reaches every kernel, and says so if it cannot keep the result."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import pgm

ROOT = Path(pgm.__file__).parents[1]
DECORATORS = {"kernel", "bare_kernel", "summing_kernel"}

# It shares the tests' cache, so it compiles nothing that they would not. A kernel that is loaded
# from there brings those that it calls, which were cached when it was.
PROGRAM = """
import gc, json
from numba.core.dispatcher import Dispatcher
from pgm.cli import commands
from pgm.core.jit.kernels import _c_functions

commands(["compile"], standalone_mode=False)
kernels = [own for own in gc.get_objects() if issubclass(type(own), Dispatcher)]
used = [own.py_func for own in kernels if own.overloads] + list(_c_functions)
for function in used:
    named = map(function.__globals__.get, function.__code__.co_names)
    used += {own.py_func for own in named if isinstance(own, Dispatcher)}.difference(used)
print(json.dumps([f"{function.__module__}.{function.__name__}" for function in used]))
"""


def compiled_functions():
    """The names of the kernels in the source, and of the functions that are compiled in C form."""
    for package in ("pgm", "mixtures", "reduction"):
        for path in (ROOT / package).rglob("*.py"):
            module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
            for node in ast.parse(path.read_text(encoding="utf-8")).body:
                if isinstance(node, ast.FunctionDef):
                    decorators = set(map(ast.unparse, node.decorator_list))
                    is_in_c_form = not decorators and ast.unparse(node.args) == "address: int"
                    if decorators & DECORATORS or is_in_c_form:
                        yield f"{module}.{node.name}"


def test_every_kernel_is_reached():
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    *steps, summary, reached = done.stdout.splitlines()
    assert steps[0].startswith(f"[1/{len(steps)}] ") and "cached under" in summary
    expected = set(compiled_functions())
    assert {"pgm.data.counting.tallies.tally", "pgm.learning.scores.builtin.k2._formula"} < expected
    assert not expected - set(json.loads(reached)), "Reach these from a rehearsal.py."


def test_a_query_that_is_compiled_imports_no_more_than_it_needs():
    pgm.examples.asia().query("lung")
    program = (
        "import sys; from pgm.cli import commands\n"
        "commands(['query', 'asia', 'lung'], standalone_mode=False); print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    imported = set(done.stdout.split())
    assert "numba" in imported
    assert not imported & {"scipy.linalg", "scipy.special", "sklearn", "matplotlib"}
