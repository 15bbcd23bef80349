"""What the kinds of conditional distribution have in common."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from pgm.core.types import Label, Name

StatesByName = Mapping[Name, tuple[Label, ...]]


class Conditional(ABC):
    """The immutable distribution of one variable given its parents."""

    name: Name
    parents: tuple[Name, ...]

    @abstractmethod
    def bound(self, states: StatesByName) -> Self:
        """This distribution laid out over its parents' states. Continuous ones are not listed."""

    @abstractmethod
    def renamed(self, names: Mapping[Name, Name]) -> Self:
        """This distribution with its variable and parents renamed."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The parameters, with one row per parent setting."""

    @property
    @abstractmethod
    def n_parameters(self) -> int:
        """The number of free parameters."""

    @abstractmethod
    def _content(self) -> tuple[Any, ...]:
        """What two equal distributions share."""

    def _with(self, **fields: Any) -> Self:
        changed = copy.copy(self)
        vars(changed).update(fields)
        return changed

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A CPD is immutable. Make a new one and pass it to bn.with_cpds.")

    def __setstate__(self, fields: dict[str, Any]) -> None:
        for value in fields.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False  # pickle forgets this flag
        vars(self).update(fields)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Conditional) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash((self.name, self.parents))

    def __repr__(self) -> str:
        given = f" | {', '.join(map(str, self.parents))}" if self.parents else ""
        return f"{type(self).__name__}({self.name}{given})"

    def _repr_html_(self) -> str:
        return str(self.to_frame().to_html(max_rows=60))
