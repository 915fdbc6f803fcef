"""DNA sequences as k-mers, from a column or from one folder per class."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from learning.data.dataset import TEST, TRAIN, Dataset, Extraction, Variable
from learning.data.reading import Kmers, SourceSettings
from learning.data.sources.cells import Text
from learning.data.sources.labels import read_labels
from learning.data.steps import Array, checked_dna, kmer_values
from learning.errors import DataError, listing

_TEXT_FILES = "[!.]*.[tT][xX][tT]"
"""Not the hidden files that macOS adds."""


def encode_sequences(sequences: Text, kmers: Kmers) -> tuple[list[Variable], Array, list[str]]:
    """Variables, their values and notes: each k-mer's frequency, or the k-mer at each position."""
    numbers = kmer_values(dna := checked_dna(sequences, kmers), kmers)
    names = ["".join(word) for word in product("ACGT", repeat=kmers.k)]
    if kmers.by_position:
        every, places = ("ambiguous", *names), range(1, numbers.shape[1] + 1)
        return [Variable(f"base {n}", every, has_indicators=True) for n in places], numbers, []
    # Frequencies lose where a word stands, which is the whole signal in some aligned data.
    hint = (
        "All sequences have one length. If they are aligned, "
        "`k: 1, by_position: true` under `kmers` may learn far more than word frequencies."
    )
    return list(map(Variable, names)), numbers, [hint] * (dna.str.len().nunique() == 1)


def read_class_folders(folder: Path, reading: SourceSettings) -> Dataset:
    """Read one sequence a file from `<class>/*.txt`, alone or under `train/` and `test/`."""
    inner = {each.name.lower(): each for each in folder.iterdir() if each.is_dir()}
    roots = [inner["train"], inner["test"]] if {"train", "test"} <= set(inner) else [folder]
    by_root = [sorted(root.glob(f"[!.]*/{_TEXT_FILES}")) for root in roots]
    if not all(by_root):
        raise DataError(
            "file",
            f"expected IDX files of images, or sequences in "
            f"{folder.name}/<class>/*.txt, or train/<class>/*.txt and "
            f"test/<class>/*.txt; it holds the folders {listing(sorted(inner)) or 'none'}",
        )
    files = [file for found in by_root for file in found]
    parts = np.repeat([TRAIN, TEST][: len(roots)], list(map(len, by_root)))
    sequences, kmers = _read_sequences(files, folder), reading.kmers or Kmers()
    names = pd.Series([f.parent.name for f in files], sequences.index, name="class", dtype="str")
    labels, classes, notes = read_labels(names, reading.classes, parts)
    kept = labels >= 0
    variables, numbers, hints = encode_sequences(sequences[kept], kmers)
    return Dataset(
        numbers=numbers,
        variables=tuple(variables),
        labels=labels[kept],
        classes=classes,
        parts=parts[kept] if TEST in parts[kept] else None,
        source_rows=np.flatnonzero(kept) + 1,
        extraction=Extraction(kmers=kmers),
        notes=(*notes, *hints),
    )


def unlabelled_sequences(folder: Path) -> Text:
    """Those of `*.txt` in `folder` or anywhere below it, by the file's name."""
    if not (files := sorted(folder.rglob(_TEXT_FILES))):
        raise DataError("file", "the folder has no IDX files, and no sequences in .txt files")
    return _read_sequences(files, folder)


def _read_sequences(files: Sequence[Path], folder: Path) -> Text:
    texts = {}
    for file in files:
        try:
            texts[file.relative_to(folder).as_posix()] = file.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise DataError("file", f"cannot read {file} as UTF-8 text ({error})") from error
    sequences: Text = pd.Series(texts, dtype="str")
    return sequences
