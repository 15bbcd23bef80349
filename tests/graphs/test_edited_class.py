import numpy as np
import pytest

from pgm.graphs.directions import informed
from pgm.graphs.edited_class import EditedClass
from pgm.graphs.equivalence import PDAG


@pytest.mark.parametrize("seed", range(10))
def test_an_edited_class_equals_one_that_is_built_anew(seed):
    rng, size = np.random.default_rng(seed), 14
    order = rng.permutation(size).tolist()
    barred = {(b, a) for at, b in enumerate(order) for a in order[:at] if rng.random() < seed / 50}
    graph = EditedClass({n: set() for n in order}, lambda tail, head, _: (head, tail) in barred)
    for _ in range(100):
        before = graph.pattern.copy()
        places = rng.integers(size, size=2)
        families = {order[at]: {n for n in order[:at] if rng.random() < 1.3 / at} for at in places}
        region = graph.change(families)
        assert graph.pattern == informed(PDAG.class_of(graph.families), {"forbidden": barred})
        for node in set(order) - region:
            assert graph.pattern.parents[node] == before.parents[node]
            assert graph.pattern.neighbours[node] == before.neighbours[node]
