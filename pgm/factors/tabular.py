"""The table of a discrete variable given its discrete parents."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError
from pgm.core.labels import check_states, label_key, plain
from pgm.core.types import Array, Label, Name
from pgm.factors.conditional import Conditional, StatesByName
from pgm.factors.settings import (
    ParentStates,
    by_setting,
    check_parents,
    frozen_entries,
    settings_index,
)

ROUNDING_TOLERANCE = 0.011  # A row typed as .33, .33, .33 is rounded, not wrong.
_EXACT_TOLERANCE = 1e-12  # Rows this near 1 are left alone, so that saving and loading is exact.


@dataclass(frozen=True, eq=False)
class TableFit:
    """What a fitted table rests on. The arrays have the table's shape."""

    counts: Array
    prior: Array  # Dirichlet concentrations
    method: str  # "mle", "map" or "bayes"
    # After EM, the part of `counts` from rows with no gap here. Expected counts overstate what is
    # known, so intervals use this.
    complete: Array | None = None


class CPD(Conditional):
    """P(name | parents) as a table.

    `values` has one axis per parent, in the order given, and the child last. One row per parent
    setting (last parent fastest) or a dict keyed by parent states does as well. Rows that sum to
    1 within rounding are renormalised.

    >>> CPD("Wet", ["no", "yes"], {"no": [0.9, 0.1], "yes": [0.2, 0.8]}, parents=["Rain"])
    CPD(Wet | Rain)
    """

    states: tuple[Label, ...]
    parent_states: ParentStates | None  # known once the CPD is in a network
    fit: TableFit | None
    _entries: Array | dict[Any, Array]

    def __init__(
        self,
        name: Name,
        states: Iterable[Label],
        values: Any,
        parents: Iterable[Name] = (),
        *,
        fit: TableFit | None = None,
    ) -> None:
        name = plain(name)
        states = check_states(name, states)
        parents = check_parents(name, parents)
        entries = frozen_entries(name, values)
        if isinstance(entries, dict):
            entries = {
                key: _normalised(f"{name!r} given {key!r}", row, len(states))
                for key, row in entries.items()
            }
        else:
            entries = _normalised(repr(name), entries, len(states))
        if not parents:
            entries = by_setting(name, entries, (), (), (len(states),))
        vars(self).update(
            name=name,
            states=states,
            parents=parents,
            parent_states=None if parents else (),
            fit=fit,
            _entries=entries,
        )

    @property
    def values(self) -> Array:
        """The read-only probabilities. In a network: one axis per parent, and the child last."""
        if isinstance(self._entries, dict):
            raise PGMError(f"Put {self.name!r} in a network first: its parents order the rows.")
        return self._entries

    @property
    def n_parameters(self) -> int:
        return self.values.size // len(self.states) * (len(self.states) - 1)

    def bound(self, states: StatesByName) -> Self:
        for parent in self.parents:
            if parent not in states:
                raise PGMError(
                    f"The discrete {self.name!r} cannot have the continuous parent {parent!r}."
                )
        parent_states = tuple(states[parent] for parent in self.parents)
        if parent_states == self.parent_states:
            return self
        entries, fit = self._entries, self.fit
        if self.parent_states is not None:
            # The rows belong to labels, so they must follow a parent whose states have changed.
            index = settings_index(self.parents, self.parent_states)
            entries = dict(zip(index, self.values.reshape(len(index), -1), strict=True))
            fit = None
        entries = by_setting(self.name, entries, self.parents, parent_states, (len(self.states),))
        return self._with(_entries=entries, parent_states=parent_states, fit=fit)

    def renamed(self, names: Mapping[Name, Name]) -> Self:
        parents = tuple(names.get(parent, parent) for parent in self.parents)
        return self._with(name=names.get(self.name, self.name), parents=parents)

    def to_frame(self) -> pd.DataFrame:
        """The table, with a row per parent setting and a column per state."""
        columns = pd.Index(self.states, name=self.name, tupleize_cols=False)
        if isinstance(self._entries, dict):
            return pd.DataFrame(list(self._entries.values()), list(self._entries), columns)
        known = self.parent_states
        index = None if known is None else settings_index(self.parents, known)
        return pd.DataFrame(self.values.reshape(-1, len(columns)), index, columns, copy=True)

    def _content(self) -> tuple[Any, ...]:
        entries = self._entries
        if isinstance(entries, dict):
            numbers: Any = {key: row.tolist() for key, row in entries.items()}
        else:
            numbers = entries.ravel().tolist()
        return self.name, tuple(map(label_key, self.states)), self.parents, numbers


def _normalised(owner: str, rows: Array, n_states: int) -> Array:
    if rows.shape[-1:] != (n_states,):
        raise PGMError(
            f"Each row of {owner} needs {n_states} probabilities, one per state, but the values "
            f"have shape {rows.shape}. The child's axis comes last."
        )
    if (rows < 0).any():
        raise PGMError(f"{owner} has the negative probability {rows.min():g}.")
    sums = rows.sum(axis=-1, keepdims=True)
    errors = np.abs(sums - 1)
    if errors.max(initial=0) <= _EXACT_TOLERANCE:
        return rows
    if errors.max() > ROUNDING_TOLERANCE:
        worst = int(errors.argmax())
        place = f"Row {worst + 1} of {owner}" if sums.size > 1 else f"The row of {owner}"
        raise PGMError(f"{place} sums to {sums.flat[worst]:g}, not 1.")
    rows = rows / sums
    rows.flags.writeable = False
    return rows
