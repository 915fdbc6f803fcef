"""The one reader of tables: samples, edge lists and traces, in text, workbooks or Parquet."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from learning.data.sources.cells import Table
from learning.errors import listing
from scenarios.reading import delimited, workbooks
from scenarios.reading.delimited import CellRows, Cells, filled
from scenarios.reading.suffixes import PARQUET, WORKBOOKS

MOST_CELLS = 250_000_000
TOP_ROWS = 100
"""How far down the header may be."""
SAVE_AS = "save it as CSV (UTF-8), TSV, xlsx or Parquet"


@dataclass(frozen=True, kw_only=True)
class Header:
    """What a reader looks for among a file's first rows."""

    fits: Callable[[Cells, CellRows], bool] | None
    """Whether a row, above these others, is it. With None, columns go by position from 0."""
    refusal: Callable[[Cells], ValueError]
    """What is raised if no row is, given the one most like a header."""
    narrowest: int = 2
    may_be_wider: bool = False
    """Whether rows of text may lack their last cells, which are then empty."""

    def find(self, grids: Mapping[str, CellRows]) -> dict[str, tuple[Cells, int]]:
        """For each grid with a table, its columns' names and how many rows lie above its first."""
        if found := {key: each for key, grid in grids.items() if (each := self._find_in(grid))}:
            return found
        raise self.refusal(max(chain(*grids.values()), key=filled, default=[]))

    def _find_in(self, grid: CellRows) -> tuple[Cells, int] | None:
        candidates = []
        for row in (at for at, cells in enumerate(grid) if filled(cells) >= self.narrowest):
            cells, below = grid[row], grid[row + 1 :]
            if self.fits is None:
                width = max(place for each in grid for place, cell in enumerate(each, 1) if cell)
                return [str(place) for place in range(min(width, len(cells)))], row
            if is_comment := cells[0].startswith("#"):
                # numpy.savetxt writes the header as a comment, right above rows that are as wide.
                first = next((each for each in below if any(each)), ["#"])
                cells = [cells[0].removeprefix("#") or "#", *cells[1:]]
                cells = cells[cells[0] == "#" and len(cells) == len(first) + 1 :]
                if first[0].startswith("#") or len(cells) != len(first):
                    continue
            if self.fits(cells, below):
                # A title may name the columns too, but has fewer cells.
                candidates.append((filled(cells), not is_comment, -row, cells))
        *_, above, names = max(candidates, default=(0, 0, []))
        return ([" ".join(name.split()) for name in names], 1 - above) if names else None


def read_table(path: Path, header: Header, most_bytes: int, sheet: str | None = None) -> Table:
    """Its blank rows are left out. A refusal is a `ValueError`."""
    try:
        if path.stat().st_size > most_bytes:
            raise ValueError(f"it is past the limit of {most_bytes:,} bytes")
        if path.suffix.lower() in WORKBOOKS:
            table = _read_workbook(path, header, sheet)
        elif path.suffix.lower() in PARQUET:
            with pa.parquet.ParquetFile(path) as file:
                _require_room(file.metadata.num_rows * file.metadata.num_columns)
                table = Table.of(file.read())
        else:
            table = _read_text(delimited.read_text(path, most_bytes), header)
        return table.without_blank_rows()
    except UnicodeDecodeError as error:
        raise ValueError("not UTF-8 text; save it as UTF-8") from error
    except (pa.ArrowException, OSError, EOFError, zlib.error) as error:
        raise ValueError(f"cannot be read ({error}); {SAVE_AS}") from error


def _read_text(text: bytes, header: Header) -> Table:
    grids, is_named = delimited.top_rows(text, TOP_ROWS), bool(header.fits)
    found = header.find({k: g for k, g in grids.items() if is_named or delimited.is_split(g)})
    separator = max(found, key=lambda key: is_named * filled(found[key][0]))
    names, above = found[separator]
    if is_named and delimited.has_row_names(names, grids[separator][above:], separator, text):
        names = ["", *names]
    _require_room(text.count(b"\n") * len(names))
    cells, rows, comments = delimited.rows_below(text, separator, names, above, header.may_be_wider)
    notes = _skipped(grids[separator][: above - is_named], comments)
    return replace(Table.under(names, cells, rows), separator=separator, notes=notes)


def _read_workbook(path: Path, header: Header, wanted: str | None) -> Table:
    sheets = workbooks.read_sheets(path, wanted)
    grids = {name: workbooks.top_rows(sheet, TOP_ROWS) for name, sheet in sheets.items()}
    found = header.find(grids)
    sheet, (names, above) = next(iter(found.items()))
    cells = workbooks.rows_below(sheets[sheet], above, len(names))
    used = [at for at, each in enumerate(names) if each or cells[at].null_count < len(cells)]
    rows = np.arange(len(cells)) + above + 1
    notes = _skipped(grids[sheet][: above - bool(header.fits)], [])
    if len(found) > 1:
        notes = (f"Read the first of the sheets {listing(found)}; `sheet` picks another.", *notes)
    return replace(Table.under([names[at] for at in used], cells.select(used), rows), notes=notes)


def _skipped(titles: CellRows, comments: list[int]) -> tuple[str, ...]:
    rows = [number for number, cells in enumerate(titles, 1) if any(cells)] + sorted(comments)
    return (f"Not read, as titles or comments: the rows {listing(rows)}.",) if rows else ()


def _require_room(cells: int) -> None:
    if cells > MOST_CELLS:
        raise ValueError(f"it has more than {MOST_CELLS:,} cells, the limit")
