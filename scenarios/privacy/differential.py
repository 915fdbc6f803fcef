"""A federation under differential privacy, and the settings that would void its guarantee."""

from dataclasses import replace

from learning.data.splitting import Balance
from learning.federation.aggregation import BroadcastingAggregator
from learning.federation.encoding import ClassicalEncoding
from learning.federation.outgoing import Outgoing
from learning.federation.summing import summing
from learning.privacy.differential import DifferentialPrivacy, Mechanism, Noise, TrustedServer
from learning.privacy.shared_noise import SharedNoise
from learning.training.full_batch import FullBatch
from learning.training.interface import SelfTuningTrainer
from netsim.randomness import stream
from scenarios.errors import SettingError, blame
from scenarios.federation.courier import Waiting
from scenarios.federation.federation import Federation
from scenarios.federation.hooks import Occasion
from scenarios.privacy.plan import PrivatePlan, Refusals, refuse

_NOISE = ("differential_privacy", "noise")


def protected(
    federation: Federation, settings: DifferentialPrivacy, carrier: str | None, balance: Balance
) -> Federation:
    """`federation` with clipping and noise.

    `carrier` is the kind of private sum or other transport that replaces single uploads, if any.
    """
    noise = settings.noise or ("shared" if carrier == "masks" else "local")
    refuse(_beside_the_updates(federation, settings))
    if settings.unit == "sample":
        refuse(_beyond_one_sample(federation, balance))
    refuse(_before_the_noise(federation, noise, carrier))

    trainer, clients = federation.trainer, federation.clients
    sensitivities = {client.name: settings.length for client in clients}
    if settings.unit == "sample" and isinstance(trainer, FullBatch):
        longest = trainer.learning_rate * settings.length
        sensitivities = {client.name: longest / client.samples for client in clients}
        trainer = replace(trainer, clip=settings.length)
    rounds, rule = federation.settings.trainings, federation.aggregator
    mechanism = Mechanism(
        settings=settings, noise=noise, rounds=rounds, sensitivities=sensitivities
    )
    if noise == "server":
        with blame("learning", "aggregator"):
            rule = TrustedServer(rule=summing(rule), mechanism=mechanism)

    def hook(update: Outgoing, occasion: Occasion) -> Waiting[Outgoing]:
        yield from ()
        if update.client in federation.hostility.clients:
            return update
        with blame("learning", "differential_privacy"):
            return mechanism(update, stream(occasion.seed, *occasion.key("hook"), 0))

    hooks = (hook, *federation.hooks)
    return replace(federation, mechanism=mechanism, trainer=trainer, aggregator=rule, hooks=hooks)


def shared_noise(plan: PrivatePlan) -> SharedNoise | None:
    """That of a plan whose groups are formed, if its clients share noise."""
    federation, mechanism = plan.federation, plan.federation.mechanism
    if mechanism is None or mechanism.noise != "shared":
        return None
    if (hostile := len(federation.hostility.clients)) > plan.promised_colluders:
        problem = f"{hostile} hostile clients add no noise, so differential privacy needs"
        raise SettingError(("learning", "privacy", "colluders"), f"{problem} {hostile} or more")
    # Sampling invites whole groups, so a round can have more clients than it asks for.
    largest = max(map(len, plan.groups))
    clients = largest if plan.sums_each_group else min(len(plan.names), plan.at_work + largest // 2)
    samples = sum(sorted(plan.samples.values())[-clients:])
    return SharedNoise(
        mechanism=mechanism,
        size=plan.sizes[0],
        clients=clients,
        colluders=plan.colluders,
        units=samples if mechanism.settings.unit == "sample" else clients,
    )


def _beside_the_updates(federation: Federation, settings: DifferentialPrivacy) -> Refusals:
    """Other ways in which samples would reach the server or the model."""
    plain, trainer, fitted = federation.settings, federation.trainer, federation.data.preprocessing
    void = "which voids differential privacy"
    if plain.mode != "federated":
        yield ("mode",), "differential privacy needs a federation; its baseline is noise: server"
    if plain.stop.validation_accuracy is not None:
        yield ("stop", "validation_accuracy"), f"would use validation scores without noise, {void}"
    if plain.qos.instability == "loss":
        yield ("qos", "instability"), f"would show the server each client's loss, {void}"
    if isinstance(trainer, SelfTuningTrainer) and trainer.trial_interval:
        problem = f"its trial rounds send further updates and scores, {void}"
        yield ("trainer",), f"{problem}; set outer_step: false"
    if isinstance(federation.aggregator, BroadcastingAggregator):
        yield ("aggregator",), f"it has clients send extra vectors without noise, {void}"
    if (fitted.moments or fitted.correlations) and not settings.scaling:
        yield (
            ("differential_privacy",),
            "scaling, principal components or the filling of gaps would take statistics from the "
            f"samples without noise, {void}. If they are no secret, set "
            "differential_privacy.scaling: public. Otherwise scale the data by known bounds, and "
            "set data.rescale: raw for a model with room for every column",
        )


def _beyond_one_sample(federation: Federation, balance: Balance) -> Refusals:
    """Ways in which one sample would move a step by more than its clipped gradient."""
    if federation.outline.gradient_circuits is None:
        yield (
            ("model",),
            "differential privacy clips each sample's gradient, and this model's evaluator has no "
            "`gradient`; give it one, or set differential_privacy.unit: client",
        )
    if federation.outline.measures_statistics:
        yield (
            ("model",),
            "its buffers, such as running_mean, follow the samples, which clipping cannot protect; "
            "use LayerNorm or GroupNorm, or set differential_privacy.unit: client",
        )
    if type(federation.trainer) is not FullBatch:
        yield (
            ("trainer",),
            "only full_batch clips each sample's gradient for differential privacy; leave the "
            "trainer out, or set differential_privacy.unit: client",
        )
    if federation.personal:
        problem = "weights that stay would carry one sample into the others' later gradients"
        yield ("personal",), f"{problem}; set differential_privacy.unit: client"
    if balance != "none":
        problem = "lets one sample decide how often others count, which voids differential privacy"
        yield ("data", "balance"), problem


def _before_the_noise(federation: Federation, noise: Noise, carrier: str | None) -> Refusals:
    """Noise that comes after a client has sent its update needs an exact sum of the steps."""
    if noise == "shared" and carrier == "ghz":
        yield _NOISE, "GHZ states can leak single clients' angles, so shares need masks; use local"
    if noise == "shared" and carrier != "masks":
        yield _NOISE, "a share of the noise protects a client only under privacy: masks; use local"
    if noise != "server":
        return
    if carrier:
        yield _NOISE, "a trusted server needs the single updates; leave out privacy and transport"
    inexact = "noise: server covers only exact updates, so set this to classical"
    for client in federation.clients:
        if client.is_classical:
            continue
        if not isinstance(client.uplink or federation.uplink, ClassicalEncoding):
            yield ("sites", client.name, "uplink") if client.uplink else ("uplink",), inexact
        if not isinstance(federation.downlink, ClassicalEncoding):
            yield ("downlink",), inexact
    if federation.schedule.keeps_stragglers:
        yield ("schedule",), "noise: server does not cover stale updates; use shared or local noise"
