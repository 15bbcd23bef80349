"""The XDSL format of GeNIe and SMILE: table, deterministic and noisy-MAX nodes."""

from html import escape

import numpy as np

from pgm.core.errors import PGMError, unknown
from pgm.core.types import Array, Name
from pgm.factors.noisy import NoisyMAX
from pgm.factors.settings import check_parents
from pgm.factors.tabular import CPD
from pgm.formats import writing
from pgm.formats.parsing import markup
from pgm.formats.parsing.draft import Draft, shaped, unsupported
from pgm.formats.spelling import IDENTIFIER, Spelling, restored
from pgm.graphs.dags import topological_order
from pgm.models.bayesian import BayesianNetwork

_SPELLING = Spelling(IDENTIFIER, IDENTIFIER)
_NUMBERS = {"cpt": "probabilities", "noisymax": "parameters", "deterministic": None}


def read(data: bytes) -> BayesianNetwork:
    """The network in an XDSL file."""
    root, comments = markup.parse(data, "smile")
    nodes, draft = root.one("nodes").children, Draft()
    places = _saved_order(root)
    for node in sorted(nodes, key=lambda node: places.get(node.attribute("id"), len(places))):
        name = node.attribute("id")
        if node.tag not in _NUMBERS:
            raise node.error(unsupported(node.tag, name))
        if node.attributes.get("dynamic", "contemporal") != "contemporal":
            raise node.error(unsupported("temporal", name))
        draft.declare(node.line, name, [state.attribute("id") for state in node.all("state")])
    for node in nodes:
        name, parents = node.attribute("id"), node.words("parents")
        tag = _NUMBERS[node.tag]
        numbers = node.one(tag).numbers() if tag else []
        words = node.words("strengths" if tag else "resultingstates")
        with draft.blaming(node.line):
            if node.tag == "cpt":
                draft.add_table(name, parents, numbers)
            elif node.tag == "noisymax":
                draft.add(_noisy(name, parents, words, numbers, draft))
            else:
                draft.add_table(name, parents, _certain(name, parents, words, draft))
    return restored(draft.network(), comments)


def write(network: writing.Network) -> str:
    """The text of an XDSL file, with parents before their children as GeNIe needs."""
    original = writing.require_discrete(network, "XDSL")
    bn, notes = _SPELLING.applied(original)
    lines = ['<smile version="1.0" id="Unknown" numsamples="10000">', "  <nodes>"]
    for name in topological_order({name: cpd.parents for name, cpd in bn.cpds.items()}):
        lines += _node_lines(bn.cpds[name])
    lines += [
        "  </nodes>",
        "  <extensions>",
        '    <genie version="1.0" app="pgmkit" name="Unknown">',
    ]
    positions = writing.positions(bn)
    for name, title in zip(bn.variables, map(str, original.variables), strict=True):
        x, y = positions[name]
        lines += [
            f'      <node id="{name}">',
            f"        <name>{escape(title) if title.isprintable() else name}</name>",
            '        <interior color="e5f6f7" />',
            '        <outline color="000080" />',
            '        <font color="000000" name="Arial" size="8" />',
            f"        <position>{x} {y} {x + 110} {y + 45}</position>",
            "      </node>",
        ]
    return markup.document(notes, [*lines, "    </genie>", "  </extensions>", "</smile>"])


def _saved_order(root: markup.Element) -> dict[str, int]:
    """The nodes must come parents first, so `write` keeps the network's order in their looks."""
    return {
        look.attribute("id"): place
        for extensions in root.all("extensions")
        for genie in extensions.all("genie")
        for place, look in enumerate(genie.all("node"))
        if genie.attributes.get("app") == "pgmkit"
    }


def _certain(name: str, parents: list[str], results: list[str], draft: Draft) -> Array:
    """The table of a deterministic node, which lists its state for each parent setting."""
    *sizes, n_states = draft.shape(name, parents)
    codes = {state: code for code, state in enumerate(draft.states[name])}
    for state in results:
        if state not in codes:
            raise unknown("state", state, codes, f"of {name!r}")
    chosen = shaped(name, [codes[state] for state in results], sizes)
    return np.equal.outer(chosen, np.arange(n_states)).ravel()


def _noisy(
    name: str, parents: list[str], strengths: list[str], numbers: list[float], draft: Draft
) -> NoisyMAX:
    """Each parent's rows come in the order of its `strengths`, and then comes the leak."""
    sizes = [draft.shape(parent, [])[0] for parent in check_parents(name, parents)]
    rows = shaped(name, numbers, (sum(sizes) + 1, len(draft.states[name])))
    strengths = strengths or [str(state) for size in sizes for state in range(size)]
    effects: dict[Name, Array] = {}
    start = 0
    for parent, size in zip(parents, sizes, strict=True):
        order, states = strengths[start : start + size], list(map(str, range(size)))
        if sorted(order) != sorted(states) or len(strengths) != sum(sizes):
            raise PGMError(f"The strengths of {name!r} must list each state of {parent!r} once.")
        effects[parent] = rows[[start + order.index(state) for state in states]]
        start += size
    return NoisyMAX(name, draft.states[name], effects, rows[-1], descending=True)


def _node_lines(cpd: CPD) -> list[str]:
    contents: dict[str, str] = {"parents": " ".join(map(str, cpd.parents))} if cpd.parents else {}
    if isinstance(cpd, NoisyMAX) and _is_genie_noisy(cpd):
        # The state in which a parent does not act comes last.
        orders = [np.argsort(rows[:, -1] == 1, kind="stable") for rows in cpd.effects.values()]
        effects = [rows[order] for rows, order in zip(cpd.effects.values(), orders, strict=True)]
        tag = "noisymax"
        contents["strengths"] = writing.numbers(np.concatenate(orders).tolist())
        contents["parameters"] = writing.numbers(np.vstack([*effects, cpd.leak]).ravel().tolist())
    else:
        tag = "cpt"
        contents["probabilities"] = " ".join(writing.rows(cpd))
    return [
        f'    <{tag} id="{cpd.name}">',
        *(f'      <state id="{state}" />' for state in cpd.states),
        *(f"      <{key}>{text}</{key}>" for key, text in contents.items()),
        f"    </{tag}>",
    ]


def _is_genie_noisy(cpd: NoisyMAX) -> bool:
    """GeNIe needs the absent state last, and for each parent a state in which it does not act."""
    can_rest = all((rows[:, -1] == 1).any() for rows in cpd.effects.values())
    return cpd.descending and can_rest and bool(cpd.parents)
