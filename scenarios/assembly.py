"""From a scenario's `learning` section to the plain values that the round loop works with."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from learning.data.rows import FederatedData
from learning.errors import listing
from learning.models.interface import Model
from learning.models.outline import ModelOutline, places_of
from learning.training.personal import PersonalWeights
from learning.training.trainers import StepTrainer
from netsim.network import Network
from netsim.randomness import stream
from scenarios.errors import InputError, SettingError, blame
from scenarios.federation.baselines import TrainingAlone
from scenarios.federation.federation import Client, Federation
from scenarios.federation.hostility import Hostility
from scenarios.federation.planning import TrainingPlan, plan_training
from scenarios.federation.regions import Regions
from scenarios.federation.schedules import Synchronous, fitted
from scenarios.federation.server import Server
from scenarios.federation.settings import Sampling, TrainingSettings
from scenarios.federation.transport import Transport
from scenarios.federation.uploads import SingleUploads
from scenarios.schema.derived import built
from scenarios.schema.learning import LearningSection, SiteSection
from scenarios.schema.plugins import Plugin
from scenarios.schema.scenario import Scenario


def build_federation(section: LearningSection, network: Network, seed: int) -> Federation:
    settings: TrainingSettings = section.make(
        server="" if section.mode == "gossip" else section.server
    )
    schedule = _built(section, "schedule")
    if settings.mode in ("local", "centralised"):
        # With no server to wait for, everyone trains in every round.
        settings, schedule = replace(settings, sampling=Sampling()), Synchronous()
    data = _build_data(section, network, seed)
    clients = _build_clients(section, data, seed)
    shape = clients[0].data.train.features.shape[1], len(data.classes)
    with blame("learning", "model"):
        outline = section.model.outline(*shape)
    if not section.regions:
        with blame("learning", "schedule"):
            schedule = fitted(schedule, settings.sampling.at_work(len(clients)))

    def build_model() -> Model:
        with blame("learning", "model"):
            return section.model.build(*shape, stream(seed, "model"))

    with blame("learning", "personal"):
        personal = _personal_weights(section, outline, build_model, seed)
    if personal:
        outline = replace(outline, periods=personal.shared(outline.periods))
    users_own = isinstance(section.trainer, Plugin) or isinstance(section.model, Plugin)
    federation = Federation(
        seed=seed,
        settings=settings,
        network=network,
        data=data,
        clients=clients,
        outline=outline,
        personal=personal,
        build_model=build_model,
        trainer=_built(section, "trainer"),
        keeps_to_workloads=not users_own,
        uplink=_built(section, "uplink", **_uplink_context(section)),
        downlink=_built(section, "downlink", acknowledged=True),
        aggregator=_built(section, "aggregator"),
        schedule=schedule,
    )
    if section.attack:
        names, attack = [client.name for client in clients], _built(section, "attack")
        hostility = Hostility.among(names, attack, seed)
        federation = replace(federation, hostility=hostility, hooks=[hostility.forge])
    if section.differential_privacy:
        from scenarios.privacy.differential import protected

        carrier = getattr(section.privacy or section.transport, "kind", None)
        privacy = _built(section, "differential_privacy")
        if section.regions and privacy.noise == "server":
            problem = "the regions' nodes would see updates before the server adds noise; use local"
            raise SettingError(("learning", "differential_privacy", "noise"), problem)
        federation = protected(federation, privacy, carrier, section.data.balance)
    return federation


def plan_rounds(section: LearningSection, federation: Federation) -> TrainingPlan:
    """With the transport and the server that `section` asks for."""
    names = [client.name for client in federation.clients]
    if section.regions:
        from scenarios.federation.placing import regions_of
        from scenarios.federation.regional_rounds import ServerOfRegions

        members = regions_of(built(section.regions), federation.network, federation.settings, names)
        key = "regional_aggregator" if section.regional_aggregator else "aggregator"
        regions = Regions(
            federation, members, key, _built(section, key), partial(_to_one_server, section)
        )
        return plan_training(federation, regions, partial(ServerOfRegions, regions))
    if section.mode == "gossip":
        from scenarios.federation.gossip import Gossip
        from scenarios.federation.placing import neighbours_of

        neighbours = neighbours_of(section.neighbours, federation.network, names)
        transport: Transport = Gossip(federation, neighbours)
    else:
        transport = _to_one_server(section, federation)
    return plan_training(federation, transport, partial(Server, transport))


def _to_one_server(section: LearningSection, federation: Federation) -> Transport:
    if not section.privacy and not section.transport:
        return (SingleUploads if section.mode == "federated" else TrainingAlone)(federation)
    key = "privacy" if section.privacy else "transport"
    with blame("learning", key):
        transport = _built(section, key)(federation)
        if not isinstance(transport, Transport):
            raise ValueError(f"a {type(transport).__name__} is not a scenarios.Transport")
    return transport


def scenario_data(scenario: Scenario) -> FederatedData:
    """The samples of `scenario`, as its run has them."""
    section, seed = scenario.learning, scenario.seed
    if section is None:
        raise InputError("this scenario has no `learning` section, and so no samples")
    return _build_data(section, scenario.network.build(seed), seed)


def _built(section: LearningSection, key: str, **context: object) -> Any:
    with blame("learning", key):
        return getattr(section, key).build(**context)


def _personal_weights(
    section: LearningSection, outline: ModelOutline, build_model: Callable[[], Model], seed: int
) -> PersonalWeights | None:
    if (names := section.personal) is None:
        return None
    if section.mode in ("local", "centralised"):
        raise ValueError(f"with mode: {section.mode} nothing is shared, so leave it out")
    if isinstance(names, int):
        if not isinstance(_built(section, "trainer"), StepTrainer):
            raise ValueError("this trainer takes no plain steps to fine-tune by; name weights")
        return None
    places = places_of([names] if isinstance(names, str) else names, outline.named_weights)
    if len(places) == len(outline.periods):
        raise ValueError("leaves no weight to share; `mode: local` trains each client alone")
    return PersonalWeights(
        places=places,
        periods=outline.periods,
        initial=lambda: build_model().initial_parameters(stream(seed, "model")),
    )


def _uplink_context(section: LearningSection) -> dict[str, object]:
    """Neighbours send changes to each other's copies, in which errors must not pile up."""
    return {"acknowledged": True} if section.mode == "gossip" else {}


def _build_data(section: LearningSection, network: Network, seed: int) -> FederatedData:
    names = _client_names(section, network, seed)
    with blame("learning", "model"):
        features = section.model.feature_count
    return section.data.build(names, features, stream(seed, "data"))


def _client_names(section: LearningSection, network: Network, seed: int) -> list[str]:
    """The nodes that hold data, in order."""
    if section.server:
        with blame("learning", "server"):
            network.find_node(section.server)
    if isinstance(section.clients, list):
        names = section.clients
        for index, name in enumerate(names):
            with blame("learning", "clients", index):
                network.find_node(name)
    else:
        others = [name for name in network.nodes if name != section.server]
        count = len(others) if section.clients == "all" else section.clients
        if not 0 < count <= len(others):
            problem = f"the network has {len(others)} nodes besides the server"
            raise SettingError(("learning", "clients"), problem)
        drawn = stream(seed, "clients").permutation(len(others))[:count]
        names = [others[index] for index in sorted(drawn)]
    if strangers := sorted(section.sites.keys() - set(names)):
        problem = f"is not one of the clients, which are {listing(names)}"
        raise SettingError(("learning", "sites", strangers[0]), problem)
    return names


def _build_clients(section: LearningSection, data: FederatedData, seed: int) -> list[Client]:
    """Those who train. In a centralised run that is the server alone, with everyone's samples."""
    held = data.clients
    if section.mode == "centralised" and section.server:
        held = {section.server: data.pooled}
    total, clients, usual = sum(len(each.train) for each in held.values()), [], SiteSection()
    for name, own in held.items():
        site = section.sites.get(name, usual)
        with blame("learning", *(("sites", name) if site.device else ()), "device"):
            changes = site.device.given if site.device else None
            device = section.device.model_copy(update=changes).build(seed, name)
            section.model.check_device(device)
        with blame("learning", "sites", name, "uplink"):
            uplink = None
            if site.uplink and site.uplink != section.uplink:
                uplink = site.uplink.build(**_uplink_context(section))
        clients.append(
            Client(
                name=name,
                data=own,
                data_share=len(own.train) / total,
                device=device,
                is_classical=site.link == "classical",
                uplink=uplink,
            )
        )
    return clients
