"""Which clients are hostile, and what becomes of their samples and their updates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from learning.arrays import Floats, Integers
from learning.data.rows import ClientData, Rows
from learning.errors import listing
from learning.federation.attack import Attack, Coalition
from learning.federation.outgoing import Outgoing
from netsim.randomness import StreamKey, stream
from scenarios.errors import SettingError, blame
from scenarios.federation.courier import Waiting
from scenarios.federation.hooks import Occasion

_KEY = ("learning", "attack")


@dataclass(frozen=True, kw_only=True)
class Hostility:
    """An `attack`, and the `clients` who carry it out. By default there are none."""

    attack: Attack = Attack()  # noqa: RUF009 (it is frozen)
    clients: tuple[str, ...] = ()
    seed: int = 0

    @classmethod
    def among(cls, names: Sequence[str], attack: Attack, seed: int) -> Self:
        """A count draws the same clients under every attack, and a larger count adds to them."""
        if not isinstance(attack, Attack):
            raise SettingError(_KEY, f"a {type(attack).__name__} is not a learning.Attack")
        chosen = attack.clients
        if isinstance(chosen, int):
            if chosen > len(names):
                raise SettingError((*_KEY, "clients"), f"there are only {len(names):,} clients")
            chosen = tuple(
                names[i] for i in stream(seed, "hostile").permutation(len(names))[:chosen]
            )
        if strangers := [name for name in chosen if name not in names]:
            problem = f"{strangers[0]} is not one of the clients, which are {listing(names)}"
            raise SettingError((*_KEY, "clients"), problem)
        return cls(
            attack=attack, clients=tuple(each for each in names if each in chosen), seed=seed
        )

    @property
    def kind(self) -> str:
        return str(vars(type(self.attack)).get("kind", type(self.attack).__name__))

    def notes(self) -> Iterator[str]:
        if self.clients:
            yield f"Hostile clients, by the attack {self.kind}: {listing(self.clients)}."

    def training_data(self, client: str, data: ClientData, classes: int) -> ClientData:
        """What a client's trainer gets. Models are scored on the true samples."""
        if client not in self.clients:
            return data
        generator = stream(self.seed, "poison", client)

        def poisoned(rows: Rows) -> Rows:
            own = replace(rows, features=rows.features.copy(), labels=rows.labels.copy())
            with blame(*_KEY):
                result = self.attack.poison(own, classes, generator)
            fits = result.features.shape == rows.features.shape and len(result.labels) == len(rows)
            if not fits or not np.isin(result.labels, range(classes)).all():
                problem = "`poison` must keep the samples' number and shape, and the classes"
                raise SettingError(_KEY, problem)
            return result

        return replace(data, train=poisoned(data.train), validation=poisoned(data.validation))

    def forge(self, update: Outgoing, occasion: Occasion) -> Waiting[Outgoing]:
        """The hook of an attack. An honest client sends its `update`, at once."""
        if update.client not in self.clients:
            return update
        known = [update]
        if self.attack.colludes:
            known = yield from occasion.peers.pool(update, self.clients)
        coalition = Coalition(updates=known, clients=len(occasion.peers.names))
        generator = stream(self.seed, *occasion.key("attack"))
        # A trainer may have wrapped its angles, and a masked sum would add the whole turn.
        update = replace(update.with_step(update.step), start=update.start.copy())
        with blame(*_KEY):
            forged = self.attack.forge(update, coalition, generator)
        if not isinstance(forged, Outgoing) or _shapes(forged) != _shapes(update):
            raise SettingError(
                _KEY, "`forge` must return an Outgoing with vectors of the same sizes"
            )
        if not all(np.isfinite(each).all() for each in _vectors(forged)):
            raise SettingError(_KEY, f"gave {update.client} parameters that are not finite")
        return forged

    def residues(self, client: str, words: Integers, bits: int, key: StreamKey) -> Integers:
        """What a client masks, given the `words` that the protocol asks for."""
        if client not in self.clients:
            return words
        with blame(*_KEY):
            own = np.asarray(self.attack.residues(words, bits, stream(self.seed, *key)))
        if own.shape != words.shape or own.dtype.kind != "i":
            raise SettingError(_KEY, f"`residues` must return {len(words)} whole numbers")
        return own.astype(np.int64)


def _vectors(update: Outgoing) -> list[Floats]:
    return [update.parameters, *update.extras.values()]


def _shapes(update: Outgoing) -> list[tuple[int, ...]]:
    return [np.shape(each) for each in _vectors(update)]
