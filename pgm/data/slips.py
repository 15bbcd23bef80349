"""Headings that are probably a model's name for a column, mistyped."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from pgm.core.errors import PGMError
from pgm.core.types import Name

_WORD = re.compile(r"\d+|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|[^\w\s.\-]")
_LIKE_DIGITS = str.maketrans("OolI", "0011")


def refuse_slips(lacking: Iterable[Name], spare: Iterable[Name]) -> None:
    """Refuse a `spare` heading that looks like a name which the rows are `lacking`."""
    names = list(lacking)
    headings = list(spare) if names else []
    by_numbers, by_shape = defaultdict(list), {}
    for heading in headings:
        words = _words(heading)
        by_numbers[_numbers(words)].append((heading, words))
        by_shape[str(heading).translate(_LIKE_DIGITS)] = heading
    for name in names if headings else ():
        words, shape = _words(name), str(name).translate(_LIKE_DIGITS)
        alike = [heading for heading, own in by_numbers[_numbers(words)] if _is_slip(words, own)]
        for heading in alike or ([by_shape[shape]] if shape in by_shape else []):
            raise PGMError(
                f"The rows have a column {heading!r}, but the model's is {name!r}. Rename the "
                "column, or drop it."
            )


def _words(name: Name) -> list[str]:
    """A name's words and numbers, without case, accents, separators or leading zeros."""
    text = re.sub("[\u0300-\u036f\ufeff]", "", unicodedata.normalize("NFKD", str(name)))
    return [word.casefold().lstrip("0") or "0" for word in _WORD.findall(text)]


def _numbers(words: list[str]) -> tuple[str, ...]:
    return tuple(word for word in words if word.isdecimal())


def _is_slip(first: list[str], second: list[str]) -> bool:
    """Whether two names with the same numbers in them are one keystroke apart, at most."""
    short, long = sorted(("".join(first), "".join(second)), key=len)
    if short == long:
        return bool(short)
    if len(long) - len(short) > 1 or len(long) < 4:
        return False
    if all(len(word) <= 2 for word in set(first) ^ set(second)):  # as in score_a and score_b
        return False
    at = next((at for at, letter in enumerate(short) if letter != long[at]), len(short))
    if len(short) < len(long):  # The first letter makes another word: wage and age.
        return short[at:] == long[at + 1 :] and (at > 0 or len(short) > 4)
    is_swap = short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
    return is_swap or (at > 0 and short[at + 1 :] == long[at + 1 :])
