"""The values that drift on a node or a link, and the steps of time for which each is held."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netsim.drift import Drifting, Recalibration
from netsim.drift.kinds import changing_ages_s
from netsim.elements import Element
from netsim.hardware import Link
from netsim.network import Network

_STEPS_PER_RECALIBRATION = 100
_PAST_ROUNDING = 1 + 1e-14
_OF_SUCCESS = {"success_probability", "efficiency", "bsm_success", "attenuation", "loss"}


def drifting_values(network: Network, seed: int, element: Element) -> dict[str, Drifting]:
    """Each value that drifts on a node or a link, by its name."""
    hardware = network.hardware(element)
    names = (element,) if isinstance(element, str) else element
    return {name: hardware.drifting(name, seed, names) for name in hardware.drift}


def values_at(
    network: Network, seed: int, element: Element, times_s: NDArray[np.float64]
) -> dict[str, NDArray[np.float64]]:
    values = drifting_values(network, seed, element)
    return {name: value.values_at(times_s) for name, value in values.items()}


def dead_from_s(network: Network, link: Link) -> float:
    """When drift comes to rest where an attempt practically never succeeds. Infinite if never."""
    if not link.drift:
        return math.inf
    ends_s = {name: changing_ages_s(link.drift[name])[1] for name in _OF_SUCCESS & set(link.drift)}
    resting = {name: end_s for name, end_s in ends_s.items() if end_s < math.inf}
    if link.recalibration or not resting:
        return math.inf
    rest_s = max(resting.values())
    final = {name: link.drifting(name).value_at(rest_s) for name in resting}
    return rest_s if link.attempt_s > link.success_under(final) * network.max_wait_s else math.inf


class DriftWindow(NamedTuple):
    """Consecutive steps of one length, numbered from time zero."""

    step_s: float
    first_step: int
    steps: int
    settled_s: float = 0.0
    """By when the faster drifts had come to rest. A long step may begin before that."""

    @property
    def end_s(self) -> float:
        return (self.first_step + self.steps) * self.step_s

    @property
    def times_s(self) -> NDArray[np.float64]:
        """When each step's values are taken: at its middle."""
        middles = self.first_step + np.arange(self.steps) + 0.5
        length_s = self.step_s if self.step_s < math.inf else 0.0
        return np.maximum(middles * length_s, self.settled_s)


class _Pace(NamedTuple):
    """The step that one drift needs, and between which times since a reset it needs it."""

    step_s: float
    start_s: float
    end_s: float
    recalibration: Recalibration | None

    def rest_s(self, time_s: float) -> tuple[float, float]:
        """From when to when the value stays as it is now. If it is changing, that is no time."""
        reset_s, next_reset_s = 0.0, math.inf
        if recalibration := self.recalibration:
            reset_s = float(recalibration.last_reset(np.array(time_s)))
            next_reset_s = (reset_s or recalibration.duration_s) + recalibration.every_s
        if time_s >= reset_s + self.end_s:
            return reset_s + self.end_s, next_reset_s
        return reset_s, min(max(reset_s + self.start_s, time_s), next_reset_s)

    def steps_in(self, duration_s: float, window_steps: int) -> float:
        every_s = self.recalibration.every_s if self.recalibration else math.inf
        needed_s = min(self.end_s, duration_s) - min(self.start_s, duration_s)
        each = needed_s / self.step_s + 2 * window_steps
        return min(duration_s / self.step_s, (1 + duration_s // every_s) * each)


class DriftSteps:
    """Cuts time into steps that are as fine as the fastest drift that is changing then.

    They depend on the time alone, so that other traffic changes no pair.
    """

    def __init__(self, network: Network, window_steps: int = 1) -> None:
        self._window_steps = window_steps
        paces: dict[_Pace, None] = {}
        for hardware in map(network.hardware, network.drifting):
            recalibration = hardware.recalibration
            most_s = recalibration.every_s / _STEPS_PER_RECALIBRATION if recalibration else math.inf
            for drift in hardware.drift.values():
                step_s = network.drift_step_s or min(drift.resolution_s, most_s)
                paces[_Pace(step_s, *changing_ages_s(drift), recalibration)] = None
        self._paces = sorted(paces, key=lambda pace: pace.step_s)

    def window_at(self, time_s: float) -> DriftWindow:
        time_s, steps = time_s * _PAST_ROUNDING, self._window_steps
        window, settled_s, waking_s = DriftWindow(math.inf, 0, steps), 0.0, math.inf
        for pace in self._paces:
            length_s = steps * pace.step_s
            number = math.floor(time_s / length_s)
            from_s, until_s = pace.rest_s(number * length_s)
            if until_s < (number + 1) * length_s:
                window = DriftWindow(pace.step_s, number * steps, steps)
                break
            settled_s = max(settled_s, from_s + pace.step_s / 2)
            if until_s < math.inf:
                waking_s = min(waking_s, max(until_s // length_s, number + 1) * length_s)
        if waking_s < window.end_s:  # Shorter steps end it just where a faster drift takes over.
            count = max(math.ceil(waking_s / window.step_s), steps)
            window = DriftWindow(waking_s / count, count - steps, steps)
        return window._replace(settled_s=settled_s)

    def count(self, duration_s: float) -> tuple[float, float]:
        """About how many steps the most demanding drift takes in this time, and their length."""
        counts = ((p.steps_in(duration_s, self._window_steps), p.step_s) for p in self._paces)
        return max(counts, default=(0.0, math.inf))
