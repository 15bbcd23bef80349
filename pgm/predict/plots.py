"""Pictures of how well models predict. Each returns its matplotlib Axes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from pgm.core.errors import check_count
from pgm.core.types import Label
from pgm.estimators import described
from pgm.plotting import style
from pgm.plotting.curves import plot_curves
from pgm.predict import metrics

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@described
def plot_roc(
    truth: Any, scores: Any, positive: Label = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw ROC curves.

    Parameters
    ----------
    scores
        Held-out scores, as `metrics.roc` takes them, or a dict of such by model.
    positive
        The class that counts as positive. None means the last of two.
    """
    ax, lines = _square(ax, "false positive rate", "sensitivity"), {}
    for position, (name, own) in enumerate(_by_model(scores).items()):
        curve, look = metrics.roc(truth, own, positive), style.series_style(position)
        label = f"{style.literal(name)} (AUC {metrics.auc(truth, own, positive):.3f})"
        [lines[label]] = ax.plot(
            curve["false_positive_rate"], curve["sensitivity"], markevery=0.15, markersize=4, **look
        )
    ax.legend(lines.values(), lines, frameon=False, loc="lower right")
    return ax


@described
def plot_calibration(
    truth: Any,
    probabilities: Any,
    positive: Label = None,
    *,
    n_bins: int = 10,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw how often rows are positive against their predicted probability.

    Parameters
    ----------
    probabilities
        Held-out probabilities, as `cross_predict` gives them, or a dict of such by model.
    positive
        The class that counts as positive. None means the last of two.
    n_bins
        The number of groups, of about equal size.
    """
    ax, lines = _square(ax, "predicted probability", "observed share"), {}
    for position, (name, own) in enumerate(_by_model(probabilities).items()):
        is_positive, predicted = metrics.positive_scores(truth, own, positive)
        rows = pd.DataFrame({"predicted": predicted, "observed": is_positive})
        means = rows.groupby(
            rows["predicted"].rank(pct=True) * check_count("n_bins", n_bins, 1) // 1.000001
        ).mean()
        [lines[style.literal(name)]] = ax.plot(*means.to_numpy().T, **style.series_style(position))
    ax.legend(lines.values(), lines, frameon=False, loc="upper left")
    return ax


@described
def plot_learning_curve(curves: pd.DataFrame, *, ax: "Axes | None" = None) -> "Axes":
    """Draw both curves of one model, or the held-out curve of several.

    Parameters
    ----------
    curves
        What `learning_curve` gives.
    """
    by = "rows" if curves["model"].nunique() == 1 else "model"
    shown = curves if by == "rows" else curves[curves["rows"] == "held out"]
    return plot_curves(shown, "size", curves.columns[-1], by, ax=ax)


def _by_model(scores: Any) -> Mapping[Any, Any]:
    return scores if isinstance(scores, Mapping) else {"model": scores}


def _square(ax: "Axes | None", across: str, up: str) -> "Axes":
    ax = style.axes(ax, (4.8, 4.6))
    ax.plot([0, 1], [0, 1], color=style.GREY, linestyle=":")
    ax.set(xlabel=across, ylabel=up, aspect="equal")
    return ax
