"""A table's cells, held in Arrow. Text is parsed on demand, and a stored number never is."""

import re
import string
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from learning.arrays import Floats, Integers
from learning.data.dataset import TEST, TRAIN, Extraction, Variable
from learning.data.names import MISSING, PLAIN_NUMBER, fold
from learning.data.reading import DecimalMark
from learning.data.sources.numerals import readings, shown_mark
from learning.errors import DataError, listing

if TYPE_CHECKING:
    Text: TypeAlias = pd.Series[str]
else:
    Text = pd.Series
Mask = NDArray[np.bool_]

TRAINING_SAMPLES = b"qfedsim_training_samples"
"""In a Parquet file's metadata: how many rows come before those that are for testing."""

_SAMPLED_CELLS = 30_000
"""About so many are searched for the table's decimal mark."""
_UNIT_LETTERS = string.ascii_letters + "µμ/"


@dataclass(frozen=True, kw_only=True)
class Table:
    """Named columns, however they were stored."""

    columns: dict[str, pa.ChunkedArray]
    rows: Integers
    """The file's own row numbers."""
    index: Collection[str] = ()
    """The columns that the file itself marks as names of its rows."""
    parts: Integers | None = None
    """As in a `Dataset`."""
    separator: str | None = None
    decimal: DecimalMark | None = None
    notes: tuple[str, ...] = ()
    kept: Mask | None = None
    """Which cells of each column are those of `rows`, if not all. They are copied when read."""

    @classmethod
    def under(cls, header: Sequence[str], cells: pa.Table, rows: Integers) -> "Table":
        """Columns without a name before the first that has one are an index, as pandas saves it."""
        names = [" ".join(n.split()) or f"unnamed column {at}" for at, n in enumerate(header, 1)]
        counts = Counter(map(fold, names))
        if repeated := [name for name in names if counts[fold(name)] > 1]:
            raise DataError("file", f"columns share a name: {listing(repeated)}; rename one")
        described = cells.schema.pandas_metadata or {}
        index = [
            *names[: next((place for place, name in enumerate(header) if name), 0)],
            *described.get("index_columns", ()),
            # pandas stores months and other periods as counts, which only number the rows' dates.
            *(c["field_name"] for c in described.get("columns", ()) if "period[" in str(c)),
        ]
        training = (cells.schema.metadata or {}).get(TRAINING_SAMPLES)
        return cls(
            columns=dict(zip(names, cells.columns, strict=True)),
            rows=rows,
            index=index,
            parts=None if training is None else np.where(rows > int(training), TEST, TRAIN),
        )

    @classmethod
    def of(cls, cells: "pa.Table | pd.DataFrame") -> "Table":
        stored = pa.table(cells)
        return cls.under(stored.column_names, stored, np.arange(1, stored.num_rows + 1))

    def only(self, wanted: Mask) -> "Table":
        if wanted.all():
            return self
        kept = np.ones(len(wanted), bool) if self.kept is None else self.kept.copy()
        kept[kept] = wanted
        parts = None if self.parts is None else self.parts[wanted]
        return replace(self, rows=self.rows[wanted], parts=parts, kept=kept)

    def without_blank_rows(self) -> "Table":
        blank = self
        for name in self.columns:
            if len(blank.rows):
                blank = blank.only(np.array(pc.equal(blank._trimmed(name), ""), bool))
        if len(blank.rows) == len(self.rows):
            raise DataError("file", "the table has a header and no rows")
        return self.only(~np.isin(self.rows, blank.rows))

    def text(self, name: str) -> Text:
        """The cells without surrounding space, indexed by the file's row numbers."""
        text: Text = pd.Series(self._trimmed(name), index=self.rows, name=name, dtype="str")
        return text

    def numbers(
        self, name: str, markers: Collection[str], *, is_scale_free: bool = True
    ) -> tuple[Floats, Text]:
        """A feature's numbers, with NaN for gaps and `markers`, and its cells that are words."""
        numeric = [float(marker) for marker in markers if re.fullmatch(PLAIN_NUMBER, marker)]
        words = pd.Series([], dtype="str")
        if (numbers := self._only_numbers(name, len(markers) > len(numeric))) is None:
            text = self.text(name)
            if len(markers) > len(numeric):
                text = text.mask(text.str.lower().isin(markers), "")
            numbers = self._parse(text, is_scale_free=is_scale_free)
            words = text[np.isnan(numbers)]
        numbers[np.isin(numbers, numeric)] = np.nan
        return numbers, words if words.empty else words[~words.str.lower().isin(MISSING)]

    def as_in_training(self, name: str, variable: Variable, source: Extraction) -> Floats:
        """The numbers of a `variable` in new rows. Training's decimal mark settles any doubt."""
        is_alike = self.mark is None and self.separator == source.separator
        table = replace(self, decimal=source.decimal) if is_alike and source.decimal else self
        numbers, words = table.numbers(name, variable.markers, is_scale_free=False)
        if not words.empty:
            raise DataError("file", f"{describe(words)}, where training had numbers")
        if (is_infinite := np.isinf(numbers)).any():
            raise DataError("file", f"{describe(self.text(name)[is_infinite])}, which is infinite")
        return numbers

    def quantities(self, name: str) -> tuple[Floats, Text]:
        """Each cell's number, or NaN, and the unit after it, as in `2.5 km`."""
        text = self.text(name)
        units = text.str.replace(f"^.*[^{_UNIT_LETTERS}]", "", regex=True)
        if _holds_numbers(self.columns[name]):
            return _floats(self._cells(name)), units
        return self._parse(text.str.rstrip(_UNIT_LETTERS).str.rstrip(), is_scale_free=False), units

    def _only_numbers(self, name: str, has_text_markers: bool) -> Floats | None:
        """A short cut for a column that stores numbers, or that spells one in every cell."""
        kind = self.columns[name].type
        if _holds_numbers(self.columns[name]):
            return _floats(self._cells(name))
        if kind == pa.string() and self.mark == "." and not has_text_markers:
            with suppress(pa.ArrowInvalid):
                _floats(self.columns[name][:100])  # A failure takes as long as a success.
                return _floats(self._cells(name))
        return None

    def _cells(self, name: str) -> pa.ChunkedArray:
        return self.columns[name] if self.kept is None else self.columns[name].filter(self.kept)

    def _trimmed(self, name: str) -> pa.ChunkedArray:
        try:
            return pc.utf8_trim_whitespace(self._cells(name).cast(pa.large_string())).fill_null("")
        except pa.ArrowException as error:
            problem = f"column {name!r} holds neither numbers nor text; add it to `drop`"
            raise DataError("file", problem) from error

    def _parse(self, text: Text, *, is_scale_free: bool) -> Floats:
        """Each cell's value, or NaN. A column's own cells tell its mark, or else the table's."""
        if (plain := _plain_numbers(pa.array(text), self.mark)) is not None:
            return plain
        codes, cells = pd.factorize(text)
        values = [readings(cell) for cell in cells]
        mark = shown_mark(values) or self.mark
        doubtful = [c for c, each in zip(cells, values, strict=True) if len({*each.values()}) > 1]
        if mark is None and doubtful:
            kinds = {"," in cell for cell in doubtful}
            # Standardising undoes a factor of a thousand, if every cell has it.
            is_harmless = (
                is_scale_free and len(kinds) == 1 and len(doubtful) == sum(map(bool, values))
            )
            # Spreadsheets that group thousands by points never separate cells by commas or spaces.
            if not is_harmless and (True in kinds or self.separator not in (",", " ")):
                advice = "leave out a thousands mark, or add a zero after the decimals"
                raise DataError(
                    "file",
                    f"{describe(text[text == max(doubtful, key=lambda cell: ',' in cell)])}, "
                    "where the mark may set off decimals or thousands; "
                    + ('set decimal: "." or decimal: ","' if is_scale_free else advice),
                )
        chosen = [each.get(mark or ".", next(iter(each.values()), np.nan)) for each in values]
        return np.array(chosen)[codes]

    @cached_property
    def mark(self) -> DecimalMark | None:
        """As stated, or as some cells show in the columns whose text is mostly numbers."""
        sampled, shown = max(_SAMPLED_CELLS // len(self.columns), 10), []
        for cells in () if self.decimal else self.columns.values():
            if cells.type in (pa.string(), pa.large_string()):
                some = set(cells[:: len(cells) // sampled + 1].to_pylist()) - {"", None}
                values = [value for cell in some if (value := readings(cell.strip()))]
                shown += values if 2 * len(values) >= len(some) else []
        return self.decimal or shown_mark(shown)


def describe(cells: Text) -> str:
    """Where the first of these cells is, for a message."""
    return f"row {cells.index[0]} of column {cells.name!r} holds {cells.iloc[0][:60]!r}"


def mixed_cell(value: object) -> str:
    """A value among text. A fraction is spelt without a mark, so that none is in doubt."""
    if not isinstance(value, float) or not np.isfinite(value):
        return str(value)
    if value.is_integer():
        return str(int(value))
    sign, digits, exponent = Decimal(str(value)).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"


def _holds_numbers(cells: pa.ChunkedArray) -> bool:
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    return any(
        test(kind) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    )


def _floats(cells: pa.ChunkedArray) -> Floats:
    return np.array(cells.cast(pa.float64(), safe=False).to_numpy(), np.float64)


def _plain_numbers(text: pa.ChunkedArray, mark: DecimalMark | None) -> Floats | None:
    """A short cut for the usual column, whose numbers have no mark but the file's decimal one."""
    if mark != "." and pc.any(pc.match_substring(text, ".")).as_py():
        return None
    if mark == ",":
        text = pc.replace_substring(text, ",", ".")
    with suppress(pa.ArrowInvalid):
        return _floats(text)
    with suppress(pa.ArrowInvalid):
        return _floats(pc.if_else(pc.match_substring_regex(text, "(?i)[0-9]|inf"), text, None))
    return None
