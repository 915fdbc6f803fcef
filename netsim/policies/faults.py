"""The words for what a policy has done wrong."""

import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path

from netsim.kernel.state import WAITING
from netsim.policies import state as codes
from netsim.policies.drivers import is_compiled
from netsim.policies.settings import NO_PAIR, EndlessError, Policy, PolicyError, RefusedError
from netsim.policies.state import World
from netsim.policies.view import View


def fault(
    policy: Policy, error: Exception, view: View, names: Sequence[str], requests: Mapping[int, str]
) -> PolicyError:
    """`error` has ended a call of the policy. `names` are the nodes'."""
    if isinstance(error, RefusedError):
        did = f"tried to {_tried(view._world, names, requests)}, but {error}"
    elif isinstance(error, EndlessError):
        did = (
            f"seems to be in an endless loop: one call took over {policy.max_iterations:,} loop "
            "iterations and function calls. If it needs more, raise `max_iterations`"
        )
    else:
        did = f"raised {type(error).__name__}: {error}"
    frames, here = traceback.extract_tb(error.__traceback__), Path(__file__).parent
    if is_compiled(policy):
        did += ". With `compiled: false`, this names the line"
    elif own := [frame for frame in frames if Path(frame.filename).parent != here]:
        did += f" ({own[-1].filename}, line {own[-1].lineno})"
    return PolicyError(f"at {view.now:.6g} s, the policy {policy.name} {did}")


def _tried(world: World, names: Sequence[str], requests: Mapping[int, str]) -> str:
    control = world.control
    one, other = control.one, control.other

    def pair(index: int) -> str:
        is_slot = control.first_slot <= index < control.end_slot
        if is_slot and (slot := world.net.slots[index]).state == WAITING:
            return f"pair {index} ({names[slot.left]} – {names[slot.right]})"
        return "NO_PAIR" if index == NO_PAIR else f"pair {index}"

    request = f"request {other}" + (f" ({requests[other]})" if other in requests else "")
    return {
        codes.SWAP: f"swap {pair(one)} with {pair(other)}",
        codes.PURIFY: f"purify {pair(one)} with {pair(other)}",
        codes.PURIFY_TWIRLED: f"purify {pair(one)} with {pair(other)}",
        codes.DELIVER: f"deliver {pair(one)} to {request}",
        codes.FUSE: f"fuse {'pairs' if one == NO_PAIR else pair(one)} for {request}",
        codes.DISCARD: f"discard {pair(one)}",
        codes.PAUSE: f"pause link {one}",
        codes.RESUME: f"resume link {one}",
        codes.ALLOT: f"allot {other} memories to link {one}",
        codes.WAKE: f"wake in {control.value:g} s",
        codes.MEASURE: f"read the errors of {pair(one)}",
        codes.NODE: f"ask about node {one}" + (f" ({names[one]})" if 0 <= one < len(names) else ""),
        codes.LINK: f"ask about link {one}",
        codes.PAIR: f"ask about {pair(one)}",
        codes.REQUEST: f"ask about request {one}",
        codes.MEMBER: f"ask about member {one}",
    }.get(control.action, "act")
