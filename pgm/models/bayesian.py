"""The Bayesian network."""

import functools
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

import networkx as nx
import pandas as pd

from pgm.core.errors import PGMError, listing, unknown
from pgm.core.labels import label_key, plain
from pgm.core.types import Name, RandomState
from pgm.data.column import Column
from pgm.factors.conditional import Conditional
from pgm.factors.factor import Factor
from pgm.factors.tabular import CPD
from pgm.graphs import separation
from pgm.graphs.dags import graph_of, topological_order
from pgm.graphs.equivalence import cpdag
from pgm.models.compiled import Compiled, Findings, column_of, names_in
from pgm.models.flattening import flatten_cpds
from pgm.models.markov import MarkovNetwork
from pgm.models.network import Network
from pgm.models.report import Provenance, Report


class BayesianNetwork(Network):
    """An immutable network, defined by one CPD per variable. An edit returns a new network.

    `columns` says how raw values become states, and which columns were left out. Learners set it,
    along with `provenance`.

    >>> bn = BayesianNetwork([
    ...     CPD("Rain", ["no", "yes"], [0.8, 0.2]),
    ...     CPD("Wet", ["no", "yes"], [[0.9, 0.1], [0.2, 0.8]], parents=["Rain"]),
    ... ])
    >>> bn.query("Rain", given={"Wet": "yes"}).round(3).to_dict()
    {'no': 0.333, 'yes': 0.667}
    """

    def __init__(
        self,
        cpds: Iterable[Conditional],
        *,
        columns: Iterable[Column] = (),
        provenance: Provenance | None = None,
    ) -> None:
        given = _by_name(cpds)
        if not given:
            raise PGMError("A network needs at least one CPD.")
        for cpd in given.values():
            for parent in cpd.parents:
                if parent not in given:
                    raise unknown("parent", parent, given, f"of {cpd.name!r}")
        topological_order({name: cpd.parents for name, cpd in given.items()})
        states = {name: cpd.states for name, cpd in given.items() if isinstance(cpd, CPD)}
        self._cpds = {name: cpd.bound(states) for name, cpd in given.items()}
        self._columns = {name: _plain_column(cpd) for name, cpd in given.items()}
        for column in columns:
            if not _fits(column, given.get(column.name)):
                raise PGMError(f"The column {column.name!r} does not match the CPDs.")
            self._columns[column.name] = column
        self._provenance = provenance or Provenance()
        if len(states) < len(given):
            from pgm.models import hybrid

            self._questions = self._rows = hybrid

    @property
    def cpds(self) -> Mapping[Name, Any]:
        """Each variable's CPD."""
        return MappingProxyType(self._cpds)

    @cached_property
    def _graph(self) -> nx.DiGraph:
        return graph_of({name: cpd.parents for name, cpd in self._cpds.items()})

    @property
    def cpdag(self) -> nx.DiGraph:
        """The class of graphs with the same independences. Opposite arcs are an undirected edge."""
        return cpdag(self.graph)

    @property
    def is_discrete(self) -> bool:
        """Whether every variable has states."""
        return not self._continuous

    @property
    def n_parameters(self) -> int:
        """The number of free parameters."""
        return sum(cpd.n_parameters for cpd in self._cpds.values())

    @property
    def provenance(self) -> Provenance:
        """How the network was learned, as plain data."""
        return self._provenance

    @property
    def report(self) -> Report:
        """What was done with each column and why, the search, and what rests on few rows."""
        return Report(self._cpds.values(), self._columns, self._provenance)

    def markov_blanket(self, name: Name) -> set[Name]:
        """A variable's parents, its children, and their other parents."""
        return separation.markov_blanket(self.graph, column_of(self._columns, name).name)

    def d_separated(self, x: Any, y: Any, given: Any = None) -> bool:
        """Whether `given` blocks every path between `x` and `y`. Each is a name or a list."""
        groups = (names_in(self._columns, own) for own in (x, y, () if given is None else given))
        return separation.d_separated(self.graph, *groups)

    def interval(
        self,
        targets: Any,
        given: Findings = None,
        *,
        do: Findings = None,
        soft: Findings = None,
        level: float = 0.95,
        n_draws: int = 4000,
        random_state: RandomState = 0,
    ) -> pd.DataFrame:
        """`query` with a credible interval, for a fitted network: `probability`, `low`, `high`."""
        from pgm.models.intervals import interval

        options: dict[str, Any] = {"level": level, "n_draws": n_draws, "random_state": random_state}
        return interval(self, targets, given, do=do, soft=soft, **options)

    def with_cpds(self, *cpds: Conditional) -> "BayesianNetwork":
        """A network in which these CPDs are added, or replace those of the same variables."""
        changed = _by_name(cpds)
        columns = [
            column
            for name, column in self._columns.items()
            if name not in changed or _fits(column, changed[name])
        ]
        note = f"The CPDs of {listing(changed)} were set by hand."
        return self._edited((self._cpds | changed).values(), columns, note)

    def without(self, *names: Any) -> "BayesianNetwork":
        """A network without these variables.

        A child that stays has a lost parent averaged out, by that parent's distribution given the
        child's other parents. So each remaining family keeps its conditional distribution.
        """
        gone = dict.fromkeys(name for each in names for name in names_in(self._columns, each))
        cpds = [self._detached(cpd, gone) for name, cpd in self._cpds.items() if name not in gone]
        columns = [column for name, column in self._columns.items() if name not in gone]
        return self._edited(cpds, columns, f"Removed by hand: {listing(gone)}.")

    def rename(self, names: Mapping[Name, Name]) -> "BayesianNetwork":
        """A network in which some variables have new names."""
        names = {column_of(self._columns, old).name: plain(new) for old, new in names.items()}
        columns = [replace(own, name=names.get(old, old)) for old, own in self._columns.items()]
        name, count = Counter(column.name for column in columns).most_common(1)[0]
        if count > 1:
            raise PGMError(f"Two columns would be named {name!r}.")
        cpds = [cpd.renamed(names) for cpd in self._cpds.values()]
        return BayesianNetwork(cpds, columns=columns, provenance=self._provenance)

    def to_markov(self) -> MarkovNetwork:
        """The same distribution as a Markov network, whose graph is the moral graph."""
        self._require_discrete()
        factors = [
            Factor({name: self.states(name) for name in (*cpd.parents, cpd.name)}, cpd.values)
            for cpd in self.cpds.values()
        ]
        return MarkovNetwork(factors, columns=self._columns.values())

    @cached_property
    def _compiled(self) -> Compiled:
        self._require_discrete()
        return Compiled(*flatten_cpds(self.cpds), self._columns)

    def _require_discrete(self) -> None:
        if self._continuous:
            raise PGMError(
                f"This needs discrete variables, but the network has the continuous "
                f"{listing(self._continuous)}. Use query, or learn it with kind='discrete'."
            )

    def _detached(self, cpd: Any, gone: Mapping[Name, None]) -> Conditional:
        kept = [parent for parent in cpd.parents if parent not in gone]
        if len(kept) == len(cpd.parents):
            return cpd
        if not isinstance(cpd, CPD):
            raise PGMError(
                f"The continuous {cpd.name!r} would lose a parent. Remove it too, or first give it "
                "another CPD with with_cpds."
            )
        rows = self.query(cpd.name, by=kept or None)
        return CPD(cpd.name, cpd.states, rows.fillna(1 / len(cpd.states)).to_numpy(), kept)

    def _edited(
        self, cpds: Iterable[Conditional], columns: Iterable[Column], note: str
    ) -> "BayesianNetwork":
        record = self._provenance
        if record.n_rows:
            record = replace(record, notes=(*record.notes, note))
        return BayesianNetwork(cpds, columns=columns, provenance=record)

    def __reduce__(self) -> tuple[Any, ...]:
        columns = list(self._columns.values())
        rebuild = functools.partial(type(self), columns=columns, provenance=self._provenance)
        return rebuild, (list(self._cpds.values()),)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BayesianNetwork) and self._cpds == other._cpds

    def __hash__(self) -> int:
        return hash(frozenset(self._cpds))


def _by_name(cpds: Iterable[Conditional]) -> dict[Name, Conditional]:
    by_name: dict[Name, Conditional] = {}
    for cpd in cpds if isinstance(cpds, Iterable) else [cpds]:
        if not isinstance(cpd, Conditional):
            raise PGMError(
                f"A network is made of CPDs, not {cpd!r}. To get one from edges and rows, use "
                "pgm.fit."
            )
        if cpd.name in by_name:
            raise PGMError(f"There are two CPDs for {cpd.name!r}.")
        by_name[cpd.name] = cpd
    return by_name


def _plain_column(cpd: Conditional) -> Column:
    if isinstance(cpd, CPD):
        return Column(cpd.name, "states", cpd.states)
    return Column(cpd.name, "continuous")


def _fits(column: Column, cpd: Conditional | None) -> bool:
    if cpd is None or column.kind == "left out":
        return cpd is None and column.kind == "left out"
    states = cpd.states if isinstance(cpd, CPD) else ()
    return list(map(label_key, column.states)) == list(map(label_key, states))
