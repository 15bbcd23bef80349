"""What every structure learner returns."""

import html
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import networkx as nx
import pandas as pd

from pgm.core.types import Name
from pgm.data.schema import Columns, Schema
from pgm.graphs.comparison import differences
from pgm.graphs.dags import graph_of
from pgm.graphs.directions import Edge, open_edges, pattern_of, with_experiments


def as_trace(headings: Sequence[str], steps: Sequence[Sequence[Any]]) -> dict[str, list[Any]]:
    """The steps of a search as the columns of its trace."""
    return {heading: [step[place] for step in steps] for place, heading in enumerate(headings)}


class Structure:
    """A learned graph, with its equivalence class, its score and how it was found.

    `pgm.fit(structure, data)` gives a network, and reads the rows as the search did.

    Parameters
    ----------
    parents
        Each variable's parents.
    score
        The graph's score.
    trace
        The steps of the search, as a dict of columns.
    search
        The learner's name and settings.
    notes
        What the user should know.
    columns
        How the table was read.
    undecided
        Edges to which the learner gave no direction of its own.
    directed
        The arcs whose directions experiments showed.
    """

    def __init__(
        self,
        parents: Mapping[Name, Iterable[Name]],
        score: float,
        *,
        trace: Mapping[str, Any] | None = None,
        search: Mapping[str, Any] | None = None,
        notes: Iterable[str] = (),
        columns: Columns = (),
        undecided: Iterable[Edge] = (),
        directed: Iterable[Edge] = (),
    ) -> None:
        self._parents = parents
        self._score = score
        self._undecided = tuple(undecided)
        self._trace = dict(trace or {})
        self.directed = tuple(directed)
        self.search = dict(search or {})
        self.notes = tuple(notes)
        self.columns = Schema(columns)

    @property
    def variables(self) -> list[Name]:
        """The names, in the order of the table's columns."""
        return list(self._parents)

    @cached_property
    def graph(self) -> nx.DiGraph:
        """The DAG, frozen."""
        return graph_of(self._parents)

    @cached_property
    def cpdag(self) -> nx.DiGraph:
        """The DAGs that fit the rows and the knowledge as well. Opposite arcs are an open edge."""
        return pattern_of(self._parents, self.open_edges).to_graph()

    @cached_property
    def open_edges(self) -> tuple[Edge, ...]:
        """The arcs of `graph` whose directions are arbitrary."""
        knowledge = with_experiments(self.search, self.directed)
        return open_edges(self._parents, knowledge, self._undecided)

    @property
    def score(self) -> float:
        """The DAG's score, with the structure prior if there was one. Higher is better."""
        return self._score

    @cached_property
    def trace(self) -> pd.DataFrame:
        """The steps of the search, one to a row."""
        return pd.DataFrame(self._trace)

    def nearest_dag(self) -> "Structure":
        """A structure that has a DAG: this one."""
        return self

    def __repr__(self) -> str:
        is_plain = self.search.get("structure_prior") in (None, "uniform")
        prior = "" if is_plain else " with a structure prior"
        return (
            f"Structure({len(self._parents)} variables, {self.graph.number_of_edges()} edges, "
            f"{self.search.get('score', 'score')}{prior} {self.score:.2f})"
        )

    def plot(self, truth: Any = None, *, ax: Any = None) -> Any:
        """Draw the CPDAG, or its missing, extra and reversed edges against `truth`.

        Parameters
        ----------
        truth
            A network, a structure or a graph.
        ax
            The matplotlib Axes to draw on. None makes a new figure.
        """
        from pgm.plotting.network.pag import plot_pag
        from pgm.plotting.network.plot import plot_differences, plot_network

        if truth is None:
            return plot_network(self.cpdag, ax=ax)
        edges = differences(self, truth)
        return (plot_pag if "mark" in edges else plot_differences)(edges, self.variables, ax=ax)

    def _repr_html_(self) -> str:
        from pgm.plotting.network.plot import network_svg

        lines = (f"<p>{html.escape(line)}</p>" for line in (repr(self), *self.notes))
        return "".join(lines) + (network_svg(self.cpdag) or "")
