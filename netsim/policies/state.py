"""What the kernel works on under a policy, beside its `NetworkState`.

Link i has the ports 2i and 2i + 1, one at each end. A port has the hop and the queue of the same
number. A slot is any two memories, and its `first` and `last` are their ports.
"""

from ctypes import Structure

from netsim.kernel.records import Index, Records, index_constants, record
from netsim.kernel.state import NetworkState
from netsim.policies.pointers import EntryPointer, record_finder

# What else a slot can stand for among the events.
TICK, TIMER, SWITCH = range(100, 103)
# When the policy is next called in this instant.
NOT_DUE, AFTER_EXPIRIES, BEFORE_EXPIRIES = range(3)
# What a policy can tell the kernel to do, and what it can ask about.
SWAP, PURIFY, PURIFY_TWIRLED, DELIVER, FUSE, DISCARD = range(6)
PAUSE, RESUME, ALLOT, WAKE, MEASURE, DRAW = range(6, 12)
NODE, LINK, PAIR, REQUEST, MEMBER = range(12, 17)
# The streams of randomness, which are the kernel's first requests.
HARDWARE, POLICY = index_constants(2)


@record
class Port(Structure):
    """The memories that a node gives to one link."""

    owned: int
    share: int
    """How many it may use. Those that it owns beyond that go to ports that own too few."""
    free: int
    held: int
    """Those with a pair that the policy can use."""
    busy_s: float
    """With those that are not free times the present time, how long they have been in use."""


@record
class LinkSwitch(Structure):
    timer: Index
    """The slot that stands for an order to the link, while that is on its way."""
    share: int
    """What the policy last allotted to it, or NONE."""
    rate_hz: float
    """The pairs that one memory at each end makes in a second, on nominal hardware."""
    next_freed: Index
    is_freed: bool
    will_pause: bool
    is_paused: bool
    is_down: bool


@record
class Lineage(Structure):
    """More of the pair in the slot of the same index."""

    span_s: float
    """The classical delay between its ends, along the links that it came from."""
    ready_s: float
    """When what has been ordered for it lets the next operation begin."""
    link_pairs: int
    demand: Index
    """To which it has been promised."""
    members: int
    """How many slots, joined by `next`, are freed with this one."""


@record
class Demand(Structure):
    """A request, as a policy sees it."""

    request: Index
    """Where its pairs are written."""
    is_waiting: bool
    has_fixed_path: bool
    holds: bool
    kept: Index
    """If it holds its pairs, the top of the stack of those that have come and not been taken."""
    source: int
    target: int
    members: int
    targets: int
    """Where its targets are in `numbers`. The bounds of the route to each follow them."""
    left: int
    promised: int
    backlog: int
    priority: float
    deadline_s: float
    since_s: float


@record
class Control(Structure):
    first_slot: int
    end_slot: int
    first_waiting: int
    end_waiting: int
    """The part of `numbers` that lists the waiting demands."""
    every_s: float
    delay_s: float
    cutoff_s: float
    max_age_s: float
    now_s: float
    decided_s: float
    delivered: int
    window_end_s: float
    due: int
    news_is_due: bool
    has_news: bool
    """Whether the next call, and whether this one, follows a change from outside."""
    idle: Index
    freed: Index
    """The tops of the stacks of unused slots, and of links that may be able to start."""
    tick: Index
    timer: Index
    timers: int
    timers_from_s: float
    shortest_attempt_s: float
    action: int
    one: int
    other: int
    """What the policy last tried, and with what."""
    member: int
    first_gathered: Index
    last_gathered: Index
    """For a GHZ state: whose pair it gives now, and the pairs that it has given."""
    value: float
    x: float
    y: float
    z: float
    """Floats to and from an action."""


@record
class World(Structure):
    net: NetworkState
    control: Control
    ports: Records[Port]
    switches: Records[LinkSwitch]
    lineages: Records[Lineage]
    demands: Records[Demand]
    numbers: Records[int]
    """The targets and routes of the demands, and the list of those that wait."""
    node_count: int
    link_count: int
    ends: Records[int]
    """The node of each port."""
    links: Records[int]
    first_links: Records[int]
    """The links at each node in turn, and where those of each node begin."""
    state: Records[float]
    """The policy's own."""
    step: EntryPointer
    act: EntryPointer
    address: int
    """Its own, which those two commands take."""


world_at = record_finder(World)
