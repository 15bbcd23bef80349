"""Ranking findings by how far each moves an answer."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from pgm.core.progress import progress
from pgm.models.compiled import NotExact
from pgm.models.findings import Finding, by_kind


def rank_findings(ask: Callable[..., Any], findings: Sequence[Finding]) -> pd.DataFrame:
    """See `Network.explain`. `ask` takes `given`, `do` and `soft`, and returns a posterior."""
    fixed = [finding for finding in findings if finding.kind == "do"]
    seen = [finding for finding in findings if finding.kind != "do"]

    def exact(some: Sequence[Finding]) -> Any:
        try:
            return ask(**by_kind(some))
        except NotExact:
            return None

    answer, prior = ask(**by_kind(findings)), exact(fixed)
    rows = []
    for finding in progress(seen, "Findings"):
        without = exact([other for other in findings if other is not finding])
        alone = exact([*fixed, finding])
        rows.append((finding.value, *_shift(without, answer), _shift(prior, alone)[0]))
    index = pd.Index([finding.name for finding in seen], name="finding", tupleize_cols=False)
    frame = pd.DataFrame(rows, index, ["value", "shift", "towards", "shift_alone"], dtype=object)
    frame = frame.astype({"shift": float, "shift_alone": float})
    return frame.sort_values(["shift", "shift_alone"], ascending=False)


def _shift(before: Any, after: Any) -> tuple[float, Any]:
    """How far a posterior moved, and which way. Rounding error counts as no move."""
    if before is None or after is None:
        return math.nan, None
    if isinstance(before, pd.Series):
        size, way = (after - before).abs().sum() / 2, (after - before).idxmax()
    else:
        size = abs(after.mean - before.mean) / (math.sqrt(before.variance) or 1.0)
        way = "higher" if after.mean > before.mean else "lower"
    return (round(size, 12), way) if size > 1e-12 else (0.0, None)
