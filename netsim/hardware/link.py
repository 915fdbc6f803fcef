"""The hardware of one link. Each field is a key of scenarios too."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field

from netsim import heralding
from netsim.drift import Drift, Quantity, Recalibration
from netsim.errors import NetworkError, require_within
from netsim.hardware.common import MAX_TIME_S, MIN_TIME_S, Delay, Failures, Hardware
from netsim.heralding import Arms, Heralds, Numbers
from netsim.parameters import NonNegative, Positive, Probability, check_fields
from netsim.physics import Paulis

LIGHT_SPEED_M_PER_S = 2e8
"""In fibre."""
SOURCE_FREQUENCY_HZ = 1e6
"""Of a link that gives neither its source's frequency nor the time of an attempt."""

LINK_DRIFTS = {
    "depolarizing": Quantity(),
    "fidelity": Quantity(low=0.25, is_fidelity=True),
    "success_probability": Quantity(),
    "efficiency": Quantity(),
    "bsm_success": Quantity(),
    "attenuation": Quantity(high=math.inf),
    "loss": Quantity(high=math.inf),
    "dark_counts": Quantity(high=0.5),
    "flight_time": Quantity(high=MAX_TIME_S),
}

Drifted = Mapping[str, Numbers]
"""The present values of whatever drifts, by those keys: floats, or arrays over time."""
PauliErrors = Annotated[tuple[Probability, ...], Field(min_length=4, max_length=4)]
_Bright = Annotated[float, Field(gt=0, le=0.5)]
_BY_END = Field(min_length=2, max_length=2)

HERALDING_OF = {
    "bsm_success": "double_click",
    "bright_state_population": "single_click",
    "phase_noise": "single_click",
}
"""The parameters that only one kind of heralding has."""
DERIVED_FROM = {
    "success_probability": (
        "attenuation_db_per_km",
        "loss_db",
        "efficiency",
        "bsm_success",
        "dark_counts",
    ),
    "loss_db": ("attenuation_db_per_km",),
    "attempt_time_s": ("heralding_delays",),
}
"""The parameters that a value is worked out from, unless it is given."""
SET_BY_END = ("efficiency", "bright_state_population")
SAME_DRIFTS = (("depolarizing", "fidelity"), ("attenuation", "loss"))


@dataclass(frozen=True, kw_only=True)
class Link(Hardware):
    """A fibre, or a beam through free space, that makes heralded pairs between two nodes.

    The arguments are the keys of a scenario's `link`, with their unit added to the name.

    Example:
        >>> from netsim import Link
        >>> link = Link(length_m=100e3, efficiency=0.1)
        >>> print(f"{link.success:.0e} every {link.attempt_s} s")
        5e-05 every 0.0005 s
    """

    QUANTITIES = LINK_DRIFTS

    length_m: Annotated[float, Field(ge=0, le=1e12)]
    """The fibre's length."""
    paulis: PauliErrors = (1.0, 0.0, 0.0, 0.0)
    """A fresh pair's probabilities of no error and of X, Y and Z, before the errors of heralding.
    See `physics.werner` and `depolarized`."""
    heralding: Literal["double_click", "single_click"] = "double_click"
    """Whether a pair is heralded by a photon from each end, or by one photon from either."""
    station: Probability = 0.5
    """Where the photons meet: 0 at the link's first end, and 1 at its second. The loss is divided
    between the two arms by their lengths, and the longer arm sets the time."""
    modes: Annotated[int, Field(ge=1, le=10**9)] = 1
    """The temporal modes of one attempt, which succeeds if any of them does. Each takes one pulse
    of the source."""
    bright_state_population: _Bright | Annotated[tuple[_Bright, ...], _BY_END] = 0.1
    """For `single_click`: α, the chance that an end emits, or a list with one for each end. The
    fidelity is about 1 − α."""
    phase_noise: Annotated[float, Field(ge=0, le=10)] = 0.0
    """For `single_click`: the standard deviation of the two arms' phase difference, in radians."""
    attenuation_db_per_km: NonNegative = 0.2
    """The loss in the fibre."""
    loss_db: NonNegative | None = None
    """The loss of the whole link, in place of `attenuation`."""
    efficiency: Probability | Annotated[tuple[Probability, ...], _BY_END] = 1.0
    """The chance that one end's photon is emitted, coupled and detected, apart from that loss. A
    list gives one for each end."""
    bsm_success: Probability = 0.5
    """For `double_click`: the chance that the Bell measurement of two photons succeeds."""
    dark_counts: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    """The chance that one detector clicks without a photon during one mode of an attempt."""
    success_probability: Probability | None = None
    """The chance that one mode of an attempt succeeds, in place of the five settings above."""
    source_frequency_hz: Positive | None = None
    """The most pulses in a second, for all the link's memories together. None is 1 MHz, or no cap
    where `attempt_time_s` is given."""
    flight_time_s: Delay | None = None
    """The time for light to cross the link. None is the time that it takes in fibre."""
    heralding_delays: Annotated[float, Field(ge=0, le=1000)] = 1.0
    """How many times light goes to the station and back, on the longer arm, in one attempt."""
    attempt_time_s: Annotated[float, Field(ge=MIN_TIME_S, le=MAX_TIME_S)] | None = None
    """How long one memory's attempt lasts, in place of `heralding_delays`."""
    classical_delay_s: Delay | None = None
    """The time for a message to cross the link. None is the `flight_time`."""
    drift: Mapping[str, Drift] = field(default_factory=dict)
    """How values change with time, by their keys in a scenario, such as `depolarizing`."""
    recalibration: Recalibration | None = None
    """Periodic down time that resets the drift."""
    failures: Failures | None = None
    """Random breakdowns."""

    def __post_init__(self) -> None:
        check_fields(self)
        check_paulis(self.paulis)
        require_within("the attempt time in seconds", self.attempt_s, MIN_TIME_S, MAX_TIME_S)
        for name, why in self._idle_parameters().items():
            if getattr(self, name) != getattr(Link, name):
                raise NetworkError(f"{name} has no effect {why}")
        for one, other in SAME_DRIFTS:
            if {one, other} <= self.drift.keys():
                raise NetworkError(f"{one} and {other} are one value; let only one of them drift")
        self._check_changes()

    def reversed(self) -> Self:
        """The same link, described from its other end."""
        values = {name: getattr(self, name) for name in SET_BY_END}
        by_end: Any = {name: v[::-1] for name, v in values.items() if isinstance(v, tuple)}
        is_symmetric = self.station == 0.5 and not by_end
        return self if is_symmetric else replace(self, station=1 - self.station, **by_end)

    def loss_db_under(self, drifted: Drifted) -> Numbers:
        """The loss of the whole link."""
        if (given := drifted.get("loss", self.loss_db)) is not None:
            return given
        return drifted.get("attenuation", self.attenuation_db_per_km) * self.length_m / 1000

    def success_under(self, drifted: Drifted) -> Numbers:
        """The probability that an attempt is heralded, truly or by a dark count."""
        return heralding.in_any_mode(self._mode_success(drifted), self.modes)

    def paulis_under(self, drifted: Drifted) -> tuple[Numbers, Numbers, Numbers, Numbers]:
        """A heralded pair's probabilities of no error and of X, Y and Z, before it decays."""
        own = self._own_paulis(drifted)
        if self.heralding == "double_click" and not (self.dark_counts or "dark_counts" in drifted):
            return own
        first, second = (np.maximum(each, heralding.FAINT) for each in self._arrivals(drifted))
        heralds = self._heralds((first, second), drifted)
        # Numbered I, X, Y, Z = 0, 1, 2, 3, the product of two errors is their exclusive or.
        none, x, y, z = (sum(own[a] * heralds[a ^ b] for a in range(4)) for b in range(4))
        total = none + x + y + z
        return none / total, x / total, y / total, z / total

    def times_under(self, drifted: Drifted) -> tuple[Numbers, Numbers, Numbers]:
        """How long an attempt lasts, how long a message takes, and how old a heralded pair is."""
        stretch = 2 * max(self.station, 1 - self.station)
        cycle_s: Numbers = self.heralding_delays * self.length_m / LIGHT_SPEED_M_PER_S
        if (flight_s := drifted.get("flight_time", self.flight_time_s)) is None:
            flight_s = self.length_m / LIGHT_SPEED_M_PER_S
        else:
            cycle_s = self.heralding_delays * flight_s
        delay_s = flight_s if self.classical_delay_s is None else self.classical_delay_s
        cycle_s = self.attempt_time_s or stretch * cycle_s
        longer = np.maximum if drifted else max  # NumPy is slow on one number.
        return longer(cycle_s, 1 / self.max_attempt_rate_hz), delay_s, stretch * delay_s

    @property
    def success(self) -> float:
        """The nominal probability that an attempt succeeds."""
        return float(self.success_under({}))

    @property
    def fresh_paulis(self) -> Paulis:
        """The nominal heralded pair: `paulis`, with the errors of heralding."""
        none, x, y, z = map(float, self.paulis_under({}))
        return none, x, y, z

    @property
    def max_attempt_rate_hz(self) -> float:
        """The most attempts in a second, of all its memories together. Infinite for no cap."""
        if self.source_frequency_hz is not None:
            return self.source_frequency_hz / self.modes
        return SOURCE_FREQUENCY_HZ / self.modes if self.attempt_time_s is None else math.inf

    @property
    def attempt_s(self) -> float:
        """How long an attempt and its herald last, for a memory with the source to itself."""
        return float(self.times_under({})[0])

    @property
    def delay_s(self) -> float:
        """How long a classical message takes from end to end."""
        return float(self.times_under({})[1])

    @property
    def nominal(self) -> dict[str, float]:
        """The values that can drift on this link."""
        values = {
            "depolarizing": 4 * (1 - self.paulis[0]) / 3,
            "fidelity": self.paulis[0],
            "success_probability": float(self._mode_success({})),
        }
        if self.attempt_time_s is None or self.classical_delay_s is None:
            in_fibre_s = self.length_m / LIGHT_SPEED_M_PER_S
            values["flight_time"] = in_fibre_s if self.flight_time_s is None else self.flight_time_s
        if self.success_probability is None and "success_probability" not in self.drift:
            values |= {"loss": float(self.loss_db_under({})), "dark_counts": self.dark_counts}
            values["efficiency"] = float(sum(_by_end(self.efficiency))) / 2
            if self.loss_db is None:
                values["attenuation"] = self.attenuation_db_per_km
            if self.heralding == "double_click":
                values["bsm_success"] = self.bsm_success
        return values

    def _idle_parameters(self) -> dict[str, str]:
        """Those that other settings put out of effect, each with the reason."""
        idle = {
            name: f"unless heralding is {scheme}"
            for name, scheme in HERALDING_OF.items()
            if scheme != self.heralding
        }
        for given, names in DERIVED_FROM.items():
            if getattr(self, given) is not None:
                idle |= dict.fromkeys(names, f"beside {given}; give one of the two")
        if self.attempt_time_s is not None and self.classical_delay_s is not None:
            idle["flight_time_s"] = "beside both attempt_time_s and classical_delay_s"
        return idle

    def _mode_success(self, drifted: Drifted) -> Numbers:
        given = drifted.get("success_probability", self.success_probability)
        return sum(self._heralds(self._arrivals(drifted), drifted)) if given is None else given

    def _arrivals(self, drifted: Drifted) -> Arms:
        """For each end, the chance that its photon is detected at the station."""
        if self.success_probability is not None:
            return 0.0, 0.0  # They are unknown, and the limit of high loss holds.
        loss_db = self.loss_db_under(drifted)
        first, second = _by_end(self.efficiency)
        if (mean := drifted.get("efficiency")) is not None:
            share = 2 * first / (first + second) if first != second else 1.0
            first, second = np.minimum(mean * share, 1.0), np.minimum(mean * (2 - share), 1.0)
        first = first * heralding.transmission(loss_db * self.station)
        second = second * heralding.transmission(loss_db * (1 - self.station))
        if (success := drifted.get("success_probability")) is None:
            return first, second
        # The arms keep their ratio.
        first, second = np.maximum(first, heralding.FAINT), np.maximum(second, heralding.FAINT)
        first, second = first / np.maximum(first, second), second / np.maximum(first, second)
        better = heralding.arrival_behind(
            success, lambda each: self._heralds((each * first, each * second), drifted)
        )
        return better * first, better * second

    def _heralds(self, arrivals: Arms, drifted: Drifted) -> Heralds:
        dark_counts = drifted.get("dark_counts", self.dark_counts)
        if self.heralding == "single_click":
            bright = _by_end(self.bright_state_population)
            return heralding.single_click(arrivals, bright, self.phase_noise, dark_counts)
        bsm_success = drifted.get("bsm_success", self.bsm_success)
        return heralding.double_click(arrivals, bsm_success, dark_counts)

    def _own_paulis(self, drifted: Drifted) -> tuple[Numbers, Numbers, Numbers, Numbers]:
        """Drift changes how often an error occurs, and keeps the mix of X, Y and Z."""
        if "fidelity" in drifted:
            error = 1 - drifted["fidelity"]
        elif "depolarizing" in drifted:
            error = 0.75 * drifted["depolarizing"]
        else:
            none, x, y, z = self.paulis
            return none, x, y, z
        total = sum(self.paulis[1:])
        errors = [error * (part / total if total else 1 / 3) for part in self.paulis[1:]]
        return 1 - error, errors[0], errors[1], errors[2]


def _by_end(value: Numbers | tuple[float, ...]) -> Arms:
    return (value[0], value[1]) if isinstance(value, tuple) else (value, value)


def check_paulis(paulis: Sequence[float]) -> None:
    if not abs(sum(paulis) - 1) < 1e-9:
        raise NetworkError(f"paulis sum to {sum(paulis):.10g}; they must sum to 1")
