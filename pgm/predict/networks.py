"""Classifiers that are Bayesian networks. Each leaves its `network_`."""

import itertools
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgm.core.errors import check_choice, check_number
from pgm.core.information import mutual_information
from pgm.core.labels import sort_key
from pgm.core.progress import progress
from pgm.core.types import Array, Name, RandomState
from pgm.data.column import Unknown
from pgm.data.counting.counter import count
from pgm.data.prepare import prepare
from pgm.data.table import Table
from pgm.factors.gaussian import GaussianCPD
from pgm.factors.tabular import CPD
from pgm.learning.learn import learn
from pgm.learning.parameters.fit import fit
from pgm.models.bayesian import BayesianNetwork
from pgm.predict.base import Predictor

_LEAST_VARIANCE_SHARE = 1e-9


class _ByNetwork(Predictor):
    kind = "discrete"
    bins: Any
    types: Mapping[Name, str] | None

    @abstractmethod
    def _learn(self, table: Table) -> BayesianNetwork: ...

    def _fit(self, rows: Any, targets: Array, weights: Array) -> None:
        check_choice("kind", self.kind, ("discrete", "mixed"))
        frame = self._frame(rows).copy(deep=False)
        self.target_: Name = "class" if self._target_name is None else self._target_name
        while self.target_ in frame:
            self.target_ = f"{self.target_}_"
        frame[self.target_] = pd.Categorical.from_codes(targets, self.classes_)
        table = prepare(
            frame,
            kind=self.kind,
            bins=self.bins,
            types=self.types,
            weights=None if (weights == 1).all() else weights,
            target=self.target_,
        )
        self.columns_ = tuple(
            own for own in table.columns + table.left_out if own.name != self.target_
        )
        self.network_ = self._learn(table)

    def _outputs(self, rows: Any) -> Array:
        return np.asarray(self.network_.predict_proba(self._new_table(rows), self.target_))

    def _features(self, table: Table) -> list[Name]:
        return sorted((name for name in table.names if name != self.target_), key=sort_key)


class NaiveBayes(_ByNetwork):
    """Columns are independent given the class: labels with `alpha` added to each count, and
    numbers Gaussian or, with `kind="discrete"`, binned. Gaps are summed out.

    >>> rows = {"sky": ["sun", "sun", "rain"], "walk": ["yes", "yes", "no"]}
    >>> NaiveBayes().fit(rows, "walk").predict({"sky": ["rain"]}).tolist()
    ['no']
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        kind: str = "mixed",
        bins: Any = None,
        types: Mapping[Name, str] | None = None,
        class_weight: Any = None,
        unknown: Unknown = "error",
    ) -> None:
        self.alpha = alpha
        self.kind = kind
        self.bins = bins
        self.types = types
        self.class_weight = class_weight
        self.unknown = unknown

    def _learn(self, table: Table) -> BayesianNetwork:
        alpha, at = check_number("alpha", self.alpha), table.position(self.target_)
        masses = count(table, [at])
        cpds: list[Any] = [CPD(self.target_, table.columns[at].states, masses / masses.sum())]
        for position in map(table.position, self._features(table)):
            column = table.columns[position]
            if column.is_discrete:
                counts = count(table, [at, position]) + alpha
                counts[~counts.any(axis=1)] = 1.0
                shares = counts / counts.sum(axis=1, keepdims=True)
                cpds.append(CPD(column.name, column.states, shares, [self.target_]))
            else:
                cpds.append(self._gaussian(table.select([self.target_, column.name])))
        return BayesianNetwork(cpds, columns=table.columns + table.left_out)

    def _gaussian(self, pair: Table) -> GaussianCPD:
        """The CPD of the second column given the first, which is the class."""
        pair = pair.take(~pair.gaps(1))
        column, classes, values = pair.columns[1], pair.values[0].astype(np.int64), pair.values[1]
        weights = np.ones(pair.n_rows) if pair.weights is None else pair.weights
        origin, size = np.average(values, weights=weights), len(self.classes_)
        moved, masses = values - origin, np.bincount(classes, weights, size)
        overall = np.average(moved**2, weights=weights) or 1.0
        means = np.bincount(classes, weights * moved, size) / np.where(masses, masses, 1.0)
        scatters = np.bincount(classes, weights * (moved - means[classes]) ** 2, size)
        # A class with one value shows no spread, so it borrows one imaginary row's worth.
        is_flat = scatters <= _LEAST_VARIANCE_SHARE * overall * masses
        variances = np.where(
            is_flat, overall / (masses + 1), scatters / np.where(masses, masses, 1.0)
        )
        return GaussianCPD(
            column.name, origin + means, variance=variances, discrete_parents=[self.target_]
        )


class TAN(_ByNetwork):
    """Naive Bayes plus the tree of the strongest links among the columns, given the class.

    Numbers are binned to keep what they say about the class. `prior` is that of `pgm.fit`.
    """

    def __init__(
        self,
        *,
        prior: Any = None,
        bins: Any = None,
        types: Mapping[Name, str] | None = None,
        class_weight: Any = None,
        unknown: Unknown = "error",
    ) -> None:
        self.prior = prior
        self.bins = bins
        self.types = types
        self.class_weight = class_weight
        self.unknown = unknown

    def _learn(self, table: Table) -> BayesianNetwork:
        features, links = self._features(table), nx.Graph()
        links.add_nodes_from(features)
        for pair in progress(list(itertools.combinations(features, 2)), "Scoring pairs"):
            counts = count(table, [table.position(name) for name in (self.target_, *pair)])
            strength = sum(own.sum() * mutual_information(own) for own in counts if own.any())
            links.add_edge(*pair, weight=strength)
        tree = list(nx.dfs_edges(nx.maximum_spanning_tree(links)))
        return fit([(self.target_, name) for name in features] + tree, table, prior=self.prior)


class NetworkClassifier(_ByNetwork):
    """The class's posterior in a network that `pgm.learn` finds.

    With `augmented`, the class is a parent of every column, and the search adds the other edges.
    `options` is a dict of further options for `pgm.learn`, such as `score` or `tiers`.
    """

    def __init__(
        self,
        search: Any = "order_search",
        *,
        augmented: bool = False,
        kind: str = "discrete",
        bins: Any = None,
        types: Mapping[Name, str] | None = None,
        options: Mapping[str, Any] | None = None,
        class_weight: Any = None,
        unknown: Unknown = "error",
        random_state: RandomState = 0,
    ) -> None:
        self.search = search
        self.augmented = augmented
        self.kind = kind
        self.bins = bins
        self.types = types
        self.options = options
        self.class_weight = class_weight
        self.unknown = unknown
        self.random_state = random_state

    def _learn(self, table: Table) -> BayesianNetwork:
        options = {"random_state": self.random_state, **(self.options or {})}
        if self.augmented:
            arcs = [(self.target_, name) for name in self._features(table)]
            options["required"] = [*options.get("required", ()), *arcs]
        return learn(table, search=self.search, **options)
