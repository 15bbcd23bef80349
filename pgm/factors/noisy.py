"""Distributions in which each parent acts on the child independently of the others."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError
from pgm.core.labels import check_states, label_key, plain
from pgm.core.types import Array, Label, Name
from pgm.factors.conditional import StatesByName
from pgm.factors.settings import check_parents, frozen_floats, require_table
from pgm.factors.tabular import CPD


class NoisyMAX(CPD):
    """The child takes the highest level that any parent, or the leak, gives it.

    `states` run from absent to most severe, or the other way if `descending`. `effects` has, for
    each parent, the child's distribution under that parent alone: one row per parent state, as a
    list or a dict. `leak` is its distribution under no parent; by default it is then absent.

    >>> flu = {"no": [1, 0, 0], "yes": [0.1, 0.4, 0.5]}
    >>> NoisyMAX("Fever", ["none", "mild", "high"], {"Flu": flu}, leak=[0.9, 0.1, 0])
    NoisyMAX(Fever | Flu)
    """

    descending: bool
    _leak: CPD
    _effects: tuple[CPD, ...]

    def __init__(
        self,
        name: Name,
        states: Iterable[Label],
        effects: Mapping[Name, Any],
        leak: Any = None,
        *,
        descending: bool = False,
    ) -> None:
        name, states = plain(name), check_states(name, states)
        if not isinstance(effects, Mapping):
            raise PGMError(f"{name!r} needs a dict from each parent to its effect.")
        if leak is None:
            leak = np.eye(len(states))[-1 if descending else 0]
        vars(self).update(
            name=name,
            states=states,
            parents=check_parents(name, list(effects)),
            parent_states=None if effects else (),
            fit=None,
            descending=bool(descending),
            _leak=CPD(name, states, leak),
            _effects=tuple(CPD(name, states, rows, [parent]) for parent, rows in effects.items()),
        )

    @property
    def leak(self) -> Array:
        """The child's distribution when no parent acts."""
        return self._leak.values

    @property
    def effects(self) -> dict[Name, Array]:
        """For each parent, one row per state: the child's distribution under it alone."""
        return {effect.parents[0]: effect.values for effect in self._effects}

    def links(self) -> list[Array]:
        """For each parent, P(level | level before it acts, its state), with axes in that order.

        Chained after the leak, these give the whole table in space linear in the parents.
        """
        levels = np.arange(len(self.states))
        higher = (np.minimum if self.descending else np.maximum).outer(levels, levels)
        outcomes = np.eye(len(levels))[higher]
        return [effect.values @ outcomes for effect in self._effects]

    @cached_property
    def values(self) -> Array:
        """The whole table, which is worked out when first asked for."""
        if self.parent_states is None:
            raise PGMError(f"Put {self.name!r} in a network first: its parents order the rows.")
        require_table(self.name, (*map(len, self.parent_states), len(self.states)))
        table = self.leak
        for link in self.links():
            table = np.tensordot(table, link, 1)
        table.flags.writeable = False
        return table

    @property
    def n_parameters(self) -> int:
        # In each effect, one row only says that the parent is not acting.
        n_rows = 1 + sum(len(rows) - 1 for rows in self.effects.values())
        return n_rows * (len(self.states) - 1)

    def bound(self, states: StatesByName) -> Self:
        effects = tuple(effect.bound(states) for effect in self._effects)
        parent_states = tuple(states[parent] for parent in self.parents)
        if parent_states == self.parent_states:
            return self
        laid_out = self._with(_effects=effects, parent_states=parent_states)
        vars(laid_out).pop("values", None)
        return laid_out

    def renamed(self, names: Mapping[Name, Name]) -> Self:
        effects = tuple(effect.renamed(names) for effect in self._effects)
        return super().renamed(names)._with(_leak=self._leak.renamed(names), _effects=effects)

    def to_frame(self) -> pd.DataFrame:
        """The whole table, with a row per parent setting and a column per state."""
        table = CPD(self.name, self.states, self.values, self.parents)
        return table.bound(
            dict(zip(self.parents, self.parent_states or (), strict=True))
        ).to_frame()

    def _repr_html_(self) -> str:
        frames = [part.to_frame() for part in (*self._effects, self._leak)]
        return str(pd.concat(frames, keys=[*self.parents, "(leak)"]).to_html(max_rows=60))

    def _content(self) -> tuple[Any, ...]:
        return (
            self.name,
            tuple(map(label_key, self.states)),
            self.descending,
            self._leak,
            self._effects,
        )


class NoisyOR(NoisyMAX):
    """A two-state child that each parent can bring about alone. `states` is [absent, present].

    `strengths` has, for each parent, the chance that it does so: one number if the parent's two
    states are [absent, present], or else one per parent state, as a list or a dict. `leak` is the
    chance that the child is present with no cause.

    >>> NoisyOR("Cough", ["no", "yes"], {"Flu": 0.8, "Cold": 0.5}, leak=0.01)
    NoisyOR(Cough | Flu, Cold)
    """

    def __init__(
        self, name: Name, states: Iterable[Label], strengths: Mapping[Name, Any], leak: float = 0.0
    ) -> None:
        states = check_states(name, states)
        if len(states) != 2:
            raise PGMError(f"The noisy-OR {name!r} needs two states. For more, use NoisyMAX.")
        if not isinstance(strengths, Mapping):
            raise PGMError(f"{name!r} needs a dict from each parent to its strength.")
        effects: dict[Name, Any] = {}
        for parent, strength in strengths.items():
            if isinstance(strength, Mapping):
                effects[parent] = {key: _rows(name, chance) for key, chance in strength.items()}
            else:
                effects[parent] = _rows(name, strength if np.ndim(strength) else [0, strength])
        super().__init__(name, states, effects, _rows(name, leak))


def _rows(name: Name, chances: Any) -> Array:
    present = frozen_floats(name, chances)
    if ((present < 0) | (present > 1)).any():
        raise PGMError(f"The strengths and the leak of {name!r} must lie between 0 and 1.")
    return np.stack([1 - present, present], axis=-1)
