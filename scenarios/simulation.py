"""Simulating a plan: one clock for the network, the flows and the training."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import NotRequired, TypedDict, cast

import simpy

from analysis import RunWriter
from scenarios.federation.loop import train
from scenarios.federation.summary import LearningSummary
from scenarios.layout import topology_counts
from scenarios.link_pairs import LinkPairCount
from scenarios.network_notes import CLASSICAL_LIMIT, classical_limit_notes
from scenarios.networks import blaming_the_policy
from scenarios.plan import RunPlan
from scenarios.threads import Workers
from scenarios.traffic import EventTable, FlowSummary, NetworkSummary, Traffic, UsageTables
from scenarios.traffic.usage import MOST_READINGS
from scenarios.training_notes import training_notes

OnProgress = Callable[[float], None]

_READINGS_A_ROUND = 2


class RunSummary(TypedDict):
    """The content of a run's summary.json."""

    seed: int
    topology: dict[str, int]
    simulated_time_s: float
    pairs: int
    link_pairs: int | None
    classical_limit: dict[str, float]
    notes: list[str]
    classical_bits: NotRequired[int]
    learning: NotRequired[LearningSummary]
    flows: NotRequired[list[FlowSummary]]
    network: NotRequired[NetworkSummary]


def simulate(
    plan: RunPlan, writer: RunWriter, *, on_progress: OnProgress | None = None, threads: int = 1
) -> RunSummary:
    """Run the clock to the end of the training, or else of the flows, and give the summary.

    The tables go to `writer`, and the fraction done to `on_progress`. So many `threads` train and
    score clients side by side.
    """
    scenario, network, env = plan.scenario, plan.network, simpy.Environment()
    advance = on_progress or (lambda fraction: None)
    summary = RunSummary(
        seed=scenario.seed,
        topology=topology_counts(network),
        simulated_time_s=0.0,
        pairs=0,
        link_pairs=None,
        classical_limit=CLASSICAL_LIMIT,
        notes=[],
    )

    def after_round(fraction: float) -> None:
        if plan.training and not plan.training.knows_training_time:
            plan.hold_limits(env.now)  # The plan could not foresee how long the run would be.
        advance(fraction)

    with blaming_the_policy(), ExitStack() as held:
        log = EventTable(writer, log_pairs=scenario.network.event_log)
        engine = scenario.network.open_engine(env, network, scenario.seed, log)
        held.enter_context(closing(engine))
        workers = held.enter_context(closing(Workers(threads)))
        traffic = None
        if scenario.traffic:
            traffic = Traffic(
                env, engine, scenario.traffic, plan.flows, writer, advance, seed=scenario.seed
            )
        usage = UsageTables(env, engine, network, writer, plan.duration_s, *_usage_pace(plan))
        if plan.training:
            training = train(plan.training, env, engine, writer, workers, after_round)
            learning = cast(LearningSummary, env.run(env.process(training)))
            summary["classical_bits"] = learning["total_classical_bits"]
            summary["learning"] = learning
            summary["pairs"] += learning["total_pairs"]
        elif traffic:
            env.run(traffic.process)
        summary["network"] = usage.finish()
        if traffic:
            summary["flows"] = traffic.finish()
            summary["pairs"] += traffic.pairs
    made = LinkPairCount(sum(link["pairs"] for link in summary["network"]["links"]))
    summary["link_pairs"] = made.behind(summary["pairs"])
    summary["simulated_time_s"] = float(env.now)
    flow_notes = traffic.notes() if traffic else ()
    summary["notes"] = [*plan.notes(env.now), *flow_notes, *log.notes(), *_warnings(summary)]
    if scenario.learning:
        summary["notes"] += training_notes(summary["learning"], scenario.learning.rounds)
    return summary


def _usage_pace(plan: RunPlan) -> tuple[float | None, int]:
    """The step to which readings of the network's use keep, and how many there are to be."""
    if plan.training:
        return None, _READINGS_A_ROUND * plan.training.forecast.rounds
    traffic = plan.scenario.traffic
    return traffic.step if traffic else None, MOST_READINGS


def _warnings(summary: RunSummary) -> Iterator[str]:
    """What a reader of the averages alone would miss."""
    flows, learning = summary.get("flows", []), summary.get("learning")
    clients = learning["clients"] if learning else []
    fidelities = [(flow["name"], flow["pair_fidelity"]) for flow in flows]
    fidelities += [(client["name"], client["pair_fidelity"]) for client in clients]
    yield from classical_limit_notes(fidelities)
    if (expired := summary["network"]["expired_pairs"]) > summary["pairs"]:
        yield f"{expired:,} pairs were dropped by cutoff or max_age, more than were delivered."
