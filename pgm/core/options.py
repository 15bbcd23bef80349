"""Parameters that many public names share: described once, and shown by `help()` on each."""

import functools
import inspect
import re
import textwrap
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any, NamedTuple, TypeVar, cast, get_args

from pgm.core.errors import check_choice

Public = TypeVar("Public", bound=Callable[..., Any])

_COMMON = {
    "n_jobs": "The number of threads. None uses every core. The result does not depend on it.",
    "random_state": "A seed or a numpy generator. None draws differently each time.",
    "ax": "The matplotlib Axes to draw on. None makes a new figure.",
}
_HEADING = "Parameters\n----------\n"
_NEXT_SECTION = re.compile(r"\n\n(?=\w[\w ]*\n-{3,}\n|>>> )|\Z")


class Option(NamedTuple):
    """Annotates a key of a TypedDict of options, as in `Annotated[int, Option(1, "Starts.")]`."""

    default: Any
    meaning: str = ""


def documented(
    *glossaries: Mapping[str, str], passes_on: bool = False
) -> Callable[[Public], Public]:
    """Complete the Parameters section of a function or class from glossaries of names.

    `**options: Unpack[Keys]` is shown as one keyword for each key. Any other keyword is refused,
    unless the function `passes_on` those that it does not know.
    """

    def decorate(public: Public) -> Public:
        meanings = functools.reduce(lambda a, b: {**a, **b}, glossaries, dict(_COMMON))
        signature = inspect.signature(public)
        parameters = dict(signature.parameters)
        rest = next((own for own in parameters.values() if own.kind is own.VAR_KEYWORD), None)
        if rest is not None and get_args(rest.annotation):
            del parameters[rest.name]
            for name, hint in get_args(rest.annotation)[0].__annotations__.items():
                kind, option = get_args(hint)
                keyword = Parameter(name, Parameter.KEYWORD_ONLY, default=option.default)
                parameters.setdefault(name, keyword.replace(annotation=kind))
                meanings[name] = option.meaning or meanings.get(name, "")
            if passes_on:
                parameters[rest.name] = rest.replace(annotation=Any)
            else:
                public = _refusing_others(public, parameters)
            cast(Any, public).__signature__ = signature.replace(parameters=[*parameters.values()])
        if public.__doc__:
            public.__doc__ = _completed(inspect.cleandoc(public.__doc__), parameters, meanings)
        return public

    return decorate


def options_for(keys: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the TypedDict `keys` lists."""
    return {name: value for name, value in options.items() if name in keys.__annotations__}


def _refusing_others(function: Public, parameters: Mapping[str, Parameter]) -> Public:
    @functools.wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for name in sorted(keywords.keys() - parameters.keys()):
            check_choice("option", name, parameters)
        return function(*arguments, **keywords)

    return cast(Public, checked)


def _completed(text: str, parameters: Mapping[str, Parameter], meanings: Mapping[str, str]) -> str:
    """The docstring with an entry for each parameter, in the order of the signature."""
    before, _, rest = text.partition(f"\n\n{_HEADING}")
    if rest:
        section, after = _NEXT_SECTION.split(rest, maxsplit=1)
    else:
        section, (before, after) = "", _NEXT_SECTION.split(text, maxsplit=1)
    written = {
        name.lstrip("*"): entry
        for entry in re.split(r"\n(?=\S)", section)
        for name in entry.partition("\n")[0].partition(" :")[0].split(", ")
    }
    entries = {
        written.get(name) or f"{name}\n{_indented(meanings[name])}": None
        for name in parameters
        if name in written or meanings.get(name)
    }
    listed = _HEADING + "\n".join(entries) if entries else ""
    return "\n\n".join(filter(None, (before, listed, after)))


@functools.cache
def _indented(meaning: str) -> str:
    return textwrap.fill(meaning, 92, initial_indent="    ", subsequent_indent="    ")
