"""Variables and findings, as they are typed on the command line."""

from collections.abc import Iterable
from typing import Any

import click

from pgm.cli.options import Command
from pgm.core.errors import PGMError, unknown


def finding_options(command: Command) -> Command:
    """Add --given and --do."""
    given = "A finding. Repeat a name to mean any of several states."
    for name, meaning in (("--do", "An intervention. Repeatable."), ("--given", given)):
        command = click.option(name, multiple=True, metavar="NAME=VALUE", help=meaning)(command)
    return command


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
