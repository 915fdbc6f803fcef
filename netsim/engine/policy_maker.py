"""The maker of pairs under a policy: the whole network runs, whether or not anybody asks."""

import heapq
import math
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

from netsim.elements import Element, Ends
from netsim.engine.compiled import CompiledMaker
from netsim.engine.outages import Outages
from netsim.network import Network
from netsim.policies import Policy, loop
from netsim.policies.handles import PolicyKernel, PolicyRequest
from netsim.requests import LinkWork, Request


class PolicyMaker(CompiledMaker):
    """While no request waits, it falls behind the clock, and catches up when it is next asked."""

    def __init__(self, network: Network, policy: Policy, seed: int, start_s: float) -> None:
        super().__init__(network, seed)
        self.policy, self._reached_s = policy, start_s
        self._kernel = self.kernel = PolicyKernel(
            network,
            policy,
            network.router.planner,
            seed,
            start_s=start_s,
            step_s=self._window.step_s,
        )
        self._nodes, self._links = self.kernel.node_index, self.kernel.link_index
        self.follow_drift(network.drifting, start_s)
        self._outages = Outages(network, seed)
        self._elements: list[Element] = [*network.nodes, *network.links]
        self._changes = [(start_s, at) for at in range(len(self._elements))]
        """A heap of when each element next goes down or comes up."""
        self._links_of: defaultdict[Element, list[Ends]] = defaultdict(list)
        for ends in network.links:
            for element in (ends, *ends):
                self._links_of[element].append(ends)
        self._flow_pairs: defaultdict[Hashable, int] = defaultdict(int)
        self.waiting: dict[PolicyRequest, Request] = {}

    def advance(self, now_s: float, until_s: float) -> tuple[float, list[Any]]:
        while True:
            window_end_s = self._window.end_s if self._drift_users else math.inf
            end_s = min(window_end_s, self._changes[0][0])
            if callers := self.kernel.advance(min(until_s, end_s), end_s):
                self._reached_s = self.kernel.loop.stop_s
                return self._reached_s, callers
            if until_s < end_s or end_s == math.inf:
                self._reached_s = until_s
                return until_s, []
            if end_s == window_end_s:
                self.kernel.manage(loop.AGE, 0, end_s)
                self._move_window(end_s)
            self._follow_outages(end_s)

    def catch_up(self, now_s: float) -> None:
        if self._reached_s < now_s and not self.waiting:
            self.advance(now_s, now_s)

    def release(self, slot: int, released_s: float, now_s: float) -> None:
        """Give the memories of a pair that an application held back to their links."""
        self.catch_up(now_s)
        self.kernel.prompt(now_s)
        self.kernel.manage(loop.RELEASE, slot, released_s)

    def link_work(self, now_s: float) -> dict[Ends, LinkWork]:
        self.catch_up(now_s)
        return super().link_work(now_s)

    def memories_in_use(self, now_s: float) -> dict[str, tuple[int, float]]:
        """By node: those that attempt or hold a pair, and that number integrated over time."""
        self.catch_up(now_s)
        found = dict.fromkeys(self._nodes, (0, 0.0))
        for ends, link in self._links.items():
            for side, name in enumerate(ends):
                port = self.kernel.ports.records[2 * link + side]
                busy, (count, seconds) = port.owned - port.free, found[name]
                found[name] = count + busy, seconds + port.busy_s + busy * now_s
        return found

    def count_in_flow(self, request: Request, sign: int) -> None:
        """A request has come or gone, which those of its flow that wait see as their backlog."""
        if request.flow is not None:
            self._flow_pairs[request.flow] += sign * (request.pairs or 0)
            for handle, other in self.waiting.items():
                if other.flow == request.flow:
                    handle.demand.backlog = self.backlog_of(other)

    def backlog_of(self, request: Request) -> int:
        return 0 if request.flow is None else self._flow_pairs[request.flow] - (request.pairs or 0)

    def _follow_outages(self, now_s: float) -> None:
        while self._changes[0][0] <= now_s:
            at = self._changes[0][1]
            heapq.heapreplace(
                self._changes, (self._outages.next_start(self._elements[at], now_s), at)
            )
            for ends in self._links_of[self._elements[at]]:
                is_down = any(self._outages.current(each, now_s) for each in (ends, *ends))
                self.kernel.set_down(ends, is_down, now_s)
