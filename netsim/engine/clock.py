"""How an engine keeps in step with SimPy's clock."""

import math
from typing import ClassVar, Protocol
from weakref import WeakKeyDictionary, ref

import simpy
from simpy.events import NORMAL, EventPriority

_LAST = EventPriority(NORMAL + 1)


def _delay_s(now_s: float, time_s: float) -> float:
    """One that never ends before the time, as `time_s − now_s` may by rounding."""
    delay_s = time_s - now_s if time_s > now_s else 0.0
    return math.nextafter(delay_s, math.inf) if now_s + delay_s < time_s else delay_s


def timeout_until(env: simpy.Environment, time_s: float) -> simpy.Timeout:
    return env.timeout(_delay_s(env.now, time_s))


class Follower(Protocol):
    def attend(self, now_s: float) -> None:
        """Do what is due by now."""

    def advance(self, now_s: float, until_s: float) -> float | None:
        """Run on, at most until then. Gives when to attend next, or None if it is idle."""


class Clock:
    """Once SimPy has nothing more to do at an instant, runs the engine up to SimPy's next event.

    Nothing can ask the engine for anything in between, so it never has to take a step back.
    """

    _of: ClassVar["WeakKeyDictionary[simpy.Environment, ref[Clock]]"] = WeakKeyDictionary()

    def __init__(self, env: simpy.Environment) -> None:
        self._env = env
        self._followers: dict[Follower, None] = {}
        self._event, self._is_ticking = simpy.Environment().event().succeed(), False
        """An event that has succeeded elsewhere, and so can be scheduled here again and again."""

    @classmethod
    def of(cls, env: simpy.Environment) -> "Clock":
        """Engines on one environment share a clock, or each would wait for the other's tick."""
        clock = (env in cls._of and cls._of[env]()) or cls(env)
        cls._of[env] = ref(clock)
        return clock

    def wake(self, follower: Follower) -> None:
        self._followers[follower] = None
        if not self._is_ticking:
            self._tick_after(0.0)

    def _tick_after(self, delay_s: float) -> None:
        """It comes after all else of its instant."""
        self._is_ticking, self._event.callbacks = True, [self._tick]
        self._env.schedule(self._event, _LAST, delay_s)

    def _tick(self, _: simpy.Event) -> None:
        followers = self._followers
        now_s = next_s = float(self._env.now)
        try:
            for follower in [*followers]:
                follower.attend(now_s)
            next_s = self._env.peek()
            if next_s > now_s:
                for follower in [*followers]:
                    if (reached_s := follower.advance(now_s, next_s)) is None:
                        del followers[follower]
                    else:
                        next_s = reached_s
        finally:  # A user's `on_pairs` may raise, and the user may then run on.
            self._is_ticking = False
            if followers and next_s < math.inf:
                self._tick_after(_delay_s(now_s, next_s))
