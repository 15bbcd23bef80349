"""Carrying labels and bins through formats that have no place for them.

A name or state that a format cannot spell is written as a legal stand-in, so that other programs
open the file. A comment, which they skip, holds the original column, and `restored` puts it back.
"""

import functools
import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pgm.core.errors import PGMError
from pgm.core.types import Label, Name
from pgm.data.column import Column
from pgm.formats import native, tagging
from pgm.models.bayesian import BayesianNetwork

IDENTIFIER = r"[A-Za-z][A-Za-z0-9_]*"
QUOTABLE = r'(?!.*//)[^"\\%,;{}]+'  # without what bnlearn takes for syntax even inside quotes

_NOTE = re.compile(r"^[ \t]*(?://|%)?[ \t]*pgmkit column: (.*)", re.MULTILINE)
_SIGNS = {"<=": "le", "≤": "le", ">=": "ge", "≥": "ge", "<": "lt", ">": "gt", "+": "plus"}


@dataclass(frozen=True)
class Spelling:
    """Patterns for the names and states that a format allows, and the words that it reserves."""

    name: str
    state: str
    reserved: str = ""

    def applied(self, bn: BayesianNetwork) -> tuple[BayesianNetwork, list[str]]:
        """The network in legal labels, and the texts of the comments that undo the change."""
        names = dict(zip(bn.variables, self._legal(bn.variables, self.name, "X"), strict=True))
        states, notes = {}, []
        # Many variables have the same states. Types are part of the key, since 1 equals True.
        legal = functools.lru_cache(None, typed=True)(
            lambda *own: self._legal(own, self.state, "s")
        )
        for name, column in bn.columns.items():
            note: dict[str, Any] = {}
            if name in names:
                states[name] = legal(*column.states)
                kind: Any = "states" if column.is_discrete else "continuous"
                implied = Column(names[name], kind, states[name])
                if column == implied or replace(column, reason="", title="") == implied:
                    continue
                note = {"name": names[name], "states": states[name]}
            note |= {"version": native.VERSION, "column": native.column_fields(column)}
            text = json.dumps(note).replace("--", r"-\u002d")  # "--" is not XML
            notes.append(f"pgmkit column: {text}")
        if not notes:
            return bn, notes
        return BayesianNetwork(cpd.renamed(names, states) for cpd in bn.cpds.values()), notes

    def _legal(self, labels: Sequence[Label], pattern: str, prefix: str) -> tuple[str, ...]:
        """Distinct legal texts for the labels. Those that are legal already stay as they are."""

        def is_legal(text: str) -> bool:
            is_plain = text.isprintable() and text == text.strip()
            return is_plain and bool(re.fullmatch(pattern, text)) and text not in reserved

        reserved = self.reserved.split()
        kept = {label for label in labels if isinstance(label, str) and is_legal(label)}
        taken, texts = set(kept), []
        for position, label in enumerate(labels):
            text = str(label)
            if label not in kept:
                simple = _simplified(text)
                text = next(filter(is_legal, (text, simple, prefix + (simple or str(position)))))
                while text in taken:
                    text = f"{text if text[0].isalpha() else prefix + _simplified(text)}_{position}"
                taken.add(text)
            texts.append(text)
        return tuple(texts)


def _simplified(text: str) -> str:
    """A label in ASCII letters, digits and underscores, which still reads like it."""
    for sign, word in _SIGNS.items():
        text = text.replace(sign, f" {word} ")
    text = re.sub(r"(?<!\w)-(?=\d)", "minus ", text).replace("ß", "ss")
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return "_".join(re.findall("[A-Za-z0-9]+", unaccented))


def restored(bn: BayesianNetwork, text: str) -> BayesianNetwork:
    """The network with the names, states and columns that the comments in `text` record."""
    names: dict[Name, Name] = {name: name for name in bn.variables}
    states = {name: bn.columns[name].states for name in names}
    columns = {name: bn.columns[name] for name in names}
    left_out = []
    notes = _NOTE.findall(text) if "pgmkit column: " in text else []
    for note_text in notes:
        with tagging.checking("A 'pgmkit column' comment"):
            note = json.loads(note_text)
            column = native.column_from(note["column"], note.get("version", 1))
            if "name" not in note:
                left_out.append(column)
                continue
            written = note["name"]
            if states.get(written) != tuple(note["states"]):
                raise PGMError(
                    f"{written!r} was edited, and no longer fits its 'pgmkit column' comment. "
                    "Delete that comment."
                )
            names[written], states[written], columns[written] = column.name, column.states, column
    if not notes:
        return bn
    cpds = [cpd.renamed(names, states) for cpd in bn.cpds.values()]
    return BayesianNetwork(cpds, columns=[*left_out, *columns.values()], provenance=bn.provenance)
