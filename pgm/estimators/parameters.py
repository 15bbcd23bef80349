"""Declaring an estimator's parameters, and describing those that many share.

Parameters
----------
X
    The rows: a DataFrame or other table with named columns, the path of a file, or an array. After
    `fit`, named columns are matched by name.
y
    Ignored. It is there for scikit-learn's pipelines.
sample_weight
    One number per row. A weight of 2 counts a row twice. A Series is matched by its index.
input_features
    The names of the columns seen in `fit`. An array's are x0, x1 and so on.
cv
    A number of shuffled folds, a scikit-learn splitter, or (train, test) positions.
n_clusters
    The number of clusters.
n_components
    The number of coordinates for each row.
n_neighbors
    The number of nearest rows that count as a row's neighbours.
n_init
    The number of starts, of which the best is kept. "auto" gives small tables ten, and large ones
    one.
max_iter
    The most iterations from each start.
tol
    A run stops when an iteration gains less log-likelihood than this for each row.
n_samples
    The number of rows to draw.
contamination
    The share of the training rows that count as anomalies.
labels
    The cluster of each row. A Series is matched by its index.
columns
    One or two numeric columns to draw. None takes the first two.
truth
    The true class or amount of each row. A Series is matched by its index.
embedding
    The coordinates of the objects, a row for each. A DataFrame is matched by its index.
groups
    A label or number for each row, which sets its colour. A Series is matched by its index.
class_weight
    "balanced" makes every class count alike; a dict or a Series gives each class a weight.
task
    "classification" or "regression". "auto" is regression for a target with fractions or over 20
    different numbers.
positive
    The class that counts as positive. None means the last in order or, with more than two, the
    plain mean over all.
model
    An estimator, ours or scikit-learn's, or a name in `pgm.predict.MODELS`.
scoring
    A name in `pgm.predict.MEASURES`. None is accuracy or, for amounts, rmse.
"""

from dataclasses import dataclass
from typing import TypeAlias, TypeVar, dataclass_transform

from numpy.typing import ArrayLike

from pgm.core.options import documented, glossary
from pgm.data.prepare import TABLE
from pgm.distances.base import DISTANCES

Weights: TypeAlias = ArrayLike | None
Class = TypeVar("Class", bound=type)

GLOSSARY = DISTANCES | TABLE | glossary(__doc__)

SUPERVISED = {
    "y": "Each row's target, or the name of its column in `X`. A Series is matched by its index."
}

described = documented(GLOSSARY)
supervised = documented(GLOSSARY, SUPERVISED)


@dataclass_transform(eq_default=False)
def parametrized(cls: Class) -> Class:
    """Turn a class's annotated attributes into its parameters, and complete its docstring."""
    dataclass(eq=False, repr=False)(cls)
    return documented(GLOSSARY, getattr(cls, "_glossary", {}))(cls)
