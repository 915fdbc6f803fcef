"""A request on one route: it runs as many lanes as the pool grants, and collects their pairs."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np

from netsim.elements import Ends
from netsim.engine.agenda import Task
from netsim.engine.pair_maker import Lanes
from netsim.engine.state import EngineState
from netsim.paths import Plan
from netsim.paths.estimates import too_slow
from netsim.requests import PairBatch

_OVERDUE_WAITS = 100


def overdue_s(plan: Plan, min_fidelity: float | None) -> float:
    """After so long without a pair, a request stops keeping others waiting.

    Only where pairs are lost anyway, or have no partners, is little lost by starting over.
    """
    can_restart = plan.causes_of_loss or min_fidelity or len(plan.links) == 1
    return _OVERDUE_WAITS * plan.forecast.mean_s if can_restart else math.inf


class RouteUse:
    def __init__(
        self,
        state: EngineState,
        owner: Task,
        plan: Plan,
        *,
        most_lanes: int,
        stream: int,
        min_fidelity: float,
        party: object,
        patience_s: float,
        holds: bool,
    ) -> None:
        """It fails once its lanes have run for `patience_s` without a first pair."""
        self._state = state
        self._owner = owner
        self._plan = plan
        self._holds = holds
        self._settings = most_lanes, stream, min_fidelity
        self._booking = state.pool.join(plan, most_lanes, party, partial(state.agenda.mark, owner))
        state.occupancy.add_request(plan, 1)
        self._lanes: Lanes | None = None
        """Opened with the first lane, so that a request in the queue costs little."""
        self._waiting_since_s: list[float] = []
        """For each running lane, in order: from when the latency of one more pair counts."""
        self._held_since_s = self._progress_s = self._give_back_s = math.inf
        self._shut_out_until_s = math.inf
        """When it gives up, if held pairs go on leaving it no memories."""
        self.running = self._lanes_to_spare = 0
        self.patience_s = patience_s
        """What is left of max_wait, apart from the time for which lanes have now been running."""
        self._overdue_s = overdue_s(plan, min_fidelity)

    @property
    def expired(self) -> int:
        return self._lanes.expired if self._lanes else 0

    @property
    def link_pairs(self) -> int:
        return self._lanes.link_pairs if self._lanes else 0

    @property
    def alarm_s(self) -> float:
        """When it must give up or give way, unless a pair comes first."""
        if not self.running:
            return self._shut_out_until_s
        gives_way_s = max(self._progress_s + self._overdue_s, self._give_back_s)
        return min(self._progress_s + self.patience_s, gives_way_s)

    def failure(self, now_s: float) -> str | None:
        if self.running and now_s >= self._progress_s + self.patience_s:
            return too_slow(self._state.network.max_wait_s) + self._plan.causes_of_loss
        if now_s >= self._shut_out_until_s and self._booking.shut_out_at:
            max_wait_s = self._state.network.max_wait_s
            return f"held pairs left it no memories for max_wait ({max_wait_s:g} s); release them"
        return self._lanes.failure if self._lanes else None

    def collect(self, most: int) -> PairBatch | None:
        """The pairs that have arrived. `watch` must follow before the clock moves."""
        if self._lanes is None:
            return None
        times_s, paulis = self._lanes.take()
        count, most = len(times_s), min(most, self.running) if self._holds else most
        if not (count and most):
            return None
        if count > most:
            count, times_s, paulis = most, times_s[:most], paulis[:most]
        starts_s = np.concatenate((self._waiting_since_s, times_s))
        self._waiting_since_s, self._progress_s = starts_s[count:].tolist(), times_s.item(-1)
        self.patience_s = self._state.network.max_wait_s
        if self._progress_s >= self._give_back_s and not self._holds:
            self._lanes_to_spare += count - bisect_left(times_s.data, self._give_back_s)
        return PairBatch(times_s, times_s - starts_s[:count], paulis)

    def hold(self, ends: Ends) -> Callable[[str], None]:
        """Leave a pair that has just come in its memories. Gives what frees one of them again.

        Its lane goes on only if it gets other memories.
        """
        state, now_s = self._state, self._state.env.now
        state.pool.hold(self._booking, ends)
        if self._booking.lanes < self.running:
            self._run(self._waiting_since_s[:-1], now_s)
        state.occupancy.add_memories(dict.fromkeys(ends, 1), 1, now_s)

        def free(name: str) -> None:
            state.occupancy.add_memories({name: 1}, -1, state.env.now)
            state.pool.release(name)

        return free

    def adjust(self, now_s: float, last_pair_s: float) -> None:
        """Give back a lane for each pair just delivered, while that is due, and start new ones."""
        pool, booking = self._state.pool, self._booking
        if not booking.has_asked:
            pool.ask(booking)
        is_overdue = now_s >= self._progress_s + self._overdue_s
        for _ in range(self.running if is_overdue else self._lanes_to_spare):
            if not self.running or now_s < pool.give_back_after(booking, self._held_since_s):
                break
            self._run(self._waiting_since_s[:-1], now_s)
            pool.give_back(booking)
        self._lanes_to_spare = 0
        if self.running < booking.lanes:
            added_s = [now_s] * (booking.lanes - self.running)
            if not self.running:
                self._held_since_s = self._progress_s = now_s
                added_s[0] = last_pair_s
            self._run(self._waiting_since_s + added_s, now_s)
        if self.running or not booking.shut_out_at:
            self._shut_out_until_s = math.inf
        elif self._shut_out_until_s == math.inf:
            self._shut_out_until_s = now_s + self._state.network.max_wait_s

    def watch(self, pairs: int) -> None:
        """Have the maker stop for so many more pairs, or for one after which a lane must go."""
        if self._lanes is not None:
            pool = self._state.pool
            self._give_back_s = pool.give_back_after(self._booking, self._held_since_s)
            self._lanes.call_after(1 if self._holds else pairs, self._give_back_s)

    def close(self, now_s: float) -> None:
        state = self._state
        if self.running:
            self.patience_s -= now_s - self._progress_s
        if self._lanes is not None:
            state.occupancy.add_memories(self._plan.memories, -self.running, now_s)
            self._lanes.close(now_s)
            del state.agenda.owners[self._lanes]
        state.occupancy.add_request(self._plan, -1)
        state.pool.leave(self._booking)

    def _run(self, waiting_since_s: list[float], now_s: float) -> None:
        """Run one lane for each of these times."""
        state = self._state
        if self._lanes is None:
            self._lanes = state.maker.open(self._plan, *self._settings)
            state.agenda.owners[self._lanes] = self._owner
        added = len(waiting_since_s) - self.running
        state.occupancy.add_memories(self._plan.memories, added, now_s)
        self._waiting_since_s, self.running = waiting_since_s, len(waiting_since_s)
        self._lanes.resize(self.running, now_s)
        if not self.running:
            self.patience_s -= now_s - self._progress_s
