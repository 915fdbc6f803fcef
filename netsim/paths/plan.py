"""How a lane will work on a route: its swaps, its rounds of purification and its memories."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Protocol

from netsim.blueprint import Blueprint, PathSchedule, swaps_in_order
from netsim.elements import Element, Ends, link_key
from netsim.errors import NetworkError
from netsim.hardware import Link, Node
from netsim.paths.forecast import PairForecast
from netsim.protocols import SWAP_ORDERS, Purification, Swapping, nested

Path = tuple[str, ...]
HopMemories = list[tuple[int, int]]


class Description(Protocol):
    """What planning and routing need to know of a `Network`."""

    @property
    def nodes(self) -> Mapping[str, Node]: ...
    @property
    def links(self) -> Mapping[Ends, Link]: ...
    @property
    def swapping(self) -> Swapping: ...
    @property
    def purification(self) -> Purification | None: ...
    @property
    def max_wait_s(self) -> float: ...
    def find_node(self, name: str) -> str: ...


class Rounds(NamedTuple):
    """The rounds of purification on one route."""

    by_level: tuple[int, ...] = ()
    """From the links up."""
    end_to_end: int = 0
    spare: int = 0
    """For a pair that is still short of the target."""

    @classmethod
    def within(cls, scope: str | None, count: int | tuple[int, ...]) -> "Rounds":
        if isinstance(count, tuple):
            return cls(count)
        return cls(end_to_end=count) if scope == "end_to_end" else cls((count,))

    def at(self, level: int, is_whole: bool) -> int:
        return sum(self.by_level[level : level + 1]) + self.end_to_end * is_whole


@dataclass(frozen=True, kw_only=True, eq=False)
class Plan:
    paths: tuple[Path, ...]
    """One from a GHZ state's hub to each member, or just one.

    That starts at the end whose name sorts first, so the direction of a request changes nothing.
    """
    nodes: tuple[str, ...]
    links: tuple[Ends, ...]
    """What the blueprint's facts are about."""
    blueprint: Blueprint
    rounds: Rounds
    memories: dict[str, int]
    """What one lane holds at each node."""
    most_lanes: int
    forecast: PairForecast
    """For one lane on the slowest path, if no pair expired."""
    causes_of_loss: str
    """The end of a complaint: the settings by which pairs are thrown away."""
    notes: tuple[str, ...]
    """What planning chose or left out, each as the end of a sentence about the route."""

    @property
    def path(self) -> Path:
        return self.paths[0]

    @cached_property
    def elements(self) -> tuple[Element, ...]:
        return *self.nodes, *self.links

    def lanes_for(self, asked: int | None) -> int:
        """Those that a request gets alone. None asks for as many as fit."""
        return min(asked or self.most_lanes, self.most_lanes)

    def paths_from(self, source: str) -> tuple[Path, ...]:
        return self.paths if self.path[0] == source else (self.path[::-1],)


def links_along(path: Sequence[str]) -> list[Ends]:
    return [link_key(*ends) for ends in pairwise(path)]


def schedule_for(network: Description, path: Path, rounds: Rounds) -> PathSchedule:
    """The network's protocols on one path."""
    swapping, purification = network.swapping, network.purification
    links = [network.links[ends] for ends in links_along(path)]
    order = swapping.order if callable(swapping.order) else SWAP_ORDERS[swapping.order]
    repeaters = list(order(path, links))
    at_once = not repeaters and len(links) > 1
    if at_once:
        repeaters = nested(path, links)
        by_level = purification and isinstance(purification.rounds, tuple)
        if by_level or isinstance(swapping.cutoff_s, tuple) or swapping.handshake:
            raise NetworkError("repeaters that swap at once have no nesting levels or handshake")
    if Counter(repeaters) != Counter(path[1:-1]):
        raise NetworkError(
            f"the swap order gave {repeaters}; it must name each of {list(path[1:-1])} once"
        )

    def target_at(level: int, is_whole: bool) -> float | None:
        if purification and (level == 0 if purification.scope == "link" else is_whole):
            return purification.target_fidelity
        return None

    positions = {name: at for at, name in enumerate(path)}
    swaps = swaps_in_order(len(links), [positions[name] for name in repeaters])
    return PathSchedule(
        len(links), swaps, at_once, rounds.at, target_at, rounds.spare, swapping.cutoff_at
    )


def lane_memories(
    network: Description, paths: Sequence[Path], schedules: Sequence[PathSchedule]
) -> tuple[list[HopMemories], bool]:
    """A lane's memories at the ends of each hop, and whether they are all that it could use.

    To make all the inputs of r rounds side by side takes 2^r. The least is r + 1, at the ends of
    the pairs that are purified: one waiting for each round, and one being made.
    """
    names, least, most = [], [], []
    for path, schedule in zip(paths, schedules, strict=True):
        at_end, over_hop = [1] * (2 * schedule.hops), [0] * schedule.hops
        for left, right, rounds in schedule.purifications():
            at_end[2 * left] += rounds
            at_end[2 * right - 1] += rounds
            for hop in range(left, right):
                over_hop[hop] += rounds
        names += [name for ends in pairwise(path) for name in ends]
        least += at_end
        most += [2**rounds for rounds in over_hop for _ in range(2)]
    held = list(least)
    ends_at: dict[str, list[int]] = {}
    for end, name in enumerate(names):
        ends_at.setdefault(name, []).append(end)
    for name, ends in ends_at.items():
        has, needs = network.nodes[name].memories, sum(least[end] for end in ends)
        if has < needs:
            rounds = max(least[end] for end in ends) - 1
            purpose = f" for {rounds} round(s) of purification" if rounds else ""
            raise NetworkError(
                f"a lane needs {needs} memories at {name}{purpose}, but it has {has}"
            )
        spare = has - needs
        while spare and (short := [end for end in ends if held[end] < most[end]]):
            held[min(short, key=held.__getitem__)] += 1
            spare -= 1
    by_hop = iter(zip(held[::2], held[1::2], strict=True))
    return [[next(by_hop) for _ in path[1:]] for path in paths], held == most


def causes_of_loss(network: Description, paths: Sequence[Path]) -> str:
    causes, swapping = [], network.swapping
    if isinstance(swapping.cutoff_s, tuple):
        causes.append("the cutoffs")
    elif swapping.cutoff_s is not None:
        causes.append(f"the cutoff of {swapping.cutoff_s:g} s")
    if swapping.max_age_s is not None:
        causes.append(f"the max_age of {swapping.max_age_s:g} s")
    if math.prod(network.nodes[name].swap_success for path in paths for name in path[1:-1]) < 1:
        causes.append("swaps that fail")
    if network.purification is not None:
        target = network.purification.target_fidelity
        causes.append("purification" + (f" to the target fidelity {target:g}" if target else ""))
    return f"; pairs are lost to {' and '.join(causes)}" if causes else ""


def notes_on(
    network: Description, schedules: Sequence[PathSchedule], rounds: Rounds, is_parallel: bool
) -> Iterator[str]:
    if (purification := network.purification) is None:
        return
    if not purification.is_fixed:
        where = " end to end" if rounds.end_to_end else " on each link" * any(rounds.by_level)
        count = sum(rounds.by_level) + rounds.end_to_end
        yield f"the plan has {count} round(s) of purification{where}"
    if target := purification.target_fidelity:
        then = "gets one more round, and if still short " * rounds.spare
        yield f"a pair below the target fidelity {target:g} {then}is thrown away"
        if len(schedules) > 1 or (purification.scope == "link" and schedules[0].swaps):
            before = "swapped" if len(schedules) == 1 else "swapped or fused"
            yield f"the target holds before pairs are {before}, so delivered pairs can be below it"
    top = max((swap.level for schedule in schedules for swap in schedule.swaps), default=0)
    if any(rounds.by_level[top + 1 :]):
        yield f"there is no nesting level above {top}, so the rounds for those are left out"
    if not is_parallel:
        yield "memories are too few to make purification's inputs side by side, so they are reused"
