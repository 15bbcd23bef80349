import datetime
import json
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from pgm import PGMError
from pgm.data.column import GAP
from pgm.data.prepare import encode, prepare
from pgm.formats.native import VERSION, column_fields, column_from

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=200)


def decided(values, name="x", **options):
    table = prepare(pd.DataFrame({name: values, "z": np.arange(len(values)) % 2}), **options)
    return next(column for column in table.columns + table.left_out if column.name == name)


def typed(labels):
    return [(type(label), label) for label in labels]


@pytest.mark.parametrize(
    ("values", "states"),
    [
        (["None", "None", "None", "Mild"], ("Mild", "None")),
        (["NA", "NA", "NA", "EU"], ("EU", "NA")),
        ([True, True, True, False], (False, True)),
        (["1", "1", "1", "01"], ("01", "1")),
        ([True, None, False], (False, True)),
        (pd.array([True, None, False]), (False, True)),
        (pd.array([3, None, 1]), (1, 3)),
        ([2.0, np.nan, 10.0], (2, 10)),
        ([1, "1", "a", pd.NA], (1, "1", "a")),
        (["?", "", "a"], ("", "?", "a")),
        ([2.5, 2.5], (2.5,)),
        ([2**62, 2**62 + 1], (2**62, 2**62 + 1)),
        ([(1, 2), (3, 4)], ((1, 2), (3, 4))),
        (pd.Categorical(["a", "b"], ["c", "b", "a"]), ("c", "b", "a")),
        (pd.Categorical(range(50)), tuple(range(50))),
    ],
)
def test_labels_keep_their_values_and_types(values, states):
    table = prepare({"x": values})
    assert typed(table.columns[0].states) == typed(states)
    for before, after in zip(values, table.to_frame()["x"], strict=True):
        assert pd.isna(after) if pd.isna(before) is True else before == after


def test_true_and_one_are_neither_merged_nor_exchanged():
    with pytest.raises(PGMError, match="equal in Python"):
        prepare({"x": [True, 1, 0]})
    with pytest.raises(PGMError, match="Unknown state 1"):
        encode({"x": [1]}, prepare({"x": [True, False]}).columns)


def test_categorical_codes_are_not_copied():
    frame = pd.DataFrame({"x": pd.Categorical(list("abab"))})
    assert np.shares_memory(prepare(frame).values[0], frame["x"].array.codes)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("row", np.arange(100), "numbers the rows"),
        ("row", RNG.permutation(100)[:70].astype(float), "numbers the rows"),
        ("customerId", RNG.choice(10**9, 50), "name says so"),
        ("comment", [f"remark {i}" for i in range(50)], "free text"),
        ("ticket", [f"t{i // 2}" for i in range(600)], "free text"),
        ("x", [None] * 10, "empty"),
        ("x", pd.Categorical([None] * 10), "empty"),
        ("x", [1.5, 2.5, *[None] * 98], "Mostly empty"),
        ("x", [[1], [2]], "lists"),
        ("x", [f"{m:02}/{d:02}/2024" for m in range(1, 9) for d in range(1, 9)], "day and month"),
    ],
)
def test_columns_with_nothing_to_learn_from_are_left_out(name, values, reason):
    table = prepare({name: values, "z": np.arange(len(values)) % 2})
    assert table.names == ("z",)
    with pytest.raises(PGMError, match=reason):
        table.position(name)


@pytest.mark.parametrize(
    "values",
    [
        np.sort(RNG.choice(10**6, 200, replace=False)),
        [f"{value:.3f}" for value in NORMAL],
        [f"${value * 1000 + 5000:,.2f}" for value in NORMAL],
        [Decimal(f"{value:.2f}") for value in NORMAL],
        [*NORMAL, np.inf, -np.inf],
        pd.array([*NORMAL, None], "Float32"),
        pd.to_timedelta(NORMAL, "h"),
        [*NORMAL, *[None] * 800],
    ],
)
def test_numbers_in_any_form_are_binned_as_single_values_are(values):
    table = prepare({"paid": values})
    column = table.columns[0]
    assert column.kind == "binned"
    assert len(column.states) == len(column.edges) + 1 > 2
    expected = [GAP if pd.isna(value) else column.code(value) for value in values]
    assert table.values[0].tolist() == expected


@pytest.mark.parametrize(
    "spell",
    [
        lambda days: days,
        lambda days: days.tz_localize("UTC"),
        lambda days: days.date,
        lambda days: days.to_period("D"),
        lambda days: days.strftime("%Y-%m-%d"),
        lambda days: days.strftime("%d/%m/%Y"),
        lambda days: days.strftime("%m/%d/%Y %H:%M"),
        lambda days: days.strftime("%d %b %Y"),
    ],
)
def test_dates_are_binned_at_the_start_of_a_year(spell):
    days = pd.date_range("2020-01-01", "2023-12-31")
    column = prepare({"day": spell(days), "late": days.year >= 2022}).columns[0]
    assert column.states == ("< 2022-01-01", ">= 2022-01-01")
    assert [column.code("2021-12-31"), column.code(datetime.date(2022, 1, 1))] == [0, 1]


def test_text_among_numbers_gets_states_of_its_own():
    values = [*NORMAL, "?", "?", "<LOD"]
    table = prepare({"x": values})
    assert table.to_frame()["x"].tolist()[-3:] == ["?", "?", "<LOD"]
    assert prepare({"x": values}, missing=["?", "<LOD"]).gaps(0).sum() == 3
    with pytest.raises(PGMError, match=r"Row 200: 'x' is continuous, but '\?'"):
        prepare({"x": values}, kind="mixed")


def test_rare_labels_are_pooled():
    values = ["a"] * 300 + ["other"] * 200 + [f"rare{i}" for i in range(40)]
    column = decided(values)
    assert column.states == ("a", "other", "(other)")
    assert column.code("rare7") == 2
    rows = {"x": ["rare7", "rareO", "a"]}
    assert encode(rows, [column], unknown="pool").values[0].tolist() == [2, 2, 0]
    assert encode(rows, [column], unknown="gap").values[0].tolist() == [2, GAP, 0]
    with pytest.raises(PGMError, match=r"Row 1: Unknown state 'rareO'.*unknown='pool'"):
        encode(rows, [column])
    with pytest.raises(PGMError, match="Did you mean 'a'"):
        encode({"x": ["A"]}, [column])
    assert len(decided(values, types={"x": "states"}).states) == 42
    assert len(decided([f"s{i % 50}" for i in range(2000)]).states) == 50


def test_kinds():
    frame = pd.DataFrame({"x": NORMAL, "n": np.arange(200) % 3, "one": 1.0, "s": ["a", "b"] * 100})

    def kinds(rows, **options):
        return [column.kind for column in prepare(rows, **options).columns]

    assert kinds(frame) == ["binned", "states", "states", "states"]
    assert kinds(frame, kind="mixed") == ["continuous", "states", "states", "states"]
    assert kinds(frame.drop(columns="s"), kind="gaussian") == ["continuous"] * 3
    chosen = {"x": "left out", "n": "continuous"}
    assert kinds(frame, types=chosen) == ["continuous", "states", "states"]
    with pytest.raises(PGMError, match=r"discrete: 's'.*mixed"):
        prepare(frame, kind="gaussian")
    with pytest.raises(PGMError, match="'x' has infinity in row 1"):
        prepare({"x": [0.5, np.inf]}, kind="gaussian")


def test_gap_markers_are_remembered():
    table = prepare(
        {"x": [*NORMAL, -999], "c": pd.Categorical(["a", "b", "-"] * 67)}, missing=[-999, "-"]
    )
    assert table.columns[1].states == ("a", "b")
    again = encode({"x": [-999], "c": ["-"]}, table.columns)
    assert again.gaps(0).all() and again.gaps(1).all()


def test_weights_count_as_repeated_rows():
    frame = pd.DataFrame({"x": NORMAL, "y": NORMAL > 0.3, "s": [f"s{i % 25}" for i in range(200)]})
    weights = np.random.default_rng(1).integers(1, 6, 200)
    repeated = prepare(frame.loc[frame.index.repeat(weights)])
    named = prepare(frame.assign(w=weights), weights="w")
    assert named.columns == prepare(frame, weights=weights).columns == repeated.columns
    assert named.weights.tolist() == weights.tolist()
    assert prepare(frame, weights=pd.Series(weights)[::-1]).weights.tolist() == weights.tolist()
    assert prepare(frame, weights=np.full(200, 1e-3)).columns[0].edges == (0.3,)


def test_labels_that_differ_only_in_case_are_pointed_out():
    assert "'Yes', 'yes'" in prepare({"x": ["yes", "Yes", "no"]}).notes[0]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (pd.DataFrame(), {}, "empty"),
        ({"a": []}, {}, "no rows"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "duplicate column names: 'a'"),
        (3, {}, "DataFrame"),
        ({"a": [None]}, {}, "No column is left"),
        ({"age": [1]}, {"types": {"Age": "states"}}, "Did you mean 'age'"),
        ({"a": [1]}, {"types": {"a": "state"}}, "Did you mean 'states'"),
        ({"a": [1]}, {"kind": "gauss"}, "gaussian"),
        ({"a": [1]}, {"weights": "w"}, "'w' for the weights"),
        ({"a": [1]}, {"weights": [-1]}, "negative"),
        ({"a": [1]}, {"missing": {"b": [1]}}, "Unknown column 'b'"),
        ({"a": ["x"]}, {"bins": {"a": 3}}, "no numbers"),
        ({"a": [1]}, {"bins": {"a": [3, 2]}}, "rising order"),
        ({"a": [1]}, {"bins": 1}, "at least 2"),
        ({"a": [1]}, {"bins": 10**9}, "at most"),
        ({"a": [1]}, {"bins": "quantiles"}, "Did you mean 'quantile'"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises(PGMError, match=message):
        prepare(data, **options)


def test_new_rows():
    columns = prepare({"A": ["n", "y"], "B": ["n", "y"]}).columns
    rows = pd.DataFrame({"B": ["y", "maybe"]}, index=["first", "second"])
    with pytest.raises(PGMError, match="no column 'A'"):
        encode(rows, columns)
    with pytest.raises(PGMError, match="Row 'second': Unknown state 'maybe' of 'B'"):
        encode(rows, columns, absent="gap")
    table = encode(rows, columns, absent="gap", unknown="gap")
    assert np.array(table.values).tolist() == [[GAP, GAP], [1, GAP]]
    unused = {"A": pd.Categorical(["y"], ["maybe", "y"]), "B": ["y"]}
    assert np.array(encode(unused, columns).values).tolist() == [[1], [1]]
    assert np.array(encode(prepare({"A": ["y"], "B": ["n"]}), columns).values).tolist() == [
        [1],
        [0],
    ]


def test_columns_survive_json_and_pickle():
    frame = {
        "x": [*NORMAL[:-1], "?"],
        "day": pd.date_range("2020", periods=200),
        "s": ["a"] * 170 + list(range(30)),
    }
    table = prepare(frame, missing=[-1])
    restored = [
        column_from(json.loads(json.dumps(column_fields(c))), VERSION) for c in table.columns
    ]
    assert tuple(restored) == table.columns == pickle.loads(pickle.dumps(table)).columns
    assert np.array_equal(encode(frame, restored).values, table.values)


def test_real_tables(shared_data):
    titanic = prepare(shared_data / "tables/titanic.csv")
    assert [c.name for c in titanic.left_out] == ["PassengerId", "Name", "Ticket", "Cabin"]
    assert titanic.gaps(titanic.position("Age")).sum() == 177
    penguins = prepare(shared_data / "tables/penguins.csv")
    assert penguins.columns[penguins.position("sex")].states == ("female", "male")
    votes = prepare(shared_data / "tables/votes.csv")
    assert [len(column.states) for column in votes.columns] == [2] * 17
    adult = prepare(shared_data / "tables/adult.csv.gz")
    gain = adult.columns[adult.position("capital-gain")]
    assert not adult.left_out
    assert gain.code(0) < gain.code(2000) < gain.code(20000)
