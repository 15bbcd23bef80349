"""The Markov network."""

import functools
import itertools
import math
import sys
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import networkx as nx

from pgm.core.errors import PGMError
from pgm.core.types import Name
from pgm.data.column import Column
from pgm.data.schema import Columns, Schema
from pgm.factors.factor import Factor, shared_states
from pgm.models.compiled import Compiled
from pgm.models.findings import Findings
from pgm.models.network import Network, asking


@asking
class MarkovNetwork(Network):
    """An immutable undirected model: the normalised product of its factors.

    It answers the same questions as a `BayesianNetwork`, apart from interventions.

    Parameters
    ----------
    factors
        A list of `Factor`.

    >>> mn = MarkovNetwork([Factor({"A": [0, 1], "B": [0, 1]}, [[3, 1], [1, 3]])])
    >>> mn.query("A", given={"B": 1}).tolist(), round(mn.partition_function(), 9)
    ([0.25, 0.75], 8.0)
    """

    def __init__(self, factors: Iterable[Factor], *, columns: Columns = ()) -> None:
        self._factors = tuple(factors if isinstance(factors, Iterable) else [factors])
        for factor in self._factors:
            if not isinstance(factor, Factor):
                raise PGMError(f"A Markov network is made of factors, not {factor!r}.")
            if not factor.values.any():
                raise PGMError(f"{factor!r} is zero everywhere, so no setting is possible.")
        self._states = shared_states(self._factors)
        if not self._states:
            raise PGMError("A Markov network needs at least one factor with a variable.")
        given = Schema(columns)
        for name, column in given.items():
            if column.states != self._states.get(name, ()):
                raise PGMError(f"The column {name!r} does not match the factors.")
        plain = (Column(name, "states", own) for name, own in self._states.items())
        self._schema = given.with_columns(own for own in plain if own.name not in given)

    @property
    def factors(self) -> tuple[Factor, ...]:
        """The factors, as they were given."""
        return self._factors

    @cached_property
    def _graph(self) -> nx.Graph:
        graph = nx.empty_graph(self.variables)
        for factor in self._factors:
            graph.add_edges_from(itertools.combinations(factor.variables, 2))
        return nx.freeze(graph)

    @property
    def n_parameters(self) -> int:
        """The number of free parameters: a term for each set of variables within some factor."""
        terms: set[frozenset[Name]] = set()
        for factor in self._factors:
            varying = [name for name, own in factor.states.items() if len(own) > 1]
            for size in range(1, len(varying) + 1):
                terms.update(map(frozenset, itertools.combinations(varying, size)))
        return sum(math.prod(len(self._states[name]) - 1 for name in term) for term in terms)

    def markov_blanket(self, name: Name) -> set[Name]:
        """A variable's neighbours."""
        return set(self.graph[self._schema.variable(name).name])

    def log_partition_function(self, given: Findings = None, *, soft: Findings = None) -> float:
        """The log of the factors' product, summed over the settings that the findings allow."""
        return self._log_total(given, None, soft)

    def partition_function(self, given: Findings = None, *, soft: Findings = None) -> float:
        """The factors' product, summed over the settings that the findings allow."""
        log_total = self.log_partition_function(given, soft=soft)
        if -math.log(sys.float_info.min) < abs(log_total) < math.inf:
            raise PGMError(
                f"The partition function is exp({log_total:.6g}), beyond the range of a float. Use "
                "log_partition_function."
            )
        return math.exp(log_total)

    @cached_property
    def _compiled(self) -> Compiled:
        return Compiled.of_factors(self._factors, self._schema)

    @cached_property
    def _log_normaliser(self) -> float:
        if (log_total := self.log_partition_function()) == -math.inf:
            raise self._compiled.impossible([])
        return log_total

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), columns=self._schema), (self._factors,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MarkovNetwork) and self._factors == other._factors

    def __hash__(self) -> int:
        return hash(self._factors)
