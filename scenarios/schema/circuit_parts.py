"""The parts of a circuit model: how features enter, what is measured, and what is made of it."""

from typing import Annotated, Literal

from pydantic import Field

from scenarios.schema.base import Section
from scenarios.schema.roles import by_kind

Repeats = Annotated[int, Field(ge=1, le=10)]
LogitScale = Annotated[float, Field(gt=0, le=100)]


class AngleMap(Section):
    """One RY for each feature."""

    kind: Literal["angle"] = "angle"
    reps: Repeats = 1
    """How often the map is repeated."""
    reupload: bool = False
    """Whether the features enter again before every layer of rotations."""


class ZMap(Section):
    """Qiskit's Z feature map."""

    kind: Literal["z"] = "z"
    reps: Repeats = 2
    """How often the map is repeated."""


class ZZMap(Section):
    """Qiskit's ZZ feature map."""

    kind: Literal["zz"] = "zz"
    reps: Repeats = 2
    """How often the map is repeated."""


class AmplitudeMap(Section):
    """A sample's features, padded and normalised, are the state of the qubits."""

    kind: Literal["amplitude"] = "amplitude"


class ParityReadout(Section):
    """The parity of all qubits. With more than two classes, that of each of several groups."""

    kind: Literal["parity"] = "parity"


class QubitReadout(Section):
    """One qubit. With more than two classes, as many of the next ones as they need."""

    kind: Literal["qubit"] = "qubit"
    index: Annotated[int, Field(ge=0)] = 0
    """The qubit, numbered as in Qiskit."""


class ExpectationsReadout(Section):
    """The mean of Z on every qubit."""

    kind: Literal["expectations"] = "expectations"


class MeasuredReadout(Section):
    """What the QNode returns."""

    kind: Literal["measured"] = "measured"


class LogitOutput(Section):
    """The readout, scaled, is a logit."""

    kind: Literal["logit"] = "logit"
    scale: LogitScale = 8.0
    """With two classes, the first one's logit is this times the mean of the ±1 readout."""


class ProbabilityOutput(Section):
    """The readout's probabilities are those of the classes."""

    kind: Literal["probability"] = "probability"


class LinearOutput(Section):
    """A trained linear layer turns the readout into logits."""

    kind: Literal["linear"] = "linear"
    scale: LogitScale = 8.0
    """What multiplies the readout's means before the layer."""


FeatureMapSpec = Annotated[AngleMap | ZMap | ZZMap | AmplitudeMap, by_kind("angle")]
ReadoutSpec = Annotated[ParityReadout | QubitReadout | ExpectationsReadout, by_kind("parity")]
OutputSpec = Annotated[LogitOutput | ProbabilityOutput | LinearOutput, by_kind("logit")]
