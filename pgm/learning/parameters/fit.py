"""Fitting the CPDs of a given graph to a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import networkx as nx

from pgm.core.labels import sort_key
from pgm.core.types import Name, RandomState
from pgm.data.column import Column
from pgm.data.prepare import TableOptions
from pgm.data.table import Table
from pgm.graphs.dags import as_dag
from pgm.learning.parameters.em import EMOptions, fit_by_em
from pgm.learning.parameters.families import families_of, fit_notes, survey
from pgm.learning.parameters.priors import check_prior
from pgm.learning.parameters.rows import HIDDEN, Rows, hidden_columns, read_rows, with_hidden
from pgm.learning.structure import Structure
from pgm.models.bayesian import BayesianNetwork
from pgm.models.report import Provenance


def fit(
    graph: Any,
    data: Any,
    method: str = "bayes",
    *,
    prior: Any = None,
    hidden: Mapping[Name, int | Sequence[Any]] | None = None,
    n_init: int | None = None,
    max_iter: int = EMOptions.max_iter,
    tol: float = EMOptions.tol,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    **options: Unpack[TableOptions],
) -> BayesianNetwork:
    """The network with this graph whose parameters fit the rows.

    `graph` is a DiGraph, a `Structure`, a network, or a list of edges, which gives every other
    column a node of its own. `data` is a DataFrame, a path or a Dask DataFrame, read as `options`
    (`kind`, `bins`, `types`, `missing`, `weights`) say.

    `method` is "bayes" (the posterior mean), "map" (its mode) or "mle". `prior` is the Dirichlet
    concentration: a number, an array, "laplace", "jeffreys", "bdeu", ("bdeu", sample_size), or a
    dict of these by variable. By default each table is drawn toward its child's overall shares.

    Rows with gaps, and `hidden` variables (a dict from names to numbers of states), are fitted by
    EM. It takes the best of `n_init` starts (8 with a hidden variable), and stops after `max_iter`
    steps or when one gains less than `tol` per row.

    >>> rows = {"Rain": ["no", "no", "yes", "yes"], "Wet": ["no", "yes", "yes", "yes"]}
    >>> fit([("Rain", "Wet")], rows, "mle").cpds["Wet"].values.tolist()
    [[0.5, 0.5], [0.0, 1.0]]
    """
    steering = EMOptions(n_init, max_iter, tol, random_state, n_jobs)
    dag = as_dag(graph)
    if hidden is None:
        decided = _decided_columns(graph)
        hidden = {column.name: column.states for column in decided if column.reason == HIDDEN}
    rows = rows_for(graph, data, hidden, options)
    table = rows.table
    columns = dict(zip(table.names, table.columns, strict=True))
    check_prior(method, prior, [name for name in columns if columns[name].is_discrete])
    parents = {name: _parents(graph, dag, name) for name in columns}
    families = families_of(parents, columns)
    found = survey(families, rows)
    traces, notes = {}, list(table.notes)
    if found.has_gaps:
        cpds, traces["em"], remark = fit_by_em(families, rows, found, method, prior, steering)
        notes += remark
    else:
        pairs = zip(families, found.complete, strict=True)
        cpds = [family.estimate(statistics, method, prior) for family, statistics in pairs]
    provenance = Provenance(found.n_rows, notes=(*notes, *fit_notes(cpds)), traces=traces)
    return BayesianNetwork(cpds, columns=(*table.columns, *table.left_out), provenance=provenance)


def rows_for(graph: Any, data: Any, hidden: Mapping[Name, Any], options: TableOptions) -> Rows:
    """The rows, read as those behind `graph` were. Only a list of edges keeps other columns."""
    dag = as_dag(graph)
    unseen = hidden_columns(hidden, dag)
    decided = [column for column in _decided_columns(graph) if column.name not in hidden]
    rows = read_rows(data, options, decided)
    table = with_hidden(rows.table, unseen)
    for name in dag:
        table.position(name)
    if len(dag) and (isinstance(graph, nx.Graph) or hasattr(graph, "graph")):
        table = _only(table, dag)
    return replace(rows, table=table)


def _decided_columns(graph: Any) -> list[Column]:
    """How the table behind a `Structure` or a network was read."""
    if isinstance(graph, BayesianNetwork):
        return list(graph.columns.values())
    return list(graph.columns) if isinstance(graph, Structure) else []


def _parents(graph: Any, dag: nx.DiGraph, name: Name) -> Sequence[Name]:
    """In a network's own order, and otherwise by name: a graph's order is an accident."""
    if isinstance(graph, BayesianNetwork):
        return graph.cpds[name].parents
    return sorted(dag.pred.get(name, ()), key=sort_key)


def _only(table: Table, graph: nx.Graph) -> Table:
    others = [name for name in table.names if name not in graph]
    if not others:
        return table
    left_out = (Column(name, "left out", reason="It is not in the graph.") for name in others)
    kept = table.select(name for name in table.names if name in graph)
    return replace(kept, left_out=(*table.left_out, *left_out))
