"""A circuit as a classifier: its probabilities, losses and gradients on any processor."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from learning.arrays import Floats, Integers
from learning.data.rows import Rows
from learning.models.backends.angles import Angles, AngleTable
from learning.models.backends.fused import add_exact_gradient, add_exact_losses, take_spsa_steps
from learning.models.backends.interface import Simulator
from learning.models.backends.losses import (
    add_losses,
    class_probabilities,
    loss_slopes,
    vote_slopes,
)
from learning.models.backends.matrix_product import MatrixProductSimulator
from learning.models.backends.pauli import PauliSimulator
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
    fused_tables: tuple[Any, ...]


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
            return np.ascontiguousarray(points), readout.fixed_layer
        if self.design.frozen:
            return np.tile(self._frozen, (len(points), 1)), readout.layers(points)
        return np.ascontiguousarray(points[:, :count]), readout.layers(points[:, count:])

    def setup(self, processor: Processor) -> _Setup:
        """The last one is kept, because a training asks for it at every step."""
        setup = self._last_setup
        if setup is None or setup.processor is not processor:
            simulator = self.simulator(processor)
            tables = self._fused_tables(simulator, processor)
            setup = _Setup(processor, simulator, self._visibility(processor), tables)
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

    def _fused_tables(self, simulator: Simulator, processor: Processor) -> tuple[Any, ...]:
        """The tables for the kernels of `fused`, or none where they do not apply."""
        is_plain = self.angles.is_linear and not (
            self.design.frozen or processor.shots or processor.readout_error
        )
        if is_plain and isinstance(simulator, StatevectorSimulator):
            return self.angles.linear + simulator.tables
        return ()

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
    """A `model` on some `samples`. It is a `ClippingEvaluator`."""

    def __init__(self, model: CircuitModel, samples: EncodedSamples) -> None:
        self.rows = samples.rows
        self._model, self._samples, self._readout = model, samples, model.design.readout
        self._are_logits = self._readout.logit_scale is not None
        self._counts_errors = model.design.loss == "wrong_label"
        self._fewest_for_matrix = model.design.program.fewest_samples_for_matrix

    def batch(self, indices: Integers) -> "CircuitEvaluator":
        return CircuitEvaluator(self._model, self._samples.select(indices))

    def probabilities(
        self, parameters: Floats, processor: Processor, generator: np.random.Generator
    ) -> Floats:
        weights, layers = self._model.split(parameters[np.newaxis])
        parts = [np.empty((0, self._readout.classes))]
        for chunk in self._chunks(processor):
            means = self._read(chunk, weights, processor, generator)
            parts.append(class_probabilities(means[0], layers[0], self._are_logits))
        return np.concatenate(parts)

    def losses(
        self, points: Floats, processor: Processor, generator: np.random.Generator
    ) -> Floats:
        weights, layers = self._model.split(points)
        losses, share = np.zeros(len(points)), 1 / len(self.rows)
        _, simulator, _, tables = self._model.setup(processor)
        for chunk in self._samples.chunks(simulator, processor):
            labels, kind = chunk.labels, (self._are_logits, self._counts_errors)
            if tables and len(labels) < self._fewest_for_matrix:
                states = chunk.states
                add_exact_losses(losses, share, weights, states, labels, layers, *kind, *tables)
            else:
                means = self._read(chunk, weights, processor, generator)
                add_losses(losses, share, means, layers, labels, *kind)
        return losses

    def spsa_loop(self, processor: Processor) -> SpsaLoop | None:
        """Compiled steps, where one call of one kernel gives the losses."""
        _, simulator, _, tables = self._model.setup(processor)
        if not tables or self._readout.is_trained or len(self.rows) >= self._fewest_for_matrix:
            return None
        chunk = next(iter(self._samples.chunks(simulator, processor)))
        if len(chunk.labels) < len(self.rows):
            return None
        head = chunk.labels, self._readout.fixed_layer, self._are_logits, self._counts_errors
        circuit = 1 / len(self.rows), chunk.states, *head, *tables

        def steps(
            start: Floats, signs: Floats, rate: float, perturbation: float
        ) -> tuple[Floats, float]:
            (weights,), _ = self._model.split(np.array([start], np.float64))
            return weights, take_spsa_steps(weights, signs, rate, perturbation, *circuit)

        return steps

    def gradient(
        self, parameters: Floats, processor: Processor, generator: np.random.Generator
    ) -> Gradient:
        model, share = self._model, 1 / len(self.rows)
        weights, layers = model.split(parameters[np.newaxis])
        _, simulator, _, tables = model.setup(processor)
        total, slope = 0.0, np.zeros(len(parameters))
        for chunk in self._samples.chunks(simulator, processor):
            head = chunk.labels, layers[0], self._are_logits, self._counts_errors
            if tables:
                loss, by_layer = add_exact_gradient(
                    slope, share, weights, chunk.states, *head, *tables
                )
            else:
                loss, by_weights, by_layer = self._slopes(
                    chunk, weights, head, processor, generator
                )
                slope[: len(by_weights)] += share * by_weights
            if self._readout.is_trained:
                slope[-by_layer.size :] += share * (by_layer * self._readout.gains).ravel()
            total += loss
        circuits = len(self.rows) * model.design.gradient_circuits
        return Gradient(loss=share * total, slope=slope, circuits=circuits)

    def clipped_gradient(
        self, parameters: Floats, clip: float, processor: Processor, generator: np.random.Generator
    ) -> Gradient:
        weights, layers = self._model.split(parameters[np.newaxis])
        samples, total, slope = len(self.rows), 0.0, np.zeros(len(parameters))
        for inputs, states, labels in self._chunks(processor):
            for start in range(0, len(labels), _CLIPPED_AT_ONCE):
                rows = slice(start, start + _CLIPPED_AT_ONCE)
                part = SampleChunk(inputs[rows], states[rows], labels[rows])
                loss, own = self._clipped_sum(part, weights, layers[0], clip, processor, generator)
                total, slope = total + loss, slope + own
        circuits = samples * self._model.design.gradient_circuits
        return Gradient(loss=total / samples, slope=slope / samples, circuits=circuits)

    def _clipped_sum(
        self,
        chunk: SampleChunk,
        weights: Floats,
        layer: Floats,
        clip: float,
        processor: Processor,
        generator: np.random.Generator,
    ) -> tuple[float, Floats]:
        """One chunk's summed loss, and the sum of its samples' clipped gradients."""
        model, readout, shots = self._model, self._readout, processor.shots
        _, simulator, visibility, _ = model.setup(processor)
        angles = model.angles.at(weights, chunk.inputs)
        means, pullback = simulator.differentiate_each(chunk.states, angles, processor)
        means = means if visibility is None else visibility * means
        (seen,) = readout.sample(means, shots, generator) if shots else means
        head = chunk.labels, layer, self._are_logits, self._counts_errors
        loss, by_votes = vote_slopes(seen, *head)
        by_weights = np.empty((len(chunk.labels), 0))
        if not model.design.frozen:
            by_means = layer[:, :-1].T @ by_votes
            by_angles = pullback(by_means if visibility is None else visibility * by_means)
            if shots:
                variances = readout.variance(means[0], by_means) / (2 * shots)
                by_angles = generator.normal(by_angles, np.sqrt(variances)[:, np.newaxis])
            by_weights = model.angles.each_by_weights(by_angles, weights, chunk.inputs)
        squares = np.vecdot(by_weights, by_weights)
        if not readout.is_trained:
            return loss, clip_factors(squares, clip) @ by_weights
        # A sample's slopes by the layer are an outer product, whose length needs only its factors.
        inputs = np.ones((len(squares), len(seen) + 1))
        inputs[:, :-1] = seen.T * readout.gains[:-1]
        squares += np.vecdot(by_votes.T, by_votes.T) * np.vecdot(inputs, inputs)
        factors = clip_factors(squares, clip)
        return loss, np.concatenate([factors @ by_weights, (factors * by_votes @ inputs).ravel()])

    def _slopes(
        self,
        chunk: SampleChunk,
        weights: Floats,
        head: tuple[Integers, Floats, bool, bool],
        processor: Processor,
        generator: np.random.Generator,
    ) -> tuple[float, Floats, Floats]:
        """One chunk's summed loss, with its derivatives by any trained weights and by the layer."""
        model, readout = self._model, self._readout
        _, simulator, visibility, _ = model.setup(processor)
        angles = model.angles.at(weights, chunk.inputs)
        means, pullback = simulator.differentiate(chunk.states, angles, processor)
        means = means if visibility is None else visibility * means
        seen = readout.sample(means, processor.shots, generator) if processor.shots else means
        loss, by_means, by_layer = loss_slopes(seen[0], *head)
        if model.design.frozen:
            return loss, np.empty(0), by_layer
        by_angles = pullback(by_means if visibility is None else visibility * by_means)
        if processor.shots:
            variances = readout.variance(means[0], by_means) / (2 * processor.shots)
            by_angles = _with_shot_noise(by_angles, variances, generator)
        return loss, model.angles.by_weights(by_angles, weights, chunk.inputs), by_layer

    def _read(
        self,
        chunk: SampleChunk,
        weights: Floats,
        processor: Processor,
        generator: np.random.Generator,
    ) -> Floats:
        """The means that the processor reads, by point, string and sample."""
        _, simulator, visibility, _ = self._model.setup(processor)
        angles = self._model.angles.at(weights, chunk.inputs)
        means = simulator.means(chunk.states, angles, processor)
        means = means if visibility is None else visibility * means
        return self._readout.sample(means, processor.shots, generator) if processor.shots else means

    def _chunks(self, processor: Processor) -> Iterable[SampleChunk]:
        return self._samples.chunks(self._model.setup(processor).simulator, processor)


def _with_shot_noise(slopes: Angles, variances: Floats, generator: np.random.Generator) -> Angles:
    """Each rotation's slope is half the difference of two estimates, with errors of their own.

    Those errors are taken to be normal, with each sample's variance in the unshifted circuit.
    """
    shared = generator.normal(slopes.shared, np.sqrt(variances.sum()))
    if not slopes.by_sample.size:
        return Angles(shared, slopes.by_sample)
    return Angles(shared, generator.normal(slopes.by_sample, np.sqrt(variances)))
