"""Telling ids, which name rows or subjects, from labels and measurements."""

import re

import numpy as np

from pgm.core.types import Array, Name

_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_])|[a-z](Id|ID)$")
_SUBJECT = re.compile(
    r"(?i)(subj|subject|patient|participant|respondent|person)[\W_]?(id|no|nr|number)?"
)
_COUNTER = re.compile(r"(?i)(^|[\W_])(row|index|no|nr|number|serial|unnamed)|#")
_MEASURE = re.compile(
    r"(?i)(^|[\W_])(age|year|month|week|day|hour|minute|time|dose|temperature)s?($|[\W_])"
)
_FEW_IDS = 20
_FEW_VISITS = 20  # With this many rows each, there is something to learn about each store.
_LONGEST_SCALE = 120


def is_named_id(name: Name) -> bool:
    """Whether the name says that the values are labels, even if they are numbers."""
    return _ID.search(str(name)) is not None


def names_subjects(name: Name, n_values: int, n_rows: float) -> bool:
    """Whether the column says whose row each is, in a table with several rows for each."""
    if n_values <= _FEW_IDS:
        return False
    is_id = is_named_id(name) or _SUBJECT.fullmatch(str(name)) is not None
    return str(name).casefold() == "id" or (is_id and n_rows < _FEW_VISITS * n_values)


def numbers_rows(name: Name, numbers: Array) -> bool:
    """Whether whole numbers that do not repeat are a count of the rows, and not ages or years."""
    size, first, span = len(numbers), numbers.min(), np.ptp(numbers) + 1
    if not (span == size or (size >= 30 and span <= 3 * size)) or _MEASURE.search(str(name)):
        return False
    starts_a_count = first >= 0 and first % 100 <= 1 + 3 * (span / size - 1)
    is_long = size > _LONGEST_SCALE or first > 10_000
    return bool(starts_a_count or is_long or _COUNTER.search(str(name)))
