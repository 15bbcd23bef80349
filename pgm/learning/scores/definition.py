"""What a built-in score consists of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

from numpy.typing import ArrayLike

from pgm.core.jit.pointers import Floats, Ints
from pgm.core.types import Array


class Cells(NamedTuple):
    """The counts of a discrete family, of which empty ones may be left out.

    Each parent setting is a run of cells within a row of `counts`, and all rows have the same runs.
    """

    counts: Annotated[Floats, "rows", "cells"]
    starts: Annotated[Ints, "runs"]  # of each run, with the end of the last too
    keys: Annotated[Ints, "cells"]  # modulo `n_states`, each cell's state of the child
    n_states: int
    n_settings: float  # seen or not
    n_rows: float  # the table's total weight
    per_unit: float  # turns a count into its place in `logs`; 0 if counts are fractional
    logs: Floats  # count times log count, for the first `N_LOGS` counts


N_LOGS = 2**16


@dataclass(frozen=True)
class Definition:
    """A discrete family scores `formula(cells, constants)`, less `cost` per free parameter.

    The formula is compiled on first use. `cost` takes the number of rows, and `constants` takes
    that and the `parameters` by name.
    """

    formula: Callable[[Cells, Array], float]
    is_equivalent: bool  # DAGs of one equivalence class get the same score
    takes_continuous: bool = False  # A continuous child scores its log-likelihood, less the cost.
    cost: Callable[[float], float] = lambda n_rows: 0.0
    constants: Callable[..., ArrayLike] = lambda n_rows: ()
    parameters: Mapping[str, float] = field(default_factory=dict)  # with their defaults
