"""A raw table as a treatment, an outcome and covariates, with no number binned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pgm.causal.effects.levels import default_event, default_reference
from pgm.core.errors import PGMError, check_choice, listing
from pgm.core.notes import warn
from pgm.core.types import Array, Label, Name
from pgm.data.cells import Cells, Source
from pgm.data.column import GAP, Column
from pgm.data.column_types import FEW_VALUES
from pgm.data.prepare import prepare
from pgm.data.sentinels import sentinel_note, warn_of_doubts, with_sentinels, without_sentinel
from pgm.data.table import Table

FEWEST_ROWS = 5  # with an outcome, at each level of the treatment


@dataclass(frozen=True, eq=False)
class Covariate:
    """Numbers, or the positions of `labels`. NaN is a gap."""

    name: Name
    values: Array
    labels: tuple[Label, ...] = ()


@dataclass(frozen=True, eq=False)
class Study:
    """The rows that have a treatment. Its `levels` start with the reference."""

    treatment: Name
    outcome: Name
    levels: tuple[Label, ...]
    event: Label  # the outcome's label that counts as 1, or None if it is a number
    arms: Array  # each row's place among the levels
    outcomes: Array  # NaN is a gap
    covariates: tuple[Covariate, ...]
    counts: Array  # how many observations each row stands for
    importance: Array  # the survey weight of each of them

    @property
    def weights(self) -> Array:
        return self.counts * self.importance

    @property
    def units(self) -> Array:
        """The weight of one observation in each row."""
        return np.minimum(self.counts, 1) * self.importance

    @property
    def measured(self) -> Array:
        """Which rows have an outcome."""
        return ~np.isnan(self.outcomes)

    @cached_property
    def distinct_outcomes(self) -> Array:
        return np.unique(self.outcomes[self.measured])

    @property
    def is_binary(self) -> bool:
        """Whether the outcome has two values."""
        return len(self.distinct_outcomes) == 2

    @property
    def shares(self) -> Array:
        """Each level's share of the weight."""
        return np.bincount(self.arms, self.weights) / self.weights.sum()

    def take(self, rows: Array) -> Self:
        """These rows."""
        return replace(
            self,
            arms=self.arms[rows],
            outcomes=self.outcomes[rows],
            covariates=tuple(replace(own, values=own.values[rows]) for own in self.covariates),
            counts=self.counts[rows],
            importance=self.importance[rows],
        )

    def sizes(self, rows: Array) -> Array:
        """How many observations each level has among these rows."""
        return np.bincount(self.arms, self.counts * rows, len(self.levels))


def read_study(
    source: Source,
    treatment: Name,
    outcome: Name,
    covariates: Sequence[Name],
    reference: Label,
    event: Label,
    options: Mapping[str, Any],
) -> tuple[Study, list[str]]:
    """The study, and what the user should know about how it was read.

    Among the `options` of `prepare`, `types` and `sentinels` are dicts by column.
    """
    names, asked = [treatment, outcome, *covariates], options["sentinels"]
    sentinels = {name: asked.get(name) for name in names} | {outcome: False}
    table, cells = _read(source, names, {**options, "sentinels": sentinels})
    notes, weights = list(table.remarks), table.row_weights
    read = {
        own.name: (own, values) for own, values in zip(table.columns, table.values, strict=True)
    }
    levels, arms = _arms(*read[treatment], weights, reference)
    kept = (arms != GAP) & (weights > 0)
    outcomes, event = _outcomes(*read[outcome], kept, event)
    ones = np.ones(table.n_rows)
    counts, importance = (ones, weights) if table.survey_scale else (weights, ones)
    columns = tuple(_covariate(*read[name], cells[name]) for name in covariates)
    study = Study(treatment, outcome, levels, event, arms, outcomes, columns, counts, importance)
    if n_lost := counts[(arms == GAP) & (weights > 0)].sum():
        notes.append(
            f"{n_lost:,.0f} rows have no {treatment!r}, and are left out. The effect is that among "
            "the others."
        )
    study = study.take(kept)
    if event is None and asked.get(outcome, True):
        study, remarks = _without_codes(study)
        notes += remarks
    for level, size in zip(levels, study.sizes(study.measured), strict=True):
        if size < FEWEST_ROWS:
            raise PGMError(
                f"Only {size:.0f} rows with {treatment!r} = {level!r} have a value of {outcome!r}, "
                f"and each level needs {FEWEST_ROWS}. Merge it with another, or drop its rows."
            )
    return study, notes + _check_variation(study)


def _check_variation(study: Study) -> list[str]:
    """An interval comes from how the outcome varies, so it is too narrow if that hardly does."""
    distinct = study.distinct_outcomes
    if len(distinct) == 1:
        raise PGMError(
            f"The outcome {study.outcome!r} is the same in every row, so there is nothing to "
            "compare. Check the column."
        )
    if study.is_binary:
        rarer = np.minimum(*(study.sizes(study.outcomes == own) for own in distinct))
        if rarer.min() < FEWEST_ROWS:
            note = (
                f"Only {rarer.min():.0f} rows with {study.treatment!r} = "
                f"{study.levels[rarer.argmin()]!r} have the rarer value of {study.outcome!r}, so "
                "the interval may be too narrow."
            )
            warn(note)
            return [note]
    return []


def _read(
    source: Source, names: list[Name], options: Mapping[str, Any]
) -> tuple[Table, dict[Name, Cells]]:
    """These columns as `prepare` reads them, but with no label pooled. And their raw cells."""
    weights = options["weights"]
    weighing = [weights] if isinstance(weights, str | int) else []
    if weighing and weights in names:
        raise PGMError(f"{weights!r} holds the weights, so it cannot play another part too.")
    for name in weighing:
        check_choice("column", name, source.cells)
    cells = {name: source.cells[name] for name in (*names, *weighing)}

    def prepared(types: dict[Name, str]) -> Table:
        part = replace(source, cells=dict(cells), notes=list(source.notes))
        return prepare(part, **{**options, "kind": "mixed", "types": types})

    types = {name: options["types"][name] for name in names if name in options["types"]}
    if binned := [name for name in types if types[name] == "binned"]:
        raise PGMError(f"An effect needs no bins. Take {listing(binned)} out of types=.")
    table = prepared(types)
    for column in table.left_out:
        if column.name in names:
            reason = column.reason.replace("'binned'", "'continuous'")
            raise PGMError(f"The column {column.name!r} cannot be used. {reason}")
    pooled = {own.name: "states" for own in table.columns if own.pooled and own.kind == "states"}
    return (prepared(types | pooled) if pooled else table), cells


def _without_codes(study: Study) -> tuple[Study, list[str]]:
    """The study with gaps for the outcome's sentinels, but never for 0, which may be the effect."""
    column = Column(study.outcome, "continuous")
    column = with_sentinels(column, study.outcomes, study.outcomes, study.counts)
    name, notes = repr(study.outcome), []
    if 0 in column.sentinels:
        column = without_sentinel(column, 0)
        notes.append(
            f"The zeros of {name} lie apart from its other values, but count as measured. If 0 "
            f"means no value, pass missing={{{name}: [0]}}."
        )
    if column.sentinels:
        notes.append(sentinel_note(column))
        warn_of_doubts(column)
    outcomes = np.where(np.isin(study.outcomes, column.sentinels), np.nan, study.outcomes)
    return replace(study, outcomes=outcomes), notes


def _is_numeric(column: Column) -> bool:
    """Whether a column of states holds numbers, which the user did not declare to be labels."""
    return not column.chosen and all(isinstance(own, int | float) for own in column.states)


def _numbers(column: Column, codes: Array) -> Array:
    numbers = np.array([*column.states, np.nan], np.float64)
    numbers[column.non_values] = np.nan
    return numbers[codes]


def _covariate(column: Column, values: Array, cells: Cells) -> Covariate:
    if column.date_format:
        return Covariate(column.name, column.numbers(cells))
    if column.kind == "continuous":
        return Covariate(column.name, values)
    if _is_numeric(column) and len(column.states) <= FEW_VALUES:
        return Covariate(column.name, _numbers(column, values))
    return Covariate(column.name, np.where(values == GAP, np.nan, values), column.states)


def _present(column: Column, codes: Array) -> list[int]:
    return [own for own in np.unique(codes).tolist() if own not in (GAP, *column.non_values)]


def _arms(
    column: Column, values: Array, weights: Array, reference: Label
) -> tuple[tuple[Label, ...], Array]:
    """The levels that rows have, with the reference first, and each row's place among them."""
    name = column.name
    if column.kind == "continuous":
        doses = np.unique(values[~np.isnan(values)])
        if len(doses) <= FEW_VALUES:
            column = Column(name, "states", tuple(doses.tolist()))
            values = np.where(np.isnan(values), GAP, np.searchsorted(doses, values))
    if column.kind != "states":
        raise PGMError(
            f"The treatment {name!r} is continuous, and an effect compares levels. Cut it into "
            "the levels that you want to compare, as with pandas.cut. If each of its values is a "
            f"level, pass types={{{name!r}: 'states'}}."
        )
    codes = _present(column, values[weights > 0])
    labels = [column.states[code] for code in codes]
    if len(codes) < 2:
        raise PGMError(
            f"The treatment {name!r} has only one level, {listing(labels)}, so there is nothing "
            "to compare it with. Add rows that had another."
        )
    first = column.code(default_reference(labels) if reference is None else reference)
    if first not in codes:
        raise PGMError(f"No row has {name!r} = {reference!r}. Choose from: {listing(labels)}.")
    codes.sort(key=lambda code: code != first)
    places = np.full(len(column.states) + 1, GAP)
    places[codes] = np.arange(len(codes))
    return tuple(column.states[code] for code in codes), places[values]


def _outcomes(column: Column, values: Array, kept: Array, event: Label) -> tuple[Array, Label]:
    """The outcome as numbers, and the label that counts as 1 if there is one."""
    name = column.name
    if column.kind == "binned":
        raise PGMError(f"The outcome {name!r} holds dates. Turn them into numbers, such as days.")
    if column.kind == "continuous":
        if event is not None:
            raise PGMError(f"event= picks a label, but {name!r} is continuous. Leave it out.")
        return values, None
    if event is None and _is_numeric(column):
        return _numbers(column, values), None
    codes = _present(column, values[kept])
    labels = [column.states[code] for code in codes]
    if event is None and len(labels) != 2:
        raise PGMError(
            f"The outcome {name!r} must be numbers or two labels, but has {listing(labels)}. Say "
            "whose probability you want, with event= (--event), or list gap markers in missing=."
        )
    code = column.code(default_event(labels) if event is None else event)
    return np.where(np.isin(values, codes), values == code, np.nan), column.states[code]
