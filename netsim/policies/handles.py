"""The kernel under a policy, from Python: laying out a whole network, and running it."""

import ctypes
import math
from collections.abc import Sequence, Sized
from functools import cached_property
from itertools import accumulate, chain
from typing import Any

import numba
import numpy as np

from netsim.elements import Ends
from netsim.kernel.handles import Inbox, Kernel
from netsim.kernel.records import NONE, RecordPool
from netsim.kernel.state import IDLE
from netsim.paths.plan import Description, Path, links_along
from netsim.paths.planning import Planner
from netsim.policies import loop, state
from netsim.policies.actions import act
from netsim.policies.drivers import Driver, driver_of, is_compiled
from netsim.policies.faults import fault
from netsim.policies.pointers import address_of
from netsim.policies.settings import Policy, PolicyError
from netsim.policies.view import View
from netsim.randomness import stream_start
from netsim.requests import Request

ENDLESS_PAIRS = 2**52
"""What an endless request has left at first."""
_MOST_LISTED = 4096


class PolicyKernel(Kernel):
    """A whole network, on the values of `planner`. With a `step_s`, its drift is filled in later.

    `advance` lets the policy decide. An agent calls `run_to_decision` instead, and acts on `view`.
    """

    def __init__(
        self,
        network: Description,
        policy: Policy,
        planner: Planner,
        seed: int,
        *,
        start_s: float = 0.0,
        step_s: float | None = None,
    ) -> None:
        self._world = world = state.World(control=state.Control(idle=NONE, freed=NONE))
        super().__init__(step_s or math.inf, world.net)
        self._policy, self._address, self.control = policy, address_of(world), world.control
        self._error: PolicyError | None = None
        self.node_index = {name: at for at, name in enumerate(network.nodes)}
        self.link_index = {ends: at for at, ends in enumerate(network.links)}
        self.ports = RecordPool(state.Port, world.ports)
        self._switches = RecordPool(state.LinkSwitch, world.switches)
        self._lineages = RecordPool(state.Lineage, world.lineages)
        self.demands = RecordPool(state.Demand, world.demands)
        self._numbers = RecordPool(int, world.numbers)
        initial = policy.state
        self.state = np.zeros(initial) if isinstance(initial, int) else np.array(initial, float)
        self.waiting: dict[int, PolicyRequest] = {}
        self._waiting_list = range(0)
        self._hardware, self._own_stream = Inbox(self, 1, 0), Inbox(self, 1, 0)
        self.seed(seed)
        for name, node in network.nodes.items():
            self.add_node(planner.node_facts(name), bool(step_s and node.drift))
        for ends, link in network.links.items():
            self.add_link(planner.link_facts(ends), bool(step_s and link.drift))
        self.memories = policy.split(network)
        self._lay_out_ports(planner)
        self._lay_out_slots()
        self._make_views()
        self._set_up(network, start_s)
        for link_index in self.link_index.values():
            self.manage(loop.OPEN, link_index, start_s)

    def seed(self, seed: int) -> None:
        """Start the random streams. What has already been drawn stands."""
        self._hardware.open(stream_start(seed, "links under a policy"), 0.0)
        self._own_stream.open(stream_start(seed, "policy"), 0.0)

    def run_to_decision(self) -> None:
        self._aim(math.inf, math.inf)
        loop.step(self._address)

    def advance(self, until_s: float, window_end_s: float = math.inf) -> list["PolicyRequest"]:
        callers = super().advance(until_s, window_end_s)
        if self._hardware not in callers:
            return callers
        for handle in self.waiting.values():
            handle.is_given_up = self._hardware.is_too_costly
        self._hardware.state.link_pairs = 0
        return [*self.waiting.values()]

    def manage(self, task: int, index: int, now_s: float) -> None:
        loop.manage(self._address, task, index, float(now_s))

    def prompt(self, now_s: float) -> None:
        """Something has changed from outside. The loop must have run up to this time."""
        control = self.control
        control.now_s, control.news_is_due = max(control.now_s, now_s), True
        if not control.every_s:
            control.due = state.BEFORE_EXPIRIES

    def set_down(self, ends: Ends, is_down: bool, now_s: float) -> None:
        index = self.link_index[ends]
        if self._switches.records[index].is_down != is_down:
            self.prompt(now_s)
            self.manage(loop.TAKE_DOWN if is_down else loop.BRING_UP, index, now_s)

    def store(self, numbers: Sequence[int], *, offsets: range = range(0)) -> range:
        """Put them where the policy can read them. Those at `offsets` count from their start."""
        block = self.lend(self._numbers, len(numbers))
        stored = self._numbers.floats.view(np.int64)[block.start : block.stop, 0]
        stored[:] = numbers
        stored[offsets.start : offsets.stop] += block.start
        return block

    def forget(self, numbers: range) -> None:
        self._numbers.take_back(numbers)

    def list_waiting(self, now_s: float) -> None:
        if self._waiting_list:
            self.forget(self._waiting_list)
        block = self._waiting_list = self.store([*self.waiting]) if self.waiting else range(0)
        self.control.first_waiting, self.control.end_waiting = block.start, block.stop
        self._follow_growth()
        self.prompt(now_s)

    @cached_property
    def _driver(self) -> Driver:
        return driver_of(self._policy)

    def _aim(self, until_s: float, window_end_s: float) -> None:
        self.loop.stop_s, self.loop.full, self.control.window_end_s = until_s, NONE, window_end_s

    def _run(self, until_s: float, window_end_s: float) -> None:
        if self._error:
            raise self._error
        self._aim(until_s, window_end_s)
        drive = self._driver
        try:
            drive(self.view_address if is_compiled(self._policy) else self.view)
        except Exception as error:
            subjects = {at: each.subject for at, each in self.waiting.items()}
            self._error = fault(self._policy, error, self.view, [*self.node_index], subjects)
            raise self._error from error

    def _make_views(self) -> None:
        """`view` is for plain Python, and `view_address` for `view_at` in compiled code."""
        world: Any = self._world
        ends = np.array([self.node_index[name] for name in chain(*self.link_index)], np.int64)
        self._layout = {
            "ends": ends,
            "links": np.argsort(ends, kind="stable") // 2,
            "first_links": np.searchsorted(np.sort(ends), range(len(self.node_index) + 1)),
        }
        for name, array in {**self._layout, "state": self.state}.items():
            getattr(world, name).point_to(array)
        world.node_count, world.link_count = len(self.node_index), len(self.link_index)
        world.step.point_to(loop.step)
        world.act.point_to(act)
        world.address = ctypes.addressof(world)
        plain: Any = _Plain(world)
        plain.net, plain.state = _Plain(world.net, "slots", "places"), self.state
        plain.step, plain.act, plain.address = loop.step, act, self._address
        plain.kernel, self._plain = self, plain  # A view that is kept keeps its kernel.
        self.view = View(plain)
        self.view_address: Any = self.view if numba.config.DISABLE_JIT else self._address

    def _follow_growth(self) -> None:
        """Only the pools that requests borrow from can still grow, which moves them."""
        world, plain = self._world, self._plain
        if len(plain.demands) != len(world.demands):
            plain.demands = _listed(world.demands)
        plain.numbers = self._numbers.floats.view(np.int64)[:, 0].data.toreadonly()

    def _lay_out_ports(self, planner: Planner) -> None:
        count = 2 * len(self.link_index)
        for pool in (self.ports, self.hops):
            self.lend(pool, count)
        self.lend(self._switches, count // 2)
        for ends, link in self.link_index.items():
            nodes = [self.node_index[name] for name in ends]
            self.connect(link, *nodes)
            switch, facts = self._switches.records[link], planner.link_facts(ends)
            switch.share, switch.rate_hz = NONE, facts.success / facts.attempt_s
            for side, memories in enumerate(self.memories[ends]):
                port, hop = self.ports.records[2 * link + side], self.hops.records[2 * link + side]
                port.owned = port.share = port.free = memories
                hop.index, hop.link, hop.request = 2 * link + side, link, state.HARDWARE
                hop.left, hop.right = nodes[side], nodes[1 - side]
                hop.left_per_lane = hop.right_per_lane = 1

    def _lay_out_slots(self) -> None:
        control, links = self.control, len(self.link_index)
        slots = self.lend(self.slots, sum(map(sum, self.memories.values())) // 2)
        timers = self.lend(self.slots, links + 2)
        self.lend(self._lineages, slots.stop)
        places = self.lend(self.places, 2 * links + 2 * len(slots))
        for index in places:
            place = self.places.records[index]
            place.before = place.after = index
        for index, left_place in zip(slots[::-1], places[2 * links :: 2], strict=True):
            slot = self.slots.records[index]
            slot.index, slot.request, slot.state = index, state.HARDWARE, IDLE
            slot.left_place, slot.right_place = left_place, left_place + 1
            self.places.records[left_place].slot = self.places.records[left_place + 1].slot = index
            slot.next, control.idle = control.idle, index
        for link, index in enumerate(timers):
            timer = self.slots.records[index]
            timer.index, timer.link, timer.due_s = index, link, math.inf
            if link < links:
                self._switches.records[link].timer = index
        control.first_slot, control.end_slot = slots.start, slots.stop
        control.tick, control.timer = timers[-2:]

    def _set_up(self, network: Description, start_s: float) -> None:
        control, policy, swapping = self.control, self._policy, network.swapping
        control.every_s, control.delay_s = policy.every_s or 0.0, policy.delay_s
        cutoff_s, max_age_s = swapping.cutoff_at(0), swapping.max_age_s
        control.cutoff_s = math.inf if cutoff_s is None else cutoff_s
        control.max_age_s = math.inf if max_age_s is None else max_age_s
        control.shortest_attempt_s = min(link.attempt_s for link in network.links.values())
        control.decided_s, control.timers_from_s = -math.inf, start_s
        self.prompt(start_s)


class _Plain:
    """Fields of a record as ordinary attributes, which Python reads several times sooner."""

    def __init__(self, record: Any, *names: str) -> None:
        for name in names or (field[0] for field in record._fields_):
            value = getattr(record, name)
            setattr(self, name, _listed(value) if isinstance(value, Sized) else value)


def _listed(span: Any) -> Any:
    return tuple(span.items) if len(span) <= _MOST_LISTED else span.items


class PolicyRequest(Inbox):
    """A request that waits for `pairs` more. Its `paths` lead from its source to each target."""

    def __init__(
        self,
        kernel: PolicyKernel,
        request: Request,
        paths: Sequence[Path],
        *,
        pairs: int | None,
        now_s: float,
        deadline_s: float = math.inf,
    ) -> None:
        super().__init__(kernel, len(paths), kernel.control.end_slot - kernel.control.first_slot)
        self._owner, self.subject, self.is_given_up = kernel, request.subject, False
        self.open(0, request.min_fidelity or 0.0)
        self.call_after(pairs or ENDLESS_PAIRS, math.inf)
        routes = [[kernel.link_index[ends] for ends in links_along(path)] for path in paths]
        targets = [kernel.node_index[path[-1]] for path in paths]
        bounds = [*accumulate(map(len, routes), initial=2 * len(paths) + 1)]
        self._numbers = kernel.store(
            [*targets, *bounds, *chain(*routes)], offsets=range(len(paths), bounds[0])
        )
        self._demand = self._borrow(kernel.demands, 1).start
        demand = self.demand
        demand.request, demand.is_waiting = self._index, True
        demand.source, demand.has_fixed_path = kernel.node_index[paths[0][0]], bool(request.path)
        demand.target, demand.holds = targets[0], request.hold
        demand.targets, demand.members = self._numbers.start, len(paths)
        demand.left, demand.priority = pairs or ENDLESS_PAIRS, request.priority
        demand.since_s, demand.deadline_s = now_s, deadline_s
        kernel.waiting[self._demand] = self
        kernel.list_waiting(now_s)

    @property
    def demand(self) -> state.Demand:
        return self._owner.demands.records[self._demand]

    def take_held(self) -> list[int]:
        """The slots of the pairs that have come and keep their memories, the last to come first."""
        slots, demand = [], self.demand
        while demand.kept != NONE:
            slots.append(demand.kept)
            demand.kept = self._owner.slots.records[demand.kept].next
        return slots

    def withdraw(self, now_s: float) -> None:
        """What is on its way to it is lost."""
        kernel = self._owner
        if self.demand.promised:
            kernel.manage(loop.FORGET, self._demand, now_s)
        self.demand.is_waiting = False
        del kernel.waiting[self._demand], kernel.handles[self._index]
        kernel.forget(self._numbers)
        kernel.list_waiting(now_s)
        self.discard()
