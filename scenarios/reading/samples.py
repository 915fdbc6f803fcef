"""Data sets from users' tables."""

from functools import partial
from pathlib import Path

import pyarrow as pa

from learning.data.dataset import Dataset, Extraction
from learning.data.names import MISSING, column_key, fold
from learning.data.reading import SourceSettings
from learning.data.sources.cells import Table
from learning.data.sources.numerals import readings
from learning.data.sources.tables import tabulate
from learning.data.steps import needed_columns
from learning.errors import DataError, listing
from scenarios.reading.delimited import CellRows, Cells, filled
from scenarios.reading.suffixes import PARQUET, WORKBOOKS, is_delimited
from scenarios.reading.tables import SAVE_AS, Header, read_table

MOST_BYTES = 2_000_000_000


def load_table(path: Path, reading: SourceSettings, site: str | None = None) -> Dataset:
    label = str(reading.label)
    fits = partial(_names_label, column_key(label)) if reading.header else None
    header = Header(fits=fits, refusal=partial(_no_header, path.name, label))
    try:
        table = _read(path, header, reading.sheet)
    except DataError:
        raise
    except ValueError as error:
        raise DataError("file", f"{path.name}: {error}") from error
    dataset = tabulate(table, reading, site)
    # Arrow would keep the memory of the table's text through the whole training.
    del table
    pa.default_memory_pool().release_unused()
    return dataset


def load_new_rows(path: Path, extraction: Extraction, sheet: str | None) -> Table:
    """A table of samples to predict. It need not have a label. A refusal is a `ValueError`."""
    if not (names := needed_columns(extraction)):
        raise ValueError("the model was trained on an array; give .npy, .npz or IDX files")
    wanted = set(map(column_key, names))

    def names_most_columns(row: Cells, below: CellRows) -> bool:
        return 2 * len(wanted.intersection(map(column_key, row))) >= len(wanted)

    header = Header(
        fits=None if extraction.unnamed else names_most_columns,
        refusal=lambda fullest: ValueError(
            f"no header names the model's columns {listing(names, 40)}; "
            f"the first full row is {listing(fullest, 40) or 'empty'}"
        ),
        narrowest=min(len(names), 2),
    )
    return _read(path, header, sheet)


def _read(path: Path, header: Header, sheet: str | None) -> Table:
    if not is_delimited(path) and path.suffix.lower() not in WORKBOOKS + PARQUET:
        raise ValueError(f"cannot read a {path.suffix!r} file; {SAVE_AS}")
    return read_table(path, header, MOST_BYTES, sheet)


def _names_label(label: str, row: Cells, below: CellRows) -> bool:
    """Whether `row` names the label's column, and is no sample like those below it."""
    keys = [column_key(cell) for cell in row]
    if label not in keys:
        return False
    columns = list(zip(*(c for c in below if len(c) == len(row) and any(c)), strict=True))
    names = [key for key in keys if key]
    # pandas numbers the columns of an array.
    if not columns or names in ([str(start + at) for at in range(len(names))] for start in (0, 1)):
        return True
    if not readings(label) and label not in map(column_key, columns[keys.index(label)]):
        return True
    return any(
        not readings(cell) and fold(cell) not in MISSING and any(map(readings, column))
        for cell, column in zip(row, columns, strict=True)
    )


def _no_header(file: str, label: str, fullest: Cells) -> DataError:
    if filled(fullest) < 2:
        return DataError(
            "file",
            f"{file} holds no table: expected two or more columns, "
            "separated by commas, semicolons, tabs, bars or spaces",
        )
    is_a_value = readings(label) or column_key(label) in map(column_key, fullest)
    if is_a_value or any(map(readings, fullest)) or len(set(fullest)) < filled(fullest):
        return DataError(
            "label",
            f"{file} has no header that names a column {label!r}; its first full row is "
            f"{listing(fullest)}. If the file has no header, set `header: false`, "
            "and give `label` as a position, from 0",
        )
    return DataError("label", f"{file} has no column {label!r}; it has {listing(fullest, 40)}")
