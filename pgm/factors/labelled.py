"""Reading a CPD's numbers from pandas objects and dicts by their labels, never by position."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, listing, unknown
from pgm.core.labels import label_key, plain
from pgm.core.types import Label, Name

States = Sequence[Label]


class Numbered(dict[Any, Any]):
    """Entries under pandas' default 0, 1, 2: labels if they are the states, and else positions."""

    def are_labels(self, parent_states: Sequence[States]) -> bool:
        """Whether the numbers on each axis are its parent's states."""
        axes = zip(*(key if isinstance(key, tuple) else (key,) for key in self), strict=True)
        ours, theirs = (
            [set(map(label_key, own)) for own in all_] for all_ in (axes, parent_states)
        )
        return ours == theirs


def without_pandas(name: Name, values: Any, parents: Sequence[Name], states: States = ()) -> Any:
    """The values as arrays, lists or a dict by parent setting, each row in the order of `states`.

    >>> without_pandas("D", pd.Series({"yes": 0.01, "no": 0.99}), (), ("no", "yes"))
    [0.99, 0.01]
    """
    if isinstance(values, pd.DataFrame):
        values = _long_form(name, values, parents, states)
    if isinstance(values, pd.Series) and values.index.nlevels == 1:
        values = values.set_axis(values.index.get_level_values(0))  # as `value_counts` nests it
    if isinstance(values, pd.Series) and values.index.nlevels > 1 and (states or len(parents) > 1):
        if not states:
            return _by_setting(name, values.index, values.to_numpy(), parents)
        level = values.index.names.index(name) if name in values.index.names else -1
        values = values.unstack(level, fill_value=0)
    if isinstance(values, pd.DataFrame):
        return _from_frame(name, values, parents, states)
    if isinstance(values, pd.Series) and parents and not states:
        return _by_setting(name, values.index, values.to_numpy(), parents)
    if isinstance(values, Mapping) and (parents or not states or () in values):
        rows = {key: _rows(name, row, states) for key, row in values.items()}
        return Numbered(rows) if isinstance(values, Numbered) else rows
    return _rows(name, values, states)


def _rows(name: Name, values: Any, states: States) -> Any:
    if states and isinstance(values, pd.Series | Mapping):
        labels, numbers = list(values.keys()), [number for _, number in values.items()]
        if _is_unlabelled(getattr(values, "index", None), states):
            return numbers
        return [0 if at is None else numbers[at] for at in _places(name, labels, states)]
    is_nested = isinstance(values, list | tuple) and values and not isinstance(values[0], float)
    return [_rows(name, row, states) for row in values] if is_nested and states else values


def _long_form(name: Name, frame: pd.DataFrame, parents: Sequence[Name], states: States) -> Any:
    """The frame with an entry to a row, unless an axis of its own may hold the states."""
    levels = [*frame.index.names, *frame.columns.names]
    if frame.shape[1] == 1 and frame.index.nlevels == len(parents) + bool(states):
        return frame.iloc[:, 0] if len(states) != 1 else frame
    if states and not (len(levels) > 2 and set(levels) == {name, *parents}):
        return frame
    if all(map(_is_numbered, frame.axes)):
        return Numbered(np.ndenumerate(frame.to_numpy()))
    return frame.stack(list(range(frame.columns.nlevels)), future_stack=True).dropna()


def _from_frame(name: Name, frame: pd.DataFrame, parents: Sequence[Name], states: States) -> Any:
    known = set(map(label_key, states))
    fits = [known.issuperset(map(label_key, axis)) for axis in frame.axes]
    is_turned = frame.index.name == name or not set(frame.columns.names).isdisjoint(parents)
    if is_turned or (fits == [True, False] and not _is_numbered(frame.index)):
        frame = frame.T
    rows = frame.to_numpy()
    if not _is_unlabelled(frame.columns, states):
        places = _places(name, list(frame.columns), states)
        rows = rows[:, [at or 0 for at in places]] * [at is not None for at in places]
    return _by_setting(name, frame.index, rows, parents) if parents else rows.squeeze()


def _by_setting(name: Name, index: pd.Index, rows: Any, parents: Sequence[Name]) -> dict[Any, Any]:
    if not index.is_unique:
        raise PGMError(f"The values of {name!r} repeat {plain(index[index.duplicated()][0])!r}.")
    if index.nlevels > 1 and not set(index.names).isdisjoint(parents):
        if set(index.names) != set(parents):
            raise PGMError(
                f"The values of {name!r} are by {listing(index.names)}, not {listing(parents)}."
            )
        index = index.reorder_levels([index.names.index(parent) for parent in parents])
    return (Numbered if _is_numbered(index) else dict)(zip(index.tolist(), rows, strict=True))


def _places(name: Name, labels: list[Label], states: States) -> list[int | None]:
    """Where each state is among the labels. `value_counts` leaves out those that have no rows."""
    places = {label_key(label): at for at, label in enumerate(labels)}
    known = set(map(label_key, states))
    for _, label in (key for key in places if key not in known):
        raise unknown("state", plain(label), states, f"in the values of {name!r}")
    if len(places) < len(labels):
        raise PGMError(f"The values of {name!r} repeat a state: {listing(labels)}.")
    return [places.get(label_key(state)) for state in states]


def _is_numbered(index: Any) -> bool:
    is_default = isinstance(index, pd.RangeIndex) and index.name is None
    return is_default and (index.start, index.step) == (0, 1)


def _is_unlabelled(index: Any, states: States) -> bool:
    return _is_numbered(index) and not set(map(label_key, index)) <= set(map(label_key, states))
