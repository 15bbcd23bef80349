"""What every independence test offers, and the tests that read no rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from pgm.core.errors import PGMError
from pgm.core.types import Array, Name
from pgm.data.column import Column
from pgm.data.table import Table
from pgm.graphs.dags import as_dag, observed_in
from pgm.graphs.separation import d_connected
from pgm.learning.independence.measured import unbinned
from pgm.learning.options import in_name_order

TestFunction = Callable[[Name, Name, list[Name]], Any]

_LEAST_ROWS_PER_STRATUM = 10


class Outcomes(NamedTuple):
    """The results of a batch of tests."""

    statistic: Array
    dof: Array
    p_value: Array


class Tester(ABC):
    """Answers queries in batches. A query is a row of positions in `table`: x, y, then the given.

    `source` is the table as a model reads it. `table` has any numbers that it keeps in place of
    their bins, and its columns in the order of their names.
    """

    name: str
    max_sets = 128  # how many sets of one size a search should try, unless told
    widest = 4  # the most variables that it should give from Possible-D-Sep, unless told
    smallest_p_value = 0.0
    permutations: int | None = None

    def __init__(self, table: Table) -> None:
        self.source, self.table = table, in_name_order(unbinned(table))
        self._n_states = np.array([len(column.states) or 1 for column in self.table.columns], float)

    @abstractmethod
    def outcomes(self, queries: Array) -> Outcomes:
        """The result of each query."""

    def is_feasible(self, queries: Array) -> Array:
        """Which queries there are rows enough for."""
        n_strata = self._n_states[queries[:, 2:]].prod(axis=1)
        return (n_strata == 1) | (n_strata * _LEAST_ROWS_PER_STRATUM <= self.table.total_weight)


class FunctionTester(Tester):
    """A user's test: a function of x, y and the given names that returns a p-value."""

    max_sets = widest = 2**62

    def __init__(self, table: Table, function: TestFunction) -> None:
        super().__init__(table)
        self.name = getattr(function, "__name__", "own")
        self._function = function

    def outcomes(self, queries: Array) -> Outcomes:
        p_values = np.array([self._p_value(*query) for query in queries.tolist()])
        return Outcomes(1 - p_values, np.full(len(queries), math.nan), p_values)

    def is_feasible(self, queries: Array) -> Array:
        return np.ones(len(queries), bool)

    def _p_value(self, *query: int) -> float:
        x, y, *given = (self.table.names[position] for position in query)
        answer = self._function(x, y, given)
        p_value = getattr(answer, "p_value", answer)
        if not isinstance(p_value, int | float | np.number | np.bool_) or not 0 <= p_value <= 1:
            raise PGMError(
                f"The test of {x!r} and {y!r} given {given} returned {answer!r}. It must return a "
                "p-value from 0 to 1."
            )
        return float(p_value)


def oracle_of(graph: Any, hidden: Any = None) -> Tester:
    """Reads independence off a DAG: the p-value is 1 for d-separated variables, and otherwise 0."""
    if isinstance(graph, pd.DataFrame | Table | str):
        raise PGMError("The oracle needs the true graph or network in place of the data.")
    dag = as_dag(graph)
    parents, children = nx.to_dict_of_lists(dag.reverse()), nx.to_dict_of_lists(dag)

    def oracle(x: Name, y: Name, given: list[Name]) -> bool:
        return y not in d_connected(parents, children, [x], set(given))

    return FunctionTester(rowless_table(observed_in(dag, hidden)), oracle)


def rowless_table(names: Iterable[Name]) -> Table:
    """A table that only lists the variables, for tests that read no rows."""
    columns = tuple(Column(name, "states", (0,)) for name in dict.fromkeys(names))
    return Table(columns, (np.empty(0, np.int8),) * len(columns), pd.RangeIndex(0))


def chi_square_outcomes(statistic: Array, dof: Array) -> Outcomes:
    """The outcomes of statistics that follow a chi-square law. With no freedom, p is 1."""
    from scipy.special import chdtrc

    statistic = np.where(dof > 0, np.maximum(statistic, 0.0), 0.0)
    return Outcomes(statistic, dof, chdtrc(np.maximum(dof, 1), statistic))
