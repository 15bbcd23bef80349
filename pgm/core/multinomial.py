"""Penalised multinomial logistic regression, by Newton's method.

The log odds of each later state against the first are an intercept for the case's group, plus
slopes on a few active columns. There may be thousands of groups, so their intercepts are eliminated
block by block, and only the slopes share a dense matrix.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from pgm.core.jit.kernels import helper, kernel
from pgm.core.regression import regress
from pgm.core.types import Array

_MOST_STEPS = 200
_MOST_HALVINGS = 40
_LONGEST_STEP = 8.0  # in log odds
_JITTER, _ROUNDING = 1e-12, 1e-13
_FEW_SLOPES = 128  # With more, it pays to skip the zeros of a basis.


class Cases(NamedTuple):
    """Rows of a regression. One state of a label is a column, whose value is 1."""

    groups: Array
    columns: Array  # for each case its active columns
    values: Array  # in those columns
    counts: Array  # of each state of the child

    def with_imaginary(self, counts: Array) -> "Cases":
        """These cases and one for each group, on which the slopes have no effect."""
        shape = (len(counts), self.columns.shape[1])
        more = np.arange(len(counts)), np.zeros(shape, np.int32), np.zeros(shape), counts
        return Cases(*(np.concatenate([own, more[at]]) for at, own in enumerate(self)))


class Basis:
    """What turns standard normal numbers into the flattened slopes: blocks along a diagonal."""

    def __init__(self, blocks: Sequence[Array]) -> None:
        self._spans, row, column = [], 0, 0
        for n_rows, n_columns in (own.shape for own in blocks):
            self._spans.append(
                (slice(row, row := row + n_rows), slice(column, column := column + n_columns))
            )
        self.matrix = np.zeros((row, column))
        for span, own in zip(self._spans, blocks, strict=True):
            self.matrix[span] = own

    def whitened(self, information: Array) -> Array:
        """The information about the standard numbers, from that about the slopes."""
        if len(information) <= _FEW_SLOPES:
            return self.matrix.T @ information @ self.matrix
        for _ in range(2):
            parts = [self.matrix[span].T @ information[span[0]] for span in self._spans]
            information = np.concatenate(parts).T
        return information


class Quadratic(NamedTuple):
    """The log-likelihood around a point, as a function of the flattened slopes alone.

    The intercepts are at their best, and follow the slopes.
    """

    value: float
    gradient: Array
    information: Array
    gain: float  # from the intercepts' own move
    roots: Array  # for each group, the inverse Cholesky factor of its intercepts' information
    pulls: Array  # those times the information shared with the slopes, and last the gradient

    def shift(self, move: Array) -> Array:
        """How the intercepts move with the slopes."""
        pull = self.pulls[..., -1] - self.pulls[..., :-1] @ move
        return (pull[:, None] @ self.roots)[:, 0]


class Laplace(NamedTuple):
    """The mode of the posterior, and its curvature."""

    intercepts: Array
    slopes: Array
    whitened: Array  # the slopes in the prior's basis
    root: Array  # the lower Cholesky factor of their precision
    coupling: Array  # how far each group's intercepts fall as the slopes rise

    def solved(self, pulls: Array) -> Array:
        """The whitened slopes' covariance times these."""
        return _solved(self.root, pulls)

    @property
    def covariance(self) -> Array:
        """That of the whitened slopes."""
        return self.solved(np.eye(len(self.root)))


def _solved(root: Array, pulls: Array) -> Array:
    return scipy.linalg.lapack.dpotrs(root.T, pulls)[0] if pulls.size else pulls


def expand(cases: Cases, intercepts: Array, slopes: Array, is_held: bool = False) -> Quadratic:
    """The second-order expansion at these numbers, each with a column for each later state.

    If `is_held`, the intercepts may not move.
    """
    (n_groups, k), n_columns, size = intercepts.shape, len(slopes), slopes.size
    blocks, roots = np.zeros((n_groups, k, k)), np.zeros((n_groups, k, k))
    pulls, dense = np.zeros((n_groups, k, size + 1)), np.zeros((n_columns, n_columns, k * k))
    terms = np.zeros((size + 1, size + 1))  # the information, with the gradient as a last row
    value = _add_derivatives(*cases, intercepts, slopes, blocks, pulls, dense, terms)
    if not is_held:
        _eliminate(blocks, roots, pulls)
        flat = pulls.reshape(-1, size + 1)
        terms -= flat.T @ flat
    return Quadratic(value, terms[-1, :-1], terms[:-1, :-1], -terms[-1, -1] / 2, roots, pulls)


def maximise(
    cases: Cases,
    basis: Basis,
    intercepts: Array,
    whitened: Array,
    tol: float = 1e-9,
    centre: Array | None = None,
) -> Laplace:
    """The mode, from a start.

    It stops once a step would gain less than `tol`, and takes that step. With a `centre`, the
    slopes' prior lies around that, and the intercepts are held.
    """
    k, origin, matrix = intercepts.shape[1], 0.0 if centre is None else centre, basis.matrix

    def at(intercepts: Array, whitened: Array) -> tuple[Quadratic, float]:
        found = expand(
            cases, intercepts, (origin + matrix @ whitened).reshape(-1, k), centre is not None
        )
        return found, found.value - whitened @ whitened / 2

    here, height = at(intercepts, whitened)
    for _ in range(_MOST_STEPS):
        precision = basis.whitened(here.information)
        np.fill_diagonal(precision, 1 + (1 + _ROUNDING) * precision.diagonal())
        root = np.linalg.cholesky(precision)
        pull = here.gradient @ matrix - whitened
        step = _solved(root, pull)
        shift = here.shift(matrix @ step)
        if here.gain + pull @ step / 2 < tol:
            intercepts, whitened = intercepts + shift.clip(-1, 1), whitened + step
            break
        # Where a state is nearly impossible, so is its curvature, and a full step overshoots.
        length = 1.0
        for halving in range(_MOST_HALVINGS):
            longest = _LONGEST_STEP if halving < 2 else math.inf
            trial = intercepts + (length * shift).clip(-longest, longest), whitened + length * step
            there, reached = at(*trial)
            if reached >= height - 1e-13 * abs(height):
                break
            length /= 2
        else:
            break
        (intercepts, whitened), here, height = trial, there, reached
    slopes = (origin + matrix @ whitened).reshape(-1, k)
    coupling = here.roots.swapaxes(1, 2) @ here.pulls[..., :-1]
    return Laplace(intercepts, slopes, whitened, root, coupling)


def probabilities(cases: Cases, intercepts: Array, slopes: Array) -> Array:
    """Each case's probability of each state."""
    found = np.empty((len(cases.groups), intercepts.shape[1] + 1))
    _fill_probabilities(cases.groups, cases.columns, cases.values, intercepts, slopes, found)
    return found


@helper
def _softmax(
    columns: Array, values: Array, intercept: Array, slopes: Array, logs: Array, shares: Array
) -> None:
    """One case's probabilities, and their logarithms."""
    logs[0] = top = 0.0
    for state in range(len(intercept)):
        logit = intercept[state]
        for place in range(len(columns)):
            logit += values[place] * slopes[columns[place], state]
        logs[state + 1] = logit
        top = max(top, logit)
    total = 0.0
    for state in range(len(logs)):
        shares[state] = math.exp(logs[state] - top)
        total += shares[state]
    top += math.log(total)
    for state in range(len(logs)):
        shares[state] /= total
        logs[state] -= top


@kernel
def _fill_probabilities(
    groups: Array, columns: Array, values: Array, intercepts: Array, slopes: Array, found: Array
) -> None:
    logs = np.empty(found.shape[1])
    for case in range(len(groups)):
        _softmax(columns[case], values[case], intercepts[groups[case]], slopes, logs, found[case])


@kernel
def _add_derivatives(
    groups: Array,
    columns: Array,
    values: Array,
    counts: Array,
    intercepts: Array,
    slopes: Array,
    blocks: Array,
    pulls: Array,
    dense: Array,
    terms: Array,
) -> float:
    """Add up the gradient and the information. Returns the log-likelihood.

    `dense` is scratch space, in which a pair of columns lies together.
    """
    k, last = intercepts.shape[1], len(terms) - 1
    logs, shares = np.empty(k + 1), np.empty(k + 1)
    residual, weight = np.empty(k), np.empty(k * k)
    value = 0.0
    for case in range(len(groups)):
        group, total = groups[case], 0.0
        _softmax(columns[case], values[case], intercepts[group], slopes, logs, shares)
        for state in range(k + 1):
            total += counts[case, state]
            value += counts[case, state] * logs[state]
        for state in range(k):
            expected = total * shares[state + 1]
            residual[state] = counts[case, state + 1] - expected
            pulls[group, state, last] += residual[state]
            rest = shares[0]  # added up, since one less a share near 1 is all rounding
            for other in range(k):
                weight[state * k + other] = -expected * shares[other + 1]
                rest += shares[other + 1] * (other != state)
            weight[state * k + state] = expected * rest
            for other in range(k):
                blocks[group, state, other] += weight[state * k + other]
        for place in range(columns.shape[1]):
            column, size = columns[case, place], values[case, place]
            for state in range(k):
                terms[last, column * k + state] += size * residual[state]
                for other in range(k):
                    at = np.uint64(column * k + other)
                    pulls[group, state, at] += size * weight[np.uint64(state * k + other)]
            for earlier in range(place + 1):
                beside, product = columns[case, earlier], size * values[case, earlier]
                if earlier == place:
                    product /= 2
                for cell in range(k * k):
                    dense[column, beside, cell] += product * weight[cell]
    for column in range(len(dense)):
        for state in range(k):
            row = column * k + state
            for beside in range(len(dense)):
                for other in range(k):
                    one = dense[column, beside, state * k + other]
                    terms[row, beside * k + other] = one + dense[beside, column, other * k + state]
            # Rounding must not make it negative along the moves that the intercepts can undo.
            terms[row, row] *= 1 + _ROUNDING
    return value


@kernel
def _eliminate(blocks: Array, roots: Array, pulls: Array) -> None:
    """Factor each block, and divide `pulls` and the unit matrix by that factor."""
    for group in range(len(blocks)):
        block = blocks[group]
        for state in range(len(block)):
            # A rare state makes a block nearly singular, and its inverse would lose many digits.
            jitter = _JITTER * (1 + block[state, state])
            left = block[state, state] - regress(block, state, state)
            block[state, state] = 1 / math.sqrt(max(left, 0.0) + jitter)
            roots[group, state, state] = 1.0
            for side in (roots[group], pulls[group]):
                row = side[state]
                for earlier in range(state):
                    above, share = side[earlier], block[state, earlier]
                    for at in range(len(row)):
                        row[at] -= share * above[at]
                for at in range(len(row)):
                    row[at] *= block[state, state]
