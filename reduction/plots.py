"""Pictures of projections and embeddings. Each returns its matplotlib Axes."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from pgm.core.errors import PGMError
from pgm.core.types import Array
from pgm.data.estimator import as_pandas
from pgm.data.io.read import as_frame
from pgm.distances import MetricLike
from pgm.estimators import beside, described
from pgm.plotting import style
from pgm.plotting.scatter import place_labels, scatter
from reduction.quality import distance_pairs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED, _MOST_ARROWS, _MOST_PAIRS, _MOST_WRITTEN = 60, 15, 20_000, 12


@described
def plot_embedding(
    embedding: Any, groups: Any = None, labels: Any = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw two coordinates on one scale.

    Parameters
    ----------
    labels
        A text for each object. None labels up to 60 named objects, if there are no `groups`.
    """
    is_named = isinstance(embedding, pd.DataFrame) and not isinstance(
        embedding.index, pd.RangeIndex
    )
    if labels is None and groups is None and is_named and len(embedding) <= _MOST_NAMED:
        labels = embedding.index
    groups, labels = beside("groups", groups, embedding), beside("labels", labels, embedding)
    return scatter(embedding, groups, labels, equal=True, ax=ax)


@described
def plot_scree(pca: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Draw each component's share of the variance, and their running total.

    Parameters
    ----------
    pca
        A fitted `PCA`.
    """
    check_is_fitted(pca)
    shares, ax = pca.explained_variance_ratio_, style.axes(ax)
    ranks = np.arange(1, len(shares) + 1)
    ax.bar(ranks, shares, color=style.BLUE, label="each")
    ax.plot(ranks, shares.cumsum(), color=style.ORANGE, marker="o", markersize=3, label="total")
    ax.locator_params("x", integer=True)
    ax.set(xlabel="component", ylabel="share of variance", ylim=(0, 1.03))
    ax.legend(frameon=False)
    return ax


@described
def plot_biplot(pca: Any, X: Any, groups: Any = None, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the rows on the first two components, with arrows for the weightiest columns.

    Parameters
    ----------
    pca
        A fitted `PCA`.
    """
    check_is_fitted(pca)
    if pca.n_components_ < 2:
        raise PGMError("A biplot needs two components.")
    places = np.asarray(pca.transform(X))[:, :2]
    ax = scatter(places, beside("groups", groups, X), ax=ax)
    arrows = pca.loadings_.iloc[:, :2]
    arrows = arrows.loc[(arrows**2).sum(axis=1).nlargest(_MOST_ARROWS).index]
    tips = arrows.to_numpy() * (np.abs(places).max(axis=0) / arrows.abs().max().to_numpy()).min()
    for tip in tips:
        ax.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "color": style.INK})
    names = (f"PC{at + 1} ({share:.0%})" for at, share in enumerate(pca.explained_variance_ratio_))
    ax.set(xlabel=next(names), ylabel=next(names))
    ax.update_datalim(tips)
    ax.margins(0.2)
    place_labels(ax, tips, arrows.index)
    for text in ax.texts[len(tips) :]:
        text.set_bbox({"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 0.5})
    return ax


@described
def plot_shepard(
    X: Any, embedding: Any, *, metric: MetricLike = "auto", ax: "Axes | None" = None
) -> "Axes":
    """Draw embedded against given distances, for up to about 20,000 pairs.

    Parameters
    ----------
    X
        The objects: rows or, if `metric` is "precomputed" or "auto", a table of their
        dissimilarities.
    """
    step = max(1, len(embedding) ** 2 // (2 * _MOST_PAIRS))
    parts = [np.column_stack(pair)[::step] for pair in distance_pairs(X, embedding, metric)]
    ax = scatter(
        pd.DataFrame(np.vstack(parts), columns=["given distance", "embedded distance"]), ax=ax
    )
    ax.axline((0, 0), slope=1, color=style.INK, linewidth=1)
    return ax


@described
def plot_correlations(X: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the correlations of the numeric columns, each over the rows that have both."""
    table = as_frame(X).corr(numeric_only=True)
    if table.empty:
        raise PGMError("There is no numeric column to correlate.")
    ax = style.axes(ax, (6.4, 5.2))
    image = ax.imshow(table, cmap=style.DIVERGING, vmin=-1, vmax=1)
    ax.figure.colorbar(image, ax=ax, label="correlation")
    ticks = range(0, len(table), math.ceil(len(table) / 25))
    names = [style.literal(table.index[at]) for at in ticks]
    ax.set_xticks(ticks, names, rotation=60, ha="right", rotation_mode="anchor")
    ax.set_yticks(ticks, names)
    for (row, column), value in np.ndenumerate(table) if len(table) <= _MOST_WRITTEN else ():
        colour = "white" if abs(value) > 0.6 else style.INK
        ax.text(column, row, f"{value:.2f}", ha="center", va="center", size=8, color=colour)
    return ax


@described
def plot_eigenimages(
    pca: Any, shape: tuple[int, int], count: int = 11, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw the mean and the first components as images.

    Parameters
    ----------
    pca
        A fitted `PCA`.
    shape
        The height and width of the image that each row holds.
    count
        The number of components.
    """
    check_is_fitted(pca)
    images = np.vstack([pca.mean_, pca.components_[:count]])
    images -= images.min(axis=1, keepdims=True)
    return _mosaic(images / np.maximum(images.max(axis=1, keepdims=True), 1e-300), shape, 6, ax)


@described
def plot_reconstructions(
    model: Any, X: Any, shape: tuple[int, int], *, ax: "Axes | None" = None
) -> "Axes":
    """Draw the first eight rows as images, each above its reconstruction.

    Parameters
    ----------
    model
        A fitted estimator with `transform` and `inverse_transform`.
    shape
        The height and width of the image that each row holds.
    """
    rows = as_pandas(X)[:8]
    if isinstance(rows, pd.DataFrame) and hasattr(model, "feature_names_in_"):
        rows = rows[model.feature_names_in_]
    images = np.vstack([rows, model.inverse_transform(model.transform(rows))])
    return _mosaic(images.clip(np.nanmin(rows), np.nanmax(rows)), shape, len(rows), ax)


def _mosaic(images: Array, shape: tuple[int, int], across: int, ax: "Axes | None") -> "Axes":
    if math.prod(shape) != images.shape[1]:
        raise PGMError(f"{images.shape[1]} columns do not make an image of shape {shape}.")
    padding = ((0, -len(images) % across), (0, 1), (0, 1))
    tiles = np.pad(images.reshape(-1, *shape), padding, constant_values=np.nan)
    mosaic = np.block([list(row) for row in tiles.reshape(-1, across, *tiles.shape[1:])])
    ax = style.axes(ax, (8, 8 * mosaic.shape[0] / mosaic.shape[1]))
    ax.imshow(mosaic, cmap="gray")
    ax.set_axis_off()
    return ax
