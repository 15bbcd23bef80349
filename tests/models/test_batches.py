import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pgm
from tests.inference.mixed.twins import blanked
from tests.inference.twins import ab, binary, joint, marginal, random_case


@pytest.mark.parametrize("seed", range(12))
def test_rows_with_gaps_agree_with_enumeration(seed, lone):
    bn, _ = random_case(seed)
    rows = blanked(bn.sample(10, random_state=seed), 0.4, seed).set_axis(list("qwertyuiop"))
    target = bn.variables[1]
    scores, chances, filled = (
        lone(bn).score_samples(rows),
        lone(bn).predict_proba(rows, target),
        lone(bn).impute(rows),
    )
    for label, row in rows.iterrows():
        given = row.dropna().to_dict()
        table = joint(bn, given)
        assert scores[label] == approx(np.log(table.sum()))
        assert joint(bn, filled.loc[label].to_dict()).sum() == approx(table.max())
        given.pop(target, None)
        assert chances.loc[label].to_numpy() == approx(marginal(bn, joint(bn, given), [target]))


def test_gaps_are_summed_out():
    tests = [binary(name, [0.2, 0.9], "D") for name in ("T1", "T2")]
    bn = pgm.BayesianNetwork([binary("D", 0.1), *tests])
    rows = pd.DataFrame({"T1": ["y", "y"], "T2": ["y", None]})
    assert bn.predict_proba(rows, "D")["y"].tolist() == approx([9 / 13, 1 / 3])
    assert bn.predict(rows, "D").tolist() == ["y", "n"]


def test_an_unseen_state_is_named_or_taken_as_a_gap():
    rows = pd.DataFrame({"B": ["y", "maybe"]}, index=["first", "second"])
    with pytest.raises(pgm.PGMError) as caught:
        ab().predict_proba(rows, "A")
    assert all(word in str(caught.value) for word in ("'B'", "maybe", "second"))
    assert ab().predict_proba(rows, "A", unknown="gap")["y"].tolist() == approx([27 / 41, 0.3])


def test_criteria_follow_their_definitions():
    rows = pd.DataFrame({"A": list("nny"), "B": list("nyy")})
    total = np.log(0.56 * 0.14 * 0.27)
    assert ab().log_likelihood(rows) == approx(total)
    assert ab().bic(rows) == approx(-2 * total + 3 * np.log(3))
    assert ab().aic(rows) == approx(-2 * total + 6)
