"""A discrete network in the form that the engines take, and the way there from names and labels."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from types import TracebackType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pgm.core.errors import ImpossibleEvidence, PGMError, TooLarge, listing, unknown
from pgm.core.labels import as_names, plain
from pgm.core.types import Array, Name
from pgm.data.column import Column
from pgm.factors.settings import settings_index
from pgm.inference.conflicts import smallest_conflict
from pgm.inference.discrete.exact import Engine
from pgm.inference.discrete.flat_model import Evidence, FlatModel, ZeroProbability
from pgm.models.series import SeriesMaker, text_index

Findings: TypeAlias = Mapping[Any, Any] | None

_MOST_KEPT_INDEXES = 64


def column_of(columns: Mapping[Name, Column], name: Any) -> Column:
    """A variable's column. For one that was left out of the network, the error says why."""
    if not isinstance(name, Hashable) or name not in columns:
        variables = [name for name, column in columns.items() if column.kind != "left out"]
        raise unknown("variable", name, variables)
    if columns[name].kind == "left out":
        raise PGMError(f"The column {name!r} was left out of the network. {columns[name].reason}")
    return columns[name]


def names_in(columns: Mapping[Name, Column], names: Any) -> list[Name]:
    """One variable, or several distinct ones, as a list."""
    listed = [names] if isinstance(names, Hashable) and names in columns else as_names(names)
    listed = [column_of(columns, name).name for name in listed]
    if len(set(listed)) < len(listed):
        raise PGMError(f"{Counter(listed).most_common(1)[0][0]!r} is asked about twice.")
    return listed


class Finding(NamedTuple):
    """One entry of `given`, `do` or `soft`."""

    kind: str
    name: Name
    value: Any

    def __str__(self) -> str:
        if self.kind == "soft":
            return f"the soft evidence on {self.name}"
        text = f"{self.name}={plain(self.value)!r}"
        return f"do({text})" if self.kind == "do" else text


def findings_in(**by_kind: Findings) -> list[Finding]:
    """The entries of `given`, `do` and `soft` in one list."""
    return [Finding(kind, *item) for kind, own in by_kind.items() for item in _items(kind, own)]


def by_kind(findings: Sequence[Finding]) -> dict[str, Any]:
    """The inverse of `findings_in`."""
    kinds: dict[str, Any] = {"given": {}, "do": {}, "soft": {}}
    for kind, name, value in findings:
        kinds[kind][name] = value
    return kinds


class Compiled:
    """A network's engine, with the number of each variable."""

    def __init__(
        self, model: FlatModel, numbers: Mapping[Name, int], columns: Mapping[Name, Column]
    ) -> None:
        self.model, self.engine, self.columns = model, Engine(model), columns
        self.numbers = {name: numbers[name] for name in columns if name in numbers}
        self._text_codes = {
            name: {state: code for code, state in enumerate(column.states) if type(state) is str}
            for name, column in columns.items()
        }
        self._makers: dict[Any, SeriesMaker] = {}

    def numbers_of(self, targets: Any) -> tuple[list[Name], list[int]]:
        """The names and numbers of one target or several."""
        if type(targets) is str and targets in self.numbers:
            return [targets], [self.numbers[targets]]
        if not (names := names_in(self.columns, targets)):
            raise PGMError("Name at least one variable to ask about.")
        return names, [self.numbers[name] for name in names]

    def index(self, names: Sequence[Name]) -> pd.Index:
        """A label for each setting of these variables."""
        return settings_index(names, tuple(self.columns[name].states for name in names))

    def series(self, names: Sequence[Name], probabilities: Array) -> pd.Series:
        """The probabilities of the settings of these variables, labelled."""
        key = tuple(names)
        maker = self._makers.get(key)
        if maker is None:
            if len(names) == 1 and len(self._text_codes[names[0]]) == len(probabilities):
                maker = SeriesMaker(text_index(self.columns[names[0]].states, names[0]))
            else:
                maker = SeriesMaker(self.index(names))
            is_room = len(self._makers) < len(self.numbers) + _MOST_KEPT_INDEXES
            if len(names) == 1 or (is_room and len(probabilities) <= 4096):
                self._makers[key] = maker
        return maker(probabilities)

    def evidence(self, given: Findings, do: Findings = None, soft: Findings = None) -> Evidence:
        """The findings as numbers."""
        evidence = Evidence({}, {}, [])
        numbers, text_codes, states = self.numbers, self._text_codes, evidence.states
        for name, value in _items("given", given):
            try:
                states[numbers[name]] = text_codes[name][value]
            except (KeyError, TypeError):
                self._see(evidence, column_of(self.columns, name), value)
        for name, value in _items("do", do):
            self._intervene(evidence, column_of(self.columns, name), value)
        for name, value in _items("soft", soft):
            likelihoods = _likelihoods(column_of(self.columns, name), value)
            evidence.weigh(numbers[name], likelihoods)
        return evidence

    def impossible(self, findings: Sequence[Finding], place: str = "The evidence") -> PGMError:
        """The error for findings that cannot all hold."""
        # Interventions change the network rather than report on it, so they are never dropped.
        fixed = [finding for finding in findings if finding.kind == "do"]
        seen = [finding for finding in findings if finding.kind != "do"]

        def is_possible(positions: Sequence[int], interventions: list[Finding] = fixed) -> bool:
            chosen = interventions + [seen[position] for position in positions]
            try:
                return self.engine.is_possible(self.evidence(**by_kind(chosen)))
            except TooLarge:
                return True

        positions = smallest_conflict(len(seen), is_possible)
        for finding in list(fixed):
            others = [other for other in fixed if other is not finding]
            fixed = fixed if is_possible(positions, others) else others
        conflict = fixed + [seen[position] for position in positions]
        if not conflict:
            return PGMError("The factors rule out every setting, so there is no distribution.")
        verdict = "cannot hold together" if len(conflict) > 1 else "has probability zero"
        return ImpossibleEvidence(
            f"{place} is impossible: {' and '.join(map(str, conflict))} {verdict}. Drop or correct "
            "a finding, or give the zeros in the tables a small probability.",
            {finding.name: finding.value for finding in conflict},
        )

    def _see(self, evidence: Evidence, column: Column, value: Any) -> None:
        if isinstance(value, set | frozenset | list):
            allowed = np.zeros(len(column.states))
            allowed[[column.code(state) for state in value]] = 1
            evidence.weigh(self.numbers[column.name], allowed)
        else:
            evidence.states[self.numbers[column.name]] = column.code(value)

    def _intervene(self, evidence: Evidence, column: Column, value: Any) -> None:
        if not self.model.directed:
            raise PGMError("A Markov network has no causes to intervene on. Use given= instead.")
        if isinstance(value, set | frozenset | list):
            raise PGMError(f"An intervention sets {column.name!r} to one state, not {value!r}.")
        number = self.numbers[column.name]
        evidence.cut.append(number)
        if number in evidence.states or number in evidence.likelihoods:
            evidence.weigh(number, 1.0 * (np.arange(len(column.states)) == column.code(value)))
        else:
            evidence.states[number] = column.code(value)


class Asking:
    """A `with` block that gives the findings as `Evidence`, and says why if they are impossible."""

    __slots__ = ("_compiled", "_findings")

    def __init__(self, compiled: Compiled, given: Findings, do: Findings, soft: Findings) -> None:
        self._compiled, self._findings = compiled, (given, do, soft)

    def __enter__(self) -> Evidence:
        return self._compiled.evidence(*self._findings)

    def __exit__(self, kind: type | None, error: object, traceback: TracebackType | None) -> None:
        if kind is ZeroProbability:
            given, do, soft = self._findings
            raise self._compiled.impossible(findings_in(given=given, do=do, soft=soft)) from None


def _items(kind: str, findings: Any) -> Any:
    if findings is None:
        return ()
    if not hasattr(findings, "items"):
        raise PGMError(f"{kind}= must be a dict keyed by variable, not {findings!r}.")
    return findings.items()


def _likelihoods(column: Column, value: Any) -> Array:
    if hasattr(value, "items"):
        entries = list(value.items())
        by_code = {column.code(state): likelihood for state, likelihood in entries}
        is_whole = len(entries) == len(by_code) == len(column.states)
        value = [by_code[code] for code in sorted(by_code)] if is_whole else ()
    try:
        likelihoods = np.array(value, np.float64).reshape(len(column.states))
    except (TypeError, ValueError):
        raise PGMError(
            f"Soft evidence on {column.name!r} needs one number for each of its states: "
            f"{listing(column.states)}."
        ) from None
    if not (np.isfinite(likelihoods) & (likelihoods >= 0)).all():
        raise PGMError(f"The likelihoods of {column.name!r} must be finite and not negative.")
    return likelihoods
