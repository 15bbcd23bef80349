"""The distribution of a continuous variable: linear in its parents, with Gaussian noise."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, listing
from pgm.core.labels import as_names, plain
from pgm.core.regression import Moments
from pgm.core.types import Array, Name
from pgm.data.table import Table
from pgm.factors import gaussian_fit
from pgm.factors.conditional import Conditional, Fields, StatesByName, interface
from pgm.factors.gaussian_fit import Borrowing, MomentFit, choose_borrowing, regression
from pgm.factors.settings import (
    by_setting,
    check_parents,
    frozen_entries,
    frozen_floats,
    rearranger,
    require_table,
    settings_index,
)

_TRACE_OF_A_ROW = 0.01  # borrowed under EM, so that no Gaussian can collapse onto one row


@interface
class GaussianCPD(Conditional):
    """name = intercept + sum of coefficient * parent + Gaussian noise.

    Parameters
    ----------
    intercept
        The mean when the continuous parents are 0.
    coefficients
        A dict from each continuous parent to its slope.
    variance
        That of the noise. With 0, the parents fix the variable.
    discrete_parents
        With these, each number may instead be given per setting of them, in any form that `CPD`
        takes. In a network each has one axis per discrete parent.

    >>> GaussianCPD("Weight", intercept=-80, coefficients={"Height": 0.9}, variance=64)
    GaussianCPD(Weight | Height)
    """

    tag, fit_type = "gaussian", MomentFit
    _borrowing: Borrowing  # what the estimate used, which EM holds fixed
    _terms: tuple[Any, ...]  # the intercept, each coefficient, the variance

    def __init__(
        self,
        name: Name,
        intercept: Any = 0.0,
        coefficients: Mapping[Name, Any] | None = None,
        variance: Any = 1.0,
        discrete_parents: Iterable[Name] = (),
    ) -> None:
        name, discrete = plain(name), as_names(discrete_parents)
        coefficients = {} if coefficients is None else coefficients
        if not hasattr(coefficients, "items"):
            raise PGMError(f"{name!r} needs a dict from each continuous parent to its coefficient.")
        coefficients = dict(coefficients.items())
        parents = check_parents(name, [*discrete, *coefficients])
        given = (intercept, *coefficients.values(), variance)
        terms = tuple(frozen_entries(name, term, discrete) for term in given)
        variances = list(terms[-1].values()) if isinstance(terms[-1], dict) else terms[-1]
        if np.min(variances) < 0:
            raise PGMError(f"The variance of {name!r} is negative.")
        continuous = parents[len(discrete) :]
        vars(self).update(name=name, parents=parents, continuous_parents=continuous, _terms=terms)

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
        self._layout()
        return np.stack([term.ravel() for term in self._terms], axis=1)

    @property
    def n_parameters(self) -> int:
        return self.parameters.size

    def bound(self, variables: StatesByName) -> Self:
        discrete = self.discrete_parents
        for parent in self.parents:
            if (is_discrete := bool(variables.get(parent))) != (parent in discrete):
                kind = "discrete" if is_discrete else "continuous"
                place = "discrete_parents" if is_discrete else "coefficients"
                raise PGMError(f"{parent!r} is {kind}, so {self.name!r} must list it in {place}.")
        layout = tuple(variables[parent] for parent in discrete)
        if layout == self.parent_states:
            return self
        if self.parent_states is not None:
            moved = rearranger(self.name, discrete, self.parent_states, layout)
            terms = tuple(map(moved, self._terms))
            return self._with(_terms=terms, parent_states=layout, fit=moved(self.fit))
        sizes = tuple(map(len, layout))
        require_table(self.name, (*sizes, len(self._terms)))
        terms = tuple(
            by_setting(self.name, term, discrete, layout, ())
            if isinstance(term, dict) or term.ndim
            else frozen_floats(self.name, np.full(sizes, term))
            for term in self._terms
        )
        return self._with(_terms=terms, parent_states=layout)

    def to_frame(self) -> pd.DataFrame:
        """The intercept, coefficients and variance, with a row per discrete parent setting."""
        columns = pd.Index(["intercept", *self.continuous_parents, "variance"], name=self.name)
        index = settings_index(self.discrete_parents, self._layout())
        return pd.DataFrame(self.parameters, index, columns)

    def statistics(self, table: Table) -> Moments:
        names, sizes = (*self.continuous_parents, self.name), tuple(map(len, self._layout()))
        weights, settings = table.row_weights, np.zeros(table.n_rows, np.int64)
        for name in (*self.parents, self.name) if table.has_gaps else ():
            weights = np.where(table.gaps(table.position(name)), 0.0, weights)
        for name, size in zip(self.discrete_parents, sizes, strict=True):
            settings = settings * size + table.values[table.position(name)]
        values = np.array([table.values[table.position(name)] for name in names], np.float64)
        moments = Moments.of(values, weights, settings, sizes)
        if not np.isfinite(moments.scatters).all():
            raise PGMError(f"The values of {listing(names)} are too large to square. Rescale them.")
        return moments

    def fitted(self, statistics: Moments, method: str, prior: Any) -> Self:
        return self._estimate(statistics, choose_borrowing(statistics, method), method, None)

    def refitted(self, statistics: Moments, complete: Array | None) -> Self:
        method = self.fit.method
        return self._estimate(statistics, choose_borrowing(statistics, method), method, complete)

    def em_start(self, complete: Moments, guess: Moments, method: str, prior: Any) -> Self:
        is_thin = complete.counts.sum() < len(self.continuous_parents) + 1 + gaussian_fit.SPARE_ROWS
        moments = guess if is_thin else complete
        held = choose_borrowing(moments, method)
        if is_thin and method != "mle":
            held = replace(held, rows=np.maximum(held.rows, _TRACE_OF_A_ROW))
        start = self._estimate(moments, choose_borrowing(moments, "bayes"), method, complete.counts)
        return start._with(_borrowing=held)

    def with_numbers_of(self, other: Any) -> Self:
        return self._with_parameters(other.parameters)

    def as_prior(self, statistics: Moments) -> Self:
        return self.with_fit(MomentFit(**vars(statistics), method="mle"))

    def smoothed(self) -> Self:
        parameters = self.parameters
        parameters[parameters[:, -1] == 0, -1] = parameters[:, -1].max() or 1.0
        return self._with_parameters(parameters)

    def em_step(self, statistics: Moments) -> Self:
        return self._estimate(statistics, self._borrowing, self.fit.method, self.fit.complete)

    def log_likelihood(self, statistics: Moments) -> float:
        return gaussian_fit.log_likelihood(statistics, self.parameters)

    def log_prior(self, statistics: Moments) -> float:
        return gaussian_fit.log_borrowed(statistics, self._borrowing, self.parameters)

    def perturbed(self, rng: np.random.Generator) -> Self:
        parameters = regression(self.fit, self._borrowing)
        parameters[:, 0] += rng.normal(0, np.sqrt(parameters[:, -1]))
        return self._with_parameters(parameters)

    def posterior_draws(self, n: int, rng: np.random.Generator) -> Array:
        return gaussian_fit.draw_regressions(self.fit, self.parameters, n, rng)

    def fit_notes(self) -> list[str]:
        return gaussian_fit.regression_notes(self.fit, (*self.continuous_parents, self.name))

    def to_json(self) -> Fields:
        intercept, *slopes, variance = (term.tolist() for term in self._terms)
        return {"intercept": intercept, "coefficients": slopes, "variance": variance}

    @classmethod
    def from_json(cls, fields: Fields) -> Self:
        slopes = dict(zip(fields["continuous_parents"], fields["coefficients"], strict=True))
        numbers = fields["intercept"], slopes, fields["variance"]
        return cls(fields["name"], *numbers, fields["discrete_parents"])

    def _estimate(
        self, moments: Moments, borrowing: Borrowing, method: str, complete: Array | None
    ) -> Self:
        fit = MomentFit(moments.counts, moments.means, moments.scatters, method, complete)
        return self._with_parameters(regression(moments, borrowing), fit=fit, _borrowing=borrowing)

    def _with_parameters(self, parameters: Array, **fields: Any) -> Self:
        terms = parameters.T.reshape(-1, *map(len, self._layout()))
        return self._with(_terms=tuple(frozen_floats(self.name, own) for own in terms), **fields)

    def _content(self) -> tuple[Any, ...]:
        numbers = [
            term if isinstance(term, dict) else term.ravel().tolist() for term in self._terms
        ]
        return self.name, self.discrete_parents, self.continuous_parents, numbers


def blank_regression(name: Name, parents: Iterable[Name], variables: StatesByName) -> GaussianCPD:
    """A regression that waits to be fitted, once it is known that it can be."""
    discrete = [parent for parent in parents if variables[parent]]
    slopes = {parent: 0.0 for parent in parents if not variables[parent]}
    # The moments, and several times as much while they are solved.
    require_table(name, (*(len(variables[own]) for own in discrete), 6 * (len(slopes) + 2) ** 2))
    return GaussianCPD(name, 0.0, slopes, 1.0, discrete).bound(variables)


def _shown(term: Any) -> Any:
    return float(term) if isinstance(term, np.ndarray) and term.ndim == 0 else term
