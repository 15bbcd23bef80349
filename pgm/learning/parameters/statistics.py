"""Adding up the families' statistics over the rows."""

import functools
import operator
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from pgm.core.errors import PGMError
from pgm.core.types import Name
from pgm.data.table import Table
from pgm.factors.conditional import Conditional, Statistics
from pgm.learning.parameters.partitions import Partitions

_splits: weakref.WeakKeyDictionary[Table, tuple[Table, Table]] = weakref.WeakKeyDictionary()


class Observed(NamedTuple):
    """What one pass over the rows finds."""

    n_rows: float
    gappy: frozenset[Name]  # the columns that have gaps
    complete: list[Statistics]  # for each family, of the rows that have all of it
    whole: list[Statistics]  # the part of those from the rows that need no EM

    @property
    def has_gaps(self) -> bool:
        return bool(self.gappy)

    def touches(self, cpd: Conditional) -> bool:
        """Whether a member of its family has gaps."""
        return not self.gappy.isdisjoint((*cpd.parents, cpd.name))


def observed(cpds: Sequence[Conditional], rows: Partitions) -> Observed:
    """The statistics of these CPDs' families."""
    parts = rows.map(functools.partial(_observed_in, cpds))
    if not sum(part.n_rows for part in parts):
        raise PGMError("The table is empty: it has no rows.")
    n_rows, gappy, complete, whole = zip(*parts, strict=True)
    return Observed(sum(n_rows), frozenset().union(*gappy), added(complete), added(whole))


def split_by_gaps(table: Table) -> tuple[Table, Table]:
    """The rows that need no EM, and the others. They are kept as long as the table is.

    A gap in a value that was set is filled from the other values that were set, so those rows
    stay together.
    """
    if table not in _splits:
        is_partial = table.partial_rows()
        for name, mask in table.intervened.items():
            is_partial |= mask & table.gaps(table.position(name))[mask].any()
        partial = replace(table) if is_partial.all() else table.take(is_partial)
        _splits.setdefault(table, (table.take(~is_partial), partial))
    return _splits[table]


def partial_part(table: Table) -> Table:
    """The rows that need EM."""
    return split_by_gaps(table)[1] if table.has_gaps else table.take(slice(0))


def statistics_of(cpds: Sequence[Conditional], table: Table) -> list[Statistics]:
    """For each family, those of the rows that have all of it, and in which its child was free."""
    return [
        cpd.statistics(table.select([*cpd.parents, cpd.name]).for_child(cpd.name))
        if cpd.name in table.intervened
        else cpd.statistics(table)
        for cpd in cpds
    ]


def _observed_in(cpds: Sequence[Conditional], table: Table) -> Observed:
    if not table.has_gaps:
        statistics = statistics_of(cpds, table)
        return Observed(table.total_weight, frozenset(), statistics, statistics)
    _, partial = parts = split_by_gaps(table)
    gappy = frozenset(name for at, name in enumerate(table.names) if partial.gaps(at).any())
    whole, rest = (statistics_of(cpds, own) for own in parts)
    return Observed(table.total_weight, gappy, added([whole, rest]), whole)


def added(parts: Iterable[Iterable[Statistics]]) -> list[Statistics]:
    """Each family's statistics, summed over the parts."""
    return [functools.reduce(operator.add, own) for own in zip(*parts, strict=True)]
