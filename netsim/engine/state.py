"""What the requests of one engine share."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import simpy

from netsim.elements import Element
from netsim.engine.agenda import Agenda
from netsim.engine.memories import MemoryPool
from netsim.engine.outages import Outages
from netsim.engine.pair_maker import PairMaker
from netsim.network import Network
from netsim.paths import Plan
from netsim.requests import Log

_UNUSED = 0, 0.0, 0.0


class Occupancy:
    """The requests on each node and link, and the memories of their lanes and held pairs."""

    def __init__(self) -> None:
        self.requests: defaultdict[Element, int] = defaultdict(int)
        self._nodes: dict[str, tuple[int, float, float]] = {}
        """The memories that each holds, its memory-seconds up to a time, and that time."""

    def add_request(self, plan: Plan, change: int) -> None:
        requests = self.requests
        for element in plan.elements:
            requests[element] += change

    def add_memories(self, memories: Mapping[str, int], times: int, now_s: float) -> None:
        nodes = self._nodes
        for name, count in memories.items():
            held, total, since_s = nodes.get(name, _UNUSED)
            nodes[name] = held + times * count, total + held * (now_s - since_s), now_s

    def memories(self, name: str) -> int:
        return self._nodes.get(name, _UNUSED)[0]

    def memory_seconds(self, now_s: float) -> dict[str, float]:
        return {
            name: total + held * (now_s - since_s)
            for name, (held, total, since_s) in self._nodes.items()
        }


@dataclass(frozen=True, kw_only=True)
class EngineState:
    env: simpy.Environment
    network: Network
    seed: int
    maker: PairMaker
    agenda: Agenda
    pool: MemoryPool
    outages: Outages
    log: Log | None
    occupancy: Occupancy = field(default_factory=Occupancy)
