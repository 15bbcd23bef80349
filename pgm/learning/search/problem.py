"""What all score-based searches share: their options, and the way from data to a `Structure`.

Parameters
----------
start
    The graph to start from, or "empty", "tree" (that of `chow_liu`) or "random".
tabu
    How many steps downhill a climb may take from a local maximum. 0 is the plain climb.
restarts
    How many times to perturb the best graph and climb again.
"""

import functools
import itertools
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pgm.core.notes import CUT_SHORT, warn
from pgm.core.options import glossary, options_for
from pgm.core.progress import Deadline, progress
from pgm.core.types import Array
from pgm.data.copies import COPIES, has_copies, with_repeats_merged
from pgm.data.prepare import TABLE, TableOptions, prepare
from pgm.data.table import Table
from pgm.learning.knowledge import KNOWLEDGE, ConstraintOptions, Constraints, parents_by_name
from pgm.learning.options import RUNNING, TimedOptions, in_name_order, recorded, settled
from pgm.learning.scores.choice import SCORING, ScoreChoice, ScoreOptions, choose_score
from pgm.learning.scores.experiments import judged_by_experiments
from pgm.learning.scores.incomplete import score_with_gaps
from pgm.learning.scores.scorer import ROWS_PER_PARENT, Scorer
from pgm.learning.search.continuous_causes import ContinuousCauses
from pgm.learning.structural_em import structural_em
from pgm.learning.structure import Structure

SEARCHING = TABLE | SCORING | KNOWLEDGE | RUNNING | glossary(__doc__)

_SECONDS_PER_CALL = 0.1


class SearchOptions(ScoreOptions, ConstraintOptions, TableOptions, TimedOptions, total=False):
    """The keywords that every search takes."""


@dataclass(frozen=True)
class Problem:
    """A search's input. Columns are in the order of their names, which therefore breaks ties."""

    scorer: Scorer
    constraints: Constraints
    rng: np.random.Generator
    deadline: Deadline
    earlier: Array | None = None  # a graph to go on from, such as structural EM's last
    is_searched: bool = False  # `earlier` is the best of rows that differ only in their fillings.
    is_draft: bool = False  # The graph will only fill gaps, so a quick search will do.
    has_copies: bool = False  # The score would gain without end from learning the rows by heart.

    @property
    def size(self) -> int:
        return len(self.constraints.names)

    @property
    def slack(self) -> float:
        """What a move may lose and still be worth following: 4 edges, by the sparse prior."""
        return 4 * math.log(self.size)

    def work(self, advance: Callable[[int], bool], scores_per_step: int, label: str) -> None:
        """Call `advance` until it says that it is done, or time is up.

        It is told how many steps to take, so that it returns in a moment. The steps taken must not
        depend on how they are shared among calls.
        """
        steps = 1 + int(_SECONDS_PER_CALL * 1e8 / (self.scorer.nanoseconds * scores_per_step + 1))
        for _ in progress(itertools.count(), label):
            started = time.monotonic()
            is_done = self.deadline.passed or advance(steps)
            self.scorer.check()
            if is_done:
                return
            is_quick = time.monotonic() - started < _SECONDS_PER_CALL
            steps = steps * 2 if is_quick else steps // 2 + 1


@dataclass(frozen=True)
class Found:
    """A search's output. `edges` is indexed [child, parent]."""

    edges: Array
    score: float
    trace: Mapping[str, Any]
    undecided: Sequence[tuple[int, int]] = ()  # arcs whose directions the rows did not choose


Search = Callable[..., Found]  # of a `Problem`, and of its own settings by name


def run_search(
    name: str,
    search: Search,
    data: Any,
    score: ScoreChoice,
    options: SearchOptions,
    **settings: Any,
) -> Structure:
    """Prepare the data, run `search` (inside EM if there are gaps) and describe the result.

    `settings` are the search's own options, which it gets by name.
    """
    options, settings = settled(options), settled(settings)
    deadline = Deadline(options.get("time_limit"))
    given = prepare(data, **options_for(TableOptions, options))
    table = in_name_order(given)
    constraints = Constraints.of(table, **options_for(ConstraintOptions, options))
    choice = choose_score(table, score, **options_for(ScoreOptions, options))
    seed, n_jobs = options.get("random_state", 0), options.get("n_jobs")
    rng = np.random.default_rng(seed)
    notes: dict[str, None] = {}
    solved: list[Found] = []
    causes: ContinuousCauses | None = None
    work = 0
    is_copied = choice.is_misled_by_copies and has_copies(table)

    def solve(rows: Table, earlier: Array | None = None, **flags: bool) -> Found:
        nonlocal causes, work
        scorer = Scorer(rows, choice.guide or choice if flags.get("is_draft") else choice, n_jobs)
        notes.update(dict.fromkeys(scorer.notes))
        scorer.require_countable(constraints.required)
        flags["has_copies"] = is_copied
        problem = Problem(scorer, _sensible(constraints, scorer), rng, deadline, earlier, **flags)
        if len({column.is_discrete for column in rows.columns}) > 1:
            causes = ContinuousCauses(scorer, problem.constraints, deadline, name == "chow_liu")
        bound = functools.partial(search, **settings)
        solved.append(_with_known_causes(bound, problem, causes) if causes else bound(problem))
        work = scorer.work
        return solved[-1]

    def solve_filled(rows: Table, earlier: Array | None, **flags: bool) -> tuple[Array, int]:
        return solve(rows, earlier, **flags).edges, work

    if table.has_gaps:
        edges, total, trace = structural_em(table, solve_filled, choice, rng, deadline, n_jobs)
        found = replace(next(own for own in solved if own.edges is edges), score=total, trace=trace)
        notes_after = ["The rows have gaps, so structural EM searched on completions of them."]
    else:  # Merged, copies take the same work as their counts would, and so end at the same graph.
        found, notes_after = solve(with_repeats_merged(table) if is_copied else table), []
    if causes:  # With gaps, it goes by their last completion.
        has_gaps = np.array([table.gaps(at).any() for at in range(len(table.names))])
        edges, doubted = causes.shown(found.edges, has_gaps)
        if (edges != found.edges).any():
            if table.has_gaps:
                total = score_with_gaps(table, edges, choice, n_jobs)
            else:
                total = Scorer(table, choice, n_jobs).total(edges)
            found = replace(found, edges=edges, score=total)
        free = constraints.allowed & ~constraints.required
        doubted = [arc for arc in (*found.undecided, *doubted) if free[arc] and free[arc[::-1]]]
        found = replace(found, undecided=doubted)
    for note in notes:
        warn(note)
    if is_copied:
        notes_after.append(COPIES)
    if deadline.passed:
        notes_after.append(CUT_SHORT)
    parents = parents_by_name(table.names, found.edges)
    record = {"search": name, "score": score, **options, **choice.settings, **settings}
    record = recorded(record | {"random_state": seed})
    directed, contrary = judged_by_experiments(table, parents, record)
    undecided = [(table.names[tail], table.names[head]) for tail, head in found.undecided]
    return Structure(
        {variable: parents[variable] for variable in given.names},
        found.score,
        trace=found.trace,
        search=record,
        notes=[*notes, *notes_after],
        columns=given.schema,
        undecided=[*undecided, *contrary],
        directed=directed,
    )


def _with_known_causes(search: Search, problem: Problem, causes: ContinuousCauses) -> Found:
    """Search with no edge from a number to a label, and then turn those that knowledge says."""
    narrow, earlier = (
        problem.constraints.conditional_gaussian(problem.scorer.table),
        problem.earlier,
    )
    earlier = None if earlier is None else narrow.nearest(earlier)
    found = search(replace(problem, constraints=narrow, earlier=earlier))
    edges = causes.known(found.edges)
    if (edges == found.edges).all():
        return found
    return replace(found, edges=edges, score=problem.scorer.total(edges))


def _sensible(constraints: Constraints, scorer: Scorer) -> Constraints:
    """Also rule out what the likelihood cannot judge."""
    if always_set := scorer.table.always_set:
        is_free = np.array([name not in always_set for name in constraints.names])
        constraints = constraints.restricted(is_free[:, None])
    if all(column.is_discrete for column in scorer.table.columns):
        return constraints
    varying = ~scorer.constant
    narrowed = constraints.restricted(varying & varying[:, None])
    most = max(
        1, scorer.table.total_weight // ROWS_PER_PARENT, constraints.required.sum(axis=1).max()
    )
    return replace(narrowed, max_parents=int(min(most, narrowed.max_parents)))
