"""What a policy sees and may do. The same methods run as plain Python, and compiled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from netsim.arrays import Floats
from netsim.kernel.records import NONE
from netsim.kernel.state import WAITING, Slot
from netsim.physics import Paulis
from netsim.policies import state as codes
from netsim.policies.actions import NO_SUCH_LINK, NO_SUCH_PAIR, NO_SUCH_REQUEST, WRONG_NUMBER
from netsim.policies.pointers import call, wrapper_finder
from netsim.policies.settings import NO_PAIR, RefusedError
from netsim.policies.state import Demand, World

_NO_SUCH_NODE = "there is no such node"
_NOT_AN_END = "that is not an end of the link or the pair that it gave"


@dataclass(frozen=True, slots=True)
class View:
    """The argument of a policy.

    Nodes, links, pairs and requests are whole numbers. Nodes and links count from 0, in the order
    of `Network.nodes` and `Network.links`. A pair's number holds for one call, and a request's
    while it waits; both are then used again. Times are in seconds.
    """

    _world: World

    @property
    def state(self) -> Floats:
        """The policy's own numbers, which it may change. `Policy.state` gives the first values."""
        return self._world.state[:]  # type: ignore[return-value]

    @property
    def now(self) -> float:
        """The simulated time."""
        return self._world.control.now_s

    @property
    def node_count(self) -> int:
        """How many nodes the network has."""
        return self._world.node_count

    @property
    def link_count(self) -> int:
        """How many links it has."""
        return self._world.link_count

    @property
    def delivered(self) -> int:
        """How many pairs and GHZ states have reached requests so far."""
        return self._world.control.delivered

    @property
    def has_news(self) -> bool:
        """Whether requests, priorities or outages have changed since the last call, if any."""
        return self._world.control.has_news

    def random(self) -> float:
        """The next number of the policy's own stream, uniform between 0 and 1."""
        self._do(codes.DRAW, 0, 0)
        return self._world.control.value

    def links_at(self, node: int) -> Sequence[int]:
        """The links that end at `node`."""
        world = self._world
        if not 0 <= node < world.node_count:
            self._note(codes.NODE, node, 0)
            raise RefusedError(_NO_SUCH_NODE)
        return world.links[world.first_links[node] : world.first_links[node + 1]]

    def ends(self, link: int) -> tuple[int, int]:
        """The two nodes of `link`."""
        ends = self._world.ends
        if not 0 <= link < self._world.link_count:
            self._note(codes.LINK, link, 0)
            raise RefusedError(NO_SUCH_LINK)
        return ends[2 * link], ends[2 * link + 1]

    def across(self, node: int, link: int) -> int:
        """The neighbour to which `link` leads from `node`."""
        return self._world.ends[self._port(node, link) ^ 1]

    def is_up(self, link: int) -> bool:
        """False during an outage of `link`, or of one of its nodes."""
        self.ends(link)
        return not self._world.switches[link].is_down

    def pair_rate(self, link: int) -> float:
        """The pairs a second of `link` for each memory that attempts, on nominal hardware."""
        self.ends(link)
        return self._world.switches[link].rate_hz

    def memories(self, node: int) -> int:
        """How many `node` has for all its links."""
        count = 0
        for link in self.links_at(node):
            count += self._world.ports[self._port(node, link)].owned
        return count

    def held(self, node: int, link: int) -> int:
        """How many pairs have a qubit in the memories that `node` gives to `link`."""
        return self._world.ports[self._port(node, link)].held

    def oldest(self, node: int, link: int, skip: int = 0) -> int:
        """The first of those pairs to have come, but for `skip` of them, or else `NO_PAIR`."""
        places = self._world.net.places
        place = places[places[self._port(node, link)].after]
        while skip > 0 and place.slot != NONE:
            place, skip = places[place.after], skip - 1
        pair = place.slot
        return NO_PAIR if pair == NONE else pair

    def pairs_at(self, node: int) -> list[int]:
        """The pairs with a qubit at `node`: link by link, and for each link the oldest first."""
        places, found = self._world.net.places, []
        for link in self.links_at(node):
            place = places[places[self._port(node, link)].after]
            while place.slot != NONE:
                found.append(place.slot + 0)  # The sum is a signed number when compiled.
                place = places[place.after]
        return found

    def between(self, node: int, other: int) -> int:
        """The oldest pair that joins `node` and `other`, or `NO_PAIR`."""
        world, found = self._world, NO_PAIR
        if not (0 <= node < world.node_count and 0 <= other < world.node_count):
            self._note(codes.NODE, other if 0 <= node < world.node_count else node, 0)
            raise RefusedError(_NO_SUCH_NODE)
        at, slots, places = world.first_links[node], world.net.slots, world.net.places
        while at < world.first_links[node + 1] and node != other:
            port, at = 2 * world.links[at], at + 1
            if world.ends[port] != node:
                port += 1
            place = places[port].after
            while place != port:
                pair = slots[places[place].slot]
                is_match = pair.right == other or pair.left == other
                if is_match and (found == NO_PAIR or pair.since_s < slots[found].since_s):
                    found = pair.index
                place = places[place].after
        return found

    def far_end(self, node: int, pair: int) -> int:
        """Where the other qubit is, of a `pair` that has one at `node`."""
        slot = self._slot(pair)
        if node != slot.left and node != slot.right:
            self._note(codes.NODE, node, 0)
            raise RefusedError(_NOT_AN_END)
        return slot.left + slot.right - node

    def link_of(self, node: int, pair: int) -> int:
        """The link in whose memories `node` holds its qubit of `pair`."""
        slot = self._slot(pair)
        return (slot.first if self.far_end(node, pair) == slot.right else slot.last) // 2

    def age(self, pair: int) -> float:
        """The time since the oldest link pair in `pair` was heralded."""
        return max(0.0, self.now - self._slot(pair).since_s)

    def link_pairs(self, pair: int) -> int:
        """How many link pairs have gone into `pair`, by swaps and purification."""
        return self._world.lineages[self._slot(pair).index].link_pairs

    def paulis(self, pair: int) -> Paulis:
        """The (qI, qX, qY, qZ) of `pair`, if all that was done to it has succeeded."""
        self._do(codes.MEASURE, pair, 0)
        control = self._world.control
        return control.value, control.x, control.y, control.z

    def fidelity(self, pair: int) -> float:
        """The qI of `pair`."""
        return self.paulis(pair)[0]

    def requests(self) -> Sequence[int]:
        """Those that wait, in the order in which they came."""
        control = self._world.control
        return self._world.numbers[control.first_waiting : control.end_waiting]

    def source(self, request: int) -> int:
        """One end of `request`, or the hub of its GHZ states."""
        return self._demand(request).source

    def target(self, request: int) -> int:
        """The other end of `request`, or the first member of its GHZ states."""
        return self._demand(request).target

    def targets(self, request: int) -> Sequence[int]:
        """The other end of `request` alone, or all the members of its GHZ states."""
        demand = self._demand(request)
        return self._world.numbers[demand.targets : demand.targets + demand.members]

    def route(self, request: int, member: int = 0) -> Sequence[int]:
        """The links that routing chose for `request`, from its source to the target `member`."""
        demand, numbers = self._demand(request), self._world.numbers
        members = demand.members
        if not 0 <= member < members:
            self._note(codes.MEMBER, member, 0)
            raise RefusedError("the request has fewer targets")
        bounds = demand.targets + members + member
        return numbers[numbers[bounds] : numbers[bounds + 1]]

    def routes(self, request: int) -> Sequence[int]:
        """The links of the routes to all the targets of `request`, one route after the other."""
        demand, numbers = self._demand(request), self._world.numbers
        bounds = demand.targets + demand.members
        return numbers[numbers[bounds] : numbers[bounds + demand.members]]

    def has_fixed_path(self, request: int) -> bool:
        """Whether `request` named its route itself."""
        return self._demand(request).has_fixed_path

    def pairs_left(self, request: int) -> int:
        """What `request` still needs, beyond what is on its way to it. Huge if it is endless."""
        return self._demand(request).left

    def queue(self, request: int) -> int:
        """The `pairs_left` of `request`, plus what the other requests of its flow ask for."""
        demand = self._demand(request)
        return demand.left + demand.backlog

    def waited(self, request: int) -> float:
        """The time since `request` came, or was last given a pair."""
        return max(0.0, self.now - self._demand(request).since_s)

    def deadline(self, request: int) -> float:
        """The time at which `request` will be given up, which may be infinite."""
        return self._demand(request).deadline_s

    def priority(self, request: int) -> float:
        """That of `request`. The higher is the more urgent."""
        return self._demand(request).priority

    def swap(self, pair: int, other: int) -> int:
        """Join `pair` and `other` at the one node that they share. Gives the long pair."""
        return self._do(codes.SWAP, pair, other)

    def purify(self, kept: int, measured: int, dejmps: bool = True) -> int:
        """Spend `measured` on `kept`, which it gives. Without `dejmps`, the round is BBPSSW."""
        return self._do(codes.PURIFY if dejmps else codes.PURIFY_TWIRLED, kept, measured)

    def deliver(self, pair: int, request: int) -> None:
        """Give `pair` to `request`. It arrives once its ends have heard that all went well."""
        self._do(codes.DELIVER, pair, request)

    def fuse(self, pairs: Sequence[int] | NDArray[np.int64], request: int) -> None:
        """Make a GHZ state for `request` of `pairs`: one from the hub to each target, in order."""
        if len(pairs) != self._demand(request).members:
            self._note(codes.FUSE, NO_PAIR, request)
            raise RefusedError(WRONG_NUMBER)
        for member in range(len(pairs)):
            self._world.control.member = member
            self._do(codes.FUSE, pairs[member], request)

    def discard(self, pair: int) -> None:
        """Throw `pair` away, and free its memories."""
        self._do(codes.DISCARD, pair, 0)

    def pause(self, link: int) -> None:
        """Stop the attempts of `link`. It keeps its pairs."""
        self._do(codes.PAUSE, link, 0)

    def resume(self, link: int) -> None:
        """Let `link` attempt again."""
        self._do(codes.RESUME, link, 0)

    def allot(self, link: int, memories: int) -> None:
        """Let `link` use so many `memories` at each end, as other links give them up."""
        self._do(codes.ALLOT, link, memories)

    def wake_in(self, seconds: float) -> None:
        """Be called again after so many `seconds`. There is one timer, and the earlier wins."""
        self._world.control.value = seconds
        self._do(codes.WAKE, 0, 0)

    def _port(self, node: int, link: int) -> int:
        ends, port = self._world.ends, 2 * link
        if not 0 <= link < self._world.link_count:
            self.ends(link)  # Refuses it.
        if ends[port] == node:
            return port
        if ends[port + 1] != node:
            self._note(codes.NODE, node, 0)
            raise RefusedError(_NOT_AN_END)
        return port + 1

    def _slot(self, pair: int) -> Slot:
        control, slots = self._world.control, self._world.net.slots
        if not (control.first_slot <= pair < control.end_slot and slots[pair].state == WAITING):
            self._note(codes.PAIR, pair, 0)
            raise RefusedError(NO_SUCH_PAIR)
        return slots[pair]

    def _demand(self, request: int) -> Demand:
        demands = self._world.demands
        if not (0 <= request < len(demands) and demands[request].is_waiting):
            self._note(codes.REQUEST, request, 0)
            raise RefusedError(NO_SUCH_REQUEST)
        return demands[request]

    def _note(self, action: int, one: int, other: int) -> None:
        control = self._world.control
        control.action, control.one, control.other = action, one, other

    def _do(self, action: int, one: int, other: int) -> int:
        control = self._world.control
        control.action, control.one, control.other = action, one, other
        if control.one != one or control.other != other:
            raise RefusedError("what it gave was not a whole number, or was far too large")
        return call(self._world.act, self._world.address)

    def _next_decision(self) -> int:
        """Run the network on to it. Gives 0 if the kernel must stop first."""
        return call(self._world.step, self._world.address)


view_at = wrapper_finder(View, "_world", World)
