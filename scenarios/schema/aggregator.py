"""The `aggregator` section: how the server weighs and combines updates."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from analysis.runs.renamed import renamed_aggregator
from learning import federation
from learning.federation.a2g import A2G, Trust
from learning.federation.aggregation import Aggregator
from learning.federation.noise_weighted import NoiseWeighted, VarianceWeighted
from learning.geometry import Euclidean, Sphere
from learning.settings import Strength
from scenarios.schema.derived import Complete, keys_of
from scenarios.schema.roles import Form, Role

_GEOMETRIES = {"torus": None, "euclidean": Euclidean(), "sphere": Sphere()}


@keys_of(Trust)
class _GainedSpec(Complete):
    """In a file, the QoS gains stand beside the rule's own keys, and a geometry has a name."""

    geometry: Literal["torus", "euclidean", "sphere"] = "torus"
    """The space in which steps are taken. On the torus, weights without a period do not wrap."""

    def build(self, **context: object) -> Any:
        trust = Trust(**{gain: getattr(self, gain) for gain in _GainedSpec.arguments})
        return self.make(geometry=_GEOMETRIES[self.geometry], trust=trust)


@keys_of(NoiseWeighted, without={"trust"})
class NoiseWeightedSpec(_GainedSpec):
    """This project's rule: weights and the step's length follow each update's channel noise."""

    kind: Literal["noise_weighted"] = "noise_weighted"
    alpha: Strength = 0.0
    gamma: Strength = 0.0
    delta: Strength = 0.0


@keys_of(A2G, without={"trust"})
class A2GSpec(_GainedSpec):
    """The paper's A2G: a step of size beta, weighted by sample count and quality of service."""

    kind: Literal["a2g"] = "a2g"


@keys_of(VarianceWeighted, without={"trust"})
class VarianceWeightedSpec(_GainedSpec):
    """This project's variant of A2G, which also divides each weight by the update's variance."""

    kind: Literal["variance_weighted"] = "variance_weighted"


def with_its_kind(given: Any) -> Any:
    """Without a `kind`, any of the paper's gains means A2G."""
    if not isinstance(given, dict):
        return given
    states_a_gain = given.keys() & {"beta", *_GainedSpec.arguments}
    return ({"kind": "a2g"} if states_a_gain else {}) | renamed_aggregator(given)


AGGREGATORS = Role(
    noun="aggregator",
    home=federation,
    methods=("aggregate",),
    default="noise_weighted",
    group="qfedsim.aggregators",
    written=[NoiseWeightedSpec, A2GSpec, VarianceWeightedSpec],
)
AggregatorSpec = Annotated[Form[Aggregator], AGGREGATORS, BeforeValidator(with_its_kind)]
