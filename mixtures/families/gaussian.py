"""Numeric columns that are jointly Gaussian within a component."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mixtures.families import gaussian_kernels as kernels
from mixtures.families.base import Family, Profile, observed_means
from mixtures.scales import Grain, Units
from pgm.core.errors import PGMError, check_choice, check_number
from pgm.core.memory import require_memory
from pgm.core.types import Array
from pgm.data.table import Table
from pgm.estimators import parametrized

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")

_LEAST_SHARE_OF_EXTENT = 1e-6  # keeps collinear columns invertible
_ROWS_FOR_GRAIN = 20_000
_NO_GUESSES = np.empty((0, 0))


class Block(NamedTuple):
    values: Array  # [column, row], in the family's units
    gappy: Array  # which rows have a gap


@dataclass(frozen=True)
class Normals:
    """The components' parameters, in the family's units."""

    means: Array
    spreads: Array  # covariances [component, column, column], or variances [component, column]

    @cached_property
    def factors(self) -> Array:
        return np.linalg.cholesky(self.spreads)

    @cached_property
    def whiteners(self) -> Array:
        return np.ascontiguousarray(np.linalg.inv(self.factors))

    @cached_property
    def peaks(self) -> Array:
        widths = np.diagonal(self.factors, axis1=1, axis2=2) * math.sqrt(2 * math.pi)
        return -np.log(widths).sum(axis=1)


@parametrized
class Gaussian(Family):
    """Numeric columns that are jointly Gaussian."""

    covariance_type: str = "full"
    reg_covar: float | None = None
    variance: float | None = None

    def bind(self, table: Table, weights: Array) -> None:
        super().bind(table, weights)
        self._type = "diag" if self.covariance_type == "diagonal" else self.covariance_type
        check_choice("covariance_type", self._type, COVARIANCE_TYPES)
        self._is_diagonal = self._type in ("diag", "spherical")
        if self.variance is not None:
            check_number("variance", self.variance, positive=True)
            if self._type != "spherical":
                raise PGMError('A fixed variance needs covariance_type="spherical".')
        values = np.array(table.values, dtype=np.float64)
        for position in np.flatnonzero(np.isnan(values).all(axis=1)):
            raise PGMError(f"Column {self.names[position]!r} has no values. Leave it out.")
        self._units = Units.of(values.T, common=self._type == "spherical")
        some = self._units.scaled(values.T[:: max(1, table.n_rows // _ROWS_FOR_GRAIN)]).T
        self._floors = self._least_variances(some, values)
        self._centre = observed_means(some)
        self._variances = np.maximum(observed_means((some.T - self._centre).T ** 2), self._floors)

    def _least_variances(self, some: Array, values: Array) -> Array:
        grains = [Grain.of(own) for own in some]
        for position, grain in enumerate(grains):
            if not grain.step:  # The sample may have missed a rare value.
                grains[position] = Grain.of(values[position] / self._units.unit[position])
        least = np.array([_LEAST_SHARE_OF_EXTENT * grain.extent for grain in grains]) ** 2
        if self.reg_covar is None:
            floors = np.array([grain.width for grain in grains]) ** 2 / 12
            # A column that is nearly all one value varies by less than its rounding.
            floors = np.minimum(floors, np.nanvar(some, axis=1) / 4)
        else:
            floors = check_number("reg_covar", self.reg_covar) / self._units.unit**2
        floors = np.maximum(floors, least)
        if self._type == "spherical" and floors.any():
            floors[:] = floors[floors > 0].min()
        return np.where(floors > 0, floors, 1 / 12)

    def read(self, table: Table) -> Block:
        values = super().read(table)
        values -= self._units.origin[:, None]
        values /= self._units.unit[:, None]
        return Block(values, np.isnan(values).any(axis=0))

    def coordinates(self, block: Block) -> Array:
        spreads = self._variances.mean() if self._type == "spherical" else self._variances
        return np.nan_to_num(block.values.T - self._centre) / np.sqrt(spreads)

    def initial(self, n_components: int) -> Normals:
        size = len(self.columns)
        if not self._is_diagonal:
            remedy = 'Use covariance_type="diag", or fewer columns.'
            require_memory(80 * n_components * size**2, "The covariance matrices", remedy)
        spread = self._variances if self._is_diagonal else np.diag(self._variances)
        means, spreads = (np.repeat(own[None], n_components, 0) for own in (self._centre, spread))
        return Normals(means, spreads)

    def log_densities(self, parameters: Normals, block: Block) -> Array:
        if self._is_diagonal:
            logs = kernels.diagonal_logs(block.values, parameters.means, parameters.spreads)
        else:
            logs = kernels.full_logs(
                *block, parameters.means, parameters.whiteners, parameters.peaks
            )
        log_units = np.log(self._units.unit)
        logs -= log_units @ ~np.isnan(block.values) if block.gappy.any() else log_units.sum()
        return logs

    def statistics(
        self, parameters: Normals, block: Block, memberships: Array
    ) -> tuple[Array, ...]:
        if self._is_diagonal:
            return tuple(kernels.diagonal_moments(block.values, parameters.means, memberships))
        sums = kernels.full_moments(
            *block, parameters.means, parameters.whiteners, memberships, _NO_GUESSES
        )
        return memberships.sum(axis=1, keepdims=True), *sums

    def maximise(self, parameters: Normals, statistics: tuple[Array, ...]) -> Normals:
        masses, firsts, seconds = statistics
        shifts = firsts / np.where(masses > 0, masses, 1.0)
        if self._is_diagonal:
            scatter, pooled = seconds - firsts * shifts, 1
        else:
            scatter, pooled = seconds - firsts[:, :, None] * shifts[:, None], 0
            masses = masses[:, :, None]
        if self._type in ("tied", "spherical"):
            scatter, masses = (part.sum(pooled, keepdims=True) for part in (scatter, masses))
        spreads = np.divide(scatter, masses, out=parameters.spreads.copy(), where=masses > 0)
        return Normals(parameters.means + shifts, self._floored(spreads))

    def _floored(self, spreads: Array) -> Array:
        """The likeliest spreads that respect the floor, so that EM still never goes downhill."""
        if self.variance is not None:
            return np.full_like(spreads, self.variance / self._units.unit[0] ** 2)
        if self._is_diagonal:
            return np.maximum(spreads, self._floors)
        spreads = (spreads + spreads.mT) / 2
        scale = np.sqrt(np.outer(self._floors, self._floors))
        sizes, axes = np.linalg.eigh(spreads / scale)
        least = np.maximum(1.0, 1e-13 * sizes[:, -1:])  # Rounding blurs anything smaller.
        return spreads + (axes * np.maximum(least - sizes, 0.0)[:, None]) @ axes.mT * scale

    def count_parameters(self, n_components: int) -> int:
        size = len(self.columns)
        triangle = size * (size + 1) // 2
        spreads = {
            "full": n_components * triangle,
            "tied": triangle,
            "diag": n_components * size,
            "spherical": n_components * (self.variance is None),
        }
        return n_components * size + spreads[self._type]

    def sample(
        self, parameters: Normals, components: Array, rng: np.random.Generator
    ) -> list[Array]:
        drawn = rng.standard_normal((len(components), len(self.columns)))
        if self._is_diagonal:
            drawn *= np.sqrt(parameters.spreads)[components]
        else:
            for component, factor in enumerate(parameters.factors):
                drawn[components == component] @= factor.T
        return list(self._units.restored(drawn + parameters.means[components]).T)

    def guess(self, parameters: Normals, block: Block, memberships: Array) -> list[Array]:
        if self._is_diagonal:
            guesses = parameters.means.T @ memberships
        else:
            guesses = np.zeros_like(block.values)
            kernels.full_moments(
                *block, parameters.means, parameters.whiteners, memberships, guesses
            )
        return list(self._units.restored(guesses.T).T)

    def profile(self, parameters: Normals) -> Profile:
        spreads = parameters.spreads
        variances = spreads if self._is_diagonal else np.diagonal(spreads, axis1=1, axis2=2)
        shown = {"mean": self.means(parameters), "sd": np.sqrt(variances) * self._units.unit}
        return {
            (name, what): values[:, position]
            for position, name in enumerate(self.names)
            for what, values in shown.items()
        }

    def means(self, parameters: Normals) -> Array:
        """`means[component, column]`, in the data's units."""
        return self._units.restored(parameters.means)

    def covariances(self, parameters: Normals) -> Array:
        """A matrix for each component or, if those are diagonal, a row of variances."""
        return parameters.spreads * self._spread_unit()

    def in_own_units(self, means: Array, covariances: Array) -> Normals:
        """The parameters that have these means and covariances.

        Parameters
        ----------
        means, covariances
            As the methods of those names give them.
        """
        return Normals(self._units.scaled(means), self._floored(covariances / self._spread_unit()))

    def _spread_unit(self) -> Array:
        unit = self._units.unit
        return unit**2 if self._is_diagonal else np.outer(unit, unit)
