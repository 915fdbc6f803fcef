"""Requests that arrive at random."""

import math
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial

import numpy as np
import simpy

from netsim.engine import SimpyEngine
from netsim.errors import NetworkError, require_positive
from netsim.network import Network
from netsim.paths.estimates import Estimate, with_sample
from netsim.randomness import stream
from netsim.requests import MAX_LANES, Delivery, Engine, PairBatch, Request, Transfer

MAX_BACKLOG = 100_000
"""A request that arrives while so many are unfinished is turned away."""
_SAMPLED_REQUESTS = 600
_SAMPLED_PAIRS = 1_000_000
_FEWEST_SAMPLED_PAIRS = 100


class PoissonRequests:
    """Puts copies of `request` to `engine` from now on, at a mean gap of `every_s`.

    The gaps are exponential, and drawn from `generator`. `on_end` is given each delivery.
    The requests are one `flow`, so their backlog holds up nobody else.

    `env` is the SimPy environment on which `engine` runs.
    """

    def __init__(
        self,
        env: simpy.Environment,
        engine: Engine,
        request: Request,
        every_s: float,
        generator: np.random.Generator,
        on_end: Callable[[Delivery], None] | None = None,
    ) -> None:
        require_positive("every_s", every_s)
        self.requests = 0
        self.served = 0
        """Those that got all their pairs."""
        self.failed = 0
        self.turned_away = 0
        self.expired_pairs = 0
        self.paths: tuple[tuple[str, ...], ...] = ()
        """Of the latest request to end on a route."""
        self.last_failure: str | None = None
        self._on_end = on_end
        self._waited_s = 0.0
        self._unfinished: dict[Transfer, None] = {}
        self._is_cancelled = False
        env.process(self._arrive(env, engine, request, every_s, generator))

    @property
    def request_latency_s(self) -> float | None:
        """The mean time from a served request's arrival to its last pair."""
        return self._waited_s / self.served if self.served else None

    def flush(self) -> None:
        """Hand every pair that has arrived by now to the request's `on_pairs`."""
        for transfer in list(self._unfinished):
            transfer.flush()

    def cancel(self) -> None:
        """End the arrivals, and the requests that are unfinished."""
        self._is_cancelled = True
        for transfer in reversed(list(self._unfinished)):
            transfer.cancel()

    def _arrive(
        self,
        env: simpy.Environment,
        engine: Engine,
        request: Request,
        every_s: float,
        generator: np.random.Generator,
    ) -> Generator[simpy.Event, object, None]:
        request = replace(request, flow=request.flow or self)
        while True:
            yield env.timeout(generator.exponential(every_s))
            if self._is_cancelled:
                return
            self.requests += 1
            if len(self._unfinished) >= MAX_BACKLOG:
                self.turned_away += 1
            else:
                key = request.key and (*request.key, self.requests)
                transfer = engine.request(request.with_key(key))
                self._unfinished[transfer] = None
                transfer.on_end(partial(self._count, transfer))

    def _count(self, transfer: Transfer, delivery: Delivery) -> None:
        del self._unfinished[transfer]
        self.expired_pairs += delivery.expired_pairs
        self.paths = delivery.paths or self.paths
        self.last_failure = delivery.reason or self.last_failure
        self.failed += delivery.status == "failed"
        if delivery.status == "delivered":
            self.served += 1
            self._waited_s += delivery.end_s - delivery.requested_s
        if self._on_end is not None:
            self._on_end(delivery)


def estimate_arrivals(
    network: Network, request: Request, every_s: float, during_s: tuple[float, float] | None = None
) -> Estimate:
    """What `PoissonRequests` can expect alone, from a brief run of them.

    Raises NetworkError if they would get no pairs. `during_s` is as in `Network.estimate`.
    """
    endless = network.estimate(
        request.source,
        request.target,
        min(request.lanes or MAX_LANES, request.pairs or MAX_LANES),
        request.path,
        min_fidelity=request.min_fidelity,
        during_s=during_s,
    )
    if not endless.rate_hz:
        return endless
    offered_hz = (request.pairs or 0) / every_s
    if request.deadline_s is None and len(endless.path) == 2 and offered_hz < endless.rate_hz / 2:
        return _at_rate(endless, offered_hz)
    env, batches = simpy.Environment(), list[PairBatch]()
    engine = SimpyEngine(env, replace(network, faults=()), seed=0)
    request = replace(request, on_pairs=batches.append)
    arrivals = PoissonRequests(env, engine, request, every_s, stream(0, "arrivals"))
    # Long enough for many arrivals, and for many pairs where they come more slowly than those.
    sample_s = _SAMPLED_REQUESTS * max(every_s, min(1 / endless.rate_hz, 20 * every_s))
    hops = max(len(endless.path) - 1, len(request.targets))
    affordable_s = _SAMPLED_PAIRS / hops / min(offered_hz, endless.rate_hz)
    if affordable_s < sample_s / 4 or sample_s * endless.rate_hz < _FEWEST_SAMPLED_PAIRS:
        most_hz = network.estimate(request.source, request.target, None, request.path).rate_hz
        in_time = min(
            1.0, endless.rate_hz * (request.deadline_s or math.inf) / offered_hz / every_s
        )
        return _at_rate(endless, min(offered_hz * in_time, most_hz))
    env.run(min(sample_s, affordable_s))
    arrivals.cancel()
    if not batches:
        raise NetworkError(f"none of {arrivals.requests:,} sampled requests got a pair in time")
    paulis = np.concatenate([batch.paulis for batch in batches])
    expected_arrivals = env.now / every_s
    # Where requests are served as they come, the chance in their number is known and taken out.
    luck = arrivals.requests / expected_arrivals if arrivals.served > 0.9 * arrivals.requests else 1
    return with_sample(endless, len(paulis) / env.now / luck, paulis)


def _at_rate(found: Estimate, rate_hz: float) -> Estimate:
    return replace(found, rate_hz=rate_hz, key_rate_hz=found.key_rate_hz * rate_hz / found.rate_hz)
