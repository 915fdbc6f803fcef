"""A request under a policy: it holds no memories, and only waits for what it is given."""

import math
from collections.abc import Callable

import numpy as np

from netsim.elements import Ends
from netsim.engine.agenda import Task
from netsim.engine.policy_maker import PolicyMaker
from netsim.engine.state import EngineState
from netsim.paths import Plan
from netsim.policies.handles import PolicyRequest
from netsim.protocols import MAX_LINK_PAIRS
from netsim.requests import PairBatch, Request


class PolicyUse:
    """A request that waits for a policy. It is to its transfer what a `RouteUse` is otherwise."""

    running = 1

    def __init__(
        self,
        state: EngineState,
        owner: Task,
        plan: Plan,
        request: Request,
        *,
        pairs: int | None,
        deadline_s: float,
        last_pair_s: float,
        patience_s: float,
    ) -> None:
        assert isinstance(state.maker, PolicyMaker)
        self._state, self._maker, self._plan = state, state.maker, plan
        self._last_pair_s, self._progress_s = last_pair_s, float(state.env.now)
        self.patience_s = patience_s
        self._held: list[int] = []
        self._maker.catch_up(self._progress_s)
        self.handle = PolicyRequest(
            self._maker.kernel,
            request,
            plan.paths_from(request.source),
            pairs=pairs,
            now_s=self._progress_s,
            deadline_s=deadline_s,
        )
        self.handle.demand.backlog = self._maker.backlog_of(request)
        self.handle.demand.since_s = last_pair_s
        self._maker.waiting[self.handle] = request
        state.agenda.owners[self.handle] = owner
        state.occupancy.add_request(plan, 1)

    @property
    def expired(self) -> int:
        return self.handle.state.expired

    @property
    def link_pairs(self) -> int:
        return self.handle.state.heralded

    @property
    def alarm_s(self) -> float:
        return self._progress_s + self.patience_s

    def failure(self, now_s: float) -> str | None:
        name = self._maker.policy.name
        if self.handle.is_given_up:
            effort = f"{MAX_LINK_PAIRS:,} link pairs and timed calls"
            return f"the policy {name} delivered nothing in {effort}"
        if now_s >= self.alarm_s:
            max_wait_s = self._state.network.max_wait_s
            return f"the policy {name} gave it no pair within max_wait ({max_wait_s:g} s)"
        return None

    def collect(self, most: int) -> PairBatch | None:
        times_s, paulis = self.handle.take()
        if not len(times_s):
            return None
        self._held = self.handle.take_held()
        latencies_s = np.diff(times_s, prepend=self._last_pair_s)
        self._last_pair_s = self._progress_s = float(times_s[-1])
        self.patience_s = self._state.network.max_wait_s
        return PairBatch(times_s, latencies_s, paulis)

    def hold(self, ends: Ends) -> Callable[[str], None]:
        """Leave a pair that has just come in its memories. Gives what each end calls when reset."""
        state, slots = self._state, [self._held.pop()]

        def free(name: str) -> None:
            if slots:  # The kernel times both resets, so the quicker end frees the pair.
                now_s = state.env.now
                self._maker.release(
                    slots.pop(), now_s - state.network.nodes[name].reset_time_s, now_s
                )

        return free

    def adjust(self, now_s: float, last_pair_s: float) -> None:
        """It holds no memories."""

    def watch(self, pairs: int) -> None:
        self.handle.call_after(1 if self.handle.demand.holds else pairs, math.inf)

    def set_priority(self, priority: float) -> None:
        if priority != self.handle.demand.priority:
            self.handle.demand.priority = priority
            self._maker.kernel.prompt(self._state.env.now)

    def close(self, now_s: float) -> None:
        self.patience_s -= now_s - self._progress_s
        self.handle.withdraw(now_s)
        del self._maker.waiting[self.handle], self._state.agenda.owners[self.handle]
        self._state.occupancy.add_request(self._plan, -1)
