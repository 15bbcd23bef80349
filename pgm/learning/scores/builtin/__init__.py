"""The built-in scores. Each is a file here that defines `SCORE`, and an entry of `SCORES`."""

from pgm.learning.scores.builtin import aic, bdeu, bic, hierarchical, k2, loglik, qnml

SCORES = {
    "loglik": loglik.SCORE,
    "aic": aic.SCORE,
    "bic": bic.SCORE,
    "mdl": bic.SCORE,
    "bdeu": bdeu.SCORE,
    "k2": k2.SCORE,
    "qnml": qnml.SCORE,
    "hierarchical": hierarchical.SCORE,
}
