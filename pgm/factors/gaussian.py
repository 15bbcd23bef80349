"""The distribution of a continuous variable: linear in its parents, with Gaussian noise."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError
from pgm.core.labels import as_names, plain
from pgm.core.regression import Moments
from pgm.core.types import Array, Name
from pgm.factors.conditional import Conditional, StatesByName
from pgm.factors.settings import (
    ParentStates,
    by_setting,
    check_parents,
    frozen_entries,
    frozen_floats,
    require_table,
    settings_index,
)


@dataclass(frozen=True, eq=False)
class MomentFit(Moments):
    """What a fitted regression rests on, for each setting of the discrete parents.

    The trailing axes run over the continuous parents and then the child.
    """

    method: str = "bayes"
    complete: Array | None = None  # after EM: the part of `counts` from rows with the whole family


class GaussianCPD(Conditional):
    """name = intercept + sum of coefficient * parent + Gaussian noise of the given variance.

    With `discrete_parents`, each number may instead be given per setting of them, in any form
    that `CPD` takes. In a network each has one axis per discrete parent.

    >>> GaussianCPD("Weight", intercept=-80, coefficients={"Height": 0.9}, variance=64)
    GaussianCPD(Weight | Height)
    """

    discrete_parents: tuple[Name, ...]
    continuous_parents: tuple[Name, ...]
    parent_states: ParentStates | None  # of the discrete parents; known once in a network
    fit: MomentFit | None
    _terms: tuple[Any, ...]  # the intercept, each coefficient, the variance

    def __init__(
        self,
        name: Name,
        intercept: Any = 0.0,
        coefficients: Mapping[Name, Any] | None = None,
        variance: Any = 1.0,
        discrete_parents: Iterable[Name] = (),
        *,
        fit: MomentFit | None = None,
    ) -> None:
        name, discrete, coefficients = plain(name), as_names(discrete_parents), coefficients or {}
        parents = check_parents(name, [*discrete, *coefficients])
        given = (intercept, *coefficients.values(), variance)
        terms = tuple(frozen_entries(name, term) for term in given)
        variances = list(terms[-1].values()) if isinstance(terms[-1], dict) else terms[-1]
        if np.min(variances) < 0:
            raise PGMError(f"The variance of {name!r} is negative.")
        vars(self).update(
            name=name,
            parents=parents,
            discrete_parents=parents[: len(discrete)],
            continuous_parents=parents[len(discrete) :],
            parent_states=None,
            fit=fit,
            _terms=terms,
        )

    @property
    def intercept(self) -> Any:
        """A number, or an array with one axis per discrete parent."""
        return _shown(self._terms[0])

    @property
    def coefficients(self) -> dict[Name, Any]:
        """For each continuous parent, its coefficient in the form of `intercept`."""
        return dict(zip(self.continuous_parents, map(_shown, self._terms[1:-1]), strict=True))

    @property
    def variance(self) -> Any:
        """The variance of the noise, in the form of `intercept`."""
        return _shown(self._terms[-1])

    @property
    def parameters(self) -> Array:
        """One row per discrete parent setting: the intercept, the coefficients, the variance."""
        if self.discrete_parents and self.parent_states is None:
            raise PGMError(f"Put {self.name!r} in a network first: its parents order the rows.")
        return np.stack([term.ravel() for term in self._terms], axis=1)

    @property
    def n_parameters(self) -> int:
        return self.parameters.size

    def with_variance(self, variance: Array) -> Self:
        """This distribution with other noise, given in the form that `variance` has."""
        return self._with(_terms=(*self._terms[:-1], frozen_floats(self.name, variance)), fit=None)

    def bound(self, states: StatesByName) -> Self:
        for parent in self.parents:
            if (parent in states) != (parent in self.discrete_parents):
                kind, place = (
                    ("discrete", "discrete_parents")
                    if parent in states
                    else ("continuous", "coefficients")
                )
                raise PGMError(f"{parent!r} is {kind}, so {self.name!r} must list it in {place}.")
        parent_states = tuple(states[parent] for parent in self.discrete_parents)
        if parent_states == self.parent_states:
            return self
        terms, fit = self._terms, self.fit
        if self.parent_states is not None:
            index = settings_index(self.discrete_parents, self.parent_states)
            terms, fit = tuple(dict(zip(index, term.flat, strict=True)) for term in terms), None
        sizes = tuple(map(len, parent_states))
        require_table(self.name, (*sizes, len(terms)))
        laid_out = tuple(
            by_setting(self.name, term, self.discrete_parents, parent_states, ())
            if isinstance(term, dict) or term.ndim
            else frozen_floats(self.name, np.full(sizes, term))
            for term in terms
        )
        return self._with(_terms=laid_out, parent_states=parent_states, fit=fit)

    def renamed(self, names: Mapping[Name, Name]) -> Self:
        parents = tuple(names.get(parent, parent) for parent in self.parents)
        return self._with(
            name=names.get(self.name, self.name),
            parents=parents,
            discrete_parents=parents[: len(self.discrete_parents)],
            continuous_parents=parents[len(self.discrete_parents) :],
        )

    def to_frame(self) -> pd.DataFrame:
        """The intercept, coefficients and variance, with a row per discrete parent setting."""
        columns = pd.Index(["intercept", *self.continuous_parents, "variance"], name=self.name)
        rows = self.parameters
        index = settings_index(self.discrete_parents, self.parent_states or ())
        return pd.DataFrame(rows, index, columns)

    def _content(self) -> tuple[Any, ...]:
        numbers = [
            term if isinstance(term, dict) else term.ravel().tolist() for term in self._terms
        ]
        return self.name, self.discrete_parents, self.continuous_parents, numbers


def _shown(term: Any) -> Any:
    return float(term) if isinstance(term, np.ndarray) and term.ndim == 0 else term
