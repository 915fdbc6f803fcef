"""Which class each sample belongs to."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from learning.arrays import Integers
from learning.data.dataset import TRAIN
from learning.data.names import MISSING, as_categories, fold
from learning.data.sources.leaks import MOST_CODES
from learning.errors import DataError, listing

MOST_CLASSES = 100

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?")


def read_labels(
    values: Any,
    classes: Sequence[str] | None,
    parts: Integers | None,
    markers: Collection[str] = (),
) -> tuple[Integers, tuple[str, ...], list[str]]:
    """Each sample's class (−1 for one to leave out), the classes, and notes on those left out.

    `values` are an array, or a table's column by row number. `parts` are as in a `Dataset`.
    """
    # A class may well be called "-".
    missing = {*MISSING, *markers} - {"-", *map(fold, classes or ())}
    (labels, found), notes = as_categories(values, missing), []
    if unlabelled := int((labels < 0).sum()):
        notes.append(f"Samples left out for having no label: {unlabelled:,}.")
    if classes is None:
        _require_plausible(labels, found, values)
    else:
        labels, found = _chosen(labels, found, classes, notes), tuple(classes)
    if parts is not None and len(
        unseen := np.setdiff1d(labels[labels >= 0], labels[parts == TRAIN])
    ):
        raise DataError(
            "file",
            f"no training sample has the labels {listing(np.array(found)[unseen])}; spell the "
            "labels of all parts alike, or list the ones to use under `classes`",
        )
    return labels, found, notes


def _chosen(
    codes: Integers, found: Sequence[str], classes: Sequence[str], notes: list[str]
) -> Integers:
    """Codes of the `found` labels as those of `classes`. What that changes is added to `notes`."""
    wanted, present = [fold(name) for name in classes], [fold(name) for name in found]
    if absent := [name for name in classes if fold(name) not in present]:
        raise DataError("classes", f"no sample has {listing(absent)}; there are {listing(found)}")
    if len(set(wanted)) < len(wanted):
        raise DataError("classes", f"{listing(classes)} names a class twice")
    # A near twin of just one chosen class is a way to spell it.
    alike = [_stem(name) for name in classes]
    recoded = []
    for name, key in zip(found, present, strict=True):
        if key in wanted:
            recoded.append(wanted.index(key))
        elif alike.count(_stem(name)) == 1:
            recoded.append(alike.index(_stem(name)))
            notes.append(f"The label {name!r} is read as {classes[recoded[-1]]!r}.")
        else:
            recoded.append(-1)
    labels: Integers = np.array([*recoded, -1])[codes]
    if others := [name for name, code in zip(found, recoded, strict=True) if code < 0]:
        count = (labels < 0).sum() - (codes < 0).sum()
        notes.append(f"Samples left out as {listing(others)}: {count:,}.")
    return labels


def _stem(name: str) -> str:
    """A label without accents, spaces and punctuation. Signs count, as in A+, A- and <=50K."""
    plain = "".join(
        letter
        for letter in unicodedata.normalize("NFKD", fold(name))
        if unicodedata.category(letter) != "Cf" and not "\u0300" <= letter <= "\u036f"
    ).strip("'\"‘’“”`.,;:!?*_/\\。 ")
    if _NUMBER.fullmatch(number := fold(name).rstrip(".")):
        return repr(float(number.replace(",", ".")))
    # Brackets around a word, or Python's spelling of bytes. Those of (1, 2] mean something.
    plain = re.sub(r"^[(\[]([^,]+)[)\]]$|^b'(.+)", lambda m: m[1] or m[2], plain).strip("'")
    return re.sub(r"(?<=[^\W\d])[-_.,/' ]+(?=\w)|(?<=\w)[-_.,/' ]+(?=[^\W\d])| ", "", plain) or name


def _require_plausible(codes: Integers, found: Sequence[str], values: Any) -> None:
    setting, some = "file" if isinstance(values, np.ndarray) else "label", found[:1000]
    counts = np.bincount(codes[codes >= 0])
    are_many = len(found) > MOST_CLASSES or (counts == 1).sum() > MOST_CODES
    if are_many and 2 * sum(bool(_NUMBER.search(name)) for name in some) > len(some):
        raise DataError(
            setting,
            f"the labels have {len(found):,} different values, such as {listing(found[:3])}. "
            f"Regression is not supported: group the values into 2 to {MOST_CLASSES} classes, "
            "or choose another column",
        )
    if not 2 <= len(found) <= MOST_CLASSES:
        raise DataError(
            setting,
            f"expected 2 to {MOST_CLASSES} classes, and the labels have {len(found):,}"
            + (f": {listing(found, 5)}" if found else ""),
        )
    spellings = defaultdict(list)
    for name, count in zip(found, counts, strict=True):
        spellings[_stem(name)].append(f"{name!r} ({count:,} samples)")
    if twins := next((names for names in spellings.values() if len(names) > 1), None):
        raise DataError(
            setting,
            f"{' and '.join(twins)} may be one class. List the classes under `classes`: "
            "with one of these spellings to join them, or with each to keep them apart",
        )
    if (lone := np.flatnonzero(np.isin(codes, np.flatnonzero(counts == 1)))).size:
        where = f"sample {lone[0]} is"
        if setting == "label":
            where = f"row {values.index[lone[0]]} of column {values.name!r} holds"
        raise DataError(
            setting,
            f"{where} {found[codes[lone[0]]][:60]!r}, a class that no other sample "
            f"has; correct it, or choose `classes` among {listing(found)}",
        )
