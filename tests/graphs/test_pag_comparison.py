import math

import networkx as nx
import pytest
from pytest import approx

import pgm

TRUTH = [("A", "B"), ("L", "B"), ("L", "C"), ("D", "C")]  # A o-> B <-> C <-o D


def pag(edges, *hidden):
    return pgm.fci(list(edges), test="oracle", hidden=hidden)


def test_the_variables_that_only_the_truth_has_are_hidden():
    for truth in (TRUTH, pag(TRUTH, "L")):
        result = pgm.compare(pag(TRUTH, "L"), truth)
        assert result[["shd", "f1", "arrow_f1"]].tolist() == [0, 1, 1]
        assert math.isnan(result["sid"])
    assert pgm.compare(pgm.fci(pgm.examples.asia(), test="oracle"), pgm.examples.asia())["shd"] == 0


def test_marks_and_arrowheads_are_counted():
    found = [("A", "B"), ("C", "B"), ("A", "D")]  # D o-o A o-> B <-o C
    for learned in (found, pag(found)):
        result = pgm.compare(learned, pag(TRUTH, "L"))
        assert result[["shd", "missing", "extra", "misdirected"]].tolist() == [3, 1, 1, 1]
        assert result[["recall", "arrow_precision", "arrow_recall"]].tolist() == approx(
            [2 / 3, 1, 0.5]
        )
        assert pgm.differences(learned, pag(TRUTH, "L")).to_numpy().tolist() == [
            ["A", "o->", "B", "correct"],
            ["A", "o-o", "D", "extra"],
            ["C", "o->", "B", "misdirected"],
            ["D", "o->", "C", "missing"],
        ]


def test_a_cpdag_is_taken_as_the_pag_of_its_class():
    asia = pgm.examples.asia()
    assert pgm.compare(pgm.pc(asia, test="oracle"), pgm.fci(asia, test="oracle"))["shd"] == 0
    assert pgm.compare(pgm.fci(asia, test="oracle"), pgm.cpdag(asia))["shd"] == 0


def test_what_cannot_be_compared_is_refused():
    found = pag(TRUTH, "L")
    with pytest.raises(pgm.PGMError, match="equivalence=True"):
        pgm.compare(found, TRUTH, equivalence=False)
    with pytest.raises(pgm.PGMError, match="'A'"):
        pgm.compare(found, pgm.examples.asia())
    with pytest.raises(pgm.PGMError, match="'L'"):
        pgm.compare(found, pag(TRUTH))
    for cycle in (["AB", "BC", "CA"], ["AB", "BC", "CA", "CD", "DC"]):
        with pytest.raises(pgm.PGMError, match="cycle"):
            pgm.compare(list(map(tuple, cycle)), found)


def test_either_kind_of_result_is_drawn_against_a_pag():
    chain = [("A", "B"), ("B", "C"), ("C", "D")]
    for found in (pag(chain), pgm.pc(chain, test="oracle")):
        legend = found.plot(pag(TRUTH, "L")).get_legend()
        assert "misdirected (3)" in [text.get_text() for text in legend.get_texts()]


def test_a_table_of_marked_edges_is_a_pag():
    truth = nx.DiGraph(["AB", "LB", "LC", "DC", "CE"])
    found = pgm.fci(truth, test="oracle", hidden="L")
    assert pgm.compare(found, found.edges)["shd"] == 0
    table = found.edges.replace("<->", "o-o")
    assert pgm.differences(table, found).query("status != 'correct'").values.tolist() == [
        ["B", "o-o", "C", "misdirected"]
    ]
    for learned, words in [
        (table, "if 'L' were hidden"),
        (table.replace("-->", "->"), "Unknown mark '->'"),
        (table.iloc[[0, 0]], "a repeat"),
    ]:
        with pytest.raises(pgm.PGMError, match=words):
            pgm.compare(learned, truth)
