"""Rough estimates of a run's CPU time and disk space, meant to be within a factor of three."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from analysis.documents.numbers import number_text
from learning.models.interface import Processor
from learning.models.timing import step_cpu_s
from scenarios.federation.federation import Federation
from scenarios.federation.planning import TrainingPlan
from scenarios.network_work import NetworkWork
from scenarios.schema.scenario import Scenario
from scenarios.threads import one_blas_thread

LONG_RUN_CPU_S = 600
LARGE_RUN_BYTES = 5e9

# Measured on one core of a small virtual machine.
_START_S, _EMPTY_FOLDER_BYTES = 1.2, 50_000
_LINK_PAIR_S = {"simpy": 1e-7, "sequence": 2e-3}
_TURN_S = 1e-4
_LINK_SEEN_S, _PLAIN_LINK_SEEN_S = 5e-8, 3e-6
_DRIFT_STEP_S = 1e-6
_STEP_ROW_S, _STEP_ROW_BYTES = 3e-6, 40
_LOGGED_PAIR_S, _LOGGED_PAIR_BYTES = 5e-7, 20
_ROUND_S = 1e-3
_CLIENT_ROW_S, _CLIENT_ROW_BYTES = 1e-5, 20
_TRAINING_S, _TRAINING_BYTES = 7e-4, 200
_TELEPORTED_PAIR_S = 2e-7
_SCORED_CELL_S = 1e-7
_STEP_S, _MULTIPLY_ADD_S = 1e-5, 1.5e-10

# Timing loads the simulators, which pays only for a long run, and must itself be quick.
_WORTH_TIMING_S, _SLOWEST_TIMED_SAMPLE_S = 5.0, 0.5


@dataclass(frozen=True, kw_only=True)
class Resources:
    cpu_s: float
    disk_bytes: float

    def __add__(self, other: "Resources") -> "Resources":
        return Resources(
            cpu_s=self.cpu_s + other.cpu_s, disk_bytes=self.disk_bytes + other.disk_bytes
        )

    def __str__(self) -> str:
        cpu = _roughly(self.cpu_s, {"s": 1, "min": 60, "h": 3600, "days": 86_400})
        disk = _roughly(self.disk_bytes, {"kB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12})
        return f"roughly {cpu} of CPU time and {disk} of disk"

    @property
    def is_large(self) -> bool:
        """Whether a user should hear of it before the run."""
        return self.cpu_s > LONG_RUN_CPU_S or self.disk_bytes > LARGE_RUN_BYTES


def network_resources(
    scenario: Scenario, work: NetworkWork, pairs: float, duration_s: float
) -> Resources:
    """For starting up, and for an engine that does this `work` and delivers so many `pairs`."""
    section, traffic = scenario.network, scenario.traffic
    rows = sum(flow.active_s(duration_s) for flow in traffic.flows) / traffic.step if traffic else 0
    logged = pairs if section.event_log else 0
    engine_s = work.link_pairs * _LINK_PAIR_S[section.engine]
    engine_s += work.turns * _TURN_S + work.drift_steps * _DRIFT_STEP_S
    is_compiled = getattr(section.policy, "compiled", True)
    engine_s += work.links_seen * (_LINK_SEEN_S if is_compiled else _PLAIN_LINK_SEEN_S)
    return Resources(
        cpu_s=_START_S + engine_s + rows * _STEP_ROW_S + logged * _LOGGED_PAIR_S,
        disk_bytes=_EMPTY_FOLDER_BYTES + rows * _STEP_ROW_BYTES + logged * _LOGGED_PAIR_BYTES,
    )


def training_resources(plan: TrainingPlan) -> Resources:
    federation, forecast = plan.federation, plan.forecast
    clients, parameter_bytes = federation.clients, 8 * len(federation.outline.periods)
    cpu_s = forecast.rounds * (_ROUND_S + len(clients) * _CLIENT_ROW_S)
    cpu_s += _training_cpu_s(federation, forecast.trainings)
    cpu_s += _scoring_cpu_s(federation, forecast.rounds)
    disk_bytes = forecast.rounds * (parameter_bytes + len(clients) * _CLIENT_ROW_BYTES)
    disk_bytes += forecast.trainings * (parameter_bytes + _TRAINING_BYTES)
    return Resources(cpu_s=cpu_s + forecast.pairs * _TELEPORTED_PAIR_S, disk_bytes=disk_bytes)


def _training_cpu_s(federation: Federation, trainings: float) -> float:
    """Clients whose steps are of one kind are timed together, by their mean step."""
    kinds: defaultdict[tuple[bool, bool], list[tuple[int, int, Processor]]] = defaultdict(list)
    for client, work in zip(federation.clients, federation.workloads, strict=True):
        processor = client.device.processor_at(0.0)
        for samples, gradient in ((work.losses, False), (work.gradients, True)):
            if samples:
                kinds[gradient, processor.has_gate_errors].append((work.calls, samples, processor))
    cpu_s = trainings * _TRAINING_S
    for (gradient, _), alike in kinds.items():
        calls, sample_counts, processors = zip(*alike, strict=True)
        steps = trainings * sum(calls) / len(federation.clients)
        samples = math.ceil(sum(sample_counts) / sum(calls))
        cpu_s += _model_cpu_s(federation, steps, samples, processors[0], gradient)
    return cpu_s


def _scoring_cpu_s(federation: Federation, rounds: float) -> float:
    clients, most = federation.clients, federation.settings.scored_samples
    train, validation, test = np.sum(
        [(each.samples, len(each.data.validation), len(each.data.test)) for each in clients], axis=0
    ).tolist()
    samples = min(train, most or train) + min(validation, most or validation) + test
    samples *= 2 if federation.own_models else 1
    processor = clients[0].device.processor_at(0.0)
    model_s = _model_cpu_s(federation, rounds, samples, processor, gradient=False)
    return float(model_s + rounds * samples * len(federation.data.classes) * _SCORED_CELL_S)


def _model_cpu_s(
    federation: Federation, steps: float, samples: int, processor: Processor, gradient: bool
) -> float:
    """For so many `steps`, each over so many `samples`."""
    sample_s = federation.outline.multiply_adds(processor) * _MULTIPLY_ADD_S
    is_short = steps * samples * sample_s < _WORTH_TIMING_S
    if is_short or _SLOWEST_TIMED_SAMPLE_S < sample_s < math.inf:
        return steps * (_STEP_S + samples * sample_s)
    model, rows = federation.build_model(), federation.clients[0].data.train
    with one_blas_thread():
        return steps * step_cpu_s(model, rows, samples, processor, gradient=gradient)


def _roughly(value: float, units: dict[str, float]) -> str:
    """One significant digit, in the largest of the `units` of which there are two or more."""
    unit = max(units, key=lambda name: units[name] if value >= 2 * units[name] else -units[name])
    return f"{number_text(float(f'{value / units[unit]:.1g}'))} {unit}"
