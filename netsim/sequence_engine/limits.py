"""The settings that SeQUeNCe cannot honour. Finding them does not import it."""

from collections.abc import Iterator
from importlib.util import find_spec

from netsim.elements import element_name
from netsim.hardware.link import LIGHT_SPEED_M_PER_S, Link
from netsim.network import Network
from netsim.paths import Plan
from netsim.topology.sequence_config import HERALDING_DELAYS

MAX_ROUTERS = 100
"""On one path. SeQUeNCe sets up a channel and a route between every two of them."""


def unsupported(network: Network) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each obstacle, as its key in a scenario's `network` and the reason."""
    swapping = network.swapping
    if network.policy is not None:
        yield ("policy",), "SeQUeNCe makes pairs only for reservations; use the simpy engine"
    if network.purification is not None:
        reason = "SeQUeNCe purifies only pairs of exactly equal fidelity, so it stalls under decay"
        yield ("purification",), f"{reason}; leave this out, or use the simpy engine"
    if swapping.order != "nested":
        yield ("swapping", "order"), "SeQUeNCe swaps only in nested order; use the simpy engine"
    if swapping.restart == "held":
        reason = "SeQUeNCe always restarts a link as soon as its own memories are free"
        yield ("swapping", "restart"), f"{reason}; set it to early, or use the simpy engine"
    for key, bound in (("cutoff", swapping.cutoff_s), ("max_age", swapping.max_age_s)):
        if bound is not None:
            reason = "SeQUeNCe's cutoff counts from a photon's emission, not from a pair's herald"
            yield ("swapping", key), f"{reason}; leave this out, or use the simpy engine"
    yield from _unlike_its_hardware(network)
    for ends, link in network.links.items():
        if link.attempt_s < HERALDING_DELAYS * link.delay_s * (1 - 1e-9):
            yield _attempt_too_short(element_name(ends), link)
            break
    if find_spec("sequence") is None:
        advice = "in a clone of qfedsim, on Python 3.12 to 3.14, run: pip install '.[sequence]'"
        yield ("engine",), f"SeQUeNCe is not installed; {advice}"


def unfit_path(plan: Plan) -> str | None:
    """Why a request cannot be served along this route, if it cannot."""
    if len(plan.paths) > 1:
        return "SeQUeNCe's reservations make pairs, not GHZ states; use the simpy engine"
    if len(plan.path) > MAX_ROUTERS:
        nodes = len(plan.path)
        return f"the path has {nodes} nodes, and the sequence engine's limit is {MAX_ROUTERS}"
    return None


def _unlike_its_hardware(network: Network) -> Iterator[tuple[tuple[str, ...], str]]:
    nodes, links = network.nodes.values(), network.links.values()
    found = {
        ("node", "communication_qubits"): (
            any(node.takes_turns for node in nodes),
            "in SeQUeNCe all of a router's memories attempt at once; set this to null",
        ),
        ("node", "dephasing_attempts"): (
            any(node.dephasing_attempts for node in nodes),
            "in SeQUeNCe attempts disturb no memory; set this to null",
        ),
        ("link", "station"): (
            any(link.station != 0.5 for link in links),
            "the sequence engine puts each station half-way; leave this out",
        ),
        ("link", "modes"): (
            any(link.modes > 1 for link in links),
            "in SeQUeNCe an attempt has one mode; leave this out",
        ),
        ("link", "drift", "flight_time"): (
            any("flight_time" in link.drift for link in links),
            "SeQUeNCe's channels keep their delays; leave this out",
        ),
    }
    for key, (is_used, reason) in found.items():
        if is_used:
            yield key, f"{reason}, or use the simpy engine"


def _attempt_too_short(name: str, link: Link) -> tuple[tuple[str, ...], str]:
    shortest_s = HERALDING_DELAYS * link.delay_s
    problem = (
        f"in SeQUeNCe an attempt takes at least {HERALDING_DELAYS} classical delays, but on the "
        f"link {name} it takes {link.attempt_s / link.delay_s:.3g}"
    )
    if link.attempt_time_s is None and link.delay_s <= link.length_m / LIGHT_SPEED_M_PER_S:
        advice = f"set network.link.heralding_delays to {HERALDING_DELAYS} or more"
        return ("link", "heralding_delays"), f"{problem}; {advice}"
    return ("link", "attempt_time"), f"{problem}; set attempt_time to {shortest_s:g} s or more"
