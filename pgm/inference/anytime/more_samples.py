"""Spending a time limit on a sampler that takes a number of samples."""

import math
from collections.abc import Callable

from pgm.core.errors import PGMError, TooLarge
from pgm.inference.anytime.budget import Budget
from pgm.inference.sampling.estimates import Estimates
from pgm.inference.sampling.states import FEWEST_CHAINED_ROWS

_FIRST_SAMPLES = 1000
_LEAST_GROWTH, _MOST_GROWTH = 1.5, 16
_ENOUGH_EFFECTIVE = 2**21  # More add little, and summing them up would keep the clock waiting.


def by_more_samples(
    estimate: Callable[[int], Estimates], budget: Budget, is_chained: bool = False
) -> Estimates | None:
    """The estimate from the most samples that fit. A refusal stands unless more overturn it."""
    found: Estimates | PGMError | None = None
    n_samples, n_drawn = FEWEST_CHAINED_ROWS if is_chained else _FIRST_SAMPLES, 0
    most_samples = math.inf
    with budget.within():
        while n_samples > _LEAST_GROWTH * n_drawn:
            stopwatch = budget.stopwatch()
            try:
                found = estimate(n_samples)
            except TooLarge:
                if found is None:
                    raise
                most_samples = n_samples = n_samples // 2
                continue
            except PGMError as error:
                found = error
            growth = 0.8 * budget.left / stopwatch()
            # A step that left too little for the next would waste what it left.
            growth = growth if growth < _MOST_GROWTH else min(growth / 8, _MOST_GROWTH)
            if isinstance(found, Estimates):
                growth = min(growth, _ENOUGH_EFFECTIVE / max(found.sizes.min(), 1))
            n_drawn, n_samples = n_samples, int(min(n_samples * growth, most_samples))
    if isinstance(found, PGMError):
        raise found
    return found
