"""The `learning` section: who trains what, and how the parameters travel."""

import functools
from collections import Counter
from itertools import chain
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from learning import federation
from learning.federation.attack import Attack
from scenarios import privacy
from scenarios.errors import SettingError
from scenarios.federation import schedules
from scenarios.federation.schedules import Schedule
from scenarios.federation.settings import ChosenRegions, TrainingSettings
from scenarios.key_paths import KeyPath
from scenarios.schema.aggregator import AGGREGATORS, AggregatorSpec
from scenarios.schema.base import OR_A_NAME, Name, Section
from scenarios.schema.data import DataSection
from scenarios.schema.derived import DerivedSection, form, keys_of, section_of
from scenarios.schema.device import DeviceChanges, DeviceSection
from scenarios.schema.differential import DifferentialPrivacySpec, with_suited_rules
from scenarios.schema.encoding import ENCODINGS, EncodingSpec, UpdateSpec
from scenarios.schema.model import CircuitSpec, ModelSpec
from scenarios.schema.plugins import Plugin
from scenarios.schema.roles import Form, Role, by_kind
from scenarios.schema.trainer import TRAINERS, DuqflSpec, TrainerSpec

SCHEDULES = Role(noun="schedule", home=schedules, methods=("round_end",), default="synchronous")
PRIVATE_SUMS = Role(noun="private sum", home=privacy, methods=("__call__",), default="masks")
ATTACKS = Role(noun="attack", home=federation, methods=("forge",), group="qfedsim.attacks")


class OwnTransportSpec(Plugin):
    """Your own `Transport` class, from the entry point group `qfedsim.transports`."""

    group = "qfedsim.transports"
    kind: Literal["plugin"]

    def build(self) -> Any:
        """It is called later, with the federation."""
        return functools.partial(self.provided(), **self.options)


class SiteSection(Section):
    """How one client differs from the rest."""

    link: Literal["quantum", "classical"] = "quantum"
    """A client on a classical link sends exact numbers both ways, and uses no pairs at all."""
    uplink: EncodingSpec | None = None
    """Its own uplink encoding."""
    device: Annotated[DeviceChanges, OR_A_NAME] | None = None
    """Changes to its processor."""

    @model_validator(mode="after")
    def _classical_links_carry_no_qubits(self) -> Self:
        if self.link == "classical" and self.uplink is not None:
            raise SettingError(("uplink",), "a classical link has no encoding to choose")
        return self


@keys_of(TrainingSettings)
class LearningSection(DerivedSection):
    """Federated training over the network."""

    server: Name | None = None
    clients: (
        Annotated[list[Name], Field(min_length=1)] | Annotated[int, Field(ge=1)] | Literal["all"]
    )
    """The nodes that train: a list, a number to draw at random, or `all` but the server.
    By default, those that `regions` or `neighbours` name."""
    regions: (
        Annotated[dict[Name, Annotated[list[Name], Field(min_length=1)]], Field(min_length=1)]
        | Annotated[Any, form(section_of(ChosenRegions))]
        | None
    ) = None
    """Nodes that aggregate some clients for the server: each with its clients, or `{count: n}`."""
    neighbours: dict[Name, list[Name]] | None = None
    """Under gossip, whom each client exchanges with, both ways. By default, the nearest."""
    data: DataSection = Field(default_factory=DataSection)
    model: ModelSpec = Field(default_factory=CircuitSpec)
    """The classifier."""
    device: Annotated[DeviceSection, OR_A_NAME] = Field(default_factory=DeviceSection)
    trainer: TrainerSpec = Field(default_factory=TRAINERS.default_form)
    """Local training."""
    uplink: EncodingSpec = Field(default_factory=ENCODINGS.default_form)
    """How clients send their parameters to the server."""
    privacy: Annotated[Form[Any], PRIVATE_SUMS] | None = None
    """In place of `uplink`: the server learns only the sum of the updates."""
    differential_privacy: DifferentialPrivacySpec | None = None
    """Bounds what the messages and models reveal. It changes the defaults of `trainer` and
    `aggregator` to ones that suit its noise."""
    downlink: EncodingSpec = Field(default_factory=lambda: ENCODINGS.default_form("classical"))
    """How the server sends the global model to them."""
    transport: Annotated[OwnTransportSpec, by_kind("plugin")] | None = None
    """A way of your own in which models travel and are combined."""
    aggregator: AggregatorSpec = Field(default_factory=AGGREGATORS.default_form)
    """How the server combines updates."""
    regional_aggregator: AggregatorSpec | None = None
    """How a region's node combines them. By default, as the server does."""
    attack: Annotated[Form[Attack], ATTACKS] | None = None
    """What hostile clients do."""
    schedule: Annotated[Form[Schedule], SCHEDULES] = Field(default_factory=SCHEDULES.default_form)
    """When a round ends."""
    sites: dict[Name, SiteSection] = Field(default_factory=dict)
    """Clients that differ from the rest, by name."""

    @model_validator(mode="before")
    @classmethod
    def _rules_suit_the_noise(cls, given: Any) -> Any:
        return with_suited_rules(given)

    @model_validator(mode="before")
    @classmethod
    def _clients_may_be_implied(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "clients" in given:
            return given
        named = given.get("regions") or given.get("neighbours")
        if not isinstance(named, dict) or not all(isinstance(e, list) for e in named.values()):
            return given
        names = [*(() if given.get("regions") else named), *chain(*named.values())]
        return {**given, "clients": list(dict.fromkeys(map(str, names)))}

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        if self.server is None and self.mode != "gossip":
            raise SettingError(("server",), "is required, unless the mode is gossip")
        if self.neighbours is not None and self.mode != "gossip":
            raise SettingError(("neighbours",), "applies to mode: gossip alone")
        if self.regions and self.mode != "federated":
            raise SettingError(("regions",), f"mode: {self.mode} has no regions, so leave it out")
        if not self.regions and (self.regional_rounds > 1 or self.regional_aggregator):
            key = "regional_aggregator" if self.regional_aggregator else "regional_rounds"
            raise SettingError((key,), "needs `regions`")
        names = self.clients if isinstance(self.clients, list) else []
        if self.server in names and self.mode != "gossip":
            raise SettingError(("clients", names.index(self.server)), "is the server as well")
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise SettingError(("clients",), f"names {repeated[0]} more than once")
        return self

    @model_validator(mode="after")
    def _messages_have_one_way(self) -> Self:
        if self.regions and self.privacy and self.stop.pairs:
            problem = "cannot be held to by private sums in several regions; use stop.time"
            raise SettingError(("stop", "pairs"), problem)
        if self.mode == "gossip" and self.downlink != ENCODINGS.default_form("classical"):
            raise SettingError(("downlink",), "under gossip every message takes the `uplink`")
        is_flat = self.mode == "federated" and not self.regions
        if self.privacy and is_flat and self.uplink != UpdateSpec():
            problem = "`privacy` takes the place of `uplink`; give only one of them"
            raise SettingError(("uplink",), problem)
        if self.privacy and self.transport:
            raise SettingError(("transport",), "`privacy` is a transport; give only one of them")
        if self.mode != "federated" and (self.privacy or self.transport):
            why = "no server sums the updates" if self.mode == "gossip" else "nothing is sent"
            problem = f"with mode: {self.mode} {why}, so leave it out"
            raise SettingError(("privacy" if self.privacy else "transport",), problem)
        if self.attack and self.mode in ("local", "centralised"):
            problem = f"needs someone to send to, and with mode: {self.mode} nothing is sent"
            raise SettingError(("attack",), problem)
        others: dict[KeyPath, object] = {("downlink",): self.downlink}
        others |= {("sites", name, "uplink"): site.uplink for name, site in self.sites.items()}
        for key, spec in others.items():
            if isinstance(spec, UpdateSpec) and not spec.pooled:
                raise SettingError((*key, "pooled"), "applies to learning.uplink alone")
        return self

    @model_validator(mode="after")
    def _data_suit_the_rest(self) -> Self:
        is_secret = self.privacy and self.privacy.build().scaling != "public"
        if is_secret and self.data.rescale == "min_max":
            raise SettingError(
                ("data", "rescale"),
                "min_max would publish single samples' values, which no private sum can hide; "
                "use three_sigma, or set privacy.scaling: public",
            )
        if self.data.validation_fraction > 0:
            return self
        key = ("data", "validation_fraction")
        if self.stop.validation_accuracy is not None:
            raise SettingError(key, "stop.validation_accuracy needs validation samples")
        if isinstance(self.trainer, DuqflSpec) and self.trainer.needs_validation_rows:
            problem = "the trainer's best_block and outer_step need validation samples"
            raise SettingError(key, problem)
        return self
