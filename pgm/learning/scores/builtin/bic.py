"""BIC, or MDL: the log-likelihood, less half the log of the rows for each free parameter."""

from dataclasses import replace

from pgm.core.criteria import bic
from pgm.learning.scores.builtin.loglik import SCORE as LOGLIK

SCORE = replace(LOGLIK, cost=lambda n_rows: bic(0, 1, n_rows) / 2)
