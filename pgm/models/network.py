"""The questions that both kinds of network answer. The work is done in the modules beside this."""

import functools
import math
from abc import abstractmethod
from collections.abc import Mapping
from types import MappingProxyType, ModuleType
from typing import Any

import networkx as nx
import pandas as pd

from pgm.core.criteria import LikelihoodModel
from pgm.core.errors import PGMError
from pgm.core.types import Label, Name, RandomState
from pgm.data.column import Column, Unknown
from pgm.data.table import Table
from pgm.models import batches, discrete, discrete_rows
from pgm.models.compiled import Compiled, Findings, column_of, findings_in
from pgm.models.explaining import rank_findings
from pgm.models.results import Explanation, Marginals, Plan


class Network(LikelihoodModel):
    """An immutable joint distribution over named variables.

    Questions take three kinds of findings, in any combination. `given` maps a variable to a state,
    a raw number or a set of states. `soft` maps it to a likelihood for each state. `do` sets it by
    intervention. Findings that cannot hold together raise `ImpossibleEvidence`.

    Rows are a DataFrame or a path, with any gaps; a variable with no column is unseen. A state that
    the network does not know is an error, or with `unknown="gap"` a gap.
    """

    _columns: dict[Name, Column]
    _questions: ModuleType = discrete
    _rows: ModuleType = discrete_rows

    @property
    def graph(self) -> nx.Graph:
        """The frozen networkx graph."""
        return self._graph

    @property
    @abstractmethod
    def _graph(self) -> nx.Graph:
        """The graph, which is built on first use."""

    @property
    def _log_normaliser(self) -> float:
        return 0.0

    @property
    @abstractmethod
    def _compiled(self) -> Compiled:
        """The engine, which is built on first use."""

    @property
    def variables(self) -> list[Name]:
        """The names, in the order in which they were given."""
        return [name for name, column in self._columns.items() if column.kind != "left out"]

    @property
    def columns(self) -> Mapping[Name, Column]:
        """How each variable's raw values are read, and the columns that were left out."""
        return MappingProxyType(self._columns)

    def states(self, name: Name) -> list[Label]:
        """The states of a discrete variable."""
        if not column_of(self._columns, name).is_discrete:
            raise PGMError(f"{name!r} is continuous, so it has no states.")
        return list(self._columns[name].states)

    def query(
        self,
        targets: Any,
        given: Findings = None,
        *,
        by: Any = None,
        do: Findings = None,
        soft: Findings = None,
    ) -> Any:
        """The exact posterior: a Series, or for a continuous variable a `Density`.

        A list of targets gives their joint. `by` gives a DataFrame with a row for each setting of
        those variables; a setting that the evidence rules out has NaN.

        >>> import pgm
        >>> pgm.examples.asia().query("lung", given={"xray": "yes"}).round(3).to_dict()
        {'yes': 0.489, 'no': 0.511}
        """
        return self._questions.query(self, targets, given, by=by, do=do, soft=soft)

    def marginals(
        self, given: Findings = None, *, do: Findings = None, soft: Findings = None
    ) -> Marginals:
        """A dict of every variable's posterior, from one run of a junction tree."""
        return Marginals(self._questions.marginals(self, given, do=do, soft=soft))

    def probability(
        self, given: Findings = None, *, do: Findings = None, soft: Findings = None
    ) -> float:
        """The probability of the findings, which is 0 if they are impossible."""
        return math.exp(self.log_probability(given, do=do, soft=soft))

    def log_probability(
        self, given: Findings = None, *, do: Findings = None, soft: Findings = None
    ) -> float:
        """The log of `probability`, which stays exact where that would underflow."""
        log_total = self._questions.log_probability(self, given, do=do, soft=soft)
        return float(log_total - self._log_normaliser)

    def mpe(
        self, given: Findings = None, *, do: Findings = None, soft: Findings = None
    ) -> Explanation:
        """The most probable joint states of all the variables whose state is not given.

        >>> import pgm
        >>> pgm.examples.asia().mpe(given={"dysp": "yes"}).assignment["bronc"]
        'yes'
        """
        return discrete.most_probable(self, None, given, do=do, soft=soft)

    def map(
        self, targets: Any, given: Findings = None, *, do: Findings = None, soft: Findings = None
    ) -> Explanation:
        """The most probable joint states of the targets, with the other variables summed out."""
        return discrete.most_probable(self, targets, given, do=do, soft=soft)

    def plan(
        self,
        targets: Any,
        given: Findings = None,
        *,
        by: Any = None,
        do: Findings = None,
        soft: Findings = None,
    ) -> Plan:
        """The steps that `query` would take, with their cost and largest table. Nothing is run."""
        return discrete.plan(self, targets, given, by=by, do=do, soft=soft)

    def explain(
        self, targets: Any, given: Findings = None, *, do: Findings = None, soft: Findings = None
    ) -> pd.DataFrame:
        """The findings, ranked by how far each moves the answer.

        `shift` is the probability that moves when the finding is added to all the others, and
        `towards` the state that gains most. `shift_alone` is what it moves with no other finding.
        For a continuous target, they are the change of the mean in standard deviations.
        """
        ask = functools.partial(self.query, targets)
        return rank_findings(ask, findings_in(given=given, do=do, soft=soft))

    def estimate(
        self,
        targets: Any,
        given: Findings = None,
        *,
        do: Findings = None,
        soft: Findings = None,
        method: str | None = None,
        n_samples: int | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
    ) -> pd.DataFrame:
        """The posterior by sampling: `probability`, `standard_error` and `effective_size`.

        `method` is "likelihood_weighting" (the default; a Markov network's is "gibbs"), "gibbs",
        "rejection" or "exact". There are 100,000 samples by default, or 20,000 for Gibbs.
        """
        return self._questions.estimate(
            self,
            targets,
            given,
            do=do,
            soft=soft,
            method=method,
            n_samples=n_samples,
            random_state=random_state,
            n_jobs=n_jobs,
        )

    def sample(
        self,
        n_rows: int = 1,
        given: Findings = None,
        *,
        do: Findings = None,
        soft: Findings = None,
        method: str = "exact",
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> pd.DataFrame:
        """Rows drawn given the findings, as categoricals. By default they are exact draws.

        So are those of "rejection". "likelihood_weighting" adds a column `weight`, without which
        the rows are wrong. Those of "gibbs" depend on one another.
        """
        draw = self._questions.sample
        if method != "exact":
            draw = functools.partial(discrete.sample, method=method)
        return draw(self, n_rows, given, do=do, soft=soft, random_state=random_state, n_jobs=n_jobs)

    def predict_proba(
        self,
        rows: Any,
        target: Name,
        *,
        unknown: Unknown = "error",
        missing: Any = None,
        n_jobs: int | None = None,
    ) -> pd.DataFrame:
        """Each row's exact posterior of `target`, whose own column is ignored.

        A continuous target has the columns `mean` and `variance`.
        """
        column = column_of(self._columns, target)
        table = batches.read_rows(rows, self._columns, unknown, missing, ignored=target)[1]
        states = column.states or ("mean", "variance")
        headings = pd.Index(states, name=target, tupleize_cols=False)
        return pd.DataFrame(
            self._rows.posteriors(self, table, target, n_jobs), table.index, headings
        )

    def predict(
        self,
        rows: Any,
        target: Name,
        *,
        unknown: Unknown = "error",
        missing: Any = None,
        n_jobs: int | None = None,
    ) -> pd.Series:
        """Each row's most probable state of `target`, or its mean if it is continuous."""
        found = self.predict_proba(rows, target, unknown=unknown, missing=missing, n_jobs=n_jobs)
        column = self._columns[target]
        best = found.to_numpy().argmax(axis=1) if column.is_discrete else found["mean"].to_numpy()
        return pd.Series(column.decode(best), found.index, name=target)

    def impute(
        self,
        rows: Any,
        *,
        unknown: Unknown = "error",
        missing: Any = None,
        n_jobs: int | None = None,
    ) -> pd.DataFrame:
        """A copy of the rows with each row's gaps filled by their most probable joint states.

        A gap among binned numbers gets a typical number of its bin, and a continuous one its mean.
        """
        rows, table = batches.read_rows(rows, self._columns, unknown, missing)
        frame = rows.to_frame() if isinstance(rows, Table) else rows
        if self._rows is discrete_rows:
            names = [name for name in table.names if name in frame]
            filled = discrete_rows.impute(self, table, names, n_jobs)
        else:
            filled = self._rows.impute(self, table, n_jobs)
        return batches.with_gaps_filled(frame, table, filled)

    def score_samples(
        self,
        rows: Any,
        *,
        unknown: Unknown = "error",
        missing: Any = None,
        n_jobs: int | None = None,
    ) -> pd.Series:
        """Each row's log-likelihood, with its gaps summed out; -inf if it is impossible."""
        table = batches.read_rows(rows, self._columns, unknown, missing)[1]
        scores = self._rows.score_samples(self, table, n_jobs) - self._log_normaliser
        return pd.Series(scores, table.index, name="log_likelihood")

    def plot(
        self,
        given: Findings = None,
        *,
        do: Findings = None,
        soft: Findings = None,
        marginals: bool | None = None,
        around: Any = None,
        radius: int | None = None,
        highlight: Any = None,
        ax: Any = None,
    ) -> Any:
        """Draw the graph, and return the matplotlib Axes.

        With findings, or `marginals=True`, the nodes show their posteriors as bars. `around` draws
        only some variables with their Markov blankets, or all within `radius` edges of them.
        """
        from pgm.plotting.network.plot import plot_network

        findings = findings_in(given=given, do=do, soft=soft)
        for finding in findings:
            column_of(self._columns, finding.name)
        has_bars = bool(findings) if marginals is None else marginals
        return plot_network(
            self.graph,
            marginals=self.marginals(given, do=do, soft=soft) if has_bars else None,
            evidence={
                name: value if kind == "given" else {}
                for kind, name, value in findings
                if kind != "do"
            },
            do={name: value for kind, name, value in findings if kind == "do"},
            highlight=highlight,
            around=around,
            radius=radius,
            continuous=self._continuous,
            ax=ax,
        )

    @property
    def _continuous(self) -> list[Name]:
        return [name for name, column in self._columns.items() if column.kind == "continuous"]

    def __repr__(self) -> str:
        n_edges = self.graph.number_of_edges()
        return f"{type(self).__name__}({len(self.graph)} variables, {n_edges} edges)"

    def _repr_svg_(self) -> str | None:
        from pgm.plotting.network.plot import network_svg

        return network_svg(self.graph, continuous=self._continuous)
