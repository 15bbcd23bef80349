"""The value of a formula on a network. The engine answers each term, and works out each sum."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pgm.causal.diagram import in_order
from pgm.causal.formula import Formula, Part, Ratio, Sum, Term
from pgm.core.errors import PGMError, unknown
from pgm.core.types import Array, Label, Name
from pgm.factors.factor import Factor
from pgm.models.markov import MarkovNetwork
from pgm.models.network import Network

_ROUNDING = 1e-11


class _Values(NamedTuple):
    """An axis for each name. NaN is a probability given something that never happens."""

    names: list[Name]
    cells: Array


class Evaluator:
    """Works out formulas on one network, and keeps the parts that it has met."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._known: dict[Part, _Values] = {}

    def states(self, name: Name) -> tuple[Label, ...]:
        """A variable's states. One that is continuous, or not in the network, is an error."""
        if name not in self._network.variables:
            raise unknown("variable", name, self._network.variables, "that the formula needs")
        column = self._network.columns.variable(name)
        if not column.is_discrete:
            raise PGMError(
                f"The formula needs states, but {name!r} is continuous. Learn the network with "
                "kind='discrete', or use pgm.effect on the rows."
            )
        return column.states

    def table(self, formula: Formula, names: Sequence[Name]) -> Array:
        """The formula's values, with an axis for each name. Its other variables are summed out.

        A cell is NaN if it depends on an undefined probability. One that is multiplied by zero
        does no harm.
        """
        parts = [self._values(part) for part in formula]
        least = self._contracted(parts, names, 0.0)
        if any(np.isnan(part.cells).any() for part in parts):
            least[self._contracted(parts, names, 1.0) > least * (1 + _ROUNDING)] = np.nan
        return least

    def _values(self, part: Part) -> _Values:
        if part not in self._known:
            self._known[part] = self._worked_out(part)
        return self._known[part]

    def _worked_out(self, part: Part) -> _Values:
        names = in_order(part.free)
        match part:
            case Term():
                heads, given = in_order(part.heads), in_order(part.given)
                shape = self._shape(given + heads)
                cells = self._network.query(heads, by=given or None).to_numpy()
                return _Values(given + heads, cells.reshape(shape))
            case Sum():
                return _Values(names, self.table(part.body, names))
            case Ratio():
                above, below = self.table(part.above, names), self.table(part.below, names)
                return _Values(names, above / np.where(below > 0, below, np.nan))

    def _contracted(self, parts: list[_Values], names: Sequence[Name], undefined: float) -> Array:
        filled = [_Values(own, np.nan_to_num(cells, nan=undefined)) for own, cells in parts]
        scale = math.prod(float(cells) for own, cells in filled if not own)
        filled += (_Values([name], np.ones(self._shape([name]))) for name in names)
        factors = [self._factor(part) for part in filled if part.names]
        if not factors:
            return np.array(scale)
        if all(factor.values.any() for factor in factors):
            product = MarkovNetwork(factors)
            scale *= math.exp(product.log_partition_function())
            if scale > 0:
                shares = product.query(list(names)).to_numpy() if names else 1.0
                return np.array(scale * shares).reshape(self._shape(names))
        return np.zeros(self._shape(names))

    def _factor(self, part: _Values) -> Factor:
        return Factor({name: self.states(name) for name in part.names}, part.cells)

    def _shape(self, names: Iterable[Name]) -> list[int]:
        return [len(self.states(name)) for name in names]
