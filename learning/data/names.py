"""Names of columns, classes and categories, compared as a person would compare them."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from learning.arrays import Integers
from learning.errors import DataError, listing

MISSING = frozenset(
    {"", "-", "–", "—", ".", "?", "na", "n/a", "n.a.", "nan", "null", "<na>", "not available"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!"}
)
"""Cells that always mean a missing value, in any letter case."""
PLAIN_NUMBER = r"[-+]?[0-9]+\.?[0-9]*"
_TYPED = str.maketrans("‘’“”‐–—−", "''\"\"----", "\u00ad\u200b\u2060\ufeff")
"""Undoes a word processor's quotes and dashes, and removes characters that show nothing."""


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A name without the differences that people do not see: case, spacing, dashes, 1.0 for 1."""
    plain = " ".join(unicodedata.normalize("NFKC", name).translate(_TYPED).casefold().split())
    if re.fullmatch(r"-?\d(\.\d+)?e[-+]\d\d|-?\d+e-\d+", plain):  # As programs spell numbers.
        plain = repr(float(plain))
    return re.sub(r"^(-?\d+)[.,](0{1,2}|0{4,})$", r"\1", plain)


def column_key(name: str) -> str:
    """A column's name without the # that marks a header as a comment, and with _ as a space."""
    return fold(name.replace("_", " ").lstrip("# ") or name)


class ColumnNames:
    """A table's column names, found in any letter case."""

    def __init__(self, columns: Iterable[str]) -> None:
        self._exact = {fold(name): name for name in columns}
        self._loose = {column_key(name): name for name in self._exact.values()}
        count = len(self._exact)
        if list(self._exact) == [str(place) for place in range(count)]:
            self._exact |= {str(place - count): str(place) for place in range(count)}

    def __contains__(self, name: str) -> bool:
        return fold(name) in self._exact or column_key(name) in self._loose

    def find(self, setting: str, name: str) -> str:
        found = self._exact.get(fold(name), self._loose.get(column_key(name)))
        if found is None:
            choices = listing(self._loose.values(), 40)
            raise DataError(setting, f"the table has no column {name!r}; it has {choices}")
        return found

    def find_all(self, setting: str, names: Iterable[str]) -> list[str]:
        return [self.find(setting, name) for name in names]


def as_categories(values: Any, missing: Collection[str]) -> tuple[Integers, tuple[str, ...]]:
    """For an array or a Series: each value's code, −1 if `missing`, and the codes' sorted names."""
    if isinstance(values, np.ndarray):
        distinct, places = np.unique(values, return_inverse=True)
    else:
        places, distinct = values.factorize(sort=True)
    spellings = distinct.astype(str).tolist()
    keys = [fold(spelling) for spelling in spellings]
    name_of = {
        key: key if re.fullmatch(PLAIN_NUMBER, key) else spelling
        for key, spelling in zip(keys, spellings, strict=True)
    }
    ordered = sorted((key for key in name_of if key not in missing), key=natural_order)
    code_of = {key: code for code, key in enumerate(ordered)}
    codes = np.array([code_of.get(key, -1) for key in keys], np.int64)
    return codes[places], tuple(name_of[key] for key in ordered)


def natural_order(name: str) -> tuple[float, str, str]:
    """A sort key that puts −1 before 1, and site2 before site10."""
    value = float(name) if re.fullmatch(PLAIN_NUMBER, name) else np.inf
    return value, re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name), name
