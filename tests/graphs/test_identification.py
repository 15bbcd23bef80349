from itertools import product

import networkx as nx
import numpy as np
import pytest

from pgm.graphs.directions import open_edges, pattern_of
from pgm.graphs.identification import deciding_edges
from tests.graphs.twins import equivalent_dags, random_dag


def case(seed):
    """A DAG, some knowledge of it, and every equivalent DAG that fits the knowledge."""
    rng = np.random.default_rng(seed)
    dag = random_dag(seed, 5, 0.5)
    order = list(nx.topological_sort(dag))
    tiers = [[name] for name in order if rng.random() < 0.25]
    required = [arc for arc in dag.edges if rng.random() < 0.1]
    forbidden = [arc[::-1] for arc in dag.edges if rng.random() < 0.1]
    late = [(b[0], a[0]) for at, a in enumerate(tiers) for b in tiers[at + 1 :]]
    members = [
        arcs
        for arcs in equivalent_dags(dag)
        if arcs >= set(required) and arcs.isdisjoint(forbidden + late)
    ]
    return dag, {"tiers": tiers, "required": required, "forbidden": forbidden}, members


def conditional(joint, child, parents):
    others = tuple(axis for axis in range(joint.ndim) if axis not in (child, *parents))
    family = joint.sum(others, keepdims=True)
    return family / family.sum(child, keepdims=True)


def effect(joint, arcs, roles):
    """P(outcomes | do(treatments), given), by the truncated product."""
    product_ = np.ones(joint.shape)
    for child in (at for at, role in enumerate(roles) if role != "do"):
        parents = [int(tail[1]) for tail, head in arcs if head == f"V{child}"]
        product_ = product_ * conditional(joint, child, parents)
    kept = product_.sum(tuple(at for at, own in enumerate(roles) if not own), keepdims=True)
    return kept / kept.sum(tuple(at for at, own in enumerate(roles) if own == "ask"), keepdims=True)


@pytest.mark.parametrize("seed", range(40))
def test_an_edge_is_open_if_a_dag_that_fits_the_knowledge_turns_it(seed):
    dag, knowledge, members = case(seed)
    turned = {(a, b) for a, b in dag.edges if any((b, a) in arcs for arcs in members)}
    assert set(open_edges(dag.pred, knowledge)) == turned


@pytest.mark.parametrize("seed", range(40))
def test_an_effect_is_refused_exactly_if_the_dags_disagree(seed):
    dag, knowledge, members = case(seed)
    pattern, rng = (
        pattern_of(dag.pred, open_edges(dag.pred, knowledge)),
        np.random.default_rng(seed),
    )
    noise, joint = rng.random((2,) * 5) ** 4, np.ones((2,) * 5)
    for name in dag:
        joint = joint * conditional(noise, int(name[1]), [int(own[1]) for own in dag.pred[name]])
    questions = [
        roles for roles in product(["", "do", "ask", "see"], repeat=5) if {"do", "ask"} <= {*roles}
    ]
    for at in rng.choice(len(questions), 40, replace=False):
        roles = questions[at]
        answers = [effect(joint, arcs, roles) for arcs in members]
        groups = ([f"V{at}" for at in range(5) if roles[at] == own] for own in ("do", "ask", "see"))
        assert bool(deciding_edges(pattern, *groups)) == (np.ptp(answers, axis=0).max() > 1e-12)
