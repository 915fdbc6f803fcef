"""When a round ends. Schedules differ in the SimPy condition that they wait on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, ClassVar

import simpy
from pydantic import Field
from simpy.events import Condition

from learning.errors import SettingConflictError
from learning.settings import checked


@checked
class Synchronous:
    """A round ends when every client has delivered or failed."""

    kind: ClassVar[str] = "synchronous"
    keeps_stragglers: ClassVar[bool] = False
    """Whether unfinished work outlives the round."""
    staleness_exponent: ClassVar[float] = 0.0

    def round_end(
        self, env: simpy.Environment, work: Sequence[simpy.Process], closing_s: float
    ) -> simpy.Event:
        """The event that ends the wait for `work`, whose values say whether an update arrived.

        Combining the updates will then take `closing_s` more.
        """
        return env.all_of(work)


@checked
class Deadline:
    """A round ends at its deadline at the latest, and unfinished work is cancelled."""

    kind: ClassVar[str] = "deadline"
    keeps_stragglers: ClassVar[bool] = False
    staleness_exponent: ClassVar[float] = 0.0
    after_s: Annotated[float, Field(gt=0)]
    """The time allowed from the round's start, for download, training and upload."""

    def round_end(
        self, env: simpy.Environment, work: Sequence[simpy.Process], closing_s: float
    ) -> simpy.Event:
        return env.all_of(work) | env.timeout(max(0.0, self.after_s - closing_s))


@checked
class Asynchronous:
    """A round ends when enough updates are in. Slower clients carry on, and count later.

    These are the buffered rounds of FedBuff (Nguyen et al., arXiv:2106.06639).
    """

    kind: ClassVar[str] = "asynchronous"
    keeps_stragglers: ClassVar[bool] = True
    buffer: Annotated[int, Field(ge=1)] | None = None
    """The updates that end a round. By default, two thirds of the clients at work."""
    staleness_exponent: Annotated[float, Field(ge=0, le=10)] = 0.2
    """An update that is s rounds old is scaled by (1 + s) to the minus this."""

    def round_end(
        self, env: simpy.Environment, work: Sequence[simpy.Process], closing_s: float
    ) -> simpy.Event:
        buffer = self.buffer or len(work)

        def buffer_is_full(processes: tuple[simpy.Event, ...], ended: int) -> bool:
            if ended < buffer or ended == len(processes):
                return ended == len(processes)
            return sum(each.triggered and each.value is True for each in processes) >= buffer

        return Condition(env, buffer_is_full, work)


Schedule = Synchronous | Deadline | Asynchronous


def fitted(schedule: Schedule, at_work: int) -> Schedule:
    """`schedule` for a server that keeps so many clients `at_work`."""
    if not isinstance(schedule, Asynchronous):
        return schedule
    buffer = schedule.buffer or round(2 * at_work / 3)
    if buffer > at_work:
        problem = f"a buffer of {buffer} would never fill from {at_work} clients"
        raise SettingConflictError("buffer", problem)
    return replace(schedule, buffer=buffer)
