"""Who holds the memories of each node, and who gets them next.

A request's fair share is the number of lanes that it could run if all the requests through a node
ran as many, and at least one. Below its share it claims a lane at a time. A claim joins the queue
of every node on its path at once, and each node serves claims in order, so the oldest claim is
never behind another: there is no deadlock. Memories that nobody claims go to whoever can use them.

While a claim waits at a node, the holders there give lanes back, each just after it has delivered a
pair: lanes beyond their share at once, and their last lane after a time slice if the node has too
few memories for a lane each. A holder that gets no pairs gives way too. So nobody starves.

A memory in which an application holds a pair leaves the pool until the pair is released.
"""

import math
from collections import OrderedDict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from operator import attrgetter

from netsim.network import Network
from netsim.paths import Plan

_LANES = attrgetter("lanes")


@dataclass(eq=False, slots=True)
class _Bank:
    """The memories of one node. Dictionaries stand in for sets, whose order varies between runs."""

    capacity: int
    free: int
    demand: int = 0
    """What one lane for each request through the node would take."""
    newcomers: int = 0
    """Requests that have joined and are about to ask. Their shares are kept for them."""
    claims: OrderedDict["Booking", None] = field(default_factory=OrderedDict)
    holders: dict["Booking", None] = field(default_factory=dict)
    hopefuls: dict["Booking", None] = field(default_factory=dict)
    """Those that would run more lanes than their share, but for this node."""
    share: int = 1
    is_crowded: bool = False

    def reckon(self) -> None:
        """Must follow any change of its capacity or demand."""
        self.share = self.capacity // (self.demand or 1) or 1
        self.is_crowded = self.demand > self.capacity

    @property
    def is_open(self) -> bool:
        """Whether it has memories to which nobody has a right."""
        return self.free > 0 and not self.claims and not self.newcomers


@dataclass(eq=False, slots=True)
class Booking:
    """One request's place in the pool."""

    needs: dict[_Bank, int]
    wanted: int
    party: object
    """Whose it is. The requests of one flow have the same."""
    notify: Callable[[], None]
    """Called when it has gained a lane, or may have to give one back."""
    has_asked: bool = False
    lanes: int = 0
    awaited: set[_Bank] = field(default_factory=set)
    """The nodes at which its claim still waits. It has memories set aside at the others."""
    hoping_at: _Bank | None = None

    @property
    def shut_out_at(self) -> _Bank | None:
        """A node at which held pairs leave too few memories for a lane."""
        for bank, held in self.needs.items():
            if held > bank.capacity:
                return bank
        return None


class MemoryPool:
    def __init__(self, network: Network) -> None:
        self._time_slice_s = network.time_slice_s
        self._bank = cache(lambda name: _Bank(count := network.nodes[name].memories, count))

    def join(self, plan: Plan, wanted: int, party: object, notify: Callable[[], None]) -> Booking:
        """Count a request in the shares. It gets nothing until it asks."""
        needs = {self._bank(name): held for name, held in plan.memories.items()}
        for bank, held in needs.items():
            before = bank.share, bank.is_crowded
            bank.demand += held
            bank.newcomers += 1
            bank.reckon()
            if bank.claims and before != (bank.share, bank.is_crowded):
                _review_claims(bank)
        return Booking(needs, wanted, party, notify)

    def room_for(self, plan: Plan, party: object) -> int:
        """A party's lanes on a route: an equal share, or all that the others do not want."""
        room = plan.most_lanes
        for name, held in plan.memories.items():
            bank = self._bank(name)
            others = {each for each in chain(bank.holders, bank.claims) if each.party is not party}
            unwanted = bank.capacity - sum(each.wanted * each.needs[bank] for each in others)
            share = bank.capacity // (1 + len({each.party for each in others}))
            room = min(room, max(share, unwanted) // held)
        return room

    def ask(self, booking: Booking) -> None:
        _settle_in(booking)
        _grow(booking)
        _serve(booking.needs)

    def give_back_after(self, booking: Booking, held_since_s: float) -> float:
        """From when a lane of this booking must stop as it delivers a pair."""
        after_s = math.inf
        for bank in booking.needs:
            if bank.claims:
                if booking.lanes > bank.share:
                    return -math.inf
                if bank.is_crowded:
                    after_s = held_since_s + self._time_slice_s
        return after_s

    def give_back(self, booking: Booking) -> None:
        """Return one lane."""
        booking.lanes -= 1
        for bank, held in booking.needs.items():
            bank.free += held
            if not booking.lanes:
                del bank.holders[booking]
        _serve(booking.needs)
        _grow(booking)

    def hold(self, booking: Booking, names: Collection[str]) -> None:
        """Return one lane, but for a memory at each of these nodes, which keeps its pair."""
        banks = [self._bank(name) for name in names]
        for bank in banks:
            bank.capacity -= 1
            bank.free -= 1
            bank.reckon()
        self.give_back(booking)
        for bank in banks:
            if bank.claims:
                _review_claims(bank)

    def release(self, name: str) -> None:
        """Take back a memory that kept a pair."""
        bank = self._bank(name)
        bank.capacity += 1
        bank.free += 1
        bank.reckon()
        _serve([bank])
        for booking in list(bank.hopefuls):
            _grow(booking)

    def leave(self, booking: Booking) -> None:
        if not booking.has_asked:
            _settle_in(booking)
        _stop_hoping(booking)
        _withdraw_claim(booking)
        for bank, held in booking.needs.items():
            bank.demand -= held
            bank.reckon()
            bank.free += booking.lanes * held
            bank.holders.pop(booking, None)
        _serve(booking.needs)


def _grow(booking: Booking) -> None:
    """Take the lanes that are free, and claim one more if that leaves it below its share."""
    if booking.awaited:
        return
    _stop_hoping(booking)
    spare, scarcest, share = booking.wanted - booking.lanes, None, booking.wanted
    for bank, held in booking.needs.items():
        if bank.share < share:
            share = bank.share
        room = 0 if bank.claims else bank.free // held
        if bank.newcomers:
            room = min(room, max(0, bank.share - booking.lanes))
        if room < spare:
            spare, scarcest = room, bank
    if spare:
        for bank, held in booking.needs.items():
            bank.free -= spare * held
        _start_lanes(booking, spare)
    if scarcest is None:
        return
    if shut_out_at := booking.shut_out_at:  # A claim would block its other nodes until a release.
        scarcest = shut_out_at
        booking.notify()
    elif booking.lanes < share:
        _claim(booking)
        return
    booking.hoping_at = scarcest
    scarcest.hopefuls[booking] = None


def _review_claims(bank: _Bank) -> None:
    """After its share has fallen. A claim that would never be served must not hold memories."""
    _press(bank)
    for booking in list(bank.claims):
        if bank in booking.awaited and (booking.lanes >= bank.share or booking.shut_out_at):
            _withdraw_claim(booking)
            _serve(booking.needs)
            _grow(booking)


def _serve(banks: Collection[_Bank]) -> None:
    """Hand on what is free at these nodes: to claims first, then to hopefuls."""
    served = []
    for bank in banks:
        while bank.claims and next(iter(bank.claims)).needs[bank] <= bank.free:
            booking, _ = bank.claims.popitem(last=False)
            bank.free -= booking.needs[bank]
            booking.awaited.remove(bank)
            if not booking.awaited:
                _start_lanes(booking, 1)
                served.append(booking)
    for booking in served:
        _grow(booking)
    for bank in banks:
        if bank.claims and not bank.is_crowded:
            _press(bank)
        for booking in list(bank.hopefuls) if bank.hopefuls and bank.is_open else ():
            if not bank.is_open:
                break
            _grow(booking)


def _settle_in(booking: Booking) -> None:
    booking.has_asked = True
    for bank in booking.needs:
        bank.newcomers -= 1


def _withdraw_claim(booking: Booking) -> None:
    if not booking.awaited:
        return
    for bank, held in booking.needs.items():
        if bank in booking.awaited:
            del bank.claims[booking]
        else:
            bank.free += held
    booking.awaited.clear()


def _claim(booking: Booking) -> None:
    for bank, held in booking.needs.items():
        if not bank.claims and bank.free >= held:
            bank.free -= held
            continue
        bank.claims[booking] = None
        booking.awaited.add(bank)
        if len(bank.claims) == 1 or not bank.is_crowded:
            _press(bank)


def _press(bank: _Bank) -> None:
    """Tell holders of the queue: all if they must take turns, or else one for each claim."""
    count = len(bank.holders) if bank.is_crowded else len(bank.claims)
    for holder in sorted(bank.holders, key=_LANES, reverse=True)[:count]:
        holder.notify()


def _start_lanes(booking: Booking, count: int) -> None:
    booking.lanes += count
    for bank in booking.needs:
        bank.holders[booking] = None
    booking.notify()


def _stop_hoping(booking: Booking) -> None:
    if booking.hoping_at is not None:
        del booking.hoping_at.hopefuls[booking]
        booking.hoping_at = None
