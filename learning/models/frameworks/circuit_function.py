"""A circuit as a function of inputs and weights, which can stand anywhere in a larger model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from learning.arrays import Floats
from learning.models.backends.angles import Angles
from learning.models.backends.interface import Simulator
from learning.models.circuit_model import CircuitModel
from learning.models.design import CircuitDesign
from learning.models.encoded import chunk_slices
from learning.models.expressions import Symbol, derivative, symbols
from learning.models.interface import Processor
from learning.models.preparation import amplitudes
from learning.models.program import Program, rotation_angles
from learning.models.traced import MeasuredCircuit


class _WithoutPrefix(CircuitDesign):
    """Derivatives are taken only in a program's body, so there the inputs must enter."""

    @cached_property
    def program(self) -> Program:
        usual = CircuitDesign(classifier=self.classifier, readout=self.readout).program
        return replace(usual, prefix=[], body=usual.prefix + usual.body)


class CircuitFunction:
    """The outputs of `circuit`, by sample. With `moves_inputs`, it has slopes by the inputs too."""

    def __init__(self, circuit: MeasuredCircuit, moves_inputs: bool) -> None:
        self._readout = readout = circuit.readout(1, None)
        kind = _WithoutPrefix if moves_inputs else CircuitDesign
        self.design = kind(classifier=circuit.classifier, readout=readout)
        self._model, self._moves_inputs = CircuitModel(self.design), moves_inputs
        self._matrix, self._constants = np.hsplit(np.array(circuit.outputs), [-1])
        angles = rotation_angles(self.design.program.body)
        self._uploads = [
            (rotation, angle, symbol)
            for rotation, angle in enumerate(angles)
            for symbol in symbols(angle, "input") * moves_inputs
        ]
        shifted = sum(
            bool(symbols(angle, "weight") or symbols(angle, "input") * moves_inputs)
            for angle in angles
        )
        if moves_inputs and circuit.classifier.takes_amplitudes:
            shifted += 2**circuit.classifier.qubits - 1
        self.shifted_circuits = 2 * shifted
        """What the parameter-shift rule runs for one sample."""

    def outputs(
        self, inputs: Floats, weights: Floats, processor: Processor, generator: np.random.Generator
    ) -> Floats:
        setup, parts = self._model.setup(processor), []
        for _, states, angles in self._chunks(setup.simulator, inputs, weights, processor):
            parts.append(setup.simulator.means(states, angles, processor))
        means = setup.dimmed(np.concatenate(parts, axis=2))
        means = self._readout.sample(means, processor.shots, generator)
        outputs: Floats = (self._matrix @ means[0] + self._constants).T
        return outputs

    def slopes(
        self,
        inputs: Floats,
        weights: Floats,
        by_outputs: Floats,
        processor: Processor,
        generator: np.random.Generator,
    ) -> tuple[Floats, Floats]:
        """A loss's derivatives by the `inputs` and the `weights`, from those `by_outputs`."""
        setup = self._model.setup(processor)
        simulator = setup.simulator
        by_inputs, by_weights = np.zeros(inputs.shape), np.zeros(len(weights))
        for part, states, angles in self._chunks(simulator, inputs, weights, processor):
            means, pullback = simulator.differentiate_each(states, angles, processor)
            by_seen = self._matrix.T @ by_outputs[part].T
            by_angles, noise = pullback(setup.dimmed(by_seen)), None
            if shots := processor.shots:
                variances = self._readout.slope_variance(setup.dimmed(means[0]), by_seen, shots)
                noise = np.sqrt(variances)[:, np.newaxis]
                by_angles = generator.normal(by_angles, noise)
            own, table = inputs[part], self._model.angles
            by_weights += table.each_by_weights(by_angles, weights[np.newaxis], own).sum(axis=0)
            if self._uploads:
                by_inputs[part] = self._by_features(by_angles, own, weights)
            elif self._moves_inputs:
                by_means, width = setup.dimmed(by_seen), inputs.shape[1]
                by_state = _by_state(simulator, states, width, angles, by_means, processor)
                if noise is not None:
                    # A step of an amplitude turns a rotation of the preparation twice as far.
                    by_state = generator.normal(by_state, 2 * noise)
                by_inputs[part] = _through_normalising(by_state, own)
        return by_inputs, by_weights

    def _by_features(self, by_angles: Floats, inputs: Floats, weights: Floats) -> Floats:
        def value_of(symbol: Symbol) -> Floats:
            return (inputs.T if symbol.role == "input" else weights)[symbol.number]  # type: ignore[no-any-return]

        slopes = np.zeros(inputs.shape)
        for rotation, angle, symbol in self._uploads:
            inner = 1.0 if angle == symbol else derivative(angle, value_of, symbol)
            slopes[:, symbol.number] += by_angles[:, rotation] * inner
        return slopes

    def _chunks(
        self, simulator: Simulator, inputs: Floats, weights: Floats, processor: Processor
    ) -> Iterator[tuple[slice, Floats, Angles]]:
        for part in chunk_slices(len(inputs), simulator):
            angles = self._model.angles.at(weights[np.newaxis], inputs[part])
            yield part, simulator.encode(inputs[part], processor), angles


def _by_state(
    simulator: Simulator,
    states: Floats,
    entries: int,
    angles: Angles,
    by_means: Floats,
    processor: Processor,
) -> Floats:
    """Each mean is quadratic in the state, so a central difference is exact at any step."""
    slopes = np.empty((len(states), entries))
    for entry in range(entries):
        step = np.arange(states.shape[1]) == entry
        (means,) = simulator.means(np.vstack([states + step, states - step]), angles, processor)
        ahead, behind = np.hsplit(means, 2)
        slopes[:, entry] = (by_means * (ahead - behind)).sum(axis=0) / 2
    return slopes


def _through_normalising(by_state: Floats, inputs: Floats) -> Floats:
    """Only the part across a sample changes its state. A sample of zeros has no slope."""
    units = amplitudes(inputs, inputs.shape[1])
    across = by_state - units * np.vecdot(units, by_state)[:, np.newaxis]
    lengths = np.linalg.norm(inputs, axis=1, keepdims=True)
    slopes: Floats = np.divide(across, lengths, out=np.zeros(inputs.shape), where=lengths > 0)
    return slopes
