"""The PC algorithm."""

from functools import partial
from typing import Any, Unpack

from pgm.learning.independence.testers import TestFunction
from pgm.learning.knowledge import ConstraintOptions, Constraints
from pgm.learning.pc.orientation import orient
from pgm.learning.pc.pattern import Pattern
from pgm.learning.pc.skeleton import ALPHA, Skeleton, SkeletonOptions, check_options
from pgm.learning.scores import scoring
from pgm.learning.scores.custom import LocalScore
from pgm.learning.scores.scorer import choose_score
from pgm.learning.search.problem import SearchOptions, options_for


class LearnerOptions(SkeletonOptions, SearchOptions, total=False):
    """The keywords of a learner that both tests and scores."""


def pc(
    data: Any,
    score: str | LocalScore | None = "bic",
    *,
    test: str | TestFunction | None = None,
    alpha: float = ALPHA,
    **options: Unpack[LearnerOptions],
) -> Pattern:
    """Remove the edges that some set separates, then orient what the separations imply.

    The order of the columns does not matter. Each collider is decided by a majority of the
    separating sets, and Meek's rules do the rest. `score` only reports on the result.

    `test` is a name that `ci_test` takes, or a function of x, y and the given names that returns a
    p-value. `correction` is "bonferroni", "holm" or "fdr". `max_given` limits the size of the sets,
    and `max_sets` how many of each size are tried from each end of an edge: 128 for tests on rows,
    the likeliest first. The other options are those of `hill_climb`.

    >>> import pgm
    >>> found = pgm.pc(pgm.examples.sprinkler().sample(5000, random_state=0))
    >>> int(pgm.compare(found, pgm.examples.sprinkler())["shd"]), found.conflicts
    (0, [])
    """
    check_options(options, LearnerOptions)
    skeleton = Skeleton(data, test, alpha, **options_for(SkeletonOptions, options))
    table = skeleton.tester.table
    constraints = Constraints.of(table, **options_for(ConstraintOptions, options))
    scored: dict[str, Any] = {
        "score": score,
        "structure_prior": options.get("structure_prior"),
        "equivalent_sample_size": options.get("equivalent_sample_size"),
    }
    search = {"search": "pc", "score": choose_score(table, **scored).name, **skeleton.settings}
    skeleton.search()
    pattern, conflicts = orient(skeleton, constraints)
    notes = skeleton.report()
    if conflicts:
        notes.append(f"The tests left conflicts on {len(conflicts)} edges.")
    scorer = partial(scoring.score, data=table, **scored) if table.n_rows else None
    return Pattern(skeleton, pattern, conflicts, scorer, search, notes)
