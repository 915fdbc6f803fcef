"""The steps from raw samples to features, which training fits and prediction repeats.

An export's `predict.py` holds a copy of this module and of those that it imports, so none of them
may need more than NumPy. There the fitted values come from JSON, with lists in place of arrays.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from learning.arrays import Floats, Integers
from learning.data.names import MISSING, ColumnNames, as_categories, fold
from learning.errors import DataError, listing

if TYPE_CHECKING:
    from pandas import Series

    from learning.data.dataset import Extraction, Variable
    from learning.data.reading import Kmers

Array = NDArray[Any]

SEQUENCE_COLUMN = "sequence"
"""Holds a table's sequences, where nobody has named a column for them."""
MOST_KMER_CELLS = 150_000_000
MOST_CHANNELS = 4
"""A first or last axis that is longer is a direction in space."""

_BLOCK_SEQUENCES = 1000
_BASES = np.full(256, -1, np.int32)
_BASES[list(b"ACGTU")] = 0, 1, 2, 3, 3


class NewRows(Protocol):
    """A table of samples that the model has not seen."""

    @property
    def columns(self) -> Mapping[str, object]: ...

    @property
    def rows(self) -> Integers: ...

    def text(self, name: str) -> "Series[str]":
        """A column's trimmed cells, by row number."""

    def as_in_training(self, name: str, variable: "Variable", source: "Extraction") -> Floats:
        """A column's numbers, with NaN for gaps."""


def extract(source: "Extraction", samples: NewRows | Array) -> tuple[Array, list[str]]:
    """The numbers that training would have taken from `samples`, and notes on what is odd in them.

    A table's columns are found by name, in any order, and its other columns are ignored.
    """
    if isinstance(samples, np.ndarray):
        numbers, notes = _from_array(source, samples), list[str]()
    else:
        numbers, notes = _from_table(source, samples)
    if np.isinf(numbers).any() or (source.side and np.isnan(numbers).any()):
        raise DataError("file", "the samples hold infinite values, or an image has a gap")
    if source.side:
        numbers = shrunk(numbers.reshape(-1, *source.image), source.side)
    return numbers, notes


def standardised(numbers: Array, columns: Any) -> Floats:
    """What the `Standardiser` `columns` makes of `numbers`."""
    values: Floats = numbers.take(columns.sources, axis=1) - np.asarray(columns.origin)
    values /= columns.unit
    indicators = np.flatnonzero((codes := np.asarray(columns.codes)) >= 0)
    values[:, indicators] = values[:, indicators] == codes[indicators]
    np.copyto(values, columns.gaps, where=np.isnan(values))
    return values


def scaled(numbers: Array, fitted: Any) -> Floats:
    """The features that the `Preprocessing` `fitted` makes of `numbers`."""
    if numbers.shape[1] != fitted.width:
        problem = f"each sample gives {numbers.shape[1]:,} values; training had {fitted.width:,}"
        raise DataError("file", problem)
    values = standardised(numbers, fitted.columns)
    values = ((values if fitted.axes is None else values @ fitted.axes) - fitted.zero) / fitted.span
    if fitted.clips:
        values.clip(0, 1, out=values)
    repeated = np.arange(len(fitted.names)) % values.shape[1]
    # The last bits of a matrix product depend on how many threads computed it.
    return np.asarray(values.astype(np.float32).take(repeated, axis=1), np.float64)


def needed_columns(source: "Extraction") -> list[str]:
    names = [each.name for each in source.columns]
    return [*names, source.kmers.column or SEQUENCE_COLUMN] if source.kmers else names


def gaps_in(variable: "Variable", values: Array) -> NDArray[np.bool_]:
    """With indicators, the first category stands for a missing value."""
    gaps: NDArray[np.bool_] = values == 0 if variable.has_indicators else np.isnan(values)
    return gaps


def _from_array(source: "Extraction", samples: Array) -> Array:
    if source.shape is None:
        raise DataError("file", "the model was trained on a table, and finds its columns by name")
    if not samples.size:
        raise DataError("file", "there are no samples")
    if samples.shape[1:] != (shape := tuple(source.shape)):
        raise DataError("file", f"each sample has the shape {samples.shape[1:]}; expected {shape}")
    if samples.dtype.kind not in "biuf":
        raise DataError("file", f"the samples hold {samples.dtype} values; expected numbers")
    samples = samples.astype(np.float32, copy=False) if samples.ndim > 2 else samples
    return np.delete(samples.reshape(len(samples), -1), source.left_out, axis=1)


def _from_table(source: "Extraction", table: NewRows) -> tuple[Array, list[str]]:
    parts: list[Array] = []
    names, notes = _find_columns(source, list(table.columns)), []
    for name, variable in zip(names, source.columns, strict=False):
        if variable.holds_text:
            values: Any = table.text(name)
        else:
            values = table.as_in_training(name, variable, source)
            values = np.where(variable.is_unsigned & (values < 0), np.nan, values)
        if variable.categories:
            values, unseen = _codes(values, variable)
            effect = "get no indicator" if variable.has_indicators else "count as missing"
            note = f"The model does not know {listing(unseen)} in {name!r}, so these {effect}."
            notes += [note] if unseen else []
        parts.append(values)
    if source.kmers:
        parts.append(kmer_values(checked_dna(table.text(names[-1]), source.kmers), source.kmers))
    else:
        notes += _notes_on_gaps(source.columns, parts, table.rows)
    return np.column_stack(parts), notes


def _find_columns(source: "Extraction", present: list[str]) -> list[str]:
    """What the table calls each of the `needed_columns`."""
    if not (needed := needed_columns(source)):
        raise DataError("file", "the model was trained on an array, whose columns have no names")
    if source.unnamed:
        # Without its label, a table with no header has the later columns one place early.
        width, label = source.unnamed
        if len(present) not in (width, width - 1):
            expected = f"expected {width}, or {width - 1} without the label"
            raise DataError("file", f"the table has {len(present)} columns; {expected}")
        places = (int(name) % width for name in needed)
        return [present[place - (len(present) < width and place > label)] for place in places]
    names = ColumnNames(present)
    if absent := [name for name in needed if name not in names]:
        problem = f"the table lacks the model's columns {listing(absent, 40)}"
        raise DataError("file", f"{problem}; it has {listing(present, 40)}")
    return names.find_all("file", needed)


def _codes(values: Any, variable: "Variable") -> tuple[Floats, list[str]]:
    """Each row's code, which is NaN for a category that the variable lacks, and those."""
    codes, found = as_categories(values, {*MISSING, *variable.markers})
    first, missing = (1, 0) if variable.has_indicators else (0, np.nan)
    known = {fold(each): code for code, each in enumerate(variable.categories[first:], first)}
    recoded = np.array([*(known.get(fold(each), np.nan) for each in found), missing], np.float64)
    return recoded[codes], [each for each in found if fold(each) not in known]


def _notes_on_gaps(
    variables: Sequence["Variable"], columns: Sequence[Floats], rows: Integers
) -> Iterator[str]:
    """Single gaps are usual. A whole row or column of them may be a row of units, or a mistake."""
    gaps = np.array(list(map(gaps_in, variables, columns)))
    if len(blank := rows[gaps.all(axis=0)]):
        yield f"These rows have no value in any of the model's columns: {listing(blank)}."
    if len(rows) > 1 and (empty := list(compress(variables, gaps.all(axis=1)))):
        yield f"These columns have no value in any row: {listing(each.name for each in empty)}."


def shrunk(images: Array, side: int) -> NDArray[np.float32]:
    """One row for each image. A new pixel is the mean over the space that it covers."""
    images = colours_first(images)
    colours, *lengths = images.shape[1:]
    if side > max(lengths):
        raise DataError("resize", f"the images have only {' by '.join(map(str, lengths))} pixels")
    pixels = np.empty((len(images), colours * side ** len(lengths)), np.float32)
    overlaps = [_overlaps(length, side) for length in lengths]
    for start in range(0, len(images), 256):
        block = images[start : start + 256].astype(np.float32)
        for weights in overlaps:  # Each product moves its axis to the end.
            block = np.tensordot(block, weights, (2, 1))
        # Whole weights keep the sums of 8-bit pixels exact, so equal images stay equal.
        pixels[start : start + 256] = block.reshape(len(block), -1) / math.prod(lengths)
    return pixels


def colours_first(images: Array) -> Array:
    for axis in (-1, 1) if images.ndim > 3 else ():
        if images.shape[axis] <= min(MOST_CHANNELS, max(images.shape[1:]) - 1):
            return np.moveaxis(images, axis, 1)
    return images[:, np.newaxis]


def _overlaps(old: int, new: int) -> NDArray[np.float32]:
    """How much of each old pixel lies in each new one, in units of 1/`new` of an old pixel."""
    starts = np.maximum.outer(np.arange(new) * old, np.arange(old) * new)
    ends = np.minimum.outer(np.arange(1, new + 1) * old, np.arange(1, old + 1) * new)
    overlaps: NDArray[np.float32] = np.maximum(ends - starts, 0).astype(np.float32)
    return overlaps


def checked_dna(sequences: "Series[str]", kmers: "Kmers") -> "Series[str]":
    """In capitals and without spaces, or a refusal that names one that cannot be used."""
    sequences = sequences.str.upper().str.replace(r"\s", "", regex=True)
    lengths = sequences.str.len()
    usual = int(lengths.mode().iloc[0])
    for faulty, problem in (
        (
            ~sequences.str.fullmatch("[ACGTURYSWKMBDHVN-]*"),
            "is not DNA: only A, C, G, T, U, the IUPAC ambiguity codes and - are allowed",
        ),
        (lengths < kmers.k, f"is shorter than k = {kmers.k}"),
        (
            (lengths != usual) & kmers.by_position,
            f"does not have the {usual} bases of most others, and by_position needs equal lengths",
        ),
    ):
        if faulty.any():
            place, sequence = next(iter(sequences[faulty].items()))
            where = place if isinstance(place, str) else f"row {place}"
            raise DataError("kmers", f"the sequence in {where}, {sequence[:40]!r}, {problem}")
    return sequences


def kmer_values(dna: "Series[str]", kmers: "Kmers") -> NDArray[np.float32]:
    """Each k-mer's frequency, or the k-mer at each position, from 1.

    A k-mer that holds an ambiguous base, such as N, is not counted, and has the code 0.
    """
    rows, words = len(dna), 4**kmers.k
    width = len(dna.iloc[0]) - kmers.k + 1 if kmers.by_position else words
    if rows * width > MOST_KMER_CELLS:
        size = f"{rows:,} sequences of {width:,} columns"
        raise DataError("kmers", f"{size} pass the limit of {MOST_KMER_CELLS:,} cells")
    numbers = np.empty((rows, width), np.float32)
    for start in range(0, rows, _BLOCK_SEQUENCES):
        block = dna.iloc[(part := slice(start, start + _BLOCK_SEQUENCES))].tolist()
        codes = _kmer_codes(block, kmers.k)
        if kmers.by_position:
            numbers[part] = codes.reshape(len(block), -1)[:, :width] + 1
        else:
            owners = np.repeat(np.arange(len(block)), [len(sequence) + 1 for sequence in block])
            cells = (owners * words + codes)[codes >= 0]
            counts = np.bincount(cells, minlength=len(block) * words).reshape(-1, words)
            numbers[part] = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return numbers


def _kmer_codes(sequences: Sequence[str], k: int) -> NDArray[np.int32]:
    """The k-mer that starts at each base and at a gap after each sequence; −1 where none does."""
    joined = "-".join(sequences) + "-" * k
    bases = _BASES[np.frombuffer(joined.encode(), np.uint8)]
    windows = np.lib.stride_tricks.sliding_window_view(bases, k)
    codes = windows @ 4 ** np.arange(k - 1, -1, -1, dtype=np.int32)
    return np.where((windows >= 0).all(axis=1), codes, -1).astype(np.int32)
