"""How pairs are made on a route, as plain numbers. Equal routes have equal blueprints."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from netsim import physics
from netsim.hardware import Link, Node
from netsim.hardware.link import Drifted
from netsim.heralding import Numbers

# What a `Step` does with a pair.
DELIVER, DISCARD, FUSE, PURIFY, SWAP_AT_ONCE, SWAP_AT_LEFT_END, SWAP_AT_RIGHT_END = range(7)


class NodeFacts(NamedTuple):
    decay_hz: float
    dephasing_hz: float
    swap_success: float
    gate_fidelity: float
    measurement_fidelity: float
    gate_s: float
    operation_s: float
    reset_s: float
    communication_qubits: int | None
    """None if there is one for each memory."""
    dephasing_per_attempt: float

    def without_decay(self) -> "NodeFacts":
        return self._replace(decay_hz=0.0, dephasing_hz=0.0, dephasing_per_attempt=0.0)


class LinkConstants(NamedTuple):
    """Attributes of a `Link` that never drift, by their names. The kernel's links have them all."""

    max_attempt_rate_hz: float


class LinkFacts(NamedTuple):
    success: float
    pair: physics.Pair
    attempt_s: float
    delay_s: float
    age_s: float
    """That of a pair when it is heralded."""
    settings: LinkConstants

    @property
    def source_hz(self) -> float:
        return self.settings.max_attempt_rate_hz


def node_values(node: Node, drifted: Drifted) -> list[Numbers]:
    """Those of a node's facts that can drift, which come first."""
    values = {**node.nominal, **drifted}
    rates_hz = [1 / values.get(name, math.inf) for name in ("coherence_time", "dephasing_time")]
    return [*rates_hz, *(values[name] for name in NodeFacts._fields[2:5])]


def link_values(link: Link, drifted: Drifted) -> list[Numbers]:
    """A link's success probability, the three correlations of its fresh pair, and its times."""
    paulis: Any = link.paulis_under(drifted)
    return [link.success_under(drifted), *physics.from_paulis(paulis), *link.times_under(drifted)]


def node_facts(node: Node, drifted: Drifted) -> NodeFacts:
    values = map(float, node_values(node, drifted))
    times_s = node.gate_time_s, node.operation_s, node.reset_time_s
    qubits = node.communication_qubits if node.takes_turns else None
    return NodeFacts._make([*values, *times_s, qubits, 1 / (node.dephasing_attempts or math.inf)])


def link_facts(link: Link, drifted: Drifted) -> LinkFacts:
    success, x, y, z, attempt_s, delay_s, age_s = map(float, link_values(link, drifted))
    settings = LinkConstants._make(getattr(link, name) for name in LinkConstants._fields)
    return LinkFacts(success, (x, y, z), attempt_s, delay_s, age_s, settings)


class Swap(NamedTuple):
    """Positions along a path, and the level of its pair: one more than that of its higher input."""

    left: int
    repeater: int
    right: int
    level: int


class Step(NamedTuple):
    """One thing that happens to a pair. The three after `action` are indices of steps."""

    action: int
    partner: int = 0
    """Where the other input waits."""
    next: int = 0
    done: int = 0
    """Where a pair that meets the target goes instead."""
    cutoff_s: float = math.inf
    target_fidelity: float = 0.0


class Arm(NamedTuple):
    """One path. Its first steps are those at which each hop's pairs begin, and its last ends it."""

    nodes: tuple[int, ...]
    links: tuple[int, ...]
    """Indices into the blueprint's facts."""
    steps: tuple[Step, ...]
    memories: tuple[tuple[int, int], ...]
    """What a lane holds at the left and the right end of each hop."""


class Blueprint(NamedTuple):
    nodes: tuple[NodeFacts, ...]
    links: tuple[LinkFacts, ...]
    arms: tuple[Arm, ...]
    """One, or for GHZ states one from the hub to each member."""
    holds_swapped: bool
    holds_measured: bool
    """Whether the memories that a swap, or a round of purification, empties stay with its pair."""
    shakes_hands: bool
    dejmps: bool
    max_age_s: float


def swaps_in_order(hops: int, repeaters: Sequence[int]) -> list[Swap]:
    """What each repeater joins when they swap in this order."""
    left_of, right_of = list(range(-1, hops)), list(range(1, hops + 2))
    levels, swaps = [0] * hops, []
    for repeater in repeaters:
        left, right = left_of[repeater], right_of[repeater]
        right_of[left], left_of[right] = right, left
        levels[left] = 1 + max(levels[left], levels[repeater])
        swaps.append(Swap(left, repeater, right, levels[left]))
    return swaps


class PathSchedule(NamedTuple):
    """The protocol on one path."""

    hops: int
    swaps: list[Swap]
    swaps_at_once: bool
    """If so, `swaps` only stands in for the order when the path is forecast."""
    rounds_at: Callable[[int, bool], int]
    """The rounds that every pair goes through, by its level and by whether it spans the path."""
    target_at: Callable[[int, bool], float | None]
    spare_rounds: int
    """Those that a pair may take after them, while it is short of a target."""
    cutoff_at: Callable[[int], float | None]

    def purifications(self) -> list[tuple[int, int, int]]:
        """The two ends and the most rounds of each span on which pairs are purified."""
        spans = [(hop, hop + 1, 0) for hop in range(self.hops)]
        spans += [(swap.left, swap.right, swap.level) for swap in self.swaps]
        rounds = [(a, b, self._most_rounds(level, b - a == self.hops)) for a, b, level in spans]
        return [each for each in rounds if each[2]]

    def _most_rounds(self, level: int, is_whole: bool) -> int:
        has_target = self.target_at(level, is_whole) is not None
        return self.rounds_at(level, is_whole) + self.spare_rounds * has_target

    def steps(self, last_action: int) -> tuple[Step, ...]:
        steps = [Step(DISCARD)] * self.hops

        def new_step() -> int:
            steps.append(Step(DISCARD))
            return len(steps) - 1

        def cutoff_s(level: int) -> float:
            return math.inf if (bound_s := self.cutoff_at(level)) is None else bound_s

        def purified(at: int, level: int, is_whole: bool) -> int:
            """Put the rounds from the step `at` on. Gives the step that their pairs reach."""
            rounds, target = self._most_rounds(level, is_whole), self.target_at(level, is_whole)
            done = 0 if target is None else len(steps) + rounds
            for past in range(rounds):
                after = new_step()
                enough = target if target and past >= self.rounds_at(level, is_whole) else 0.0
                steps[at], at = Step(PURIFY, at, after, done, cutoff_s(level), enough), after
            if target is None:
                return at
            steps[at] = Step(DISCARD, done=done, target_fidelity=target)
            return new_step()

        reached = [purified(hop, 0, self.hops == 1) for hop in range(self.hops)]
        level = 0
        if self.swaps_at_once:
            whole = new_step()
            for at in reached:
                steps[at] = Step(SWAP_AT_ONCE, next=whole, cutoff_s=cutoff_s(0))
            reached[0] = purified(whole, 1, True)
        for left, repeater, right, level in () if self.swaps_at_once else self.swaps:
            one, other, joined = reached[left], reached[repeater], new_step()
            steps[one] = Step(SWAP_AT_RIGHT_END, other, joined, cutoff_s=cutoff_s(level - 1))
            steps[other] = Step(SWAP_AT_LEFT_END, one, joined, cutoff_s=cutoff_s(level - 1))
            reached[left] = purified(joined, level, right - left == self.hops)
        steps[reached[0]] = Step(last_action, cutoff_s=cutoff_s(level))
        return tuple(steps)
