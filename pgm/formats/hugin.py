"""Hugin's NET language, as Hugin, SamIam, GeNIe, aGrUM and bnlearn write it."""

import itertools
import math
import re
from dataclasses import dataclass, field

import numpy as np

from pgm.core.errors import PGMError, unknown
from pgm.data.column import Column
from pgm.factors.gaussian import GaussianCPD
from pgm.formats import writing
from pgm.formats.parsing.draft import Draft, shaped, unsupported
from pgm.formats.parsing.scanner import NUMBER, Scanner
from pgm.formats.spelling import IDENTIFIER, QUOTABLE, Spelling, restored
from pgm.models.bayesian import BayesianNetwork

_COMMENT, _WORD = r"%[^\n]*+", r'[^\s%,;=|(){}"]++'
_OTHER_KINDS = ("decision", "utility", "function", "instance", "temporal")
_KEYWORDS = "net class node potential discrete continuous normal data states label position"
_SPELLING = Spelling(IDENTIFIER, QUOTABLE, f"{_KEYWORDS} {' '.join(_OTHER_KINDS)}")
_NUMBER = re.compile(NUMBER)
_SIGNS, _TIMES, _NAME = re.compile(r"[-+\s]*+"), re.compile(r"\*"), re.compile(r"[^\W\d][\w.]*+")

Normal = tuple[dict[str | None, float], float]  # the mean's terms (None: the constant), variance


@dataclass
class _Potential:
    place: int
    heading: list[list[str]]
    numbers: list[float] = field(default_factory=list)
    normals: list[Normal] = field(default_factory=list)
    has_data: bool = False
    has_formulas: bool = False


def read(data: bytes) -> BayesianNetwork:
    """The network in a NET file."""
    scanner = Scanner(data, _COMMENT, _WORD)
    draft = Draft(scanner.line)
    potentials = []
    in_class = scanner.accept("class")
    if in_class:
        scanner.phrase()
    while scanner.peek() != ("}" if in_class else ""):
        if scanner.accept("net"):
            scanner.skip_block()
        elif scanner.accept("potential"):
            potentials.append(_potential(scanner))
        elif scanner.peek() in ("node", "discrete", "continuous", *_OTHER_KINDS):
            _node(scanner, draft)
        elif in_class:
            _attribute(scanner)
            scanner.skip_value()
            scanner.expect(";")
        else:
            raise scanner.expected("'net', 'node' or 'potential'")
    if scanner.accept("}") and scanner.peek():
        raise scanner.error("There is more than one class. Save the model as one flat network.")
    for potential in potentials:
        with draft.blaming(potential.place):
            _add(potential, draft)
    return restored(draft.network(), scanner.text)


def write(network: writing.Network) -> str:
    """The text of a NET file."""
    bn, notes = _SPELLING.applied(writing.require_directed(network, "NET"))
    lines = [*(f"% {note}" for note in notes), "net", "{", "  node_size = (100 40);", "}"]
    positions = writing.positions(bn)
    bottom = max((y for _, y in positions.values()), default=0)
    for name, cpd in bn.cpds.items():
        if not cpd.states:
            lines += [f"continuous node {name}", "{"]
        else:
            states = " ".join(f'"{state}"' for state in cpd.states)
            lines += [f"node {name}", "{", f"  states = ( {states} );"]
        x, y = positions[name]
        lines += [f"  position = ({x} {bottom - y});", "}"]
    for cpd in bn.cpds.values():
        if not cpd.states:
            entries = [_normal_text(cpd, row) for row in cpd.parameters.tolist()]
        else:
            entries = [f"({row})" for row in writing.rows(cpd)]
        for size in map(len, reversed(cpd.parent_states)):
            runs = (entries[start : start + size] for start in range(0, len(entries), size))
            entries = ["(" + "\n    ".join(run) + ")" for run in runs]
        lines += [f"potential {writing.heading(cpd, ' ')}", "{", f"  data = {entries[0]};", "}"]
    return "\n".join(lines) + "\n"


def _normal_text(cpd: GaussianCPD, row: list[float]) -> str:
    terms = zip(row[1:-1], cpd.continuous_parents, strict=True)
    slopes = "".join(f" {'-' if b < 0 else '+'} {abs(b)!r} * {parent}" for b, parent in terms)
    return f"normal ( {row[0]!r}{slopes}, {row[-1]!r} )"


def _attribute(scanner: Scanner) -> str:
    name = scanner.name("an attribute or '}'")
    scanner.expect("=")
    return name


def _node(scanner: Scanner, draft: Draft) -> None:
    place, is_continuous = scanner.start, scanner.accept("continuous")
    scanner.accept("discrete")
    if scanner.peek() in _OTHER_KINDS:
        kind, name = scanner.take(), scanner.name()
        raise scanner.error(str(unsupported(kind, name.rstrip(":"))))
    scanner.expect("node")
    name, lists, subtype = scanner.phrase(), {}, ""
    while not scanner.accept("}"):
        attribute = _attribute(scanner)
        if attribute in ("states", "state_values"):
            scanner.expect("(")
            lists[attribute] = scanner.labels(")")
        elif attribute == "subtype":
            subtype = scanner.name()
        else:
            scanner.skip_value()
        scanner.expect(";")
    with draft.blaming(place):
        states = _states(lists.get("states", []), lists.get("state_values", []), subtype)
        if subtype == "interval" and not is_continuous:
            draft.columns += _bins(name, states, lists.get("state_values", []))
    draft.declare(place, name, None if is_continuous else states)


def _states(labels: list[str], values: list[str], subtype: str) -> list[str]:
    """Hugin leaves the labels empty when a node's subtype says what its states are."""
    if any(labels):
        return labels
    if subtype == "interval" and values:
        return [f"{low} - {high}" for low, high in itertools.pairwise(values)]
    if subtype == "boolean":
        return ["false", "true"]
    return values or [str(position) for position in range(len(labels))]


def _bins(name: str, states: list[str], values: list[str]) -> list[Column]:
    """An interval node as a binned column, unless some interval is a single point."""
    try:
        ends = [float(value) for value in values]
    except ValueError:
        raise PGMError(f"The state_values of {name!r} must be numbers.") from None
    if len(ends) != len(states) + 1 or not all(a < b for a, b in itertools.pairwise(ends)):
        return []
    return [Column(name, "binned", tuple(states), tuple(ends[1:-1]))]


def _potential(scanner: Scanner) -> _Potential:
    place = scanner.start
    scanner.expect("(")
    potential = _Potential(place, scanner.groups(")"))
    scanner.expect("{")
    while not scanner.accept("}"):
        attribute = _attribute(scanner)
        if attribute == "data":
            _data(scanner, potential)
        else:
            potential.has_formulas |= attribute == "model_data"
            scanner.skip_value()
        scanner.expect(";")
    return potential


def _data(scanner: Scanner, potential: _Potential) -> None:
    """Only the order of the entries matters, not how the brackets group them."""
    potential.has_data, depth = True, 0
    while True:
        potential.numbers += scanner.numbers()
        token = scanner.peek()
        if token == "normal":
            potential.normals.append(_normal(scanner))
        elif token == "(" or (token == ")" and depth):
            depth += 1 if scanner.take() == "(" else -1
        elif depth:
            raise scanner.expected("a number or ')'")
        else:
            return


def _normal(scanner: Scanner) -> Normal:
    scanner.expect("normal", "(")
    terms: dict[str | None, float] = {}
    while (signs := scanner.run(_SIGNS)) or not terms:
        number = scanner.run(_NUMBER)
        parent = scanner.run(_NAME) if not number or scanner.run(_TIMES) else None
        if parent == "":
            raise scanner.expected("a number or a parent")
        terms[parent] = terms.get(parent, 0) + (-1) ** signs.count("-") * float(number or 1)
    scanner.expect(",")
    variance = scanner.numbers()
    if len(variance) != 1:
        raise scanner.error("normal() takes a mean and a variance.")
    scanner.expect(")")
    return terms, variance[0]


def _add(potential: _Potential, draft: Draft) -> None:
    if len(draft.names(potential.heading[:1])) != 1:
        raise PGMError("A potential must have exactly one child before its '|'.")
    name, *parents = draft.names(potential.heading)
    is_discrete = draft.is_discrete(name)
    if potential.normals if is_discrete else potential.numbers:
        raise PGMError(f"The data of {name!r} must be {'numbers' if is_discrete else 'normal()s'}.")
    if not is_discrete:
        draft.add(_gaussian(name, parents, potential.normals, draft))
        return
    shape = draft.shape(name, parents)
    # Hugin's default table is all ones, and it takes whole numbers as weights.
    table = shaped(name, potential.numbers, shape) if potential.has_data else np.ones(shape)
    if potential.has_formulas and table.size > 1 and (table == 1).all():
        raise PGMError(f"{name!r} has only formulas. Compile the network in Hugin and save it.")
    are_weights = (table == table.round()).all(axis=-1) & (table >= 0).all(axis=-1)
    are_weights &= table.any(axis=-1) & (table < 2**53).all(axis=-1)
    table[are_weights] /= table[are_weights].sum(axis=-1, keepdims=True)
    draft.add_table(name, parents, table.ravel())


def _gaussian(name: str, parents: list[str], normals: list[Normal], draft: Draft) -> GaussianCPD:
    discrete = [parent for parent in parents if draft.is_discrete(parent)]
    continuous = [parent for parent in parents if parent not in discrete]
    n_settings = math.prod(len(draft.states[parent]) for parent in discrete)
    if len(normals) != n_settings:
        raise PGMError(f"{name!r} has {len(normals)} normal()s, but needs {n_settings}.")
    for terms, _ in normals:
        for parent in terms:
            if parent is not None and parent not in continuous:
                raise unknown("continuous parent", parent, continuous, f"of {name!r}")
    intercepts, *slopes = (
        [terms.get(key, 0) for terms, _ in normals] for key in (None, *continuous)
    )
    variances = [variance for _, variance in normals]
    coefficients = dict(zip(continuous, slopes, strict=True))
    return GaussianCPD(name, intercepts, coefficients, variances, discrete)  # type: ignore[arg-type]
