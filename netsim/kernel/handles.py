"""The kernel from Python: laying out its records, running it, and reading its pairs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from netsim.arrays import Floats
from netsim.blueprint import FUSE, Arm, Blueprint, LinkFacts, NodeFacts
from netsim.heralding import Numbers
from netsim.kernel import state
from netsim.kernel.lanes import age_pairs, resize
from netsim.kernel.loop import advance
from netsim.kernel.pace import link_attempts
from netsim.kernel.records import NONE, RecordPool, as_array
from netsim.kernel.state import RequestState
from netsim.protocols import MAX_LINK_PAIRS
from netsim.requests import MAX_PAIRS, LinkWork

WINDOW_STEPS = 256
"""The drift steps for which the kernel has values at one time."""
_FIRST_ENDLESS_BATCH, _LARGEST_BATCH = 2048, 16384
_FIRST_ROOM = 128
_MOST_ROOM_KEPT = 2048
"""By one that is shut, for the next one on its route."""
_UNLIMITED = 2**62
_NO_PAIRS = np.empty(0), np.empty((0, 4))


class Kernel:
    """One event loop, with the nodes, links and requests that it works on."""

    def __init__(self, step_s: float = math.inf, net: state.NetworkState | None = None) -> None:
        self.net = net = net or state.NetworkState()
        self.only = as_array(net)
        """Holds just `net`. numba takes an array from Python much sooner than a record."""
        self._events = RecordPool(state.Match, net.events)
        self.nodes = RecordPool(state.NodeState, net.nodes)
        self._node_values = RecordPool(state.NodeValues, net.node_values)
        self.links = RecordPool(state.LinkState, net.links)
        self._link_values = RecordPool(state.LinkValues, net.link_values)
        self.requests = RecordPool(state.RequestState, net.requests)
        self.hops = RecordPool(state.HopState, net.hops)
        self.stages = RecordPool(state.Stage, net.stages)
        self.slots = RecordPool(state.Slot, net.slots)
        self.places = RecordPool(state.Place, net.places)
        self.arrivals = RecordPool(state.Arrival, net.arrivals)
        self.arrival_times = RecordPool(state.ArrivalTime, net.arrival_times)
        net.loop = state.LoopState(quarter=1, step_s=step_s, steps=WINDOW_STEPS)
        net.loop.free_leaf = net.loop.vacant_leaf = net.loop.full = net.loop.callers = NONE
        self.loop = net.loop
        self.handles: dict[int, Inbox] = {}
        self._qubits: list[int] = []
        """Each node's communication qubits."""

    def lend(self, pool: RecordPool[Any], count: int) -> range:
        """Borrow from a pool through this, which keeps all else in step with its growth."""
        requests, block = self.requests.records, pool.lend(count)
        self._events.reserve(2 * len(self.slots.records))
        if self.requests.records is not requests:
            for index, inbox in self.handles.items():
                inbox.state = self.requests.records[index]
        return block

    def add_node(self, facts: NodeFacts, drifts: bool = False) -> int:
        index = self.lend(self.nodes, 1).start
        node = self.nodes.records[index]
        node.values = self.lend(self._node_values, WINDOW_STEPS if drifts else 1).start
        node.drifts, node.gate_s = drifts, facts.gate_s
        node.operation_s, node.reset_s = facts.operation_s, facts.reset_s
        node.index, node.dephasing_per_attempt = index, facts.dephasing_per_attempt
        node.is_steady = not (drifts or facts.dephasing_per_attempt)
        node.free_qubits = facts.communication_qubits or _UNLIMITED
        self._qubits.append(node.free_qubits)
        if facts.communication_qubits:
            node.timer = self.lend(self.slots, 1).start
            timer = self.slots.records[node.timer]
            timer.index, timer.left = node.timer, index
        self.set_node_values(index, [getattr(facts, f[0]) for f in state.NodeValues._fields_])
        return index

    def add_link(self, facts: LinkFacts, drifts: bool = False) -> int:
        index, timer = self.lend(self.links, 1).start, self.lend(self.slots, 1).start
        link = self.links.records[index]
        link.values = self.lend(self._link_values, WINDOW_STEPS if drifts else 1).start
        link.drifts, link.attempt_s, link.delay_s = drifts, facts.attempt_s, facts.delay_s
        link.source.timer, link.settings = timer, facts.settings
        self.slots.records[timer].index, self.slots.records[timer].link = timer, index
        times_s = facts.attempt_s, facts.delay_s, facts.age_s
        self.set_link_values(index, [facts.success, *facts.pair, *times_s])
        return index

    def connect(self, index: int, one: int, other: int) -> None:
        """Tell a link its two nodes before it attempts. A second time changes nothing."""
        link, nodes = self.links.records[index], self.nodes.records
        if link.one == NONE:
            link.one, link.next_at_one, nodes[one].links = one, nodes[one].links, index
            link.other, link.next_at_other, nodes[other].links = other, nodes[other].links, index
            link.most_attempting = min(self._qubits[one], self._qubits[other])
            link.takes_turns = link.most_attempting < _UNLIMITED

    def set_node_values(self, index: int, values: Sequence[Numbers]) -> None:
        """Take `blueprint.node_values`: numbers, or arrays over the window."""
        _fill(self._node_values, self.nodes.records[index], values)

    def set_link_values(self, index: int, values: Sequence[Numbers]) -> None:
        """Take `blueprint.link_values`: numbers, or arrays over the window."""
        # The bounds stand in for never and for always, and keep the arithmetic finite.
        success = np.minimum(np.maximum(values[0], 1e-200), 1 - 2**-53)
        _fill(self._link_values, self.links.records[index], [-np.log1p(-success), *values[1:]])

    def link_work(self, index: int, now_s: float) -> LinkWork:
        link = self.links.records[index]
        return LinkWork(link_attempts(link, now_s), link.pairs)

    def advance(self, until_s: float, window_end_s: float = math.inf) -> list[Any]:
        """Run until then, or until inboxes call. Gives those; `loop.stop_s` is when they did."""
        loop = self.loop
        self._run(float(until_s), window_end_s)
        while loop.full != NONE and self.handles[loop.full].make_room():
            self._run(loop.stop_s, window_end_s)
        callers = []
        index, loop.callers = loop.callers, NONE
        while index != NONE:
            callers.append(inbox := self.handles[index])
            inbox.state.is_calling, index = False, inbox.state.next_caller
        return callers[::-1]

    def _run(self, until_s: float, window_end_s: float) -> None:
        advance(self.only, until_s, window_end_s)


def _fill(
    pool: RecordPool[Any], owner: state.NodeState | state.LinkState, values: Sequence[Numbers]
) -> None:
    columns = pool.floats[owner.values : owner.values + (WINDOW_STEPS if owner.drifts else 1)].T
    for column, value in zip(columns, values, strict=True):
        column[:] = value


class Inbox:
    """A request's record, and the pairs that have come for it. An instant brings up to `most`."""

    def __init__(self, kernel: Kernel, members: int, most: int) -> None:
        self._kernel, self._members, self._memories = kernel, members, most
        self._blocks: dict[RecordPool[Any], range] = {}
        self._index = self._borrow(kernel.requests, 1).start
        self.state = kernel.requests.records[self._index]
        """The kernel keeps it up to date while the inbox is open."""
        self.state.index, self.state.members = self._index, members
        self._batch = _FIRST_ENDLESS_BATCH
        self._set_room(_FIRST_ROOM)

    @property
    def is_too_costly(self) -> bool:
        return self.state.link_pairs > MAX_LINK_PAIRS

    def open(self, stream: int, min_fidelity: float) -> None:
        """Start with no lanes. One that has been shut can serve another request."""
        request = self.state = self._kernel.requests.records[self._index]
        request.random, request.exponential, request.min_fidelity = stream, 0.0, min_fidelity
        request.delivered = request.link_pairs = request.heralded = request.expired = 0
        self._batch = _FIRST_ENDLESS_BATCH
        self._kernel.handles[self._index] = self

    def call_after(self, pairs: int, time_s: float) -> None:
        """Must follow `take` before the loop runs again. Endless batches start small and grow."""
        request = self.state
        request.call_at_count = min(pairs, self._batch if pairs > MAX_PAIRS else _LARGEST_BATCH)
        request.call_from_s = time_s

    def make_room(self) -> bool:
        """For more deliveries. False if they must be taken first."""
        request = self.state
        # The instant of the call is run to its end, and can bring a pair for each memory.
        if request.room >= request.call_at_count + self._memories:
            return False
        self._set_room(4 * request.room)
        return True

    def take(self) -> tuple[Floats, Floats]:
        """The times and Pauli rows of the pairs that have arrived since the last call."""
        request, members = self.state, self._members
        if not (count := request.delivered):
            return _NO_PAIRS
        (times_s, paulis), request.delivered = self._arrivals(request), 0
        if count >= self._batch:
            self._batch = min(2 * self._batch, _LARGEST_BATCH)
        return times_s.copy(), (paulis if members == 1 else paulis.reshape(-1, members, 4)).copy()

    def shut(self) -> None:
        """It must have no lanes left."""
        del self._kernel.handles[self._index]
        if self.state.room > _MOST_ROOM_KEPT:
            self.state.delivered = 0
            self._set_room(_MOST_ROOM_KEPT)

    def discard(self) -> None:
        """Give back the records of one that is shut."""
        while self._blocks:
            pool, block = self._blocks.popitem()
            pool.take_back(block)

    def _borrow(self, pool: RecordPool[Any], count: int) -> range:
        """A block in place of any that it had from this pool."""
        block = self._kernel.lend(pool, count)
        if pool in self._blocks:
            pool.take_back(self._blocks[pool])
        self._blocks[pool] = block
        return block

    def _arrivals(self, request: RequestState) -> tuple[Floats, Floats]:
        time, row, count = request.first_time, request.first_arrival, request.delivered
        return (
            self._kernel.arrival_times.floats[time : time + count, 0],
            self._kernel.arrivals.floats[row : row + count * self._members],
        )

    def _set_room(self, room: int) -> None:
        kernel, request = self._kernel, self.state
        arrived, request.room = self._arrivals(request), room
        request.first_time = self._borrow(kernel.arrival_times, room).start
        request.first_arrival = self._borrow(kernel.arrivals, room * self._members).start
        for new, old in zip(self._arrivals(request), arrived, strict=True):
            new[:] = old


class KernelRequest(Inbox):
    """One request on one route. `nodes` and `links` stand for the blueprint's, in its order."""

    def __init__(
        self,
        kernel: Kernel,
        blueprint: Blueprint,
        nodes: Sequence[int],
        links: Sequence[int],
        most_lanes: int,
    ) -> None:
        arms = blueprint.arms
        super().__init__(kernel, len(arms), most_lanes * arms[0].memories[0][0])
        self._most_lanes = most_lanes
        for name in ("holds_swapped", "holds_measured", "shakes_hands", "dejmps", "max_age_s"):
            setattr(self.state, name, getattr(blueprint, name))
        self._lay_out(arms, nodes, links)

    def resize(self, lanes: int, now_s: float) -> None:
        resize(self._kernel.only, self._index, lanes, float(now_s))

    def age_pairs(self, now_s: float) -> None:
        age_pairs(self._kernel.only, self._index, now_s)

    def _lay_out(self, arms: Sequence[Arm], nodes: Sequence[int], links: Sequence[int]) -> None:
        kernel, request = self._kernel, self.state
        slot_counts = [self._most_lanes * left for arm in arms for left, _ in arm.memories]
        hops = self._borrow(kernel.hops, len(slot_counts))
        stages = self._borrow(kernel.stages, sum(len(arm.steps) for arm in arms))
        slot = self._borrow(kernel.slots, sum(slot_counts)).start
        place = self._borrow(kernel.places, len(stages) + 2 * (len(hops) + sum(slot_counts))).start
        request.first_hop, request.end_hop = hops.start, hops.stop
        request.first_stage, request.end_stage = stages.start, stages.stop
        for index in stages:
            kernel.stages.records[index].waiting, place = place, place + 1
        for index, count in zip(hops, slot_counts, strict=True):
            hop = kernel.hops.records[index]
            hop.index, hop.request = index, self._index
            hop.first_slot, hop.end_slot, hop.starting, hop.ending = (
                slot,
                slot + count,
                place,
                place + 1,
            )
            slot, place = slot + count, place + 2 + 2 * count
        last_stages = []
        for arm in arms:
            self._lay_out_arm(arm, hops.start, stages.start, nodes, links)
            last_stages.append(stages[len(arm.steps) - 1])
            hops, stages = hops[len(arm.links) :], stages[len(arm.steps) :]
        for index, following in zip(last_stages, [*last_stages[1:], last_stages[0]], strict=True):
            if (stage := kernel.stages.records[index]).action == FUSE:
                stage.partner, stage.next = following, last_stages[0]

    def _lay_out_arm(
        self, arm: Arm, first_hop: int, first_stage: int, nodes: Sequence[int], links: Sequence[int]
    ) -> None:
        kernel, delay_s = self._kernel, 0.0
        for index, step in enumerate(arm.steps, first_stage):
            stage = kernel.stages.records[index]
            stage.action, stage.cutoff_s = step.action, step.cutoff_s
            stage.partner, stage.next = first_stage + step.partner, first_stage + step.next
            stage.partners = kernel.stages.records[stage.partner].waiting
            stage.done, stage.target_fidelity = first_stage + step.done, step.target_fidelity
        for at, link in enumerate(arm.links):
            hop = kernel.hops.records[first_hop + at]
            hop.link, hop.stage = links[link], first_stage + at
            hop.left, hop.right = nodes[arm.nodes[at]], nodes[arm.nodes[at + 1]]
            kernel.connect(hop.link, hop.left, hop.right)
            hop.left_per_lane, hop.right_per_lane = arm.memories[at]
            hop.left_s = delay_s
            hop.right_s = delay_s = delay_s + kernel.links.records[hop.link].delay_s
            if at:
                hop.before, kernel.hops.records[hop.index - 1].after = hop.index - 1, hop.index
