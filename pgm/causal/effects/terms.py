"""The columns from which a regression builds lines, curves, jumps and interactions."""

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
_MOST_CUTS = 2000


class Term(NamedTuple):
    """Centred columns, whose coefficients share a variance. Terms of a `kind` have like ones."""

    kind: str
    columns: Array  # [column, row]
    owners: frozenset[int] = frozenset()  # the places of the covariates that it is made of


class Basis(NamedTuple):
    """Additive terms, and what more may be made from: products of `factors`, and jumps."""

    terms: list[Term]
    factors: Array  # [factor, row]
    owners: list[frozenset[int]]  # the covariates that each factor is made of
    ranks: dict[int, Array]  # by covariate, how many possible jumps lie below a row; -1 at a gap


def basis_of(covariates: Sequence[Covariate], weights: Array) -> Basis:
    """The terms of these covariates."""
    terms, factors, owners, ranks = [], [], [], {}
    for place, covariate in enumerate(covariates):
        for kind, columns in _terms(covariate, weights):
            terms.append(Term(kind, columns, frozenset([place])))
            if kind == "curve":
                ranks[place] = _ranks(covariate.values, weights)
            width = sum(len(own.columns) for own in terms)
            _require_room(width, len(weights))
            for column in columns if kind in ("line", "square", "labels", "gap") else ():
                if kind != "labels" or _RARE < weights @ (column > 0) / weights.sum() < 1 - _RARE:
                    factors.append(standardised(column, weights).clip(-_FAR, _FAR))
                    owners.append(frozenset([place]))
    return Basis(terms, np.reshape(factors, (len(factors), len(weights))), owners, ranks)


def standardised(values: Array, weights: Array) -> Array:
    """Values with mean 0 and, unless they are all the same, variance 1."""
    centred = values - values[0]
    centred = centred - np.average(centred, weights=weights)
    return centred / (np.sqrt(np.average(centred**2, weights=weights)) or 1.0)


def jump(ranks: Array, cut: int, weights: Array) -> Array:
    """The column that marks the ranks above `cut`. At a gap it has its mean, like any term."""
    known = ranks >= 0
    return known * ((ranks > cut) - np.average(ranks > cut, weights=weights * known))


def _ranks(values: Array, weights: Array) -> Array:
    """Jumps may lie so close that missing one's place costs little beside a standard error."""
    known = ~np.isnan(values)
    levels = np.linspace(_RARE, 1 - _RARE, int(min(4 * weights.sum() ** 0.5, _MOST_CUTS)) + 1)
    cuts = np.unique(_quantiles(values[known], weights[known], levels))
    return np.where(known, np.searchsorted(cuts, values), -1)


def _quantiles(values: Array, weights: Array, levels: Array) -> Array:
    order = np.argsort(values)
    shares = weights[order].cumsum()[:-1] / weights.sum()
    # The nudge keeps rounding from choosing between two values.
    return values[order[np.searchsorted(shares, levels - 1e-9)]]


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
    low, high = _quantiles(distinct, shares, np.array([0.01, 0.99]))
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
    knots = _quantiles(distinct, shares, np.arange(1, n_pieces) / n_pieces)
    yield "curve", _waves(values, np.unique([values.min(), *knots, values.max()]))


def _waves(values: Array, knots: Array) -> Array:
    """Cubic splines of rising frequency and falling size: like coefficients make a smooth sum."""
    knots = knots[(knots >= values.min()) & (knots <= values.max())]
    size = len(knots) + 2
    frequencies = np.arange(1, size)
    waves = np.cos(np.pi * np.outer((np.arange(size) + 0.5) / size, frequencies)) / frequencies
    return BSpline(np.pad(knots, 3, "edge"), waves, 3)(values).T
