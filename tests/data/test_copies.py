"""Copied rows are told from the repeats that a true sample has."""

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm.data.copies import has_copies
from pgm.data.prepare import prepare


def sample(size, n_rows):
    return pgm.examples.random_network(size, random_state=1).sample(n_rows, random_state=1)


@pytest.mark.parametrize("size", [2, 6, 12, 16, 30])
def test_a_true_sample_has_none_however_it_is_written(size):
    rows = sample(size, 30_000)
    counted = rows.astype(str).value_counts().reset_index(name="n")
    assert not has_copies(prepare(rows))
    assert not has_copies(prepare(pd.get_dummies(rows)))
    assert not has_copies(prepare(counted, weights="n", weight_kind="count"))


@pytest.mark.parametrize(("least", "most"), [(2, 2), (10, 10), (1, 5), (0, 3)])
def test_counts_that_stand_for_copies_show_as_the_copies_do(least, most):
    rows = sample(20, 3000)
    weights = np.random.default_rng(0).integers(least, most + 1, len(rows))
    assert has_copies(prepare(rows, weights=weights, weight_kind="count"))
    assert has_copies(prepare(rows.loc[rows.index.repeat(weights)]))
    assert not has_copies(prepare(rows, weights=weights, weight_kind="survey"))


def test_a_few_repeated_rows_are_passed_over():
    rows = sample(20, 3000)
    assert not has_copies(prepare(pd.concat([rows, *[rows[:100]] * 20])))
