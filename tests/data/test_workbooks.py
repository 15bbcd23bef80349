import re
import zipfile

import openpyxl
import pytest

from pgm import PGMError, read_table


def saved(tmp_path, rows, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


def edited(path, replacements):
    """The workbook as another program would have saved it."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            for old, new in replacements.items():
                text = re.sub(old, new, text)
            archive.writestr(name, text)
    return path


def test_numeric_cells_owe_nothing_to_the_text_beside_them(tmp_path):
    rows = [("a", "b", "c"), (1.125, "0,5 €", 1.125), (2.375, "1.200 €", "0,5"), (3, None, "1.125")]
    frame = read_table(saved(tmp_path, rows))
    assert frame["a"].tolist() == [1.125, 2.375, 3]
    assert frame["b"].tolist()[:2] == [0.5, 1200]
    assert frame["c"].tolist() == [1.125, 0.5, 1125]
    assert read_table(tmp_path / "t.xlsx", decimal=",")["a"].tolist() == [1.125, 2.375, 3]


def test_the_visible_sheet_with_the_most_values_is_read(tmp_path):
    def add_sheets(book):
        hidden = book.create_sheet("lookup")
        hidden.sheet_state = "hidden"
        for number in range(50):
            hidden.append(("key", "value") if number == 0 else (number, number))
        notes = book.create_sheet("notes")
        notes["A1"], notes["Z99"].number_format = "Read me", "0.00"

    path = saved(tmp_path, [("a", "b"), (1, 2)], add_sheets)
    assert read_table(path).to_dict("list") == {"a": [1], "b": [2]}
    assert len(read_table(path, sheet="lookup")) == 49


FORMULAS = [("a", "b"), (1, "=A2*2"), (2, "=A3*2")]
NO_VALUE, CALCULATED = r"<v ?/>|<v></v>", {'fullCalcOnLoad="1"': ""}


@pytest.mark.parametrize("replacements", [{}, CALCULATED, {NO_VALUE: "<v>0</v>"}])
def test_formulas_that_were_never_calculated_are_refused(tmp_path, replacements):
    with pytest.raises(PGMError, match=r"2 formula\(s\), from cell B2 on, have no saved value"):
        read_table(edited(saved(tmp_path, FORMULAS), replacements))


def test_the_saved_values_of_formulas_are_read(tmp_path):
    zeros = edited(saved(tmp_path, FORMULAS), CALCULATED | {NO_VALUE: "<v>0</v>"})
    assert read_table(zeros)["b"].tolist() == [0, 0]
    blank = edited(saved(tmp_path, FORMULAS), CALCULATED | {r'(<c r="B[23]")': r'\1 t="str"'})
    assert read_table(blank)["b"].isna().all()
