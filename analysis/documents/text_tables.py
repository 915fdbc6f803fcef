"""Tables whose cells are text already, for the terminal, LaTeX, reports and notebooks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from analysis.documents.numbers import NOTHING, number_text
from analysis.metrics import heading

Record = Mapping[str, object]
ColumnKeys = str | list[str]
"""A list, or one string with spaces between them."""

_MOST_RECORDS = 200
_GAP = 3


@dataclass(frozen=True)
class TextTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    best: frozenset[tuple[int, int]] = frozenset()
    """The row and column of each cell to set in bold."""
    across: str = ""
    """What the columns after the first have in common, such as the setting that they vary."""
    is_grid: bool = False
    """Whether each column after the first stands alone, so that the table may be cut."""
    records: int = 0
    """If its rows are the first of a list that may be long, the length of that list."""

    @classmethod
    def of(
        cls,
        title: str,
        records: Sequence[Record],
        keys: ColumnKeys,
        note: str = "",
        **headings: str,
    ) -> Self:
        """A row for each record, with those `keys` that have any value.

        `headings` replace the usual ones.
        """
        shown, keys = records[:_MOST_RECORDS], keys.split() if isinstance(keys, str) else keys
        cells = {key: [number_text(each.get(key)) for each in shown] for key in keys}
        filled = {key: column for key, column in cells.items() if set(column) != {NOTHING}}
        header = [headings.get(key) or heading(key) for key in filled]
        rows = [list(row) for row in zip(*filled.values(), strict=True)]
        return cls(title, header, rows, note, records=len(records))

    @property
    def remark(self) -> str:
        """The note, after saying so if rows are left out."""
        if self.records <= len(self.rows):
            return self.note
        return f"The first {len(self.rows)} of {self.records:,}. {self.note}".strip()

    @property
    def widths(self) -> list[int]:
        """The characters that each column takes, with the gap to the next."""
        columns = zip(self.header, *self.rows, strict=True)
        return [max(map(len, "\n".join(cells).split("\n"))) + _GAP for cells in columns]

    def head(self, rows: int) -> Self:
        """A list of records, cut to so many rows. Other tables stay whole."""
        return replace(self, rows=self.rows[:rows]) if self.records else self

    def in_parts(self, width: int) -> list[list[int]]:
        """The columns of each part, if it is cut to `width` characters. Each repeats the first."""
        widths, parts = self.widths, [[0]]
        for column in range(1, len(widths)):
            if len(parts[-1]) > 1 and sum(widths[each] for each in (*parts[-1], column)) > width:
                parts.append([0])
            parts[-1].append(column)
        return parts


class Facts(TextTable):
    """A table of one row, which a terminal prints as a paragraph."""
