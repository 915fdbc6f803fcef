"""The one step between a client's training and its message, where it is clipped or forged."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import simpy

from learning.federation.outgoing import Outgoing
from netsim.randomness import StreamKey
from scenarios.federation.courier import Waiting


class Peers:
    """The clients who began a round together. What they tell each other is free and instant."""

    def __init__(self, env: simpy.Environment, names: Iterable[str]) -> None:
        self.names, self._env = list(names), env
        self._gone: set[str] = set()
        self._updates: dict[str, simpy.Event] = {}
        """By client, an event whose value is its update, or None if it leaves without one."""

    def pool(self, update: Outgoing, among: Collection[str]) -> Waiting[list[Outgoing]]:
        """Show this `update`, once, to those `among` the peers, and wait for theirs."""
        for name in self.names:
            if name in among and name not in self._gone:
                self._updates.setdefault(name, self._env.event())
        self._updates[update.client].succeed(update)
        events = [event for name, event in self._updates.items() if name in among]
        yield self._env.all_of(events)
        return [event.value for event in events if event.value]

    def leave(self, name: str) -> None:
        """This client's work has ended, so nobody is to wait for it."""
        self._gone.add(name)
        if (event := self._updates.get(name)) and not event.triggered:
            event.succeed(None)


@dataclass(frozen=True, kw_only=True)
class Occasion:
    """What a hook knows beside the update."""

    seed: int
    """That of the federation, or of the client's region."""
    key: Callable[[str], StreamKey]
    """From a purpose to the name of a random stream, for this client and round."""
    peers: Peers


UpdateHook = Callable[[Outgoing, Occasion], Waiting[Outgoing]]
"""Gives what a client sends in place of an update. It may wait, as for its peers' updates."""
