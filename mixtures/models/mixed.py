"""A mixture for a raw table, with a family for each column."""

from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import Any

from sklearn.base import clone

from mixtures.families import FAMILIES, Categorical, Family, Gaussian
from mixtures.models.products import Layout, ProductMixture
from pgm.core.errors import PGMError, check_choice, listing
from pgm.core.labels import sort_key
from pgm.core.types import Name
from pgm.data.column import Unknown
from pgm.data.estimator import Rows
from pgm.data.table import Table
from pgm.estimators import RawTableEstimator, parametrized
from pgm.factors.tabular import CPD
from pgm.models.bayesian import BayesianNetwork


@parametrized
class Mixture(ProductMixture, RawTableEstimator):
    """Clusters a table as it is: numbers are jointly Gaussian, labels categorical, gaps summed out.

    Parameters
    ----------
    families
        A name in `mixtures.families.FAMILIES` or a `Family`, for every column or in a dict by
        column.

    Attributes
    ----------
    columns_
        What each column was taken for, as by `pgm.learn`.
    weights_, labels_
        Each component's share, and the most probable one for each training row.
    converged_, n_iter_, trace_
        Whether EM settled, its iterations, and its objective after each.

    >>> rows = {"visits": [0, 1, 0, 1, 30, 28, 33, None], "plan": list("aaaabbbb")}
    >>> model = Mixture(2, families={"visits": "poisson"}).fit(rows)
    >>> sorted(model.profile().loc["visits", "mean"].round(1))
    [0.5, 30.3]
    """

    _: KW_ONLY
    families: Any = None
    unknown: Unknown = "error"

    def to_network(self, cluster: Name = "cluster") -> BayesianNetwork:
        """The same distribution as a network. Every column must be categorical.

        Parameters
        ----------
        cluster
            The name of the new variable that is the parent of every column.
        """
        self._check_fitted()
        cpds = [CPD(cluster, range(len(self.weights_)), self.weights_)]
        for family, parameters in self._fitted():
            if not isinstance(family, Categorical):
                raise PGMError(
                    f"Only a categorical mixture converts to a network, and {listing(family.names)}"
                    ' are not categorical. Make them "binned" or "states" with types=.'
                )
            for column, table in zip(family.columns, family.tables(parameters), strict=True):
                cpds.append(CPD(column.name, column.states, table, parents=[cluster]))
        return BayesianNetwork(cpds, columns=self.columns_)

    def _lay_out(self, rows: Rows) -> tuple[Table, Layout]:
        chosen = {} if self.families is None else self.families
        if not isinstance(chosen, Mapping):
            chosen = dict.fromkeys(self._column_names(), chosen)
        types = {
            name: "states" if self._family(choice).takes_labels else "continuous"
            for name, choice in chosen.items()
        }
        types |= self.types or {}
        table = self._prepare(rows, kind="mixed", types=types, missing=self.missing)
        groups: dict[Any, list[Name]] = {}
        for column in sorted(table.columns, key=lambda column: sort_key(column.name)):
            choice = chosen.get(column.name, "categorical" if column.is_discrete else "gaussian")
            if self._family(choice).takes_labels != column.is_discrete:
                raise PGMError(f"{column.name!r} is {column.kind}, so it cannot be {choice!r}.")
            groups.setdefault(choice, []).append(column.name)
        return table, [(self._family(choice), names) for choice, names in groups.items()]

    def _family(self, choice: Any) -> Family:
        if isinstance(choice, Family):
            return clone(choice)
        check_choice("family", choice, FAMILIES)
        return Gaussian(self.covariance_type) if choice == "gaussian" else FAMILIES[choice]()
