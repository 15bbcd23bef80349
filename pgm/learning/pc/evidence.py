"""What the tests showed, by name."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pgm.core.types import Name
from pgm.learning.pc.skeleton import Skeleton


class Conflict(NamedTuple):
    """An edge on which the tests disagree with each other, or with the prior knowledge."""

    x: Name
    y: Name
    reason: str


class Evidence:
    """A result's `conflicts`, and the largest of the `p_values` found for each pair."""

    def __init__(self, skeleton: Skeleton, conflicts: Mapping[tuple[int, int], str]) -> None:
        names, table = skeleton.tester.table.names, skeleton.tester.source
        order = [skeleton.tester.table.position(name) for name in table.names]
        self.conflicts = [
            Conflict(names[x], names[y], conflicts[x, y]) for x, y in sorted(conflicts)
        ]
        labels = pd.Index(table.names, tupleize_cols=False)
        p_values = np.where(np.eye(len(names)), math.nan, skeleton.p_values)
        self.p_values = pd.DataFrame(p_values[np.ix_(order, order)], labels, labels)
        self._evidence = names, skeleton.adjacent, skeleton.sets

    @cached_property
    def separating_sets(self) -> dict[frozenset[Name], tuple[Name, ...]]:
        """For each pair that tested independent, as a frozenset, the variables that were given."""
        names, adjacent, sets = self._evidence
        return {
            frozenset((names[x], names[y])): tuple(names[at] for at in sets.get((x, y), ()))
            for x, y in np.argwhere(np.triu(~adjacent, 1)).tolist()
        }
