"""Trainers that take a fixed number of steps, and their defaults."""

from typing import Annotated

import numpy as np

from learning.arrays import Floats
from learning.settings import PYTHON_ONLY, BatchSize, StepCount, StepSize, Strength, checked
from learning.training.descent import (
    Decay,
    Descent,
    Optimiser,
    batch_samples,
    decay_factor,
    gradient_workload,
)
from learning.training.interface import LocalProblem, LocalResult, Workload

PROXIMAL_STRENGTH = 0.01


@checked
class StepTrainer:
    """What such trainers share. Each may give a setting another default."""

    steps: StepCount = 25
    """Steps in a round."""
    learning_rate: StepSize = 0.05
    """The size of a step, before any decay."""
    decay: Decay = "none"
    """How the learning rate falls towards zero over the rounds of the training."""
    batch_size: BatchSize = 512
    """A client with more samples than this draws so many for each step. `null` uses all."""
    mu: Strength = 0.0
    """The proximal term: the loss gains mu/2 times the squared distance from the global model."""
    optimiser: Optimiser = "sgd"
    """What turns a gradient into a step."""

    @property
    def _spsa_perturbation(self) -> float | None:
        """None for exact gradients."""
        return None

    def train(
        self, parameters: Floats, problem: LocalProblem, generator: np.random.Generator
    ) -> LocalResult:
        descent = self._descent(parameters, problem, generator)
        rate = self.learning_rate * decay_factor(self.decay, problem)
        descent.advance(self.steps, rate, self._spsa_perturbation)
        return descent.result()

    def fine_tune(
        self, steps: int, parameters: Floats, problem: LocalProblem, generator: np.random.Generator
    ) -> Floats:
        """Where so many `steps` lead from `parameters`, at the learning rate before any decay."""
        descent = self._descent(parameters, problem, generator)
        descent.advance(steps, self.learning_rate, self._spsa_perturbation)
        return descent.parameters

    def workload(self, train_samples: int, validation_samples: int) -> Workload:
        batch = batch_samples(train_samples, self.batch_size)
        return gradient_workload(self.steps, batch, self._spsa_perturbation)

    def _descent(
        self, start: Floats, problem: LocalProblem, generator: np.random.Generator
    ) -> Descent:
        return Descent(
            start,
            problem,
            generator,
            optimiser=self.optimiser,
            mu=self.mu,
            batch_size=self.batch_size,
        )


@checked
class Spsa(StepTrainer):
    """SPSA with fixed settings: Default-QFL of arXiv:2607.21647."""

    kind = "spsa"
    mu: Annotated[Strength, PYTHON_ONLY] = 0.0
    perturbation: StepSize = 0.1
    """How far each parameter is moved, both ways, to estimate the gradient."""

    @property
    def _spsa_perturbation(self) -> float:
        return self.perturbation


@checked
class FedProx(Spsa):
    """SPSA with a pull towards the global model: FedProx-QFL of arXiv:2607.21647."""

    kind = "fedprox"
    mu: Strength = PROXIMAL_STRENGTH


@checked
class _MiniBatchTrainer(StepTrainer):
    steps: StepCount = 10
    decay: Decay = "cosine"
    batch_size: BatchSize = 32


@checked
class Sgd(_MiniBatchTrainer):
    """Stochastic gradient descent with exact gradients on mini-batches."""

    kind = "sgd"
    optimiser: Annotated[Optimiser, PYTHON_ONLY] = "sgd"


@checked
class Adam(_MiniBatchTrainer):
    """Adam with exact gradients on mini-batches. Each client keeps its second moments."""

    kind = "adam"
    learning_rate: StepSize = 0.02
    optimiser: Annotated[Optimiser, PYTHON_ONLY] = "adam"
