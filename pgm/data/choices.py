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
from pgm.data.schema import Schema


class Choices:
    """The kinds and bins that were asked for. The `earlier` decisions that they spare, stand."""

    def __init__(
        self, kind: str | None, bins: Any, types: Mapping[Name, str] | None, earlier: Schema
    ) -> None:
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
        self.standing = {name: own for name, own in earlier.items() if self._stands(own)}

    def rule(self, name: Name) -> Rule:
        """How to cut a column that needs new bins."""
        return self._rules.get(name) or self._usual_rule or Rule()

    def column(
        self, name: Name, cells: Cells, markers: tuple[Label, ...], weights: Array | None
    ) -> Column:
        """The decision about a column. If it is binned and not standing, it has no bins yet."""
        kind, before = self._kind or "discrete", self._earlier.get(name)
        if before is None:
            return decide(name, cells, kind, self.types.get(name), markers, weights)
        wanted = self._wanted(before)
        if name in self.standing:
            if column := extended(before, cells, markers, weights):
                return column
            del self.standing[name]
            is_free = wanted == "states" and not (before.chosen or name in self.types)
            wanted = None if is_free else wanted
        column = decide(name, cells, kind, wanted, before.missing + markers, weights)
        # A kind that was only carried over is not the user's choice, unless it was before.
        was_chosen = before.chosen and before.kind == column.kind
        return replace(column, chosen=was_chosen or name in self.types)

    def _stands(self, column: Column) -> bool:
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
