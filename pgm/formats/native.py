"""The project's own JSON, which loses nothing. docs/files.md describes each field.

Every later release must open a saved file whole. A change that an older release would misread
raises `VERSION`, and `read` goes on reading the earlier versions.
"""

import dataclasses
import itertools
import json
import math
from typing import Any, get_args

import numpy as np

from pgm.core.errors import PGMError, check_choice, check_count
from pgm.core.regression import Moments
from pgm.data.column import Column, Kind, Role
from pgm.data.histogram import Histogram
from pgm.factors.conditional import N_FILLINGS, Conditional, Fields, kinds_by_tag
from pgm.factors.factor import Factor
from pgm.factors.gaussian import GaussianCPD
from pgm.factors.logistic import LogisticCPD
from pgm.factors.logistic_regression import RegressionFit
from pgm.factors.noisy import NoisyMAX, NoisyOR
from pgm.factors.settings import check_parents
from pgm.factors.tabular import CPD
from pgm.formats.sparse import array_fields, array_from
from pgm.formats.tagging import checking, tagged, untagged
from pgm.formats.writing import Network
from pgm.models.bayesian import BayesianNetwork, as_learned
from pgm.models.markov import MarkovNetwork
from pgm.models.report import Provenance

FORMAT, VERSION = "pgmkit", 2

_OUR_KINDS: dict[str, Any] = {
    own.tag: own for own in (CPD, GaussianCPD, LogisticCPD, NoisyMAX, NoisyOR)
}
_LISTS_OF_LABELS = ("states", "parents", "discrete_parents", "continuous_parents")
# Version 1 said only in a column's reason what version 2 has fields for.
_VERSION_1_REASONS: dict[str, Fields] = {
    "It holds the row weights.": {"role": "weights", "weight_kind": "count"},
    "Hidden: no row has a value for it.": {"role": "hidden"},
    "Continuous, as asked.": {"chosen": True},
    "at the given edges.": {"chosen": True},
}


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
        columns = [
            column_from(fields, document["version"]) for fields in document.get("columns", [])
        ]
        if document["kind"] == "markov":
            return MarkovNetwork(map(_factor_from, document["factors"]), columns=columns)
        kinds = kinds_by_tag() | _OUR_KINDS
        cpds = [_cpd_from(fields, kinds) for fields in document["cpds"]]
        record = _record_from(Provenance, document.get("provenance", {}))
        bn = BayesianNetwork(cpds, columns=columns, provenance=record)
        for cpd in bn.cpds.values():
            _check_fit(cpd)
        # Version 1 kept no open edges and no prior knowledge, only that there was a search.
        return as_learned(bn, {}) if document["version"] == 1 and record.search else bn


def column_fields(column: Column) -> Fields:
    """A column as JSON."""
    return _record_fields(column)


def column_from(fields: Fields, version: int) -> Column:
    """The inverse of `column_fields`, as it was in this version of the format."""
    column: Column = _record_from(Column, fields)
    for ending, implied in _VERSION_1_REASONS.items() if version == 1 else ():
        column = (
            dataclasses.replace(column, **implied) if column.reason.endswith(ending) else column
        )
    check_choice("role of a column", column.role, get_args(Role))
    check_choice("kind of column", column.kind, get_args(Kind))
    edges = [-math.inf, *column.edges]
    are_sorted = all(low < high for low, high in itertools.pairwise(edges))
    if column.kind == "binned" and not (are_sorted and len(edges) <= len(column.states)):
        raise PGMError(f"The edges of {column.name!r} must rise, and be fewer than its states.")
    if not all(isinstance(own, int | float | None) for own in (column.floor, column.ceiling)):
        raise PGMError(f"The floor and the ceiling of {column.name!r} must be numbers.")
    if column.histogram is None:
        return column
    return dataclasses.replace(column, histogram=_histogram_from(fields["histogram"], column))


def _histogram_from(fields: Fields, column: Column) -> Histogram:
    found: Histogram = _record_from(Histogram, fields)
    pieces = np.array([found.lows, found.highs, found.weights], float)
    medians, _ = np.array([found.medians, found.means], float)
    filled, held = (np.searchsorted(column.edges, own, "right") for own in (medians, pieces[:2]))
    is_sound = (pieces[0] <= pieces[1]).all() and (pieces[2] > 0).all() and found.step >= 0
    if not (is_sound and np.array_equal(filled, np.unique(held))):
        raise PGMError(f"The histogram of {column.name!r} does not fit its bins.")
    return found


def _record_fields(record: Any) -> Fields:
    """A dataclass as an object. Optional fields that are empty are left out."""
    fields = {}
    for field in dataclasses.fields(record):
        value = getattr(record, field.name)
        if isinstance(value, np.ndarray):
            fields[field.name] = array_fields(value)
        elif isinstance(value, Moments | Histogram):
            fields[field.name] = _record_fields(value)
        elif value != field.default or field.default not in (None, (), "", False):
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
    names = _listed(untagged(fields["variables"]))
    if len(set(names)) < len(names):
        raise ValueError(f"{names} repeats a name")
    return Factor(dict(zip(names, untagged(fields["states"]), strict=True)), fields["values"])


def _cpd_fields(cpd: Conditional) -> Fields:
    if not isinstance(cpd, (kinds_by_tag(type(cpd)) | _OUR_KINDS).get(cpd.tag, ())):
        raise PGMError(f"JSON would lose the kind of {cpd!r}. Give its class a tag of its own.")
    labels = ("states", "parents") if cpd.states else ("discrete_parents", "continuous_parents")
    fields = {"name": tagged(cpd.name), "type": cpd.tag}
    fields |= {key: tagged(list(getattr(cpd, key))) for key in labels} | cpd.to_json()
    fields |= {"derived": True} if cpd.is_derived else {}
    return fields if cpd.fit is None else fields | {"fit": _record_fields(cpd.fit)}


def _cpd_from(fields: Fields, kinds: dict[str, type[Conditional]]) -> Conditional:
    check_choice("type of CPD (import the module that defines it)", fields["type"], kinds)
    name, kind = untagged(fields["name"]), kinds[fields["type"]]
    labels = {key: _listed(untagged(fields[key])) for key in _LISTS_OF_LABELS if key in fields}
    for key in labels.keys() - {"states"}:
        check_parents(name, labels[key])
    cpd = kind.from_json(fields | labels | {"name": name})
    if (fit := fields.get("fit")) is None:
        return cpd.with_fit(None, is_derived="derived" in fields)
    arrays = {key: _statistics_from(name, fit[key]) for key in fit if key != "method"}
    fit_type = RegressionFit if cpd.states and cpd.continuous_parents else kind.fit_type
    return cpd.with_fit(fit_type(**fit | arrays))


def _statistics_from(name: Any, values: Any) -> Any:
    if isinstance(values, dict) and "counts" in values:
        return Moments(**{key: array_from(name, own) for key, own in values.items()})
    return array_from(name, values)


def _check_fit(cpd: Any) -> None:
    """Refuse statistics that do not fit their CPD, since compiled code will index them."""
    if cpd.fit is None:
        return
    settings, width = tuple(map(len, cpd.parent_states)), len(cpd.continuous_parents) + 1
    usual = (len(cpd.states),) if cpd.states else ()
    ends = {"means": (width,), "scatters": (width, width)}
    leading = {"prior": settings[: len(cpd.table_parents)]}
    held = {key: own for key, own in vars(cpd.fit).items() if key != "imputed"}
    if isinstance(cpd.fit, RegressionFit):
        cpd.fit.check(cpd.name, len(cpd.continuous_parents), cpd.n_terms)
        held = {key: own for key, own in held.items() if key not in ("centres", "units", "root")}
    arrays = [(key, own, leading.get(key, settings)) for key, own in held.items()]
    if (imputed := cpd.fit.imputed) is not None:
        parts = {"imputed": imputed} if cpd.states else vars(imputed)
        if isinstance(cpd, LogisticCPD):
            settings = (cpd.n_terms // (len(cpd.states) - 1),)
        arrays += [(key, own, (*settings, N_FILLINGS)) for key, own in parts.items()]
    for key, value, start in arrays:
        if isinstance(value, np.ndarray) and value.shape != (shape := start + ends.get(key, usual)):
            raise PGMError(f"The {key} of {cpd.name!r} must have shape {shape}.")
