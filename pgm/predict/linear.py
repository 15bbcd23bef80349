"""Linear classifiers, on standardised numbers and indicators of labels."""

from dataclasses import KW_ONLY

import numpy as np
import pandas as pd
from scipy import optimize, special

from pgm.core.errors import check_count, check_number
from pgm.core.jit.kernels import summing_kernel
from pgm.core.progress import progress
from pgm.core.types import Array, RandomState
from pgm.data.estimator import Rows
from pgm.data.indicators import Design
from pgm.estimators import parametrized
from pgm.predict.base import TablePredictor


def fit_logistic(
    features: Array,
    targets: Array,
    n_classes: int,
    weights: Array,
    ridge: Array,
    max_iter: int = 1000,
) -> tuple[Array, float, int]:
    """`slopes[feature, class]` with intercepts last, the log-likelihood, and the steps taken.

    The penalty is half the sum of `ridge` times each squared slope. Two classes share one column.
    """
    # Rows run along the last axis, where sums over the few classes are quick.
    extended = np.ones((features.shape[1] + 1, len(features)))
    extended[:-1] = features.T
    ridge = np.append(ridge, 0.0)
    wanted = (targets == np.arange(int(n_classes == 2), n_classes)[:, None]) * weights
    # Steps are taken where the curvature is near 1 in every direction.
    sizes, axes = np.linalg.eigh((extended * weights) @ extended.T / 8 + np.diag(ridge))
    kept = sizes > 1e-14 * sizes[-1]
    basis = axes[:, kept] / np.sqrt(sizes[kept])

    def cost(flat: Array) -> tuple[float, Array]:
        slopes = flat.reshape(len(wanted), -1) @ basis.T
        scores = slopes @ extended
        peaks = scores.max(axis=0, initial=0.0 if n_classes == 2 else -np.inf)
        scores -= peaks
        errors = np.exp(scores)
        totals = errors.sum(axis=0)
        loss = (ridge * slopes**2).sum() / 2 - np.vdot(wanted, scores)
        if n_classes == 2:  # The first class scores 0.
            totals += np.exp(-peaks)
            loss += (weights - wanted[0]) @ peaks
        errors *= weights / totals
        errors -= wanted
        gradient = (errors @ extended.T + ridge * slopes) @ basis
        return loss + weights @ np.log(totals), gradient.ravel()

    start = np.zeros(basis.shape[1] * len(wanted))
    options = {"maxiter": max_iter, "ftol": 1e-14, "gtol": 1e-7}
    found = optimize.minimize(cost, start, jac=True, method="L-BFGS-B", options=options)
    slopes = found.x.reshape(len(wanted), -1) @ basis.T
    return slopes.T, float((ridge * slopes**2).sum() / 2 - found.fun), max(found.nit, 1)


class _Linear(TablePredictor):
    @property
    def coefficients_(self) -> pd.DataFrame:
        """`coef_`, with a row for each feature. Two classes have one column, for the second."""
        return pd.DataFrame(self.coef_.T, self._design.features, self.classes_[-len(self.coef_) :])

    def _features(self, rows: Rows) -> Array:
        table = self._typed(rows)
        self._design = Design(table)
        return self._design.matrix(table)

    def _keep(self, slopes: Array) -> None:
        self._slopes = slopes
        self.coef_: Array = slopes[:-1].T / self._design.unit
        self.intercept_ = slopes[-1] - self.coef_ @ self._design.origin

    def _outputs(self, rows: Rows) -> Array:
        scores = self._design.matrix(self._new_table(rows)) @ self._slopes[:-1] + self._slopes[-1]
        scores = np.pad(scores, ((0, 0), (len(self.classes_) - scores.shape[1], 0)))
        return special.softmax(scores, axis=1)


@parametrized
class LogisticRegression(_Linear):
    """Multinomial logistic regression, with an L2 penalty.

    Parameters
    ----------
    C
        One over the strength of the penalty. Infinity gives none.
    standardize
        Whether the penalty is on the slopes per standard deviation, so that units do not matter.
    max_iter
        The most steps of L-BFGS.

    Attributes
    ----------
    coef_, intercept_
        The slopes and intercepts, in the columns' own units. `coefficients_` labels the slopes.

    >>> LogisticRegression().fit([[0], [1], [4], [5]], list("aabb")).predict([[3]]).tolist()
    ['b']
    """

    C: float = 1.0
    _: KW_ONLY
    standardize: bool = False
    max_iter: int = 1000

    def _fit(self, rows: Rows, targets: Array, weights: Array) -> None:
        features = self._features(rows)
        strength = 0.0 if np.inf == self.C else 1 / check_number("C", self.C, positive=True)
        units = np.ones(features.shape[1]) if self.standardize else self._design.unit
        # Past this, a slope is zero in all but name, and would blur the others' curvature.
        ridge = np.minimum(strength / units**2, 1e9 * weights.sum())
        max_iter = check_count("max_iter", self.max_iter, least=1)
        slopes, _, self.n_iter_ = fit_logistic(
            features, targets, len(self.classes_), weights, ridge, max_iter
        )
        self._keep(slopes)


@parametrized
class Perceptron(_Linear):
    """Rosenblatt's rule. It stops at the first pass with no mistake, or else averages its steps.

    Its `predict_proba` ranks the classes, but is not calibrated.

    Parameters
    ----------
    max_iter
        The most passes over the rows.

    Attributes
    ----------
    coef_, intercept_
        The slopes and intercepts, in the columns' own units. `coefficients_` labels the slopes.
    """

    _: KW_ONLY
    max_iter: int = 100
    random_state: RandomState = 0

    def _fit(self, rows: Rows, targets: Array, weights: Array) -> None:
        features = np.column_stack([self._features(rows), np.ones(len(targets))])
        rng, steps = np.random.default_rng(self.random_state), weights / weights.mean()
        slopes, totals = np.zeros((2, len(self.classes_), features.shape[1]))
        self.n_iter_ = 0
        for _ in progress(range(check_count("max_iter", self.max_iter, least=1)), "Perceptron"):
            self.n_iter_ += 1
            order = rng.permutation(len(targets))
            if not _correct(features, targets.astype(np.int64), steps, order, slopes, totals):
                break
        else:
            slopes = totals / (self.n_iter_ * len(targets))
        self._keep((slopes[1:] - slopes[:1] if len(slopes) == 2 else slopes).T)


@summing_kernel
def _correct(
    features: Array, targets: Array, steps: Array, order: Array, slopes: Array, totals: Array
) -> int:
    """One pass. Adds the slopes after each row to `totals`, and counts the mistakes."""
    mistakes = 0
    for row in order:
        rival, best, own = -1, -np.inf, 0.0
        for label in range(len(slopes)):
            score = 0.0
            for at in range(features.shape[1]):
                score += slopes[label, at] * features[row, at]
                totals[label, at] += slopes[label, at]
            if label == targets[row]:
                own = score
            elif score > best:
                rival, best = label, score
        if best >= own:
            mistakes += 1
            for at in range(features.shape[1]):
                slopes[targets[row], at] += steps[row] * features[row, at]
                slopes[rival, at] -= steps[row] * features[row, at]
    return mistakes
