"""Shrinking images and volumes, however their pixels are laid out."""

import math
from dataclasses import replace

import numpy as np

from learning.arrays import Integers
from learning.data.dataset import Dataset, numbered, training_rows
from learning.data.steps import Array, colours_first, shrunk
from learning.errors import DataError


def resized(dataset: Dataset, side: int) -> Dataset:
    """`dataset` with its samples as images of `side` pixels."""
    images = dataset.numbers.reshape(len(dataset.labels), *dataset.extraction.shape or [-1])
    if any(each.categories for each in dataset.variables) or np.isnan(images.max()):
        raise DataError("resize", "every pixel must be a number; `drop` any other column")
    if images.ndim == 2:
        images = _unflattened(images, training_rows(dataset.parts))
    pixels = shrunk(images, side)
    colours, *lengths = colours_first(images).shape[1:]
    old, new = " × ".join(map(str, images.shape[1:])), " × ".join([str(side)] * len(lengths))
    each = f", in each of {colours} channels" if colours > 1 else ""
    return replace(
        dataset,
        numbers=pixels,
        variables=numbered("pixel", pixels.shape[1]),
        are_pixels=True,
        ranks=None,
        extraction=replace(dataset.extraction, image=images.shape[1:], side=side),
        notes=(*dataset.notes, f"Samples of {old} values were resized to {new} pixels{each}."),
    )


def _unflattened(rows: Array, training: Integers | slice) -> Array:
    """Square images, grey or of three colours."""
    count = rows.shape[1]
    if (side := math.isqrt(count)) ** 2 == count:
        return rows.reshape(-1, side, side)
    if 3 * (side := math.isqrt(count // 3)) ** 2 != count:
        raise DataError("resize", f"{count:,} values do not make a square image, grey or coloured")
    # Colours come plane by plane, or pixel by pixel. Only the right reading gives smooth pictures.
    some = rows[np.arange(len(rows))[training][:1000]].astype(np.float32)
    planes, pixels = some.reshape(-1, 3, side, side), some.reshape(-1, side, side, 3)
    if _roughness(planes) <= _roughness(np.moveaxis(pixels, 3, 1)):
        return rows.reshape(-1, 3, side, side)
    return rows.reshape(-1, side, side, 3)


def _roughness(images: Array) -> float:
    return float(sum(np.abs(np.diff(images, axis=axis)).sum() for axis in (-1, -2)))
