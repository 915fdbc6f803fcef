"""What links and nodes share: the range of their times, and the ways in which they change."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar

from pydantic import Field

from netsim.drift import Drift, Drifting, Quantity, Recalibration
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


class Hardware:
    """A link or a node, as far as it changes with time."""

    QUANTITIES: ClassVar[Mapping[str, Quantity]]
    """What can drift, by its key in `drift`."""
    drift: Mapping[str, Drift]
    recalibration: Recalibration | None
    failures: Failures | None

    @property
    def nominal(self) -> dict[str, float]:
        raise NotImplementedError

    def drifting(self, name: str, seed: int = 0, place: tuple[str, ...] = ()) -> Drifting:
        """The value `name` as a function of time. Each `place` in a network drifts by itself."""
        return Drifting(
            nominal=self.nominal[name],
            drift=self.drift[name],
            seed=seed,
            key=("drift", *place, name),
            quantity=self.QUANTITIES[name],
            recalibration=self.recalibration,
        )

    def _check_changes(self) -> None:
        """Refuse a drift, a recalibration or failures that cannot act on this hardware."""
        for name, kind in (("recalibration", Recalibration), ("failures", Failures)):
            if not isinstance(value := getattr(self, name), kind | None):
                raise NetworkError(f"{name} is {value!r}; expected a {kind.__name__} or None")
        if self.recalibration and not self.recalibration.duration_s and not self.drift:
            raise NetworkError(
                "the recalibration has no effect, because nothing drifts and it takes no time"
            )
        nominal = self.nominal if self.drift else {}
        for name, drift in self.drift.items():
            if name not in nominal:
                raise NetworkError(
                    f"{name} cannot drift here, because it has no value or another setting takes "
                    f"its place; these can: {', '.join(nominal)}"
                )
            self.QUANTITIES[name].check(name, nominal[name], drift)
