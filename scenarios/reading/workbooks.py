"""The sheets of xlsx workbooks, read by calamine."""

from itertools import zip_longest
from pathlib import Path
from xml.etree.ElementTree import ParseError, iterparse
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from learning.data.names import fold
from learning.data.sources.cells import mixed_cell
from learning.errors import DataError, listing

MOST_UNPACKED_BYTES = 500_000_000
MOST_CELLS = 20_000_000
"""Empty cells between the filled ones count too."""


def read_sheets(path: Path, wanted: str | None) -> dict[str, CalamineSheet]:
    """All of them by name, or only the one that is `wanted`."""
    try:
        with ZipFile(path) as archive:
            _require_room(archive)
        with CalamineWorkbook.from_path(path) as book:
            names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            chosen = [name for name in names if wanted is None or fold(name) == fold(wanted)]
            if wanted is not None and not chosen:
                raise DataError("sheet", f"no sheet {wanted!r}; {path.name} has {listing(names)}")
            return {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in chosen}
    except (BadZipFile, ParseError, CalamineError) as error:
        raise OSError(f"it is damaged, locked by a password, or no workbook: {error}") from error


def top_rows(sheet: CalamineSheet, count: int) -> list[list[str]]:
    rows = sheet.to_python(skip_empty_area=False, nrows=count)
    return [[str(value).removesuffix(".0").strip() for value in row] for row in rows]  # 7 is 7.0.


def rows_below(sheet: CalamineSheet, above: int, width: int) -> pa.Table:
    """A column of numbers stays one. Any other becomes text."""
    rows = sheet.to_python(skip_empty_area=False)[above:]
    columns = [
        pa.array([None if value == "" else value for value in values], pa.float64())
        if all(type(value) in (int, float) or value == "" for value in values)
        else pa.array(map(mixed_cell, values), pa.large_string())
        for values in list(zip_longest(*rows)) or [()] * width
    ]
    return pa.table(columns[:width], names=[""] * width)


def _require_room(archive: ZipFile) -> None:
    """calamine holds the whole rectangle around a sheet's cells, however few are filled."""
    if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
        raise ValueError("too large a workbook; save it as CSV")
    for member in archive.namelist():
        width = height = 0
        is_sheet = "worksheets/" in member and member.endswith(".xml")
        for _, row in iterparse(archive.open(member)) if is_sheet else ():
            if row.tag.endswith("}row"):
                last = next((cell.get("r", "A0") for cell in reversed(row) if len(cell)), "A0")
                letters = last.rstrip("0123456789")
                column = sum(26**at * (ord(each) - 64) for at, each in enumerate(letters[::-1]))
                width, height = max(width, column), max(height, int(last[len(letters) :]))
                row.clear()
        if width * height > MOST_CELLS:
            raise ValueError(
                f"a sheet spans {height:,} rows and {width:,} columns, and the limit is "
                f"{MOST_CELLS:,} cells; remove any stray cell, or save the table as CSV"
            )
