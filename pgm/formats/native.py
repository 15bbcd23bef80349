"""The project's own JSON, which loses nothing. docs/files.md describes each field.

Version 1 is a promise: every later release must open such a file whole. A change that an older
release would misread raises `VERSION`, and `read` goes on reading the earlier versions.
"""

import dataclasses
import itertools
import json
import math
from typing import Any, get_args

import numpy as np

from pgm.core.errors import PGMError, check_choice, check_count
from pgm.core.types import Name
from pgm.data.column import Column, Kind
from pgm.factors.conditional import Conditional
from pgm.factors.factor import Factor
from pgm.factors.gaussian import GaussianCPD, MomentFit
from pgm.factors.noisy import NoisyMAX, NoisyOR
from pgm.factors.settings import frozen_floats
from pgm.factors.tabular import CPD, TableFit
from pgm.formats.tagging import checking, tagged, untagged
from pgm.formats.writing import Network
from pgm.models.bayesian import BayesianNetwork
from pgm.models.markov import MarkovNetwork
from pgm.models.report import Provenance

FORMAT, VERSION = "pgmkit", 1

Fields = dict[str, Any]


def write(network: Network) -> str:
    """The text of a JSON file, with one line for each CPD, factor or column."""
    document: Fields = {"format": FORMAT, "version": VERSION}
    if isinstance(network, MarkovNetwork):
        document |= {"kind": "markov", "factors": list(map(_factor_fields, network.factors))}
    else:
        document |= {"kind": "bayesian", "cpds": list(map(_cpd_fields, network.cpds.values()))}
        document["provenance"] = _record_fields(network.provenance)
    document["columns"] = list(map(column_fields, network.columns.values()))
    entries = []
    for key, value in document.items():
        if isinstance(value, list):
            lines = ",\n".join(f"    {json.dumps(item, allow_nan=False)}" for item in value)
            entries.append(f'  "{key}": [\n{lines}\n  ]')
        else:
            entries.append(f'  "{key}": {json.dumps(value, allow_nan=False)}')
    return "{\n" + ",\n".join(entries) + "\n}\n"


def read(data: bytes) -> Network:
    """The network in a JSON file of this or any earlier version."""
    with checking("The file"):
        try:
            document = json.loads(data)
        except json.JSONDecodeError as error:
            raise PGMError(f"Line {error.lineno}: The JSON is faulty: {error.msg}.") from None
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise PGMError(f'It is not a network saved by pgmkit: it lacks "format": "{FORMAT}".')
        if check_count("version", document["version"], 1) > VERSION:
            raise PGMError(
                f"It is in version {document['version']} of the format, and this release reads up "
                f"to version {VERSION}. Upgrade pgmkit."
            )
        check_choice("kind", document["kind"], ("bayesian", "markov"))
        columns = [column_from(fields) for fields in document.get("columns", [])]
        if document["kind"] == "markov":
            return MarkovNetwork(map(_factor_from, document["factors"]), columns=columns)
        bn = BayesianNetwork(
            [_cpd_from(fields) for fields in document["cpds"]],
            columns=columns,
            provenance=_record_from(Provenance, document.get("provenance", {})),
        )
        for cpd in bn.cpds.values():
            _check_fit(cpd)
        return bn


def column_fields(column: Column) -> Fields:
    """A column as JSON."""
    return _record_fields(column)


def column_from(fields: Fields) -> Column:
    """The inverse of `column_fields`."""
    column: Column = _record_from(Column, fields)
    check_choice("kind of column", column.kind, get_args(Kind))
    edges = [-math.inf, *column.edges]
    are_sorted = all(low < high for low, high in itertools.pairwise(edges))
    if column.kind == "binned" and not (are_sorted and len(edges) <= len(column.states)):
        raise PGMError(f"The edges of {column.name!r} must rise, and be fewer than its states.")
    return column


def _record_fields(record: Any) -> Fields:
    """A dataclass as an object. Optional fields that are empty are left out."""
    fields = {}
    for field in dataclasses.fields(record):
        value = getattr(record, field.name)
        if isinstance(value, np.ndarray):
            fields[field.name] = value.tolist()
        elif value or field.default not in (None, (), ""):
            fields[field.name] = tagged(list(value) if field.default == () else value)
    return fields


def _record_from(kind: type, fields: Fields) -> Any:
    values = untagged(fields)
    for field in dataclasses.fields(kind):
        value = values.get(field.name, field.default)
        if isinstance(field.default, tuple):
            values[field.name] = tuple(_listed(value))
        elif isinstance(field.default, str) and not isinstance(value, str):
            raise TypeError(f"{field.name} must be text")
    return kind(**values)


def _listed(value: Any) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise TypeError(f"expected a list, but found {value!r}")
    return list(value)


def _factor_fields(factor: Factor) -> Fields:
    return {
        "variables": tagged(list(factor.variables)),
        "states": tagged([list(states) for states in factor.states.values()]),
        "values": factor.values.tolist(),
    }


def _factor_from(fields: Fields) -> Factor:
    return Factor(_paired(fields["variables"], untagged(fields["states"])), fields["values"])


def _paired(names: Any, entries: Any) -> dict[Name, Any]:
    pairs = dict(zip(_listed(untagged(names)), entries, strict=True))
    if len(pairs) < len(names):
        raise ValueError(f"{names} repeats a name")
    return pairs


def _cpd_fields(cpd: Any) -> Fields:
    fields: Fields = {"name": tagged(cpd.name)}
    if isinstance(cpd, GaussianCPD):
        fields |= {
            "type": "gaussian",
            "discrete_parents": tagged(list(cpd.discrete_parents)),
            "continuous_parents": tagged(list(cpd.continuous_parents)),
            "intercept": np.asarray(cpd.intercept).tolist(),
            "coefficients": [np.asarray(slope).tolist() for slope in cpd.coefficients.values()],
            "variance": np.asarray(cpd.variance).tolist(),
        }
    else:
        fields |= {"type": "table", "states": tagged(list(cpd.states))}
        fields["parents"] = tagged(list(cpd.parents))
        if isinstance(cpd, NoisyMAX):
            fields |= {
                "type": "noisy-or" if isinstance(cpd, NoisyOR) else "noisy-max",
                "effects": [rows.tolist() for rows in cpd.effects.values()],
                "leak": cpd.leak.tolist(),
                "descending": cpd.descending,
            }
        else:
            fields["values"] = cpd.values.tolist()
    return fields if cpd.fit is None else fields | {"fit": _record_fields(cpd.fit)}


def _cpd_from(fields: Fields) -> Conditional:
    name, kind = untagged(fields["name"]), fields["type"]
    check_choice("type of CPD", kind, ("table", "gaussian", "noisy-or", "noisy-max"))
    if kind == "gaussian":
        return GaussianCPD(
            name,
            fields["intercept"],
            _paired(fields["continuous_parents"], fields["coefficients"]),
            fields["variance"],
            _listed(untagged(fields["discrete_parents"])),
            fit=_fit_from(MomentFit, name, fields.get("fit")),
        )
    states, parents = _listed(untagged(fields["states"])), _listed(untagged(fields["parents"]))
    if kind == "table":
        fit = _fit_from(TableFit, name, fields.get("fit"))
        return CPD(name, states, fields["values"], parents, fit=fit)
    effects = _paired(fields["parents"], fields["effects"])
    noisy = NoisyMAX(name, states, effects, fields["leak"], descending=fields["descending"])
    if kind == "noisy-max":
        return noisy
    strengths = {parent: rows[:, -1] for parent, rows in noisy.effects.items()}
    return NoisyOR(name, states, strengths, noisy.leak[-1])


def _fit_from(kind: type, name: Name, fields: Fields | None) -> Any:
    if fields is None:
        return None
    arrays = {key: frozen_floats(name, fields[key]) for key in fields if key != "method"}
    return kind(**fields | arrays)


def _check_fit(cpd: Any) -> None:
    """Refuse statistics that do not fit their CPD, since compiled code will index them."""
    if cpd.fit is None:
        return
    settings = tuple(map(len, cpd.parent_states))
    if isinstance(cpd, GaussianCPD):
        width = len(cpd.continuous_parents) + 1
        usual, shapes = (
            settings,
            {"means": (*settings, width), "scatters": (*settings, width, width)},
        )
    else:
        usual, shapes = cpd.values.shape, {}
    for key, value in vars(cpd.fit).items():
        if isinstance(value, np.ndarray) and value.shape != shapes.get(key, usual):
            raise PGMError(f"The {key} of {cpd.name!r} must have shape {shapes.get(key, usual)}.")
