"""Augmented inverse probability weighting (Robins, Rotnitzky and Zhao, 1994).

Each level's mean is what its outcome model predicts, plus the weighted mean of that model's errors.
The standard error allows for the fitting of every model, so it holds where one of them is wrong.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from pgm.causal.effects.smoother import Smoother, smooth
from pgm.causal.effects.study import Study
from pgm.causal.effects.terms import Basis, Term, basis_of, standardised
from pgm.core.types import Array
from pgm.data.column_types import FEW_VALUES


class Target(NamedTuple):
    """The rows among which an effect is wanted."""

    members: Array  # how far each row is one of them
    chance: Array  # that a row with its covariates is
    level: int | None = None  # if they are those who had this level
    is_tilted: bool = False  # `chance` vanishes with any propensity, so no weight can be large.


class Estimate(NamedTuple):
    """A level against the reference. The fields are the columns of `Effect.table`."""

    estimate: float
    standard_error: float
    low: float
    high: float
    mean: float
    reference_mean: float


@dataclass(frozen=True, eq=False)
class Models:
    """The models of the treatment, the outcome and its gaps. Each is fitted when first needed."""

    study: Study

    @cached_property
    def _basis(self) -> Basis:
        return basis_of(self.study.covariates, self.study.weights)

    def _fitted(self, response: Array, rows: Array | bool) -> Smoother:
        study = self.study
        return smooth(self._basis, response, study.weights * rows, study.units, binary=True)

    @cached_property
    def treatment(self) -> list[Smoother]:
        """Each level's probability, against all the others."""
        arms, n_levels = self.study.arms, len(self.study.levels)
        if n_levels == 2:
            treated = self._fitted(1.0 * arms, True)
            return [treated.complement(), treated]
        return [self._fitted(1.0 * (arms == level), True) for level in range(n_levels)]

    @cached_property
    def propensities(self) -> Array:
        """[level, row]"""
        return np.array([own.predictions for own in self.treatment]).clip(1e-12)

    @cached_property
    def response(self) -> list[Smoother]:
        """At each level, the probability that the outcome is measured."""
        study = self.study
        levels = range(len(study.levels))
        return [self._fitted(1.0 * study.measured, study.arms == level) for level in levels]

    @cached_property
    def _outcomes(self) -> tuple[list[Smoother], float, float]:
        """Each level's model of the outcome, as that runs from 0 to 1; its least, and its range."""
        study = self.study
        least, span = study.distinct_outcomes[0], np.ptp(study.distinct_outcomes)
        scaled, levels = (study.outcomes - least) / span, range(len(study.levels))

        def fitted(level: int, *more: Term) -> Smoother:
            basis = self._basis._replace(terms=[*self._basis.terms, *more])
            weights = study.weights * study.measured * (study.arms == level)
            return smooth(basis, scaled, weights, study.units, study.is_binary)

        models = [fitted(level) for level in levels]
        if any(own.kind == "labels" and len(own.columns) > FEW_VALUES for own in self._basis.terms):
            # A level has few rows of each label, so it borrows what the other levels predict.
            each = np.array([own.predictions for own in models])
            others = [standardised(np.delete(each, at, 0).sum(0), study.weights) for at in levels]
            models = [fitted(level, Term("others", others[level][None])) for level in levels]
        return models, least, span

    def target(self, estimand: str, level: int) -> Target:
        """Those among whom `level` is compared with the reference."""
        if estimand == "att":
            return Target(1.0 * (self.study.arms == level), self.propensities[level], level)
        if estimand == "overlap":  # Li and Li (2019)
            tilt = 1 / (1 / self.propensities).sum(axis=0)
            # These have the tilt as their mean, and a small error in it does not move them.
            own = np.take_along_axis(self.propensities, self.study.arms[None], 0)[0]
            return Target((tilt / own) ** 2, tilt, is_tilted=True)
        return Target(*np.ones((2, len(self.study.arms))))

    def _bounded(self, chances: Array, usual: float) -> Array:
        """Chances with a floor that sinks as the rows grow (Gruber and others, 2022)."""
        size = max(self.study.weights.sum(), 100)
        return np.maximum(chances, usual * 10 / (np.sqrt(size) * np.log(size)))

    def balancing(self, target: Target, level: int) -> Array:
        """What makes a level's measured rows resemble the target. Their weighted sum is 1."""
        study = self.study
        rows = study.arms == level
        usual = np.average(study.measured, weights=study.weights * rows)
        factors = rows * study.measured / self._bounded(self.response[level].predictions, usual)
        if target.level != level:
            chances = self.propensities[level]
            if not target.is_tilted:
                chances = self._bounded(chances, study.shares[level])
            factors *= target.chance / chances
        return factors / (study.weights @ factors)

    def _mean(self, target: Target, level: int) -> tuple[float, Array, Array]:
        """The target's mean outcome under a level, and each row's influence on it.

        The influence comes in two parts: with the weights as they are, and through the weights.
        """
        weights, model = self.study.weights, self._outcomes[0][level]
        members = target.members / (weights @ target.members)
        balancing = self.balancing(target, level)
        predicted = weights * members @ model.predictions
        error = weights * balancing @ model.residuals
        errors = balancing * (model.residuals - error)
        influence = members * (model.predictions - predicted) + errors
        influence += model.influence(weights * (members - balancing))
        powers = [(self.response[level], -1)]  # of the models' predictions in `balancing`
        if target.level != level:
            powers.append((self.treatment[level], -1))
            powers += [] if target.level is None else [(self.treatment[target.level], 1)]
        indirect = [
            own.influence(power * weights * errors / own.predictions.clip(1e-12))
            for own, power in powers
        ]
        return predicted + error, influence, np.sum(indirect, axis=0)

    def contrast(self, target: Target, level: int) -> Estimate:
        """The effect of `level` against the reference, with its 95% interval."""
        (mean, *own), (reference, *other) = self._mean(target, level), self._mean(target, 0)
        study, (_, least, span) = self.study, self._outcomes
        direct, indirect = study.importance * np.subtract(own, other)
        # Fitting the weights only ever takes variance away. What it would seem to add is noise.
        gain = -study.counts @ (direct * indirect) / (study.counts @ indirect**2 or 1.0)
        squares = (direct + np.clip(gain, 0, 1) * indirect) ** 2
        variance = study.counts @ squares
        # Where a few rows make most of the variance, it is itself uncertain (Satterthwaite).
        freedom = 3 / (study.counts @ (squares / variance) ** 2) if variance else np.inf
        error, means = np.sqrt(variance), np.array([mean, reference])
        margins = np.array([-1, 1]) * stdtrit(freedom, 0.975) * error
        means = means.clip(0, 1) if study.is_binary else means
        estimate = means[0] - means[1]
        ends = (estimate + margins).clip(-1, 1) if study.is_binary else estimate + margins
        return Estimate(
            *map(float, (span * estimate, span * error, *span * ends, *least + span * means))
        )
