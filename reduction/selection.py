"""Choosing the columns that predict a target."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from pgm.core import criteria
from pgm.core.errors import PGMError, check_choice, check_count
from pgm.core.information import mutual_information
from pgm.core.progress import progress
from pgm.core.types import Array, Label, Name, RandomState
from pgm.data.counting.counter import count
from pgm.data.estimator import Rows
from pgm.data.indicators import Design
from pgm.data.table import Table
from pgm.estimators import SUPERVISED, Folds, RawTableEstimator, Transformer, parametrized
from pgm.learning.pc.markov_blankets import markov_blanket
from pgm.predict.base import as_amounts, check_target, is_regression, split_target
from pgm.predict.linear import fit_logistic
from pgm.predict.validation import Trial, loss_sign

Cost = Callable[[list[Name]], float]

_TARGET = "(the target)"


@parametrized
class Selector(Transformer, RawTableEstimator):
    """`fit` leaves the chosen columns in `selected_`, and `transform` keeps only those."""

    _glossary = SUPERVISED

    _: KW_ONLY
    task: str = "auto"

    @abstractmethod
    def _select(self, rows: Rows, target: pd.Series) -> list[Name]: ...

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the columns that predict the target."""
        X, target = split_target(X, y)
        rows = self._rows(X, fitting=True)
        check_target(target, len(rows))
        self.selected_ = self._select(rows, target)
        self.support_ = np.array([name in self.selected_ for name in self._column_names()])
        return self

    def transform(self, X: Any) -> Any:
        """The chosen columns, in the table's order."""
        rows = self._rows(X)
        return (rows.loc if isinstance(rows, pd.DataFrame) else rows)[:, self.support_]

    def get_support(self, indices: bool = False) -> Array:
        """Which columns were chosen.

        Parameters
        ----------
        indices
            Whether to give their positions, in place of a mask.
        """
        self._check_fitted()
        return np.flatnonzero(self.support_) if indices else self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _names_out(self, names: Array) -> Array:
        return names[self.support_]

    def _with_target(self, rows: Rows, target: pd.Series, **options: Any) -> Table:
        labels = target.array if is_regression(target, self.task) else pd.Categorical(target)
        options |= {"types": self.types, "missing": self.missing}
        return self._prepare_with_target(rows, labels, _TARGET, **options)


@parametrized
class StepwiseSelector(Selector):
    """Adds or removes the column that helps most, until none helps.

    A column of labels moves as a whole.

    Parameters
    ----------
    estimator
        An estimator, or a name in `pgm.predict.MODELS`, whose cross-validated `scoring` decides.
        With None, `criterion` does.
    direction
        "forward", "backward" or "both".
    criterion
        The "bic" or "aic" of a linear or logistic regression.
    max_features
        The most columns to keep. None sets no limit.

    Attributes
    ----------
    selected_
        The names of the chosen columns.
    trace_
        Each step, with the criterion or measure after it.

    >>> rng = np.random.default_rng(0)
    >>> rows = pd.DataFrame(rng.normal(size=(200, 3)), columns=["a", "b", "c"])
    >>> StepwiseSelector().fit(rows, rows["b"] + rng.normal(size=200)).selected_
    ['b']
    """

    estimator: BaseEstimator | str | None = None
    _: KW_ONLY
    direction: str = "both"
    criterion: str = "bic"
    max_features: int | None = None
    cv: Folds = 5
    scoring: str | None = None
    positive: Label = None
    random_state: RandomState = 0

    def _select(self, rows: Rows, target: pd.Series) -> list[Name]:
        check_choice("direction", self.direction, ("forward", "backward", "both"))
        check_choice("criterion", self.criterion, ("bic", "aic"))
        table = self._prepare_numbers(rows, self.types, self.missing)
        asked = len(table.names) if self.max_features is None else self.max_features
        most = check_count("max_features", asked, least=1)
        if self.estimator is None:
            cost, heading, sign = self._regression_cost(table, target), self.criterion, 1
        else:
            cost, heading, sign = self._validated_cost(self._frame(rows), target)
        chosen = list(table.names) if self.direction == "backward" else []
        steps: list[tuple[str, Name, float]] = [("start", None, cost(chosen))]
        while True:
            moves = [] if self.direction == "forward" else [("remove", name) for name in chosen]
            if self.direction != "backward" and len(chosen) < most:
                moves += [("add", name) for name in table.names if name not in chosen]
            trials = [
                [*chosen, name] if move == "add" else [own for own in chosen if own != name]
                for move, name in moves
            ]
            costs = [cost(names) for names in progress(trials, "Columns")]
            if not costs:
                break
            best = int(np.argmin(costs))
            margin = 1e-9 if moves[best][0] == "add" else -1e-9  # A tie goes to the smaller set.
            if costs[best] >= steps[-1][2] - margin and len(chosen) <= most:
                break
            chosen = trials[best]
            steps.append((*moves[best], costs[best]))
        self.trace_ = pd.DataFrame(steps, columns=["step", "column", heading])
        self.trace_[heading] *= sign
        return chosen

    def _regression_cost(self, table: Table, target: pd.Series) -> Cost:
        design, size = Design(table), table.n_rows
        features = design.matrix(table)
        features -= features.mean(axis=0)
        regresses = is_regression(target, self.task)
        codes, classes = pd.factorize(target)
        amounts = as_amounts(target) if regresses else np.zeros(size)
        amounts = amounts - amounts.mean()
        if len(classes) < 2:
            raise PGMError("The target has one class or value only, so no column can predict it.")
        floor = 1e-24 * float(amounts @ amounts)
        # A triangle stands in for the rows. Unlike their scatter, it keeps a weak column visible
        # beside one that is a million times as strong.
        reduced: Any = np.linalg.qr(np.column_stack([features, amounts]), mode="r")

        def cost(names: list[Name]) -> float:
            used = np.flatnonzero(np.isin(design.owners, list(map(table.position, names))))
            solution = np.linalg.lstsq(reduced[:, used], reduced[:, -1], rcond=1e-10)
            left, rank = reduced[:, -1] - reduced[:, used] @ solution[0], int(solution[2])
            if rank + 2 > size:
                return math.inf
            if regresses:
                variance = max(left @ left, floor) / size
                fit, n_parameters = -size * (math.log(2 * math.pi * variance) + 1) / 2, rank + 2
            else:
                fit = fit_logistic(
                    features[:, used], codes, len(classes), np.ones(size), np.zeros(len(used))
                )[1]
                n_parameters = (rank + 1) * (len(classes) - 1)
            if self.criterion == "aic":
                return criteria.aic(fit, n_parameters)
            return criteria.bic(fit, n_parameters, size)

        return cost

    def _validated_cost(self, frame: pd.DataFrame, target: pd.Series) -> tuple[Cost, str, int]:
        trial = Trial(self.estimator, frame, target, self.positive)
        name, splits = trial.measures(self.scoring)[0], trial.splits(self.cv, 1, self.random_state)
        sign = loss_sign(name)

        def cost(names: list[Name]) -> float:
            if not names:
                return math.inf
            trial.rows = frame[names]
            return sign * trial.mean(splits, name)

        return cost, name, sign


@parametrized
class InformationGainSelector(Selector):
    """Keeps the columns that share the most information with the target. A gap counts as a value.

    Parameters
    ----------
    max_features
        The number of columns to keep.

    Attributes
    ----------
    selected_
        The names of the chosen columns.
    scores_
        That information in nats, less what chance alone would give a column with as many values.
    """

    max_features: int = 10
    _: KW_ONLY
    bins: Any = "quantile"

    def _select(self, rows: Rows, target: pd.Series) -> list[Name]:
        most = check_count("max_features", self.max_features, least=1)
        table, scores = self._with_target(rows, target, bins=self.bins), {}
        at = table.position(_TARGET)
        totals = count(table, [at])
        for position in set(range(len(table.names))) - {at}:
            counts = count(table, [position, at])
            counts = np.vstack([counts, totals - counts.sum(axis=0)])
            freedom = (counts.any(axis=1).sum() - 1) * (np.count_nonzero(totals) - 1)
            by_chance = freedom / (2 * table.n_rows)
            scores[table.names[position]] = mutual_information(counts) - by_chance
        self.scores_ = pd.Series(scores, dtype=float).sort_values(ascending=False, kind="stable")
        return self.scores_.index[:most].tolist()


@parametrized
class MarkovBlanketSelector(Selector):
    """Keeps the target's Markov blanket, as `pgm.markov_blanket` finds it.

    Parameters
    ----------
    alpha
        The level of the independence tests.

    Attributes
    ----------
    selected_
        The names of the chosen columns.
    """

    _: KW_ONLY
    alpha: float = 0.01
    kind: str = "discrete"
    bins: Any = None

    def _select(self, rows: Rows, target: pd.Series) -> list[Name]:
        table = self._with_target(rows, target, kind=self.kind, bins=self.bins)
        blanket = markov_blanket(table, _TARGET, alpha=self.alpha)
        return [name for name in table.names if name in blanket]
