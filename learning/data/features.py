"""From a data set's columns to a model's features, fitted on training samples alone.

This is NumPy and not scikit-learn, because importing scikit-learn's scalers and PCA takes about
as long as a whole `check` (`benchmarks.large_table` times both). The tests compare the two.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator, TypeAdapter

from learning.arrays import Floats, Integers
from learning.data.dataset import Dataset, Extraction, Variable
from learning.data.steps import scaled, standardised
from learning.errors import DataError, listing

MOST_CATEGORIES = 50
"""A column's rarer categories get no indicator."""
FITTED_CELLS = 8_000_000
"""A larger table is fitted on some of its training samples, and transformed in blocks."""
FEWEST_FITTED_ROWS = 2_000
SPREAD = 3.0
"""Standard deviations from the mean to either end of a feature's range."""

Rescale = Literal["three_sigma", "min_max", "none", "raw"]
Pca = Literal["when_needed", "always"]

# In JSON an array is a list. It comes back in the layout of fitted axes, to give the same products.
_Stored = Annotated[
    NDArray[Any], PlainValidator(np.asfortranarray), PlainSerializer(lambda array: array.tolist())
]


@dataclass(frozen=True)
class AtMost:
    """Asks for the data's own columns, or for `count` principal components if there are more."""

    count: int


FeatureCount = int | AtMost | None
"""What a model takes: exactly so many features, at most so many, or every column."""


@dataclass(frozen=True, kw_only=True)
class Scaling:
    """How standardised columns become features."""

    pca: Pca = "when_needed"
    """Take principal components only if the model has no room for every column, or `always`."""
    rescale: Rescale = "three_sigma"
    """What becomes 0 and 1: the mean ± 3σ, the extremes, or nothing. `raw` does not standardise."""


@dataclass(frozen=True, kw_only=True)
class Standardiser:
    """Makes standardised numbers, and indicators of categories, in the order of the variables.

    Each array has one entry for each column that it makes.
    """

    sources: _Stored
    """The variable that it reads."""
    codes: _Stored
    """The category that it indicates, or −1 if it is the variable's own number."""
    origin: _Stored
    unit: _Stored
    gaps: _Stored
    """What stands for a missing number."""

    @classmethod
    def fit(cls, dataset: Dataset, rows: Integers, is_raw: bool) -> "Standardiser":
        numbers = dataset.numbers[rows].astype(np.float64, copy=False)
        stays = np.fmax.reduce(numbers) > np.fmin.reduce(numbers)
        stays |= is_raw or (dataset.are_pixels and numbers.max() > numbers.min())
        made: list[tuple[int, int]] = []
        for place, variable in enumerate(dataset.variables):
            if variable.has_indicators:
                made += [(place, code) for code in _common(numbers[:, place], variable.is_required)]
            elif stays[place] or variable.is_required:
                made.append((place, -1))
        if not made:
            raise DataError("file", "no column varies over the training samples")
        sources, codes = np.array(made).T
        origin, unit, gaps = np.zeros(len(made)), np.ones(len(made)), np.zeros(len(made))
        if dataset.are_pixels and not is_raw:
            origin[:] = min(numbers.min(), 0)
            unit[:] = numbers.max() - origin
        else:
            numbers = numbers[:, sources[codes < 0]]
            numbers[:, np.isnan(numbers).all(axis=0)] = 0
            (gaps if is_raw else origin)[codes < 0] = np.nanmean(numbers, axis=0)
            if not is_raw:
                unit[codes < 0] = np.where(stays[sources[codes < 0]], np.nanstd(numbers, axis=0), 1)
        return cls(sources=sources, codes=codes, origin=origin, unit=unit, gaps=gaps)


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """All that training did to its samples, as plain data that can do it to others.

    Numbers are extracted from the source, standardised, reduced to principal components, and
    rescaled. `learning.data.steps` has those steps.
    """

    extraction: Extraction
    width: int
    """How many numbers that gives for each sample."""
    columns: Standardiser
    axes: _Stored | None
    """The principal axes, one a column. None keeps the table's own columns."""
    zero: _Stored
    span: _Stored
    clips: bool
    names: tuple[str, ...]
    """What each feature is, such as `age`, `shape = oval` or `principal component 1`."""
    notes: tuple[str, ...]
    moments: int
    """How many means and variances it took from the samples."""

    @classmethod
    def fit(
        cls, dataset: Dataset, rows: Integers, features: FeatureCount, scaling: Scaling
    ) -> "Preprocessing":
        """Fit on `rows`, which come in random order."""
        widest = sum(
            min(len(each.categories), MOST_CATEGORIES) if each.has_indicators else 1
            for each in dataset.variables
        )
        fitted = rows[: _block_rows(widest)]
        columns = Standardiser.fit(dataset, fitted, scaling.rescale == "raw")
        values = standardised(dataset.numbers[fitted], columns)
        width = values.shape[1]
        room = features.count if isinstance(features, AtMost) else features or width
        axes, names = None, _names(dataset.variables, columns)
        if room < width or scaling.pca == "always":
            axes = _principal_axes(values, room)
            values = values @ axes
            names = [f"principal component {place + 1}" for place in range(axes.shape[1])]
        zero, span = _range(values, scaling.rescale, dataset.are_pixels and axes is None)
        count = features if isinstance(features, int) else len(zero)
        notes = list(_unused(dataset.variables, columns))
        if len(fitted) < len(rows):
            notes.append(f"Scaling is fitted on {len(fitted):,} of {len(rows):,} training samples.")
        if count > len(zero):
            notes.append(
                f"The model takes {count} features and the data gives {len(zero)}, "
                "so features are repeated. Fewer qubits would do."
            )
        is_fixed = scaling.rescale == "raw" or (
            dataset.are_pixels and scaling.rescale == "three_sigma"
        )
        needs_moments = not is_fixed or axes is not None or np.isnan(dataset.numbers[fitted]).any()
        return cls(
            moments=2 * width if needs_moments else 0,
            extraction=_without_spare_categories(dataset, fitted, columns),
            width=len(dataset.variables),
            columns=columns,
            axes=axes,
            zero=zero,
            span=span,
            clips=scaling.rescale not in ("none", "raw"),
            names=tuple(names[place % len(names)] for place in range(count)),
            notes=tuple(notes),
        )

    @property
    def correlations(self) -> int:
        """How many correlations between columns it took from the samples."""
        return 0 if self.axes is None else math.comb(len(self.axes), 2)

    def to_json(self) -> str:
        return _json_form().dump_json(self).decode()

    @classmethod
    def from_json(cls, text: str) -> "Preprocessing":
        return _json_form().validate_json(text)

    def transform(self, numbers: NDArray[Any], rows: Integers | None = None) -> Floats:
        """The features of these `rows`, or of all, of a data set's or of `extract`'s numbers."""
        rows = np.arange(len(numbers)) if rows is None else rows
        features = np.empty((len(rows), len(self.names)))
        block = max(_block_rows(len(self.columns.sources)) // 50, 1)  # To stay in the cache.
        for start in range(0, len(rows), block):
            features[start : start + block] = scaled(numbers[rows[start : start + block]], self)
        return features


@cache
def _json_form() -> TypeAdapter[Preprocessing]:
    return TypeAdapter(Preprocessing)


def _without_spare_categories(dataset: Dataset, rows: Integers, made: Standardiser) -> Extraction:
    """The names of categories that the model cannot tell apart are blanked, so none is stored."""
    columns = list(dataset.extraction.columns)
    for place, variable in enumerate(columns):
        if variable.has_indicators:
            present = np.unique(dataset.numbers[rows, place])
            known = set(present if len(present) <= 2 else made.codes[made.sources == place])
            names = (name if code in known else "" for code, name in enumerate(variable.categories))
            columns[place] = replace(variable, categories=tuple(names))
    return replace(dataset.extraction, columns=tuple(columns))


def _block_rows(width: int) -> int:
    return max(FITTED_CELLS // max(width, 1), FEWEST_FITTED_ROWS)


def _range(values: Floats, rescale: Rescale, are_pixels: bool) -> tuple[Floats, Floats]:
    """For each column, the value that becomes 0, and how much more becomes 1."""
    ones = np.ones(values.shape[1])
    if rescale == "raw" or (are_pixels and rescale == "three_sigma"):
        return 0 * ones, ones
    if rescale == "none":
        return values.mean(axis=0), ones
    if rescale == "min_max":
        return values.min(axis=0), np.where(np.ptp(values, axis=0), np.ptp(values, axis=0), 1)
    reach = np.where(np.ptp(values, axis=0), SPREAD * values.std(axis=0), 1)
    return values.mean(axis=0) - reach, 2 * reach


def _names(variables: Sequence[Variable], columns: Standardiser) -> list[str]:
    sources = (variables[source] for source in columns.sources)
    return [
        each.name if code < 0 else f"{each.name} = {each.categories[code]}"
        for each, code in zip(sources, columns.codes, strict=True)
    ]


def _unused(variables: Sequence[Variable], columns: Standardiser) -> Iterator[str]:
    made = list(zip(variables, np.bincount(columns.sources, minlength=len(variables)), strict=True))
    if constant := [each.name for each, count in made if not count]:
        yield f"Left out as constant over the training samples: {listing(constant)}."
    # One of the categories stands for a missing value.
    if cut := [v.name for v, count in made if len(v.categories) - 1 > count == MOST_CATEGORIES]:
        yield f"Only the {MOST_CATEGORIES} commonest categories are told apart in {listing(cut)}."


def _common(codes: Floats, is_required: bool) -> Integers:
    present, counts = np.unique(codes.astype(np.int64), return_counts=True)
    # With one or two categories, the last indicator says nothing new.
    kept = max(len(present) - 1, is_required) if len(present) <= 2 else MOST_CATEGORIES
    return np.sort(present[np.argsort(-counts, kind="stable")[:kept]])


def _principal_axes(values: Floats, count: int) -> Floats:
    """Up to `count` axes: those along which the values do not vary are left out."""
    centred = values - values.mean(axis=0)
    # A tall table has the axes of its small square product, which is far quicker to decompose.
    is_tall = len(centred) > centred.shape[1]
    _, spreads, axes = np.linalg.svd(
        centred.T @ centred if is_tall else centred, full_matrices=False
    )
    axes = axes[spreads > (1e-12 if is_tall else 1e-6) * spreads[0]][:count]
    # An axis has no sign of its own, and linear algebra libraries choose differently.
    largest = axes[np.arange(len(axes)), np.abs(axes).round(9).argmax(axis=1)]
    signed: Floats = axes.T * np.sign(largest)
    return signed
