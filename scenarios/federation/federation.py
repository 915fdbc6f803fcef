"""Who trains what, and by which rules, as plain values."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from learning.arrays import Floats
from learning.data.rows import ClientData, FederatedData
from learning.federation.a2g import A2G
from learning.federation.aggregation import Aggregator, ServerState
from learning.federation.distance_rules import Krum
from learning.federation.encoding import Encoding
from learning.federation.noise_weighted import NoiseWeighted
from learning.federation.qos import QoS
from learning.geometry import Torus
from learning.models.interface import Model
from learning.models.outline import ModelOutline
from learning.privacy.differential import Mechanism
from learning.training.interface import ForecastingTrainer, Trainer, Workload
from learning.training.personal import PersonalWeights
from netsim.network import Network
from netsim.randomness import stream
from scenarios.devices import Device
from scenarios.errors import blame
from scenarios.federation.hooks import UpdateHook
from scenarios.federation.hostility import Hostility
from scenarios.federation.schedules import Schedule
from scenarios.federation.settings import TrainingSettings


@dataclass(frozen=True, kw_only=True)
class Client:
    name: str
    data: ClientData
    data_share: float
    """Its part of all training samples."""
    device: Device
    is_classical: bool = False
    """Whether it sends exact numbers both ways, and uses no pairs."""
    uplink: Encoding | None = None
    """Its own, in place of the federation's."""

    @cached_property
    def samples(self) -> int:
        return len(self.data.train)


@dataclass(frozen=True, kw_only=True)
class Federation:
    """A server and its clients. Making one loads no simulator."""

    seed: int
    settings: TrainingSettings
    above: str = ""
    """In a region, the server to which its node reports."""
    network: Network
    data: FederatedData
    clients: Sequence[Client]
    outline: ModelOutline
    """Its periods are those of the weights that travel."""
    personal: PersonalWeights | None = None
    """The weights that do not."""
    build_model: Callable[[], Model]
    trainer: Trainer
    keeps_to_workloads: bool
    """Whether the trainer and the model are built in: they do just the work that they foretell,
    and keep nothing on themselves."""
    hooks: Sequence[UpdateHook] = ()
    """What each update goes through, in order, between its training and its message."""
    hostility: Hostility = field(default_factory=Hostility)
    mechanism: Mechanism | None = None
    """That of differential privacy."""
    uplink: Encoding
    downlink: Encoding
    aggregator: Aggregator
    schedule: Schedule

    @cached_property
    def geometry(self) -> Torus:
        return Torus(self.outline.periods)

    @property
    def own_models(self) -> bool:
        """Whether each client keeps a model of its own, so that there is no global one."""
        return self.settings.mode in ("local", "gossip")

    @cached_property
    def workloads(self) -> list[Workload]:
        """What one training of each client asks of the model. Nothing if the trainer cannot say."""
        if not isinstance(self.trainer, ForecastingTrainer):
            return [Workload(calls=0)] * len(self.clients)
        return [self.trainer.workload(c.samples, len(c.data.validation)) for c in self.clients]

    @cached_property
    def training_times_s(self) -> Floats:
        """How long each client's first training will take."""
        outline = self.outline
        each, depth = (outline.gradient_circuits or 0, outline.loss_circuits), outline.depth
        return np.array(
            [
                client.device.training_time_s(work.circuits(*each), 0.0, depth=depth)
                for client, work in zip(self.clients, self.workloads, strict=True)
            ]
        )

    @cached_property
    def majority_accuracies(self) -> dict[str, float | None]:
        """The score of always naming the commonest class, on `validation` and `test` samples."""
        scores = {}
        for part in ("validation", "test"):
            labels = np.concatenate([getattr(each.data, part).labels for each in self.clients])
            scores[part] = float(np.bincount(labels).max() / len(labels)) if len(labels) else None
        return scores

    @property
    def class_counts(self) -> dict[str, int]:
        """The samples of each class in the whole data set."""
        return dict(zip(self.data.classes, self.data.class_counts, strict=True))

    @property
    def shares_pairs_by_measurement(self) -> bool:
        """By default, only under the rule that also takes weight from a failing link."""
        by_default = "measured" if isinstance(self.aggregator, NoiseWeighted) else "nominal"
        return (self.settings.pair_sharing or by_default) == "measured"

    def believed(self, measured: QoS, claimed: QoS | None) -> QoS:
        """What the server takes a client's link to be. An honest client claims nothing else."""
        if claimed is None:
            return measured
        by_default = "believed" if isinstance(self.aggregator, A2G) else "checked"
        is_checked = (self.settings.qos.claims or by_default) == "checked"
        return claimed.at_best(measured) if is_checked else claimed

    def check_round_size(self, updates: int) -> None:
        """Refuse an aggregator that could not work with so many `updates` in a round."""
        if isinstance(self.aggregator, Krum):
            with blame("learning", "aggregator"):
                self.aggregator.check_round_size(updates)

    def handed_to_rule(self, state: ServerState, purpose: str, round_number: int) -> ServerState:
        """`state` as the aggregator gets it, with the periods and a generator of its own."""
        return replace(
            state,
            # A rule that writes into its state must not change what clients at work started from.
            parameters=state.parameters.copy(),
            periods=self.outline.periods,
            generator=stream(self.seed, "aggregator", purpose, round_number),
            progress=(round_number - 1) / max(self.settings.rounds, round_number),
        )

    def distance(self, one: Floats, other: Floats) -> float:
        step = self.geometry.log(one, other)
        return math.sqrt(step.dot(step))
