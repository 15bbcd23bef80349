"""The same label as another reader gives it: 20 for '020', True for 'TRUE', ' a' for 'a'."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from pgm.core.labels import label_key, plain
from pgm.core.types import Label
from pgm.data.spelling import BOOLEANS, as_number, tidy


class Synonyms:
    """Finds the labels that a value may stand for. Two texts never match as numbers.

    >>> labels = Synonyms(["020", "1.1", 7])
    >>> labels.of(20), labels.of("007"), labels.of("1.10")
    (['020'], [7], [])
    """

    def __init__(self, labels: Iterable[Label]) -> None:
        self._texts: dict[Any, list[Label]] = defaultdict(list)
        self._others = {}
        for label in labels:
            if isinstance(label, str):
                for key in (tidy(label), _parsed(label)):
                    self._texts[key].append(label)
            else:
                self._others[label_key(label)] = [label]

    def of(self, value: Any) -> list[Label]:
        """The labels that the value could be. More than one makes it ambiguous."""
        if isinstance(value, str):
            return self._texts.get(tidy(value)) or self._others.get(_parsed(value), [])
        return self._texts.get(label_key(plain(value)), [])


def _parsed(text: str) -> tuple[bool, Any]:
    text = tidy(text)
    if text.isdecimal() and len(text) < 100:  # A float would lose the last digits of a long code.
        return label_key(int(text))
    number = as_number(text)
    return label_key(BOOLEANS.get(text.lower(), text if math.isnan(number) else number))
