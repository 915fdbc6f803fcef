"""The life of one request: find a route, collect pairs on it, and start over after an outage."""

import math
import sys
from collections import Counter, deque
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import simpy

from netsim.arrays import Floats
from netsim.engine.backlog import Backlog
from netsim.engine.held import Handover, HeldPair
from netsim.engine.route_use import RouteUse
from netsim.engine.routes import OutagesMet, RouteChoice, choose_route
from netsim.engine.state import EngineState
from netsim.errors import NetworkError
from netsim.paths import Plan
from netsim.paths.routing import Load
from netsim.randomness import StreamKey, stream_start
from netsim.requests import MAX_LANES, Delivery, LogEntry, PairBatch, Request

if TYPE_CHECKING:
    from netsim.engine.policy_use import PolicyUse

MAX_FRUITLESS_ROUTES = 10_000
_UNROUTED = RouteChoice(None, -math.inf, None)


class SimpyTransfer:
    """All that changes a request happens in `attend` or `cancel`, and users' code runs after."""

    def __init__(
        self, state: EngineState, request: Request, key: StreamKey, backlog: Backlog
    ) -> None:
        self._state = state
        self._env = state.env
        self._request = request
        self._key = key
        self._backlog = backlog
        self._patience_s = state.network.max_wait_s
        self._requested_s = self._last_pair_s = float(self._env.now)
        self._deadline_s = self._requested_s + (request.deadline_s or math.inf)
        self._start_s: float | None = None
        self._paths: tuple[tuple[str, ...], ...] = ()
        self._route = _UNROUTED
        self._outages_met = OutagesMet(state.outages)
        self._use: RouteUse | PolicyUse | None = None
        self._routes = self._routes_at_last_pair = self._expired = 0
        self._link_pairs_of_left_routes = self._link_pairs_told = 0
        self._missing = sys.maxsize if request.pairs is None else request.pairs
        self._paulis: list[Floats] = []
        self._to_hand_over: deque[PairBatch] = deque()
        self._held = Handover(self._env) if request.hold else None
        self._ended: simpy.Event | None = None
        self._end_callbacks: list[Callable[[Delivery], None]] = []
        self.delivery: Delivery | None = None
        state.agenda.mark(self)
        backlog.join(self)

    @cached_property
    def process(self) -> simpy.Process:
        return self._env.process(self._await_end())

    def on_end(self, callback: Callable[[Delivery], None]) -> None:
        self._end_callbacks.append(callback)
        if self.delivery is not None:
            self._hand_over()

    def next_pair(self) -> simpy.Event:
        if self._held is None:
            raise NetworkError("only a request with hold=True gives its pairs one by one")
        return self._held.ask()

    def flush(self) -> None:
        if self.delivery is None:
            self._state.agenda.refuse_if_ahead()
        self._collect()
        if self._use is not None:
            self._use.watch(self._missing)
        self._hand_over()

    def set_priority(self, priority: float) -> None:
        self._request = replace(self._request, priority=priority)

    def cancel(self) -> None:
        if self.delivery is None:
            self._state.agenda.refuse_if_ahead()
            self._collect()
            self._end("cancelled" if self._missing else "delivered")
            self._hand_over()

    def attend(self, now_s: float) -> None:
        """Catch up with the clock."""
        if self.delivery is not None:
            return
        agenda = self._state.agenda
        self._collect()
        if not self._missing:
            self._end("delivered")
        elif reason := self._reason_to_give_up(now_s):
            self._end("failed", reason)
        elif now_s < self._route.until_s:
            self._go_on(now_s)
        elif self._backlog.holds_back(self):
            agenda.set_alarm(self, self._deadline_s)
        else:
            is_first = self._route is _UNROUTED
            self._steer(now_s)
            # Requests of the same instant all count in the shares before any takes memories.
            if is_first and self._use and agenda.take_if_alone(self):
                self._go_on(now_s)
            else:
                agenda.mark(self)
        self._hand_over()

    def _await_end(self) -> Generator[simpy.Event, object, Delivery | None]:
        if self.delivery is None:
            self._ended = self._env.event()
            yield self._ended
        return self.delivery

    def _go_on(self, now_s: float) -> None:
        alarm_s = min(self._route.until_s, self._deadline_s)
        if (use := self._use) is not None:
            use.adjust(now_s, self._last_pair_s)
            if reason := use.failure(now_s):
                self._end("failed", reason)
                return
            use.watch(self._missing)
            alarm_s = min(alarm_s, use.alarm_s)
            if self._start_s is None and use.running:
                self._start_s = now_s
            if alarm_s > now_s:  # It has already answered the news of its own new lanes.
                self._state.agenda.take_if_alone(self)
        self._state.agenda.set_alarm(self, alarm_s)

    def _reason_to_give_up(self, now_s: float) -> str | None:
        if now_s >= self._deadline_s:
            return f"it missed its deadline of {self._request.deadline_s:g} s"
        if self._routes - self._routes_at_last_pair > MAX_FRUITLESS_ROUTES:
            return f"{MAX_FRUITLESS_ROUTES:,} outages in a row left no time for a pair"
        return self._use.failure(now_s) if self._use else None

    def _steer(self, now_s: float) -> None:
        """Take the best route that is up. Leaving a route loses the pairs in progress on it."""
        state, request, before = self._state, self._request, self._route
        router, occupancy = state.network.router, state.occupancy
        load: Load = occupancy.requests
        if before.plan and router.weighs_load:
            load = Counter(load) - Counter(before.plan.elements)
        try:
            self._route = route = choose_route(router, self._outages_met, load, request, now_s)
            has_floor = request.min_fidelity and not state.network.policy  # A policy may purify.
            if has_floor and before is _UNROUTED and route.plan and not route.obstacles:
                router.planner.refuse_floor(route.plan, request.min_fidelity or 0.0)
        except NetworkError as error:
            self._end("failed", str(error))
            return
        if route.plan is None:
            self._leave_route()
            patience_s = math.inf if request.pairs is None else state.network.max_wait_s
            if route.until_s >= self._last_pair_s + patience_s:
                beyond = "" if route.until_s == math.inf else f" within max_wait ({patience_s:g} s)"
                self._end("failed", f"there is no usable path{beyond}: {route.obstacles}")
            elif before is _UNROUTED or before.plan is not None:
                self._log("blocked", route.obstacles)
        elif before.plan is None or route.plan.paths != before.plan.paths:
            self._leave_route()
            self._take_route(route.plan)
            if route.obstacles or before is not _UNROUTED:
                kind = "resumed" if before.plan is None and before is not _UNROUTED else "rerouted"
                cause = f" ({route.obstacles})" if route.obstacles else ""
                self._log(kind, "; ".join(", ".join(path) for path in self._paths) + cause)

    def _take_route(self, plan: Plan) -> None:
        self._paths = plan.paths_from(self._request.source)
        self._routes += 1
        self._use = self._use_of(plan)
        self._backlog.follow(plan)

    def _use_of(self, plan: Plan) -> "RouteUse | PolicyUse":
        request, ends = self._request, (plan.path[0], plan.path[-1])
        return RouteUse(
            self._state,
            self,
            plan,
            most_lanes=min(request.lanes or MAX_LANES, plan.most_lanes, self._missing),
            stream=stream_start(self._state.seed, *self._key, *ends, self._routes),
            min_fidelity=request.min_fidelity or 0.0,
            party=self._backlog,
            patience_s=self._patience_s,
            holds=request.hold,
        )

    def _leave_route(self) -> None:
        if self._use is not None:
            self._expired += self._use.expired
            self._link_pairs_of_left_routes += self._use.link_pairs
            self._use.close(self._env.now)
            self._patience_s, self._use = self._use.patience_s, None

    def _collect(self) -> None:
        if self._use is None or (batch := self._use.collect(self._missing)) is None:
            return
        self._last_pair_s = batch.times_s.item(-1)
        self._routes_at_last_pair = self._routes
        if self._request.pairs is not None:
            self._missing -= len(batch.paulis)
            self._paulis.append(batch.paulis)
        self._to_hand_over.append(batch)
        if self._held is not None:
            ends = self._request.source, self._request.targets[0]
            for paulis in batch.paulis.tolist():
                self._held.add(HeldPair(self._state, ends, paulis, self._use.hold(ends)))

    def _hand_over(self) -> None:
        if self._request.on_link_pairs is not None:
            made = self._link_pairs_of_left_routes + (self._use.link_pairs if self._use else 0)
            if new := made - self._link_pairs_told:
                self._link_pairs_told = made
                self._request.on_link_pairs(new)
        while self._to_hand_over:
            batch = self._to_hand_over.popleft()
            if self._state.log is not None:
                self._state.log.pairs(self._request.subject, batch)
            if self._request.on_pairs is not None:
                self._request.on_pairs(batch)
        while self.delivery is not None and self._end_callbacks:
            self._end_callbacks.pop(0)(self.delivery)

    def _end(
        self, status: Literal["delivered", "cancelled", "failed"], reason: str | None = None
    ) -> None:
        self._leave_route()
        self._state.agenda.clear_alarm(self)
        self._backlog.leave(self)
        if not self._paulis:
            members = len(self._request.targets)
            self._paulis.append(np.empty((0, members, 4) if members > 1 else (0, 4)))
        self.delivery = Delivery(
            status=status,
            reason=reason,
            requested_s=self._requested_s,
            start_s=self._start_s,
            end_s=float(self._env.now),
            paths=self._paths,
            paulis=np.concatenate(self._paulis),
            expired_pairs=self._expired,
        )
        self._paulis = []
        if self._held is not None:
            self._held.end()
        if self._ended is not None:
            self._ended.succeed()
        if status == "failed":
            self._log("failed", reason)

    def _log(self, kind: str, detail: str | None) -> None:
        if self._state.log is not None:
            self._state.log.event(LogEntry(self._env.now, kind, self._request.subject, detail))
