"""Causes that a table has no room for must not pass for effects."""

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm.predict import NetworkClassifier

CAUSES = [f"x{at}" for at in range(8)]


def rows(seed):
    rng = np.random.default_rng(seed)
    found = pd.DataFrame(rng.integers(2, size=(3000, 8)), columns=CAUSES)
    ill = rng.logistic(size=3000) < 0.8 * (found - 0.5).sum(axis=1)
    return found.assign(y=1 * ill, sign=1 * (ill ^ (rng.random(3000) < 0.1)))


@pytest.mark.parametrize("seed", range(3))
def test_a_cause_that_was_learned_backwards_is_open_and_a_true_effect_is_not(seed):
    bn = pgm.learn(rows(seed))
    backwards = set(bn.graph.succ["y"]).intersection(CAUSES)
    assert backwards
    for cause in backwards:
        with pytest.raises(pgm.NotIdentified):
            bn.query("y", do={cause: 1})
    assert ("y", "sign") in set(bn.graph.edges) - set(bn.open_edges)


@pytest.mark.parametrize("kind", ["discrete", "mixed"])
def test_a_classifier_leaves_them_open_too(kind):
    bn = NetworkClassifier(kind=kind).fit(rows(0).astype(str), "y").network_
    backwards = {("y", own) for own in CAUSES if bn.graph.has_edge("y", own)} - {*bn.weak_edges}
    assert backwards and backwards <= set(bn.open_edges)
    assert ("y", "sign") in set(bn.graph.edges) - set(bn.open_edges)


def test_knowledge_needs_no_evidence():
    bn = pgm.learn(rows(0), required=[("x0", "y"), ("x1", "y"), ("y", "x2")])
    assert ("y", "x2") not in bn.open_edges


@pytest.mark.parametrize("search", ["order_search", "pc", "mmhc"])
def test_a_binned_effect_stays_settled(search):
    found = rows(0)[["x0", "x1", "y", "sign"]]
    found = found.assign(sign=found.sign + np.random.default_rng(0).normal(0, 0.2, len(found)))
    bn = pgm.learn(found, search=search, required=[("x0", "y"), ("x1", "y")])
    assert ("y", "sign") in set(bn.graph.edges) - set(bn.open_edges)


def test_columns_that_are_never_seen_together_support_nothing():
    found = rows(0)[["x0", "x1", "y", "sign"]].astype(float)
    found.loc[:1499, ["x0", "x1"]] = found.loc[1500:, "sign"] = np.nan
    bn = pgm.learn(found, search=lambda _: [("x0", "y"), ("x1", "y"), ("y", "sign")])
    assert bn.open_edges == (("y", "sign"),)
