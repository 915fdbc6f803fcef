"""Reading users' tables."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.data.reading import SourceSettings
from learning.data.sources.cells import Table
from learning.data.sources.tables import tabulate
from learning.errors import DataError
from scenarios.reading.samples import load_table

CLEAN = """\
outcome,age,size,shape
yes,61,1250.5,oval
no,47,,round
yes,not available,-3.25,round
no,47,0.5,oval
"""
AGE_SHAPE_SIZE = [[61, 1, 1250.5], [47, 2, np.nan], [np.nan, 2, -3.25], [47, 1, 0.5]]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", label="outcome", site=None, **layout):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_table(path, SourceSettings(label=label, **layout), site)

    return read


def assert_is_the_clean_table(dataset):
    order = np.argsort([each.name.lower() for each in dataset.variables])
    np.testing.assert_array_equal(dataset.numbers[:, order], AGE_SHAPE_SIZE)
    assert [dataset.classes[label].lower() for label in dataset.labels] == ["yes", "no"] * 2


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param(CLEAN.replace(",", "\t"), id="tabs"),
        pytest.param(SEMICOLONS, id="semicolons and decimal commas"),
        pytest.param(SEMICOLONS.replace("1250", "1.250"), id="thousands dots"),
        pytest.param(CLEAN.replace("1250.5", '"$1,250.50"'), id="currency"),
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), id="byte-order mark"),
        pytest.param(CLEAN.replace("\nno", "\n\n,,,\n  \nno") + "\n\n", id="empty rows"),
        pytest.param("Outcome\nOutcome,2024,,\n\n" + CLEAN, id="titles"),
        pytest.param('"A title\nof two lines",,,\n' + CLEAN, id="quoted title"),
        pytest.param(CLEAN.upper().replace("YES,61", "Yes,61"), id="letter case"),
        pytest.param(CLEAN.replace(",", " , "), id="spaces"),
        pytest.param(CLEAN.replace("\n", ",,\n"), id="empty columns"),
        pytest.param(CLEAN.replace("round\n", "round,\n"), id="an empty cell too many"),
        pytest.param(CLEAN.replace(",oval", ', "oval, flat"'), id="a space before a quote"),
        pytest.param(CLEAN.replace("\n", "\r"), id="carriage returns"),
        pytest.param("# outcome, and, so, on, too\n" + CLEAN, id="a comment"),
    ],
)
def test_a_table_as_a_spreadsheet_saves_it_reads_like_the_clean_one(read, content):
    assert_is_the_clean_table(read(content))


def test_parquet_with_its_columns_in_another_order(read):
    table = pd.read_csv(io.StringIO(CLEAN), na_values="not available").iloc[:, ::-1]
    assert_is_the_clean_table(read(table.astype({"shape": "category"}).to_parquet(), "t.parquet"))


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    path, table = tmp_path / "book.xlsx", pd.read_csv(io.StringIO(CLEAN))
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["this study"]}).to_excel(book, sheet_name="Cover")
        table.to_excel(book, sheet_name="Cases", index=False, startrow=2, startcol=1)
        book.sheets["Cases"]["A1"] = "Cases in 2024"
        pd.concat([table, table]).to_excel(book, sheet_name="Twice", index=False)
    dataset = load_table(path, SourceSettings(label="outcome"))
    assert_is_the_clean_table(dataset)
    assert "first of the sheets 'Cases', 'Twice'" in dataset.notes[0]
    assert len(load_table(path, SourceSettings(label="outcome", sheet="twice")).labels) == 8


def test_classes_choose_and_order_rows_and_the_rest_are_counted(read):
    content = csv(outcome=["a", "b", "c", "", "a", "B"], x=[0.5, 1, 2, 3, 4, 5])
    dataset = read(content, classes=("b", "a"))
    assert dataset.labels.tolist() == [1, 0, 1, 0]
    assert dataset.notes[:2] == (
        "Samples left out for having no label: 1.",
        "Samples left out as 'c': 1.",
    )


def test_numbered_classes_are_in_numeric_order_however_they_are_written(read):
    dataset = read(csv(outcome=["10", "2", "10.0", "2"], x=[0.5, 1, 2, 3]))
    assert dataset.labels.tolist() == [1, 0, 1, 0]


def test_markers_of_missing_values_apply_to_their_own_columns(read):
    values = [-1, -2.5, 3, 4]
    content = csv(outcome=[-1, 1, -1, 1], amount=values, months=values, score=values)
    dataset = read(content, missing={"Months": -1}, negative_is_missing=("amount",))
    np.testing.assert_array_equal(dataset.numbers[:2], [[np.nan, np.nan, -1], [np.nan, -2.5, -2.5]])
    everywhere = read(content, missing=[-1])
    assert np.isnan(everywhere.numbers[0]).all()
    assert everywhere.classes == ("-1", "1")


def test_a_doubtful_mark_is_refused_until_it_is_stated(read):
    content = "outcome;x\na;1,234\nb;987\na;987\nb;2,500\n"
    with pytest.raises(DataError, match=r"row 2 of column 'x' holds '1,234'.*set decimal"):
        read(content)
    assert read(content, decimal=",").numbers[0, 0] == 1.234
    assert read(content, decimal=".").numbers[0, 0] == 1234


def test_ids_are_left_out_and_a_column_that_gives_the_label_away_is_named(read):
    generator = np.random.default_rng(0)
    outcome = np.arange(200) // 150
    dataset = read(
        csv(
            outcome=outcome,
            counter=np.arange(200) + 1000,
            patient_id=generator.choice(10**6, 200, replace=False),
            image=[f"case{row}.png" for row in range(200)],
            cost=generator.choice(10**6, 200, replace=False),
            hint=outcome + generator.normal(size=200),
            dose=10 * outcome + generator.random(200),
            grade=generator.choice(["2", "3", "4a", "4b"], 200),
            verdict=[f"{'bm'[label]}{row % 5}" for row, label in enumerate(outcome)],
        )
    )
    assert set(dataset.notes) == {
        "Left out as ids or free text: 'counter', 'patient_id', 'image'. "
        "To use such a column, list it under `keep`.",
        "Read as categories: 'grade', 'verdict'.",
        "Each of these columns alone predicts the label, so consider `drop`: 'dose', 'verdict'.",
    }
    assert dataset.numbers.shape == (200, 5)


def test_drop_categories_and_site_change_a_column_s_role(read):
    dataset = read(CLEAN, drop=("SIZE",), categories=("age",), site="shape")
    assert dataset.numbers.tolist() == [[2], [1], [0], [1]]
    assert (dataset.sites.names, dataset.sites.codes.tolist()) == (("oval", "round"), [0, 1, 1, 0])


def test_a_row_that_was_pasted_twice_does_not_hide_a_counter(read):
    counter = [*range(40), 39]
    dataset = read(csv(outcome=np.array(counter) % 2, case=counter, x=np.sqrt(counter)))
    assert "Left out as ids or free text: 'case'." in dataset.notes[0]


def test_a_word_processor_s_punctuation_makes_no_new_category(read):
    dataset = read(csv(outcome=[0, 1] * 3, town=["St John's", "St John’s", "A-B"] + ["A–B"] * 3))
    assert dataset.numbers.ravel().tolist() == [2, 2, 1, 1, 1, 1]


@pytest.mark.parametrize("separator", ",;\t")
def test_quoted_cells_are_read_and_a_comment_is_noted(read, separator):
    text = SEMICOLONS.replace("1250,5", '"1250,5"').replace("round", '"r""nd"')
    text = text.replace("-3,25", '"-3,25"').replace("0,5;", '"0,5";').replace(";", separator)
    dataset = read("A title\n" + text + "# The end.")
    assert_is_the_clean_table(dataset)
    assert dataset.notes[0] == "Not read, as titles or comments: the rows '1', '7'."


def test_rows_keep_their_numbers_all_through_a_long_file(read, monkeypatch):
    monkeypatch.setattr("scenarios.reading.delimited._LONGEST_ROW_BYTES", 500)
    rows = 'a,"two\nlines"\n\n# note\nb,x,\n' * 200
    with pytest.raises(DataError, match="row 802 of column 'outcome' holds 'c'"):
        read(f"outcome,x\n{rows}c,x\n")


def test_numbers_in_a_file_of_several_blocks(read, monkeypatch):
    monkeypatch.setattr("scenarios.reading.delimited._LONGEST_ROW_BYTES", 500)
    x, n = np.arange(400) / 8, np.arange(400) % 7 - 1
    dataset = read(csv(outcome=["a", "b"] * 200, x=x, n=n), missing=[-1])
    np.testing.assert_array_equal(dataset.numbers, np.c_[x, np.where(n < 0, np.nan, n)])


def test_very_long_lines(read):
    assert_is_the_clean_table(read(CLEAN.replace(",", " " * 50_000 + ",")))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN, {"label": "result"}, "no column 'result'; it has 'outcome', 'age'"),
        (CLEAN, {"drop": ("weight",)}, "no column 'weight'"),
        (CLEAN, {"drop": ("outcome",)}, "already the label"),
        (CLEAN, {"drop": ("age", "size", "shape")}, "no column is left"),
        (CLEAN, {"classes": ("yes", "maybe")}, "no sample has 'maybe'; there are 'no', 'yes'"),
        (CLEAN, {"negative_is_missing": ("shape",)}, "does not hold numbers"),
        (CLEAN, {"site": "size"}, "row 3 of column 'size' holds '', so it has no client"),
        (CLEAN, {"name": "table.xls"}, "cannot read a '.xls' file"),
        (CLEAN, {"name": "table.xlsx"}, "table.xlsx: cannot be read"),
        (CLEAN, {"name": "table.parquet"}, "table.parquet: cannot be read"),
        (CLEAN.encode("utf-16"), {}, "not UTF-8"),
        (CLEAN + "\nyes,1,2,oval,5\n", {}, "table.csv: row 7 has 5 cells"),
        (CLEAN + "yes,2,oval\n", {}, "row 6 has 3 cells, and the header has 4"),
        (CLEAN + "\nTotal,155,1247.75,\n", {}, "row 7 of column 'outcome' holds 'Total'"),
        (CLEAN.replace("-3.25", "inf"), {}, "holds 'inf', which is too large"),
        (CLEAN.replace("size", "Age"), {}, "columns share a name: 'age', 'Age'"),
        (CLEAN.replace("no,", "yes,"), {}, "2 to 100 classes, and the labels have 1"),
        (csv(outcome=[0, 1] * 10, x=[*range(19), "high"]), {}, "row 21 .* 'high' among numbers"),
        ("outcome,age\n", {}, "a header and no rows"),
        ("", {}, "holds no table"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused_with_the_cause(read, content, options, message):
    with pytest.raises(DataError, match=message):
        read(content, **options)


CELLS = st.sampled_from(["", "1", "2.5", "1,5", "1.000", "-", "a", "B", '"', "1e999", "$-5", "٣"])


@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=4, max_size=8))
def test_any_cells_give_a_data_set_or_a_refusal(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    lines = [f"{row % 2};{x};{y}" for row, (x, y) in enumerate(cells)]
    path.write_text("\n".join(["outcome;x;y", *lines]), encoding="utf-8")
    try:
        dataset = load_table(path, SourceSettings(label="outcome"))
    except DataError:
        return
    assert len(dataset.numbers) == len(dataset.labels)
    assert not np.isinf(dataset.numbers).any()


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d-%b-%y", "%B %d, %Y"]
)
def test_dates_are_left_out_and_listed_however_they_are_spelt(read, spelling):
    table = pd.read_csv(io.StringIO(CLEAN))
    table["seen"] = pd.to_datetime(["2024-01-02", "2023-02-01"] * 2).strftime(spelling)
    dataset = read(table.to_csv(index=False))
    assert_is_the_clean_table(dataset)
    assert any("dates" in note and "seen" in note for note in dataset.notes)


def test_a_rare_class_does_not_hide_a_column_that_gives_the_label_away():
    table = pd.DataFrame(
        {
            "y": ["benign"] * 30 + ["malignant"] * 20 + ["normal"] * 3,
            "verdict": ["cyst"] * 30 + ["carcinoma"] * 20 + ["cyst"] * 3,
        }
    )
    notes = tabulate(Table.of(table), SourceSettings(label="y")).notes
    assert any("alone predicts" in note and "'verdict'" in note for note in notes)
