"""Tracing a QNode: it runs once on stand-ins, and its templates are taken apart into gates."""

import copy
import math
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from inspect import signature
from typing import Any

import numpy as np
import pennylane as qml

from learning.models.circuits import ClassifierCircuit, Gate, limited
from learning.models.expressions import symbols
from learning.models.frameworks.circuit_function import CircuitFunction
from learning.models.frameworks.formulas import formula, stand_ins
from learning.models.interface import IDEAL
from learning.models.limits import MAX_QUBITS
from learning.models.traced import (
    MeasuredCircuit,
    PauliWord,
    measuring_means,
    measuring_outcomes,
    shaped,
)

_GATES = {
    "Hadamard": "h",
    "PauliX": "x",
    "PauliY": "y",
    "PauliZ": "z",
    "PhaseShift": "p",
    "U3": "u",
    "CNOT": "cx",
    "ControlledPhaseShift": "cp",
    "IsingXX": "rxx",
    "IsingYY": "ryy",
    "IsingZZ": "rzz",
    **{name: name.lower() for name in ("RX", "RY", "RZ", "CRX", "CRY", "CRZ")},
    **{name: name.lower() for name in ("S", "T", "SX", "CY", "CZ", "CH", "SWAP", "ISWAP")},
}
_WITHOUT_EFFECT = {"Barrier", "GlobalPhase", "Identity", "Snapshot", "WireCut"}
_AMPLITUDES = ("AmplitudeEmbedding", "StatePrep")
_MOST_GUESSED_ANGLES = 64
_MOST_GUESSED_QUBITS = 12


class UntraceableError(ValueError):
    """An `operation` that has no counterpart in the fast back end."""

    def __init__(self, operation: str, reason: object) -> None:
        super().__init__(f"cannot trace {operation}: {reason}")
        self.operation = operation


class Tracer:
    """A `qnode` that takes weights of these `weight_shapes`, and one more argument: the inputs."""

    def __init__(self, qnode: Any, weight_shapes: Mapping[str, int | Sequence[int]]) -> None:
        if not isinstance(qnode, qml.QNode):
            raise ValueError(f"expected a PennyLane QNode, not a {type(qnode).__name__}")
        # As for a TorchLayer, the shape 1 is a single number.
        self.shapes = {
            name: tuple(shape) if isinstance(shape, Sequence) else (shape,) * (shape != 1)
            for name, shape in weight_shapes.items()
        }
        self._qnode, self._input_name = qnode, _input_name(qnode, self.shapes)
        self._weight_count = sum(map(math.prod, self.shapes.values()))
        self.gives_one_number = False
        """Whether the last trace returned a lone `expval`, and no list."""

    def count_features(self) -> int:
        """The most features that the QNode accepts and uses."""
        wires = len(self._qnode.device.wires or ())
        widths = range(_MOST_GUESSED_ANGLES, 0, -1)
        failures: dict[int, ValueError] = {}
        for width in (*(2**n for n in range(_MOST_GUESSED_QUBITS, 6, -1) if n == wires), *widths):
            try:
                classifier = self._traced(width)[0].classifier
            except ValueError as error:
                failures[width] = error
                continue
            if classifier.takes_amplitudes:
                return int(width)
            angles = (angle for gate in classifier.gates for angle in gate.angles)
            used: int = 1 + max(each.number for angle in angles for each in symbols(angle, "input"))
            if used >= _MOST_GUESSED_ANGLES:
                raise ValueError("cannot tell how many features the QNode takes; give `features`")
            return used
        refusals = (each for each in failures.values() if isinstance(each, UntraceableError))
        raise next(refusals, failures.get(wires, failures[1]))

    def circuits(
        self, features: int, as_array: Callable[[Any], Any] = np.asarray
    ) -> list[MeasuredCircuit]:
        """Circuits for so many `features`, whose outputs add up to those of the QNode.

        That is checked on one sample, which the QNode gets in the form `as_array`.
        """
        circuits, generator = self._traced(features), np.random.default_rng(0)
        sample = generator.random(features)
        sample /= np.linalg.norm(sample) if circuits[0].classifier.takes_amplitudes else 1
        point = generator.random(circuits[0].classifier.weight_count)
        weights = {name: as_array(each) for name, each in shaped(point, self.shapes).items()}
        tape = self._tape(as_array(sample), weights).copy(shots=None)
        (results,) = qml.execute([tape], qml.device("default.qubit", self._qnode.device.wires))
        theirs = np.hstack([np.ravel(each) for each in np.atleast_1d(results)])
        given = sample[np.newaxis], point, IDEAL, generator
        ours = sum(CircuitFunction(each, False).outputs(*given) for each in circuits)
        if not np.allclose(ours, theirs, atol=1e-5):
            raise ValueError(
                "the traced circuit gives other results than the QNode, which may build "
                "another circuit at each call"
            )
        return circuits

    def _traced(self, features: int) -> list[MeasuredCircuit]:
        try:
            tape = self._tape(stand_ins("input", features))
        except UntraceableError as error:
            if error.operation not in _AMPLITUDES:
                raise
            return self._from_amplitudes(features, error.operation)
        wires = self._wires(tape)
        names = tuple(f"x[{number}]" for number in range(features))
        classifier = self._classifier(tape.operations, wires, names)
        if not any(symbols(angle, "input") for gate in classifier.gates for angle in gate.angles):
            raise ValueError(f"no gate of the QNode depends on `{self._input_name}`")
        return _measured(classifier, tape.measurements, wires)

    def _from_amplitudes(self, features: int, name: str) -> list[MeasuredCircuit]:
        """PennyLane checks a state's numbers, so two real samples stand in for the symbols."""
        traces = []
        for sample in np.random.default_rng(0).normal(size=(2, features)):
            sample /= np.linalg.norm(sample)
            tape = self._tape(sample)
            first, *rest = tape.operations
            state = np.ravel(first.data[0]) if first.name in _AMPLITUDES else np.empty(0)
            is_sample = len(state) >= features and np.allclose(state[:features], sample)
            if not is_sample or set(self._wires(tape)) != set(first.wires):
                raise UntraceableError(
                    name,
                    "it must come first, span all wires, and take the inputs as they are, "
                    "padded with zeros if at all",
                )
            # PennyLane's first wire is the highest bit of an index.
            wires = list(first.wires)[::-1]
            traces.append(_measured(self._classifier(rest, wires, ()), tape.measurements, wires))
        if traces[0] != traces[1]:
            raise UntraceableError(name, "the inputs may not enter other gates as well")
        return traces[0]

    def _tape(self, inputs: Any, weights: Mapping[str, Any] | None = None) -> Any:
        weights = weights or shaped(stand_ins("weight", self._weight_count), self.shapes)
        qnode = copy.copy(self._qnode)  # It remembers its last tape.
        qnode.func = self._build
        try:
            try:
                tape = qnode.construct((), {self._input_name: inputs, **weights})
            except IndexError:  # It was written for batches, as with inputs[:, 0].
                tape = qnode.construct((), {self._input_name: inputs[np.newaxis], **weights})
            tapes, _ = qnode.compile_pipeline((tape,))
        except Exception as error:  # The user's code may raise anything.
            raise _explained(error, len(inputs)) from error
        if len(tapes) != 1 or tapes[0].measurements != tape.measurements:
            transforms = (each.tape_transform.__name__ for each in qnode.compile_pipeline)
            raise UntraceableError(" and ".join(transforms), "it changes what is measured")
        return tapes[0]

    def _build(self, **arguments: Any) -> Any:
        returned = self._qnode.func(**arguments)
        self.gives_one_number = isinstance(returned, qml.measurements.ExpectationMP)
        return returned

    def _wires(self, tape: Any) -> list[Any]:
        offered = self._qnode.device.wires or tape.wires
        if strays := [wire for wire in tape.wires if wire not in offered]:
            raise ValueError(f"the QNode uses the wire {strays[0]!r}, which its device lacks")
        reads_all = not all(each.wires for each in tape.measurements)
        wires = [wire for wire in offered if reads_all or wire in tape.wires]
        if len(wires) > MAX_QUBITS:
            raise ValueError(f"the QNode has {len(wires)} wires; allowed: 1 to {MAX_QUBITS}")
        return wires

    def _classifier(
        self, operations: Sequence[Any], wires: list[Any], inputs: tuple[str, ...]
    ) -> ClassifierCircuit:
        with qml.QueuingManager.stop_recording():
            gates = limited(gate for each in operations for gate in _named_gates(each, wires))
        return ClassifierCircuit(
            qubits=len(wires), gates=gates, inputs=inputs, weight_count=self._weight_count
        )


def _input_name(qnode: Any, shapes: Mapping[str, object]) -> str:
    arguments = signature(qnode.func).parameters
    takes_any = any(each.kind == each.VAR_KEYWORD for each in arguments.values())
    if not takes_any and (strays := sorted(shapes.keys() - arguments.keys())):
        raise ValueError(f"`weight_shapes` names {strays[0]}, which the QNode does not take")
    free = [
        name
        for name, each in arguments.items()
        if name not in shapes and each.kind != each.VAR_KEYWORD
    ]
    needed = [name for name in free if arguments[name].default is arguments[name].empty] or free
    if len(needed) != 1:
        raise ValueError(
            "`weight_shapes` must name every argument of the QNode but the one for the inputs; "
            f"it leaves {', '.join(needed) or 'none'}"
        )
    return needed[0]


def _explained(error: Exception, features: int) -> ValueError:
    """It names the operation that was being made, or else the line of the user's code."""
    frames = list(traceback.walk_tb(error.__traceback__))
    owners = (frame.f_locals.get("self") for frame, _ in frames)
    made = next(
        (type(each).__name__ for each in owners if isinstance(each, qml.operation.Operator)), ""
    )
    if made in _AMPLITUDES and not isinstance(error, ValueError):
        return UntraceableError(made, error)
    if not isinstance(error, TypeError | AttributeError):
        return ValueError(f"cannot trace {made or 'the QNode'} with {features} features: {error}")
    libraries = ("pennylane", "autoray", "autograd", "numpy", "torch", "learning")
    own = [each for each in frames if each[0].f_globals["__name__"].split(".")[0] not in libraries]
    line = traceback.StackSummary.extract(own[-1:] or frames[-1:])[0]
    return UntraceableError(made or f"line {line.lineno} of {line.name} ({line.line})", error)


def _named_gates(operation: Any, wires: list[Any]) -> Iterator[Gate]:
    try:
        yield from _gates(operation, wires)
    except Exception as error:  # A template may raise anything on meeting a stand-in.
        reason = str(error) or "it is not made of gates"
        raise UntraceableError(operation.name, reason) from error


def _gates(operation: Any, wires: list[Any]) -> Iterator[Gate]:
    qubits = tuple(map(wires.index, operation.wires))
    if operation.name in _GATES:
        yield Gate(_GATES[operation.name], qubits, tuple(map(formula, operation.data)))
    elif operation.name == "Rot":
        first, tilt, last = map(formula, operation.data)
        yield Gate("u", qubits, (tilt, last, first))
    elif isinstance(operation, qml.operation.Channel):
        raise ValueError("noise belongs in the scenario's `device`")
    elif operation.name not in _WITHOUT_EFFECT:
        for part in operation.decomposition():
            yield from _gates(part, wires)


def _measured(
    classifier: ClassifierCircuit, measurements: Sequence[Any], wires: list[Any]
) -> list[MeasuredCircuit]:
    first = measurements[0]
    if len(measurements) == 1 and type(first).__name__ == "ProbabilityMP" and first.obs is None:
        # Without wires of its own, it reads them all in the order of the device.
        qubits = [wires.index(wire) for wire in first.wires or wires][::-1]
        outcomes = range(2 ** len(qubits))
        return [measuring_outcomes(classifier, qubits, outcomes, len(outcomes))]
    return measuring_means(classifier, [_pauli_sum(each, wires) for each in measurements])


def _pauli_sum(measurement: Any, wires: list[Any]) -> dict[PauliWord, float]:
    observable = measurement.obs
    if not isinstance(measurement, qml.measurements.ExpectationMP) or observable is None:
        name = repr(measurement).partition("(")[0]
        raise UntraceableError(name, "a QNode may return `expval`s, or one `probs` of wires")
    with suppress(TypeError):
        terms = observable.pauli_rep or qml.pauli_decompose(
            observable.matrix().astype(complex), wire_order=observable.wires, pauli=True
        )
        return {
            tuple(sorted((wires.index(wire), axis) for wire, axis in word.items())): complex(
                factor
            ).real
            for word, factor in terms.items()
        }
    raise UntraceableError(observable.name, "an observable cannot depend on inputs or weights")
