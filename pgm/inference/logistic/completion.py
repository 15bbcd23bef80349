"""Filling the gaps of rows, and scoring them, where a label's continuous parent may be a gap."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pgm.core.information import log_sum_exp
from pgm.core.threads import chunks
from pgm.core.types import Array
from pgm.inference.discrete.layouts import UNSEEN
from pgm.inference.evidence import ZeroProbability
from pgm.inference.links import Link, Links, as_mask
from pgm.inference.rows import Rows

Masked = Sequence[tuple[Link, Array]]  # links, each with a mask of rows

_TRIES = (1, 3, 12, 48, 192)  # for each row, in each round
_SCORING_DRAWS = 256
_COPIES_AT_ONCE = 2**16


def complete_rows(rows: Rows, rng: np.random.Generator) -> None:
    """Fill each row's gaps with one joint posterior draw.

    It is exact, by rejection, unless the row's labels are so unlikely that 256 tries all fail. One
    of the tries is then picked by its weight.
    """
    links = rows.engine.links
    if links is None:
        return rows.complete(rng)
    asked, weighed, barren = _posed(rows)
    left, best = np.arange(rows.codes.shape[1]), np.full(rows.codes.shape[1], -np.inf)
    for n_tries in _TRIES:
        for part in chunks(len(left), _COPIES_AT_ONCE // n_tries):
            own = left[part]
            tries, logs = _tried(asked, weighed, own, n_tries, rng)
            is_accepted = logs >= -rng.standard_exponential(logs.shape)
            keys = np.where(is_accepted, np.inf, logs + rng.gumbel(size=logs.shape))
            better = np.flatnonzero(keys.max(axis=1) > best[own])
            picks, at = better * n_tries + keys[better].argmax(axis=1), own[better]
            rows.codes[:, at], rows.values[:, at] = tries.codes[:, picks], tries.values[:, picks]
            best[at] = keys.ravel()[picks]
        left = left[best[left] < np.inf]
    return draw_barren(replace(rows, engine=asked.engine), links, barren, rng)


def estimated_scores(rows: Rows, rng: np.random.Generator) -> Array:
    """`Rows.scores`, by importance sampling in the rows that have no exact one."""
    if rows.engine.links is None:
        return rows.scores()
    asked, weighed, _ = _posed(rows)
    scores = asked.scores()
    is_open = np.logical_or.reduce([mask for _, mask in weighed]) & (scores > -np.inf)
    for link, mask in weighed:
        scores += mask * np.log(link.logits.shape[-2])  # which undoes the uniform table
    left = np.flatnonzero(is_open)
    for part in chunks(len(left), _COPIES_AT_ONCE // _SCORING_DRAWS):
        logs = _tried(asked, weighed, left[part], _SCORING_DRAWS, rng)[1]
        scores[left[part]] += log_sum_exp(logs) - np.log(_SCORING_DRAWS)
    return scores


def log_weights(link: Link, codes: Array, values: Array) -> Array:
    """Each whole row's log-probability of its own state of the label."""
    return link.log_probabilities(codes, values)[np.arange(codes.shape[1]), codes[link.label]]


def draw_barren(rows: Rows, links: Links, barren: Masked, rng: np.random.Generator) -> None:
    """In whole rows, draw labels that have no finding below them again, and all that follows."""
    for link, mask in barren:
        own = rows.take(at := np.flatnonzero(mask))
        logs = link.log_probabilities(own.codes, own.values)
        own.codes[link.label] = (logs + rng.gumbel(size=logs.shape)).argmax(axis=1)
        if below := links.descendants(link.label, rows.evidence):
            for variable in below:
                own[variable][:] = UNSEEN if variable < len(own.codes) else np.nan
            own.values[-len(links.links) :] = np.nan
            own.complete(rng)
        rows.codes[:, at], rows.values[:, at] = own.codes, own.values


def _posed(rows: Rows) -> tuple[Rows, Masked, Masked]:
    """A copy for the unchecked engine; the links that must weigh its draws; the barren ones."""
    n_rows, uses = rows.codes.shape[1], rows.link_uses(None)[0]
    asked = replace(rows.take(np.arange(n_rows)), engine=rows.engine.unchecked)
    for use in uses:
        asked[use.link.node][:] = np.where(as_mask(use.exact & ~use.barren, n_rows), 0, np.nan)
    weighed = [(use.link, as_mask(use.weighed, n_rows)) for use in uses]
    return asked, weighed, [(use.link, as_mask(use.barren, n_rows)) for use in uses if use.barren]


def _tried(
    asked: Rows, weighed: Masked, rows: Array, n_tries: int, rng: np.random.Generator
) -> tuple[Rows, Array]:
    """Completions that ignore the `weighed` links, and their log-weights by row and try."""
    tries = asked.take(copies := rows.repeat(n_tries))
    try:
        tries.complete(rng)
    except ZeroProbability as error:
        raise ZeroProbability(copies[error.args[0]]) from None
    logs = np.zeros(len(copies))
    for link, mask in (own for own in weighed if own[1].any()):
        logs += np.where(mask[copies], log_weights(link, tries.codes, tries.values), 0.0)
    return tries, logs.reshape(len(rows), n_tries)
