"""One steady value to plan with, in place of each value that drifts.

Random drift scales the nominal value, which is its mean. A trace or a ramp takes its place.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from netsim.arrays import Floats
from netsim.drift import Cycle, Drift, Ramp, Trace
from netsim.hardware import Link, Node
from netsim.heralding import FAINT

SteadyValues = Callable[[Node | Link], dict[str, float]]
_LOWER_IS_BETTER = ("depolarizing", "attenuation", "loss", "dark_counts", "flight_time")
_MOST_SAMPLES = 100_000


def typical(hardware: Node | Link) -> dict[str, float]:
    """The nominal value, or the mean of a trace."""
    return {
        name: _trace_mean(drift, _decibels_per_decade(hardware, name))
        for name, drift in hardware.drift.items()
        if isinstance(drift, Trace)
    }


def at_best(hardware: Node | Link) -> dict[str, float]:
    """The most favourable value of each trace and ramp."""
    values = {}
    for name, drift in hardware.drift.items():
        best = np.min if name in _LOWER_IS_BETTER else np.max
        if isinstance(drift, Trace):
            values[name] = float(best(drift.points))
        elif isinstance(drift, Ramp):
            values[name] = float(best([hardware.nominal[name], drift.to]))
    return values


def between(start_s: float, end_s: float) -> SteadyValues:
    """The mean over this time of each drift that is known beforehand."""

    def means(hardware: Node | Link) -> dict[str, float]:
        known = {k: v for k, v in hardware.drift.items() if isinstance(v, Trace | Ramp | Cycle)}
        values = {}
        for name, drift in known.items():
            samples = hardware.drifting(name).values_at(times_s(drift))
            values[name] = _mean(samples, np.mean, _decibels_per_decade(hardware, name))
        if "flight_time" in known:
            finest = min(known.values(), key=lambda drift: drift.resolution_s)
            values["flight_time"] = _flight_time_of_mean_rate(hardware, known, times_s(finest))
        return values

    def times_s(drift: Drift) -> Floats:
        count = int(min((end_s - start_s) / drift.resolution_s, _MOST_SAMPLES)) + 1
        return start_s + (np.arange(count) + 0.5) * (end_s - start_s) / count

    return means


def _flight_time_of_mean_rate(link: Node | Link, names: Iterable[str], times_s: Floats) -> float:
    """A satellite is nearest when its loss is least, so the plain mean would be too long."""
    assert isinstance(link, Link)
    drifted = {name: link.drifting(name).values_at(times_s) for name in names}
    pairs_hz = link.success_under(drifted) / link.times_under(drifted)[0] + FAINT
    weights = np.broadcast_to(pairs_hz, times_s.shape)
    return float(np.average(drifted["flight_time"], weights=weights))


def _decibels_per_decade(hardware: Node | Link, name: str) -> float | None:
    """For a loss, how much of it makes a link ten times slower."""
    if name != "loss" or isinstance(hardware, Node):
        return None
    return 10.0 if hardware.heralding == "double_click" else 20.0


def _mean(values: Floats, average: Callable[[Floats], Any], decade_db: float | None) -> float:
    """The mean of losses is the loss that gives their mean rate."""
    if decade_db is None:
        return float(average(values))
    least = values.min()
    return float(least - decade_db * np.log10(average(10 ** ((least - values) / decade_db))))


@lru_cache(maxsize=256)
def _trace_mean(trace: Trace, decade_db: float | None) -> float:
    times_s = trace.times_s
    return _mean(trace.points, lambda y: np.trapezoid(y, times_s) / np.ptp(times_s), decade_db)
