"""Families for counts and waiting times."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from scipy.special import gammaln

from mixtures.families.base import Family, Profile, observed_means
from pgm.core.errors import PGMError, check_count
from pgm.core.types import Array
from pgm.data.table import Table
from pgm.estimators import parametrized

# Imaginary rows at the overall mean: enough to keep a rate off zero, too few to move it otherwise.
_IMAGINED_ROWS = 1e-6


class _NotNegative(Family):
    _whole: ClassVar[bool] = True
    _overall: Array  # the parameters of the whole table

    def initial(self, n_components: int) -> Array:
        return np.tile(self._overall, (n_components, 1))

    def read(self, table: Table) -> Array:
        values = super().read(table)
        self._refuse(table, values < 0, "no negative numbers")
        if self._whole:
            self._refuse(table, values % 1 > 0, "only whole numbers")
        return values

    def _refuse(self, table: Table, bad: Array, rule: str) -> None:
        if bad.any():
            position, row = np.argwhere(bad)[0]
            raise PGMError(
                f"Column {table.names[position]!r} has {table.values[position][row]:g} in row "
                f"{table.index[row]}, but the {type(self).__name__} family takes {rule}."
            )


class _ByMean(_NotNegative):
    """Independent columns, each with log p(x) = slope * x + offset + log_base(x).

    The parameters are `means[component, column]`.
    """

    @abstractmethod
    def _slope_and_offset(self, means: Array) -> tuple[Array, Array]: ...

    @abstractmethod
    def _log_base(self, values: Array) -> Array: ...

    @abstractmethod
    def _draw(self, means: Array, rng: np.random.Generator) -> Array: ...

    def bind(self, table: Table, weights: Array) -> None:
        super().bind(table, weights)
        means = observed_means(self.read(table), weights)
        self._overall = np.where(means > 0, means, 0.5)

    def log_densities(self, parameters: Array, block: Array) -> Array:
        slope, offset = self._slope_and_offset(parameters)
        bases = np.nansum(self._log_base(block), axis=0)
        return slope @ np.nan_to_num(block) + offset @ ~np.isnan(block) + bases

    def statistics(self, parameters: Array, block: Array, memberships: Array) -> tuple[Array, ...]:
        return memberships @ np.nan_to_num(block).T, memberships @ ~np.isnan(block).T

    def maximise(self, parameters: Array, statistics: tuple[Array, ...]) -> Array:
        sums, masses = statistics
        return (sums + _IMAGINED_ROWS * self._overall) / (masses + _IMAGINED_ROWS)

    def log_prior(self, parameters: Array) -> float:
        slope, offset = self._slope_and_offset(parameters)
        return _IMAGINED_ROWS * float((slope * self._overall + offset).sum())

    def count_parameters(self, n_components: int) -> int:
        return n_components * len(self.columns)

    def sample(self, parameters: Array, components: Array, rng: np.random.Generator) -> list[Array]:
        return list(self._draw(parameters[components], rng).T)

    def guess(self, parameters: Array, block: Array, memberships: Array) -> list[Array]:
        means = parameters.T @ memberships
        return list(means.round() if self._whole else means)

    def profile(self, parameters: Array) -> Profile:
        return {(name, "mean"): own for name, own in zip(self.names, parameters.T, strict=True)}


class Poisson(_ByMean):
    """Counts of events."""

    def _slope_and_offset(self, means: Array) -> tuple[Array, Array]:
        return np.log(means), -means

    def _log_base(self, values: Array) -> Array:
        return -gammaln(values + 1)

    def _draw(self, means: Array, rng: np.random.Generator) -> Array:
        return rng.poisson(means)


class Exponential(_ByMean):
    """Waiting times."""

    _whole = False

    def _slope_and_offset(self, means: Array) -> tuple[Array, Array]:
        return -1 / means, -np.log(means)

    def _log_base(self, values: Array) -> Array:
        return np.zeros_like(values)

    def _draw(self, means: Array, rng: np.random.Generator) -> Array:
        return rng.exponential(means)

    def bind(self, table: Table, weights: Array) -> None:
        super().bind(table, weights)
        # A zero stands for a wait too short to record, so no mean may be far below the least seen.
        values = self.read(table)
        least = np.where(values > 0, values, np.inf).min(axis=1)
        self._floor = np.minimum(least / 2, self._overall)

    def maximise(self, parameters: Array, statistics: tuple[Array, ...]) -> Array:
        return np.maximum(super().maximise(parameters, statistics), self._floor)


@parametrized
class Binomial(_ByMean):
    """Successes out of a number of trials.

    Parameters
    ----------
    trials
        That number. None is the largest value of each column.
    """

    trials: int | None = None

    def bind(self, table: Table, weights: Array) -> None:
        if self.trials is None:
            self._trials = np.fmax.reduce(table.values, axis=1, initial=1.0)
        else:
            self._trials = np.full(len(table.columns), check_count("trials", self.trials, least=1))
        super().bind(table, weights)
        self._overall = np.where(self._overall < self._trials, self._overall, self._trials - 0.5)

    def read(self, table: Table) -> Array:
        values = super().read(table)
        self._refuse(table, values > self._trials[:, None], "none above `trials`")
        return values

    def _slope_and_offset(self, means: Array) -> tuple[Array, Array]:
        log_failure = np.log1p(-self._chances(means))
        return np.log(means / self._trials) - log_failure, self._trials * log_failure

    def _log_base(self, values: Array) -> Array:
        trials = self._trials[:, None]
        return gammaln(trials + 1) - gammaln(values + 1) - gammaln(trials - values + 1)

    def _draw(self, means: Array, rng: np.random.Generator) -> Array:
        return rng.binomial(self._trials.astype(np.int64), self._chances(means))

    def _chances(self, means: Array) -> Array:
        return np.minimum(means / self._trials, np.nextafter(1.0, 0.0))


class Multinomial(_NotNegative):
    """How each row's total is shared among the columns: `shares[component, column]`.

    A row with gaps is scored by how the total of its other cells is shared among them.
    """

    def bind(self, table: Table, weights: Array) -> None:
        super().bind(table, weights)
        values = self.read(table)
        means = observed_means(values, weights) + 0.5 / weights.sum()
        self._overall = means / means.sum()
        self._totals = np.nansum(values, axis=0).astype(np.int64)

    def coordinates(self, block: Array) -> Array:
        counts = np.nan_to_num(block)
        return 2 * np.sqrt(counts / np.maximum(counts.sum(axis=0), 1)).T

    def log_densities(self, parameters: Array, block: Array) -> Array:
        counts, totals = np.nan_to_num(block), np.nansum(block, axis=0)
        ways = gammaln(totals + 1) - gammaln(counts + 1).sum(axis=0)
        return np.log(parameters) @ counts - totals * np.log(_seen_shares(parameters, block)) + ways

    def statistics(self, parameters: Array, block: Array, memberships: Array) -> tuple[Array, ...]:
        hidden = self._full_totals(parameters, block, memberships) @ np.isnan(block).T
        return (memberships @ np.nan_to_num(block).T + hidden * parameters,)

    def maximise(self, parameters: Array, statistics: tuple[Array, ...]) -> Array:
        counts = statistics[0] + self._overall
        return counts / counts.sum(axis=1, keepdims=True)

    def log_prior(self, parameters: Array) -> float:
        return float((np.log(parameters / self._overall) @ self._overall).sum())

    def count_parameters(self, n_components: int) -> int:
        return n_components * (len(self.columns) - 1)

    def sample(self, parameters: Array, components: Array, rng: np.random.Generator) -> list[Array]:
        totals = rng.choice(self._totals, len(components))
        return list(rng.multinomial(totals, parameters[components]).T)

    def guess(self, parameters: Array, block: Array, memberships: Array) -> list[Array]:
        return list((parameters.T @ self._full_totals(parameters, block, memberships)).round())

    def profile(self, parameters: Array) -> Profile:
        return {(name, "share"): own for name, own in zip(self.names, parameters.T, strict=True)}

    def _full_totals(self, shares: Array, block: Array, memberships: Array) -> Array:
        return memberships * np.nansum(block, axis=0) / _seen_shares(shares, block)


def _seen_shares(shares: Array, block: Array) -> Any:
    seen = shares @ ~np.isnan(block)
    return np.where(seen > 0, seen, 1.0)
