"""Formulas in the observed distribution: building, simplifying and writing them.

A formula is a product of parts, each of which lies between 0 and 1. A sum's variables are its own,
and hide any of the same names outside it.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from pgm.causal.diagram import Diagram, in_order
from pgm.core.types import Name
from pgm.graphs.separation import d_connected

Names: TypeAlias = frozenset[Name]


@dataclass(frozen=True)
class Term:
    """P(heads | given)."""

    heads: Names
    given: Names = frozenset()

    @cached_property
    def free(self) -> Names:
        return self.heads | self.given


@dataclass(frozen=True)
class Sum:
    """A product, summed over some of its variables."""

    over: Names
    body: "Formula"

    @cached_property
    def free(self) -> Names:
        return free_in(self.body) - self.over


@dataclass(frozen=True)
class Ratio:
    """A conditional probability under some intervention."""

    above: "Formula"
    below: "Formula"

    @cached_property
    def free(self) -> Names:
        return free_in(self.above + self.below)


Part: TypeAlias = Term | Sum | Ratio
Formula: TypeAlias = tuple[Part, ...]


def free_in(formula: Iterable[Part]) -> Names:
    """The variables on which a formula's value depends."""
    return frozenset().union(*(part.free for part in formula))


def term(heads: Iterable[Name], given: Iterable[Name] = ()) -> Formula:
    """P(heads | given), which for no heads is 1."""
    return (Term(own, frozenset(given)),) if (own := frozenset(heads)) else ()


def summed(over: Iterable[Name], body: Formula) -> Formula:
    """A sum just as it is given."""
    return (Sum(own, body),) if (own := frozenset(over)) else body


def divided(above: Formula, below: Formula) -> Formula:
    """A ratio, with common parts cancelled."""
    top, bottom = list(above), []
    for part in below:
        if part in top:
            top.remove(part)
        else:
            bottom.append(part)
    return (Ratio(tuple(top), tuple(bottom)),) if bottom else tuple(top)


def marginal(names: Iterable[Name], formula: Formula, diagram: Diagram) -> Formula:
    """The sum over `names`, made as short as the diagram's independences readily allow."""
    over, parts = set(names), list(formula)
    for inner in formula:
        if (
            isinstance(inner, Sum)
            and inner.free & over
            and not inner.over & (over | free_in(parts))
        ):
            parts.remove(inner)
            parts += inner.body
            over |= inner.over
    n_before = None
    while n_before != len(over):
        n_before = len(over)
        for name in [own for own in reversed(diagram.observed) if own in over]:
            using = [part for part in parts if name in part.free]
            if (shorter := _without(name, using, diagram)) is not None:
                parts = [*(part for part in parts if name not in part.free), *shorter]
                over.remove(name)
    return tuple(_apart(frozenset(over), parts))


def _without(name: Name, parts: list[Part], diagram: Diagram) -> Formula | None:
    """The parts summed over one variable, if that needs no sum of its own."""
    match parts:
        case [Term(heads, given)] if name in heads:
            return term(heads - {name}, given)
        case [Ratio(above, below)] if name not in free_in(below):
            return divided(marginal([name], above, diagram), below)
        case [Term() as first, Term() as second]:
            cause, effect = (first, second) if name in first.heads else (second, first)
            if cause.heads == {name} and not effect.heads & cause.given:
                return _chained(cause, effect, diagram)
    return None


def _chained(cause: Term, effect: Term, diagram: Diagram) -> Formula | None:
    """P(a | v, w) P(v | w), summed over v, is P(a | w). Either may omit what it has no need of."""
    given = (cause.given | effect.given) - cause.heads
    if len(given) > max(len(cause.given), len(effect.given)):
        return None
    for own in (cause, effect):
        if not _are_separated(diagram, own.heads, given - own.given, own.given):
            return None
    for name in in_order(given):
        if _are_separated(diagram, effect.heads, frozenset([name]), given - {name}):
            given -= {name}
    return term(effect.heads, given)


def _are_separated(diagram: Diagram, first: Names, second: Names, given: Names) -> bool:
    return not (second and second & d_connected(diagram.parents, diagram.children, first, given))


def _apart(over: Names, parts: list[Part]) -> Iterator[Part]:
    """Parts that share no summed variable go in separate sums."""
    while parts:
        own, n_before = parts[0].free & over, 0
        if not own:
            yield parts.pop(0)
            continue
        while n_before < len(own):
            n_before, own = len(own), over & free_in(part for part in parts if part.free & own)
        yield Sum(own, tuple(part for part in parts if part.free & own))
        parts = [part for part in parts if not part.free & own]


def spelled(name: Name) -> str:
    """A name as a formula has it: in quotes, if it could be read as the formula's own signs."""
    return repr(name) if isinstance(name, str) and set(name) & set(",|'[]") else str(name)


def written(formula: Formula, spelling: Mapping[Name, str]) -> str:
    """The formula as text. A summed variable gets a prime if its name is in use outside the sum.

    >>> inner = summed("X", term("Y", "MX") + term("X"))
    >>> written(summed("M", term("M", "X") + inner), {"X": "X", "Y": "Y"})
    "Σ[M] P(M | X) Σ[X'] P(Y | M, X') P(X')"
    """

    def listed(names: Names, spelling: Mapping[Name, str] = spelling) -> str:
        return ", ".join(spelling[name] for name in in_order(names))

    pieces = []
    # A sum reaches to the end of its product, so only one that is not last needs brackets.
    for place, part in enumerate(sorted(formula, key=lambda own: not isinstance(own, Term)), 1):
        if isinstance(part, Term):
            given = f" | {listed(part.given)}" if part.given else ""
            pieces.append(f"P({listed(part.heads)}{given})")
            continue
        if isinstance(part, Ratio):
            text = f"({written(part.above, spelling)}) / ({written(part.below, spelling)})"
        else:
            inner = dict(spelling)
            for name in in_order(part.over):
                text = spelled(name)
                while text in inner.values():
                    text += "'"
                inner[name] = text
            text = f"Σ[{listed(part.over, inner)}] {written(part.body, inner)}"
        pieces.append(text if place == len(formula) else f"({text})")
    return " ".join(pieces) or "1"
