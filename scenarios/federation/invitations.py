"""Which clients a server asks to work in a round."""

from collections.abc import Sequence, Set
from typing import NamedTuple

from netsim.randomness import stream
from scenarios.federation.federation import Client, Federation


class Invitation(NamedTuple):
    working: list[Client]
    dropped: list[Client]
    """Those who were asked too, and do not answer."""


def invite(
    federation: Federation, round_number: int, busy: Set[str], groups: Sequence[Sequence[str]]
) -> Invitation:
    """Fill the places that `busy` clients leave. The members of `groups` come together."""
    clients, sampling = federation.clients, federation.settings.sampling
    order, drops_out = list(range(len(clients))), [False] * len(clients)
    if sampling.fraction < 1 or sampling.dropout:
        generator = stream(federation.seed, "sampling", round_number)
        order = generator.permutation(len(clients)).tolist()
        drops_out = (generator.random(len(clients)) < sampling.dropout).tolist()
    group_of = {name: group for group in groups for name in group}
    room, taken = sampling.at_work(len(clients)) - len(busy), set[str]()
    for name in (clients[index].name for index in order):
        # A group comes at its first member's turn, if there is room for half of it.
        group = group_of.get(name, (name,))
        if name == group[0] and busy.isdisjoint(group) and len(taken) + len(group) / 2 <= room:
            taken.update(group)
    chosen = [index for index, client in enumerate(clients) if client.name in taken]
    return Invitation(
        working=[clients[index] for index in chosen if not drops_out[index]],
        dropped=[clients[index] for index in chosen if drops_out[index]],
    )
