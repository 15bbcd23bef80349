"""K2: the marginal likelihood under a prior of one row in every cell."""

from pgm.learning.scores.definition import Definition
from pgm.learning.scores.formulas import log_marginal_likelihood


def _formula(address: int) -> float:
    return log_marginal_likelihood(address, 1.0)


SCORE = Definition(_formula, is_equivalent=False)
