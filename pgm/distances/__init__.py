"""Distances between rows, strings and sets, and nearest neighbours under them.

Wherever a `metric` is taken, it may be a name in `METRICS`, a `Metric`, or a function of two rows.

>>> pairwise(["kitten", "sitting"], metric="edit")
array([[0., 3.],
       [3., 0.]])
"""

from pgm.distances.base import Metric
from pgm.distances.graph import NeighbourGraph, neighbour_graph
from pgm.distances.mixed import Gower, Matching
from pgm.distances.names import METRICS, MetricLike
from pgm.distances.numeric import (
    Correlation,
    Cosine,
    Euclidean,
    GaussianInduced,
    Mahalanobis,
    Manhattan,
    Shape,
    Standardized,
)
from pgm.distances.objects import Edit, Jaccard, KernelInduced
from pgm.distances.precomputed import Precomputed, square_table
from pgm.distances.space import Space, nearest, pairwise

__all__ = [
    "METRICS",
    "Correlation",
    "Cosine",
    "Edit",
    "Euclidean",
    "GaussianInduced",
    "Gower",
    "Jaccard",
    "KernelInduced",
    "Mahalanobis",
    "Manhattan",
    "Matching",
    "Metric",
    "MetricLike",
    "NeighbourGraph",
    "Precomputed",
    "Shape",
    "Space",
    "Standardized",
    "nearest",
    "neighbour_graph",
    "pairwise",
    "square_table",
]
