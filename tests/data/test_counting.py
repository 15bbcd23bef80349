import itertools

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm.data.column import Column, code_type
from pgm.data.counting import counter as counting
from pgm.data.table import Table

WEIGHTS = {
    "none": lambda rng, n: None,
    "whole": lambda rng, n: rng.integers(0, 7, n).astype(float),
    "quarters": lambda rng, n: rng.integers(1, 4, n) / 4,
    "threes": lambda rng, n: 3.0 * rng.integers(1, 3, n),
    "any": lambda rng, n: rng.random(n),
}


def random_table(rng, n_rows, sizes, weights=None, gaps=False):
    values = []
    for size in sizes:
        codes = rng.choice(size, n_rows, p=rng.dirichlet(np.full(size, 0.5)))
        codes[rng.random(n_rows) < 0.2 * gaps] = -1
        values.append(codes.astype(code_type(size)))
    columns = [Column(f"c{i}", "states", tuple(range(size))) for i, size in enumerate(sizes)]
    return Table(tuple(columns), tuple(values), pd.RangeIndex(n_rows), weights)


def slow_count(table, positions):
    counts = np.zeros([len(table.columns[i].states) for i in positions])
    codes = np.array([table.values[i] for i in positions])
    seen = (codes >= 0).all(axis=0)
    np.add.at(counts, tuple(codes[:, seen]), 1 if table.weights is None else table.weights[seen])
    return counts


@pytest.mark.parametrize(
    ("n_rows", "weights", "gaps"), list(itertools.product([1, 513, 20_000], WEIGHTS, [False, True]))
)
def test_tallies_agree_with_adding_up_rows(n_rows, weights, gaps):
    rng = np.random.default_rng(n_rows)
    sizes = [1, 2, 2, 2, 3, 3, 4, 9, 130]
    table = random_table(rng, n_rows, sizes, WEIGHTS[weights](rng, n_rows), gaps)
    counter = counting.Counter(table)
    for _ in range(25):
        chosen = rng.permutation(len(sizes))[: rng.integers(1, 7)].tolist()
        split = rng.integers(1, len(chosen) + 1)
        columns, others = chosen[:split], chosen[split:]
        np.testing.assert_allclose(counter.count(columns), slow_count(table, columns))
        keys, counts = counter.tally(columns, others)
        assert (np.diff(keys) > 0).all()
        row = 1
        for other in others:
            expected = slow_count(table, [other, *columns]).reshape(sizes[other], -1)
            np.testing.assert_allclose(counts[row : row + sizes[other]], expected[:, keys])
            row += sizes[other]


@pytest.mark.parametrize("weights", WEIGHTS)
def test_merging_repeated_rows_changes_no_count(weights):
    rng = np.random.default_rng(0)
    table = random_table(rng, 140_000, [2, 3, 4, 2], WEIGHTS[weights](rng, 140_000), gaps=True)
    counter = counting.Counter(table)
    assert weights == "any" or counter.n_rows < 20_000
    np.testing.assert_allclose(counter.count([3, 0, 2]), slow_count(table, [3, 0, 2]))


def test_a_huge_table_is_refused_by_name():
    table = random_table(np.random.default_rng(0), 50, [2] * 41)
    with pytest.raises(pgm.TooLarge, match="c40"):
        counting.count(table, range(41))
