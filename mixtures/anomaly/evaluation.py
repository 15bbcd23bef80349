"""Judging detectors against known or injected anomalies."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from pgm.core.errors import PGMError, check_share
from pgm.core.types import RandomState
from pgm.data.io.read import as_frame
from pgm.estimators import beside, described, named
from pgm.predict import metrics


@described
def inject(
    X: Any, share: float = 0.05, *, random_state: RandomState = 0
) -> tuple[pd.DataFrame, pd.Series]:
    """Make anomalies in which every value is ordinary, and only the combination is odd.

    Parameters
    ----------
    share
        The share of the rows in which each cell is taken from a different row.

    Returns
    -------
    rows, is_anomaly
        The changed copy, and which of its rows were changed.
    """
    frame, rng = as_frame(X), np.random.default_rng(random_state)
    count = max(1, round(check_share("share", share) * len(frame)))
    changed = rng.permutation(len(frame)) < count
    result, sources = frame.copy(), np.arange(len(frame))
    for name in frame:
        sources[changed] = rng.integers(len(frame), size=count)
        result[name] = frame[name].array.take(sources)
    return result, pd.Series(changed, frame.index, name="anomaly")


@described
def evaluate(
    detectors: Any, X: Any, is_anomaly: Any = None, *, random_state: RandomState = 0
) -> pd.DataFrame:
    """Fit each detector without the labels, and measure how well it ranks the anomalies.

    Parameters
    ----------
    detectors
        One detector, ours or scikit-learn's, or a list or dict of them.
    is_anomaly
        True, or 1, for each anomaly; a Series is matched by its index. None injects anomalies.

    Returns
    -------
    DataFrame
        `auc`, and `precision_at_n`: the share of anomalies among the n top-scoring rows, if there
        are n.
    """
    if is_anomaly is None:
        X, is_anomaly = inject(X, random_state=random_state)
    if not pd.Series(is_anomaly).isin([0, 1]).all():
        raise PGMError("is_anomaly must be true or 1 for anomalies, and false or 0 for the rest.")
    is_anomaly = beside("anomaly marks", is_anomaly, X)
    truth, rows = np.asarray(is_anomaly, dtype=bool), {}
    for name, detector in named(detectors).items():
        fitted = clone(detector).fit(X)
        scores = np.asarray(
            fitted.scores_ if hasattr(fitted, "scores_") else -fitted.score_samples(X)
        )
        auc = metrics.auc(truth, scores)
        cutoff = np.sort(scores)[-truth.sum()]
        above, tied = scores > cutoff, scores == cutoff
        hits = truth[above].sum() + (truth.sum() - above.sum()) * truth[tied].mean()
        rows[name] = {"auc": auc, "precision_at_n": hits / truth.sum()}
    return pd.DataFrame.from_dict(rows, "index").rename_axis("detector")
