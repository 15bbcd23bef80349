"""Akaike's criterion: the log-likelihood, less 1 for each free parameter."""

from dataclasses import replace

from pgm.core.criteria import aic
from pgm.learning.scores.builtin.loglik import SCORE as LOGLIK

SCORE = replace(LOGLIK, cost=lambda n_rows: aic(0, 1) / 2)
