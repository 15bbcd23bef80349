"""A label's log odds as a separate linear function for each setting of its discrete parents."""

from collections.abc import Sequence
from typing import Self

from pgm.core.errors import PGMError
from pgm.core.types import Array, Label, Name
from pgm.factors.conditional import StatesByName
from pgm.factors.discrete import DiscreteConditional, states_of_parents


class LogitTable(DiscreteConditional):
    """It can only be queried. Several draws of a `LogisticCPD`'s numbers make one."""

    linear_logits: Array

    def __init__(
        self,
        name: Name,
        states: Sequence[Label],
        linear_logits: Array,
        discrete_parents: Sequence[Name],
        continuous_parents: Sequence[Name],
    ) -> None:
        parents = [*discrete_parents, *continuous_parents]
        super().__init__(name, states, parents, linear_logits=linear_logits)
        vars(self).update(continuous_parents=tuple(continuous_parents))

    @property
    def n_parameters(self) -> int:
        return self.linear_logits[..., 1:, :].size

    def table(self) -> Array:
        raise no_table(self.name, self.continuous_parents)

    def bound(self, variables: StatesByName) -> Self:
        layout = states_of_parents(self.name, self.discrete_parents, variables)
        return self._with(parent_states=layout)


def no_table(name: Name, continuous_parents: Sequence[Name]) -> PGMError:
    """The error for asking a label with continuous parents for its table."""
    return PGMError(
        f"{name!r} has no table, as its parent {continuous_parents[0]!r} is continuous. Use "
        "terms for its log odds, or query it given that parent."
    )
