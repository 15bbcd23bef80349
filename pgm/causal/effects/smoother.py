"""Penalised regression on splines, jumps and products, which predicts each row from the others.

Each term's penalty is chosen by its evidence (MacKay, 1992). Leaving a row out is exact for least
squares, and one Newton step for a logistic model (Rad and Maleki, 2020). So cross-fitting takes
one fit, and no random folds. Only the choice of terms and penalties sees every row.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.sparse import csr_array
from scipy.special import expit, logit

from pgm.causal.effects.terms import Basis, Term, jump, standardised
from pgm.core.types import Array

_ROUNDS = 3  # of looking for jumps and interactions
_MOST_PRODUCTS = 15  # added in one round
_MOST_STEPS, _TUNED_STEPS, _TUNINGS = 60, 6, 8
_LIKENESS = 0.3  # the degrees of freedom that a term borrows from the others of its kind
_LEAST_VARIANCE, _MOST_VARIANCE, _MOST_IN_ODDS = 1e-8, 1e8, 25.0
_LEAST_NOISE = 1e-10
_STALE = 0.02  # how far the curvatures may move before the information is computed again
_CLEAR_JUMP = 4.0  # standard errors


@dataclass(frozen=True, eq=False)
class Smoother:
    """A fitted regression. Each row's prediction comes from coefficients fitted without it."""

    predictions: Array
    residuals: Array  # zero in rows that were not fitted
    slopes: Array  # of the predictions in the linear predictor
    terms: list[Term]
    inverse: Array  # of the penalised information
    left_out: Array  # the hold that each row would have had on its own linear predictor

    def complement(self) -> Self:
        """The model of the other of two labels."""
        return replace(self, predictions=1 - self.predictions, residuals=-self.residuals)

    def influence(self, gradient: Array) -> Array:
        """How a unit of each row's weight moves, through this fit, `gradient @ predictions`."""
        pulls = gradient * self.slopes
        design = np.vstack([term.columns for term in self.terms])
        moves = self.inverse @ (design @ pulls) @ design
        return (moves - self.left_out * pulls) * self.residuals


def smooth(basis: Basis, response: Array, weights: Array, units: Array, binary: bool) -> Smoother:
    """Fit the rows that have weight, and predict all rows.

    `units` is the part of a row's weight that is one observation, and is left out for it.
    """
    rows = np.flatnonzero(weights)
    own, weighing = response[rows], weights[rows]
    centre = np.average(own, weights=weighing)
    ones = np.ones(len(weights))
    intercept = Term("intercept", ones[None])
    if own.min() == own.max():
        return Smoother(own[0] * ones, 0 * ones, ones, [intercept], np.zeros((1, 1)), 0 * ones)
    scale = 1.0 if binary else np.sqrt(np.average((own - centre) ** 2, weights=weighing))
    fit = _Fit(own if binary else (own - centre) / scale, weighing, rows, binary)
    fit.add([intercept, *basis.terms])
    _add_what_is_missed(fit, basis, weights)
    linear = fit.coefficients @ np.vstack([term.columns for term in fit.terms])
    reach = np.einsum("ij,ij->j", fit.inverse @ fit.design, fit.design) * units[rows]
    left = np.maximum(1 - reach * fit.curvatures, 1e-6)
    linear[rows] -= reach * fit.residuals / left
    predictions = expit(linear) if binary else centre + scale * linear
    slopes = predictions * (1 - predictions) if binary else ones
    residuals = np.where(weights > 0, response - predictions, 0.0)
    left_out = np.zeros(len(weights))
    left_out[rows] = reach / weighing
    return Smoother(predictions, residuals, slopes, fit.terms, fit.inverse, left_out)


def _add_what_is_missed(fit: "_Fit", basis: Basis, weights: Array) -> None:
    """Add the products and jumps that the residuals follow. Each may be a factor in turn."""
    factors, owners, ranks = basis.factors, list(basis.owners), basis.ranks
    parts = [frozenset([place]) for place in range(len(owners))]
    for _ in range(_ROUNDS):
        products: list[Term] = []
        for a, b in fit.strong_pairs(factors[:, fit.rows], owners):
            if (both := parts[a] | parts[b]) not in parts and len(products) < _MOST_PRODUCTS:
                parts.append(both)
                owners.append(owners[a] | owners[b])
                products.append(Term("product", (factors[a] * factors[b])[None], owners[-1]))
        jumps = [
            Term("jump", jump(ranks[place], cut, weights)[None], frozenset([place]))
            for place, cut in fit.clear_jumps(ranks)
        ]
        if not products and not jumps:
            break
        for term in jumps:
            parts.append(frozenset([len(parts)]))
            owners.append(term.owners)
        factors = np.vstack([factors, *(term.columns for term in products + jumps)])
        fit.add(products + jumps)


def _root_of_inverse(information: Array, penalties: Array) -> Array:
    """A matrix whose product with its transpose is the inverse of the penalised information."""
    penalised = information.T.copy("F")
    penalised[np.diag_indices_from(penalised)] += penalties
    root = cholesky(penalised, overwrite_a=True, check_finite=False)
    return np.asarray(dtrtri(root, overwrite_c=True)[0])


class _Fit:
    """The posterior mode on some rows, while terms are being added."""

    def __init__(self, response: Array, weights: Array, rows: Array, binary: bool) -> None:
        self.response, self.weights, self.rows, self.binary = response, weights, rows, binary
        self.terms: list[Term] = []
        self.variances = np.zeros(0)  # of each term's coefficients
        self.noise = 1.0
        self.coefficients = np.array(
            [logit(np.average(response, weights=weights)) if binary else 0]
        )

    def add(self, terms: list[Term]) -> None:
        """Fit again, with these terms too."""
        self.terms += terms
        self.design = np.vstack([term.columns[:, self.rows] for term in self.terms])
        self.sizes = np.array([len(term.columns) for term in self.terms])
        self.variances = np.append(self.variances, np.full(len(terms), 0.25))
        self.variances[0] = _MOST_VARIANCE
        self.coefficients = np.pad(
            self.coefficients, (0, len(self.design) - len(self.coefficients))
        )
        self._evaluate()
        used = np.zeros(len(self.weights))
        for step in range(_MOST_STEPS):
            # The information is most of the cost, so it stands until the curvatures have moved.
            if (
                not step
                or self.weights @ abs(self.curvatures - used) > _STALE * self.weights @ used
            ):
                used = self.curvatures
                rooted = self.design * np.sqrt(self.weights * used)
                information = rooted @ rooted.T
            score = self.design @ (self.weights * self.residuals)
            if step < _TUNED_STEPS:
                self._tune(information, score)
            penalties = self._penalties()
            root = _root_of_inverse(information, penalties)
            pull = score - penalties * self.coefficients
            move = root @ (pull @ root)
            self._climb(move, penalties)
            if step >= _TUNED_STEPS - 1 and (not self.binary or pull @ move < 1e-4):
                break
        self.inverse = root @ root.T

    def _penalties(self) -> Array:
        return np.repeat(
            np.maximum(self.noise / self.variances, 1e-9 * self.weights.sum()), self.sizes
        )

    def _evaluate(self) -> None:
        linear = self.coefficients @ self.design
        fitted = expit(linear) if self.binary else linear
        self.residuals = self.response - fitted
        if self.binary:
            self.curvatures = fitted * (1 - fitted)
            self.loss = self.weights @ (np.logaddexp(0, linear) - self.response * linear)
        else:
            self.curvatures = np.ones(len(linear))
            self.loss = self.weights @ self.residuals**2 / 2

    def _climb(self, move: Array, penalties: Array) -> None:
        """Newton's step, halved until it does no harm."""
        start = self.coefficients
        before = self.loss + penalties @ start**2 / 2
        for halving in range(30):
            self.coefficients = start + move / 2**halving
            self._evaluate()
            if self.loss + penalties @ self.coefficients**2 / 2 <= before * (1 + 1e-10):
                break

    def _tune(self, information: Array, score: Array) -> None:
        """Move the variances towards those of most evidence, if the likelihood is quadratic."""
        starts, total = self.sizes.cumsum() - self.sizes, self.weights.sum()
        kinds = np.unique([term.kind for term in self.terms], return_inverse=True)[1]
        for _ in range(_TUNINGS):
            penalties = self._penalties()
            root = _root_of_inverse(information, penalties)
            move = root @ ((score - penalties * self.coefficients) @ root)
            diagonal = np.einsum("ij,ij->i", root, root)
            freedom = np.add.reduceat(1 - penalties * diagonal, starts).clip(0)
            squares = np.add.reduceat((self.coefficients + move) ** 2, starts)
            usual = np.exp(np.bincount(kinds, np.log(self.variances)) / np.bincount(kinds))[kinds]
            variances = (squares + _LIKENESS * usual) / (freedom + _LIKENESS)
            most = _MOST_IN_ODDS if self.binary else _MOST_VARIANCE
            self.variances[1:] = variances[1:].clip(_LEAST_VARIANCE, most)
            if not self.binary:
                left = 2 * self.loss - move @ (2 * score - information @ move)
                self.noise = max(left / max(total - freedom.sum(), 1.0), _LEAST_NOISE)

    def clear_jumps(self, ranks: dict[int, Array]) -> Iterator[tuple[int, int]]:
        """The covariates along which the residuals jump, each with the last rank before it."""
        holds, n_rows = self.weights * self.curvatures, len(self.rows)
        summed = np.vstack([self.weights * self.residuals, holds, self.design * holds]).T.copy()
        for place, own in ranks.items():
            cells = own[self.rows] + 1, np.arange(n_rows)
            sums = csr_array((np.ones(n_rows), cells), (own.max() + 2, n_rows)) @ summed
            above = sums[:1:-1].cumsum(axis=0)[::-1]
            scores, totals, shared = above[:, 0], above[:, 1], above[:, 2:]
            # A spline mimics most of a jump, so only the rest of it is tested.
            rest = totals - np.einsum("ij,ij->i", shared @ self.inverse, shared)
            sizes = abs(scores) / np.sqrt(self.noise * rest.clip(1e-6 * holds.sum() + 1e-9))
            if sizes.max(initial=0) > _CLEAR_JUMP:
                best = np.flatnonzero(sizes > sizes.max() * (1 - 1e-6))
                yield place, int(best[len(best) // 2])

    def strong_pairs(self, factors: Array, owners: list[frozenset[int]]) -> list[tuple[int, int]]:
        """Factors whose product the residuals follow by more than chance would, strongest first."""
        marks = np.zeros((len(owners), 1 + max(map(max, owners), default=0)))
        for place, own in enumerate(owners):
            marks[place, list(own)] = 1
        firsts, seconds = np.nonzero(np.triu(marks @ marks.T == 0))
        if not len(firsts):
            return []
        factors = np.array(
            [standardised(own, self.weights * self.curvatures + 1e-300) for own in factors]
        )
        scores = (factors * (self.weights * self.residuals)) @ factors.T
        rooted = factors**2 * np.sqrt(
            self.weights * (self.residuals**2 + self.noise * self.curvatures) / 2
        )
        spreads = np.sqrt(rooted @ rooted.T)
        sizes = np.abs(scores[firsts, seconds]) / np.maximum(spreads[firsts, seconds], 1e-9)
        least = max(2.0, np.sqrt(2 * np.log(len(sizes))))
        strong = np.flatnonzero(sizes > least)
        order = strong[np.argsort(-sizes[strong], kind="stable")]
        return list(zip(firsts[order].tolist(), seconds[order].tolist(), strict=True))
