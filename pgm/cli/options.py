"""Options that several commands share, and the way from their text to values."""

import functools
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

import pgm
from pgm.core.errors import PGMError, check_choice, unknown
from pgm.core.files import atomic_path

Command = Callable[..., Any]

_EXAMPLES = ("asia", "cancer", "earthquake", "sprinkler")
_FILE_OPTIONS = {
    "encoding": (str, "The text encoding, such as cp1252."),
    "separator": (str, "The character between cells."),
    "decimal": (str, "The decimal mark."),
    "header": (click.IntRange(0), "The line with the column names, or 0 if there is none."),
    "sheet": (str, "The sheet of a workbook."),
}

seed = click.option("--seed", type=click.IntRange(0), default=0, help="Seeds random choices.")
rows_output = click.option(
    "-o", "--output", metavar="FILE", help="A .csv, .tsv or .parquet file. Default: print CSV."
)


def table_argument(command: Command) -> Command:
    """Add TABLE and the options for reading it. The command gets `table` and `missing`."""

    @functools.wraps(command)
    def with_file(table: str, missing: tuple[str, ...], **options: Any) -> None:
        reading = {name: options.pop(name) for name in _FILE_OPTIONS}
        if reading["header"] == 0:
            reading["header"] = False
        if reading["separator"] == r"\t":
            reading["separator"] = "\t"
        command(table=pgm.TableFile(table, **reading), missing=list(missing) or None, **options)

    decorated: Command = with_file
    for name, (kind, meaning) in _FILE_OPTIONS.items():
        decorated = click.option(f"--{name}", type=kind, help=meaning)(decorated)
    gaps = click.option("--missing", multiple=True, help="A value that means a gap. Repeatable.")
    return click.argument("table")(gaps(decorated))


def finding_options(command: Command) -> Command:
    """Add --given and --do."""
    given = "A finding. Repeat a name to mean any of several states."
    for name, meaning in (("--do", "An intervention. Repeatable."), ("--given", given)):
        command = click.option(name, multiple=True, metavar="NAME=VALUE", help=meaning)(command)
    return command


def open_network(source: str) -> Any:
    """A network from a file, or a built-in one by name."""
    if source in _EXAMPLES and not Path(source).is_file():
        return getattr(pgm.examples, source)()
    return pgm.load(source)


def name_in(network: Any, text: str) -> Any:
    """The column that `text` spells. Names need not be text: in a UAI file they are numbers."""
    names = {str(name): name for name in network.columns}
    if text not in names:
        raise unknown("variable", text, names)
    return text if text in network.columns else names[text]


def findings(network: Any, pairs: Iterable[str]) -> dict[Any, Any]:
    """NAME=VALUE texts as evidence. Either side may hold an equals sign itself."""
    values: dict[Any, list[Any]] = {}
    spellings = set(map(str, network.columns))
    for pair in pairs:
        splits = [place for place, character in enumerate(pair) if character == "="]
        if not splits:
            raise PGMError(f"Write a finding as NAME=VALUE, not {pair!r}.")
        split = next((place for place in splits if pair[:place] in spellings), splits[0])
        name = name_in(network, pair[:split])
        values.setdefault(name, []).append(network.columns[name].parse(pair[split + 1 :]))
    return {name: own[0] if len(own) == 1 else set(own) for name, own in values.items()}


def check_folder(path: str | None) -> None:
    """Refuse an output that cannot be written before the work, not after it."""
    if path is not None and not Path(path).expanduser().resolve().parent.is_dir():
        raise PGMError(f"Cannot save {path}: its folder does not exist.")


def put_rows(frame: Any, output: str | None) -> None:
    """Save the rows, or print them as CSV."""
    from pgm.data.io.write import write_csv, write_table

    if output is None:
        write_csv(frame, sys.stdout)
    else:
        write_table(frame, output)


def save_picture(draw: Callable[[], Any], path: str) -> None:
    """Save the figure of the Axes that `draw` returns, without opening a window."""
    import matplotlib

    check_choice("picture format", Path(path).suffix.lower(), (".png", ".svg", ".pdf"))
    matplotlib.use("agg")
    with atomic_path(path) as draft:
        draw().figure.savefig(draft, dpi=150)
