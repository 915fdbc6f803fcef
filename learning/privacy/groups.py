"""Groups and weights under which no combination of rounds singles a client out.

A group takes part in a sum whole or not at all, and its members' shares of its weight never change.
Whatever the server makes of the rounds' weights is then a combination of whole groups. The idea is
the batch partitioning of So et al. (arXiv:2106.03328).
"""

from collections.abc import Callable, Sequence

import numpy as np

from learning.arrays import Floats

Group = tuple[str, ...]

_HONEST_SHARE = 2 / 3
"""The most that one honest client may hold of the honest clients' weight."""
_ROUNDING = 1e-9


class NoSumError(Exception):
    """Some clients' work ends without a sum, as `failed` or as `late`."""

    def __init__(self, reason: str, *, late: bool = False) -> None:
        super().__init__(reason)
        self.late = late


def fewest_clients(colluders: int) -> int:
    """Two must be honest. And of a sum of only two, either could subtract its own part."""
    return max(3, colluders + 2)


def tolerated_colluders(weights: Floats) -> int:
    """The most clients without whom nobody holds over two thirds of the weight. −1 if one does.

    At worst the heaviest client is honest, and the next heaviest ones collude.
    """
    *lighter, heaviest = np.sort(weights)
    honest = heaviest + np.cumsum(lighter)
    return int(np.sum(heaviest <= _HONEST_SHARE * honest * (1 + _ROUNDING))) - 1


def flattened(weights: Floats, colluders: int) -> Floats:
    """Shares of one, capped so that `colluders` are tolerated and nobody holds over a half."""
    ordered = np.sort(weights)
    lightest = ordered[: len(ordered) - colluders - 1]
    # Neither bound falls below a weight in its own sum, so capping leaves both sums as they are.
    cap = min(ordered[:-1].sum(), lightest.sum() * _HONEST_SHARE / (1 - _HONEST_SHARE))
    capped: Floats = np.minimum(weights, cap)
    return capped / float(capped.sum())


def even_groups(ranked: Sequence[str], least: int, most: int) -> list[Group]:
    """Neighbours in `ranked`, in as many groups of at least `least` as they fill.

    None has over `most` members. The last few clients are left out if they fit no group.
    """
    count, clients = len(ranked) // least, iter(ranked)
    sizes = (min(most, (len(ranked) + index) // count) for index in range(count))
    return [tuple(next(clients) for _ in range(size)) for size in sizes]


def by_group(rows: Floats, groups: Sequence[Group]) -> list[Floats]:
    """The `rows` of each group's members, from those of all members in turn."""
    return np.split(rows, np.cumsum([len(group) for group in groups[:-1]], dtype=int))


class FixedGroups:
    """The groups into which `divide` puts `clients`, with weights that tolerate `colluders`.

    A group and its shares are fixed by its first sum. Until then the server knows nothing about
    its members, so they may be divided again without those who are `held_up`.
    """

    def __init__(
        self, clients: Sequence[str], divide: Callable[[list[str]], list[Group]], colluders: int
    ) -> None:
        self._clients, self._divide, self._colluders = clients, divide, colluders
        self._shares: dict[Group, Floats] = {}
        self.held_up = set[str]()
        """Clients whose last work was late or failed."""

    @property
    def groups(self) -> list[Group]:
        taken = self.held_up.union(*self._shares)
        return [*self._shares, *self._divide([c for c in self._clients if c not in taken])]

    def weigh(self, groups: Sequence[Group], wanted: Floats) -> Floats:
        """Weights for the members of a sum. Each group keeps the total that is `wanted` for it."""
        weights = []
        for group, own in zip(groups, by_group(wanted, groups), strict=True):
            if group not in self._shares:
                self._shares[group] = flattened(own, self._colluders)
            weights.append(own.sum() * self._shares[group])
        return np.concatenate(weights)
