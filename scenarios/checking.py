"""A scenario's plan as a report, without running it."""

from dataclasses import asdict, replace
from typing import NotRequired, TypedDict, cast

from netsim.physics import Paulis, teleport_fidelity
from scenarios.federation.guarantee import guarantee
from scenarios.federation.planning import TrainingPlan
from scenarios.federation.regions import Regions
from scenarios.federation.uploads import SingleUploads
from scenarios.layout import topology_counts
from scenarios.network_notes import CLASSICAL_LIMIT, classical_limit_notes
from scenarios.networks import blaming_the_policy
from scenarios.plan import plan_run
from scenarios.routes import Route, unless_down
from scenarios.schema.scenario import Scenario
from scenarios.traffic.routes import sharing_a_policy


class RouteReport(TypedDict):
    """A route that can get no pairs has only its name and its `failure`."""

    name: str
    failure: str | None
    path: NotRequired[tuple[str, ...]]
    length_m: NotRequired[float]
    lanes: NotRequired[int]
    rate_hz: NotRequired[float]
    link_pairs_per_pair: NotRequired[float]
    pair_fidelity: NotRequired[float]
    teleport_fidelity: NotRequired[float]
    paulis: NotRequired[Paulis]
    key_rate_hz: NotRequired[float | None]
    """None for GHZ states."""
    member_paulis: NotRequired[tuple[Paulis, ...]]
    ghz_fidelity: NotRequired[float | None]
    pairs: NotRequired[int]
    """For a flow."""


class LearningReport(TypedDict):
    """Any further figures of the transport's, and of differential privacy, stand beside these."""

    mode: str
    clients: int
    parameters: int
    class_counts: dict[str, int]
    positive_class: str | None
    model_inputs: list[str]
    rounds: int
    pairs: int
    link_pairs: int
    classical_bits: int
    simulated_time_s: float
    regions: NotRequired[dict[str, list[str]]]
    regional_rounds: NotRequired[int]


class Report(TypedDict):
    topology: dict[str, int]
    routes: list[RouteReport]
    flows_share: bool
    """Whether the figures of steady flows allow for each other, as they do under a policy."""
    classical_limit: dict[str, float]
    learning: NotRequired[LearningReport]
    cpu_s: float
    disk_bytes: int
    notes: list[str]


def check(scenario: Scenario) -> Report:
    """The routes of `scenario` and what a run will cost.

    It refuses, with `InputError`, all that `run` refuses at its start.

    Example:
        >>> import scenarios
        >>> report = scenarios.check(scenarios.load("surfnet-a2g"))
        >>> len(report["routes"])
        5
    """
    plan = plan_run(scenario)
    if plan.network.policy and scenario.traffic:
        with scenario.locating(), blaming_the_policy():
            shared = sharing_a_policy(
                plan.network, scenario.traffic.flows, plan.flows, plan.duration_s
            )
        plan = replace(plan, flows=shared)
    routes = [_route(*flow) for flow in zip(plan.flows, plan.flow_pairs, strict=True)]
    report = Report(
        topology=topology_counts(plan.network),
        routes=routes,
        flows_share=bool(plan.network.policy and plan.flows),
        classical_limit=CLASSICAL_LIMIT.copy(),
        cpu_s=plan.resources.cpu_s,
        disk_bytes=round(plan.resources.disk_bytes),
        notes=list(plan.notes(plan.duration_s)),
    )
    if training := plan.training:
        # Keys can be made from the start, but an upload waits for its training.
        uploads = isinstance(training.transport, SingleUploads)
        ready_s = min(training.federation.training_times_s) if uploads else 0.0
        its_routes = training.transport.routes
        spans_s = [(ready_s, ready_s + plan.network.max_wait_s)] * len(its_routes)
        routes += map(_route, unless_down(plan.network, scenario.seed, its_routes, spans_s))
        report["learning"] = _learning(training)
    fidelities = ((route["name"], route.get("pair_fidelity")) for route in routes)
    notes = [*report["notes"], *classical_limit_notes(fidelities), *plan.warnings()]
    report["notes"] = list(dict.fromkeys(notes))
    return report


def _route(route: Route, pairs: float | None = None) -> RouteReport:
    if route.estimate is None:
        return {"name": route.name, "failure": route.failure}
    report = {
        "name": route.name,
        "failure": None,
        **asdict(route.estimate),
        "teleport_fidelity": teleport_fidelity(route.estimate.pair_fidelity),
    }
    if route.estimate.ghz_fidelity is not None:
        report["key_rate_hz"] = None
    return cast(RouteReport, report if pairs is None else report | {"pairs": round(pairs)})


def _learning(plan: TrainingPlan) -> LearningReport:
    federation, forecast = plan.federation, plan.forecast
    report = LearningReport(
        mode=federation.settings.mode,
        clients=len(federation.clients),
        parameters=len(federation.outline.periods),
        class_counts=federation.class_counts,
        positive_class=federation.data.positive_class,
        model_inputs=list(federation.data.inputs),
        rounds=forecast.rounds,
        pairs=forecast.pairs,
        link_pairs=forecast.link_pairs,
        classical_bits=forecast.classical_bits,
        simulated_time_s=forecast.simulated_time_s,
    )
    promised = guarantee(
        federation, forecast.more, forecast.rounds * federation.settings.regional_rounds
    )
    if isinstance(plan.transport, Regions):
        report["regions"] = plan.transport.members
        report["regional_rounds"] = federation.settings.regional_rounds
    return cast(LearningReport, {**report, **forecast.more, **promised})
