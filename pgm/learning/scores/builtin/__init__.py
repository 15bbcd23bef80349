"""The built-in scores. Each is a file here that defines `SCORE`, and a line of `_FILES`."""

import importlib

from pgm.learning.scores.definition import Definition

_FILES = {
    "loglik": "loglik",
    "aic": "aic",
    "bic": "bic",
    "mdl": "bic",
    "bdeu": "bdeu",
    "k2": "k2",
    "qnml": "qnml",
}

SCORES: dict[str, Definition] = {
    name: importlib.import_module(f"{__name__}.{file}").SCORE for name, file in _FILES.items()
}
