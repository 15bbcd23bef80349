"""The continuous part of a network as flat arrays."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np

from pgm.core.regression import Moments
from pgm.core.types import Array
from pgm.inference.discrete.flat_model import FlatModel, starts_of
from pgm.inference.gaussian.layouts import Linear


class LinearModel:
    """Regressions on top of a discrete model. It never changes, so threads can share it.

    Each has a family (discrete parents, continuous ones, itself), and a row of parameters for each
    setting of the discrete parents: the intercept, the slopes and the variance. The last few may be
    links.
    """

    def __init__(
        self,
        discrete: FlatModel,
        families: Sequence[Sequence[int]],
        parameters: Sequence[Array],
        n_links: int = 0,
    ) -> None:
        self.first = first = len(discrete.sizes)
        self.families, self.n_links = families, n_links
        self.switches = [[parent for parent in own if parent < first] for own in families]
        self.all_switches = frozenset().union(*self.switches)
        self.shapes = [tuple(discrete.sizes[parent] for parent in own) for own in self.switches]
        self.has_atoms = any(not own[:, -1].all() for own in parameters)
        self.informative = self._informative(parameters)
        self._widths = [own.shape[1] - 1 for own in parameters]
        sizes = (len(own) * record_size(own.shape[1] - 1) for own in parameters)
        family_start = starts_of([0] * first + [len(own) for own in families])
        self.linear = Linear(
            first=first,
            end=first + len(families),
            first_link=first + len(families) - n_links,
            family_start=family_start,
            continuous_start=family_start[1:] - np.array([0] * first + self._widths, np.int64),
            family=np.concatenate(families).astype(np.int64),
            number_start=starts_of([0] * first + [own.size for own in parameters]),
            numbers=np.concatenate([own.ravel() for own in parameters]),
            record_start=starts_of([*[0] * first, *sizes]),
        )
        ends = np.repeat(np.add(self._widths, 1), [len(own) for own in parameters]).cumsum() - 1
        self.linear.numbers[ends] = np.sqrt(self.linear.numbers[ends])
        self._discrete, self._parameters = discrete, parameters

    @cached_property
    def flat(self) -> FlatModel:
        """The discrete model, with each continuous variable as one of a single state, always seen.

        Its table is the factor of the block that it leads, and is written anew for each row.
        """
        scopes = [[*own, self.first + place] for place, own in enumerate(self.switches)]
        arrays = [*self._discrete.arrays, *(np.ones((1,) * len(own)) for own in scopes)]
        sizes = [*self._discrete.sizes, *[1] * len(scopes)]
        return FlatModel(sizes, [*self._discrete.scopes, *scopes], arrays, directed=True)

    @cached_property
    def causes(self) -> list[int]:
        """The continuous variables that have children."""
        return sorted({parent for own in self.families for parent in own[:-1]} - self.all_switches)

    def log_densities(self, codes: Array, values: Array, target: int | None = None) -> Array:
        """Each row's, given its states, if no parent is a gap and there is no point mass or link.

        With a discrete target, they are by its state and by row, and of its children alone.
        """
        states, total = list(codes), np.zeros(values.shape[1])
        if target is not None:
            states[target] = np.arange(self._discrete.sizes[target])[:, None]
            total = np.zeros((len(states[target]), len(total)))
        for family, shape, rows in zip(self.families, self.shapes, self._parameters, strict=True):
            if target is not None and target not in family:
                continue
            setting: Any = 0
            for parent, size in zip(family, shape, strict=False):
                setting = setting * size + states[parent].astype(np.intp)
            residuals = values[family[-1] - self.first] - rows[:, 0][setting]
            for place, parent in enumerate(family[len(shape) : -1], 1):
                residuals -= rows[:, place][setting] * values[parent - self.first]
            residuals *= (rows[:, -1] ** -0.5)[setting]
            terms = np.square(residuals, out=residuals)
            terms += np.log(2 * np.pi * rows[:, -1])[setting]
            terms[..., np.flatnonzero(np.isnan(values[family[-1] - self.first]))] = 0
            total += terms
        return -0.5 * total

    def statistics(self, records: Array) -> list[Moments]:
        """Each family's moments, from the records that `moments.add_expected` keeps."""
        parts = np.split(records, self.linear.record_start[self.first + 1 : -1])
        return [
            as_moments(own.reshape(*shape, -1), width)
            for own, shape, width in zip(parts, self.shapes, self._widths, strict=True)
        ]

    def _informative(self, parameters: Sequence[Array]) -> frozenset[int]:
        """The variables whose values can say something about a discrete one, or be impossible."""
        if not (self.all_switches or self.has_atoms):
            return frozenset()
        links = nx.empty_graph(range(self.first, self.first + len(self.families)))
        links.add_edges_from((v, own[-1]) for own in self.families for v in own if v >= self.first)
        members = zip(links, self.switches, parameters, strict=True)
        telling = {own for own, switches, rows in members if switches or not rows[:, -1].all()}
        return frozenset().union(*(own for own in nx.connected_components(links) if own & telling))


def record_size(width: int) -> int:
    """The length of a record of this many variables: a weight, the means, and the products."""
    return 1 + width + width**2


def as_moments(records: Array, width: int) -> Moments:
    """The records along the last axis."""
    products = records[..., 1 + width :].reshape(*records.shape[:-1], width, width)
    return Moments(records[..., 0], records[..., 1 : 1 + width], products)
