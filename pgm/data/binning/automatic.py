"""The default bins: each column is cut where that best predicts the others."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from pgm.core.errors import PGMError
from pgm.core.labels import sort_key
from pgm.core.progress import progress
from pgm.core.types import Array, Name
from pgm.data.binning.dependence import Cutter, Partners, rough_gains
from pgm.data.binning.draft import EXTRA_BINS, Draft, Sample
from pgm.data.binning.thresholds import Threshold, added_gain, exact_threshold, jumps
from pgm.data.cells import GAP

_MOST_PARTNERS = 128
_MOST_PARTNER_STATES = 128
# These are in log-likelihood.
_CHANCE = 4.0  # what a threshold must gain, beyond the price of looking at many states
_GREAT_LOSS = 20.0
_CLOSE = 0.05  # for each row


def best_edges(
    drafts: Mapping[Name, Draft],
    codes: Mapping[Name, Array],
    labels: Mapping[Name, Array],
    rows: Sample,
    target: Name,
) -> Iterator[tuple[Draft, list[float]]]:
    """Each draft's edges, or none if nothing depends on it.

    `codes` has every column in the sampled rows, and `labels` the unbinned ones in all the rows.
    """
    names = _partner_names(codes, target)
    weights = None if rows.weights is None else rows.weights[rows.chosen]
    partners = Partners([codes[name] for name in names], weights)
    finest = [labels.get(name, codes[name]) for name in names]
    is_binned = np.array([name not in labels for name in names])
    for name, draft in progress(drafts.items(), "Binning"):
        with draft.held():
            own = names.index(name) if name in names else None
            can_cut = draft.grid and names != [name]
            edges = _edges(draft, partners, own, finest, is_binned) if can_cut else []
            if edges and target is None and not draft.n_bins:
                edges = sorted(edges + draft.spread.long_tail_edges(edges))
            yield draft, edges


def _partner_names(codes: Mapping[Name, Array], target: Name) -> list[Name]:
    if target is None:
        names = sorted((n for n in codes if codes[n].max() < _MOST_PARTNER_STATES), key=sort_key)
        return names[:: math.ceil(len(names) / _MOST_PARTNERS)]
    if target not in codes:
        raise PGMError(
            f"Bins cannot be cut to predict {target!r}, which is continuous or left out. "
            "Take it as 'states' or 'binned' in types=, or leave out target=."
        )
    return [target]


def _edges(
    draft: Draft, partners: Partners, own: int | None, codes: list[Array], is_binned: Array
) -> list[float]:
    """The edges of one column, which is at `own` among the partners, if it is one."""
    tables = partners.tables(draft.cells, len(draft.totals))
    gains = rough_gains(tables, partners.starts, own)
    # The steps between the bins of a close partner are no thresholds: they were just put there.
    is_close = np.isinf(gains) | (gains > _CLOSE * (draft.cells != GAP).sum())
    # Another number is watched for a jump into its lowest or highest bin.
    is_watched = ~is_binned[partners.owners] | (partners.is_end & ~is_close[partners.owners])
    slots = np.flatnonzero(is_watched & tables.any(axis=0))
    thresholds = _thresholds(draft, tables, partners, codes, slots) if len(slots) else []
    if thresholds:
        tables = draft.refine([edge for one in thresholds for edge in one.edges], tables, partners)
    return [draft.grid[cut - 1] for cut in _cuts(draft, tables, partners, gains, thresholds)]


def _thresholds(
    draft: Draft, tables: Array, partners: Partners, codes: list[Array], slots: Array
) -> list[Threshold]:
    """The places where the rate of a partner's state jumps."""
    found, price = [], _CHANCE + math.log(len(slots))
    rows = partners.rows(tables, slots)
    for jump in jumps(tables[:, slots], rows, partners.owners[slots], price):
        slot = int(slots[jump.slot])
        owner = partners.owners[slot]
        values, counts = draft.around(jump, codes[owner], slot - partners.starts[owner] + GAP)
        jump = jump._replace(slot=slot)
        found.append(exact_threshold(jump, values, counts, price, draft.spread.rounded))
    return [own for own in found if own]


def _cuts(
    draft: Draft, tables: Array, partners: Partners, gains: Array, thresholds: list[Threshold]
) -> list[int]:
    """The cuts that suit the closest partners, and the thresholds that those would blur."""
    cutter = Cutter(tables, partners.starts, draft.totals, gains)
    kept = draft.cuts_at(draft.spikes)
    cuts = cutter.cuts(draft.most_bins(len(kept)), kept)
    found = [
        (
            draft.cuts_at(own.edges),
            np.array([tables[:, own.slot], partners.rows(tables, own.slot)]),
            own.gain,
        )
        for own in thresholds
    ]
    found.sort(key=lambda own: -added_gain(own[1], cuts, own[0]))
    for places, counts, gain in found:
        more, lost = sorted({*kept, *places}), added_gain(counts, cuts, places)
        if lost > min(gain / 2, _GREAT_LOSS) and len(more) <= draft.most_kept:
            tried = cutter.cuts(draft.most_bins(len(more)), more) or more
            is_free = len(more) - len(draft.spikes) <= EXTRA_BINS
            if is_free or lost > cutter.score(cuts) - cutter.score(tried):
                kept, cuts = more, tried
    return cuts
