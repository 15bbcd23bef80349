import itertools

import numpy as np
import pytest
from pytest import approx

import pgm
from tests.inference.twins import ab, binary, joint, marginal, random_case


@pytest.mark.parametrize("seed", range(80))
def test_every_question_agrees_with_enumeration(seed, lone):
    bn, findings = random_case(seed)
    asked = lone(bn)
    table, (first, second, third) = joint(bn, **findings), bn.variables[:3]
    assert asked.probability(**findings) == approx(table.sum())
    if not table.any():
        for ask in (asked.marginals, asked.mpe, lambda **own: asked.query(first, **own)):
            with pytest.raises(pgm.ImpossibleEvidence):
                ask(**findings)
        return
    marginals = asked.marginals(**findings)
    for name in bn.variables:
        assert asked.query(name, **findings).to_numpy() == approx(marginal(bn, table, [name]))
        assert marginals[name].to_numpy() == approx(marginal(bn, table, [name]))
    pair = marginal(bn, table, [third, first])
    assert asked.query([third, first], **findings).to_numpy() == approx(pair.ravel())
    with np.errstate(invalid="ignore"):
        rows = pair / pair.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(asked.query(first, by=[third], **findings), rows)
    assert asked.mpe(**findings).probability == approx(table.max() / table.sum())
    best, pair = asked.map([first, second], **findings), marginal(bn, table, [first, second])
    cell = tuple(bn.states(name).index(best.assignment[name]) for name in (first, second))
    assert best.probability == approx(pair.max()) == pair[cell]


@pytest.mark.parametrize("seed", range(1, 120, 2))
def test_a_conflict_is_a_smallest_one(seed, lone):
    bn, _ = random_case(seed)
    rng = np.random.default_rng(seed)
    given = {name: rng.choice(bn.states(name)).item() for name in bn.variables}
    table = joint(bn)

    def is_possible(names):
        cell = tuple(bn.states(name).index(given[name]) for name in names)
        return marginal(bn, table, names)[cell] > 0

    if is_possible(bn.variables):
        assert lone(bn).probability(given) > 0
        return
    with pytest.raises(pgm.ImpossibleEvidence) as caught:
        lone(bn).marginals(given)
    named = list(caught.value.findings)
    assert not is_possible(named)
    assert all(map(is_possible, itertools.combinations(given, len(named) - 1)))


def test_many_findings_do_not_underflow(lone):
    rates = [[0.001, 0.002]] * 61 + [[0.002, 0.001]] * 60
    children = [binary(f"X{i}", rate, "C") for i, rate in enumerate(rates)]
    bn = lone(pgm.BayesianNetwork([binary("C", 0.5), *children]))
    given = {child.name: "y" for child in children}
    assert bn.query("C", given)["y"] == approx(2 / 3)
    assert bn.marginals(given)["C"]["y"] == approx(2 / 3)
    assert bn.predict_proba([given], "C")["y"].item() == approx(2 / 3)
    assert bn.mpe(given).probability == approx(2 / 3)
    assert bn.log_probability(given) == approx(np.log(0.0015) + 60 * np.log(2e-6))


def test_findings_that_pull_far_both_ways_cancel():
    rates = [[1e-5, 0.5]] * 150 + [[0.5, 1e-5]] * 150
    children = [binary(f"X{i}", rate, "C" if i < 150 else "D") for i, rate in enumerate(rates)]
    bn = pgm.BayesianNetwork([binary("C", 0.3), binary("D", [0, 1], "C"), *children])
    given = {child.name: "y" for child in children}
    assert bn.query("C", given)["y"] == approx(0.3)
    assert bn.marginals(given)["D"]["y"] == approx(0.3)
    assert bn.predict_proba([given], "C")["y"].item() == approx(0.3)


@pytest.mark.parametrize("method", ["exact", "rejection", "likelihood_weighting", "gibbs"])
def test_pruning_does_not_hide_impossible_evidence(method, lone):
    chain = [binary("A", 0.3), binary("B", [0, 1], "A"), binary("C", [0.2, 0.9], "B")]
    bn = lone(pgm.BayesianNetwork(chain))
    given = {"A": "n", "B": "y"}
    for ask in (
        lambda: bn.query("C", given),
        lambda: bn.map(["C"], given),
        lambda: bn.estimate("C", given, method=method),
        lambda: bn.sample(5, given, method=method),
        lambda: bn.predict_proba([given], "C"),
    ):
        with pytest.raises(pgm.ImpossibleEvidence, match=r"A.*B"):
            ask()


@pytest.mark.parametrize("length", [70, 10_000])
def test_a_long_chain_needs_no_joint_table_and_no_recursion(length):
    links = [binary(f"X{i}", [0.01, 0.99], [f"X{i - 1}"]) for i in range(1, length)]
    bn = pgm.BayesianNetwork([binary("X0", 0.5), *links])
    assert bn.marginals({"X0": "y"})["X69"]["y"] == approx(0.624042, abs=1e-6)
    assert bn.query(f"X{length - 1}", {"X0": "y"})["y"] == approx(0.5 + 0.98 ** (length - 1) / 2)
    assert set(bn.mpe({"X0": "y"}).assignment.values()) == {"y"}
    assert bn.d_separated("X0", f"X{length - 1}", "X5")
    assert pgm.compare(bn, bn)["shd"] == 0
    assert bn.sample(3, random_state=0).shape == (3, length)


def test_map_is_not_mpe():
    bn = pgm.BayesianNetwork([binary("A", 0.6), binary("B", [0, 0.55], "A")])
    assert bn.map(["A"]).assignment == {"A": "y"}
    assert (bn.mpe().assignment, bn.mpe().probability) == ({"A": "n", "B": "n"}, approx(0.4))


def test_an_intervention_keeps_the_evidence():
    effects = [binary("X", [0.2, 0.7], "C"), binary("R", [0.1, 0.6], "C")]
    bn = pgm.BayesianNetwork([binary("C", 0.5), *effects, binary("Y", [0.1, 0.4, 0.5, 0.95], "XR")])
    assert bn.query("Y", {"R": "y"}, do={"X": "y"})["y"] == approx(0.95)
    assert bn.query("C", {"R": "y"}, do={"X": "y"})["y"] == approx(6 / 7)
    assert bn.query("C", {"R": "y", "X": "y"})["y"] == approx(21 / 22)


def test_a_label_is_never_a_position():
    with pytest.raises(pgm.PGMError, match=r"'n'.*'y'"):
        ab().query("A", {"B": 1})


def test_lone_nodes_single_states_and_observed_targets():
    bn = ab().with_cpds(pgm.CPD("Only", ["x"], [1]), binary("Lone", 0.25))
    assert bn.query("Lone", {"B": "y", "Only": "x"})["y"] == approx(0.25)
    assert bn.query("B", {"B": "y"}).tolist() == [0, 1]
    assert bn.marginals()["Only"].tolist() == [1]


def test_explain_ranks_findings_by_their_effect():
    bn, given = pgm.examples.asia(), {"asia": "yes", "xray": "yes", "smoke": "yes"}
    ranked = bn.explain("lung", given)
    without = bn.query("lung", {"asia": "yes", "smoke": "yes"})["yes"]
    assert ranked["shift"].iloc[0] == approx(bn.query("lung", given)["yes"] - without)
    assert ranked["shift"].is_monotonic_decreasing


def test_too_large_a_query_is_planned_refused_and_pointed_to_sampling():
    roots = [binary(f"R{i}", 0.5) for i in range(45)]
    pairs = itertools.combinations([root.name for root in roots], 2)
    children = [binary(a + b, [0.4, 0.5, 0.5, 0.6], [a, b]) for a, b in pairs]
    bn, given = pgm.BayesianNetwork(roots + children), {child.name: "y" for child in children}
    assert bn.plan("R0", given).largest_table >= 2**44
    with pytest.raises(pgm.TooLarge, match="estimate"):
        bn.query("R0", given)
