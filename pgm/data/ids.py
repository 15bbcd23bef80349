"""Telling ids, which name rows or subjects, from labels and measurements."""

import re

import numpy as np

from pgm.core.types import Array, Name
from pgm.data.slips import words_of

_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_])|[a-z](Id|ID)$")
_SUBJECT = re.compile(
    r"(?i)(subj|subject|patient|participant|respondent|person)[\W_]?(id|no|nr|number)?"
    r"|(customer|client|user|member|student|employee|child|household)[\W_]?id"
)
_COUNTER = re.compile(r"(?i)(^|[\W_])(row|index|no|nr|number|serial|unnamed)|#")
_MEASURE = re.compile(
    r"(age|year|yr|month|week|day|hour|minute|time|dose|temperature|height|weight|score|percent)s?"
)
_FEW_IDS = 20
# With this many rows each, there is something to learn about each school, patient or `id`.
_GROUP_ROWS, _SUBJECT_ROWS, _ID_ROWS = 10, 20, 100
_LONGEST_SCALE = 120


def is_named_id(name: Name) -> bool:
    """Whether the name says that the values are labels, even if they are numbers."""
    return _ID.search(str(name)) is not None


def names_subjects(name: Name, distinct: Array, n_rows: float) -> bool:
    """Whether the column says whose row each is, in a table with several rows for each."""
    if len(distinct) <= _FEW_IDS:
        return False
    each, text = n_rows / len(distinct), str(name).casefold()
    if text == "subject" and not any(re.search(r"\d", str(own)) for own in distinct):
        return False  # These are taught at school.
    if text == "id" or _SUBJECT.fullmatch(text):
        return each < (_ID_ROWS if text == "id" else _SUBJECT_ROWS)
    return is_named_id(name) and each < _GROUP_ROWS


def numbers_rows(name: Name, numbers: Array) -> bool:
    """Whether whole numbers that do not repeat are a count of the rows, and not ages or years."""
    size, first, span = len(numbers), numbers.min(), np.ptp(numbers) + 1
    is_dense = span == size or (size >= 30 and span <= 3 * size)
    if not is_dense or any(map(_MEASURE.fullmatch, words_of(name))):
        return False
    if _COUNTER.search(str(name)):
        return True
    are_years = first >= 1800 and first + span <= 2040
    starts_a_count = first >= 0 and first % 100 <= 1 + 3 * (span / size - 1)
    is_long = size > _LONGEST_SCALE or first > 10_000
    return bool((starts_a_count or is_long) and not are_years)
