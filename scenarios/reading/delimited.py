"""Delimited text as people and programs save it, split into cells by Arrow's parser."""

import gzip
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from learning.arrays import Integers

Cells = list[str]
CellRows = Sequence[Cells]

_SEPARATORS = "\t;|,"
"""Commas come last, since they may be decimal marks. Spaces separate if none of these does."""
_LONGEST_ROW_BYTES = 8_000_000
_LAST_LINE = "\0"


def read_text(path: Path, most_bytes: int) -> bytes:
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        text: bytes = file.read(most_bytes + 1)
    if len(text) > most_bytes:
        raise ValueError(f"its text is past the limit of {most_bytes:,} bytes")
    if not text.isascii():
        text.decode()  # Raises unless it is UTF-8.
    if b"\0" in text:
        raise ValueError("it holds NUL characters, so it is not UTF-8 text; save it as UTF-8")
    return text


def top_rows(text: bytes, count: int) -> dict[str, CellRows]:
    """The first rows under each separator that the text may have.

    The header then tells which it is. A sniffer, which cannot know the header's names, takes the
    commas in the cells of some tables for their separator.
    """
    lines = text[:_LONGEST_ROW_BYTES].splitlines()
    top = b"\n".join(lines[: min(count, len(lines) - (len(text) > _LONGEST_ROW_BYTES))])

    def grid(separator: str) -> CellRows:
        rows = {
            number: [cell.strip() for cell in row.values()]
            for numbers, cells in _by_width(top, separator, 1)
            for number, row in zip(numbers, cells.to_pylist(), strict=True)
        }
        return [rows[number] for number in sorted(rows)][:-1]

    grids = {separator: grid(separator) for separator in _SEPARATORS}
    return grids if any(map(is_split, grids.values())) else grids | {" ": grid(" ")}


def filled(cells: Cells) -> int:
    return sum(map(bool, cells))


def is_split(grid: CellRows) -> bool:
    """Whether most of its rows have several cells."""
    return 2 * sum(filled(cells) > 1 for cells in grid) > sum(map(any, grid))


def rows_below(
    text: bytes, separator: str, header: Cells, above: int, may_be_short: bool
) -> tuple[pa.Table, Integers, list[int]]:
    """The rows after the first `above`, as wide as `header`; their numbers; and the comments'."""
    width, named = len(header), max(place for place, name in enumerate(header, 1) if name)
    groups = list(_by_width(text, separator, width))
    last, final = max(((n[-1], cells) for n, cells in groups if len(n)), key=lambda each: each[0])
    if final[0][-1].as_py() != _LAST_LINE:
        raise ValueError(f'row {last} opens a " that is never closed')
    parts, kept, comments, ragged = [], [], [], []
    for numbers, cells in groups:
        start, stop = numbers.searchsorted([above + 1, last])
        numbers, cells, count = numbers[start:stop], cells[start:stop], cells.num_columns
        if count != width or separator == " ":
            is_comment = np.array(pa.compute.match_substring_regex(cells[0], r"^\s*#(\s|$)"), bool)
            comments += numbers[is_comment].tolist()
            numbers, cells = numbers[~is_comment], cells.filter(~is_comment)
        for column in cells.columns[0 if count < named and not may_be_short else width :]:
            is_filled = np.array(pa.compute.match_substring_regex(column, r"\S"), bool)
            ragged += [(number, count) for number in numbers[is_filled][:1]]
        blank = pa.nulls(len(cells), pa.string())
        parts.append(pa.table((cells.columns + [blank] * width)[:width], names=[""] * width))
        kept.append(numbers)
    if ragged:
        row, count = min(ragged)
        raise ValueError(
            f"row {row} has {count} cell{'s' * (count != 1)}, and the header has {width}. Remove a "
            f"note below the table, and put a cell that holds {separator!r} in double quotes"
        )
    table, rows = pa.concat_tables(parts), np.concatenate(kept)
    in_order = table if (np.diff(rows) > 0).all() else table.take(rows.argsort())
    return in_order, np.sort(rows), comments


def has_row_names(header: Cells, below: CellRows, separator: str, text: bytes) -> bool:
    """Whether each row starts with a name that the header has no cell for, as R writes tables."""
    rows = [cells for cells in below if any(cells)]
    if any(len(cells) != len(header) + 1 for cells in rows) or not any(row[-1] for row in rows):
        return False
    names = {cells[0] for cells in rows}
    is_quoted = text.startswith(b'"') and text.count(b'\n"') >= len(rows)
    # A decimal comma without quotes also adds a cell, but not in a file with decimal points.
    has_points = any("." in cell for cells in rows for cell in cells)
    is_numbered = all(map(str.isdigit, names)) and (has_points or separator != ",")
    return len(names) == len(rows) and (is_quoted or is_numbered or separator in "\t;|")


def _by_width(text: bytes, separator: str, usual: int) -> Iterator[tuple[Integers, pa.Table]]:
    """Rows with equally many cells, and their numbers. Arrow parses one width at a time.

    One more row ends the text, so that a quote which swallows the rest can be told.
    """
    if separator == " ":
        text = b"\n".join(b" ".join(line.split()) for line in text.splitlines())
    elif b'"' in text and b' "' in text:  # One byte is found far sooner than two.
        text = re.sub(b'(?<=[%b]) +"' % separator.encode(), b'"', text)
    others: dict[int, dict[int, str]] = defaultdict(dict)

    def set_aside(row: pa.csv.InvalidRow) -> str:
        others[row.actual_columns][row.number] = row.text
        return "skip"

    cells = _parse(text + f"\n{_LAST_LINE}".encode(), separator, usual, set_aside)
    numbers = [number for rows in others.values() for number in rows]
    yield np.setdiff1d(np.arange(1, len(cells) + len(numbers) + 1), numbers, True), cells
    for width, rows in others.items():
        lines = "\n".join(rows.values()) + "\n"
        yield np.array(list(rows)), _parse(lines.encode(), separator, width)


def _parse(
    text: bytes, separator: str, width: int, on_other: Callable[..., str] | None = None
) -> pa.Table:
    names = [str(place) for place in range(width)]
    return pa.csv.read_csv(
        pa.py_buffer(text),
        # Only a single thread tells the numbers of rows.
        pa.csv.ReadOptions(column_names=names, block_size=_LONGEST_ROW_BYTES, use_threads=False),
        pa.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=on_other,
        ),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
