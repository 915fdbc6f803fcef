"""The plain settings of a training, each declared here for Python and for scenarios."""

from dataclasses import field
from typing import Annotated, Literal

from pydantic import Field

from learning.errors import SettingConflictError
from learning.federation.qos import Instability
from learning.settings import Probability, StepCount, checked
from netsim.requests import LaneCount

MAX_ROUNDS = 1_000_000


@checked
class QoSMeasurement:
    """How the server learns each client's fidelity F, latency τ and instability σ²."""

    probes: Annotated[int, Field(ge=3, le=1_000_000)] | None = None
    """Extra pairs in each upload, which only measure the link. Without them, F is that of the
    upload's own pairs, exactly, and 1 for a classical upload."""
    reading: Literal["measured", "exact"] = "measured"
    """Whether the server estimates F from the probes' outcomes, or knows their true fidelities."""
    latency: Literal["upload", "training"] = "upload"
    """What τ is the time of: the upload with its queueing, or the client's local training."""
    instability: Instability = "fidelity"
    """The quantity whose variance is σ²."""
    window: Annotated[int, Field(ge=1, le=1000)] = 5
    """The client's last uploads over which that variance is taken."""
    claims: Literal["believed", "checked"] | None = None
    """Whether the server takes a client's word for its link, or believes nothing better than it
    measures. By default `believed` under `a2g`, and otherwise `checked`."""

    def __post_init__(self) -> None:
        if self.reading == "exact" and not self.probes:
            problem = "says how probes are read, but `probes` is not set"
            raise SettingConflictError("reading", problem)


@checked
class Sampling:
    """Which clients work in a round."""

    fraction: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The share of the clients that the server keeps at work, drawn anew in each round."""
    dropout: Probability = 0.0
    """The chance that an invited client does not answer."""

    def at_work(self, clients: int) -> int:
        """How many of so many `clients` the server keeps at work."""
        return max(1, round(self.fraction * clients))


@checked
class Stop:
    """Reasons to stop before the last round. The first that applies wins."""

    validation_accuracy: Probability | None = None
    """Stop once the model reaches this on validation samples. Where the majority class would,
    it is measured in balanced accuracy."""
    pairs: Annotated[int, Field(ge=1)] | None = None
    """Start no round that could take the training's pairs above this."""
    time_s: Annotated[float, Field(gt=0)] | None = None
    """End the round in progress at this simulated time, and stop."""


@checked
class TrainingSettings:
    """Those keys of `learning` that hold plain values."""

    server: str
    """The node that aggregates. Gossip needs none."""
    mode: Literal["federated", "gossip", "centralised", "local"] = "federated"
    """Under `gossip`, clients mix their models with their neighbours'. The two baselines send
    nothing: `centralised` trains on all samples at the server, and `local` trains a model at each
    client alone."""
    rounds: Annotated[int, Field(ge=1, le=MAX_ROUNDS)] = 40
    """The most rounds to run."""
    regional_rounds: Annotated[int, Field(ge=1, le=1000)] = 1
    """With `regions`, the rounds that each region holds by itself in one round of the server's."""
    personal: Annotated[list[str], Field(min_length=1)] | str | StepCount | None = None
    """Gives each client a model of its own: the names of weights that stay with it and are never
    sent, such as `output` or `last_layer`, or a number of steps that fine-tune the global model."""
    lanes: LaneCount | None = None
    """The most lanes for one message. By default, as many as the memories allow."""
    qos: QoSMeasurement = field(default_factory=QoSMeasurement)
    pair_sharing: Literal["nominal", "measured"] | None = None
    """Whether the clients' shares of a round's pairs follow their links' nominal quality, or the
    last measured one. By default `measured` under `noise_weighted`, and otherwise `nominal`."""
    sampling: Sampling = field(default_factory=Sampling)
    stop: Stop = field(default_factory=Stop)
    target_accuracy: Probability = 0.9
    """The summary gives the cost of reaching this test accuracy for five rounds in a row. Where
    the majority class would, it is measured in balanced accuracy. It stops nothing."""
    scored_samples: Annotated[int, Field(ge=1)] | None = 2000
    """The training and validation metrics each come from one random draw of at most so many
    samples. None scores all. Every test sample is always scored."""

    def __post_init__(self) -> None:
        if self.trainings > MAX_ROUNDS:
            problem = f"makes {self.trainings:,} regional rounds, over the limit of {MAX_ROUNDS:,}"
            raise SettingConflictError("regional_rounds", problem)

    @property
    def trainings(self) -> int:
        """The most times that a client trains."""
        return self.rounds * self.regional_rounds


@checked
class ChosenRegions:
    """Regions that follow from the topology."""

    count: Annotated[int, Field(ge=1, le=1000)]
    """How many. Their nodes are chosen so that a round's uploads cross few links."""
