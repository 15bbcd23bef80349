"""The log-likelihood, which charges nothing for an edge."""

from pgm.core.types import Array
from pgm.learning.scores.definition import Cells, Definition
from pgm.learning.scores.formulas import log_likelihood


def _formula(cells: Cells, constants: Array) -> float:
    return log_likelihood(cells)


SCORE = Definition(_formula, is_equivalent=True, takes_continuous=True)
