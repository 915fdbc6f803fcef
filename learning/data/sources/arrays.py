"""Images and other arrays: a folder of MNIST's IDX files, or NumPy's `.npz`."""

import gzip
import math
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from learning.arrays import Integers
from learning.data.dataset import Dataset, Extraction, content_ranks, numbered, training_rows
from learning.data.reading import SourceSettings
from learning.data.sources import images, leaks
from learning.data.sources.labels import read_labels
from learning.data.steps import Array
from learning.errors import DataError, listing

MOST_CELLS = 250_000_000
"""Of all arrays together, before resizing. Checked from headers, before unpacking."""

_Arrays = dict[tuple[str, str], Array]
"""By part and kind, such as ("train", "x")."""
_Header = tuple[Sequence[int], bool, np.dtype[Any]]
"""The shape, whether the order is Fortran's, and the type."""

_IDX_NAME = re.compile(
    r"(?!\.)(?:.*[-_])?(train|t10k|test)[-_](images|labels)[-_.]idx[13][-_.]ubyte(\.gz)?", re.I
)
_MNIST_FILES = {
    ("train", "x"): "train-images-idx3-ubyte",
    ("train", "y"): "train-labels-idx1-ubyte",
    ("test", "x"): "t10k-images-idx3-ubyte",
    ("test", "y"): "t10k-labels-idx1-ubyte",
}
_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_KINDS = {
    **dict.fromkeys(["x", "images", "imgs", "features", "data", "arr_0"], "x"),
    **dict.fromkeys(["y", "labels", "label", "targets", "target", "arr_1"], "y"),
}
_PART_NAMES = ("train", "val", "test")
"""In the order of `TRAIN`, `VALIDATION` and `TEST`."""
_PARTS = {"train": "train", "test": "test", **dict.fromkeys(["val", "valid", "validation"], "val")}
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, BadZipFile, zlib.error, TokenError)


def holds_arrays(path: Path) -> bool:
    """Whether `path` is an `.npz` file or a folder with IDX files."""
    return bool(_idx_files(path)) if path.is_dir() else path.suffix.lower() == ".npz"


def read_arrays(path: Path, reading: SourceSettings) -> Dataset:
    arrays, unused = _read_all(path, is_labelled=True)
    given = {role: name for role, name in enumerate(_PART_NAMES) if (name, "x") in arrays}
    for part in given.values():
        _require_matching(part, arrays[part, "x"], arrays[part, "y"], arrays["train", "x"])
    samples = np.concatenate([arrays[part, "x"] for part in given.values()])
    names = [flat_labels(arrays[part, "y"]) for part in given.values()]
    parts = np.repeat(list(given), list(map(len, names))) if len(given) > 1 else None
    labels, classes, notes = read_labels(np.concatenate(names), reading.classes, parts)
    are_pixels = samples.ndim > 2 or reading.resize is not None
    highest = np.maximum.reduce if are_pixels else np.fmax.reduce  # The second skips NaN.
    if samples.dtype.kind == "f" and not float(highest(np.abs(samples), axis=None)) < 1e30:
        raise DataError("file", f"{path.name} holds infinite or huge values, or NaN in an image")
    dataset = Dataset(
        numbers=samples.reshape(len(samples), -1),
        variables=numbered("pixel" if are_pixels else "column", samples[0].size),
        labels=labels,
        classes=classes,
        are_pixels=are_pixels,
        parts=parts,
        extraction=Extraction(shape=samples.shape[1:]),
        notes=(*([f"Not used of {path.name}: {listing(unused)}."] if unused else []), *notes),
    )
    dataset = dataset.only(np.flatnonzero(labels >= 0)) if (labels < 0).any() else dataset
    if reading.resize:
        return images.resized(dataset, reading.resize)
    if are_pixels:
        return replace(dataset, numbers=np.asarray(dataset.numbers, np.float32))
    return _without_ids(dataset)


def unlabelled_arrays(path: Path) -> Array:
    """The samples of an `.npy` file, or of every part of IDX files or an `.npz` file in turn."""
    arrays, _ = _read_all(path, is_labelled=False)
    parts = [arrays[part, "x"] for part in _PART_NAMES if (part, "x") in arrays]
    if len({each.shape[1:] for each in parts}) > 1 or not parts[0].ndim:
        raise DataError("file", f"its samples have the shapes {listing(p.shape for p in parts)}")
    return np.concatenate(parts)


def _without_ids(dataset: Dataset) -> Dataset:
    """Columns may number the samples, as when a whole table is turned into an array."""
    training = training_rows(dataset.parts)
    samples, labels = dataset.numbers[training], dataset.labels[training]
    # Most columns are ruled out by their first values, which spares a pass over each.
    top = samples[:100].astype(np.float64)
    suspects = (top == np.round(top)).all(axis=0) & (np.ptp(top, axis=0) > 0)
    columns = ((int(n), samples[:, n].astype(np.float64)) for n in np.flatnonzero(suspects))
    distinct = np.unique(samples[: leaks.SCREENED_ROWS], axis=0, return_index=True)[1]
    ids = tuple(
        number
        for number, column in columns
        if leaks.is_counter(column, len(column))
        or leaks.counts_sorted_samples(column, labels)
        or leaks.groups_samples(column[distinct], labels[distinct])
    )
    note = (
        f"Left out as ids: the columns {listing(ids)}, counted from 0. "
        "To use them, give the samples as a table and list them under `keep`."
    )
    if len(ids) == len(dataset.variables):
        raise DataError("file", f"no column is left to learn from. {note}")
    numbers = np.delete(dataset.numbers, ids, axis=1) if ids else dataset.numbers
    return replace(
        dataset,
        numbers=np.asarray(numbers, np.float64),
        variables=tuple(each for place, each in enumerate(dataset.variables) if place not in ids),
        ranks=content_ranks({str(at): column for at, column in enumerate(numbers.T)}, training),
        extraction=replace(dataset.extraction, left_out=ids),
        notes=(*dataset.notes, note) if ids else dataset.notes,
    )


def _read_all(path: Path, *, is_labelled: bool) -> tuple[_Arrays, list[str]]:
    """The arrays, and the names of any others."""
    arrays: _Arrays = {}
    name, unused = path.name, []

    def read(key: tuple[str, str], file: Any, header: Callable[[Any], _Header]) -> None:
        shape, is_fortran, kind = header(file)
        if kind.kind not in ("biuf" if key[1] == "x" else "biufUS"):
            advice = "save samples as numbers, and labels as numbers or with astype(str)"
            raise DataError("file", f"{name} holds {kind} values, which are not read; {advice}")
        size = math.prod(shape) * kind.itemsize
        cells = max(math.prod(shape), size // 8) + sum(each.size for each in arrays.values())
        if cells > MOST_CELLS:
            problem = f"{name} announces {cells:,} values; the limit is {MOST_CELLS:,}"
            raise DataError("file", problem)
        # Asking past the end makes gzip test its checksum.
        content, filled = np.empty(size + 1, np.uint8), 0
        while count := file.readinto(content[filled : filled + 2**18].data):
            filled += count
        if filled != size:
            found = "more" if filled > size else f"{filled:,}"
            raise ValueError(f"its header announces {size:,} bytes, and it has {found}")
        arrays[key] = content[:size].view(kind).reshape(shape, order="F" if is_fortran else "C")

    try:
        if path.is_dir():
            files = _idx_files(path)
            if absent := [each for key, each in _MNIST_FILES.items() if key not in files]:
                raise DataError("file", f"{path} lacks {listing(absent)}, gzipped or not")
            for key, each in files.items():
                name = each.name
                with (gzip.open if name.lower().endswith(".gz") else open)(each, "rb") as file:
                    read(key, file, _idx_header)
        elif path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                read(("train", "x"), file, _npy_header)
        else:
            with ZipFile(path) as archive:
                members = _npz_members(name, archive.namelist(), is_labelled)
                unused = [each for each in archive.namelist() if each not in members.values()]
                for key, member in members.items():
                    name = f"{member} in {path.name}"
                    with archive.open(member) as packed:
                        read(key, packed, _npy_header)
    except DataError:
        raise
    except _DAMAGE as error:
        raise DataError("file", f"{name} is damaged, or of another kind ({error})") from error
    return arrays, unused


def _npy_header(file: Any) -> _Header:
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)


def _idx_header(file: Any) -> _Header:
    magic = file.read(4)
    if len(magic) < 4 or any(magic[:2]) or magic[2] not in _IDX_TYPES or not 1 <= magic[3] <= 4:
        raise ValueError("it does not start as an IDX file does")
    shape = np.frombuffer(file.read(4 * magic[3]), ">u4", magic[3]).tolist()
    return shape, False, np.dtype(_IDX_TYPES[magic[2]])


def _idx_files(folder: Path) -> dict[tuple[str, str], Path]:
    """By part and kind. An unpacked file comes before its gzipped twin."""
    files: dict[tuple[str, str], Path] = {}
    # Some archives unpack each file into a folder of its own name, and torchvision into raw/.
    for file in sorted([*folder.iterdir(), *folder.glob("*ubyte/*"), *folder.glob("raw/*")]):
        if (match := _IDX_NAME.fullmatch(file.name)) and file.is_file():
            part = "train" if match[1].lower() == "train" else "test"
            twin = files.setdefault((part, _KINDS[match[2].lower()]), file)
            if twin.name[: match.start(1)] != file.name[: match.start(1)]:
                raise DataError(
                    "file", f"{twin.name} and {file.name} are of two data sets; keep one a folder"
                )
    return files


def _npz_members(
    name: str, members: Sequence[str], is_labelled: bool
) -> dict[tuple[str, str], str]:
    """The arrays by part and kind, from names such as X, y_test and train_images."""
    found: dict[tuple[str, str], str] = {}
    for member in members:
        stem = member.lower().removesuffix(".npy")
        part = next((word for word in _PARTS if stem.startswith(f"{word}_")), None) or next(
            (word for word in _PARTS if stem.endswith(word)), "train"
        )
        kind = _KINDS.get(stem.removeprefix(part).removesuffix(part).strip("_"))
        if kind and (twin := found.setdefault((_PARTS[part], kind), member)) != member:
            raise DataError("file", f"{name} has both {twin} and {member}; keep one")
    parts = {"train", *(part for part, _ in found)}
    is_whole = len(found) == 2 * len(parts) if is_labelled else any(k == "x" for _, k in found)
    if not is_whole or "arr_2.npy" in members:
        raise DataError(
            "file",
            f"{name} holds {listing(m.removesuffix('.npy') for m in members) or 'nothing'}; "
            "expected x and y, or x_train, y_train, x_test and y_test",
        )
    return found


def _require_matching(part: str, samples: Array, labels: Array, training: Array) -> None:
    if not 2 <= samples.ndim <= 5 or not samples.size or samples.shape[1:] != training.shape[1:]:
        raise DataError(
            "file",
            f"the {part} samples have the shape {samples.shape}; expected (samples, features), "
            "images or volumes, with or without channels, and alike in every part",
        )
    if labels.ndim not in (1, 2) or len(labels) != len(samples):
        raise DataError(
            "file", f"there are {len(samples):,} {part} samples, and labels of shape {labels.shape}"
        )


def flat_labels(labels: Array) -> Array:
    """One label a sample, from a column of them or from one-hot rows."""
    if labels.size == len(labels):
        return labels.ravel()
    if not (np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all()):
        raise DataError("file", f"labels of shape {labels.shape} are not one class for each sample")
    one_hot: Integers = labels.argmax(axis=1)
    return one_hot
