"""From a data set to the scaled rows of each client."""

import hashlib
from collections.abc import Sequence

import numpy as np

from learning.arrays import Integers
from learning.data.dataset import TEST, Dataset
from learning.data.features import FeatureCount, Preprocessing, Scaling
from learning.data.names import fold
from learning.data.rows import ClientData, FederatedData, Rows
from learning.data.splitting import Split, divide
from learning.errors import DataError, listing


def federate(
    dataset: Dataset,
    clients: Sequence[str],
    split: Split,
    features: FeatureCount,
    generator: np.random.Generator,
    scaling: Scaling = Scaling(),  # noqa: B008  (It is frozen.)
    positive: str | None = None,
) -> FederatedData:
    """Share out `dataset` among `clients` as `split` says, drawing from `generator`.

    `features` is how many a model takes (None for every column), and `scaling` how they are made.
    Of two classes, `positive` names the one that metrics speak of, by default the rarer.
    """
    counts = np.bincount(dataset.labels, minlength=len(dataset.classes))
    division = divide(dataset, clients, split, generator)
    fitted = Preprocessing.fit(dataset, division.training, features, scaling)
    by_role = []
    for holdings in division.rows:
        scaled = fitted.transform(dataset.numbers, np.concatenate(holdings))
        parts = np.split(scaled, np.cumsum([len(rows) for rows in holdings[:-1]], dtype=int))
        by_role.append(
            [
                Rows(features=part, labels=dataset.labels[rows])
                for part, rows in zip(parts, holdings, strict=True)
            ]
        )
    tested = np.sort(np.concatenate(division.rows[TEST]))
    return FederatedData(
        clients={
            name: ClientData(train=train, validation=validation, test=test)
            for name, train, validation, test in zip(clients, *by_role, strict=True)
        },
        classes=dataset.classes,
        test_digest=hashlib.sha256(np.array([tested, dataset.labels[tested]], "<i8")).hexdigest(),
        source_rows={
            part: dataset.rows_in_source(np.concatenate(holdings))
            for part, holdings in zip(("train", "validation", "test"), division.rows, strict=True)
        },
        notes=dataset.notes + division.notes + fitted.notes,
        class_counts=tuple(counts.tolist()),
        positive=_positive(dataset.classes, counts, positive),
        preprocessing=fitted,
    )


def _positive(classes: Sequence[str], counts: Integers, wanted: str | None) -> int:
    if wanted is None:
        return int(counts[-1] <= counts[0])
    names = [fold(name) for name in classes]
    if len(names) != 2 or fold(wanted) not in names:
        problem = f"must be one of exactly two classes, and the data has {listing(classes)}"
        raise DataError("positive", problem)
    return names.index(fold(wanted))
