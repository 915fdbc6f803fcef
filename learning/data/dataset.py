"""Labelled samples before they are shared out or scaled."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from learning.arrays import Floats, Integers
from learning.data.names import fold, natural_order
from learning.data.reading import DecimalMark, Kmers

TRAIN, VALIDATION, TEST = range(3)

_HASHED_CELLS = 100_000
"""Hashed at a time, so that they stay in the processor's cache."""


@dataclass(frozen=True)
class Variable:
    """What one column of a data set stands for, in the source's own words."""

    name: str
    categories: tuple[str, ...] = ()
    """If the column holds codes, the category that each stands for."""
    has_indicators: bool = False
    """Whether each category becomes a feature of 0 and 1. If not, the code is used as a number."""
    is_required: bool = False
    """Whether the user named it, so that it keeps its place among the features even if constant."""
    holds_text: bool = False
    markers: tuple[str, ...] = ()
    """The cells that mean a missing value here, beside the usual ones."""
    is_unsigned: bool = False
    """Whether a negative number means a missing value."""


@dataclass(frozen=True, kw_only=True)
class Extraction:
    """How a source's raw samples became a data set's numbers, so that others can follow them."""

    columns: tuple[Variable, ...] = ()
    """Those that were taken from a table, in order. The words of `kmers` follow them."""
    decimal: DecimalMark | None = None
    """As stated or shown. It settles doubtful cells in another table with the same `separator`."""
    separator: str | None = None
    unnamed: tuple[int, int] | None = None
    """For a table without a header: how many columns it had, and which of them was the label."""
    kmers: Kmers | None = None
    shape: tuple[int, ...] | None = None
    """Of one sample, if they came as an array."""
    left_out: tuple[int, ...] = ()
    """Such an array's columns that were ids."""
    image: tuple[int, ...] = ()
    """The shape in which each sample was resized, to `side` pixels."""
    side: int | None = None


def numbered(word: str, count: int) -> tuple[Variable, ...]:
    return tuple(Variable(f"{word} {place}") for place in range(count))


@dataclass(frozen=True, kw_only=True)
class Sites:
    """Where each sample comes from, according to a column of the table."""

    names: tuple[str, ...]
    codes: Integers


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """One row per sample. Nothing in it has been fitted to other samples."""

    numbers: Floats | NDArray[np.float32]
    """A column for each of `variables`, with NaN where a number is missing."""
    variables: tuple[Variable, ...]
    labels: Integers
    classes: tuple[str, ...]
    are_pixels: bool = False
    """Whether the numbers share one scale, which standardising each column would destroy."""
    sites: Sites | None = None
    parts: Integers | None = None
    """`TRAIN`, `VALIDATION` or `TEST` for each sample, if the source itself sets some aside."""
    ranks: Integers | None = None
    """The source's `content_ranks`, by which `by_content` sorts."""
    source_rows: Integers | None = None
    """Each sample's row in its source, from 1, unless they are simply counted."""
    notes: tuple[str, ...] = ()
    extraction: Extraction = field(default_factory=Extraction)

    def rows_in_source(self, samples: Integers) -> Integers:
        return samples + 1 if self.source_rows is None else self.source_rows[samples]

    @cached_property
    def fingerprints(self) -> NDArray[np.uint64]:
        """A hash of each sample's features, which repeated samples share."""
        width = len(self.variables)
        weights = np.random.default_rng(0).bit_generator.random_raw(width) | np.uint64(1)
        hashes = np.empty(len(self.labels), np.uint64)
        step = _HASHED_CELLS // width + 1
        for start in range(0, len(hashes), step):
            block = slice(start, start + step)
            values = self.numbers[block].astype(np.float64)
            values[np.isnan(values)] = np.inf
            bits = (values + 0.0).view(np.uint64)  # Adding zero turns −0 into 0.
            for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's mixer
                bits ^= bits >> np.uint64(31)
                bits *= np.uint64(multiplier)
            hashes[block] = (bits ^ (bits >> np.uint64(31))) @ weights
        return hashes

    @cached_property
    def by_content(self) -> list[Integers]:
        """The samples of each part, in an order that does not depend on that in the source."""
        ranks = [] if self.ranks is None else [self.ranks]
        order = np.lexsort([self.labels, self.fingerprints, *ranks])
        parts = np.full(len(order), TRAIN) if self.parts is None else self.parts[order]
        return [order[parts == part] for part in (TRAIN, VALIDATION, TEST)]

    def sample(self, rows: int) -> "Dataset":
        """About `rows` samples at random: the same whatever the run's seed or their order."""
        if rows >= len(self.labels):
            return self
        generator, share = np.random.default_rng(0), rows / len(self.labels)
        kept = np.concatenate(
            [generator.permutation(p)[: max(round(share * len(p)), 1)] for p in self.by_content]
        )
        note = f"Used {len(kept):,} of the {len(self.labels):,} samples."
        return replace(self.only(kept), notes=(*self.notes, note))

    def only(self, kept: Integers) -> "Dataset":
        return replace(
            self,
            numbers=self.numbers[kept],
            labels=self.labels[kept],
            sites=self.sites and Sites(names=self.sites.names, codes=self.sites.codes[kept]),
            parts=None if self.parts is None else self.parts[kept],
            ranks=None if self.ranks is None else self.ranks[kept],
            source_rows=self.rows_in_source(kept),
        )


def training_rows(parts: Integers | None) -> Integers | slice:
    """The only samples that may decide how a source is read. The others are there to be scored."""
    return slice(None) if parts is None else np.flatnonzero(parts == TRAIN)


def content_ranks(columns: Mapping[str, Floats | Integers], training: Integers | slice) -> Integers:
    """Each sample's place when sorted by these columns, those with the most values first.

    A coarse column, such as the site, then seldom moves a sample. So the test samples stay the
    same when that column is dropped, or partitions the samples in place of being a feature.
    """
    variety = {name: len(np.unique(column[training])) for name, column in columns.items()}
    ranks = np.zeros(len(next(iter(columns.values()))), np.int64)
    for name in sorted(columns, key=lambda name: (-variety[name], natural_order(fold(name)))):
        values, codes = np.unique(columns[name], return_inverse=True)
        ranks = np.unique(ranks * len(values) + codes, return_inverse=True)[1]
        if ranks.max() == len(ranks) - 1:
            break
    return ranks
