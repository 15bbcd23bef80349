"""BDeu: the marginal likelihood under a prior that spreads some rows evenly over the cells."""

from pgm.learning.scores.definition import Definition, cells_at
from pgm.learning.scores.formulas import log_marginal_likelihood


def _formula(address: int) -> float:
    cells = cells_at(address)
    return log_marginal_likelihood(
        address, cells.constants[0] / (cells.n_settings * cells.n_states)
    )


SCORE = Definition(
    _formula,
    is_equivalent=True,
    constants=lambda n_rows, equivalent_sample_size: [equivalent_sample_size],
    parameters={"equivalent_sample_size": 1.0},
)
