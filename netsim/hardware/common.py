"""What links and nodes share: the range of their times, and the ways in which they change."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Protocol

from pydantic import Field

from netsim.drift import Drift, Quantity, Recalibration
from netsim.drift.kinds import Period
from netsim.drift.recalibration import OutagePeriod
from netsim.errors import NetworkError
from netsim.parameters import Key, check_fields

MIN_TIME_S = 1e-12
"""The shortest attempt or coherence time."""
MAX_TIME_S = 1e12
"""The longest attempt, delay or operation."""

Lifetime = Annotated[float, Field(ge=MIN_TIME_S)]
Delay = Annotated[float, Field(ge=0, le=MAX_TIME_S)]


@dataclass(frozen=True, kw_only=True)
class Failures:
    """Random breakdowns. The times to fail and to repair are exponential, with these means."""

    mean_up_s: Annotated[OutagePeriod, Key("every")]
    """The mean time from a repair to the next breakdown."""
    mean_repair_s: Annotated[Period, Key("repair")]
    """The mean time that a repair takes."""

    def __post_init__(self) -> None:
        check_fields(self)


class _Hardware(Protocol):
    @property
    def drift(self) -> Mapping[str, Drift]: ...
    @property
    def recalibration(self) -> Recalibration | None: ...
    @property
    def nominal(self) -> dict[str, float]: ...


def check_changes(hardware: _Hardware, quantities: Mapping[str, Quantity]) -> None:
    """Refuse a drift, a recalibration or failures that cannot act on this hardware."""
    for name, kind in (("recalibration", Recalibration), ("failures", Failures)):
        if not isinstance(value := getattr(hardware, name), kind | None):
            raise NetworkError(f"{name} is {value!r}; expected a {kind.__name__} or None")
    if hardware.recalibration and not hardware.recalibration.duration_s and not hardware.drift:
        raise NetworkError(
            "the recalibration has no effect, because nothing drifts and it takes no time"
        )
    nominal = hardware.nominal if hardware.drift else {}
    for name, drift in hardware.drift.items():
        if name not in nominal:
            raise NetworkError(
                f"{name} cannot drift here, because it has no value or another setting takes its "
                f"place; these can: {', '.join(nominal)}"
            )
        quantities[name].check(name, nominal[name], drift)
