"""The plan of a run, which `check` prints and `run` runs. Making it makes every refusal."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from netsim.network import Network
from scenarios.assembly import build_federation, plan_rounds
from scenarios.federation.planning import TrainingPlan
from scenarios.layout import layout
from scenarios.limits import refuse_excess
from scenarios.network_notes import cut_off_notes, drift_notes, network_notes
from scenarios.network_work import NetworkWork, WorkForecast
from scenarios.networks import blaming_the_policy, network_of
from scenarios.resources import Resources, network_resources, training_resources
from scenarios.routes import Route, route_notes, unless_down
from scenarios.schema.scenario import Scenario
from scenarios.schema.traffic import FlowSection
from scenarios.threads import one_blas_thread
from scenarios.traffic.routes import flow_routes
from scenarios.training_notes import balanced_accuracy_notes

_NOTABLE_STRETCH = 10


@dataclass(frozen=True, kw_only=True)
class RunPlan:
    """Everything about a run that is fixed before it starts."""

    scenario: Scenario
    network: Network
    flows: Sequence[Route]
    training: TrainingPlan | None

    @property
    def duration_s(self) -> float:
        """The simulated time that it is expected to take."""
        if self.training:
            return self.training.forecast.simulated_time_s
        return (self.scenario.traffic and self.scenario.traffic.duration) or 0.0

    @cached_property
    def longest_s(self) -> float:
        """What drift, outages and flows may make of that."""
        return self._work_forecast.training_s(self.training) if self.training else self.duration_s

    @cached_property
    def network_work(self) -> NetworkWork:
        return self._work_forecast.work(self.longest_s)

    @cached_property
    def flow_pairs(self) -> list[float]:
        """What each flow would get in the expected time if it were alone."""
        flows = zip(self._flow_sections, self.flows, strict=True)
        return [route.rate_hz * flow.active_s(self.duration_s) for flow, route in flows]

    @cached_property
    def resources(self) -> Resources:
        """Roughly what it will take of the computer."""
        pairs = sum(self.flow_pairs) + self._training_pairs
        parts = network_resources(self.scenario, self.network_work, pairs, self.longest_s)
        return parts + training_resources(self.training) if self.training else parts

    def notes(self, end_s: float) -> Iterator[str]:
        """What a reader of either the plan or the results should know, if the run ends then."""
        yield from network_notes(self.network, self._flows, end_s)
        clients = self.training.federation.clients if self.training else ()
        yield from drift_notes(self.network, {each.name: each.device for each in clients}, end_s)
        routes = [*self.flows, *(self.training.transport.routes if self.training else ())]
        yield from route_notes(routes)
        yield from cut_off_notes(self.network, routes, end_s)
        if self.training:
            yield from self.training.notes()
            yield from balanced_accuracy_notes(self.training.federation)

    def warnings(self) -> Iterator[str]:
        """What a user should hear before the run starts."""
        if self.training:
            yield from self.training.warnings()
        if self.longest_s > _NOTABLE_STRETCH * self.duration_s:
            yield (
                f"Drift, outages, flows or messages that fail may stretch the training from "
                f"{self.duration_s:.3g} to about {self.longest_s:.2g} simulated seconds."
            )
        if self.resources.is_large:
            yield f"This is a large run: it will take {self.resources}."

    def layout(self) -> dict[str, object]:
        transport = self.training.transport if self.training else None
        return layout(self.scenario, self.network, transport)

    def hold_limits(self, duration_s: float) -> None:
        """Refuse to go on for so long, if that is more than can be simulated or stored."""
        refuse_excess(self.scenario, self.network, self.flows, self._training_pairs, duration_s)

    @property
    def _flow_sections(self) -> Sequence[FlowSection]:
        return self.scenario.traffic.flows if self.scenario.traffic else []

    @property
    def _flows(self) -> list[tuple[FlowSection, Route]]:
        """A flow over trusted relays is there once for each segment."""
        flows = zip(self._flow_sections, self.flows, strict=True)
        return [(flow, part) for flow, route in flows for part in route.segments or [route]]

    @property
    def _training_pairs(self) -> int:
        return self.training.forecast.pairs if self.training else 0

    @property
    def _work_forecast(self) -> WorkForecast:
        return WorkForecast(self.network, self._flows, self.training)


def plan_run(scenario: Scenario) -> RunPlan:
    """The plan of `scenario`. Bad input raises `InputError`."""
    with scenario.locating(), blaming_the_policy():
        network = network_of(scenario)
        flows = []
        if traffic := scenario.traffic:
            end_s = traffic.duration or math.inf
            spans_s = [(flow.start, flow.start + flow.active_s(end_s)) for flow in traffic.flows]
            flows = unless_down(network, scenario.seed, flow_routes(network, traffic), spans_s)
        training = None
        if scenario.learning:
            with one_blas_thread():
                federation = build_federation(scenario.learning, network, scenario.seed)
            training = plan_rounds(scenario.learning, federation)
        plan = RunPlan(scenario=scenario, network=network, flows=flows, training=training)
        plan.hold_limits(plan.duration_s)
    return plan
