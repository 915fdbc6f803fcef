"""A policy as its user states it, and the memories that each link then has."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from netsim.elements import Ends
from netsim.errors import NetworkError
from netsim.hardware.common import Delay, Lifetime
from netsim.parameters import check_fields
from netsim.paths.plan import Description
from netsim.requests import MAX_LANES, LaneCount

NO_PAIR = -1
"""What a policy is given where it asks for a pair and there is none."""
MOST_CALLS_AN_ATTEMPT = 1000
"""Timers that come more often than this, for the quickest link, would stall the clock."""

PolicyName = Literal["greedy", "max_weight", "swap_asap", "on_demand"]
PolicyRule = Callable[[Any], object]
"""A function of a `View`."""


class PolicyError(ValueError):
    """A policy asked for the impossible, or could not run. That ends the simulation."""


class RefusedError(Exception):
    """Says why the kernel has refused a policy. Its `Control` says what the policy tried."""


class EndlessError(Exception):
    """A call of a policy has used up `max_iterations`."""


@dataclass(frozen=True, eq=False)
class Policy:
    """Links make pairs for nobody, and `rule` decides what becomes of them.

    Example:
        >>> from dataclasses import replace
        >>> from netsim import Network, Policy
        >>> from netsim.topology import chain
        >>> network = Network.from_graph(chain(3, length_m=20e3))
        >>> replace(network, policy=Policy("greedy", delay_s=1e-4)).policy.name
        'greedy'
    """

    rule: PolicyName | PolicyRule
    """A built-in policy, or your own function of a `View`."""
    every_s: Lifetime | None = None
    """Call it at the multiples of this time. None calls it whenever something has changed."""
    delay_s: Delay = 0.0
    """How long after a decision the nodes act on it."""
    memories: dict[str, dict[str, LaneCount]] | None = None
    """By node and then by neighbour, the memories that the node gives to that link. Its other
    links share the rest evenly."""
    state: Annotated[int, Field(ge=0, le=10**8)] | tuple[float, ...] = 0
    """The numbers that it keeps from call to call: their first values, or how many zeros."""
    compiled: bool = True
    """Whether numba compiles it. As plain Python it is slower, and gives the same result."""
    max_iterations: Annotated[int, Field(ge=1, le=10**18)] = 10_000_000
    """Your own policy is stopped as endless if one call of it takes more loop iterations and
    function calls than this."""

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    def name(self) -> str:
        """What messages call it."""
        rule = getattr(self.rule, "func", self.rule)
        return rule if isinstance(rule, str) else getattr(rule, "__name__", type(rule).__name__)

    def check(self, network: Description) -> None:
        """Refuse a network on which it cannot work."""
        if network.purification:
            raise NetworkError("a policy decides itself what to purify; leave `purification` out")
        if isinstance(network.swapping.cutoff_s, tuple):
            raise NetworkError("a policy has no nesting levels; give one cutoff, or a max_age")
        attempt_s = min((link.attempt_s for link in network.links.values()), default=0.0)
        if self.every_s and self.every_s * MOST_CALLS_AN_ATTEMPT < attempt_s:
            raise NetworkError(
                f"every is {self.every_s:g} s, which is over {MOST_CALLS_AN_ATTEMPT:,} calls in "
                f"each attempt of the quickest link ({attempt_s:g} s)"
            )
        self.split(network)

    def split(self, network: Description) -> dict[Ends, tuple[int, int]]:
        """The memories at the two ends of each link."""
        neighbours: dict[str, list[str]] = {name: [] for name in network.nodes}
        for one, other in network.links:
            neighbours[one].append(other)
            neighbours[other].append(one)
        stated = {network.find_node(name): own for name, own in (self.memories or {}).items()}
        shares = {
            name: _shares(name, node.memories, neighbours[name], stated.get(name, {}))
            for name, node in network.nodes.items()
        }
        return {(a, b): (shares[a][b], shares[b][a]) for a, b in network.links}


def _shares(
    node: str, memories: int, neighbours: list[str], stated: Mapping[str, int]
) -> dict[str, int]:
    """What does not divide evenly goes to the neighbours whose names sort first."""
    if strangers := stated.keys() - set(neighbours):
        raise NetworkError(f"memories names {min(strangers)}, which has no link to {node}")
    others = sorted(set(neighbours) - stated.keys())
    if (needed := sum(stated.values()) + len(others)) > memories:
        raise NetworkError(
            f"under a policy every link has memories of its own, so {node} needs {needed} for its "
            f"{len(neighbours)} link(s), but it has {memories}"
        )
    each, spare = divmod(memories - sum(stated.values()), len(others) or 1)
    return {name: min(each + (at < spare), MAX_LANES) for at, name in enumerate(others)} | {
        **stated
    }
