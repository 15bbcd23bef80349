"""Penalised multinomial logistic regression, by Newton's method.

The log odds of each later state against the first are an intercept for the case's group, plus
slopes on a few active columns. There may be thousands of groups, so their intercepts are eliminated
block by block, and only the slopes share a dense matrix.
"""

import math
from typing import NamedTuple

import numpy as np

from pgm.core.jit.kernels import helper, kernel
from pgm.core.types import Array

_MOST_STEPS = 200
_MOST_HALVINGS = 40
_LONGEST_STEP = 8.0  # in log odds
_JITTER, _ROUNDING = 1e-12, 1e-13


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


class Quadratic(NamedTuple):
    """The log-likelihood around a point, as a function of the flattened slopes alone.

    The intercepts are at their best: they have moved by `shift`, less `coupling` times the slopes'
    move.
    """

    value: float
    gradient: Array
    information: Array
    shift: Array
    coupling: Array
    gain: float  # from the shift


class Laplace(NamedTuple):
    """The mode of the posterior, and its curvature."""

    intercepts: Array
    slopes: Array
    whitened: Array  # the slopes in the prior's basis
    precision: Array  # of the whitened slopes
    coupling: Array


def expand(cases: Cases, intercepts: Array, slopes: Array, is_held: bool = False) -> Quadratic:
    """The second-order expansion at these numbers, each with a column for each later state.

    If `is_held`, the intercepts may not move.
    """
    (n_groups, k), n_columns = intercepts.shape, len(slopes)
    own, shared = np.zeros((n_groups, k)), np.zeros((n_columns, k))
    blocks, cross = np.zeros((n_groups, k * k)), np.zeros((n_groups, n_columns, k * k))
    dense = np.zeros((n_columns, n_columns, k * k))
    value = _add_derivatives(*cases, intercepts, slopes, own, shared, blocks, cross, dense)
    size = n_columns * k
    dense = dense.reshape(n_columns, n_columns, k, k).swapaxes(1, 2).reshape(size, size)
    cross = cross.reshape(n_groups, n_columns, k, k).swapaxes(1, 2).reshape(n_groups, k, size)
    # A rare state makes a block nearly singular, and its inverse would lose too many digits.
    blocks = blocks.reshape(-1, k, k)
    blocks += _JITTER * (1 + blocks) * np.eye(k)
    roots = np.linalg.inv(np.linalg.cholesky(blocks)) * (not is_held)
    half = roots @ cross
    shift, coupling = (roots.swapaxes(1, 2) @ side for side in (roots @ own[..., None], half))
    shift, half = shift[..., 0], half.reshape(n_groups * k, size)
    gradient = shared.ravel() - shift.ravel() @ cross.reshape(half.shape)
    information = dense + dense.T - half.T @ half
    # Rounding must not make it negative along the moves that the intercepts can undo.
    information.flat[:: size + 1] += _ROUNDING * dense.diagonal()
    return Quadratic(value, gradient, information, shift, coupling, np.vdot(own, shift) / 2)


def maximise(
    cases: Cases,
    basis: Array,
    intercepts: Array,
    whitened: Array,
    tol: float = 1e-9,
    centre: Array | None = None,
) -> Laplace:
    """The mode, from a start. The flattened slopes are `basis` times standard normal numbers.

    It stops once a step would gain less than `tol`, and takes that step. With a `centre`, the
    slopes' prior lies around that, and the intercepts are held.
    """
    k, origin = intercepts.shape[1], 0.0 if centre is None else centre

    def at(intercepts: Array, whitened: Array) -> tuple[Quadratic, float]:
        found = expand(
            cases, intercepts, (origin + basis @ whitened).reshape(-1, k), centre is not None
        )
        return found, found.value - whitened @ whitened / 2

    here, height = at(intercepts, whitened)
    for _ in range(_MOST_STEPS):
        precision = basis.T @ here.information @ basis + np.eye(len(whitened))
        pull = basis.T @ here.gradient - whitened
        step = np.linalg.solve(precision, pull)
        move = basis @ step
        shift = here.shift - here.coupling @ move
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
    slopes = (origin + basis @ whitened).reshape(-1, k)
    return Laplace(intercepts, slopes, whitened, precision, here.coupling)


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
    own: Array,
    shared: Array,
    blocks: Array,
    cross: Array,
    dense: Array,
) -> float:
    """Add up the gradient and the information, which is `dense` plus its transpose.

    Returns the log-likelihood.
    """
    k = intercepts.shape[1]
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
            own[group, state] += residual[state]
            rest = shares[0]  # added up, since one less a share near 1 is all rounding
            for other in range(k):
                weight[state * k + other] = -expected * shares[other + 1]
                rest += shares[other + 1] * (other != state)
            weight[state * k + state] = expected * rest
        for cell in range(k * k):
            blocks[group, cell] += weight[cell]
        for place in range(columns.shape[1]):
            column, size = columns[case, place], values[case, place]
            for state in range(k):
                shared[column, state] += size * residual[state]
            for cell in range(k * k):
                cross[group, column, cell] += size * weight[cell]
            for earlier in range(place + 1):
                beside, product = columns[case, earlier], size * values[case, earlier]
                if earlier == place:
                    product /= 2
                for cell in range(k * k):
                    dense[column, beside, cell] += product * weight[cell]
    return value
