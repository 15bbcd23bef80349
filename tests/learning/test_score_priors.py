"""The priors that a score takes: BDeu's sample size, and probabilities of edges."""

import math

import pandas as pd
import pytest
from pytest import approx
from scipy.special import logit

import pgm

SEARCHES = [pgm.hill_climb, pgm.order_search, pgm.exact_search]


def rows_with(counts):
    cells = pd.DataFrame({"A": list("nnyy"), "B": list("nyny")})
    return cells.loc[cells.index.repeat(counts)].reset_index(drop=True)


def predicted_in_turn(rows, child, parents, size):
    """BDeu by the chain rule: each row's chance, given the prior and the rows before it."""
    cell_prior = size / math.prod(rows[name].nunique() for name in [*parents, child])
    cells, total = list(rows[[*parents, child]].itertuples(index=False, name=None)), 0.0
    for i, cell in enumerate(cells):
        alike = [earlier for earlier in cells[:i] if earlier[:-1] == cell[:-1]]
        total += math.log(alike.count(cell) + cell_prior)
        total -= math.log(len(alike) + cell_prior * rows[child].nunique())
    return total


@pytest.mark.parametrize("size", [0.1, 1, 7.5, 100])
def test_bdeu_is_the_marginal_likelihood_under_its_sample_size(size):
    bn = pgm.examples.random_network(4, n_edges=4, strength=0.5, random_state=0)
    rows = bn.sample(80, random_state=0)
    truth = sum(predicted_in_turn(rows, c.name, c.parents, size) for c in bn.cpds.values())
    assert pgm.score(bn.graph, rows, "bdeu", equivalent_sample_size=size) == approx(truth)


@pytest.mark.parametrize("search", [*SEARCHES, pgm.ges])
@pytest.mark.parametrize(("size", "n_edges"), [(0.01, 0), (20, 1)])
def test_searches_maximise_bdeu_under_its_sample_size(search, size, n_edges):
    rows = rows_with([14, 6, 6, 14])
    options = [predicted_in_turn(rows, "B", parents, size) for parents in ([], ["A"])]
    found = search(rows, "bdeu", equivalent_sample_size=size, structure_prior="uniform")
    assert found.score == approx(predicted_in_turn(rows, "A", [], size) + max(options))
    assert found.graph.number_of_edges() == n_edges


def test_an_edge_adds_its_own_prior_log_odds():
    rows, prior = rows_with([14, 6, 6, 14]), {("A", "B"): 0.9, ("B", "A"): 0.2}
    for edge, chance in prior.items():
        plain = pgm.score([edge], rows, "bic")
        assert pgm.score([edge], rows, "bic", structure_prior=prior) == approx(
            plain + logit(chance)
        )


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("edge", [("A", "B"), ("B", "A")])
def test_an_edge_prior_settles_a_direction_that_the_rows_leave_open(search, edge):
    found = search(rows_with([40, 10, 10, 40]), "bic", structure_prior={edge: 0.9})
    assert list(found.graph.edges) == [edge]
