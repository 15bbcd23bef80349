"""Names and states: how they are checked, matched and ordered."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError
from pgm.core.types import Label, Name


def plain(label: Any) -> Any:
    """A numpy number, bool or string as its Python equal."""
    return label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label


def label_key(label: Any) -> tuple[bool, Any]:
    """A dictionary key under which `True` and `1` differ, while `1` and `1.0` are the same."""
    return isinstance(label, bool | np.bool_), label


def sort_key(label: Any) -> tuple[str, Any]:
    """A total order on labels of mixed types, so that ties never fall to hash or column order."""
    if isinstance(label, int | float | np.number):
        return "", label
    return type(label).__name__, str(label)


def check_states(name: Name, states: Iterable[Label]) -> tuple[Label, ...]:
    """The states of a variable as a tuple of distinct plain labels."""
    if isinstance(states, str | set | frozenset) or not isinstance(states, Iterable):
        raise PGMError(f"The states of {name!r} must be a list of labels, not {states!r}.")
    labels = tuple(map(plain, states))
    if not labels:
        raise PGMError(f"{name!r} needs at least one state.")
    seen: dict[Label, Label] = {}
    for label in labels:
        if label is None or label != label:
            raise PGMError(f"{name!r} has the state {label!r}, which stands for a gap. Rename it.")
        if label in seen:
            raise PGMError(
                f"{name!r} has the states {seen[label]!r} and {label!r}, which are equal in "
                "Python. Rename one."
            )
        seen[label] = label
    return labels


def as_names(names: Any) -> list[Name]:
    """One name, or any collection of names, as a list. A tuple counts as a collection."""
    if isinstance(names, set | frozenset):
        return sorted(names, key=sort_key)
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [plain(names)]
    return [plain(name) for name in names]


def by_row(what: str, values: Any, index: pd.Index) -> Any:
    """Values for some rows: a labelled pandas object in the order of `index`, others as they are.

    >>> by_row("weights", pd.Series({"b": 2, "a": 1}), pd.Index(["a", "b"])).tolist()
    [1, 2]
    """
    if not isinstance(values, pd.Series | pd.DataFrame) or values.index.equals(index):
        return values
    places = values.index.get_indexer(index) if values.index.is_unique else None
    if places is None or (places < 0).any():
        fault = "repeats labels" if places is None else f"lacks {plain(index[places.argmin()])!r}"
        raise PGMError(
            f"The index of the {what} {fault}, so it cannot be matched with that of the rows. To "
            "pair them by position, pass .to_numpy()."
        )
    return values.take(places)
