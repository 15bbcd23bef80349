"""What a mixture needs of a family of distributions.

Parameters
----------
table
    Encoded rows of the family's columns.
weights
    The weight of each row.
block
    Some rows, as `read` gives them.
parameters
    Those of all the components, as `initial` or `maximise` gives them.
memberships
    `shares[component, row]`, which in `statistics` include the row's weight.
n_components
    The number of components.
covariance_type
    "full", "tied" (one matrix for all), "diag" or "spherical".
reg_covar
    The least variance in any direction. None is each column's rounding error, so that no component
    collapses onto repeated values.
variance
    Holds every spherical variance at this value.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from pgm.core.options import glossary
from pgm.core.types import Array, Name
from pgm.data.table import Table
from pgm.estimators import Estimator

Profile = dict[tuple[Name, Any], Array]

FAMILY = glossary(__doc__)


class Family(Estimator, ABC):
    """The distribution of some columns within every component.

    Each method gets only the family's own columns. Gaps are summed out.
    """

    _glossary = FAMILY
    takes_labels: ClassVar[bool] = False

    def bind(self, table: Table, weights: Array) -> None:
        """Learn what all components share, such as scales, from the training rows."""
        self.columns = table.columns
        self.names = table.names

    def read(self, table: Table) -> Any:
        """The rows as a block: by default, `values[column, row]` with NaN for gaps."""
        return np.array(table.values, dtype=np.float64)

    def coordinates(self, block: Any) -> Array:
        """The rows as points, in which k-means finds a start."""
        centred = np.nan_to_num(block.T - observed_means(block))
        spread = centred.std(axis=0)
        return centred / np.where(spread > 0, spread, 1.0)

    @abstractmethod
    def initial(self, n_components: int) -> Any:
        """Parameters under which every component resembles the whole table."""

    @abstractmethod
    def log_densities(self, parameters: Any, block: Any) -> Array:
        """`logs[component, row]`."""

    @abstractmethod
    def statistics(self, parameters: Any, block: Any, memberships: Array) -> tuple[Array, ...]:
        """Expected sufficient statistics, which add up over blocks."""

    @abstractmethod
    def maximise(self, parameters: Any, statistics: tuple[Array, ...]) -> Any:
        """The parameters that maximise the expected log-likelihood plus `log_prior`.

        Parameters
        ----------
        statistics
            What the method of that name gives, summed over all blocks.
        """

    def log_prior(self, parameters: Any) -> float:
        """The log-density of the parameters' prior, up to a constant."""
        return 0.0

    @abstractmethod
    def count_parameters(self, n_components: int) -> int:
        """The number of free parameters."""

    @abstractmethod
    def sample(self, parameters: Any, components: Array, rng: np.random.Generator) -> list[Array]:
        """One array per column, with a draw from each of `components`.

        Parameters
        ----------
        components
            The component of each row to draw.
        rng
            A numpy generator.
        """

    @abstractmethod
    def guess(self, parameters: Any, block: Any, memberships: Array) -> list[Array]:
        """One array per column, with the best guess for each cell that is a gap."""

    @abstractmethod
    def profile(self, parameters: Any) -> Profile:
        """For each (column, what is shown), a value per component."""


def observed_means(values: Array, weights: Array | None = None) -> Array:
    """The mean of each row of `values`, leaving out NaN; 0 if nothing is left."""
    weights = np.ones(values.shape[1]) if weights is None else weights
    masses = ~np.isnan(values) @ weights
    return np.nan_to_num(values) @ weights / np.where(masses > 0, masses, 1.0)
