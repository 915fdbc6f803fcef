"""The default maker of pairs: the compiled kernel, kept supplied with the values that drift."""

import math
from collections import OrderedDict
from collections.abc import Hashable, Sequence

from netsim.blueprint import link_values, node_values
from netsim.elements import Element, Ends
from netsim.engine.conditions import DriftSteps, values_at
from netsim.engine.pair_maker import Lanes
from netsim.kernel.handles import WINDOW_STEPS, Kernel, KernelRequest
from netsim.network import Network
from netsim.paths import Plan
from netsim.paths.estimates import TOO_COSTLY
from netsim.requests import LinkWork

_LanesKey = tuple[Plan, int]
"""A route, and the most lanes on it."""
_MOST_SPARES = 256


class CompiledMaker:
    """Drift is worked out only where pairs are being made, at the middle of each step."""

    def __init__(self, network: Network, seed: int) -> None:
        self._network = network
        self._seed = seed
        self._steps = DriftSteps(network, WINDOW_STEPS)
        self._window = self._steps.window_at(0.0)
        self._window_end_s = self._window.end_s
        self._kernel = Kernel(self._window.step_s)
        self._nodes: dict[str, int] = {}
        self._links: dict[Ends, int] = {}
        """Their indices in the kernel."""
        self._spares: OrderedDict[_LanesKey, list[_CompiledLanes]] = OrderedDict()
        """Closed lanes. Training and Poisson requests ask for the same again and again."""
        self._spare_count = 0
        self._drift_users: dict[Hashable, Sequence[Element]] = {}
        """The elements that drift, for each user that runs on some."""
        self._filled: set[Hashable] = set()
        """The elements and users whose values the kernel has for this window."""

    def open(self, plan: Plan, most_lanes: int, stream: int, min_fidelity: float) -> Lanes:
        key = plan, most_lanes
        lanes = self._take_spare(key) if key in self._spares else self._lay_out(key)
        lanes.open(stream, min_fidelity)
        return lanes

    def advance(self, now_s: float, until_s: float) -> tuple[float, list[Lanes]]:
        while True:
            end_s = self._window_end_s if self._drift_users else math.inf
            if callers := self._kernel.advance(min(until_s, end_s), end_s):
                for lanes in callers:
                    if lanes.is_too_costly:
                        lanes.failure = TOO_COSTLY + lanes.key[0].causes_of_loss
                return self._kernel.loop.stop_s, callers
            if until_s < end_s or end_s == math.inf:
                return until_s, []
            self._move_window(end_s)

    def link_work(self, now_s: float) -> dict[Ends, LinkWork]:
        return {ends: self._kernel.link_work(link, now_s) for ends, link in self._links.items()}

    def expired_at(self) -> dict[str, int]:
        nodes = self._kernel.nodes.records
        return {name: nodes[node].expired for name, node in self._nodes.items()}

    def close(self) -> None:
        """There is nothing to release."""

    def follow_drift(
        self, elements: Sequence[Element], now_s: float, user: Hashable = None
    ) -> None:
        if now_s >= self._window_end_s:
            self._move_window(now_s)
        if elements:
            self._drift_users[user] = elements
            if user not in self._filled:
                self._fill(user)

    def ignore_drift(self, user: Hashable) -> None:
        del self._drift_users[user]

    def put_away(self, lanes: "_CompiledLanes") -> None:
        self._spares.setdefault(lanes.key, []).append(lanes)
        self._spare_count += 1
        if self._spare_count > _MOST_SPARES:
            oldest = self._take_spare(next(iter(self._spares)))
            self._filled.discard(oldest)
            oldest.discard()

    def _take_spare(self, key: _LanesKey) -> "_CompiledLanes":
        spares = self._spares[key]
        if len(spares) == 1:
            del self._spares[key]
        self._spare_count -= 1
        return spares.pop()

    def _lay_out(self, key: _LanesKey) -> "_CompiledLanes":
        network, (plan, most_lanes) = self._network, key
        for name, node in zip(plan.nodes, plan.blueprint.nodes, strict=True):
            if name not in self._nodes:
                self._nodes[name] = self._kernel.add_node(node, bool(network.nodes[name].drift))
        for ends, link in zip(plan.links, plan.blueprint.links, strict=True):
            if ends not in self._links:
                self._links[ends] = self._kernel.add_link(link, bool(network.links[ends].drift))
        nodes = [self._nodes[name] for name in plan.nodes]
        links = [self._links[ends] for ends in plan.links]
        lanes = _CompiledLanes(self._kernel, plan.blueprint, nodes, links, most_lanes)
        lanes.maker, lanes.key = self, key
        lanes.drifting = [each for each in plan.elements if network.hardware(each).drift]
        return lanes

    def _move_window(self, now_s: float) -> None:
        for user in self._drift_users:
            if isinstance(user, _CompiledLanes):
                user.age_pairs(self._window_end_s)
        self._window, loop = self._steps.window_at(now_s), self._kernel.loop
        loop.step_s, loop.first_step = self._window.step_s, self._window.first_step
        self._window_end_s = self._window.end_s
        self._filled.clear()
        for user in self._drift_users:
            self._fill(user)

    def _fill(self, user: Hashable) -> None:
        network, elements = self._network, self._drift_users[user]
        for element in elements:
            if element in self._filled:
                continue
            drifted = values_at(network, self._seed, element, self._window.times_s)
            if isinstance(element, str):
                values = node_values(network.nodes[element], drifted)
                self._kernel.set_node_values(self._nodes[element], values)
            else:
                values = link_values(network.links[element], drifted)
                self._kernel.set_link_values(self._links[element], values)
        self._filled.update(elements, [user])


class _CompiledLanes(KernelRequest):
    maker: CompiledMaker
    key: _LanesKey
    drifting: list[Element]
    failure: str | None = None

    @property
    def expired(self) -> int:
        return self.state.expired

    @property
    def link_pairs(self) -> int:
        return self.state.heralded

    def resize(self, lanes: int, now_s: float) -> None:
        if self.drifting and bool(lanes) != bool(self.state.lanes):
            if lanes:
                self.maker.follow_drift(self.drifting, now_s, self)
            else:
                self.maker.ignore_drift(self)
        KernelRequest.resize(self, lanes, now_s)

    def close(self, now_s: float) -> None:
        self.resize(0, now_s)
        self.shut()
        self.failure = None
        self.maker.put_away(self)
