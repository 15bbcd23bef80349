"""BDeu: the marginal likelihood under a prior that spreads some rows evenly over the cells."""

from pgm.core.types import Array
from pgm.learning.scores.definition import Cells, Definition
from pgm.learning.scores.formulas import log_marginal_likelihood


def _formula(cells: Cells, constants: Array) -> float:
    return log_marginal_likelihood(cells, constants[0] / (cells.n_settings * cells.n_states))


SCORE = Definition(
    _formula,
    is_equivalent=True,
    constants=lambda n_rows, equivalent_sample_size: [equivalent_sample_size],
    parameters={"equivalent_sample_size": 1.0},
)
