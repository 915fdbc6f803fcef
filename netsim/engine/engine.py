"""The engine that users hold."""

import math
from collections.abc import Generator, Hashable

import simpy

from netsim.elements import element_name
from netsim.engine.agenda import Agenda
from netsim.engine.backlog import Backlog
from netsim.engine.clock import timeout_until
from netsim.engine.memories import MemoryPool
from netsim.engine.outages import Outages
from netsim.engine.pair_maker import PairMaker
from netsim.engine.state import EngineState
from netsim.engine.transfer import SimpyTransfer
from netsim.errors import NetworkError
from netsim.network import Fault, Network
from netsim.randomness import checked_seed
from netsim.requests import Log, LogEntry, NetworkUsage, Request, Transfer


class SimpyEngine:
    """Serves requests for pairs on `network`, on the clock of `env`.

    All its randomness comes from `seed`. `log` hears of outages, reroutes and pairs. Without a
    `maker`, the compiled kernel makes the pairs.

    Example:
        >>> import simpy
        >>> from netsim import Network, Request, SimpyEngine
        >>> from netsim.topology import chain
        >>> env = simpy.Environment()
        >>> engine = SimpyEngine(env, Network.from_graph(chain(3, length_m=20e3)), seed=1)
        >>> transfer = engine.request(Request(source="n0", target="n2", pairs=1000, lanes=2))
        >>> delivery = env.run(transfer.process)
        >>> delivery.status, delivery.paulis.shape
        ('delivered', (1000, 4))
    """

    def __init__(
        self,
        env: simpy.Environment,
        network: Network,
        seed: int,
        log: Log | None = None,
        maker: PairMaker | None = None,
    ) -> None:
        seed = checked_seed(seed)
        self._transfer_kind, self._under_policy = SimpyTransfer, None
        if network.policy:
            from netsim.engine.policy_maker import PolicyMaker  # loads numba
            from netsim.engine.policy_transfer import PolicyTransfer

            if maker is not None:
                raise NetworkError("a policy runs only on this simulator's own kernel")
            maker = self._under_policy = PolicyMaker(network, network.policy, seed, env.now)
            self._transfer_kind = PolicyTransfer
        elif maker is None:
            from netsim.engine.compiled import CompiledMaker  # loads numba

            maker = CompiledMaker(network, seed)
        self._state = EngineState(
            env=env,
            network=network,
            seed=seed,
            maker=maker,
            agenda=Agenda(env, maker),
            pool=MemoryPool(network),
            outages=Outages(network, seed),
            log=log,
        )
        self._unkeyed_requests = 0
        self._backlogs: dict[Hashable, Backlog] = {}
        if log is not None:
            for fault in network.faults:
                env.process(_announce(env, fault, log))

    def request(self, request: Request) -> Transfer:
        """Start on a request now. Whatever goes wrong is the reason in its delivery."""
        self._state.agenda.refuse_if_ahead()
        self._unkeyed_requests += not request.key
        state, key = self._state, request.key or (self._unkeyed_requests,)
        backlog = self._backlogs.get(request.flow) or Backlog(state.agenda, state.pool)
        if request.flow is not None:
            self._backlogs[request.flow] = backlog
        return self._transfer_kind(state, request, key, backlog)

    def memories_in_use(self, node: str) -> int:
        """Those that running lanes, or under a policy the links, hold at the node of this name."""
        if self._under_policy:
            return self._under_policy.memories_in_use(self._state.env.now)[node][0]
        return self._state.occupancy.memories(node)

    def usage(self) -> NetworkUsage:
        """What the links and nodes have done by now."""
        self._state.agenda.refuse_if_ahead()
        maker, now_s = self._state.maker, self._state.env.now
        memory_seconds = self._state.occupancy.memory_seconds(now_s)
        if self._under_policy:
            in_use = self._under_policy.memories_in_use(now_s)
            memory_seconds = {name: seconds for name, (_, seconds) in in_use.items()}
        return NetworkUsage(maker.link_work(now_s), memory_seconds, maker.expired_at())

    def close(self) -> None:
        self._state.maker.close()


def _announce(
    env: simpy.Environment, fault: Fault, log: Log
) -> Generator[simpy.Event, object, None]:
    what = "node" if isinstance(fault.element, str) else "link"
    for time_s, change in ((fault.at_s, "down"), (fault.end_s, "up")):
        if time_s < math.inf:
            yield timeout_until(env, time_s)
            log.event(LogEntry(time_s, f"{what}_{change}", element_name(fault.element)))
