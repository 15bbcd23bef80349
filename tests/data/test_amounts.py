"""Money and percentages, in files and in DataFrames of text."""

import math

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm import PGMError, read_table
from pgm.data.prepare import encode, prepare
from pgm.data.spelling import as_number

CENTS = np.random.default_rng(0).integers(-300_000, 900_000, 60) / 100
SWAP = str.maketrans(".,", ",.")
STYLES = {
    "minus before $": lambda x: f"{'-' * (x < 0)}${abs(x):,.2f}",
    "minus after $": lambda x: f"${x:,.2f}",
    "brackets": lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}",
    "inner brackets": lambda x: f"$ ({-x:,.2f})" if x < 0 else f"$ {x:,.2f}",
    "bare brackets": lambda x: f"({-x:.2f})" if x < 0 else f"{x:.2f}",
    "trailing minus": lambda x: f"{abs(x):,.2f}{'-' * (x < 0)}".translate(SWAP),
    "German": lambda x: f"{x:,.2f}\xa0€".translate(SWAP),
    "French": lambda x: f"{x:,.2f} €".replace(",", "\u202f").replace(".", ","),
    "Brazilian": lambda x: f"R$ {x:,.2f}".translate(SWAP),
    "Swiss": lambda x: f"CHF {x:,.2f}".replace(",", "'"),
    "Polish": lambda x: f"{x:.2f} zł".translate(SWAP),
    "percent": lambda x: f"{x:.2f}%",
    "percent with comma": lambda x: f"{x:.2f} %".translate(SWAP),
    "decimal comma": lambda x: f"{x:.2f}".translate(SWAP),
}


def numbers_in(data):
    return prepare(data, kind="mixed").to_frame()["x"].tolist()


def saved(tmp_path, separator=";", **columns):
    pd.DataFrame(columns).assign(g="a").to_csv(tmp_path / "t.csv", sep=separator, index=False)
    return tmp_path / "t.csv"


@pytest.mark.parametrize("style", STYLES)
def test_amounts_are_the_numbers_that_were_written(tmp_path, style):
    texts = [STYLES[style](value) for value in CENTS.tolist()]
    frame = pd.DataFrame({"x": texts})
    for data in (frame, frame.astype(object), *(saved(tmp_path, mark, x=texts) for mark in ",;")):
        assert numbers_in(data) == CENTS.tolist()
    columns = prepare(frame, kind="mixed").columns
    for later in (frame[:2], saved(tmp_path, x=texts[:2])):
        assert encode(later, columns).values[0].tolist() == CENTS[:2].tolist()


@pytest.mark.parametrize(
    ("texts", "separator", "numbers"),
    [
        (["1.200 €", "950 €"], ";", [1200, 950]),
        (["1.200 €", "950 €"], ",", [1200, 950]),
        (["1.200 €", "1.25 €"], ";", [1.2, 1.25]),
        (["$1,200", "$950"], ";", [1200, 950]),
        (["$3.459", "$3.199"], ",", [3.459, 3.199]),
        (["$5", " $ -   "], ",", [5, 0]),
        (["12,5%", "0"], ",", [12.5, 0]),
        (["-$5.00", "($5.00)", "5"], ",", [-5, -5, 5]),
        (["\uff11\uff12\uff0e\uff15", "3"], ",", [12.5, 3]),
    ],
)
def test_a_few_amounts_in_a_file(tmp_path, texts, separator, numbers):
    assert read_table(saved(tmp_path, separator, x=texts))["x"].tolist() == numbers


@pytest.mark.parametrize("texts", [["(1)", "(2)"], ["5-", "5"], ["$5", "5%"], ["(5", "5)"]])
def test_labels_that_resemble_amounts_stay_labels(tmp_path, texts):
    assert read_table(saved(tmp_path, x=texts))["x"].tolist() == texts


def test_a_dataframe_of_whole_euros():
    euros = range(800, 4000, 100)
    assert numbers_in({"x": [f"{n:,} €".translate(SWAP) for n in euros]}) == list(euros)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([f"€1.{n}" for n in range(200, 230)], "could be 1.2 or 1200"),
        ([f"{'$€'[n % 2]}{n}" for n in range(30)], "not in the same unit"),
        (["0.5", *(f"{n}%" for n in range(30))], "not in the same unit"),
    ],
)
def test_a_doubtful_column_is_refused_if_it_is_used(tmp_path, texts, message):
    for data in (pd.DataFrame({"x": texts, "g": "a"}), saved(tmp_path, ",", x=texts)):
        with pytest.raises(PGMError, match=f"In column 'x'.*{message}"):
            prepare(data)
        without = prepare(data, types={"x": "left out"})
        assert encode(data, without.columns).n_rows == len(texts)
    assert read_table(data, columns=without.columns)["x"].tolist() == texts
    with pytest.raises(PGMError, match=message):
        prepare(read_table(data))


@pytest.mark.parametrize("marker", [-999, "-999"])
def test_a_gap_marker_among_percentages(marker):
    rows = {"x": [*(f"{n},5%" for n in range(30)), marker]}
    numbers = prepare(rows, kind="mixed", missing=[-999]).values[0]
    np.testing.assert_array_equal(numbers, [*np.arange(30) + 0.5, np.nan])


def test_a_long_column_with_some_amounts(tmp_path):
    numbers = np.random.default_rng(0).integers(-20_000, 10**6, 40_000) / 100
    texts = [STYLES["bare brackets"](value) for value in numbers.tolist()]
    assert read_table(saved(tmp_path, x=texts))["x"].tolist() == numbers.tolist()


def test_a_row_of_totals_in_money_is_skipped(tmp_path):
    path = saved(tmp_path, ",", name=["a", "b", "Total"], x=["$1,200", "$50", "$1,250"])
    assert read_table(path)["x"].tolist() == [1200, 50]


def test_a_model_takes_amounts_from_a_file_or_from_pandas(tmp_path):
    path = saved(tmp_path, ",", x=["10%", "20%"] * 30, y=["no", "yes"] * 30)
    for learned_from in (path, pd.read_csv(path)):
        network = pgm.learn(learned_from)
        for rows in (path, pd.read_csv(path)):
            assert list(network.predict(rows, "y")) == ["no", "yes"] * 30


def test_a_unit_of_measure_is_pointed_out(tmp_path):
    (note,) = prepare(saved(tmp_path, x=[f"{n} kg" for n in range(30)])).notes
    assert "the unit 'kg'" in note


def test_one_value_alone():
    texts = ["1.200 €", "$1,200", "($5.00)", "-$5", "12,5%", "1,200 €"]
    assert list(map(as_number, texts)) == [1200, 1200, -5, -5, 12.5, 1200]
    assert all(math.isnan(as_number(text)) for text in ["€1.200", "1,2", "(1)", "--$5", "$5%"])


@pytest.mark.parametrize("from_file", [False, True])
@pytest.mark.parametrize("form", ["{}", "€ {}"])
def test_a_model_keeps_the_decimal_mark_and_the_currency(form, from_file, tmp_path):
    prices = range(100, 3000, 7)
    texts = [form.format(f"{own:,}".replace(",", ".") + ",50") for own in prices]
    rows = pd.DataFrame({"price": texts, "dear": [own > 1000 for own in prices]})
    rows.to_csv(path := tmp_path / "rows.csv", sep=";", index=False)
    pgm.save(pgm.learn(pgm.read_table(path) if from_file else rows), tmp_path / "bn.json")
    bn = pgm.load(tmp_path / "bn.json")
    later = pd.DataFrame({"price": [form.format("1.200")], "note": "a"})
    later.to_csv(path, sep=";", index=False)
    assert bn.predict(later, "dear")[0] and bn.predict(path, "dear")[0]
    assert bn.mean("price", {"price": form.format("1,25")}) == 1.25
    with pytest.raises(pgm.PGMError, match=r"could be 1\.2 or 1200"):
        bn.query("dear", {"price": "1.200"})
    if "€" in form:
        assert bn.mean("price", {"price": "€ 1.200"}) == 1200
        with pytest.raises(pgm.PGMError, match="not in the same unit"):
            bn.predict({"price": ["$12"]}, "dear")


@pytest.mark.parametrize(
    ("form", "number"), [("{}.200,- €", 1200), ("₹{},20,000", 120_000), ("\u2013{},5 %", -1.5)]
)
def test_local_ways_of_writing_amounts(form, number, tmp_path):
    (path := tmp_path / "rows.csv").write_text(
        "x;y\n" + "".join(f"{form.format(at)};a\n" for at in range(1, 20)), encoding="utf-8"
    )
    assert pgm.read_table(path)["x"][0] == number
