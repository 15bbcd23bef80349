"""A network as a file declares it, checked and laid out once the whole file has been read."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pgm.core.errors import PGMError, TooLarge, listing, unknown
from pgm.core.labels import check_states
from pgm.core.memory import require_memory
from pgm.core.types import Array, Label, Name
from pgm.data.column import Column
from pgm.factors.conditional import Conditional
from pgm.factors.discrete import ROUNDING_TOLERANCE
from pgm.factors.settings import describe_setting
from pgm.factors.tabular import CPD
from pgm.formats.parsing.scanner import Scanner
from pgm.models.bayesian import BayesianNetwork
from pgm.models.report import Provenance

MAX_PARENTS = 31
_MOST_WORDS = 12  # in an unquoted name
BYTES_PER_NUMBER = 32  # a table is copied a few times on its way into a network
_NOISE = 1e-5  # A program that takes 1 less the rest, in single precision, can get below 0.


class Draft:
    """The variables and distributions met so far. `line` gives the line of a `place`."""

    def __init__(self, line: Callable[[int], int] = int) -> None:
        self.states: dict[Name, tuple[Label, ...]] = {}
        self.columns: dict[Name, Column] = {}
        self.titles: dict[Name, str] = {}
        self.notes: list[str] = []
        self.blocks: list[Rows] = []  # They may come before the variables that they name.
        self._line = line
        self._places: dict[Name, int] = {}
        self._cpds: dict[Name, Conditional] = {}
        self._n_numbers = 0
        self._place = 0  # that is being blamed
        self._zero_rows: dict[Name, tuple[int, Array]] = {}  # a place, and a flag for each setting

    @contextmanager
    def blaming(self, place: int) -> Iterator[None]:
        """Put the line of `place` on the errors raised inside."""
        self._place = place
        try:
            yield
        except PGMError as error:
            raise type(error)(f"Line {self._line(place)}: {error}") from None

    def declare(self, place: int, name: Name, states: Sequence[Label] | None) -> None:
        """Note a variable; a continuous one has no states."""
        with self.blaming(place):
            if name in self._places:
                raise PGMError(f"{name!r} is declared twice.")
            self._places[name] = place
            if states is not None:
                self.states[name] = check_states(name, states)

    def names(self, groups: list[list[str]]) -> list[str]:
        """The variables in a heading. Words that name nothing alone may do so together."""
        found = []
        for words in groups:
            are_apart = all(word in self._places for word in words)
            while words:
                lengths = range(1 if are_apart else min(len(words), _MOST_WORDS), 0, -1)
                length = next((n for n in lengths if " ".join(words[:n]) in self._places), 1)
                found.append(" ".join(words[:length]))
                words = words[length:]
        return found

    def is_discrete(self, name: Name) -> bool:
        """Whether a variable has states. One that the file does not declare is an error."""
        if name not in self._places:
            raise unknown("variable", name, self._places)
        return name in self.states

    def shape(self, name: Name, parents: Sequence[Name]) -> tuple[int, ...]:
        """The shape of a discrete variable's table, which is refused if it is too large."""
        for variable in (name, *parents):
            if not self.is_discrete(variable):
                raise PGMError(f"The discrete {name!r} has the continuous parent {variable!r}.")
        if len(parents) > MAX_PARENTS:
            raise TooLarge(f"{name!r} has {len(parents)} parents; a table can have {MAX_PARENTS}.")
        shape = tuple(len(self.states[variable]) for variable in (*parents, name))
        require_numbers(self._n_numbers + math.prod(shape), f"With the table of {name!r}, the file")
        return shape

    def add(self, cpd: Conditional) -> None:
        """Note a variable's distribution."""
        if self._cpds.setdefault(cpd.name, cpd) is not cpd:
            raise PGMError(f"{cpd.name!r} has two distributions.")

    def add_table(
        self, name: Name, parents: Sequence[Name], numbers: Any, *, child_slowest: bool = False
    ) -> None:
        """Note a table listed with the last parent fastest, and the child faster or slowest."""
        *sizes, n_states = self.shape(name, parents)
        values = shaped(name, numbers, (n_states, *sizes) if child_slowest else (*sizes, n_states))
        self._n_numbers += values.size
        child_last = np.moveaxis(values, 0, -1) if child_slowest else values
        child_last = denoised(child_last)
        if parents and (are_zero := ~child_last.any(axis=-1)).any():
            self._zero_rows[name] = self._place, np.asarray(are_zero)
            child_last[are_zero] = 1 / n_states
        self.add(CPD(name, self.states[name], child_last, parents))

    def network(self) -> BayesianNetwork:
        """The network, with its variables in the order of their declarations."""
        for rows in self.blocks:
            rows.add_to(self)
        if not self._places:
            raise PGMError("The file declares no variables.")
        for name, place in self._places.items():
            if name not in self._cpds:
                with self.blaming(place):
                    raise PGMError(f"{name!r} has no distribution. Is the file cut short?")
        if self._zero_rows:
            self.notes.append(
                f"The tables of {listing(self._zero_rows)} had rows of zeros, for parent settings "
                "that cannot occur. An intervention that leads to one is refused."
            )
        bn = BayesianNetwork(
            [self._cpds[name] for name in self._places],
            columns=map(self._column, self._places),
            provenance=Provenance(notes=tuple(self.notes), blank_rows=tuple(self._zero_rows)),
        )
        for name, (place, are_zero) in self._zero_rows.items():
            with self.blaming(place):
                _require_impossible(bn, name, are_zero)
        return bn

    def _column(self, name: Name) -> Column:
        states = self.states.get(name, ())
        column = self.columns.get(name) or Column(
            name, "states" if states else "continuous", states
        )
        title = " ".join(self.titles.get(name, "").split())
        if title in ("", name):
            return column
        return replace(column, title=title, reason=f"Title: {title}")


def _require_impossible(bn: BayesianNetwork, name: Name, are_zero: Array) -> None:
    """Refuse a row of zeros for a parent setting that can occur."""
    cpd = bn.cpds[name]
    chances = bn.query(list(cpd.parents)).to_numpy().reshape(are_zero.shape)
    for codes in np.argwhere(are_zero & (chances > 0))[:1]:
        setting = [own[code] for own, code in zip(cpd.parent_states, codes, strict=True)]
        raise PGMError(
            f"The row of {name!r} for {describe_setting(cpd.parents, setting)} sums to 0, not 1, "
            "and that setting can occur. Fill in its probabilities."
        )


@dataclass
class Rows:
    """A table given row by row, in any order, perhaps with a default for the rest."""

    place: int
    name: Name
    parents: Sequence[Name]
    by_number: bool = False  # whether a row gives its parents' states by position
    default: Sequence[float] | None = None
    table: Sequence[float] | None = None  # in place of the rows, with the child slowest
    rows: list[tuple[int, Sequence[Label], Sequence[float]]] = field(default_factory=list)

    @classmethod
    def from_heading(cls, scanner: Scanner, draft: Draft, by_number: bool = False) -> "Rows":
        """A new block of the draft, for the `( child | parents ) {` that comes next."""
        place = scanner.start
        scanner.expect("(")
        groups = scanner.groups(")")
        if not groups:
            raise scanner.error("The heading names no variable.")
        name, *parents = draft.names(groups)
        scanner.expect("{")
        draft.blocks.append(cls(place, name, parents, by_number))
        return draft.blocks[-1]

    def add_to(self, draft: Draft) -> None:
        """Lay the rows out. Each is a place, a state of each parent, and the probabilities."""
        with draft.blaming(self.place):
            if self.table is not None:
                draft.add_table(self.name, self.parents, self.table, child_slowest=True)
                return
            *sizes, n_states = draft.shape(self.name, self.parents)
        codes: list[dict[Label, int]] = [
            {str(code) if self.by_number else state: code for code, state in enumerate(states)}
            for states in map(draft.states.__getitem__, self.parents)
        ]
        given: dict[int, Sequence[float]] = {}
        for place, setting, numbers in self.rows:
            try:
                row = self._row_number(setting, codes)
                if row in given:
                    where = describe_setting(self.parents, setting)
                    raise PGMError(f"{self.name!r} has two rows for {where or 'its prior'}.")
                if len(numbers) != n_states:
                    raise _miscounted(f"A row of {self.name!r}", len(numbers), n_states)
                if any(numbers) and abs(sum(numbers) - 1) > ROUNDING_TOLERANCE:
                    raise PGMError(f"A row of {self.name!r} sums to {sum(numbers):g}, not 1.")
            except PGMError:
                with draft.blaming(place):
                    raise
            given[row] = numbers
        with draft.blaming(self.place):
            if self.default is None and len(given) < math.prod(sizes):
                raise self._missing_row(draft, given, sizes)
            values = np.empty((math.prod(sizes), n_states))
            if self.default is not None:
                values[:] = shaped(self.name, self.default, (n_states,))
            if given:
                values[list(given)] = list(given.values())
            draft.add_table(self.name, self.parents, values.ravel())

    def _row_number(self, setting: Sequence[Label], codes: list[dict[Label, int]]) -> int:
        if len(setting) != len(codes):
            raise PGMError(
                f"A row of {self.name!r} names {len(setting)} states for {len(codes)} parents."
            )
        row = 0
        for parent, state, known in zip(self.parents, setting, codes, strict=True):
            if state not in known:
                raise unknown("state", state, known, f"of {parent!r}")
            row = row * len(known) + known[state]
        return row

    def _missing_row(
        self, draft: Draft, given: dict[int, Sequence[float]], sizes: list[int]
    ) -> PGMError:
        if not self.parents:
            return PGMError(f"{self.name!r} has no probabilities.")
        first = next(row for row in range(len(given) + 1) if row not in given)
        codes = np.unravel_index(first, sizes)
        setting = [draft.states[p][code] for p, code in zip(self.parents, codes, strict=True)]
        return PGMError(f"{self.name!r} has no row for {describe_setting(self.parents, setting)}.")


def require_numbers(count: int, what: str) -> None:
    """Raise `TooLarge` if a file declares more numbers than can be read."""
    require_memory(BYTES_PER_NUMBER * count, what, "Check the sizes that it declares.")


def unsupported(kind: str, name: Name) -> PGMError:
    """The error for a node that a Bayesian network cannot represent."""
    return PGMError(
        f"{name!r} is a node of the kind {kind!r}, which a Bayesian network cannot represent. "
        "Remove it, or make it a chance node with a table, in the program that made the file."
    )


def shaped(name: Name, numbers: Sequence[float], shape: Sequence[int]) -> Array:
    """The numbers of a variable's table as an array of this shape."""
    if len(numbers) != math.prod(shape):
        raise _miscounted(f"The table of {name!r}", len(numbers), math.prod(shape))
    return np.reshape(numbers, shape)


def denoised(values: Array) -> Array:
    """A copy in which the numbers that are negative only by rounding are 0."""
    return np.where((values < 0) & (values > -_NOISE), 0.0, values)


def _miscounted(what: str, found: int, needed: int) -> PGMError:
    return PGMError(f"{what} has {found} numbers, but needs {needed}.")
