import networkx as nx
import numpy as np
import pytest

import pgm
from pgm.graphs.separation import d_separated, markov_blanket
from tests.graphs.twins import random_dag


def test_d_separation_agrees_with_networkx():
    answers = []
    for seed in range(300):
        dag = random_dag(seed, 9, 0.22)
        names = np.random.default_rng(seed).permutation(list(dag)).tolist()
        x, y, given = names[:1], names[1 : 2 + seed % 2], names[3 : 3 + seed % 5]
        answers.append(d_separated(dag, x, y, given))
        assert answers[-1] == nx.is_d_separator(dag, set(x), set(y), set(given))
    assert 50 < sum(answers) < 250


def test_a_blanket_is_the_neighbourhood_in_the_moral_graph():
    for seed in range(20):
        dag = random_dag(seed, 9, 0.25)
        for name, neighbours in nx.moral_graph(dag).adjacency():
            assert markov_blanket(dag, name) == set(neighbours)


def test_bad_names_are_refused():
    bn = pgm.fit([("Rain", "Wet")], {"Rain": list("ny"), "Wet": list("ny")})
    with pytest.raises(pgm.PGMError, match="Did you mean 'Rain'"):
        bn.d_separated("rain", "Wet")
    with pytest.raises(pgm.PGMError, match="share 'Wet'"):
        bn.d_separated("Rain", "Wet", given=["Wet"])
    with pytest.raises(pgm.PGMError, match="Did you mean 'Wet'"):
        bn.markov_blanket("wet")
