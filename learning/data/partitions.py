"""Ways to share the training samples among clients."""

import heapq
from collections.abc import Sequence
from typing import Annotated, ClassVar, Protocol, runtime_checkable

import numpy as np
from pydantic import Field

from learning.arrays import Floats, Integers
from learning.data.dataset import Sites
from learning.data.reading import ColumnName
from learning.errors import DataError, listing
from learning.settings import checked

FEWEST_TRAINING_ROWS = 3

_Concentration = Annotated[float, Field(ge=1e-3, le=1e6)]


@runtime_checkable
class Partition(Protocol):
    def assign(self, labels: Integers, clients: int, generator: np.random.Generator) -> Integers:
        """Each training sample's client. The samples come in random order."""


@checked
class Iid:
    """Equal random shares."""

    kind: ClassVar[str] = "iid"

    def assign(self, labels: Integers, clients: int, generator: np.random.Generator) -> Integers:
        return np.arange(len(labels)) % clients


@checked
class Dirichlet:
    """Label skew: each class is cut into shares drawn from a symmetric Dirichlet distribution."""

    kind: ClassVar[str] = "dirichlet"
    alpha: _Concentration = 0.5
    """The concentration: the smaller, the fewer classes a client sees."""

    def assign(self, labels: Integers, clients: int, generator: np.random.Generator) -> Integers:
        owners = np.empty_like(labels)
        for label in np.unique(labels):
            rows = np.flatnonzero(labels == label)
            owners[rows] = _cut(len(rows), generator.dirichlet(np.full(clients, self.alpha)))
        return _top_up(owners, clients)


@checked
class LabelShards:
    """Label skew: rows sorted by class are cut into equal shards, which are dealt at random."""

    kind: ClassVar[str] = "shards"
    per_client: Annotated[int, Field(ge=1)] = 2
    """Shards that each client gets."""

    def assign(self, labels: Integers, clients: int, generator: np.random.Generator) -> Integers:
        shards = clients * self.per_client
        if shards > len(labels):
            raise DataError(
                "partition",
                f"{len(labels):,} training samples cannot fill {shards:,} shards; "
                f"per_client can be at most {len(labels) // clients:,}",
            )
        shard_of_rank = np.arange(len(labels)) * shards // len(labels)
        owners = np.empty_like(labels)
        owners[labels.argsort(kind="stable")] = generator.permutation(shards)[shard_of_rank]
        return _top_up(owners % clients, clients)


@checked
class QuantitySkew:
    """Quantity skew: the same mix of classes everywhere, in unequal amounts."""

    kind: ClassVar[str] = "quantity"
    alpha: _Concentration = 0.5
    """The concentration of the Dirichlet distribution of sizes: the smaller, the more unequal."""

    def assign(self, labels: Integers, clients: int, generator: np.random.Generator) -> Integers:
        shares = generator.dirichlet(np.full(clients, self.alpha))
        return _top_up(_cut(len(labels), shares), clients)


@checked
class ByColumn:
    """By a column of the table, such as a hospital or a month.

    It is no `Partition`, since it places validation and test samples too: see `assign_sites`.
    """

    kind: ClassVar[str] = "column"
    column: ColumnName
    """Rows that agree in this column go to the same client. It is not used as a feature."""


def assign_sites(sites: Sites, clients: Sequence[str]) -> tuple[Integers, str]:
    """Each row's client, and a note that says which client got which site.

    Sites that are named after the clients go to them. Others are dealt in their sorted order.
    """
    if len(sites.names) < len(clients):
        raise DataError(
            "partition",
            f"the column has {len(sites.names)} values ({listing(sites.names)}), "
            f"too few for {len(clients)} clients",
        )
    names = [name.casefold() for name in sites.names]
    wanted = [client.casefold() for client in clients]
    if sorted(names) == sorted(wanted):
        owners = np.array([wanted.index(name) for name in names])
    else:
        owners = np.arange(len(names)) % len(clients)
    pairs = (f"{name} → {clients[owner]}" for name, owner in zip(sites.names, owners, strict=True))
    return owners[sites.codes], f"Samples went to clients by their column: {listing(pairs)}."


def _cut(rows: int, shares: Floats) -> Integers:
    return np.searchsorted(np.cumsum(shares[:-1]) * rows, np.arange(rows) + 0.5)


def _top_up(owners: Integers, clients: int) -> Integers:
    """Move rows from the largest clients to those below `FEWEST_TRAINING_ROWS`.

    Drawing again until nobody starves would never end with many clients or a small alpha.
    """
    sizes = np.bincount(owners, minlength=clients)
    by_client, ends = owners.argsort(kind="stable"), sizes.cumsum()
    largest = [(-size, client) for client, size in enumerate(sizes.tolist())]
    heapq.heapify(largest)
    fewest = min(FEWEST_TRAINING_ROWS, len(owners) // clients)
    for client in np.repeat(np.arange(clients), np.maximum(fewest - sizes, 0)):
        minus_size, donor = largest[0]
        heapq.heapreplace(largest, (minus_size + 1, donor))
        ends[donor] -= 1
        owners[by_client[ends[donor]]] = client
    return owners
