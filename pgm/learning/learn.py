"""From a raw table to a network in one call."""

import functools
import importlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from pgm.core.errors import check_choice
from pgm.data.prepare import TableOptions, prepare
from pgm.data.table import Table
from pgm.graphs.dags import as_dag
from pgm.learning.parameters.fit import fit
from pgm.learning.search.problem import options_for
from pgm.learning.structure import Structure
from pgm.models.bayesian import BayesianNetwork

Learner = Callable[..., Structure]


class _Searches(Mapping[str, Learner]):
    """The structure learners by name. Each is imported when it is first asked for."""

    _MODULES: Mapping[str, str] = {
        "order_search": "search.order_search",
        "hill_climb": "search.hill_climb",
        "chow_liu": "search.chow_liu",
        "anneal": "search.simulated_annealing",
        "best_first": "search.best_first",
        "ges": "search.ges",
        "exact_search": "search.exact",
        "pc": "pc.pc",
        "mmhc": "pc.mmhc",
    }

    def __getitem__(self, name: str) -> Learner:
        return getattr(importlib.import_module(f"pgm.learning.{self._MODULES[name]}"), name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._MODULES)

    def __len__(self) -> int:
        return len(self._MODULES)


SEARCHES: Mapping[str, Learner] = _Searches()


def learner_of(search: str | Learner) -> Learner:
    """The search with this name, or a user's function made to take a prepared table."""
    if not callable(search):
        check_choice("search", search, SEARCHES)
        return SEARCHES[search]
    if str(getattr(search, "func", search).__module__).startswith("pgm.learning."):
        return search
    return functools.partial(_learn_from_frame, search)


def _learn_from_frame(search: Learner, table: Table, **options: Any) -> Any:
    if table.weights is not None:
        options["weights"] = table.weights
    return search(table.to_frame(), **options)


def learn(
    data: Any,
    *,
    search: str | Learner = "order_search",
    method: str = "bayes",
    prior: Any = None,
    **options: Any,
) -> BayesianNetwork:
    """Prepare a table, search for its graph and fit the parameters.

    `data` is a DataFrame or a path. `method` and `prior` go to `pgm.fit`. Options such as `kind`,
    `bins` and `weights` say how to read the table; the rest, such as `score`, `tiers` and
    `time_limit`, go to the search. The network's `report` says what was done.

    >>> import pgm
    >>> rows = pgm.examples.sprinkler().sample(5000, random_state=0)
    >>> int(pgm.compare(pgm.learn(rows), pgm.examples.sprinkler())["shd"])
    0
    """
    search = learner_of(search)
    reading = options_for(TableOptions, options)
    table = prepare(data, **reading)
    found = search(table, **{key: options[key] for key in options if key not in reading})
    if not isinstance(found, Structure):
        return fit(list(as_dag(found).edges), table, method, prior=prior)
    structure = found.nearest_dag()
    network = fit(structure, table, method, prior=prior, n_jobs=options.get("n_jobs"))
    fitted = network.provenance
    provenance = replace(
        fitted,
        search={**found.search, **structure.search, "best_score": structure.score},
        notes=tuple(dict.fromkeys((*fitted.notes, *found.notes, *structure.notes))),
        traces={"search": structure.trace.to_dict("list"), **fitted.traces},
    )
    columns = network.columns.values()
    return BayesianNetwork(network.cpds.values(), columns=columns, provenance=provenance)
