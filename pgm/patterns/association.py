"""Association rules."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, check_number
from pgm.core.memory import require_memory
from pgm.core.options import documented
from pgm.core.types import Array
from pgm.data.prepare import TABLE, TableOptions
from pgm.patterns.apriori import REMEDY, Lattice
from pgm.patterns.baskets import as_baskets

_BYTES_PER_RULE = 200


@documented(TABLE)
def rules(
    baskets: Any,
    min_support: float = 0.01,
    min_confidence: float = 0.5,
    *,
    max_length: int | None = None,
    **options: Unpack[TableOptions],
) -> pd.DataFrame:
    """Rules of the form "baskets with the antecedent have the consequent too".

    Parameters
    ----------
    baskets
        Lists of items, a table, or a file of either, read as by `itemsets`.
    min_support
        The least share of the baskets that must have both sides of a rule.
    min_confidence
        The least share of the baskets with the antecedent that must have the consequent.
    max_length
        The most items in the two sides together. None is no limit.
    kind
        Only "discrete", which None means too: items come from labels and bins.
    weights
        Not taken here. Repeat the rows instead.

    Returns
    -------
    DataFrame
        Highest lift first. `antecedent` and `consequent` are frozensets. `support` and `count` are
        the share and the number of baskets with both, `confidence` their share of those with the
        antecedent, and `lift` the confidence over the consequent's own support.

    >>> rules([["tea", "milk"], ["tea"], ["jam"]], 0.3, 0.9).values.tolist()
    [[frozenset({'milk'}), frozenset({'tea'}), 0.3333333333333333, 1.0, 1.5, 1]]
    """
    if check_number("min_confidence", min_confidence) > 1:
        raise PGMError(f"min_confidence must be a share from 0 to 1, not {min_confidence!r}.")
    lattice = Lattice(as_baskets(baskets, **options), min_support, max_length)
    parts, total = [np.empty((3, 0), np.int64)], 0
    for part in _confident(lattice, min_confidence):
        parts.append(part)
        total += part.shape[1]
        require_memory(_BYTES_PER_RULE * total, f"Listing over {total:,} rules", REMEDY)
    both, antecedents, consequents = np.hstack(parts)
    counts = np.concatenate(lattice.counts)
    names = lattice.named()
    confidence = counts[both] / counts[antecedents]
    frame = pd.DataFrame(
        {
            "antecedent": names[antecedents],
            "consequent": names[consequents],
            "support": counts[both] / lattice.size,
            "confidence": confidence,
            "lift": confidence * lattice.size / counts[consequents],
            "count": counts[both],
        }
    )
    return frame.sort_values("lift", ascending=False, kind="stable", ignore_index=True)


def _confident(lattice: Lattice, least: float) -> Iterator[Array]:
    """Yield the whole sets, antecedents and consequents of rules, as positions among all sets."""
    starts = np.cumsum([0, *map(len, lattice.counts)])
    for level, members in enumerate(lattice.members[1:], start=1):
        # Moving an item to the consequent never raises confidence, so only survivors go on.
        waiting = [([place], np.arange(len(members))) for place in range(level + 1)]
        while waiting:
            moved, rows = waiting.pop()
            rest = level - len(moved)
            antecedents = lattice.find(np.delete(members[rows], moved, axis=1))
            kept = lattice.counts[level][rows] >= least * lattice.counts[rest][antecedents] - 1e-9
            if kept.any():
                rows, consequents = rows[kept], lattice.find(members[rows[kept]][:, moved])
                found = np.array([rows, antecedents[kept], consequents])
                yield found + starts[[level, rest, len(moved) - 1], None]
                later = range(moved[-1] + 1, level + 1) if rest else ()
                waiting += [([*moved, place], rows) for place in later]
