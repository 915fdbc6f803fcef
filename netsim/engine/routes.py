"""The route that a request takes at one moment, and how long that choice holds."""

import math
from typing import NamedTuple

from netsim.elements import Element, element_name
from netsim.engine.outages import Outages
from netsim.errors import NetworkError
from netsim.paths import Plan, Router
from netsim.paths.routing import Load
from netsim.requests import Request


class RouteChoice(NamedTuple):
    plan: Plan | None
    """None while outages leave no usable path."""
    until_s: float
    """When something on the route goes down, or something in the way is repaired."""
    obstacles: str | None
    """What is down and in the way."""


class OutagesMet:
    """Tells one request's router what is down, and keeps what it has found to be."""

    def __init__(self, outages: Outages) -> None:
        self.outages = outages
        self.now_s = 0.0
        self.down: dict[Element, tuple[float, str]] = {}

    def __call__(self, element: Element) -> bool:
        if outage := self.outages.current(element, self.now_s):
            self.down[element] = outage
        return outage is not None


def choose_route(
    router: Router, is_down: OutagesMet, load: Load, request: Request, now_s: float
) -> RouteChoice:
    """Raises NetworkError if there would be no usable route even with everything up."""
    is_down.now_s, outages, down = now_s, is_down.outages, is_down.down
    down.clear()

    def is_up(plan: Plan) -> bool:
        return not sum(map(is_down, outages.at_risk(plan)))

    source, targets = request.source, request.targets
    plan: Plan | None = router.plan(source, targets, request.path, None, load, request.lanes)
    if plan and not outages.at_risk(plan):
        return RouteChoice(plan, math.inf, None)
    if plan and not is_up(plan):
        try:
            detour = router.plan(source, targets, request.path, is_down, load, request.lanes)
            plan = detour if is_up(detour) else None
        except NetworkError:
            plan = None
    at_risk = outages.at_risk(plan) if plan else ()
    until_s = min([outages.next_start(element, now_s) for element in at_risk], default=math.inf)
    if not down:
        return RouteChoice(plan, until_s, None)
    obstacles = [
        f"{element_name(element)} is down for {cause}"
        + (f" until {end_s:.6g} s" if end_s < math.inf else " that is never repaired")
        for element, (end_s, cause) in down.items()
    ]
    return RouteChoice(
        plan, min(until_s, *(end_s for end_s, _ in down.values())), "; ".join(obstacles)
    )
