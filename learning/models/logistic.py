"""Logistic regression, the classical baseline."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from learning.arrays import Floats, Integers
from learning.data.rows import Rows
from learning.models.checks import checked_rows
from learning.models.clipping import clip_factors
from learning.models.exporting import copy_script
from learning.models.interface import Gradient, Processor
from learning.models.outline import ModelOutline

# Features span [0, 1]. Stretched like this, they suit the same learning rates as a circuit.
_STRETCH = 8.0


@dataclass(frozen=True, kw_only=True)
class LogisticModel:
    """The first class has logit 0. Each other class has a weight per feature, then a bias."""

    features: int
    classes: int

    @property
    def periods(self) -> Floats:
        return np.full((self.classes - 1) * (self.features + 1), np.inf)

    def initial_parameters(self, generator: np.random.Generator) -> Floats:
        # A length of about 2 allows confident answers on a sphere, which keeps the length.
        size = len(self.periods)
        return generator.normal(0.0, 2 / size**0.5, size)

    def evaluator(self, rows: Rows) -> "LogisticEvaluator":
        return LogisticEvaluator(rows=checked_rows(rows, self.classes, self.features))

    @property
    def named_weights(self) -> dict[str, Integers]:
        places = np.arange(len(self.periods)).reshape(self.classes - 1, -1)
        return {"weights": places[:, :-1].ravel(), "biases": places[:, -1]}

    def export(self, parameters: Floats, folder: Path, about: Mapping[str, object]) -> list[Path]:
        """model.json has the matrix and the biases that turn features into each class's logit."""
        table = np.pad(parameters.reshape(self.classes - 1, -1), ((1, 0), (0, 0)))
        matrix = _STRETCH * table[:, :-1]
        biases = table[:, -1] - matrix.sum(axis=1) / 2
        layer = {**about, "matrix": matrix.tolist(), "biases": biases.tolist()}
        (folder / "model.json").write_text(json.dumps(layer, indent=2), encoding="utf-8")
        return [folder / "model.json", copy_script("logistic", folder / "model.py")]

    def outline(self) -> ModelOutline:
        """What a plan needs to know of it. A sample's gradient is timed as one circuit."""
        return ModelOutline(
            periods=self.periods,
            depth=0,
            gradient_circuits=1,
            multiply_adds=lambda _: self.features * self.classes,
            named_weights=self.named_weights,
        )


@dataclass(frozen=True, kw_only=True)
class LogisticEvaluator:
    """It runs on a classical computer, so a processor's errors and shots play no part."""

    rows: Rows

    def batch(self, indices: Integers) -> "LogisticEvaluator":
        return LogisticEvaluator(rows=self.rows.take(indices))

    def probabilities(
        self, parameters: Floats, processor: Processor, generator: np.random.Generator
    ) -> Floats:
        probabilities: Floats = np.exp(self._log_probabilities(parameters[np.newaxis])[0].T)
        return probabilities

    def losses(
        self, points: Floats, processor: Processor, generator: np.random.Generator
    ) -> Floats:
        logs = self._log_probabilities(points)[:, self.rows.labels, np.arange(len(self.rows))]
        losses: Floats = -logs.mean(axis=1)
        return losses

    def gradient(
        self, parameters: Floats, processor: Processor, generator: np.random.Generator
    ) -> Gradient:
        return self.clipped_gradient(parameters, 0.0, processor, generator)

    @cached_property
    def _squared_inputs(self) -> Floats:
        """The squared length of what multiplies a class's weights and bias, for each sample."""
        inputs = _STRETCH * (self.rows.features - 0.5)
        squares: Floats = np.vecdot(inputs, inputs) + 1
        return squares

    def clipped_gradient(
        self, parameters: Floats, clip: float, processor: Processor, generator: np.random.Generator
    ) -> Gradient:
        """With a `clip` of zero, nothing is clipped."""
        logs = self._log_probabilities(parameters[np.newaxis])[0]
        samples = len(self.rows)
        true_class = self.rows.labels, np.arange(samples)
        residuals = np.exp(logs)
        residuals[true_class] -= 1
        if clip:
            residuals *= clip_factors((residuals[1:] ** 2).sum(0) * self._squared_inputs, clip)
        by_bias = residuals[1:].sum(axis=1, keepdims=True)
        by_weight = _STRETCH * (residuals[1:] @ self.rows.features - by_bias / 2)
        slope = np.hstack([by_weight, by_bias]).ravel() / samples
        return Gradient(loss=-float(logs[true_class].mean()), slope=slope, circuits=samples)

    def _log_probabilities(self, points: Floats) -> Floats:
        """By point, class and sample."""
        features = self.rows.features
        table = points.reshape(len(points), -1, features.shape[1] + 1)
        weights, biases = _STRETCH * table[..., :-1], table[..., -1:]
        logits = np.zeros((len(points), table.shape[1] + 1, len(features)))
        logits[:, 1:] = weights @ features.T + (biases - weights.sum(axis=2, keepdims=True) / 2)
        logits -= logits.max(axis=1, keepdims=True)
        logs: Floats = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
        return logs
