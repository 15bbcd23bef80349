"""What the writers share."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import networkx as nx

from pgm.core.errors import PGMError, TooLarge, listing
from pgm.core.memory import require_memory
from pgm.core.types import Name
from pgm.factors.discrete import DiscreteConditional
from pgm.formats.parsing.draft import BYTES_PER_NUMBER, MAX_PARENTS
from pgm.models.bayesian import BayesianNetwork
from pgm.models.markov import MarkovNetwork

Network = BayesianNetwork | MarkovNetwork

BYTES_PER_LETTER = 8  # of memory, while a file is parsed
_REMEDY = "Use .json, which keeps noisy nodes small, and other tables without their labels."


def require_readable(n_bytes: float) -> None:
    """Refuse to write a file that `load` would refuse for needing this much memory."""
    require_memory(n_bytes, "Reading the file back", _REMEDY)


def require_tables(cpds: Iterable[Any], *, labelled: bool = False) -> None:
    """Refuse, before spelling them out, tables that could not be read back.

    If they are `labelled`, each row names a state of each parent.
    """
    n_numbers, n_letters = 0, 0
    for cpd in (cpd for cpd in cpds if cpd.states):
        if len(cpd.parents) > MAX_PARENTS:
            raise TooLarge(
                f"{cpd.name!r} has {len(cpd.parents)} parents; a table can have {MAX_PARENTS}. "
                f"{_REMEDY}"
            )
        n_rows = math.prod(map(len, cpd.parent_states))
        n_numbers += n_rows * len(cpd.states)
        for states in cpd.parent_states if labelled else ():
            n_letters += n_rows // len(states) * sum(len(f"{state}, ") for state in states)
    require_readable(max(BYTES_PER_NUMBER * n_numbers, BYTES_PER_LETTER * n_letters))


def require_directed(network: Network, title: str) -> BayesianNetwork:
    """Refuse a Markov network."""
    if isinstance(network, MarkovNetwork):
        raise PGMError(
            f"{title} cannot hold the undirected factors of a Markov network. Use .json or .uai."
        )
    return network


def require_discrete(network: Network, title: str) -> BayesianNetwork:
    """Refuse all but a Bayesian network of discrete variables."""
    bn = require_directed(network, title)
    if continuous := bn.columns.continuous:
        has_tables = not any(own.states and own.continuous_parents for own in bn.cpds.values())
        raise PGMError(
            f"{title} would lose the continuous variables {listing(continuous)}. Use .json"
            f"{' or .net' if has_tables else ''}."
        )
    return bn


def numbers(values: Iterable[float], separator: str = " ") -> str:
    """Numbers with just enough digits to be read back exactly."""
    return separator.join(map(repr, values))


def rows(cpd: DiscreteConditional, separator: str = " ") -> list[str]:
    """The probabilities for each parent setting, last parent fastest."""
    return [numbers(row, separator) for row in cpd.values.reshape(-1, len(cpd.states)).tolist()]


def labelled_rows(
    cpd: DiscreteConditional, labels: Iterable[Iterable[Any]]
) -> Iterator[tuple[str, str]]:
    """Each setting of the parents' `labels` with its probabilities, both comma-separated.

    The first parent runs fastest, as in the published files, since some readers rely on it.
    """
    by_row = cpd.values.T.reshape(len(cpd.states), -1).T.tolist()
    settings = itertools.product(*reversed(list(labels)))
    for setting, row in zip(settings, by_row, strict=True):
        yield ", ".join(map(str, reversed(setting))), numbers(row, ", ")


def heading(cpd: Any, separator: str) -> str:
    """A variable and its parents, as in `( C | A, B )`."""
    return f"( {cpd.name} | {separator.join(cpd.parents)} )" if cpd.parents else f"( {cpd.name} )"


def positions(bn: BayesianNetwork) -> Mapping[Name, tuple[int, int]]:
    """A place for each node in an editor's window, with parents first and y downward."""
    return {
        name: (40 + 150 * column, 40 + 100 * row)
        for row, names in enumerate(nx.topological_generations(bn.graph))
        for column, name in enumerate(names)
    }
