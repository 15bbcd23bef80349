"""Mini-buckets laid out for the kernels that give their variables states, one after another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgm.core.jit.pointers import Floats, Ints, Shared, opener
from pgm.inference.discrete.flat_model import starts_of, strides_of
from pgm.inference.sampling.mini_buckets import MiniBuckets


class Steps(NamedTuple):
    """A `MiniBuckets`, flat. Step i draws a variable from the sum of its tables."""

    n_steps: int
    explored_share: float
    log_scale: float
    variables: Ints
    sizes: Ints
    table_start: Ints
    scope_start: Ints
    scope: Ints  # each table's variables; the one to be drawn comes first
    strides: Ints
    value_start: Ints
    values: Floats


steps_at = opener(Steps)


def steps_of(
    buckets: MiniBuckets, variables: Sequence[int], explored_share: float = 0.0
) -> Shared[Steps]:
    """A step for each of these variables, whose tables must mention only earlier ones."""
    parts = [part for variable in variables for part in buckets.buckets[variable]]
    tables, scopes = [buckets.table(at) for at in parts], [buckets.scopes[at] for at in parts]
    return Shared(
        Steps(
            n_steps=len(variables),
            explored_share=explored_share,
            log_scale=buckets.log_scale,
            variables=np.array(variables),
            sizes=np.array([buckets.sizes[variable] for variable in variables]),
            table_start=starts_of([len(buckets.buckets[variable]) for variable in variables]),
            scope_start=starts_of([len(scope) for scope in scopes]),
            scope=np.array([variable for scope in scopes for variable in scope]),
            strides=np.array([stride for table in tables for stride in strides_of(table)]),
            value_start=starts_of([table.size for table in tables]),
            values=np.concatenate([np.empty(0), *(table.ravel() for table in tables)]),
        )
    )
