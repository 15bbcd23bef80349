"""Corrections for making many tests at once."""

from typing import Any

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, check_choice

CORRECTIONS = ("bonferroni", "holm", "fdr")


def adjust_p_values(p_values: Any, correction: str = "fdr") -> Any:
    """P-values adjusted for their number, to be compared with alpha as single ones are.

    Parameters
    ----------
    p_values
        A list, an array or a Series.
    correction
        "bonferroni" and "holm" bound the chance of any false finding. "fdr" (Benjamini and
        Hochberg) bounds the expected share of false findings.

    Returns
    -------
    ndarray or Series
        The adjusted p-values, in the same order. A Series keeps its labels.

    >>> adjust_p_values([0.01, 0.04, 0.5], "bonferroni").round(2).tolist()
    [0.03, 0.12, 1.0]
    """
    check_choice("correction", correction, CORRECTIONS)
    given = np.asarray(p_values)
    if given.ndim != 1 or given.dtype.kind not in "iuf" or not ((given >= 0) & (given <= 1)).all():
        raise PGMError("p_values must be a flat list of numbers from 0 to 1, with no gaps.")
    order, count = np.argsort(given), len(given)
    ascending, ranks = given[order], np.arange(1, count + 1)
    adjusted = np.empty(count)
    if correction == "bonferroni":
        adjusted[order] = ascending * count
    elif correction == "holm":
        adjusted[order] = np.maximum.accumulate(ascending * ranks[::-1])
    else:
        adjusted[order] = np.minimum.accumulate((ascending * count / ranks)[::-1])[::-1]
    adjusted = np.minimum(adjusted, 1.0)
    if isinstance(p_values, pd.Series):
        return pd.Series(adjusted, p_values.index, name=p_values.name)
    return adjusted
