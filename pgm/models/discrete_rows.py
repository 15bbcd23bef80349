"""Encoded rows put to a discrete network. `hybrid` has the same functions for other networks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pgm.core.errors import PGMError
from pgm.core.labels import plain
from pgm.core.types import Array, Name
from pgm.data.column import GAP
from pgm.data.table import Table
from pgm.inference.discrete.batch import IMPUTE, PREDICT, SCORE, Batch
from pgm.models.compiled import Compiled, Finding

if TYPE_CHECKING:
    from pgm.models.network import Network


def score_samples(network: "Network", table: Table, n_jobs: int | None) -> Array:
    """Each row's log-likelihood, before any normalising; -inf for an impossible row."""
    compiled = network._compiled
    return Batch(compiled.engine, SCORE, codes_of(compiled, table)).run(n_jobs).log_totals


def posteriors(network: "Network", table: Table, target: Name, n_jobs: int | None) -> Array:
    """For each row, ignoring its own value of `target`, the probability of each state."""
    compiled = network._compiled
    codes, number = codes_of(compiled, table), compiled.numbers[target]
    codes[number] = GAP
    batch = Batch(compiled.engine, PREDICT, codes, (number,)).run(n_jobs)
    refuse_impossible(compiled, batch, table)
    return batch.posteriors


def impute(network: "Network", table: Table, names: Sequence[Name], n_jobs: int | None) -> Table:
    """The columns `names`, with each row's gaps filled by their most probable joint states."""
    compiled = network._compiled
    numbers = tuple(compiled.numbers[name] for name in names)
    batch = Batch(compiled.engine, IMPUTE, codes_of(compiled, table), numbers).run(n_jobs)
    refuse_impossible(compiled, batch, table)
    return with_codes(compiled, table.select(names), batch.codes)


def codes_of(compiled: Compiled, table: Table) -> Array:
    """The table as `codes[variable, row]`."""
    codes = np.full((len(compiled.model.sizes), table.n_rows), GAP, np.int16)
    for name, number in compiled.numbers.items():
        position = table.position(name)
        if table.columns[position].states != compiled.columns[name].states:
            raise PGMError(f"The rows were encoded with other states of {name!r}.")
        codes[number] = table.values[position]
    return codes


def with_codes(compiled: Compiled, table: Table, codes: Array) -> Table:
    """The table with its values taken from `codes[variable, row]`."""
    pairs = zip(table.names, table.values, strict=True)
    values = tuple(codes[compiled.numbers[name]].astype(own.dtype) for name, own in pairs)
    return replace(table, values=values)


def refuse_impossible(compiled: Compiled, batch: Batch, table: Table) -> None:
    """Raise `ImpossibleEvidence` for the first row that cannot occur, if there is one."""
    for row in np.flatnonzero(batch.log_totals == -np.inf)[:1]:
        findings = [
            Finding("given", name, compiled.columns[name].states[batch.codes[number, row]])
            for name, number in compiled.numbers.items()
            if batch.codes[number, row] != GAP
        ]
        raise compiled.impossible(findings, f"Row {plain(table.index[row])!r}")
