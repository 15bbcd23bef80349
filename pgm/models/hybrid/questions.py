"""From a user's findings and targets to the CPDs and the row that the engine works on."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pgm.core.errors import ImpossibleEvidence, PGMError, unknown
from pgm.core.labels import sort_key
from pgm.core.types import Array, Name
from pgm.data.cells import objects
from pgm.data.column import Column
from pgm.factors.gaussian import GaussianCPD
from pgm.factors.settings import describe_setting, frozen_floats
from pgm.factors.tabular import CPD
from pgm.graphs.dags import topological_order
from pgm.inference.gaussian.exact import Engine

if TYPE_CHECKING:
    from pgm.models.bayesian import BayesianNetwork

Findings = Mapping[Name, Any] | None


@dataclass(frozen=True)
class Extra:
    """The name of a node that is added to answer a question. It equals no user's name."""

    role: str
    of: Name = None


class Question:
    """A network after its interventions, with one known node for each finding."""

    def __init__(
        self,
        bn: "BayesianNetwork",
        given: Findings = None,
        do: Findings = None,
        soft: Findings = None,
    ) -> None:
        self.bn = bn
        self.cpds = dict(bn.cpds)
        self.known: dict[Name, float] = {}
        self.findings: dict[Name, tuple[Name, Any]] = {}  # by known node, as the user gave them
        self.log_scale = 0.0  # what was divided out of the soft evidence
        for name, value in _items("do", do):
            column = self.column(name)
            number = self.known[name] = _number(column, value)
            self.cpds[name] = (
                CPD(name, column.states, np.arange(len(column.states)) == number)
                if column.is_discrete
                else GaussianCPD(name, number, variance=0.0)
            )
        for name, value in _items("given", given):
            column = self.column(name)
            if column.is_discrete and isinstance(value, set | frozenset | list):
                allowed = np.isin(np.arange(len(column.states)), list(map(column.code, value)))
                self._weigh(Extra("given", name), value, allowed.astype(np.float64))
            else:
                self.known[name], self.findings[name] = _number(column, value), (name, value)
        for name, value in _items("soft", soft):
            self._weigh(Extra("soft", name), value, _likelihoods(self.column(name), value))

    def column(self, name: Name) -> Column:
        """How a variable is read. For a column that was left out, the error says why."""
        column = self.bn.columns.get(name)
        if column is None:
            raise unknown("variable", name, self.bn.variables)
        if column.kind == "left out":
            raise PGMError(f"The column {name!r} was left out: {column.reason}")
        return column

    def engine(self, wanted: Iterable[Name] = ()) -> Engine:
        """The engine for the known and `wanted` nodes and their ancestors."""
        kept = ancestors(self.cpds, [*self.known, *wanted])
        order = topological_order({name: self.cpds[name].parents for name in kept})
        return Engine([self.cpds[name] for name in order])

    def probe(self, names: Sequence[Name]) -> GaussianCPD:
        """A child of these variables. The posterior of its family is their joint."""
        columns = [self.column(name) for name in names]
        states = {column.name: column.states for column in columns if column.is_discrete}
        slopes = {name: 0.0 for name in names if name not in states}
        return GaussianCPD(Extra("probe"), 0.0, slopes, 1.0, list(states)).bound(states)

    def row(self, engine: Engine, without: Iterable[Name] = ()) -> Array:
        """The known values, as a matrix of one row."""
        known = self.known | dict.fromkeys(without, math.nan)
        return np.array([[known.get(name, math.nan) for name in engine.nodes]])

    def impossible(self, where: str = "") -> ImpossibleEvidence:
        """The error that names a part of the findings which conflicts, and has no such part."""
        engine = self.engine()
        needless: list[Name] = []
        for node in sorted(self.findings, key=sort_key):
            if engine.log_weights(self.row(engine, [*needless, node]))[0] == -np.inf:
                needless.append(node)
        conflict = dict(pair for node, pair in self.findings.items() if node not in needless)
        findings = describe_setting(list(conflict), list(conflict.values()))
        message = f"{where}The evidence {findings} has probability zero. Drop or correct a finding."
        return ImpossibleEvidence(message, conflict)

    def _weigh(self, node: Extra, value: Any, likelihoods: Array) -> None:
        peak = likelihoods.max() or 1.0
        rows = np.column_stack([1 - likelihoods / peak, likelihoods / peak])
        sensor = CPD(node, [False, True], rows, [node.of])
        self.cpds[node] = sensor.bound({node.of: self.column(node.of).states})
        self.known[node], self.findings[node] = 1.0, (node.of, value)
        self.log_scale += math.log(peak)


def ancestors(cpds: Mapping[Name, Any], names: Iterable[Name]) -> list[Name]:
    """The names and all their ancestors, sorted so that no result depends on the CPDs' order."""
    found = set(names)
    waiting = list(found)
    while waiting:
        fresh = set(cpds[waiting.pop()].parents) - found
        found |= fresh
        waiting += fresh
    return sorted(found, key=sort_key)


def _items(what: str, findings: Findings) -> Iterable[tuple[Name, Any]]:
    if findings is not None and not hasattr(findings, "items"):
        raise PGMError(f"{what} must be a dict from variables to values, not {findings!r}.")
    return () if findings is None else findings.items()


def _number(column: Column, value: Any) -> float:
    if column.is_discrete:
        return column.code(value)
    number = column.numbers(objects([value]))[0] if pd.api.types.is_scalar(value) else math.nan
    if not math.isfinite(number):
        raise PGMError(f"{column.name!r} is continuous, so it needs one number, not {value!r}.")
    return float(number)


def _likelihoods(column: Column, value: Any) -> Array:
    if not column.is_discrete:
        raise PGMError(
            f"Soft evidence is for discrete variables, but {column.name!r} is continuous. Add a "
            "noisy child to the network, and give its value."
        )
    if hasattr(value, "items"):
        by_code = {column.code(state): weight for state, weight in value.items()}
        value = [by_code.get(code) for code in range(len(column.states))]
    likelihoods = frozen_floats(column.name, value)
    if likelihoods.shape != (len(column.states),) or (likelihoods < 0).any():
        raise PGMError(f"Soft evidence on {column.name!r} needs a likelihood >= 0 for each state.")
    return likelihoods
