"""Rows from experiments, each with the network that it came from: one cut off at what was set."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pgm.core.types import Array, Name
from pgm.data.table import Table
from pgm.factors.conditional import Conditional
from pgm.factors.gaussian import GaussianCPD
from pgm.factors.tabular import CPD

_NARROW = 1e-6  # of a column's variance, for a variable that was always set to one value


class Regime(NamedTuple):
    """The rows in which the same variables were set.

    In `network` those have no parents, and vary as they were set. That matters only where the
    value that was set is a gap.
    """

    places: Array
    rows: Table
    network: Any  # a `BayesianNetwork`, which scores rows through this module
    targets: tuple[Name, ...]
    log_settings: Array  # what the targets' seen values add to each row's score under `network`


def regimes(bn: Any, table: Table) -> Iterator[Regime]:
    """Those of a table that has masks, the one with the most rows first."""
    masks = np.column_stack(list(table.intervened.values()))
    kinds = np.unique(np.packbits(masks, axis=1), axis=0, return_inverse=True)[1].ravel()
    plain = replace(table, intervened={})
    for kind in np.argsort(-np.bincount(kinds, table.weights), kind="stable"):
        places = np.flatnonzero(kinds == kind)
        targets = tuple(name for name, mask in table.intervened.items() if mask[places[0]])
        rows = plain.take(places)
        found = {name: _as_set(name, rows, plain) for name in targets}
        cpds = (found[name][0] if name in found else cpd for name, cpd in bn.cpds.items())
        network = type(bn)(cpds) if targets else bn
        log_settings = sum((own for _, own in found.values()), np.zeros(rows.n_rows))
        yield Regime(places, rows, network, targets, log_settings)


def _as_set(name: Name, rows: Table, whole: Table) -> tuple[Conditional, Array]:
    """The distribution of the values that were set, and each one's log-likelihood under it."""
    at = rows.position(name)
    states, (values, weights) = rows.columns[at].states, _seen(rows, at)
    like, shares = (values, weights) if weights.any() else _seen(whole, at)
    logs, is_seen = np.zeros(rows.n_rows), ~rows.gaps(at)
    if states:
        counts = np.bincount(like, shares, len(states)) + 1e-9 * (shares.sum() or 1.0)
        table = counts / counts.sum()
        logs[is_seen] = np.log(table[values])
        return CPD(name, states, table), logs
    if not shares.any():  # No row has a value, so any distribution is as good as another.
        return GaussianCPD(name, 0.0, {}, 1.0), logs
    mean = np.average(like, weights=shares)
    least = _NARROW * (np.nanvar(whole.values[at]) or 1.0)
    variance = max(np.average((like - mean) ** 2, weights=shares), least)
    logs[is_seen] = -((values - mean) ** 2 / variance + np.log(2 * np.pi * variance)) / 2
    return GaussianCPD(name, mean, {}, variance), logs


def _seen(table: Table, position: int) -> tuple[Array, Array]:
    is_seen = ~table.gaps(position)
    return table.values[position][is_seen], table.row_weights[is_seen]
