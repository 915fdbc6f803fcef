"""Columns whose values alone show that they would flatter a model, whatever they are called."""

import numpy as np

from learning.arrays import Floats, Integers

MOST_CODES = 12
"""So many different numbers may be the codes of groups. More are amounts, or ids."""
GIVEAWAY_ACCURACY = 0.95
SCREENED_ROWS = 50_000
FEWEST_SCREENED_ROWS = 10
"""Of one class."""

_LEAST_DISTINCT_SHARE = 0.3
"""An id may come three times or so. A measurement in whole numbers repeats more."""


def are_whole(values: Floats) -> bool:
    """Apart from those that are missing."""
    return not (np.floor(values) < values).any()


def is_counter(values: Floats, rows: int) -> bool:
    """Whole numbers in most of a table's `rows`, which hardly repeat and run with few gaps."""
    return bool(
        2 * len(values) > rows > np.ptp(values) / 2 >= 0.45 * (len(values) - 1)
        and are_whole(values)
        and len(np.unique(values)) >= 0.95 * len(values)
    )


def counts_sorted_samples(column: Floats, labels: Integers) -> bool:
    """Whether `column` runs one way down a table that is sorted by class, as an id would."""
    for some in (column[:100], column):  # The first rows rule out most columns.
        steps = np.diff(some[np.isfinite(some)])
        if not ((steps >= 0).all() or (steps <= 0).all()):
            return False
    changes = np.flatnonzero(steps)
    if len(changes) < MOST_CODES:
        return False
    is_even = not np.ptp(np.diff(changes))
    is_varied = len(changes) >= _LEAST_DISTINCT_SHARE * len(column)
    return (is_even or is_varied) and gives_label_away(column, labels)


def groups_samples(column: Floats, labels: Integers) -> bool:
    """Whether `column` numbers cases, such as patients, that have several samples of one class.

    Equal values of a measurement may share a class too. But then so do the values next to them,
    and some values are commoner than others.
    """
    _, groups, sizes = np.unique(column, return_inverse=True, return_counts=True, equal_nan=False)
    if (sizes > 1).sum() <= MOST_CODES or not are_whole(column):
        return False
    order = groups.argsort(kind="stable")
    is_same_value, changes = np.diff(groups[order]) == 0, np.diff(labels[order]) != 0
    within, between = changes[is_same_value], changes[~is_same_value]
    by_chance = 1 - ((np.bincount(labels) / len(labels)) ** 2).sum()
    # With few repeats or a rare class, groups are of one class by luck.
    if by_chance * len(within) < MOST_CODES or within.mean() > by_chance / 10:
        return False
    return bool(between.mean() > by_chance / 2) or repeats_evenly(column)


def may_number_cases(column: Floats) -> bool:
    """Whether whole numbers repeat as a measurement's hardly would: evenly, or though far apart."""
    values, sizes = np.unique(column[~np.isnan(column)], return_counts=True)
    if (sizes > 1).sum() <= max(MOST_CODES, len(sizes) / 2) or not are_whole(values):
        return False
    # Amounts are rounded to a common step, or are densest where they repeat.
    steps = np.diff(values)
    are_scattered = np.median(steps) > 10 * np.gcd.reduce(steps.clip(max=2**53).astype(np.int64))
    return bool(are_scattered) or _are_even(sizes)


def repeats_evenly(column: Floats) -> bool:
    """Many whole numbers, nearly all of which come equally often, and more than once."""
    values, sizes = np.unique(column[~np.isnan(column)], return_counts=True)
    return len(values) > MOST_CODES and are_whole(values) and _are_even(sizes)


def _are_even(sizes: Integers) -> bool:
    usual = np.median(sizes)
    return bool(usual > 1 and (sizes == usual).mean() >= 0.8)


def gives_label_away(column: Floats | Integers, labels: Integers) -> bool:
    """Whether the other rows with a like value tell each row's class nearly without fail."""
    step = len(labels) // SCREENED_ROWS + 1
    column, labels = column[::step], labels[::step]
    # A handful of rows in a third class must not hide a column that tells the others apart.
    is_common = np.bincount(labels) >= FEWEST_SCREENED_ROWS
    if is_common.sum() >= 2:
        column, labels = column[is_common[labels]], labels[is_common[labels]]
    labels = np.unique(labels, return_inverse=True)[1]
    classes = labels.max() + 1
    if column.dtype.kind == "f":
        column = np.nan_to_num(column, nan=np.finfo(float).max)
        edges = [
            np.quantile(column[labels == label], np.linspace(0, 1, 6)[:-1], method="lower")
            for label in range(classes)
        ]
        column = np.unique(edges).searchsorted(column, "right")
    bins = np.unique(column, return_inverse=True)[1]
    cells = np.bincount(bins * classes + labels, minlength=(bins.max() + 1) * classes)
    counts = cells.reshape(-1, classes)
    others = counts[bins] - np.eye(classes)[labels]
    judged = others.any(axis=1)
    right = judged & ((others / counts.sum(axis=0)).argmax(axis=1) == labels)
    recalls = np.bincount(labels, right) / np.maximum(np.bincount(labels, judged), 1)
    return bool(judged.mean() > 0.5 and recalls.mean() >= GIVEAWAY_ACCURACY)
