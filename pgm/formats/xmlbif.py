"""XMLBIF 0.3, as Weka, JavaBayes, aGrUM and pgmpy write it, and the tables of version 0.2."""

from html import escape

from pgm.formats import writing
from pgm.formats.parsing import markup
from pgm.formats.parsing.draft import Draft, unsupported
from pgm.formats.spelling import Spelling, restored
from pgm.models.bayesian import BayesianNetwork

_SPELLING = Spelling(".+", ".+")


def read(data: bytes) -> BayesianNetwork:
    """The network in an XMLBIF file."""
    # Version 0.2 is older than the rule that this declaration is in lower case.
    root, comments = markup.parse(data.replace(b"<?XML VERSION", b"<?xml version", 1), "bif")
    network, draft = root.one("network"), Draft()
    for variable in network.all("variable"):
        name = variable.one("name").text
        for kind in (variable.attributes.get("type", "nature"), *variable.words("type")):
            if kind.lower() not in ("nature", "chance", "discrete"):
                raise variable.error(unsupported(kind, name))
        states = [state.text for state in variable.all("outcome", "value")]
        draft.declare(variable.line, name, states)
    for block in network.all("definition", "probability"):
        name, numbers = block.one("for").text, block.one("table").numbers()
        parents = [parent.text for parent in block.all("given")]
        is_old = block.tag == "probability" and root.attributes.get("version", "0.2") == "0.2"
        with draft.blaming(block.line):
            draft.add_table(name, parents, numbers, child_slowest=is_old)
    return restored(draft.network(), comments)


def write(network: writing.Network) -> str:
    """The text of an XMLBIF file."""
    bn, notes = _SPELLING.applied(writing.require_discrete(network, "XMLBIF"))
    writing.require_tables(bn.cpds.values())
    lines = ['<BIF VERSION="0.3">', "<NETWORK>", "<NAME>unknown</NAME>"]
    positions = writing.positions(bn)
    for name, cpd in bn.cpds.items():
        lines += ['<VARIABLE TYPE="nature">', _element("NAME", name)]
        lines += [_element("OUTCOME", state) for state in cpd.states]
        lines += [_element("PROPERTY", f"position = {positions[name]}"), "</VARIABLE>"]
    for name, cpd in bn.cpds.items():
        lines += ["<DEFINITION>", _element("FOR", name)]
        lines += [_element("GIVEN", parent) for parent in cpd.parents]
        lines += ["  <TABLE>", *(f"    {row}" for row in writing.rows(cpd)), "  </TABLE>"]
        lines.append("</DEFINITION>")
    return markup.document(notes, [*lines, "</NETWORK>", "</BIF>"])


def _element(tag: str, text: object) -> str:
    return f"  <{tag}>{escape(str(text))}</{tag}>"
