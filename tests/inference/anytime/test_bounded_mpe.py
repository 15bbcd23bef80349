import itertools
import math

import numpy as np
import pytest
from pytest import approx

import pgm
from pgm.factors import noisy
from pgm.inference.anytime import explanation
from pgm.models import anytime
from tests.inference.anytime.networks import gates, pedigree, spin_glass
from tests.inference.logistic.quadrature import clinic
from tests.inference.mixed import findings as mixed_findings
from tests.inference.twins import binary, joint, random_case


@pytest.fixture
def unpolished(monkeypatch):
    monkeypatch.setattr(explanation.Explainer, "_polish", lambda *_: None)


def dense(seed):
    """A Markov network of all pairs, with zeros if the seed is odd, and its whole table."""
    rng = np.random.default_rng(seed)
    sizes, factors, operands = rng.integers(1, 5, 8), [], []
    for pair in itertools.combinations(range(8), 2):
        values = np.exp(rng.normal(size=sizes[list(pair)]))
        values *= (rng.random(values.shape) > 0.1 * (seed % 2)) | (values == values.max())
        factors.append(pgm.Factor({own: range(sizes[own]) for own in pair}, values))
        operands += [values, pair]
    return pgm.MarkovNetwork(factors), np.einsum(*operands, range(8))


def check(found, table, cell):
    assert found.log_joint == approx(math.log(table[cell]))
    assert found.log_joint_bound >= math.log(table.max()) - 1e-9
    assert not found.is_proven or table[cell] == approx(table.max())


@pytest.mark.usefixtures("unpolished")
@pytest.mark.parametrize(("width", "n_proofs"), [(2, range(3, 25)), (4096, range(25, 31))])
def test_the_bound_holds_and_wide_beams_prove_the_best(width, n_proofs, hobble):
    hobble(4, width)
    proofs = []
    for mn, table in map(dense, range(30)):
        try:
            found = mn.mpe(time_limit=0.4 + width / 100)
        except pgm.PGMError as error:
            assert not table.any() or (width == 2 and "no answer after" in str(error))
            continue
        check(found, table, tuple(found.assignment[own] for own in range(8)))
        proofs.append(found.is_proven)
    assert sum(proofs) in n_proofs
    assert all(proofs) or width == 2


@pytest.mark.parametrize("is_hobbled", [False, True])
def test_every_kind_of_finding_agrees_with_brute_force(is_hobbled, hobble, lone):
    if is_hobbled:
        hobble(2, 64)
    for bn, findings in map(random_case, range(40)):
        if not (table := joint(bn, **findings)).any():
            with pytest.raises(pgm.ImpossibleEvidence):
                lone(bn).mpe(**findings, time_limit=10)
            continue
        found = lone(bn).mpe(**findings, time_limit=10)
        states = findings["given"] | findings["do"] | found.assignment
        states = {k: next(iter(v)) if isinstance(v, set) else v for k, v in states.items()}
        check(found, table, tuple(bn.states(own).index(states[own]) for own in bn.variables))
        assert found.is_proven and found.log_joint_bound == found.log_joint
        assert found.assignment.keys() == bn.mpe(**findings).assignment.keys()
        if is_hobbled:
            assert math.isnan(found.probability) and "nan" not in found.summary
        else:
            assert found.probability == approx(table.max() / table.sum())


@pytest.mark.parametrize("case", [spin_glass(8, 3, 0), gates(10, 1), pedigree(8, 3, 0)])
def test_more_time_gives_the_exact_answer(case, hobble):
    network, given = case
    best = network.mpe(given, time_limit=100)
    assert best.log_probability == approx(network.mpe(given).log_probability)
    hobble(2**10, 2**12)
    found = network.mpe(given, time_limit=300)
    assert found.is_proven and found.log_joint == approx(best.log_joint)


def test_neighbourhoods_improve_what_a_narrow_beam_found(hobble, monkeypatch):
    mn = spin_glass(8, 3, 1)[0]
    hobble(2, 1)
    polished = mn.mpe(time_limit=10)
    monkeypatch.setattr(explanation.Explainer, "_polish", lambda *_: None)
    rough = mn.mpe(time_limit=10)
    assert rough.log_joint < polished.log_joint <= rough.log_joint_bound
    assert not rough.is_proven and f"{rough.log_joint_bound:.6g}" in rough._repr_html_()


def test_the_probability_is_given_if_that_of_the_evidence_is_quick(hobble, monkeypatch):
    bn, exactly, calls = gates(6, 0)[0], anytime.exactly, itertools.count()
    hobble(4, 64)
    monkeypatch.setattr(anytime, "exactly", lambda *own: exactly(*own) if next(calls) else None)
    assert bn.mpe({1: 0}, time_limit=20).probability == approx(bn.mpe({1: 0}).probability)


@pytest.mark.parametrize("seed", range(4))
def test_the_links_of_a_noisy_or_are_summed_out(seed, hobble, monkeypatch):
    monkeypatch.setattr(noisy, "_LARGEST_TABLE", 0)
    rng, causes = np.random.default_rng(seed), [binary(own, 0.3) for own in "ABCDEF"]
    effects = [{own: rng.dirichlet([1, 1], 2) for own in "ABCDEF"} for _ in range(3)]
    signs = [pgm.NoisyMAX(at, [0, 1], own, [0.9, 0.1]) for at, own in enumerate(effects)]
    bn, given = pgm.BayesianNetwork(causes + signs), {0: 1, 1: 0}
    table = joint(bn, given)
    hobble(4, 2)
    found = bn.mpe(given, time_limit=5)
    states = given | found.assignment
    check(found, table, tuple(bn.states(own).index(states[own]) for own in bn.variables))
    assert found.assignment == bn.mpe(given).assignment


@pytest.mark.parametrize("weight", [1, 1e6])
def test_a_bound_is_no_more_than_all_the_probability(weight, hobble, monkeypatch):
    monkeypatch.setattr(noisy, "_LARGEST_TABLE", 0)
    monkeypatch.setattr(explanation.Explainer, "_rounds", lambda _: None)
    effects = {own: [[1, 0], [0.3, 0.7]] for own in "ABCDEF"}
    signs = [pgm.NoisyMAX(at, [0, 1], effects, [0.5, 0.5]) for at in range(3)]
    bn = pgm.BayesianNetwork([binary(own, 0.5) for own in "ABCDEF"] + signs)
    findings = {"given": {0: 1, 1: 1, 2: 1}, "soft": {"A": [1, weight]}}
    best = bn.mpe(**findings, time_limit=5).log_joint
    hobble(4, 2)
    assert best <= bn.mpe(**findings, time_limit=5).log_joint_bound <= math.log(weight) + 1e-9


def test_a_density_may_raise_the_bound_above_zero(hobble, monkeypatch):
    bn = pgm.BayesianNetwork([binary("A", 0.9), pgm.GaussianCPD("X", variance=1e-6)])
    best = bn.mpe({"X": 0}, time_limit=5).log_joint
    hobble(4, 2)
    monkeypatch.setattr(explanation.Explainer, "_rounds", lambda _: None)
    assert bn.mpe({"X": 0}, time_limit=5).log_joint_bound == approx(best)


def test_there_is_a_bound_before_any_search(hobble, monkeypatch):
    hobble(4, 2)
    monkeypatch.setattr(explanation.Explainer, "_rounds", lambda _: None)
    for mn, table in map(dense, range(0, 10, 2)):
        found = mn.mpe(time_limit=1)
        check(found, table, tuple(found.assignment[own] for own in range(8)))
        assert found.log_joint_bound < math.inf


@pytest.mark.parametrize("seed", range(6))
def test_continuous_gaps_are_integrated_out(seed, hobble):
    bn, findings, _ = mixed_findings.random_case(seed)
    exact = bn.mpe(**findings, time_limit=10)
    hobble(2, 64)
    found = bn.mpe(**findings, time_limit=10)
    assert found.assignment == bn.mpe(**findings).assignment
    assert found.is_proven and found.log_joint == approx(exact.log_joint)


def test_what_has_no_exact_answer_is_still_refused():
    with pytest.raises(pgm.PGMError, match="no exact answer"):
        clinic().mpe(time_limit=1)
    with pytest.raises(pgm.PGMError, match="continuous"):
        pgm.BayesianNetwork([pgm.GaussianCPD("X")]).mpe(time_limit=1)


def pigeons(n_holes):
    states, apart = range(n_holes), 1 - np.eye(n_holes)
    pairs = itertools.combinations(range(n_holes + 1), 2)
    return pgm.MarkovNetwork(pgm.Factor({a: states, b: states}, apart) for a, b in pairs)


def test_a_total_of_zero_is_proof_enough(hobble, monkeypatch):
    exactly, calls = anytime.exactly, itertools.count()
    hobble(4, 1)
    monkeypatch.setattr(anytime, "exactly", lambda *own: exactly(*own) if next(calls) else None)
    with pytest.raises(pgm.PGMError, match="rule out every setting"):
        pigeons(5).mpe(time_limit=1)


def test_finding_no_states_is_told_apart_from_there_being_none(hobble):
    hobble(16, 64)
    with pytest.raises(pgm.PGMError, match="no answer after 2 s"):
        pigeons(7).mpe(time_limit=2)
    with pytest.raises(pgm.PGMError, match="rule out every setting"):
        pigeons(3).mpe(time_limit=2)


@pytest.mark.parametrize("limit", [-1, "soon", math.inf, math.nan])
def test_a_bad_limit_is_refused(limit):
    with pytest.raises(pgm.PGMError, match="time_limit must"):
        pgm.examples.asia().mpe(time_limit=limit)
