"""Whether each sample trains, validates or tests, and which client holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from learning.arrays import Integers
from learning.data.dataset import TEST, TRAIN, VALIDATION, Dataset
from learning.data.partitions import ByColumn, Iid, Partition, assign_sites
from learning.errors import DataError, listing
from learning.settings import checked

FEWEST_ROWS = 5
"""Enough for a client to have training, validation and test samples at the default fractions."""
Balance = Literal["none", "undersample", "oversample"]


@checked
class Split:
    """How to divide a data set."""

    partition: Partition | ByColumn = field(default_factory=Iid)
    """How samples are shared among clients."""
    test_fraction: Annotated[float, Field(gt=0, lt=1)] = 0.2
    """The share of the samples that only tests, unless the data has its own test set."""
    validation_fraction: Annotated[float, Field(ge=0, lt=1)] = 0.15
    """The share that chooses blocks and when to stop, unless the data has its own such set."""
    balance: Balance = "none"
    """Even out the classes in each client's training samples. The others keep their mix."""
    repeats: Literal["together", "independent"] = "together"
    """Whether samples with equal features stay on one side of the split into training and test."""

    def __post_init__(self) -> None:
        if self.test_fraction + self.validation_fraction >= 1:
            raise ValueError(
                f"test_fraction {self.test_fraction} and validation_fraction "
                f"{self.validation_fraction} leave no training samples; their sum must be below 1"
            )

    @property
    def site_column(self) -> str | None:
        return self.partition.column if isinstance(self.partition, ByColumn) else None


@dataclass(frozen=True, kw_only=True)
class Division:
    """Row numbers of a data set."""

    rows: list[list[Integers]]
    """By role, then by client."""
    training: Integers
    """All clients' training rows, in a random order that does not depend on who holds them."""
    notes: tuple[str, ...]


def divide(
    dataset: Dataset, clients: Sequence[str], split: Split, generator: np.random.Generator
) -> Division:
    """Give every sample a role, and then a client.

    The test samples are drawn first, so they depend on neither the clients nor the partition.
    Samples that the source sets aside are dealt last, so that nothing else depends on them.
    """
    undivided, own_validation, own_test = dataset.by_content
    if len(own_test) and split.test_fraction != Split.test_fraction:
        raise DataError("test_fraction", "does not apply: the data has its own test set")
    order = generator.permutation(undivided)
    # The first sample of each group of repeats is placed, and the others follow it.
    leaders, groups = _repeats(dataset, order, split.repeats == "together")
    labels = dataset.labels[leaders]
    notes = []
    if repeats := len(order) - len(leaders):
        notes.append(
            f"{repeats:,} of {len(order):,} samples repeat the features of another. "
            "Equal samples are all for training, all for validation or all for testing."
        )
    validated = 0 if len(own_validation) else split.validation_fraction
    roles = _draw_roles(labels, 0 if len(own_test) else split.test_fraction, validated, generator)
    if dataset.sites is None:
        if isinstance(split.partition, ByColumn):
            raise DataError("partition", "the data has no named columns to partition by")
        _require_rows(len(leaders), repeats, len(clients))
        owners = np.zeros_like(labels)
        trains = roles == TRAIN
        owners[trains] = split.partition.assign(labels[trains], len(clients), generator)
        holdings = np.zeros((len(dataset.classes), len(clients)), np.int64)
        np.add.at(holdings, (labels[trains], owners[trains]), 1)
        for role in (VALIDATION, TEST):
            owners[roles == role] = _follow(holdings, labels[roles == role], generator)
        owners = owners[groups]
    else:
        site_owners, note = assign_sites(dataset.sites, clients)
        owners = site_owners[order]
        notes.append(note)
    if validated:
        roles[_spare_for_validation(roles, groups, owners, len(clients))] = VALIDATION

    held = []
    for role, own in zip((TRAIN, VALIDATION, TEST), [generator, *generator.spawn(2)], strict=True):
        rows, holders = order[(drawn := roles[groups] == role)], owners[drawn]
        if role != TRAIN and len(dataset.by_content[role]):
            rows, note = _own_part(dataset, role, split.repeats == "together")
            rows = own.permutation(rows)
            own_labels = dataset.labels[rows]
            holders = site_owners[rows] if dataset.sites else _follow(holdings, own_labels, own)
            notes.append(note)
        held.append(_group(rows, holders, len(clients)))
    train, validation, test = held
    if starved := [name for name, rows in zip(clients, train, strict=True) if not len(rows)]:
        raise DataError(
            "partition",
            f"no training samples are left for {listing(starved)}; "
            "use fewer clients, or hold out fewer samples",
        )
    training = order[roles[groups] == TRAIN]
    if split.balance != "none":
        train = [_balance(rows, dataset.labels, split.balance, generator) for rows in train]
        training = generator.permutation(np.concatenate(train))
        if pure := list(compress(clients, (not np.ptp(dataset.labels[rows]) for rows in train))):
            notes.append(f"Not balanced, since they train on one class: {listing(pure)}.")
    return Division(rows=[train, validation, test], training=training, notes=tuple(notes))


def _repeats(dataset: Dataset, order: Integers, together: bool) -> tuple[Integers, Integers]:
    """The first row of each group in `order`, and the group at each place of `order`."""
    if not together:
        return order, np.arange(len(order))
    _, firsts, kinds = np.unique(
        dataset.fingerprints[order], return_index=True, return_inverse=True
    )
    # A group stands where one fixed member does. By its earliest, a large group would tend to
    # come first, and so be drawn for testing more often.
    by_content, places = dataset.by_content[TRAIN], np.empty_like(dataset.labels)
    places[order] = np.arange(len(order))
    _, fixed = np.unique(dataset.fingerprints[by_content], return_index=True)
    ranking = np.argsort(places[by_content[fixed]])
    return order[firsts[ranking]], np.argsort(ranking)[kinds]


def _own_part(dataset: Dataset, role: int, drops_repeats: bool) -> tuple[Integers, str]:
    """The samples that the source sets aside for `role`, and a note on them."""
    rows, word = dataset.by_content[role], "test" if role == TEST else "validation"
    note = f"The data's own {len(rows):,} {word} samples are used, in place of {word}_fraction."
    earlier = np.concatenate(dataset.by_content[:role])
    seen = np.isin(dataset.fingerprints[rows], dataset.fingerprints[earlier]) & drops_repeats
    advice = "if equal samples are separate cases, set repeats: independent"
    if seen.all():
        raise DataError("repeats", f"every {word} sample repeats one of another part; {advice}")
    if seen.any():
        note += f" Left out, since they repeat a sample of another part: {seen.sum():,}; {advice}."
    return rows[~seen], note


def _draw_roles(
    labels: Integers, tested: float, validated: float, generator: np.random.Generator
) -> Integers:
    roles = np.full(len(labels), TRAIN)
    for role, fraction in ((TEST, tested), (VALIDATION, validated)):
        free = np.flatnonzero(roles == TRAIN)
        sizes = np.bincount(labels[free], minlength=1)
        counts = _apportion(min(round(fraction * len(labels)), len(free) - 1), sizes, generator)
        for rows, count in zip(_group(free, labels[free], len(sizes)), counts, strict=True):
            roles[rows[:count]] = role
    if tested and not (roles == TEST).any():
        raise DataError("test_fraction", f"none of the {len(labels):,} samples is left for testing")
    return roles


def _follow(holdings: Integers, labels: Integers, generator: np.random.Generator) -> Integers:
    """Each sample's client, in the mix of its training `holdings`, which go by class and client."""
    owners, commonest = np.zeros_like(labels), holdings.argmax(axis=0)
    for label, dealt in enumerate(_group(np.arange(len(labels)), labels, len(holdings))):
        held = holdings[label] if holdings[label].any() else holdings.sum(axis=0)
        # A small client gets one sample of its commonest class, even if less is its due.
        first = commonest == label
        first &= first.cumsum() <= len(dealt)
        due = np.maximum(len(dealt) * held - first * held.sum(), 0)
        counts = first + _apportion(len(dealt) - int(first.sum()), due, generator)
        owners[dealt] = np.repeat(np.arange(len(counts)), counts)
    return owners


def _apportion(total: int, weights: Integers, generator: np.random.Generator) -> Integers:
    """Whole shares of `total`, each rounded up or down at random from its exact share."""
    if total <= 0:
        return np.zeros_like(weights)
    ends = np.floor(total * (weights.cumsum() / weights.sum()) + generator.random())
    return np.diff(ends, prepend=0).astype(np.int64)


def _spare_for_validation(
    roles: Integers, groups: Integers, owners: Integers, clients: int
) -> list[int]:
    """A training group from each client that has several, and nothing to validate on."""
    roles = roles[groups]
    lacking = np.bincount(owners[roles == VALIDATION], minlength=clients) == 0
    places = (roles == TRAIN) & lacking[owners]
    held = _group(groups[places], owners[places], clients)
    return [int(own[0]) for own in held if len(own) and np.ptp(own)]


def _require_rows(distinct: int, repeats: int, clients: int) -> None:
    needed = FEWEST_ROWS * clients
    if distinct >= needed:
        return
    problem = f"{clients:,} clients need {needed:,} samples ({FEWEST_ROWS} each), and the data has"
    if distinct + repeats < needed:
        raise DataError("partition", f"{problem} {distinct + repeats:,}")
    raise DataError(
        "repeats",
        f"{problem} only {distinct:,} different ones; "
        "if equal samples are separate cases, set repeats: independent",
    )


def _group(rows: Integers, keys: Integers, count: int) -> list[Integers]:
    ends = np.bincount(keys, minlength=count).cumsum()
    return np.split(rows[keys.argsort(kind="stable")], ends[:-1])


def _balance(
    rows: Integers, labels: Integers, how: Balance, generator: np.random.Generator
) -> Integers:
    """Equally many rows of each class that is among `rows`."""
    classes = [rows[labels[rows] == label] for label in np.unique(labels[rows])]
    size = min(map(len, classes)) if how == "undersample" else max(map(len, classes))
    return generator.permutation(np.concatenate([np.resize(held, size) for held in classes]))
