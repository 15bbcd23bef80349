"""What a fit keeps of each filling of the gaps, and the parameters that a filling makes likely."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from pgm.core.regression import Moments
from pgm.core.types import Array
from pgm.factors.conditional import N_FILLINGS, Conditional, Statistics, mapped
from pgm.factors.dirichlet import EMPIRICAL
from pgm.factors.hierarchical import HIERARCHICAL
from pgm.factors.logistic import LogisticCPD
from pgm.factors.logistic_fit import Posterior

_MOST_EXACT_CELLS = 1000
_LEAST_SHARE = 1e-100  # No draw may rule a row out.


class Fillings:
    """Those of a family that keeps its whole statistics. `old` is its CPD before these rows.

    Statistics are *stacked* if they have an axis for some fillings, after the parents'.
    """

    def __init__(self, cpd: Any, old: Any = None) -> None:
        self.cpd, self.old = cpd, old

    @property
    def axis(self) -> int:
        """That of the fillings, in what is kept."""
        return len(self.cpd.discrete_parents)

    @property
    def n_numbers(self) -> int:
        """About how many are kept for one filling."""
        return int(max(self.cpd.n_parameters, self.cpd.fit.counts.size))

    def kept(self, stacked: Statistics, part: slice) -> Statistics:
        """What to keep of these rows and the earlier ones, in this part of the fillings."""
        return stacked if self.old is None else stacked + self._earlier(part)

    def kept_of_each(self, each: Sequence[Statistics]) -> list[Statistics]:
        """`kept`, from every filling's own statistics."""
        stacks = (repeated(self.cpd, own, 1) for own in each)
        return [self.kept(own, slice(at, at + 1)) for at, own in enumerate(stacks)]

    def first_draws(
        self, whole: Statistics | None, part: slice, stack: Any, rng: np.random.Generator
    ) -> Array:
        """`draws` from the earlier rows, and any statistics of rows that have the whole family."""
        if whole is None:
            return self.draws(self._earlier(part), stack, rng)
        stacked = repeated(self.cpd, whole, part.stop - part.start)
        return self.draws(self.kept(stacked, part), stack, rng)

    def draws(self, kept: Statistics, stack: Any, rng: np.random.Generator) -> Array:
        """Parameters from each filling's posterior, stacked as in the blank CPD `stack`."""
        cpd, prior = self.cpd, None
        if cpd.states:  # A prior taken from the rows would pass for knowledge of their gaps.
            prior = 1 / len(cpd.states)
            if cpd.fit.method not in (EMPIRICAL, HIERARCHICAL, "mle"):
                prior = repeated(cpd, cpd.fit.prior.clip(1e-9), kept.shape[-2])
        return stack.fitted(kept, "bayes", prior).posterior_draws(1, rng)[0]

    def attached(self, parts: Sequence[Statistics]) -> Conditional:
        """The CPD with what was kept of every part."""
        return self.cpd.with_fit(replace(self.cpd.fit, imputed=_joined(parts, self.axis)))

    def _earlier(self, part: slice) -> Statistics:
        fit = self.old.fit
        if fit.imputed is None:
            return repeated(self.old, fit.statistics, part.stop - part.start)
        return mapped(fit.imputed, itemgetter((*[slice(None)] * self.axis, part)))


class LogisticFillings(Fillings):
    """Its table may be vast, so it keeps only how each filling changes its terms' residuals."""

    axis = 1
    _first: Posterior | None = None

    @property
    def n_numbers(self) -> int:
        return int(2 * self.cpd.n_terms + self.cpd.fit.counts.size // N_FILLINGS)

    def kept(self, stacked: Array, part: slice) -> Array:
        change = self.cpd.design.residuals(stacked, self.cpd.values) - self._expected
        return (change + self._earlier(part)).round(3)  # which keeps files short

    def first_draws(
        self, whole: Array | None, part: slice, stack: Any, rng: np.random.Generator
    ) -> Array:
        if self._first is None:
            counts = (self.old.fit.counts if self.old else 0) + (0 if whole is None else whole)
            self._first = self.cpd.rough_posterior(counts)
        return _stacked_draws(self._first, self._earlier(part), rng)

    def draws(self, kept: Array, stack: Any, rng: np.random.Generator) -> Array:
        return _stacked_draws(self._as_if_complete, kept, rng)

    def attached(self, parts: Sequence[Array]) -> Conditional:
        cpd = super().attached(parts)
        guessed = cpd.fit.counts - cpd.fit.complete
        if np.count_nonzero(guessed) <= _MOST_EXACT_CELLS:
            return cpd
        # Gaps leave a trace of a row in most cells. Hundredths of rows, with each remainder carried
        # to the next setting, say as much and are sparse.
        running = np.rint(100 * guessed.clip(0).reshape(-1, len(cpd.states)).cumsum(axis=0))
        rounded = np.diff(running, axis=0, prepend=0).reshape(guessed.shape) / 100
        return cpd.with_fit(replace(cpd.fit, counts=cpd.fit.complete + rounded))

    @functools.cached_property
    def _as_if_complete(self) -> Posterior:
        return self.cpd.rough_posterior()

    @functools.cached_property
    def _expected(self) -> Array:
        """The residuals of the counts that EM gave these rows."""
        counts = self.cpd.fit.counts - (self.old.fit.counts if self.old else 0)
        return self.cpd.design.residuals(counts[..., None, :], self.cpd.values)

    def _earlier(self, part: slice) -> Array:
        if self.old is None or self.old.fit.imputed is None:
            return np.zeros_like(self._expected).repeat(part.stop - part.start, axis=1)
        return self.old.fit.imputed[:, part]


def fillings_of(cpd: Conditional, old: Conditional | None = None) -> Fillings:
    """The kind that suits the CPD."""
    return (LogisticFillings if isinstance(cpd, LogisticCPD) else Fillings)(cpd, old)


def repeated(cpd: Conditional, statistics: Statistics, n_fillings: int) -> Statistics:
    """The same statistics, stacked."""
    axis = len(cpd.discrete_parents)
    return mapped(statistics, lambda own: np.stack([own] * n_fillings, axis))


def _joined(parts: Sequence[Statistics], axis: int) -> Statistics:
    if isinstance(parts[0], Moments):
        arrays = ([vars(own)[key] for own in parts] for key in vars(parts[0]))
        return Moments(*(np.concatenate(own, axis) for own in arrays))
    return np.concatenate(parts, axis)


def _stacked_draws(posterior: Posterior, residuals: Array, rng: np.random.Generator) -> Array:
    draws = posterior.moved(residuals).drawn(residuals.shape[1], rng)
    return np.moveaxis(draws.clip(_LEAST_SHARE), 0, -2)
