import pandas as pd
import pytest

import pgm
from pgm.cli import main

ASIA = pgm.examples.asia()


def test_learners_see_the_other_columns_and_meet_the_true_pag():
    seen = []

    def oracle(rows):
        seen.append(rows)
        return pgm.fci(ASIA, test="oracle", hidden=set(ASIA.variables) - set(rows))

    def induced(rows):
        return ASIA.graph.subgraph(rows.columns).copy()

    pgm.recovery(ASIA, 100, 1, oracle)
    trials = pgm.recovery(ASIA, 100, 1, [oracle, induced], hidden="smoke").set_index("learner")
    pd.testing.assert_frame_equal(seen[1], seen[0].drop(columns="smoke"))
    assert not trials["error"].any()
    assert trials["missing"].tolist() == [0, 1]  # Smoking joins lung cancer to bronchitis.
    assert trials["shd"]["oracle"] == 0
    assert trials[["score", "test_log_likelihood"]].notna().sum().tolist() == [1, 1]
    assert trials["score_gap"].isna().all()


def test_fci_is_a_learner_with_or_without_hidden_variables():
    networks = {"all": pgm.examples.sprinkler(), "some": pgm.examples.cancer()}
    trials = pgm.recovery(networks, 100_000, 1, "fci", hidden={"some": ["Smoker"]})
    assert trials[["shd", "error"]].to_numpy().tolist() == [[0, ""], [0, ""]]
    for hidden, message in (({"sum": "Smoker"}, "'sum'"), ("Smoker", "'Smoker'")):
        with pytest.raises(pgm.PGMError, match=message):
            pgm.recovery(networks, hidden=hidden)


def test_a_results_file_resumes_only_with_the_same_variables_hidden(tmp_path):
    def run(hidden):
        return pgm.recovery(ASIA, 200, 2, ["fci", "pc"], hidden=hidden, results=tmp_path / "t.csv")

    pd.testing.assert_frame_equal(run(["smoke", "tub"]), run(["tub", "smoke"]))
    for other in (None, "smoke"):
        with pytest.raises(pgm.PGMError, match="other variables hidden"):
            run(other)


def test_the_command_hides_variables(tmp_path):
    design = ["--size", "300", "--repeats", "1", "--learner", "fci", "--hide", "smoke"]
    with pytest.raises(SystemExit, match="0"):
        main(["recover", "asia", *design, "-o", str(tmp_path / "t.csv")])
    expected = pgm.recovery({"asia": ASIA}, 300, 1, "fci", hidden="smoke")
    assert pd.read_csv(tmp_path / "t.csv")["recall"][0] == pytest.approx(expected["recall"][0])


@pytest.mark.parametrize("hidden", [None, "smoke"])
def test_a_learner_may_give_its_pag_as_a_table(hidden):
    learners = {"pag": "fci", "table": lambda rows: pgm.fci(rows).edges}
    trials = pgm.recovery(pgm.examples.asia(), 500, 1, learners, hidden=hidden)
    assert trials["error"].tolist() == ["", ""]
    assert trials["shd"][0] == trials["shd"][1] > 0
