"""What a user says about their table, their images or their sequences."""

from dataclasses import field
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, WithJsonSchema

from learning.settings import checked

DecimalMark = Literal[".", ","]


def _as_text(value: object) -> object:
    # YAML reads the cells -1, 0.5 and true as numbers and a flag.
    return str(value).lower() if isinstance(value, int | float) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


CellText = Annotated[
    str,
    BeforeValidator(_as_text),
    WithJsonSchema({"type": ["string", "number", "boolean"], "title": "a cell"}),
]
ColumnName = Annotated[
    str,
    Field(min_length=1),
    BeforeValidator(_as_text),
    WithJsonSchema({"type": ["string", "integer"], "title": "a name"}),
]
_Columns = Annotated[tuple[ColumnName, ...], BeforeValidator(_listed)]
_Markers = Annotated[list[CellText], BeforeValidator(_listed)]


@checked
class Kmers:
    """How DNA sequences become features."""

    column: ColumnName | None = None
    """The table's column of sequences. Folders and `dna_like` need none."""
    k: Annotated[int, Field(ge=1, le=6)] = 3
    """The length of the words that are counted."""
    by_position: bool = False
    """For aligned sequences: use the word at each position, in place of the words' frequencies."""


@checked
class SourceSettings:
    """How a source becomes labelled samples. Names match in any letter case."""

    header: bool = True
    """Whether a row names the columns. Without one, they are named by position, from 0."""
    sheet: ColumnName | None = None
    """The workbook's sheet; by default the first that has the label's column."""
    label: ColumnName | None = None
    """The table's column of classes."""
    classes: Annotated[tuple[CellText, ...], Field(min_length=2)] | None = None
    """The classes to keep; all by default, sorted."""
    columns: _Columns = ()
    """The columns to learn from, in order; by default all but ids and dates, as in the file."""
    drop: _Columns = ()
    """Columns to leave out."""
    keep: _Columns = ()
    """Columns to learn from although they look like ids or dates, or are constant."""
    categories: _Columns = ()
    """Columns to read as categories although they look like numbers or ids."""
    category_coding: Literal["indicators", "integers"] = "indicators"
    """Each category becomes a column of 0 and 1, or its place in the sorted categories."""
    incomplete: Literal["fill", "drop"] = "fill"
    """A sample with a missing value takes the training samples' mean there, or is left out."""
    missing: _Markers | dict[ColumnName, _Markers] = field(default_factory=list, hash=False)
    """More cells that mean a missing value: a list for every column, or lists by column."""
    negative_is_missing: _Columns = ()
    """Columns in which any negative number means a missing value."""
    decimal: DecimalMark | None = None
    """The decimal mark in cells such as 1,234, if the rest of the table does not show it."""
    kmers: Kmers | None = None
    """How DNA sequences become features."""
    resize: Annotated[int, Field(ge=1)] | None = None
    """Shrink images or volumes to this many pixels a side. A table's columns are then pixels."""
