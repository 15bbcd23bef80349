import pandas as pd
import pytest

import pgm
from pgm.data.column import Column
from pgm.data.prepare import encode

READERS = [str, pd.read_csv, pgm.read_table, lambda path: pd.read_csv(path, dtype=str)]


@pytest.mark.parametrize("first", READERS)
@pytest.mark.parametrize("second", READERS)
def test_a_file_means_the_same_whichever_reader_took_it(first, second, tmp_path):
    lines = ["020,TRUE, red,a", "160,FALSE, blue,b", "030,TRUE, red,b", ",FALSE, red,a"] * 10
    (path := tmp_path / "rows.csv").write_text("\n".join(["code,flag,colour,y", *lines]))
    bn = pgm.fit([("code", "y"), ("flag", "y"), ("colour", "y")], first(path))
    pd.testing.assert_series_equal(bn.score_samples(second(path)), bn.score_samples(first(path)))
    assert pgm.fit(bn, second(path)).states("code") == bn.states("code")


@pytest.mark.parametrize(
    ("states", "value"),
    [
        (("01", "001"), 1),
        (("1.1", "2"), "1.10"),
        (("1", "0"), True),
        (("12345678901234567",), 1.2e16),
    ],
)
def test_a_doubtful_match_is_refused(states, value):
    column = Column("x", "states", states)
    with pytest.raises(pgm.PGMError, match="Unknown state"):
        encode({"x": [value]}, [column])
    with pytest.raises(pgm.PGMError, match="Unknown state"):
        column.code(value)
