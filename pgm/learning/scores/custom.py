"""Scores that users write: a function from a `FamilyRows` to a number."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real

import pandas as pd

from pgm.core.errors import PGMError, listing
from pgm.core.types import Array, Name
from pgm.data.counting.counter import count
from pgm.data.table import Table
from pgm.learning.scores.callbacks import PythonScore
from pgm.learning.scores.discrete import MOST_CELLS
from pgm.learning.scores.request import Request


@dataclass(frozen=True)
class FamilyRows:
    """A child and its parents, with their rows: what a user's score is given."""

    child: Name
    parents: tuple[Name, ...]
    table: Table

    @property
    def counts(self) -> Array:
        """The weighted counts, with a row per parent setting and a column per state."""
        positions = [self.table.position(name) for name in (*self.parents, self.child)]
        if not all(self.table.columns[position].is_discrete for position in positions):
            raise PGMError("A family with a continuous variable has no counts. Use its data.")
        counts = count(self.table, positions)
        return counts.reshape(-1, counts.shape[-1])

    @property
    def data(self) -> pd.DataFrame:
        """The parents' columns, and then the child's."""
        return self.table.select((*self.parents, self.child)).to_frame()

    @property
    def weights(self) -> Array | None:
        """The rows' weights, if they have any."""
        return self.table.weights


LocalScore = Callable[[FamilyRows], float]


def custom_score(tables: Sequence[Table], local_score: LocalScore) -> PythonScore:
    """A scoring function that calls `local_score` once for each family, on its child's table."""
    sizes = [max(len(column.states), 1) for column in tables[0].columns]

    @functools.lru_cache(maxsize=2**18)
    def score_of(child: int, parents: Sequence[int]) -> float:
        if not (table := tables[child]).total_weight:
            return 0.0
        family = FamilyRows(table.names[child], tuple(table.names[i] for i in parents), table)
        value = local_score(family)
        if not isinstance(value, Real) or not value < math.inf:
            raise PGMError(
                f"The score gave {value!r} for {family.child!r} given [{listing(family.parents)}]."
                " It must give a number, or -inf to rule a family out."
            )
        return float(value)

    def score_changes(request: Request) -> None:
        child, n_candidates = int(request.child[0]), request.n_candidates[0]
        parents = set(request.parents[: request.n_parents[0]].tolist())
        n_cells = math.prod(sizes[i] for i in (*parents, child))
        for i, other in enumerate(request.candidates[:n_candidates].tolist()):
            fits = other in parents or n_cells * sizes[other] <= MOST_CELLS
            changed = tuple(sorted(parents ^ {other}))
            request.scores[i] = score_of(child, changed) if fits else -math.inf
        request.scores[n_candidates] = score_of(child, tuple(sorted(parents)))

    return score_changes
