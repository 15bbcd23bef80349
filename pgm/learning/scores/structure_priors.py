"""Priors over graphs in which each edge is present or absent on its own."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from pgm.core.errors import PGMError
from pgm.core.types import Array, Name
from pgm.data.table import Table
from pgm.graphs.dags import as_edges

StructurePrior = str | float | Mapping[tuple[Name, Name], float] | None


def edge_log_odds(table: Table, prior: StructurePrior) -> Array | None:
    """What each edge adds to the score, indexed [child, parent]. None if all graphs are equal.

    `prior` is "sparse" (odds of 1 to the number of variables), one probability for every edge, or
    a mapping from (parent, child) to a probability. Where all edges are alike, there is one cell.
    """
    size = len(table.names)
    if prior is None or (isinstance(prior, str) and prior == "uniform"):
        return None
    if isinstance(prior, str) and prior == "sparse":
        return np.full((1, 1), -math.log(size))
    if not isinstance(prior, Mapping):
        return np.full((1, 1), _log_odds(prior))
    odds = np.zeros((size, size))
    for parent, child in as_edges("The keys of structure_prior", prior):
        odds[table.position(child), table.position(parent)] = _log_odds(prior[parent, child])
    return odds


def _log_odds(probability: Any) -> float:
    if not isinstance(probability, Real) or not 0 < float(probability) < 1:
        raise PGMError(
            f'structure_prior must be "sparse", "uniform", an edge probability between 0 and 1, '
            f"or a dict of such by (parent, child); not {probability!r}. For certainty, use "
            "required= or forbidden=."
        )
    return math.log(probability) - math.log1p(-probability)
