"""A PyTorch module as a classifier with a flat vector of parameters."""

import copy
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np
import torch

from learning.arrays import Floats, Integers
from learning.data.rows import Rows
from learning.models.backends.losses import class_probabilities, loss_adder, loss_slopes
from learning.models.checks import checked_rows
from learning.models.exporting import copy_script
from learning.models.frameworks.torch_layers import Execution, circuit_layers
from learning.models.interface import IDEAL, Gradient, Processor
from learning.models.traced import shaped

_SCORED_AT_ONCE = 512
_TRIAL_SAMPLES = 4
_BATCH_NORMS = (
    torch.nn.BatchNorm1d | torch.nn.BatchNorm2d | torch.nn.BatchNorm3d | torch.nn.SyncBatchNorm
)
_EXPORTED = ("model.pt2", "weights.pt", "model.json")
# Dropout draws from PyTorch's one generator, and a module holds its own weights.
_ONE_AT_A_TIME = RLock()


@dataclass(frozen=True, kw_only=True, eq=False)
class TorchClassifier:
    """What `from_torch` gives: a module with its circuits traced, and how it is fed and read."""

    module: Any
    input_shape: tuple[int, ...]
    feature_range: float
    outputs: int
    gives_logits: bool
    redraws: bool

    @property
    def __name__(self) -> str:
        return type(self.module).__name__

    @property
    def features(self) -> int:
        return math.prod(self.input_shape)

    @property
    def version(self) -> object:
        """That of the module, which a sweep needs to reuse runs of the user's own classes."""
        return getattr(self.module, "version", None)

    def __call__(self, features: int, classes: int) -> "TorchModel":
        return TorchModel(self, classes)

    def state_dict(self, parameters: Floats) -> dict[str, Any]:
        """What the user's module loads to have these `parameters`, such as a run's checkpoint."""
        model = TorchModel(self, max(2, self.outputs))
        with model.running(np.asarray(parameters, float), IDEAL, np.random.default_rng(0)):
            return dict(model.module.state_dict())


class TorchModel:
    """A run's own copy of the `given` module, for so many `classes`.

    Its parameters are the module's trained weights, and then the buffers that training changes.
    """

    def __init__(self, given: TorchClassifier, classes: int) -> None:
        self.given, self.classes, self.module = given, classes, copy.deepcopy(given.module)
        self.votes = _votes(given, classes)
        self._layers, self._dtype = circuit_layers(self.module), number_type(self.module)
        self.trained = {n: each for n, each in self.module.named_parameters() if each.requires_grad}
        self._trial = np.random.default_rng(0).random((_TRIAL_SAMPLES, given.features))
        self.buffers = self._changing_buffers()
        tensors = self.trained | {name: self.module.get_buffer(name) for name in self.buffers}
        self.periods = self._periods(tensors)
        sizes = {name: (each.numel(),) for name, each in tensors.items()}
        self._places = shaped(np.arange(len(self.periods)), sizes)
        self.named_weights = dict(self._places)
        """By the names in the module's `state_dict`, and all `buffers` together."""
        if self.buffers:
            self.named_weights["buffers"] = np.concatenate([self._places[n] for n in self.buffers])
        with self.running(self.flat(given.module), IDEAL, np.random.default_rng(0)) as execution:
            self.outputs(self._trial[:1], is_training=False)
        depths = [each.design.classifier.depth for each in execution.circuits.elements()]
        self.loss_circuits, self.depth = len(depths) or 1, round(np.mean(depths or 0))
        """How many circuits a sample goes through, and their mean depth."""

    def initial_parameters(self, generator: np.random.Generator) -> Floats:
        module = self.given.module
        return self.flat(redrawn(module, generator) if self.given.redraws else module)

    def evaluator(self, rows: Rows) -> "TorchEvaluator":
        kind = BufferedEvaluator if self.buffers else TorchEvaluator
        return kind(self, checked_rows(rows, self.classes, self.given.features))

    def export(self, parameters: Floats, folder: Path, about: Mapping[str, object]) -> list[Path]:
        """model.pt2 is the whole graph, and weights.pt is a `state_dict` for the user's module."""
        graph, weights, settings = (folder / each for each in _EXPORTED)
        with self.running(parameters, IDEAL, np.random.default_rng(0)), torch.no_grad():
            torch.save(self.module.state_dict(), weights)
            batches = ({0: torch.export.Dim.AUTO},)
            try:
                example = (self._inputs(self._trial),)
                program = torch.export.export(self.module.eval(), example, dynamic_shapes=batches)
            except Exception as error:  # PyTorch's tracers have no common error class.
                reason = str(error).partition("\n")[0]
                raise ValueError(
                    f"torch.export cannot trace the module ({reason}); "
                    f"{weights} holds its trained `state_dict`"
                ) from error
            torch.export.save(program, graph)
        own = {"votes": self.votes.tolist(), "dtype": str(self._dtype).removeprefix("torch.")}
        own |= {key: value for key, value in vars(self.given).items() if key != "module"}
        settings.write_text(json.dumps({**about, **own}), "utf-8")
        return [graph, weights, settings, copy_script("module", folder / "model.py")]

    @contextmanager
    def running(
        self, parameters: Floats, processor: Processor, generator: np.random.Generator
    ) -> Iterator[Execution]:
        """Within it the module has these `parameters`, and all chance comes from `generator`."""
        if parameters.shape != self.periods.shape:
            raise ValueError(f"the model has {len(self.periods)} parameters, not {parameters.size}")
        with seeded(generator):
            for name, place in self._places.items():
                values = parameters[place]
                # A noisy link or a server's momentum can take a variance below zero.
                values = np.abs(values) if name.endswith("running_var") else values
                tensor = (
                    self.trained[name] if name in self.trained else self.module.get_buffer(name)
                )
                tensor.detach().numpy()[...] = values.reshape(tensor.shape)
            execution = Execution(processor, generator)
            for layer in self._layers:
                layer.execution = execution
            yield execution

    def outputs(self, features: Floats, is_training: bool) -> Any:
        """The module's own, in a row for each sample."""
        # Batch normalisation cannot train on one sample.
        is_training = is_training and not (len(features) == 1 and self.buffers)
        if self.module.training != is_training:
            self.module.train(is_training)
        return self.module(self._inputs(features)).reshape(len(features), -1)

    def _inputs(self, features: Floats) -> Any:
        scaled = self.given.feature_range * features.astype(float)
        return torch.from_numpy(scaled.reshape(-1, *self.given.input_shape)).to(self._dtype)

    def flat(self, module: Any) -> Floats:
        """The parameters that `module`, its own or a copy of it, has now."""
        tensors = dict(module.named_parameters()) | dict(module.named_buffers())
        return np.concatenate(
            [tensors[n].detach().numpy().ravel() for n in self._places], dtype=float
        )

    def _changing_buffers(self) -> list[str]:
        before = {name: each.clone() for name, each in self.module.named_buffers()}
        with seeded(np.random.default_rng(0)), torch.no_grad():
            self.outputs(self._trial, is_training=True)
        return [
            name
            for name, each in self.module.named_buffers()
            if each.is_floating_point() and not torch.equal(each, before[name])
        ]

    def _periods(self, tensors: dict[str, Any]) -> Floats:
        """Weights are angles if they belong to one circuit and to nothing else."""
        angles = {id(each): turn for layer in self._layers for each, turn in layer.periods.items()}
        owners = [id(each) for part in self.module.modules() for each in part.parameters(False)]
        return np.concatenate(
            [
                angles[id(each)]
                if id(each) in angles and owners.count(id(each)) == 1
                else np.full(each.numel(), np.inf)
                for each in tensors.values()
            ]
        )


@dataclass(frozen=True)
class TorchEvaluator:
    """Losses and gradients come from the module in training mode, and probabilities do not."""

    model: TorchModel
    rows: Rows

    @property
    def loss_circuits(self) -> int:
        return self.model.loss_circuits

    def batch(self, indices: Integers) -> "TorchEvaluator":
        return replace(self, rows=self.rows.take(indices))

    def probabilities(
        self, parameters: Floats, processor: Processor, generator: np.random.Generator
    ) -> Floats:
        model, parts = self.model, [np.empty((0, self.model.classes))]
        with model.running(parameters, processor, generator), torch.no_grad():
            for start in range(0, len(self.rows), _SCORED_AT_ONCE):
                features = self.rows.features[start : start + _SCORED_AT_ONCE]
                outputs = _by_output(model.outputs(features, is_training=False))
                parts.append(class_probabilities(outputs, model.votes, model.given.gives_logits))
        return np.concatenate(parts)

    def losses(
        self, points: Floats, processor: Processor, generator: np.random.Generator
    ) -> Floats:
        model, outputs, dropout = self.model, [], int(generator.integers(2**63))
        for point in points:
            with model.running(point, processor, generator), torch.no_grad():
                # SPSA takes the difference between points, so they drop the same units.
                torch.default_generator.manual_seed(dropout)
                outputs.append(_by_output(model.outputs(self.rows.features, is_training=True)))
        losses, head = np.zeros(len(points)), (model.given.gives_logits, False)
        votes = model.votes[np.newaxis]
        loss_adder(losses, 1 / len(self.rows), np.array(outputs), votes, self.rows.labels, *head)()
        return losses

    def gradient(
        self, parameters: Floats, processor: Processor, generator: np.random.Generator
    ) -> Gradient:
        model, samples = self.model, len(self.rows)
        with model.running(parameters, processor, generator) as execution, torch.enable_grad():
            outputs = model.outputs(self.rows.features, is_training=True)
            head = self.rows.labels, model.votes, model.given.gives_logits, False
            loss, by_outputs, *_ = loss_slopes(_by_output(outputs), *head)
            by_outputs = torch.from_numpy(by_outputs.T / samples).to(outputs.dtype)
            weights = list(model.trained.values())
            slopes = torch.autograd.grad(outputs, weights, by_outputs, materialize_grads=True)
        slope = np.zeros(len(parameters))
        trained = np.concatenate([each.numpy().ravel() for each in slopes])
        slope[: len(trained)] = trained
        circuits = execution.circuits.total() or samples
        return Gradient(loss=loss / samples, slope=slope, circuits=circuits)


class BufferedEvaluator(TorchEvaluator):
    """For a module with buffers that follow the samples, as batch normalisation has."""

    def with_statistics(
        self, parameters: Floats, processor: Processor, generator: np.random.Generator
    ) -> tuple[Floats, int]:
        """`parameters` with the buffers that these samples give, and the circuits run for it."""
        model, samples = self.model, len(self.rows)
        with model.running(parameters, processor, generator) as execution, torch.no_grad():
            for layer in model.module.modules() if samples > 1 else ():
                if isinstance(layer, _BATCH_NORMS):
                    # Without momentum it takes the plain mean over the batches.
                    layer.reset_running_stats()
                    layer.momentum = None
            for batch in np.array_split(
                generator.permutation(samples), -(-samples // _SCORED_AT_ONCE)
            ):
                model.outputs(self.rows.features[batch], is_training=True)
            first = sum(each.numel() for each in model.trained.values())
            settled = np.concatenate([parameters[:first], model.flat(model.module)[first:]])
        return settled, execution.circuits.total() or samples


@contextmanager
def seeded(generator: np.random.Generator) -> Iterator[None]:
    """PyTorch draws from a seed of `generator`, on one thread, and is then left as it was."""
    with _ONE_AT_A_TIME:
        state, threads = torch.default_generator.get_state(), torch.get_num_threads()
        torch.default_generator.manual_seed(int(generator.integers(2**63)))
        if threads > 1:  # Sums are rounded in another order on more threads.
            torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.default_generator.set_state(state)
            if threads > 1:
                torch.set_num_threads(threads)


def redrawn(module: Any, generator: np.random.Generator) -> Any:
    """A copy of `module` with new trained weights, by each layer's own rule. Frozen ones stay."""
    fresh = copy.deepcopy(module)
    with seeded(generator), torch.no_grad():
        for layer in fresh.modules():
            if hasattr(layer, "reset_parameters") and any(
                each.requires_grad for each in layer.parameters()
            ):
                layer.reset_parameters()
        for new, old in zip(fresh.parameters(), module.parameters(), strict=True):
            if not old.requires_grad:
                new.copy_(old)
    return fresh


def number_type(module: Any) -> Any:
    """That of the first weight of `module`, which its inputs get too."""
    return next(module.parameters()).dtype


def _votes(given: TorchClassifier, classes: int) -> Floats:
    """The matrix from the module's outputs to the classes, as a readout has one."""
    count = given.outputs
    if (count, classes) == (1, 2):
        return np.array([[0.0, 0.0] if given.gives_logits else [-1.0, 1.0], [1.0, 0.0]])
    if count != classes:
        raise ValueError(f"the module gives {count} outputs, but there are {classes} classes")
    return np.eye(classes, classes + 1)


def _by_output(outputs: Any) -> Floats:
    return np.ascontiguousarray(outputs.detach().numpy().T, float)
