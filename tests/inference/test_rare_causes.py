"""Causes that are rare beforehand and likely given the evidence, which blind sampling misses."""

import itertools

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import pgm
from pgm.inference import sampler
from pgm.inference.sampling import mini_buckets, states
from tests.inference.mixed import findings as mixed_findings
from tests.inference.mixed import twins as mixed_twins
from tests.inference.twins import binary, grid, joint, marginal, random_case

SEEN = {f"S{i}": "y" for i in range(4)}
TRUTH = 1e-6 * 0.9**4 / (1e-6 * 0.9**4 + (1 - 1e-6) * 0.01**4)
BLIND = ["likelihood_weighting", "gibbs", "rejection"]


def disease():
    return pgm.BayesianNetwork(
        [binary("D", 1e-6), *(binary(own, [0.01, 0.9], "D") for own in SEEN)]
    )


def wide_disease():
    """Each symptom also has a parent at the far side of a grid."""
    rates = [0.008, 0.012, 0.88, 0.92]
    symptoms = [binary(f"S{i}", rates, ["D", f"G{8 - i}_8"]) for i in range(4)]
    return grid(9, binary("D", 1e-6), *symptoms)


def relayed_disease():
    """The cause acts through so many close copies that no sweep can change them all."""
    copies = [binary(f"H{i}", [0.11, 0.89], "D") for i in range(30)]
    pairs = itertools.combinations([own.name for own in copies[:14]], 2)
    links = [binary(a + b, [0.9, 0.1, 0.1, 0.9], [a, b]) for a, b in pairs]
    symptoms = [binary(own, [0.01, 0.9], "D") for own in SEEN]
    bn = pgm.BayesianNetwork([binary("D", 1e-6), *copies, *links, *symptoms])
    return bn, SEEN | {own.name: "y" for own in links}


def is_right(found, truth, most_error=0.01):
    estimate, error = found.iloc[-1, :2]
    return abs(estimate - truth) < 4 * error < 4 * most_error


@pytest.mark.parametrize("seed", range(3))
def test_the_default_finds_a_rare_cause(seed, lone):
    assert approx(0.985, abs=1e-3) == TRUTH
    assert is_right(lone(disease()).estimate("D", SEEN, random_state=seed), TRUTH, 1e-3)


@pytest.mark.parametrize(
    "findings",
    [
        {"given": SEEN},
        {"given": {name: {"y"} for name in SEEN}, "do": {"G4_4": "y"}},
        {"soft": {name: {"n": 1e-4, "y": 1} for name in SEEN}},
    ],
)
def test_the_default_finds_it_where_the_tree_is_too_large(findings, set_limit):
    bn = wide_disease()
    truth = bn.query("D", **findings)["y"]
    set_limit(2**12)
    with pytest.raises(pgm.TooLarge):
        bn.estimate("D", method="exact", **findings)
    assert is_right(bn.estimate("D", n_samples=10_000, **findings), truth)


def test_the_default_finds_it_in_a_network_of_any_width():
    roots = [binary(f"R{i}", [0.4, 0.6], "D") for i in range(45)]
    pairs = itertools.combinations([root.name for root in roots], 2)
    links = [binary(a + b, [0.51, 0.5, 0.5, 0.51], [a, b]) for a, b in pairs]
    bn = disease().with_cpds(*roots, *links)  # By symmetry, the links say nothing of D.
    given = SEEN | {own.name: "y" for own in links}
    assert is_right(bn.estimate("D", given, n_samples=10_000), TRUTH)


def test_the_default_weighs_both_phases_of_a_markov_network(set_limit):
    pairs = itertools.combinations(range(16), 2)
    factors = [pgm.Factor({a: [0, 1], b: [0, 1]}, [[3, 1], [1, 3]]) for a, b in pairs]
    fields = [pgm.Factor({own: [0, 1]}, [1, 2.5]) for own in range(16)]
    mn = pgm.MarkovNetwork([*factors, *fields, pgm.Factor({0: [0, 1]}, [1, 1e-6])])
    truth = mn.query(5)[1]
    assert 0.1 < truth < 0.9
    assert is_right(mn.estimate(5), truth)
    set_limit(2**12)
    assert is_right(mn.estimate(5), truth)


@pytest.mark.parametrize("method", BLIND)
@pytest.mark.parametrize("limit", [2**31, 2**12])
@pytest.mark.parametrize("case", [lambda: (disease(), SEEN), relayed_disease])
def test_a_named_method_is_right_or_refuses(method, limit, case, set_limit):
    bn, given = case()
    truth = bn.query("D", given)["y"]
    set_limit(limit)
    try:
        found = bn.estimate("D", given, method=method, n_samples=4000, random_state=1)
    except pgm.PGMError as error:
        assert "estimate" in str(error)
    else:
        assert is_right(found, truth, 1)


def test_chains_that_all_leave_a_cause_are_not_believed(monkeypatch):
    bn, given = relayed_disease()
    monkeypatch.setattr(
        states.StateSampler,
        "_starts",
        lambda _, sweeper: [np.zeros(len(sweeper.variables), int) for _ in range(32)],
    )
    monkeypatch.setattr("pgm.inference.sampling.gibbs._COUPLINGS", (0.0,))
    with pytest.raises(pgm.PGMError, match="missed a cause"):
        bn.estimate("D", given, method="gibbs", n_samples=3200)


def test_some_chains_start_at_a_cause_that_none_would_reach(monkeypatch):
    monkeypatch.setattr(sampler, "_suffice", lambda _: False)
    effects = [binary(f"H{i}", [0.4, 0.89], "D") for i in range(200)]
    flat = {own.name: {"n": 1, "y": 1} for own in effects}
    with pytest.raises(pgm.PGMError, match="chains disagree"):
        disease().with_cpds(*effects).estimate("D", SEEN, soft=flat, method="gibbs", n_samples=100)


def test_messages_between_mini_buckets_make_more_samples_count(monkeypatch, set_limit):
    rng = np.random.default_rng(0)
    causes = [binary(f"D{i}", 1e-4) for i in range(30)]
    rates = 1 - 0.999 * 0.4 ** np.indices([2] * 5).sum(axis=0).ravel()
    signs = [binary(i, rates, [f"D{at}" for at in rng.permutation(30)[:5]]) for i in range(30)]
    bn, sizes = pgm.BayesianNetwork(causes + signs), []
    monkeypatch.setattr(sampler, "_suffice", lambda _: True)
    set_limit(2**12)
    for passes in (mini_buckets._PASSES, 0):
        monkeypatch.setattr(mini_buckets, "_PASSES", passes)
        found = bn.estimate("D0", dict.fromkeys(range(30), "y"), n_samples=5000)
        sizes.append(found["effective_size"].min())
    assert sizes[0] > 2 * sizes[1]


def test_weighted_rows_that_miss_the_cause_are_refused():
    with pytest.raises(pgm.PGMError, match="missed a cause"):
        disease().sample(500, SEEN, method="likelihood_weighting", random_state=0)


@pytest.mark.parametrize("n_rows", [1, 3, 30])
def test_a_few_weighted_rows_are_not_refused_for_being_few(n_rows):
    bn, given = pgm.examples.asia(), {"xray": "yes", "dysp": "yes"}
    for seed in range(15):
        rows = bn.sample(n_rows, given, method="likelihood_weighting", random_state=seed)
        assert len(rows) == n_rows


@pytest.mark.parametrize("method", [None, "exact", "likelihood_weighting", "rejection"])
def test_a_state_that_is_seldom_drawn_has_an_honest_error(method):
    bn = pgm.BayesianNetwork([binary("D", 0.005)])
    for seed in range(150):
        assert is_right(bn.estimate("D", method=method, n_samples=1000, random_state=seed), 0.005)


def test_a_mean_allows_for_a_state_that_was_never_drawn():
    bn = pgm.BayesianNetwork([binary("D", 1e-5), pgm.GaussianCPD("Loss", [0, 1e9], {}, 1, ["D"])])
    found, exact = bn.estimate("Loss"), bn.query("Loss")
    assert (abs(found["estimate"] - [exact.mean, exact.variance]) < found["standard_error"]).all()


def measured(bn, *parents):
    means = np.add.outer([0, 6], np.linspace(0, 0.2, 2 ** len(parents))).ravel()
    return bn.with_cpds(pgm.GaussianCPD("X", means, {}, 1, ["D", *parents]))


@pytest.mark.parametrize("limit", [2**31, 2**12])
def test_a_measurement_points_to_a_rare_cause(limit, set_limit):
    bn = measured(wide_disease(), "G8_8")
    truth = bn.query("D", {"X": 6})["y"]
    set_limit(limit)
    assert is_right(bn.estimate("D", {"X": 6}), truth)
    assert is_right(bn.estimate("D", {"X": 6}, method="gibbs"), truth, 0.05)
    with pytest.raises(pgm.PGMError, match="missed a cause"):
        bn.estimate("D", {"X": 6}, method="likelihood_weighting")


def long_sum(start):
    """X39 adds 40 fair coins to `start`, so it has too many cases for any table."""
    coins = [binary(f"C{i}", 0.5) for i in range(40)]
    steps = [pgm.GaussianCPD(f"X{i}", [0, 1], {f"X{i - 1}": 1}, 1, [f"C{i}"]) for i in range(40)]
    return pgm.BayesianNetwork([*start, *coins, *steps])


@pytest.mark.parametrize("causes", [["D"], ["D", "E"]])
def test_rare_causes_are_found_among_too_many_cases(causes):
    means, prior = np.zeros(2 ** len(causes)), 1e-6
    means[-1] = 90  # It takes all the causes.
    roots = [binary(name, prior ** (1 / len(causes))) for name in causes]
    bn = long_sum([*roots, pgm.GaussianCPD("X-1", means, {}, 1, causes)])
    heads = np.arange(41)
    off, on = (
        stats.binom.pmf(heads, 40, 0.5) @ stats.norm.pdf(73, heads + k, 41**0.5) for k in (0, 90)
    )
    truth = prior * on / (prior * on + (1 - prior) * off)
    assert 0.1 < truth < 0.9
    assert is_right(bn.estimate(causes, {"X39": 73}), truth, 0.1)


def test_a_block_that_does_not_bear_on_the_target_is_left_alone():
    bn = long_sum([*disease().cpds.values(), pgm.GaussianCPD("X-1")])
    assert is_right(bn.estimate("D", SEEN | {"X39": 200}), TRUTH)


@pytest.fixture
def smallest_buckets(monkeypatch):
    monkeypatch.setattr(states, "_QUICK_CELLS", 0)
    monkeypatch.setattr(mini_buckets, "_MOST_CELLS", 2)


@pytest.mark.usefixtures("smallest_buckets")
def test_mini_buckets_agree_with_brute_force_however_small(lone):
    scores = []
    for seed in range(60):
        bn, findings = random_case(seed)
        if (table := joint(bn, **findings)).any():
            targets = bn.variables[seed % 3 :][:2]
            found = lone(bn).estimate(targets, n_samples=4000, **findings)
            truth = marginal(bn, table, targets).ravel()
            assert not found["probability"][truth == 0].any()
            scores += list(((found["probability"] - truth) / found["standard_error"])[truth > 0.01])
    assert np.abs(scores).max() < 4.5
    assert 0.7 < np.std(scores) < 1.2


@pytest.mark.usefixtures("smallest_buckets")
@pytest.mark.parametrize("seed", range(10))
def test_mini_buckets_heed_continuous_findings_of_every_kind(seed):
    bn, findings, targets = mixed_findings.random_case(seed)
    twin, seen = mixed_findings.as_plain_evidence(bn, **findings)
    for target in targets:
        found = bn.estimate(target, n_samples=3000, **findings)
        errors = abs(found.iloc[:, 0] - mixed_twins.posterior(twin, target, seen))
        assert (errors < 4.5 * found["standard_error"] + 1e-9).all()


@pytest.mark.usefixtures("smallest_buckets")
def test_a_state_that_the_mini_buckets_dismiss_is_still_drawn(monkeypatch):
    table = mini_buckets.MiniBuckets.table

    def misleading(buckets, part):
        """Moves a factor against state y from the first variable drawn to the second."""
        (*_, second, first), logs = buckets.buckets.values(), table(buckets, part)
        if part == first[0]:
            return logs + np.array([0, -30])
        return logs + np.array([0, 30]) if part == second[0] else logs

    monkeypatch.setattr(mini_buckets.MiniBuckets, "table", misleading)
    pairs = itertools.combinations("ABC", 2)
    mn = pgm.MarkovNetwork([pgm.Factor({a: [0, 1], b: [0, 1]}, [[9, 1], [1, 9]]) for a, b in pairs])
    assert is_right(mn.estimate("A"), 0.5, 0.05)


@pytest.mark.usefixtures("smallest_buckets")
@pytest.mark.parametrize("target", ["D", "Y"])
def test_chains_stand_in_where_few_weighted_samples_count(target, monkeypatch):
    monkeypatch.setattr(sampler, "_suffice", lambda _: False)
    bn = measured(disease(), "S0").with_cpds(pgm.GaussianCPD("Y", [0, 3], {}, 1, ["D"]))
    given = {"X": 4.5, "S1": "y"}
    found, exact = bn.estimate(target, given, n_samples=4000), bn.query(target, given)
    assert is_right(found, exact["y"] if target == "D" else exact.variance, 0.1)


def test_the_default_refuses_when_no_method_can_be_trusted(monkeypatch, set_limit):
    monkeypatch.setattr(sampler, "_suffice", lambda _: False)
    pairs = itertools.combinations(range(24), 2)
    mn = pgm.MarkovNetwork([pgm.Factor({a: [0, 1], b: [0, 1]}, [[3, 1], [1, 3]]) for a, b in pairs])
    set_limit(2**16)
    with pytest.raises(pgm.PGMError, match="No method"):
        mn.estimate(0, n_samples=3200)


def test_weighted_draws_do_not_depend_on_the_thread_count(set_limit):
    bn = wide_disease()
    set_limit(2**12)
    one, two = (bn.estimate("D", SEEN, n_samples=5000, n_jobs=n) for n in (1, 2))
    assert one.equals(two)
