"""The PC algorithm."""

from functools import partial
from typing import Any, Unpack

from pgm.core.options import documented, options_for
from pgm.learning.independence.ci_test import TestChoice
from pgm.learning.knowledge import ConstraintOptions, Constraints
from pgm.learning.options import in_name_order, recorded, settled
from pgm.learning.pc.orientation import for_model, orient, unsettled
from pgm.learning.pc.pattern import Pattern
from pgm.learning.pc.skeleton import ALPHA, SEPARATING, Skeleton, SkeletonOptions
from pgm.learning.scores import scoring
from pgm.learning.scores.choice import ScoreChoice, ScoreOptions, choose_score
from pgm.learning.search.problem import SEARCHING, SearchOptions


class LearnerOptions(SearchOptions, SkeletonOptions, total=False):
    """The keywords of a learner that both tests and scores."""


@documented(SEARCHING, SEPARATING)
def pc(
    data: Any,
    score: ScoreChoice = "bic",
    *,
    test: TestChoice = None,
    alpha: float = ALPHA,
    **options: Unpack[LearnerOptions],
) -> Pattern:
    """Remove the edges that some set separates, then orient what the separations imply.

    The order of the columns does not matter. Each collider is decided by a majority of the
    separating sets, and Meek's rules do the rest. `score` only reports on the result.

    Returns
    -------
    Structure
        With `conflicts`, `p_values` and `separating_sets`. Its `cpdag` may stand for no DAG.

    >>> import pgm
    >>> found = pgm.pc(pgm.examples.sprinkler().sample(5000, random_state=0))
    >>> int(pgm.compare(found, pgm.examples.sprinkler())["shd"]), found.conflicts
    (0, [])
    """
    options = settled(options)
    skeleton = Skeleton(data, test, alpha, **options_for(SkeletonOptions, options))
    table, known = in_name_order(skeleton.tester.source), options_for(ConstraintOptions, options)
    knowledge = Constraints.of(table, **known)
    scored = choose_score(table, score, **options_for(ScoreOptions, options)).settings
    record = {"search": "pc", "score": score, **options, **scored, **skeleton.settings}
    search = recorded(record | {"random_state": options.get("random_state", 0)})
    skeleton.search()
    pattern, conflicts = orient(skeleton, knowledge)
    shaped = for_model(pattern, conflicts, skeleton, knowledge)
    notes = skeleton.report(len(conflicts))
    scorer = partial(scoring.score, data=table, **scored) if table.n_rows else None
    undecided = unsettled(pattern, conflicts, knowledge, shaped)
    return Pattern(skeleton, pattern, shaped, undecided, conflicts, scorer, search, notes)
