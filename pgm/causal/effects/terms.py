"""The columns from which a regression builds lines, curves and interactions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline

from pgm.causal.effects.study import Covariate
from pgm.core.errors import PGMError
from pgm.core.memory import require_memory
from pgm.core.regression import rescaled
from pgm.core.types import Array
from pgm.data.column_types import FEW_VALUES, MOST_EVEN_LABELS

_FAR = 4.0  # standard deviations, past which squares and products stop growing
_HEAP = 0.1  # A value with this share of the rows, such as an income of 0, gets a term.
_RARE = 0.02  # A label with less than this share takes part in no interaction.


class Term(NamedTuple):
    """Centred columns, whose coefficients share a variance. Terms of a `kind` have like ones."""

    kind: str
    columns: Array  # [column, row]


class Basis(NamedTuple):
    """Additive terms, and the `factors` whose products may be added to them."""

    terms: list[Term]
    factors: Array  # [factor, row]
    owners: list[frozenset[int]]  # the covariates that each factor is made of


def basis_of(covariates: Sequence[Covariate], weights: Array) -> Basis:
    """The terms of these covariates."""
    terms, factors, owners = [], [], []
    for place, covariate in enumerate(covariates):
        for kind, columns in _terms(covariate, weights):
            terms.append(Term(kind, columns))
            width = sum(len(own.columns) for own in terms)
            _require_room(width, len(weights))
            for column in columns if kind in ("line", "square", "labels", "gap") else ():
                if kind != "labels" or _RARE < weights @ (column > 0) / weights.sum() < 1 - _RARE:
                    factors.append(standardised(column, weights).clip(-_FAR, _FAR))
                    owners.append(frozenset([place]))
    return Basis(terms, np.reshape(factors, (len(factors), len(weights))), owners)


def standardised(values: Array, weights: Array) -> Array:
    """Values with mean 0 and, unless they are all the same, variance 1."""
    centred = values - values[0]
    centred = centred - np.average(centred, weights=weights)
    return centred / (np.sqrt(np.average(centred**2, weights=weights)) or 1.0)


def _require_room(width: int, n_rows: int) -> None:
    require_memory(
        8.0 * width * (4 * n_rows + 4 * width),
        f"A regression of {n_rows:,} rows on {width:,} terms",
        "Adjust for fewer columns or labels, or take a sample of the rows.",
    )


def _terms(covariate: Covariate, weights: Array) -> Iterator[tuple[str, Array]]:
    """At a gap each term has its mean, and one more term marks the gaps."""
    known = ~np.isnan(covariate.values)
    if known.any() and not known.all():
        yield "gap", standardised(1.0 * known, weights)[None]
    for kind, columns in _shapes(covariate, known, weights[known]):
        full = np.zeros((len(columns), len(weights)))
        full[:, known] = columns - np.average(columns, 1, weights[known])[:, None]
        yield kind, full


def _shapes(covariate: Covariate, known: Array, weights: Array) -> Iterator[tuple[str, Array]]:
    values = rescaled(covariate.values[known])[0]
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) <= 2:
        if len(distinct) == 2:
            yield "line", standardised(values, weights)[None]
        return
    if covariate.labels:
        if len(distinct) > MOST_EVEN_LABELS:
            raise PGMError(
                f"{covariate.name!r} has {len(distinct):,} labels, and at most "
                f"{MOST_EVEN_LABELS:,} can be adjusted for. Merge some."
            )
        _require_room(len(distinct), len(known))
        yield "labels", 1.0 * (values == distinct[:, None])
        return
    shares = np.bincount(codes, weights) / weights.sum()

    def quantiles(levels: Array) -> Array:
        # The nudge keeps rounding from choosing between two values.
        return distinct[np.searchsorted(shares.cumsum()[:-1], levels - 1e-9)]

    low, high = quantiles(np.array([0.01, 0.99]))
    if high > low:  # One wild value must not set the scale.
        values = values.clip(low - 3 * (high - low), high + 3 * (high - low))
    line = standardised(values, weights)
    yield "line", line[None]
    square = line.clip(-_FAR, _FAR) ** 2
    square -= line * np.average(square * line, weights=weights)
    yield "square", standardised(square, weights)[None]
    if len(distinct) <= FEW_VALUES:
        yield "steps", 1.0 * (codes == np.arange(len(distinct))[:, None])
        return
    if len(heaps := np.flatnonzero(shares > _HEAP + 1e-9)):
        yield "steps", 1.0 * (codes == heaps[:, None])
    n_pieces = int(np.clip(weights.sum() ** 0.28, 3, 12))
    knots = quantiles(np.arange(1, n_pieces) / n_pieces)
    yield "curve", _waves(values, np.unique([values.min(), *knots, values.max()]))


def _waves(values: Array, knots: Array) -> Array:
    """Cubic splines of rising frequency and falling size: like coefficients make a smooth sum."""
    knots = knots[(knots >= values.min()) & (knots <= values.max())]
    size = len(knots) + 2
    frequencies = np.arange(1, size)
    waves = np.cos(np.pi * np.outer((np.arange(size) + 0.5) / size, frequencies)) / frequencies
    return BSpline(np.pad(knots, 3, "edge"), waves, 3)(values).T
