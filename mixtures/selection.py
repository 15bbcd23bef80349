"""Choosing the number of clusters, and the model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from mixtures.families.gaussian import COVARIANCE_TYPES
from mixtures.models.gaussian import GaussianMixture
from mixtures.models.mixed import Mixture
from mixtures.validity import silhouette
from pgm.core.errors import PGMError, check_choice
from pgm.core.progress import progress
from pgm.core.types import RandomState
from pgm.data.estimator import as_pandas
from pgm.data.io.read import as_frame
from pgm.data.prepare import prepare
from pgm.distances.names import is_numeric
from pgm.estimators import Folds, Split, described, named, split_rows
from pgm.plotting.curves import plot_curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CRITERIA = ("bic", "aic", "held_out", "silhouette")


@dataclass(frozen=True)
class Selection:
    """What `select` found.

    Parameters
    ----------
    table
        The candidates, best first. One that could not be fitted has the reason as its `note`.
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
        """Draw the criterion against the number of clusters, with a curve for each model."""
        rows = self.table.sort_values(["model", "n_clusters"])
        ax = plot_curves(rows, "n_clusters", self.criterion, "model", ax=ax)
        ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        return ax

    def __repr__(self) -> str:
        return f"Best by {self.criterion}: {self.best!r}\n{self.table.head(10)}"


@described
def select(
    X: Any,
    models: Any = None,
    n_clusters: int | Iterable[int] = range(1, 9),
    *,
    criterion: str = "bic",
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
    candidates = [(*pair, size) for pair in _named(models, frame).items() for size in sizes]
    rows, fitted = [], []
    for name, template, size in progress(candidates, "Candidates"):
        if criterion != "silhouette" and not hasattr(template, "bic"):
            raise PGMError(f'{name} has no likelihood. Use criterion="silhouette".')
        key = "n_clusters" if "n_clusters" in template.get_params() else "n_components"
        model = clone(template).set_params(**{key: size})
        row = {"model": name, "n_clusters": size, criterion: np.nan, "note": ""}
        try:
            row |= _judged(model, frame, criterion, folds)
        except PGMError as error:
            row["note"] = str(error)
        rows.append(row)
        fitted.append(model)
    if all(row["note"] for row in rows):
        raise PGMError(f"No candidate could be fitted. {rows[0]['note'] if rows else ''}")
    table = pd.DataFrame(rows).sort_values(
        criterion, ascending=criterion in ("bic", "aic"), kind="stable"
    )
    table["note"] = table.pop("note")
    return Selection(table.reset_index(drop=True), fitted[table.index[0]], criterion)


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
