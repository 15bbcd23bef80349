import importlib
import inspect
import re

import pytest

PACKAGES = [
    *("pgm", "pgm.examples", "pgm.patterns", "pgm.distances", "pgm.predict"),
    *("pgm.predict.metrics", "mixtures", "mixtures.anomaly", "mixtures.families"),
    *("mixtures.validity", "mixtures.plots", "reduction", "reduction.quality", "reduction.plots"),
]


def is_ours(value):
    return str(getattr(value, "__module__", "")).split(".")[0] in ("pgm", "mixtures", "reduction")


def public_callables(package):
    """Its functions and classes, and the public methods that we wrote for those classes."""
    module = importlib.import_module(package)
    defined = [n for n, own in vars(module).items() if getattr(own, "__module__", "") == package]
    for name in getattr(module, "__all__", defined):
        own = getattr(module, name)
        if name.startswith("_") or not (inspect.isclass(own) or inspect.isfunction(own)):
            continue
        yield name, own
        for method, function in inspect.getmembers(own, inspect.isfunction):
            if inspect.isclass(own) and not method.startswith("_") and is_ours(function):
                yield f"{name}.{method}", function


def undescribed(own):
    """The parameters that have no entry in the docstring's Parameters section."""
    if inspect.isclass(own) and not is_ours(own.__init__):
        return []
    section = (inspect.getdoc(own) or "").partition("Parameters\n----------\n")[2]
    headings = re.findall(r"^([*\w, ]+?)(?: :.*)?\n    \S", section, re.MULTILINE)
    described = {name.lstrip("*") for heading in headings for name in heading.split(", ")}
    return [name for name in inspect.signature(own).parameters if name not in {"self", *described}]


@pytest.mark.parametrize("package", PACKAGES)
def test_help_describes_every_parameter(package):
    found = dict(public_callables(package))
    assert found
    assert [name for name, own in found.items() if not inspect.getdoc(own)] == []
    assert {name: undescribed(own) for name, own in found.items() if undescribed(own)} == {}


@pytest.mark.parametrize("package", PACKAGES)
def test_help_hides_no_option_behind_a_typed_dict(package):
    signatures = {
        name: str(inspect.signature(own))
        for name, own in public_callables(package)
        if inspect.isfunction(own)
    }
    assert [name for name, shown in signatures.items() if "Unpack" in shown] == []
