"""What all score-based searches share: their options, and the way from data to a `Structure`."""

import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pgm.core.errors import check_choice
from pgm.core.labels import sort_key
from pgm.core.progress import Deadline, progress
from pgm.core.types import Array, RandomState
from pgm.data.prepare import TableOptions, prepare
from pgm.data.table import Table
from pgm.learning.knowledge import ConstraintOptions, Constraints, parents_by_name
from pgm.learning.scores.custom import LocalScore
from pgm.learning.scores.scorer import Score, Scorer, choose_score
from pgm.learning.structure import Structure

_SECONDS_PER_CALL = 0.1


class SearchOptions(TableOptions, ConstraintOptions, total=False):
    """The keywords that every score-based search takes."""

    structure_prior: Any
    equivalent_sample_size: float | None
    time_limit: float | None
    random_state: RandomState
    n_jobs: int | None


@dataclass(frozen=True)
class Problem:
    """A search's input. Columns are in the order of their names, which therefore breaks ties."""

    scorer: Scorer
    constraints: Constraints
    rng: np.random.Generator
    deadline: Deadline
    earlier: Array | None = None  # in structural EM, the last round's graph

    @property
    def size(self) -> int:
        return len(self.constraints.names)

    def rations(self, scores_per_step: int, label: str) -> Iterator[int]:
        """How many steps the next kernel call may take, so that it returns in a moment.

        Ends when time is up. The steps taken do not depend on how they are rationed.
        """
        return progress(self._rations(scores_per_step), label)

    def _rations(self, scores_per_step: int) -> Iterator[int]:
        steps = 1 + int(_SECONDS_PER_CALL * 1e8 / (self.scorer.nanoseconds * scores_per_step + 1))
        while not self.deadline.passed:
            started = time.monotonic()
            yield steps
            is_quick = time.monotonic() - started < _SECONDS_PER_CALL
            steps = steps * 2 if is_quick else steps // 2 + 1


@dataclass(frozen=True)
class Found:
    """A search's output. `edges` is indexed [child, parent]."""

    edges: Array
    score: float
    trace: Mapping[str, Any] = field(default_factory=dict)


Search = Callable[[Problem], Found]


def run_search(
    name: str,
    search: Search,
    data: Any,
    score: str | LocalScore | None,
    options: SearchOptions,
    **settings: Any,
) -> Structure:
    """Prepare the data, run `search` (inside EM if there are gaps) and describe the result."""
    for keyword in options:
        check_choice("option", keyword, SearchOptions.__annotations__)
    deadline = Deadline(options.get("time_limit"))
    given = prepare(data, **options_for(TableOptions, options))
    table = given.select(sorted(given.names, key=sort_key))
    constraints = Constraints.of(table, **options_for(ConstraintOptions, options))
    prior = options.get("structure_prior")
    choice = choose_score(table, score, prior, options.get("equivalent_sample_size"))
    rng, n_jobs = np.random.default_rng(options.get("random_state", 0)), options.get("n_jobs")
    notes: dict[str, None] = {}

    def solve(rows: Table, earlier: Array | None = None) -> Found:
        scorer = Scorer(rows, choice, n_jobs)
        notes.update(dict.fromkeys(scorer.notes))
        scorer.require_countable(constraints.required)
        return search(Problem(scorer, _sensible(constraints, scorer), rng, deadline, earlier))

    if table.has_gaps:
        from pgm.learning.structural_em import structural_em

        found = structural_em(table, solve, choice, rng, deadline, n_jobs)
        notes_after = ["The rows have gaps, so structural EM searched on completions of them."]
    else:
        found, notes_after = solve(table), []
    for note in notes:
        warnings.warn(note, stacklevel=3)
    if deadline.passed:
        notes_after.append("The time limit cut the search short.")
    parents = parents_by_name(table.names, found.edges)
    return Structure(
        {variable: parents[variable] for variable in given.names},
        found.score,
        trace=found.trace,
        search={"search": name, **_described(choice), **settings},
        notes=[*notes, *notes_after],
        columns=given.columns + given.left_out,
    )


def options_for(kind: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the TypedDict `kind` lists."""
    return {key: value for key, value in options.items() if key in kind.__annotations__}


def _sensible(constraints: Constraints, scorer: Scorer) -> Constraints:
    """Also rule out what the likelihood cannot judge."""
    if all(column.is_discrete for column in scorer.table.columns):
        return constraints
    varying = ~scorer.constant
    narrowed = constraints.restricted(varying & varying[:, None])
    # With nearly as many parents as rows, a regression fits anything.
    most = max(1, int(scorer.table.total_weight // 3), constraints.required.sum(axis=1).max())
    return replace(narrowed, max_parents=int(min(most, narrowed.max_parents)))


def _described(choice: Score) -> dict[str, Any]:
    prior = choice.structure_prior
    described = {"score": choice.name}
    if prior is not None:
        described["structure_prior"] = "by edge" if isinstance(prior, Mapping) else prior
    return described
