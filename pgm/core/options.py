"""Parameters that many public names share: described once, and shown by `help()` on each.

A module describes those that it owns in its docstring, as this one does.

Parameters
----------
n_jobs
    The number of threads. None uses every core. The result does not depend on it.
random_state
    A seed or a numpy generator. None draws differently each time.
ax
    The matplotlib Axes to draw on. None makes a new figure.
"""

import functools
import inspect
import re
import textwrap
from collections import ChainMap
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Annotated, Any, NamedTuple, TypeVar, cast, get_args, get_origin

from pgm.core.errors import check_choice

Public = TypeVar("Public", bound=Callable[..., Any])

_HEADING = "Parameters\n----------\n"
_NEXT_SECTION = re.compile(r"\n\n(?=\w[\w ]*\n-{3,}\n|>>> )|\n*\Z")


class Default(NamedTuple):
    """That of a key in a TypedDict of options, unless it is None: `Annotated[int, Default(1)]`."""

    value: Any


@functools.cache
def glossary(docstring: str | None) -> dict[str, str]:
    """What each name in a docstring's Parameters section means."""
    entries = (entry.partition("\n") for entry in _sections(docstring or "")[1])
    return {name: text for names, _, text in entries for name in re.findall(r"\w+", names)}


def documented(*glossaries: dict[str, str], passes_on: bool = False) -> Callable[[Public], Public]:
    """Complete the Parameters section of a function, or of a class and its public methods.

    Later glossaries come first. `**options: Unpack[Keys]` is shown as one keyword for each key. Any
    other keyword is refused, unless the function `passes_on` those that it does not know.
    """
    meanings = ChainMap(*reversed(glossaries), glossary(__doc__))

    def decorate(public: Public) -> Public:
        for name, method in vars(public).items() if inspect.isclass(public) else ():
            if inspect.isfunction(method) and method.__doc__ and not name.startswith("_"):
                decorate(cast(Public, method))
        signature = inspect.signature(public)
        parameters = dict(signature.parameters)
        rest = next((own for own in parameters.values() if own.kind is own.VAR_KEYWORD), None)
        if rest is not None and get_args(rest.annotation):
            del parameters[rest.name]
            for name, hint in get_args(rest.annotation)[0].__annotations__.items():
                kind, (default,) = (
                    get_args(hint) if get_origin(hint) is Annotated else (hint, [None])
                )
                keyword = Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=kind)
                parameters.setdefault(name, keyword)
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


def _sections(text: str) -> tuple[str, list[str], str]:
    """What comes before the entries for the parameters, those entries, and what comes after."""
    before, _, rest = text.partition(f"\n\n{_HEADING}")
    first, after = _NEXT_SECTION.split(rest or text, maxsplit=1)
    return (before, re.split(r"\n(?=\S)", first), after) if rest else (first, [], after)


def _completed(text: str, parameters: Mapping[str, Parameter], meanings: Mapping[str, str]) -> str:
    """The docstring with an entry for each parameter, in the order of the signature."""
    before, entries, after = _sections(text)
    written = {name: own for own in entries for name in re.findall(r"\w+", own.partition("\n")[0])}
    known = (name for name in parameters if name in written or name in meanings)
    listed = dict.fromkeys(
        written.get(name) or f"{name}\n{_indented(meanings[name])}" for name in known
    )
    return "\n\n".join(
        filter(None, (before, _HEADING + "\n".join(listed) if listed else "", after))
    )


@functools.cache
def _indented(meaning: str) -> str:
    return textwrap.indent(textwrap.fill(" ".join(meaning.split()), 88), "    ")
