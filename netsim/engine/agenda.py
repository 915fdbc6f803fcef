"""When each request of an engine needs attention. In between, the maker of pairs runs on."""

import heapq
import math
from collections import OrderedDict
from itertools import count
from typing import Any, Protocol

import simpy

from netsim.engine.clock import Clock
from netsim.engine.pair_maker import PairMaker


class Task(Protocol):
    def attend(self, now_s: float) -> None:
        """Catch up with the clock."""


class Agenda:
    """Which requests need attention now, and which at a later time. It drives the maker."""

    def __init__(self, env: simpy.Environment, maker: PairMaker) -> None:
        self._env = env
        self._maker = maker
        self._clock = Clock.of(env)
        self._due: OrderedDict[Task, None] = OrderedDict()
        self._due_from_s = -math.inf
        self._is_awake = False
        self._alarms: list[list[Any]] = []
        """A heap of each alarm's time, number and task, which is None once it is cleared."""
        self._alarm_of: dict[Task, list[Any]] = {}
        self._numbers = count()
        self.owners: dict[object, Task] = {}
        """Whose each of the maker's callers is."""

    def refuse_if_ahead(self) -> None:
        """Callers must find the engine at the clock's time, since it cannot take a step back."""
        if self._env.now < self._due_from_s:
            raise RuntimeError(
                f"the clock is at {self._env.now:g} s, but this engine has run ahead to "
                f"{self._due_from_s:g} s. Call it from a process or after env.run, not after "
                "env.step, and let no other engine on the environment prompt the call"
            )

    def mark(self, task: Task) -> None:
        """Attend to it at this instant."""
        self._due[task] = None
        if not self._is_awake:
            self._is_awake = True
            self._clock.wake(self)

    def take_if_alone(self, task: Task) -> bool:
        """For a task under way. True if no other is due, and it then need not be attended again."""
        if len(self._due) > (task in self._due):
            return False
        self._due.clear()
        return True

    def set_alarm(self, task: Task, time_s: float) -> None:
        """Attend to it by then. An earlier alarm stays."""
        if time_s < self._alarm_of.get(task, (math.inf,))[0]:
            self.clear_alarm(task)
            alarm = self._alarm_of[task] = [time_s, next(self._numbers), task]
            heapq.heappush(self._alarms, alarm)

    def clear_alarm(self, task: Task) -> None:
        if alarm := self._alarm_of.pop(task, None):
            alarm[2] = None
            if len(self._alarms) > 4 * len(self._alarm_of) + 64:
                self._alarms = sorted(self._alarm_of.values())

    def attend(self, now_s: float) -> None:
        if now_s < self._due_from_s:
            return
        due = self._due
        while self._alarms and self._alarms[0][0] <= now_s:
            if task := heapq.heappop(self._alarms)[2]:
                del self._alarm_of[task]
                due[task] = None
        while due:
            due.popitem(last=False)[0].attend(now_s)

    def advance(self, now_s: float, until_s: float) -> float | None:
        if now_s < self._due_from_s:  # Another engine on the clock is behind this one.
            return min(until_s, self._due_from_s)
        self._is_awake = False
        if not (self.owners or self._alarm_of or self._due):
            return None
        alarms = self._alarms
        while alarms and not alarms[0][2]:
            heapq.heappop(alarms)
        if self._due:
            until_s = now_s
        elif alarms and alarms[0][0] < until_s:
            until_s = alarms[0][0]
        reached_s, callers = self._maker.advance(now_s, until_s)
        for lanes in callers:
            self._due[self.owners[lanes]] = None
        self._is_awake = reached_s < math.inf
        self._due_from_s = reached_s if self._is_awake else -math.inf
        return reached_s
