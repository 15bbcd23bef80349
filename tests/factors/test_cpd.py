import itertools
import pickle

import numpy as np
import pytest
from pytest import approx

import pgm

PARENTS = [pgm.CPD("A", ["n", "y"], [0.3, 0.7]), pgm.CPD("B", [2, 0, 1], [0.5, 0.3, 0.2])]
SETTINGS = list(itertools.product(["n", "y"], [2, 0, 1]))
TABLE = np.random.default_rng(0).dirichlet(np.ones(4), (2, 3))
ROWS = dict(zip(SETTINGS, TABLE.reshape(6, 4), strict=True))


def network(values):
    return pgm.BayesianNetwork([*PARENTS, pgm.CPD("C", list("pqrs"), values, ["A", "B"])])


def assert_rows(bn):
    frame = bn.cpds["C"].to_frame()
    for (a, b), row in ROWS.items():
        assert bn.query("C", {"A": a, "B": b}).to_numpy() == approx(row)
        assert frame.loc[(a, b), list("pqrs")].to_numpy() == approx(row)


@pytest.mark.parametrize("values", [TABLE, TABLE.reshape(6, 4), dict(reversed(ROWS.items()))])
def test_axes_rows_and_dicts_give_one_table(values):
    bn = network(values)
    assert_rows(bn)
    assert bn.cpds["C"].values == approx(TABLE)
    assert bn.cpds["C"].n_parameters == 18


def test_rows_follow_their_labels_when_a_parents_states_are_reordered():
    assert_rows(network(TABLE).with_cpds(pgm.CPD("B", [0, 1, 2], [0.3, 0.2, 0.5])))


def test_a_rounded_row_is_renormalised():
    assert pgm.CPD("A", list("abc"), [0.33] * 3).values.tolist() == approx([1 / 3] * 3)


def test_a_cpd_never_changes():
    values = np.array([0.3, 0.7])
    cpd = pgm.CPD("A", ["n", "y"], values)
    values[0] = 1
    for own in (cpd, pickle.loads(pickle.dumps(cpd))):
        assert own == PARENTS[0] != pgm.CPD("A", ["y", "n"], [0.3, 0.7])
        with pytest.raises(ValueError, match="read-only"):
            own.values[0] = 1
        with pytest.raises(AttributeError):
            own.name = "B"


@pytest.mark.parametrize(
    "values",
    [
        TABLE * 0.9,
        TABLE.transpose(1, 0, 2),
        TABLE.transpose(2, 0, 1),
        np.tile([1.5, -0.5, 0, 0], (6, 1)),
        np.full((6, 4), np.nan),
        dict(list(ROWS.items())[1:]),
    ],
    ids=["sum", "parents swapped", "child first", "negative", "NaN", "a row missing"],
)
def test_a_faulty_table_is_refused_by_name(values):
    with pytest.raises(pgm.PGMError, match="'C'"):
        network(values)
