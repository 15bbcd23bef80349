"""Reconciling the user's options for columns with what a model decided earlier."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

from pgm.core.errors import PGMError, check_choice
from pgm.core.types import Array, Label, Name
from pgm.data.binning.rules import Rule
from pgm.data.cells import Cells
from pgm.data.column import Column, Kind
from pgm.data.column_types import decide, extended
from pgm.data.gaps import without_gap_state
from pgm.data.schema import Schema
from pgm.data.sentinels import with_sentinels


class _ByColumn:
    """An option that has one value for all columns, or a dict of them by column."""

    def __init__(self, option: str, given: Any, choices: tuple[Any, ...]) -> None:
        self.named = dict(given) if isinstance(given, Mapping) else {}
        self.usual = None if isinstance(given, Mapping) else given
        for value in (self.usual, *self.named.values()):
            if value is not None:
                check_choice(f"value of {option}=", value, choices)

    def of(self, name: Name) -> Any:
        """The value for a column, or None if there is none."""
        return self.named.get(name, self.usual)


class Choices:
    """The kinds and bins that were asked for. The `earlier` decisions that they spare, stand."""

    def __init__(self, options: Mapping[str, Any], earlier: Schema) -> None:
        kind, types = options.get("kind"), options.get("types")
        bins: Any = options.get("bins")
        if kind is not None:
            check_choice("kind", kind, ("discrete", "gaussian", "mixed"))
        if not isinstance(types, Mapping | None):
            raise PGMError(f"types must be a dict from column names to types, not {types!r}.")
        by_column = isinstance(bins, Mapping)
        self._kind, self._earlier = kind, earlier
        self._rules = {name: Rule.of(rule) for name, rule in bins.items()} if by_column else {}
        self._usual_rule = None if by_column or bins is None else Rule.of(bins)
        self.types = dict.fromkeys(self._rules, "binned") | dict(types or {})
        for choice in self.types.values():
            check_choice("type", choice, get_args(Kind))
        self._gaps = _ByColumn("gaps", options.get("gaps"), ("unknown", "state"))
        self._sentinels = _ByColumn("sentinels", options.get("sentinels"), (True, False))
        self.named = [*self.types, *self._gaps.named, *self._sentinels.named]
        self.standing = {name: own for name, own in earlier.items() if self._stands(own)}

    def rule(self, name: Name) -> Rule:
        """How to cut a column that needs new bins."""
        return self._rules.get(name) or self._usual_rule or Rule()

    def wants_gap_state(self, column: Column) -> bool:
        """Whether a column's gaps, if it has any, are to be a state."""
        asked, before = self._gaps.of(column.name), self._earlier.get(column.name)
        if asked == "state" and column.name in self._gaps.named and not column.is_discrete:
            raise PGMError(
                f"{column.name!r} is continuous, so its gaps cannot be a state. Bin it with "
                f"types={{{column.name!r}: 'binned'}}."
            )
        is_wanted = asked == "state" if asked else bool(before and before.gap_state)
        return is_wanted and column.is_discrete and not column.gap_state

    @property
    def may_want_gap_states(self) -> bool:
        return bool(self._gaps.usual or self._gaps.named or self._earlier)

    def column(
        self, name: Name, cells: Cells, markers: tuple[Label, ...], weights: Array | None
    ) -> Column:
        """The decision about a column. If it is binned and not standing, it has no bins yet."""
        seeks = self._seeks_sentinels(name)
        column = self._column(name, cells, markers, weights, seeks)
        return replace(column, all_measured=not seeks) if column.all_measured == seeks else column

    def _column(
        self,
        name: Name,
        cells: Cells,
        markers: tuple[Label, ...],
        weights: Array | None,
        seeks: bool,
    ) -> Column:
        kind, before = self._kind or "discrete", self._earlier.get(name)
        if before is None:
            return decide(name, cells, kind, self.types.get(name), markers, weights, seeks)
        wanted = self._wanted(before)
        if name in self.standing:
            kept = without_gap_state(before) if self._gaps.of(name) == "unknown" else before
            if column := extended(kept, cells, markers, weights):
                if seeks and column.kind != "states" and not column.date_format:
                    return with_sentinels(column, cells, column.numbers(cells), weights)
                return column
            del self.standing[name]
            is_free = wanted == "states" and not (before.chosen or name in self.types)
            wanted = None if is_free else wanted
        column = decide(name, cells, kind, wanted, before.missing + markers, weights, seeks)
        # A kind that was only carried over is not the user's choice, unless it was before.
        was_chosen = before.chosen and before.kind == column.kind
        return replace(column, chosen=was_chosen or name in self.types)

    def _seeks_sentinels(self, name: Name) -> bool:
        asked, before = self._sentinels.of(name), self._earlier.get(name)
        return not (before and before.all_measured) if asked is None else bool(asked)

    def _stands(self, column: Column) -> bool:
        if column.sentinels and not self._seeks_sentinels(column.name):
            return False
        if column.kind == "binned" and (self._usual_rule or column.name in self._rules):
            return False
        return column.kind in ("left out", self._wanted(column))

    def _wanted(self, column: Column) -> str | None:
        """The kind that a model's column is to have, or None if the rows must tell."""
        if column.name in self.types:
            return self.types[column.name]
        if self._kind == "gaussian" and column.is_discrete:
            return None
        follows_kind = column.kind != "states" and not (column.chosen or column.date_format)
        is_changed = self._kind == ("mixed" if column.is_discrete else "discrete")
        return None if follows_kind and is_changed else column.kind
