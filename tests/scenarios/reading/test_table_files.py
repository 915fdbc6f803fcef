"""Tables of samples as programs save them, read through `learning.data`."""

import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from scenarios.errors import SettingError
from tests.scenarios.reading.plain_table import COUNT, PLAIN, SIZE, assert_left_out, build, features


@pytest.mark.parametrize("label", [0, 2])
def test_a_missing_header_is_named_as_the_cause(csv, label):
    with pytest.raises(SettingError, match="set `header: false`"):
        build(csv(PLAIN, header=False), label=label)


@pytest.mark.parametrize("separator", [",", ";", " "])
@pytest.mark.parametrize("label", [2, -1])
def test_without_a_header_columns_go_by_position(csv, plain, separator, label):
    path = csv(PLAIN, "t.data", header=False, sep=separator, decimal=",."[separator != ";"])
    np.testing.assert_array_equal(features(build(path, header=False, label=label)), plain)


def test_the_numbered_header_that_pandas_writes_is_a_header(csv, tmp_path, plain):
    numbered = PLAIN[["y", "a", "b"]].set_axis(range(3), axis=1)
    np.testing.assert_array_equal(features(build(csv(numbered), label=0)), plain)
    numbered.to_excel(tmp_path / "t.xlsx", index=False)
    np.testing.assert_array_equal(features(build(tmp_path / "t.xlsx", label=0)), plain)


@pytest.mark.parametrize("separator", ["\t", " ", ","])
def test_a_table_as_r_writes_it(csv, plain, separator):
    path = csv(PLAIN, "t.txt", sep=separator, index=True, index_label=False)
    np.testing.assert_array_equal(features(build(path)), plain)


@pytest.mark.parametrize("separator", [",", " "])
def test_a_table_as_numpy_writes_it(tmp_path, plain, separator):
    header = separator.join("yab")
    np.savetxt(tmp_path / "t.csv", PLAIN[list("yab")], "%.18e", separator, "\n", header, "the end")
    data = build(tmp_path / "t.csv")
    assert data.classes == ("0", "1")
    np.testing.assert_array_equal(features(data), plain)


@pytest.mark.parametrize("name", ["t.data", "t.csv.gz", "T.TSV.GZ"])
def test_other_names_of_delimited_text(csv, plain, name):
    np.testing.assert_array_equal(features(build(csv(PLAIN, name))), plain)


def test_a_gzipped_table_that_is_cut_short_or_unpacks_too_far_is_refused(csv, monkeypatch):
    path = csv(PLAIN, "t.csv.gz")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(SettingError, match="cannot be read"):
        build(path)
    monkeypatch.setattr("scenarios.reading.samples.MOST_BYTES", 10_000)
    path.write_bytes(gzip.compress(b"a,y\n" + b"1,1\n" * 10_000))
    with pytest.raises(SettingError, match="past the limit of 10,000 bytes"):
        build(path)


def test_a_quote_that_is_never_closed_swallows_no_rows(csv):
    path = csv(PLAIN.assign(note="fine"))
    path.write_text(path.read_text().replace("1,fine", '1,"odd', 1))
    with pytest.raises(SettingError, match='row 62 opens a " that is never closed'):
        build(path)


def test_a_workbook_s_stored_numbers_count_as_stored_among_typed_ones(csv, tmp_path):
    mixed = PLAIN.assign(c=[1.234, "2,5", "n/a", 12] * (SIZE // 4))
    mixed.to_excel(tmp_path / "t.xlsx", index=False)
    expected = build(csv(PLAIN.assign(c=[1.234, 2.5, None, 12] * (SIZE // 4))))
    np.testing.assert_array_equal(features(build(tmp_path / "t.xlsx")), features(expected))


def test_a_workbook_is_read_whatever_its_styles(tmp_path, plain):
    saved = io.BytesIO()
    PLAIN.assign(seen=pd.date_range("2024", periods=SIZE)).to_excel(saved, index=False)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b"<fill>", b"<fill/><fill>", 1))
    assert_left_out(build(tmp_path / "t.xlsx"), plain, "dates", "seen")


def test_a_stray_cell_far_from_the_table_is_refused_before_memory_is_taken(tmp_path, plain):
    with pd.ExcelWriter(tmp_path / "t.xlsx", engine="openpyxl") as book:
        PLAIN.to_excel(book, index=False)
        far = book.sheets["Sheet1"]["AB1000000"]
        far.number_format = "0.00"
    np.testing.assert_array_equal(features(build(tmp_path / "t.xlsx")), plain)
    far.value = 1
    book.book.save(tmp_path / "t.xlsx")
    with pytest.raises(SettingError, match="spans 1,000,000 rows and 28 columns"):
        build(tmp_path / "t.xlsx")


def test_a_table_is_parsed_once_until_it_changes(csv, monkeypatch):
    from scenarios.reading import samples as loading

    reads, read_table = [], loading.read_table
    monkeypatch.setattr(
        loading, "read_table", lambda *a, **k: reads.append(a) or read_table(*a, **k)
    )
    path = csv(PLAIN)
    for keys in [{}, {"drop": "a"}, {"partition": "dirichlet"}, {"drop": "a", "pca": "always"}]:
        build(path, **keys)
    assert len(reads) == 2
    assert build(csv(PLAIN.assign(y=COUNT % 3))).class_counts == (40, 40, 40)
