"""The title that an editor shows for a node. Its column keeps it, so the report shows it."""

from pgm.data.column import Column

_PREFIX = "Title: "


def reason_for(title: str) -> str:
    """The `reason` of a column that has this title."""
    return _PREFIX + " ".join(title.split())


def title_of(column: Column) -> str:
    """The title that a column was loaded with, or else its name."""
    is_titled = column.reason.startswith(_PREFIX)
    return column.reason.removeprefix(_PREFIX) if is_titled else str(column.name)
