"""Labels that have continuous parents, and which of them a question needs.

Such a label has a uniform table, and a *link*: one more node after the continuous variables. A link
that is given a value is on, and multiplies the label's true probability in, as a continuous finding
does its density. It can be on only where those parents are known.
"""

import functools
import operator
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pgm.core.information import log_sum_exp
from pgm.core.types import Array
from pgm.inference.evidence import Evidence

RowSet = int  # a bit for each row; one question is one row
Targets = Collection[int] | None  # None is every variable


class UnseenCause(Exception):
    """The answer depends on a label whose continuous parent is not known, in this row."""

    def __init__(self, label: int, cause: int, row: int) -> None:
        self.label, self.cause, self.row = label, cause, row


class Link(NamedTuple):
    """A label's distribution given its parents."""

    node: int
    label: int
    switches: Sequence[int]  # its discrete parents
    causes: Sequence[int]  # its continuous ones
    logits: Array  # by switch and by state: the intercept, and a slope for each cause

    @property
    def family(self) -> list[int]:
        """That of `node`, as `LinearModel` takes it."""
        return [*self.switches, self.label, *self.causes, self.node]

    @property
    def parameters(self) -> Array:
        """Those of `node`. Its variance is never read."""
        rows = self.logits.reshape(-1, self.logits.shape[-1])
        return np.c_[rows, np.ones(len(rows))]

    def log_probabilities(self, codes: Array, values: Array) -> Array:
        """By row and state, from `codes[variable, row]` and `values[continuous variable, row]`."""
        numbers = self.logits[tuple(codes[own] for own in self.switches)]
        logits = numbers[..., 0] + sum(
            numbers[..., 1 + place] * values[cause - len(codes), :, None]
            for place, cause in enumerate(self.causes)
        )
        return logits - log_sum_exp(logits)[:, None]


class Use(NamedTuple):
    """The rows in which a link bears on a question."""

    link: Link
    exact: RowSet  # Its causes are known.
    weighed: RowSet  # They are not, and a finding lies at or below the label.
    barren: RowSet  # No finding does, whether or not they are.

    @property
    def open(self) -> RowSet:
        """Those with no exact answer."""
        return self.weighed | self.barren & ~self.exact


@dataclass(frozen=True)
class Links:
    """A network's links, and each variable's true parents. Both have ancestors first."""

    links: Sequence[Link]
    parents: Mapping[int, Sequence[int]]

    def uses(
        self, evidence: Evidence, known: Mapping[int, RowSet], rows: RowSet, targets: Targets
    ) -> list[Use]:
        """For the targets' posterior or, with no targets at all, for the findings' probability."""
        cut = {*evidence.cut, *evidence.fixed}
        above = self._with_ancestors({**known, **dict.fromkeys(evidence.likelihoods, rows)}, cut)
        asked = dict.fromkeys(self.parents if targets is None else targets, rows)
        needed = self._with_ancestors(above | asked, cut)
        if targets:
            needed = self._requisite(needed, known, asked, cut)
        found = []
        for link in (own for own in self.links if own.label not in cut):
            used, is_above = needed[link.label], above[link.label]
            exact = functools.reduce(operator.and_, (known.get(v, 0) for v in link.causes), used)
            found.append(Use(link, exact, used & is_above & ~exact, used & ~is_above))
        return found

    def uses_given(self, evidence: Evidence, targets: Targets, by: Iterable[int] = ()) -> list[Use]:
        """`uses` for one question, in which the variables of `by` count as known."""
        return self.uses(evidence, _known(evidence, by), 1, targets)

    def linked(
        self, evidence: Evidence, targets: Targets, by: Iterable[int], hinted: Iterable[int] = ()
    ) -> Evidence:
        """The evidence with the links on that the question needs. Raises `UnseenCause`.

        Something more is known of the `hinted` variables, such as a range.
        """
        hints = evidence.likelihoods | dict.fromkeys(hinted, np.ones(0))
        uses = self.uses_given(replace(evidence, likelihoods=hints), targets, by)
        require_exact(uses, _known(evidence, by))
        return with_links(evidence, (use.link for use in uses if use.exact))

    def descendants(self, label: int, evidence: Evidence) -> list[int]:
        """The variables that change with the label."""
        found = {label}
        for variable, parents in self.parents.items():
            is_set = variable in evidence.cut or variable in evidence.fixed
            if not (is_set or found.isdisjoint(parents)):
                found.add(variable)
        return sorted(found - {label})

    def _with_ancestors(self, marked: Mapping[int, RowSet], cut: set[int]) -> dict[int, RowSet]:
        found = dict.fromkeys(self.parents, 0) | dict(marked)
        for variable in reversed(list(self.parents)):
            for parent in self.parents[variable] if variable not in cut else ():
                found[parent] |= found[variable]
        return found

    def _requisite(
        self,
        needed: Mapping[int, RowSet],
        known: Mapping[int, RowSet],
        targets: Mapping[int, RowSet],
        cut: set[int],
    ) -> dict[int, RowSet]:
        """The needed CPDs that a chain of unknown variables joins to a target."""
        reached = {v: targets.get(v, 0) & ~known.get(v, 0) for v in self.parents}
        taken = dict.fromkeys(self.parents, 0)
        order, has_grown = [v for v in self.parents if needed[v] and v not in cut], True
        while has_grown:
            order.reverse()
            has_grown = False
            for variable in order:
                family = (*self.parents[variable], variable)
                rows = needed[variable] & functools.reduce(
                    operator.or_, map(reached.__getitem__, family)
                )
                if rows != taken[variable]:
                    taken[variable], has_grown = rows, True
                    for member in family:
                        reached[member] |= rows & ~known.get(member, 0)
        return taken


def require_exact(uses: Iterable[Use], known: Mapping[int, RowSet]) -> None:
    """Raise `UnseenCause` if any row has no exact answer."""
    for use in (own for own in uses if own.open):
        row = (use.open & -use.open).bit_length() - 1
        cause = next(own for own in use.link.causes if not known.get(own, 0) >> row & 1)
        raise UnseenCause(use.link.label, cause, row)


def with_links(evidence: Evidence, links: Iterable[Link]) -> Evidence:
    """The evidence with these links on."""
    return replace(evidence, values=evidence.values | {link.node: 0.0 for link in links})


def as_row_set(mask: Array) -> RowSet:
    """The rows that a mask picks."""
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def as_mask(rows: RowSet, n_rows: int) -> Array:
    """The inverse of `as_row_set`."""
    packed = np.frombuffer(rows.to_bytes(n_rows // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=n_rows, bitorder="little").astype(bool)


def _known(evidence: Evidence, by: Iterable[int]) -> dict[int, RowSet]:
    return dict.fromkeys([*evidence.states, *evidence.values, *by], 1)
