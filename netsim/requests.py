"""The seam between an engine and its users: ask for pairs, get a delivery."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, Protocol

import numpy as np
import simpy
from numpy.typing import NDArray
from pydantic import Field

from netsim.elements import Ends
from netsim.errors import NetworkError
from netsim.parameters import Finite, Positive, Probability, check_fields
from netsim.randomness import StreamKey

MAX_PAIRS = 10_000_000
"""In one request. A delivery holds all its pairs; an endless request streams them instead."""
MAX_LANES = 1024
PairCount = Annotated[int, Field(ge=0, le=MAX_PAIRS)]
LaneCount = Annotated[int, Field(ge=1, le=MAX_LANES)]
AWAITED = 1.0
"""The priority of what a round of training waits for."""


class PairBatch(NamedTuple):
    """Pairs that one request got, in order of arrival."""

    times_s: NDArray[np.float64]
    latencies_s: NDArray[np.float64]
    """How long each was waited for: with m lanes, since the m-th pair before it, or the request."""
    paulis: NDArray[np.float64]


class LogEntry(NamedTuple):
    """Something that happened to a link, a node or a request."""

    time_s: float
    kind: str
    subject: str
    detail: str | None = None


class Log(Protocol):
    """Hears of what an engine does."""

    def event(self, event: LogEntry) -> None: ...

    def pairs(self, subject: str, batch: PairBatch) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Request:
    """A wish for `pairs` pairs between two nodes, or for that many GHZ states among several."""

    source: str
    """One end, or the hub at which GHZ states are fused."""
    target: str | tuple[str, ...]
    """The other end, or the members of a GHZ state."""
    pairs: PairCount | None
    """None asks for pairs until the transfer is cancelled."""
    lanes: LaneCount | None = 1
    """The most lanes to run side by side. None takes as many as the path's memories allow."""
    path: tuple[str, ...] | None = None
    """None leaves the choice to the network's routing."""
    deadline_s: Positive | None = None
    """It fails if its last pair has not come this long after it was made."""
    min_fidelity: Probability | None = None
    """A pair or a GHZ state of lower fidelity is thrown away, and another is made."""
    priority: Finite = 0.0
    """For a policy to see. The built-in ones serve the higher first. Reservations ignore it."""
    hold: bool = False
    """Each pair keeps a memory at both ends, and decays, until it is released. See `next_pair`."""
    key: StreamKey = ()
    """Names the request's random stream, for example ("upload", "Delft", 3)."""
    on_pairs: Callable[[PairBatch], None] | None = None
    """Is given each pair once, in batches, at or after its arrival. It may cancel the request."""
    on_link_pairs: Callable[[int], None] | None = None
    """Is told how many more pairs the links have made for it, whether swaps, purification or
    cutoffs then used them up. SeQUeNCe's engine does not count them."""
    name: str | None = None
    """What the log calls the request."""
    flow: Hashable = None
    """Requests with the same `flow` wait behind each other, and share memories as one party."""

    def __post_init__(self) -> None:
        check_fields(self)
        if not isinstance(self.target, str):
            vars(self)["target"] = checked_members(self.source, self.target, self.path)
            if self.hold:
                raise NetworkError("GHZ states cannot be held; only pairs can")
        if self.path is not None:
            vars(self)["path"] = tuple(self.path)

    def with_key(self, key: StreamKey) -> "Request":
        """The same request on another random stream. Unlike `replace`, it checks nothing anew."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), key=key)
        return twin

    @property
    def targets(self) -> tuple[str, ...]:
        """The other end, or the members, as a tuple."""
        return (self.target,) if isinstance(self.target, str) else self.target

    @property
    def subject(self) -> str:
        """Its `name`, or else its ends."""
        return self.name or f"{self.source} → {', '.join(self.targets)}"


def checked_members(
    hub: str, members: Sequence[str], path: Sequence[str] | None
) -> tuple[str, ...]:
    """The members of a GHZ state as a tuple, or a refusal."""
    if len(members) < 2 or len({hub, *members}) <= len(members):
        raise NetworkError("a GHZ state needs two or more different members, apart from its hub")
    if path is not None:
        raise NetworkError("a GHZ state takes no path; routing chooses one to each member")
    return tuple(members)


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """How a request ended. A cancelled or failed one keeps the pairs made until then."""

    status: Literal["delivered", "cancelled", "failed"]
    """Whether all pairs came, the user cancelled, or the network gave up."""
    reason: str | None
    """Why it failed, or None."""
    requested_s: float
    """When the request was made, on the simulated clock."""
    start_s: float | None
    """When the first lane got its memories, or None if none did."""
    end_s: float
    """When it ended."""
    paths: tuple[tuple[str, ...], ...]
    """The last path used, or for GHZ states one to each member. Empty if there was none."""
    paulis: NDArray[np.float64]
    """One row (qI, qX, qY, qZ) per pair, in order of arrival. An endless request keeps none.

    GHZ states have the shape (states, members, 4). See `netsim.ghz`.
    """
    expired_pairs: int = 0
    """Those lost to `cutoff` or `max_age` on the way."""

    @property
    def path(self) -> tuple[str, ...]:
        """The first of `paths`. Empty if there was none."""
        return self.paths[0] if self.paths else ()


class LinkWork(NamedTuple):
    attempts: float
    pairs: int


class NetworkUsage(NamedTuple):
    """Totals since time zero, for each link and node that has been used."""

    links: dict[Ends, LinkWork]
    memory_seconds: dict[str, float]
    """The memories that requests held, integrated over time."""
    expired_pairs: dict[str, int]
    """Lost to `cutoff` or `max_age`, by the node at which they waited."""


class Transfer(Protocol):
    """A request in progress."""

    @property
    def process(self) -> simpy.Process:
        """The SimPy process whose value is the `Delivery`. It never raises."""

    @property
    def delivery(self) -> Delivery | None:
        """The same value, from the moment that the request ends."""

    def on_end(self, callback: Callable[[Delivery], None]) -> None:
        """Have `callback` given the delivery as the request ends. It costs less than `process`."""

    def next_pair(self) -> simpy.Event:
        """For a request with `hold`: an event whose value is its next `HeldPair`.

        The value is None once the request has ended and all its pairs have been given out.
        """

    def flush(self) -> None:
        """Hand every pair that has arrived by now to `on_pairs` and to the log."""

    def set_priority(self, priority: float) -> None:
        """Give the request another `priority` from now on."""

    def cancel(self) -> None:
        """End the request now and free its memories. Does nothing once it has ended."""


class Engine(Protocol):
    """Makes pairs on a network, on the clock of a SimPy environment."""

    def request(self, request: Request) -> Transfer:
        """Start on `request` now."""

    def usage(self) -> NetworkUsage:
        """What the links and nodes have done by now."""

    def close(self) -> None:
        """Release what the engine holds outside this process."""
