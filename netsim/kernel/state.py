"""What the event loop works on.

Nodes and links are shared by all requests. A request has a hop for each link of its route, and a
stage for each step of its protocol. An `Index` field is a position in an array of `NetworkState`.
"""

from ctypes import Structure

from netsim.blueprint import LinkConstants
from netsim.kernel.records import Index, Records, Word, record

# What a `Slot` is doing. Those from RESETTING to QUEUED hold no pair yet.
UNUSED, IDLE, RESETTING, AWAITING_TURN, ATTEMPTING, RETRYING, QUEUED = range(7)
TRAVELLING, WAITING, LOST, FUSED, EMPTIED, SOURCE, TURN = range(7, 14)


@record
class Slot(Structure):
    """Two memories, and the pair that they hold or are trying to make.

    The left memory belongs to the hop `first` for good. The right one is at the end of the hop
    `last`, which moves to the right with each swap.
    """

    index: Index
    request: Index
    link: Index
    """That of its first hop."""
    first: Index
    last: Index
    left: Index
    right: Index
    """The nodes at which its memories are."""
    stage: Index
    held: Index
    """The next in the ring of slots that are freed with this one."""
    next: Index
    """Among idle or queued slots or those that await a turn, or among the pairs of a GHZ state."""
    left_place: Index
    right_place: Index
    event: Index
    """The leaf that holds its event."""
    has_failed: bool
    has_turn: bool
    """Whether it holds a communication qubit at each end, on a link that takes turns."""
    state: int
    due_s: float
    x: float
    y: float
    z: float
    """The correlations of `physics`, before the two exposures below."""
    decay: float
    dephasing: float
    aged_to_s: float
    left_disturbed: float
    right_disturbed: float
    """The `pace.attempt_dephasing` of its two nodes at that time."""
    since_s: float
    """When its attempts began, or when the oldest link pair in it was ready."""
    news_left_s: float
    news_right_s: float
    """Under asap, when its outcomes would pass the start of the path, going left and right."""


@record
class Place(Structure):
    """A place in a circular queue. The queue itself is the one place that has no slot."""

    before: Index
    after: Index
    slot: Index


@record
class NodeValues(Structure):
    decay_hz: float
    dephasing_hz: float
    swap_success: float
    gate_fidelity: float
    measurement_fidelity: float


@record
class NodeState(Structure):
    index: Index
    values: Index
    """If it drifts, the first of a block that has one for each step of the loop's window."""
    links: Index
    """The first of its links. Each names the next."""
    timer: Index
    """If its memories take turns, the slot that has its events."""
    drifts: bool
    is_steady: bool
    """Whether neither drift nor attempts change how fast its qubits decay."""
    free_qubits: int
    awaiting: int
    """Its communication qubits that are free, and the slots that wait for one."""
    dephasing_per_attempt: float
    gate_s: float
    operation_s: float
    reset_s: float
    expired: int


@record
class LinkValues(Structure):
    hazard: float
    """−ln(1 − p), for an attempt that succeeds with probability p."""
    x: float
    y: float
    z: float
    attempt_s: float
    delay_s: float
    age_s: float
    """That of a pair when it is heralded."""


@record
class SourceState(Structure):
    """A link's attempts while its memories want more than it can make."""

    timer: Index
    """The slot that has the source's events."""
    queued: int
    rate_hz: float
    is_drawn: bool
    failures: float
    """Those still to come, as of `updated_s`."""
    succeeds: bool
    """Whether a success follows them. If not, a new draw does."""
    updated_s: float
    first_s: float
    spent: float
    """When the draw's first attempt could start, and how many have failed since."""
    drawn_until_s: float
    free_s: float
    """When it can attempt again after its last success."""
    failed: float


@record
class LinkState(Structure):
    settings: LinkConstants
    values: Index
    hops: Index
    """The first of those that have memories on it."""
    drifts: bool
    is_crowded: bool
    takes_turns: bool
    attempt_s: float
    delay_s: float
    memories: int
    attempting: int
    attempting_s: float
    """With `attempting` times the present time, how long its memories have spent on attempts."""
    pairs: int
    source: SourceState
    one: Index
    other: Index
    """Its nodes."""
    next_at_one: Index
    next_at_other: Index
    most_attempting: int
    """The communication qubits of the end that has fewer."""
    first_awaiting: Index
    last_awaiting: Index
    """The queue of slots that await a turn."""
    asked: int
    served: int
    """The tickets that it drew when it began to wait for a turn, and when it last got one."""


@record
class HopState(Structure):
    index: Index
    request: Index
    link: Index
    left: Index
    right: Index
    """Its nodes."""
    before: Index
    after: Index
    next_on_link: Index
    stage: Index
    first_slot: int
    end_slot: int
    idle: Index
    queue: Index
    """The tops of its stacks of idle slots, and of those that wait for the source."""
    starting: Index
    ending: Index
    """Under asap, the queues of pairs with a qubit at its left end, and at its right end.

    Two places for each of its slots follow them.
    """
    left_s: float
    right_s: float
    """The classical delay from the start of the path to each end."""
    left_per_lane: int
    right_per_lane: int
    free_right: int
    queued: int
    ready_s: float
    """When the memories freed so far will have been reset."""


@record
class Stage(Structure):
    """A `blueprint.Step`, with the queue of pairs that wait at it."""

    partner: Index
    next: Index
    done: Index
    waiting: Index
    partners: Index
    """Its queue, and that of its partner."""
    action: int
    cutoff_s: float
    target_fidelity: float


@record
class RequestState(Structure):
    index: Index
    first_hop: int
    end_hop: int
    first_stage: int
    end_stage: int
    first_arrival: Index
    first_time: Index
    next_caller: Index
    is_calling: bool
    holds_swapped: bool
    holds_measured: bool
    shakes_hands: bool
    dejmps: bool
    random: Word
    exponential: float
    """What its next draw gives as an exponential, if that has been worked out."""
    lanes: int
    members: int
    max_age_s: float
    min_fidelity: float
    room: int
    """The deliveries that its block of arrivals can hold."""
    delivered: int
    latest_s: float
    call_at_count: int
    call_from_s: float
    link_pairs: int
    """Since its last delivery."""
    heralded: int
    """All its link pairs."""
    expired: int


@record
class Arrival(Structure):
    """A delivered pair. A GHZ state has one for each member."""

    none: float
    x: float
    y: float
    z: float


@record
class ArrivalTime(Structure):
    time_s: float


@record
class Match(Structure):
    """The earliest event of a part of the tournament in `events`. All zeros stand for none."""

    time: int
    order: int
    """Its number, which breaks ties in the order of scheduling, and then its slot."""


@record
class LoopState(Structure):
    leaves: int
    quarter: int
    """The leaves of the tournament that have ever been used, and a quarter of its width."""
    free_leaf: Index
    """The top of the stack of free leaves. The `order` of each is the next."""
    vacant_leaf: Index
    """That of the event under way. It is freed only if no new event takes it first."""
    scheduled: int
    tickets: int
    stop_s: float
    full: Index
    """A request that has no room for another delivery."""
    callers: Index
    step_s: float
    first_step: int
    steps: int
    """The window of drift steps for which nodes and links have values."""


@record
class NetworkState(Structure):
    loop: LoopState
    events: Records[Match]
    nodes: Records[NodeState]
    node_values: Records[NodeValues]
    links: Records[LinkState]
    link_values: Records[LinkValues]
    requests: Records[RequestState]
    hops: Records[HopState]
    stages: Records[Stage]
    slots: Records[Slot]
    places: Records[Place]
    arrivals: Records[Arrival]
    arrival_times: Records[ArrivalTime]
