"""K2: the marginal likelihood under a prior of one row in every cell."""

from pgm.core.types import Array
from pgm.learning.scores.definition import Cells, Definition
from pgm.learning.scores.formulas import log_marginal_likelihood


def _formula(cells: Cells, constants: Array) -> float:
    return log_marginal_likelihood(cells, 1.0)


SCORE = Definition(_formula, is_equivalent=False)
