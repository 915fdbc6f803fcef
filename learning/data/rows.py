"""Examples as a model sees them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from learning.arrays import Floats, Integers
from learning.data.features import Preprocessing


@dataclass(frozen=True, kw_only=True)
class Rows:
    """Labelled examples. There may be none."""

    features: Floats
    """One row per sample, in [0, 1] unless the data's `rescale` is `none`."""
    labels: Integers
    """Indices into the federation's classes."""

    def __len__(self) -> int:
        return len(self.labels)

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        """All these `parts`, one after another."""
        features = np.concatenate([each.features for each in parts])
        return cls(features=features, labels=np.concatenate([each.labels for each in parts]))

    def take(self, indices: Integers) -> "Rows":
        """The samples at `indices`."""
        return Rows(features=self.features[indices], labels=self.labels[indices])


@dataclass(frozen=True, kw_only=True)
class ClientData:
    """One client's rows. It always has training rows."""

    train: Rows
    validation: Rows
    test: Rows


@dataclass(frozen=True, kw_only=True)
class FederatedData:
    """Every client's rows. The global test set is the union of theirs, and so on."""

    clients: Mapping[str, ClientData]
    classes: tuple[str, ...]
    preprocessing: Preprocessing
    notes: tuple[str, ...] = ()
    """What the user should know about their table, such as the columns that were left out."""
    class_counts: tuple[int, ...] = ()
    """The samples of each class in the whole data set, before any balancing."""
    source_rows: Mapping[str, Integers] = field(default_factory=dict)
    """For `train`, `validation` and `test`: each sample's row in its source, client by client."""
    test_digest: str = ""
    """A SHA-256 of which samples are the test set, whoever holds them and however scaled."""
    positive: int = 1
    """With two classes, the one that precision, recall, F1, specificity and PR-AUC speak of."""

    @property
    def pooled(self) -> ClientData:
        """The samples of all clients, as if one held them."""
        held = self.clients.values()
        return ClientData(
            train=Rows.joined([each.train for each in held]),
            validation=Rows.joined([each.validation for each in held]),
            test=Rows.joined([each.test for each in held]),
        )

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.preprocessing.names

    @property
    def positive_class(self) -> str | None:
        return self.classes[self.positive] if len(self.classes) == 2 else None
