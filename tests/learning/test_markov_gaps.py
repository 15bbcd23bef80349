"""`fit_markov` on rows with gaps, against EM on the whole joint table."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pgm

NAMES = list("ABCD")


def em_on_the_joint(codes, shape, cliques):
    """Each step spreads every row over the cells that it allows, then matches the cliques."""
    patterns, counts = np.unique(codes, axis=0, return_counts=True)
    cells = np.indices(shape).reshape(len(shape), -1).T
    allowed = ((patterns[:, None] == cells) | (patterns[:, None] < 0)).all(axis=-1)
    joint = np.full(shape, 1 / len(cells))
    for _ in range(300):
        spread = allowed * joint.ravel()
        target = (counts / spread.sum(axis=1) @ spread).reshape(shape) / len(codes)
        for clique in cliques:
            others = tuple(axis for axis, name in enumerate(NAMES) if name not in clique)
            joint *= target.sum(others, keepdims=True) / joint.sum(others, keepdims=True)
    return joint


@pytest.mark.parametrize("shape", [(2, 2, 2, 2), (2, 3, 4, 2)])
@pytest.mark.parametrize("cliques", ["AD DB BC", "DA DB DC", "AB BC CD DA", "CDA DCB"])
def test_gaps_are_fitted_by_maximum_likelihood(cliques, shape):
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.full(np.prod(shape), 3.0))
    codes = np.column_stack(np.unravel_index(rng.choice(len(chances), 1500, p=chances), shape))
    codes[rng.random(codes.shape) < 0.2] = -1
    rows = pd.DataFrame(
        {
            name: pd.Categorical.from_codes(own, range(size))
            for name, own, size in zip(NAMES, codes.T, shape, strict=True)
        }
    )
    fitted = pgm.fit_markov(list(map(list, cliques.split())), rows, prior=0, tol=1e-12)
    truth = em_on_the_joint(codes, shape, cliques.split())
    assert fitted.query(NAMES).to_numpy() == approx(truth.ravel(), abs=1e-5)
