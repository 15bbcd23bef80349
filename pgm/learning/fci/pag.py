"""What `fci` returns."""

import html
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NoReturn

import pandas as pd

from pgm.core.errors import PGMError
from pgm.core.options import documented
from pgm.graphs.comparison import differences
from pgm.graphs.marks import End, Marks
from pgm.learning.pc.evidence import Evidence
from pgm.learning.pc.skeleton import Skeleton
from pgm.learning.structure import as_trace

NOT_A_NETWORK = (
    "fci gives a PAG, which is not a network: its circles leave directions open, and its edges may "
    "stand for hidden causes, which have no column to fit. Read pgm.fci(rows).edges, or use pgm.pc "
    "or pgm.learn for a network."
)


class PAG(Evidence):
    """A partial ancestral graph: what all causal graphs that fit the tests agree on.

    `A --> B` says that A causes B, perhaps through others. `A <-> B` says that neither causes the
    other, so a hidden variable causes both. A circle may be either mark: `A o-> B` says only that B
    does not cause A.
    """

    def __init__(
        self,
        skeleton: Skeleton,
        graph: Marks,
        conflicts: Mapping[End, str],
        search: dict[str, Any],
        notes: Iterable[str],
    ) -> None:
        super().__init__(skeleton, conflicts)
        names = skeleton.tester.table.names
        at = {names[a]: {names[b]: own[b] for b in own} for a, own in graph.at.items()}
        self.variables = list(skeleton.tester.source.names)
        self.marks = Marks({name: at[name] for name in self.variables})
        self.search, self.notes = search, tuple(notes)
        self.trace = pd.DataFrame(as_trace(("n_given", "tests", "edges"), skeleton.steps))

    @cached_property
    def edges(self) -> pd.DataFrame:
        """A row for each edge: `source`, `mark` ("-->", "o->", "o-o" or "<->") and `target`."""
        return pd.DataFrame(self.marks.edges(), columns=["source", "mark", "target"])

    @property
    def graph(self) -> NoReturn:
        """There is none, and whatever needs a DAG is told why."""
        raise PGMError(NOT_A_NETWORK)

    @documented()
    def plot(self, truth: Any = None, *, ax: Any = None) -> Any:
        """Draw the PAG, or its missing, extra and wrongly marked edges against `truth`.

        Parameters
        ----------
        truth
            A PAG; or a network, a structure or a graph, whose other variables are the hidden ones.
        """
        from pgm.plotting.network.pag import plot_pag

        edges = self.edges if truth is None else differences(self, truth)
        return plot_pag(edges, self.variables, ax=ax)

    def __repr__(self) -> str:
        return (
            f"PAG({len(self.variables)} variables, {len(self.edges)} edges, "
            f"{len(self.conflicts)} conflicts)"
        )

    def _repr_html_(self) -> str:
        from pgm.plotting.network.pag import pag_svg

        lines = (f"<p>{html.escape(line)}</p>" for line in (repr(self), *self.notes))
        return "".join(lines) + (pag_svg(self.edges, self.variables) or "")
