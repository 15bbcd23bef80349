"""Choosing the number of clusters, and the model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from mixtures.families.gaussian import COVARIANCE_TYPES
from mixtures.models.gaussian import GaussianMixture
from mixtures.models.mixed import Mixture
from mixtures.models.products import ProductMixture
from mixtures.validity import silhouette
from pgm.core.errors import PGMError, check_choice
from pgm.core.progress import progress
from pgm.core.types import RandomState
from pgm.data.estimator import as_pandas
from pgm.data.io.read import as_frame
from pgm.data.prepare import prepare
from pgm.distances.names import is_numeric
from pgm.estimators import Folds, Split, described, named, split_rows
from pgm.plotting import style
from pgm.plotting.curves import plot_curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CRITERIA = ("bic", "aic", "held_out", "silhouette")
_PENALISED = ("bic", "aic")
_ROUGH_TOL, _ALWAYS_IN_FULL = 2e-4, 3


@dataclass(frozen=True)
class Selection:
    """What `select` found.

    Parameters
    ----------
    table
        The candidates, best first. One that is `rough` was fitted quickly from one start, so its
        figures may be far too high. One that could not be fitted has the reason as its `note`.
    best
        The winner, fitted to all the rows.
    criterion
        The column of `table` that decided.
    """

    table: pd.DataFrame
    best: Any
    criterion: str

    @described
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the criterion against the number of clusters, with a curve for each model.

        Rough fits have hollow markers.
        """
        rows = self.table.sort_values(["model", "n_clusters"])
        ax = plot_curves(rows, "n_clusters", self.criterion, "model", ax=ax)
        for position, (_, own) in enumerate(rows.groupby("model", sort=False)):
            if len(rough := own[own["rough"]]):
                look = style.series_style(position)
                places = rough["n_clusters"], rough[self.criterion]
                ax.scatter(*places, s=30, facecolors="white", zorder=3, **look)
                ax.set_title("Hollow: a rough fit, which may be too high", fontsize=9, loc="right")
        ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        return ax

    def __repr__(self) -> str:
        text = f"Best by {self.criterion}: {self.best!r}\n{self.table.head(10)}"
        if self.table["rough"].any():
            text += "\nA rough fit's figures may be too high. exhaustive=True fits all in full."
        return text


@described
def select(
    X: Any,
    models: Any = None,
    n_clusters: int | Iterable[int] = range(1, 9),
    *,
    criterion: str = "bic",
    exhaustive: bool = False,
    cv: Folds = 5,
    random_state: RandomState = 0,
) -> Selection:
    """Fit each model with each number of clusters, and rank the fits.

    Parameters
    ----------
    models
        An estimator, or a list or dict of them. None tries a mixture of each covariance type.
    n_clusters
        The numbers to try. One number tries all from 1 up to it.
    criterion
        "bic" or "aic" (lower is better), "held_out" (the mean log-likelihood over the folds of
        `cv`) or "silhouette".
    exhaustive
        Fit every candidate in full. Otherwise, by "bic", a mixture with `n_init="auto"` is fitted
        roughly, and then in full if it is among the best three or looks able to win. The table
        marks those left `rough`.
    random_state
        A seed or a numpy generator, for the folds.

    >>> rows = np.random.default_rng(0).normal([[0], [10]] * 100)
    >>> select(rows, GaussianMixture(), 4).best.n_components
    2
    """
    check_choice("criterion", criterion, _CRITERIA)
    frame = as_frame(as_pandas(X))
    sizes = list(n_clusters) if isinstance(n_clusters, Iterable) else range(1, n_clusters + 1)
    folds = split_rows(cv, frame, random_state=random_state) if criterion == "held_out" else []
    candidates = []
    for name, template in _named(models, frame).items():
        if criterion != "silhouette" and not hasattr(template, "bic"):
            raise PGMError(f'{name} has no likelihood. Use criterion="silhouette".')
        candidates += [_Candidate(name, template, size) for size in sizes]
    for candidate in progress(candidates, "Candidates"):
        # Only BIC sets candidates far enough apart for rough fits to rule many out.
        if criterion == "bic" and not exhaustive and candidate.can_be_rough:
            candidate.fit(frame, criterion, folds, rough=True)
        if not candidate.is_rough:  # Where one start failed, another may not.
            candidate.fit(frame, criterion, folds, rough=False)
    _refit_contenders(candidates, frame)
    if all(own.note for own in candidates):
        raise PGMError(f"No candidate could be fitted. {candidates[0].note if candidates else ''}")
    rows = [
        {
            "model": own.name,
            "n_clusters": own.size,
            criterion: np.nan,
            **own.scores,
            "rough": own.is_rough,
            "note": own.note,
        }
        for own in candidates
    ]
    table = pd.DataFrame(rows).sort_values(
        criterion, ascending=criterion in _PENALISED, kind="stable"
    )
    table["rough"], table["note"] = table.pop("rough"), table.pop("note")
    return Selection(table.reset_index(drop=True), candidates[table.index[0]].model, criterion)


@dataclass(eq=False)
class _Candidate:
    name: Any
    template: Any
    size: int
    is_rough: bool = False
    scores: dict[str, float] = field(default_factory=dict)
    note: str = ""

    def fit(self, frame: pd.DataFrame, criterion: str, folds: list[Split], *, rough: bool) -> None:
        key = "n_clusters" if "n_clusters" in self.template.get_params() else "n_components"
        self.model = clone(self.template).set_params(**{key: self.size})
        if rough:
            self.model.set_params(n_init=1, tol=_ROUGH_TOL)
        try:
            self.scores = _judged(self.model, frame, criterion, folds)
            self.is_rough, self.note = rough, ""
        except PGMError as error:
            self.scores, self.is_rough, self.note = {}, False, str(error)

    @property
    def can_be_rough(self) -> bool:
        own = self.template
        return isinstance(own, ProductMixture) and own.n_init == "auto" and self.size != 1

    @property
    def deviance(self) -> float:
        """-2 log L."""
        return self.scores["aic"] - 2 * self.model.n_parameters


def _refit_contenders(candidates: list[_Candidate], frame: pd.DataFrame) -> None:
    """Fit in full, best first, each rough candidate that is near the top or might then win."""
    most_gained = 0.0

    def following(own: _Candidate) -> _Candidate:
        larger = [other for other in fitted if other.name == own.name and other.size > own.size]
        return min(larger, key=lambda other: other.size, default=own)

    def might_win(own: _Candidate) -> bool:
        # Better starts might make it fit as well as it does with more clusters, or as the leader
        # does with as many. Or they might gain it twice what they gained any other contender.
        rivals = [following(own), leader if own.size == leader.size else own]
        hope = max(2 * most_gained, *(own.deviance - rival.deviance for rival in rivals))
        # Every rough fit may have missed a cluster, so one more than the leader's is always tried;
        # and two more if its clusters may be slanted, which starts from k-means often cut across.
        is_slanted = getattr(leader.model, "covariance_type", None) in ("full", "tied")
        beyond = [following(leader), following(following(leader)) if is_slanted else leader]
        return own.scores["bic"] - hope <= best or own in beyond + fitted[:_ALWAYS_IN_FULL]

    for _ in progress(range(sum(own.is_rough for own in candidates)), "Contenders"):
        fitted = [own for own in candidates if not own.note]
        fitted.sort(key=lambda own: own.scores["bic"])
        leader, best = fitted[0], fitted[0].scores["bic"]
        contender = next((own for own in fitted if own.is_rough and might_win(own)), None)
        if contender is None:
            return
        before = contender.scores["bic"]
        contender.fit(frame, "bic", [], rough=False)
        gained = before - contender.scores.get("bic", before)
        if 2 * gained >= before - best:  # One that stays far behind says little of the rest.
            most_gained = max(most_gained, gained)


def _named(models: Any, frame: pd.DataFrame) -> Mapping[Any, Any]:
    if models is not None:
        return named(models)
    table = prepare(frame, kind="mixed")
    if is_numeric(frame) and (frame.nunique() > 2).all() and not table.left_out:
        return {kind: GaussianMixture(covariance_type=kind) for kind in COVARIANCE_TYPES}
    if all(column.is_discrete for column in table.columns):
        return {"categorical": Mixture()}
    return {kind: Mixture(covariance_type=kind) for kind in COVARIANCE_TYPES[:3]}


def _judged(
    model: Any, frame: pd.DataFrame, criterion: str, folds: list[Split]
) -> dict[str, float]:
    labels = model.fit_predict(frame)
    if criterion == "silhouette":
        return {criterion: silhouette(frame, labels, metric=getattr(model, "metric", "auto"))}
    found = {"bic": model.bic(frame), "aic": model.aic(frame)}
    if criterion == "held_out":
        if hasattr(model, "columns_"):  # Every fold must score the same columns, in the same way.
            kinds = {column.name: column.kind for column in model.columns_}
            model = clone(model).set_params(types=kinds, unknown="gap")
        logs = [
            clone(model).fit(frame.iloc[train]).score_samples(frame.iloc[test])
            for train, test in folds
        ]
        found[criterion] = np.concatenate(logs).mean()
    return found
