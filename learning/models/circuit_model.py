"""A circuit as a classifier: its probabilities, losses and gradients on any processor."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from learning.arrays import Floats, Integers
from learning.data.rows import Rows
from learning.models.backends.angles import Angles, AngleTable
from learning.models.backends.interface import Simulator
from learning.models.backends.losses import class_probabilities, loss_adder, loss_slopes
from learning.models.backends.matrix_product import MatrixProductSimulator
from learning.models.backends.pauli import PauliSimulator
from learning.models.backends.spsa import take_steps
from learning.models.backends.statevector import StatevectorSimulator
from learning.models.checks import checked_rows
from learning.models.clipping import clip_factors
from learning.models.design import CircuitDesign
from learning.models.encoded import CacheBudget, EncodedSamples, SampleChunk
from learning.models.exporting import copy_script
from learning.models.interface import Gradient, Processor, SpsaLoop
from learning.models.limits import CACHE_BYTES, check_noisy_qubits
from learning.models.preparation import preparation_survival

_LAYER_DEVIATION = 0.1
_CLIPPED_AT_ONCE = 256
"""Samples, each of which then has a gradient in memory."""


class _Setup(NamedTuple):
    """How a model runs on one processor."""

    processor: Processor
    simulator: Simulator
    visibility: Floats | None

    def dimmed(self, means: Floats) -> Floats:
        return means if self.visibility is None else self.visibility * means


class CircuitModel:
    """The classifier that `design` describes.

    A frozen circuit draws its weights from `generator`. All evaluators together keep at most
    `cache_bytes` of encoded samples.
    """

    def __init__(
        self,
        design: CircuitDesign,
        generator: np.random.Generator | None = None,
        *,
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        self.design = design
        self.periods = design.periods.copy()
        self.angles = AngleTable(design.program.body)
        self._frozen = self._draw_weights(generator or np.random.default_rng(0))
        self._budget = CacheBudget(cache_bytes)
        self._simulators: dict[bool, Simulator] = {}
        self._last_setup: _Setup | None = None

    def initial_parameters(self, generator: np.random.Generator) -> Floats:
        """The parameters that training starts from, drawn from `generator`."""
        circuit = self._draw_weights(generator)
        layer = generator.normal(0.0, _LAYER_DEVIATION, self.design.readout.weight_count)
        return layer if self.design.frozen else np.concatenate([circuit, layer])

    def evaluator(self, rows: Rows) -> "CircuitEvaluator":
        """This model on the samples `rows`."""
        rows = checked_rows(rows, self.design.readout.classes)
        self.design.check_features(rows.features.shape[1])
        scale = None if self.design.classifier.takes_amplitudes else self.design.feature_range
        return CircuitEvaluator(self, EncodedSamples(rows, scale, self._budget))

    def export(self, parameters: Floats, folder: Path, about: Mapping[str, object]) -> list[Path]:
        from learning.models.files import write_trained_model

        (weights,), (layer,) = self.split(parameters[np.newaxis])
        circuits = write_trained_model(self.design, weights, layer, folder, about)
        return [*circuits, copy_script("circuit", folder / "model.py")]

    def split(self, points: Floats) -> tuple[Floats, Floats]:
        """For rows of parameters, the circuit's weights and the readout's matrices."""
        if points.ndim != 2:
            raise ValueError(f"expected rows of parameters, not an array of shape {points.shape}")
        if points.shape[1] != len(self.periods):
            raise ValueError(f"the model has {len(self.periods)} parameters, not {points.shape[1]}")
        readout, count = self.design.readout, len(self._frozen)
        if not readout.is_trained:
            return points, readout.fixed_layer
        if self.design.frozen:
            return np.tile(self._frozen, (len(points), 1)), readout.layers(points)
        return points[:, :count], readout.layers(points[:, count:])

    def setup(self, processor: Processor) -> _Setup:
        """The last one is kept, because a training asks for it at every step."""
        setup = self._last_setup
        if setup is None or (setup.processor is not processor and setup.processor != processor):
            setup = _Setup(processor, self.simulator(processor), self._visibility(processor))
            self._last_setup = setup
        return setup

    def simulator(self, processor: Processor) -> Simulator:
        """The one that can apply the gate errors of `processor`."""
        is_mixed = self.design.is_mixed_on(processor)
        if is_mixed not in self._simulators:
            self._simulators[is_mixed] = self._new_simulator(is_mixed)
        return self._simulators[is_mixed]

    def _visibility(self, processor: Processor) -> Floats | None:
        """What errors outside the simulator leave of each mean, as a column; None if all of it.

        Depolarizing gates keep a fully mixed state as it is, so a failed preparation of amplitudes
        only scales the means.
        """
        is_spoilt = self.design.program.takes_amplitudes and processor.has_gate_errors
        if not is_spoilt and not processor.readout_error:
            return None
        survival = preparation_survival(self.design.program.qubits, processor) if is_spoilt else 1.0
        return survival * self.design.readout.visibility(processor.readout_error)[:, np.newaxis]

    def _draw_weights(self, generator: np.random.Generator) -> Floats:
        limit = self.design.initial_range
        return generator.uniform(-limit, limit, self.design.classifier.weight_count)

    def _new_simulator(self, is_mixed: bool) -> Simulator:
        if is_mixed:
            check_noisy_qubits(self.design.classifier.qubits)
        parts = self.design.program, self.angles, self.design.readout.strings
        if self.design.backend == "aer":
            from learning.models.backends.aer import AerReference

            return AerReference(*parts)
        if is_mixed:
            return PauliSimulator(*parts)
        is_narrow = self.design.program.suits_matrix_product(len(self.design.readout.strings))
        return MatrixProductSimulator(*parts) if is_narrow else StatevectorSimulator(*parts)


class CircuitEvaluator:
    """A `model` on some `samples`, or on those at `indices`. It is a `ClippingEvaluator`."""

    def __init__(
        self, model: CircuitModel, samples: EncodedSamples, indices: Integers | None = None
    ) -> None:
        self._model, self._samples, self._readout = model, samples, model.design.readout
        self._loss_kind = self._readout.logit_scale is not None, model.design.loss == "wrong_label"
        self._indices, self._count = indices, len(samples.rows if indices is None else indices)

    @property
    def rows(self) -> Rows:
        rows, indices = self._samples.rows, self._indices
        if indices is None:
            return rows
        return Rows(features=rows.features.take(indices, axis=0), labels=rows.labels.take(indices))

    def batch(self, indices: Integers) -> "CircuitEvaluator":
        own = self._samples.indices if self._indices is None else self._indices
        return CircuitEvaluator(self._model, self._samples, own[indices])

    def probabilities(
        self, parameters: Floats, processor: Processor, generator: np.random.Generator
    ) -> Floats:
        weights, layers = self._model.split(parameters[np.newaxis])
        setup, parts = self._model.setup(processor), [np.empty((0, self._readout.classes))]
        for chunk in self._samples.chunks(setup.simulator, processor, self._indices):
            means = self._read(chunk, weights, setup, generator)
            parts.append(class_probabilities(means[0], layers[0], self._loss_kind[0]))
        return np.concatenate(parts)

    def losses(
        self, points: Floats, processor: Processor, generator: np.random.Generator
    ) -> Floats:
        weights, layers = self._model.split(points)
        losses, share = np.zeros(len(points)), 1 / self._count
        setup = self._model.setup(processor)
        for chunk in self._samples.chunks(setup.simulator, processor, self._indices):
            means = self._read(chunk, weights, setup, generator)
            loss_adder(losses, share, means, layers, chunk.labels, *self._loss_kind)()
        return losses

    def spsa_loop(self, processor: Processor) -> SpsaLoop | None:
        """Where the statevector gives exact losses from one chunk, by angles linear in weights."""
        model, (_, simulator, visibility) = self._model, self._model.setup(processor)
        is_plain = visibility is None and not (processor.shots or self._readout.is_trained)
        if not (
            is_plain and model.angles.is_linear and isinstance(simulator, StatevectorSimulator)
        ):
            return None
        chunk = next(iter(self._samples.chunks(simulator, processor, self._indices)))
        if not self._count == len(chunk.labels) < simulator.fewest_for_matrix:
            return None
        points, losses = np.zeros((2, len(model.periods))), np.zeros(2)
        shared = model.angles.at(points, chunk.inputs).shared
        means, find_means = simulator.bind(chunk.states, shared)
        head = self._readout.fixed_layer, chunk.labels, *self._loss_kind
        work = [find_means, loss_adder(losses, 1 / self._count, means, *head)]
        if shared is not points:
            work.insert(0, lambda: np.copyto(shared, model.angles.at(points, chunk.inputs).shared))

        def steps(start: Floats, signs: Floats, rate: float, size: float) -> tuple[Floats, float]:
            model.split(start[np.newaxis])  # It refuses a wrong count of parameters.
            return take_steps(start, signs, rate, size, points, losses, work)

        return steps

    def gradient(
        self, parameters: Floats, processor: Processor, generator: np.random.Generator
    ) -> Gradient:
        weights, layers = self._model.split(parameters[np.newaxis])
        setup = self._model.setup(processor)
        return self._mean(
            self._plain_sum(chunk, weights, layers[0], setup, generator)
            for chunk in self._samples.chunks(setup.simulator, processor, self._indices)
        )

    def clipped_gradient(
        self, parameters: Floats, clip: float, processor: Processor, generator: np.random.Generator
    ) -> Gradient:
        weights, layers = self._model.split(parameters[np.newaxis])
        setup = self._model.setup(processor)
        parts = (
            chunk.part(slice(start, start + _CLIPPED_AT_ONCE))
            for chunk in self._samples.chunks(setup.simulator, processor, self._indices)
            for start in range(0, len(chunk.labels), _CLIPPED_AT_ONCE)
        )
        return self._mean(
            self._clipped_sum(part, weights, layers[0], clip, setup, generator) for part in parts
        )

    def _mean(self, sums: Iterator[tuple[float, Floats]]) -> Gradient:
        samples = self._count
        share = 1 / samples
        loss, slope = next(sums)
        for more_loss, more_slope in sums:
            loss, slope = loss + more_loss, slope + more_slope
        circuits = samples * self._model.design.gradient_circuits
        return Gradient(loss=share * loss, slope=share * slope, circuits=circuits)

    def _plain_sum(
        self,
        chunk: SampleChunk,
        weights: Floats,
        layer: Floats,
        setup: _Setup,
        generator: np.random.Generator,
    ) -> tuple[float, Floats]:
        """One chunk's summed loss, and the sum of its samples' gradients."""
        model, readout, shots = self._model, self._readout, setup.processor.shots
        angles = model.angles.at(weights, chunk.inputs)
        means, pullback = setup.simulator.differentiate(chunk.states, angles, setup.processor)
        means = setup.dimmed(means)
        seen = readout.sample(means, shots, generator)
        loss, by_means, by_layer, _ = loss_slopes(seen[0], chunk.labels, layer, *self._loss_kind)
        parts = []
        if not model.design.frozen:
            by_angles = pullback(setup.dimmed(by_means))
            if shots:
                variances = readout.slope_variance(means[0], by_means, shots)
                by_angles = _with_shot_noise(by_angles, variances, generator)
            parts.append(model.angles.by_weights(by_angles, weights, chunk.inputs))
        if readout.is_trained:
            parts.append(by_layer.ravel() * readout.gains)
        return loss, np.concatenate(parts) if len(parts) > 1 else parts[0]

    def _clipped_sum(
        self,
        chunk: SampleChunk,
        weights: Floats,
        layer: Floats,
        clip: float,
        setup: _Setup,
        generator: np.random.Generator,
    ) -> tuple[float, Floats]:
        """One chunk's summed loss, and the sum of its samples' clipped gradients."""
        model, readout, shots = self._model, self._readout, setup.processor.shots
        angles = model.angles.at(weights, chunk.inputs)
        means, pullback = setup.simulator.differentiate_each(chunk.states, angles, setup.processor)
        means = setup.dimmed(means)
        (seen,) = readout.sample(means, shots, generator)
        loss, by_means, _, by_votes = loss_slopes(seen, chunk.labels, layer, *self._loss_kind)
        by_weights = np.empty((len(chunk.labels), 0))
        if not model.design.frozen:
            by_angles = pullback(setup.dimmed(by_means))
            if shots:
                variances = readout.slope_variance(means[0], by_means, shots)
                by_angles = generator.normal(by_angles, np.sqrt(variances)[:, np.newaxis])
            by_weights = model.angles.each_by_weights(by_angles, weights, chunk.inputs)
        squares = np.vecdot(by_weights, by_weights)
        if not readout.is_trained:
            return loss, clip_factors(squares, clip) @ by_weights
        # A sample's slopes by the layer are an outer product, whose length needs only its factors.
        inputs = np.ones((len(squares), len(seen) + 1))
        inputs[:, :-1] = seen.T * readout.gains[0]
        squares += np.vecdot(by_votes.T, by_votes.T) * np.vecdot(inputs, inputs)
        factors = clip_factors(squares, clip)
        return loss, np.concatenate([factors @ by_weights, (factors * by_votes @ inputs).ravel()])

    def _read(
        self, chunk: SampleChunk, weights: Floats, setup: _Setup, generator: np.random.Generator
    ) -> Floats:
        """The means that the processor reads, by point, string and sample."""
        angles, shots = self._model.angles.at(weights, chunk.inputs), setup.processor.shots
        means = setup.dimmed(setup.simulator.means(chunk.states, angles, setup.processor))
        return self._readout.sample(means, shots, generator)


def _with_shot_noise(slopes: Angles, variances: Floats, generator: np.random.Generator) -> Angles:
    """Each rotation's slope has a normal error of its own, from the samples' `variances`."""
    shared = generator.normal(slopes.shared, np.sqrt(variances.sum()))
    if not slopes.by_sample.size:
        return Angles(shared, slopes.by_sample)
    return Angles(shared, generator.normal(slopes.by_sample, np.sqrt(variances)))
