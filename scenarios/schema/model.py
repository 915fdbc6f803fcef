"""The `model` section: the classifier that the federation trains.

Each kind has `feature_count`, which the data is made to fit, and `check_device`. Given the data's
count of features and of classes, `outline` describes the model and `build` makes it.
"""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from learning.data.features import AtMost, FeatureCount
from learning.models.circuits import (
    Ansatz,
    ClassifierCircuit,
    Entanglement,
    feature_map,
    layered_circuit,
)
from learning.models.design import CircuitDesign
from learning.models.interface import Model
from learning.models.limits import MAX_QUBITS, check_noisy_qubits
from learning.models.logistic import LogisticModel
from learning.models.outline import ModelOutline, own_outline
from learning.models.readout import Groups, Readout, parity_groups, single_qubit_groups
from learning.models.traced import read_traced
from scenarios.devices import Device
from scenarios.errors import SettingError
from scenarios.schema.base import InputPath, Section
from scenarios.schema.circuit_parts import (
    AmplitudeMap,
    AngleMap,
    FeatureMapSpec,
    LogitOutput,
    MeasuredReadout,
    OutputSpec,
    ParityReadout,
    ProbabilityOutput,
    QubitReadout,
    ReadoutSpec,
)
from scenarios.schema.derived import DerivedSection, keys_of
from scenarios.schema.plugins import Plugin
from scenarios.schema.roles import by_kind

if TYPE_CHECKING:
    from learning.models.circuit_model import CircuitModel


@keys_of(CircuitDesign, without={"classifier", "readout"})
class QuantumSpec(DerivedSection):
    """What built-in circuits and users' own have in common."""

    kind: str
    readout: ReadoutSpec = Field(default_factory=ParityReadout)
    """What is measured."""
    output: OutputSpec = Field(default_factory=LogitOutput)
    """How the measurement becomes class probabilities."""

    @model_validator(mode="after")
    def _fits_the_output(self) -> Self:
        if self.frozen and self.output.kind != "linear":
            raise SettingError(("frozen",), "leaves nothing to train without `output: linear`")
        if self.readout.kind == "expectations" and self.output.kind == "probability":
            raise SettingError(
                ("output",), "expectations are not probabilities; use linear or logit"
            )
        return self

    def classifier(self) -> ClassifierCircuit:
        """The circuit's gates."""
        raise NotImplementedError

    def check_device(self, device: Device) -> None:
        if device.has_gate_errors:
            check_noisy_qubits(self.classifier().qubits)

    def design(self, classes: int) -> CircuitDesign:
        """The whole classifier for so many `classes`."""
        classifier = self.classifier()
        scale = None if isinstance(self.output, ProbabilityOutput) else self.output.scale
        readout = self._readout(classifier, classes, scale)
        design: CircuitDesign = self.make(classifier=classifier, readout=readout)
        return design

    def outline(self, features: int, classes: int) -> ModelOutline:
        design = self.design(classes)
        design.check_features(features)
        return design.outline()

    def build(
        self, features: int, classes: int, generator: np.random.Generator | None = None
    ) -> CircuitModel:
        from learning.models.circuit_model import CircuitModel

        return CircuitModel(self.design(classes), generator)

    def _readout(self, classifier: ClassifierCircuit, classes: int, scale: float | None) -> Readout:
        return Readout(
            groups=self._groups(classifier.qubits - classifier.ancillas, classes),
            classes=classes,
            logit_scale=scale,
            spells_outcome=self.readout.kind != "expectations",
            is_trained=self.output.kind == "linear",
        )

    def _groups(self, qubits: int, classes: int) -> Groups:
        if isinstance(self.readout, QubitReadout):
            return single_qubit_groups(qubits, classes, self.readout.index)
        if isinstance(self.readout, ParityReadout):
            return parity_groups(qubits, classes)
        if self.output.kind == "linear":
            return tuple((qubit,) for qubit in range(qubits))
        if classes > qubits:
            raise ValueError(
                f"{classes} classes need a qubit each for their logits, but the circuit has "
                f"{qubits}; `output: linear` needs no more qubits"
            )
        return tuple((qubit,) for qubit in range(classes))


class CircuitSpec(QuantumSpec):
    """A feature map followed by an ansatz."""

    kind: Literal["circuit"] = "circuit"
    qubits: Annotated[int, Field(ge=1, le=MAX_QUBITS)] = 4
    """The number of qubits. Each takes one feature; amplitudes take up to 2^qubits."""
    feature_map: FeatureMapSpec = Field(default_factory=AngleMap)
    """How features enter the circuit."""
    ansatz: Ansatz = "real_amplitudes"
    """The trained part: layers of RY, or of RY and RZ, with CX between them."""
    reps: Annotated[int, Field(ge=1, le=1000)] = 3
    """The ansatz's layers of CX. It has one more layer of rotations."""
    entanglement: Entanglement = "reverse_linear"
    """Which qubits the ansatz's CX gates join."""

    @field_validator("feature_map", "ansatz", mode="before")
    @classmethod
    def _is_no_qiskit_circuit(cls, value: object) -> object:
        if hasattr(value, "num_qubits"):
            raise ValueError(
                "takes a name; give your own circuit whole, as the model: "
                "feature_map.compose(ansatz)"
            )
        return value

    @model_validator(mode="after")
    def _has_the_qubits(self) -> Self:
        if self.qubits == 1 and self.feature_map.kind == "zz":
            raise SettingError(("feature_map",), "zz needs two or more qubits")
        if self.qubits == 1 and self.entanglement != "reverse_linear":
            raise SettingError(("entanglement",), "needs two or more qubits")
        if isinstance(self.readout, QubitReadout) and self.readout.index >= self.qubits:
            raise SettingError(("readout", "index"), f"should be from 0 to {self.qubits - 1}")
        if (
            self.feature_map.kind == "amplitude"
            and self.feature_range != CircuitDesign.feature_range
        ):
            raise SettingError(("feature_range",), "does not apply: amplitudes are normalised")
        return self

    @property
    def feature_count(self) -> FeatureCount:
        return AtMost(2**self.qubits) if self.feature_map.kind == "amplitude" else self.qubits

    def check_device(self, device: Device) -> None:
        if device.has_gate_errors:
            check_noisy_qubits(self.qubits)

    def design(self, classes: int) -> CircuitDesign:
        return _built_in_design(self, classes)

    def classifier(self) -> ClassifierCircuit:
        chosen = self.feature_map
        return layered_circuit(
            self.qubits,
            []
            if isinstance(chosen, AmplitudeMap)
            else feature_map(chosen.kind, self.qubits) * chosen.reps,
            reupload=isinstance(chosen, AngleMap) and chosen.reupload,
            ansatz=self.ansatz,
            reps=self.reps,
            entanglement=self.entanglement,
        )


# A plan and its run both ask for it, and so does each run of a sweep.
_built_in_design = lru_cache(maxsize=8)(QuantumSpec.design)


class CircuitFileSpec(QuantumSpec):
    """Your own circuit, with parameters for both the features and the weights."""

    kind: Literal["file"] = "file"
    file: InputPath
    """A QPY (.qpy) or OpenQASM 3 (.qasm, .qasm3) file."""
    inputs: Annotated[str, Field(min_length=1)] = "x"
    """The parameters that take the features: `x` stands for x[0], x[1], ... or x_0, x_1, ..."""

    @property
    def feature_count(self) -> FeatureCount:
        return len(self.classifier().inputs)

    def classifier(self) -> ClassifierCircuit:
        from learning.models.files import read_classifier

        return read_classifier(self.file, self.inputs)


class TracedSpec(QuantumSpec):
    """A PennyLane QNode, as a run keeps what `learning.from_pennylane` made of it."""

    kind: Literal["traced"] = "traced"
    file: InputPath
    """The JSON file with its gates and measurements, from a run's inputs/."""
    readout: MeasuredReadout = Field(default_factory=MeasuredReadout)  # type: ignore[assignment]
    """What is measured, which the QNode itself says."""

    @property
    def feature_count(self) -> FeatureCount:
        model = read_traced(self.file)
        takes_amplitudes = model.circuit.classifier.takes_amplitudes
        return AtMost(model.features) if takes_amplitudes else model.features

    def classifier(self) -> ClassifierCircuit:
        return read_traced(self.file).circuit.classifier

    def _readout(self, classifier: ClassifierCircuit, classes: int, scale: float | None) -> Readout:
        circuit = read_traced(self.file).circuit
        if scale is None and not circuit.spells_outcome:
            raise ValueError("expectations are not probabilities; use `output: linear` or logit")
        return circuit.readout(classes, scale, self.output.kind == "linear")


class LogisticSpec(Section):
    """Logistic regression, a classical baseline."""

    kind: Literal["logistic"] = "logistic"
    features: Annotated[int, Field(ge=1, le=10_000)] | None = 4
    """How many features it takes. `null` takes every column."""

    @property
    def feature_count(self) -> FeatureCount:
        return self.features

    def check_device(self, device: Device) -> None:
        if device.flaws:
            raise ValueError("a logistic model runs no circuits, so it has no errors and no shots")

    def outline(self, features: int, classes: int) -> ModelOutline:
        return self.build(features, classes).outline()

    def build(
        self, features: int, classes: int, generator: np.random.Generator | None = None
    ) -> LogisticModel:
        return LogisticModel(features=features, classes=classes)


class OwnModelSpec(Plugin):
    """Your own `Model`, or a function of the counts of features and classes that makes one."""

    group = "qfedsim.models"
    kind: Literal["plugin"]
    features: Annotated[int, Field(ge=1)] | None = None
    """How many features it takes. By default its own `features`, or else every column."""

    @property
    def feature_count(self) -> FeatureCount:
        own = getattr(self.load(), "features", None)
        return self.features or (own if isinstance(own, int) else None)

    def check_device(self, device: Device) -> None:
        """The plan tries the model on the devices, once it has samples."""

    def outline(self, features: int, classes: int) -> ModelOutline:
        return own_outline(self.build(features, classes), features, classes)

    def build(
        self, features: int, classes: int, generator: np.random.Generator | None = None
    ) -> Model:
        given = self.load()
        is_maker = isinstance(given, type) or (callable(given) and not isinstance(given, Model))
        model = given(features=features, classes=classes) if is_maker else given
        if not isinstance(model, Model):
            raise ValueError(
                f"a {type(model).__name__} is not a model, which needs `periods`, "
                "`initial_parameters` and `evaluator`"
            )
        return model

    def _is_factory(self, provided: object) -> bool:
        # A class of models is called later, with the numbers of features and classes.
        return False


ModelSpec = Annotated[
    CircuitSpec | CircuitFileSpec | TracedSpec | LogisticSpec | OwnModelSpec, by_kind("circuit")
]
