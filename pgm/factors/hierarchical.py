"""The default prior of a table: each parent setting is Dirichlet(strength x base).

The base is a logistic regression on the parents, so a thin setting borrows from those that resemble
it. Both it and the strength are unknown, and shared by all the settings.
"""

import weakref
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pgm.core.multinomial import Cases, Laplace, maximise, probabilities
from pgm.core.types import Array
from pgm.factors.dirichlet import TableFit, dirichlet_draws, evenness, log_evidence
from pgm.factors.logistic_fit import Design, Posterior, softmax
from pgm.factors.shrinkage import Shrinkage

HIERARCHICAL = "hierarchical"

_STRENGTHS = 3.0 ** np.arange(-3, 8)
_STRENGTH_LOG_PRIOR = -2.5 * np.log1p((np.log(_STRENGTHS / 3) / 1.5) ** 2 / 4)  # Student's t
_FIRST = 5  # the place of the strength at which the parents' scales are chosen
_SCALES = 2.0 ** np.arange(-6, 3)
_SCALE_PRIOR = np.array([1, 1, 1, 1, 2, 3, 4, 4, 3]) / 10  # worth two parents
_STRONGEST_WITH_GAPS = 64.0  # The base rests on the complete rows, and must not silence the others.
_AMPLE_ROWS = 50  # With these in every setting, the base hardly matters.
_MOST_SLOPES = 256
_NEGLIGIBLE = 4.0  # a fall in log evidence
_TOL = 0.05
_LEAST_SHARE = 1e-12


class Hyperposterior(NamedTuple):
    """What the counts say about the strength, and about the base under each strength."""

    shape: tuple[int, ...]
    strengths: Array
    belief: Array
    totals: Array  # the child's effective counts, with one imaginary row
    design: Design | None = None  # None if the base is the same in every setting
    modes: tuple[Laplace, ...] = ()

    @property
    def strength(self) -> float:
        return float(np.exp(self.belief @ np.log(self.strengths)))

    def base(self) -> Array:
        """Its average over the strengths."""
        if self.design is None:
            shares = self.totals / self.totals.sum(axis=1, keepdims=True)
            return np.full(self.shape, self.belief @ shares)
        numbers = zip(*((mode.intercepts, mode.slopes) for mode in self.modes), strict=True)
        averages = (np.tensordot(self.belief, own, 1)[None] for own in numbers)
        return softmax(self.design.logits(*averages))[0].clip(_LEAST_SHARE)

    def drawn(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Strengths and bases, shaped to multiply each other."""
        places = rng.choice(len(self.belief), n, p=self.belief)
        lone = (n, *[1] * (len(self.shape) - 1), -1)
        if self.design is None:
            bases = dirichlet_draws(self.totals[places], rng).reshape(lone)
        else:
            bases = np.empty((n, *self.shape))
            for at, size in zip(*np.unique(places, return_counts=True), strict=True):
                posterior = Posterior(self.design, self.modes[at], self.totals[at])
                bases[places == at] = posterior.drawn(size, rng)
        return self.strengths[places].reshape(lone), bases


_KNOWN: weakref.WeakKeyDictionary[Any, Hyperposterior] = weakref.WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class HierarchicalFit(TableFit):
    """What a table rests on. Under the method `HIERARCHICAL`, its prior is itself an estimate."""

    def with_counts(self, counts: Array, complete: Array | None) -> TableFit:
        if self.method != HIERARCHICAL:
            return super().with_counts(counts, complete)
        is_same = complete is self._scored
        return hierarchical_fit(counts, complete, self._hyperposterior if is_same else None)

    def prior_draws(self, n: int, rng: np.random.Generator) -> Array:
        """Draws of the concentrations."""
        strengths, bases = self._hyperposterior.drawn(n, rng)
        return _allowed(strengths, self.counts, self.complete) * bases

    @property
    def _scored(self) -> Array:
        return self.counts if self.complete is None else self.complete

    @property
    def _hyperposterior(self) -> Hyperposterior:
        if self not in _KNOWN:
            _KNOWN[self] = hyperposterior(self._scored)
        return _KNOWN[self]


def hierarchical_fit(
    counts: Array, complete: Array | None = None, known: Hyperposterior | None = None
) -> HierarchicalFit:
    """The counts with the default prior, which only the `complete` rows may shape."""
    known = known or hyperposterior(counts if complete is None else complete)
    prior = _allowed(known.strength, counts, complete) * known.base()
    fit = HierarchicalFit(counts, prior, HIERARCHICAL, complete)
    _KNOWN[fit] = known
    return fit


def _allowed(strength: Any, counts: Array, complete: Array | None) -> Any:
    if complete is None:
        return strength
    return np.minimum(strength, _STRONGEST_WITH_GAPS) * evenness(complete, counts)


def hyperposterior(counts: Array) -> Hyperposterior:
    """Weigh each strength by its marginal likelihood, with the base integrated out."""
    *sizes, n_states = counts.shape
    rows = np.array(counts.reshape(-1, n_states), np.float64)
    n_rows = rows.sum(axis=1)
    is_thin = n_rows.min() < _AMPLE_ROWS
    rows, n_rows = rows[n_rows > 0], n_rows[n_rows > 0]
    # A setting's rows vary together, so they tell the base less than their number: about one row's
    # worth if the strength is small.
    weights = np.minimum(1, (1 + _STRENGTHS[:, None]) / (n_rows + _STRENGTHS[:, None]))
    totals = weights @ rows + 1 / n_states
    # The intercepts' part of Laplace's approximation, which charges a base for fitting these rows.
    scores = _STRENGTH_LOG_PRIOR - (np.log(totals).sum(axis=1) - np.log(totals.sum(axis=1))) / 2
    can_borrow = len(rows) > 1 and sum(size > 1 for size in sizes) > 1
    if is_thin and can_borrow and 0 < sum(sizes) * (n_states - 1) <= _MOST_SLOPES:
        return _additive(counts, weights, totals, scores)
    shares = totals / totals.sum(axis=1, keepdims=True)
    scores += log_evidence(rows, shares[:, None], _STRENGTHS) + np.log(shares).mean(axis=1)
    return Hyperposterior(counts.shape, _STRENGTHS, softmax(scores), totals)


def _additive(counts: Array, weights: Array, totals: Array, scores: Array) -> Hyperposterior:
    *sizes, n_states = counts.shape
    bases = [Shrinkage().basis(size, n_states) for size in sizes]
    design = Design(counts.shape, 0, range(len(sizes)), bases)
    seen = design.cases(counts)
    cases = seen.with_imaginary(np.full((1, n_states), 1 / n_states))

    def weighted(at: int) -> Cases:
        return cases._replace(counts=cases.counts * np.append(weights[at], 1)[:, None])

    logs, n_slopes = np.log(totals[_FIRST, None]), design.basis.matrix.shape[1]
    start = logs[:, 1:] - logs[:, :1], np.zeros(n_slopes)
    rough = maximise(weighted(_FIRST), design.basis, *start, _TOL)
    scales = _scales(rough, design.starts * (n_states - 1))
    design = replace(design, bases=[own * scale for own, scale in zip(bases, scales, strict=True)])
    stretch = scales.repeat([own.shape[1] for own in bases])
    modes = {_FIRST: rough._replace(whitened=rough.whitened / stretch.clip(1))}
    found: dict[int, float] = {}
    for places in range(_FIRST, len(_STRENGTHS)), range(_FIRST - 1, -1, -1):
        mode = modes[_FIRST]
        for at in places:
            mode = maximise(weighted(at), design.basis, mode.intercepts, mode.whitened, _TOL)
            base = probabilities(cases, mode.intercepts, mode.slopes).clip(_LEAST_SHARE)
            fit = log_evidence(seen.counts, base[None, :-1], _STRENGTHS[at : at + 1])[0]
            charge = mode.whitened @ mode.whitened / 2 + np.log(mode.root.diagonal()).sum()
            modes[at], found[at] = mode, scores[at] + fit + np.log(base[-1]).mean() - charge
            if found[at] < max(found.values()) - _NEGLIGIBLE:
                break
    kept = sorted(found)
    belief = softmax(np.array([found[at] for at in kept]))
    held = tuple(modes[at] for at in kept)
    return Hyperposterior(counts.shape, _STRENGTHS[kept], belief, totals[kept], design, held)


def _scales(mode: Laplace, starts: Array) -> Array:
    """How large each parent's effect is, judged from a fit in which every scale was 1.

    The parents share a distribution of scales, so many irrelevant ones shrink each other away.
    """
    covariance, variances, evidence = mode.covariance, _SCALES[:, None] ** 2, []
    for own in map(slice, starts[:-1], starts[1:]):
        spreads, axes = np.linalg.eigh(covariance[own, own])
        pulls, ratios = mode.whitened[own] @ axes / spreads, 1 + variances * (1 / spreads - 1)
        evidence.append((variances * pulls**2 / ratios - np.log(ratios)).sum(axis=1) / 2)
    likelihoods, shared = softmax(np.array(evidence).T), _SCALE_PRIOR
    for _ in range(5):
        belief = likelihoods * shared
        belief /= belief.sum(axis=1, keepdims=True)
        shared = _SCALE_PRIOR + belief.sum(axis=0)
    return np.exp(belief @ np.log(_SCALES))
