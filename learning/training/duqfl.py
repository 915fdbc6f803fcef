"""DUQFL-Prox (Nanayakkara and Pokhrel, arXiv:2607.21647): steps unfolded into controlled blocks."""

from dataclasses import field, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, InstanceOf

from learning.arrays import Floats
from learning.errors import SettingConflictError
from learning.settings import StepCount, StepSize, Strength, checked
from learning.training.controller import Controller, ControllerInputs, OuterStep
from learning.training.descent import (
    batch_samples,
    decay_factor,
    gradient_workload,
    loss_circuits,
    sample,
)
from learning.training.interface import Block, LocalProblem, LocalResult, TrialOutcome, Workload
from learning.training.trainers import PROXIMAL_STRENGTH, Spsa, StepTrainer


@checked
class DuqflProx(StepTrainer):
    """Blocks of steps whose settings a `controller` chooses, which an `outer` step improves.

    With `mu` at zero and the other three parts off, it is `Spsa` with blocks × steps steps.
    """

    steps: StepCount = 5
    """Steps in each block."""
    blocks: Annotated[int, Field(ge=1, le=1000)] = 5
    """Blocks in a round."""
    mu: Strength = PROXIMAL_STRENGTH
    gradient: Literal["spsa", "exact"] = "spsa"
    """How a step finds the gradient. The paper uses SPSA."""
    perturbation: StepSize = Spsa.perturbation
    """How far SPSA moves each parameter, before the controller's factor."""
    best_block: bool = True
    """Upload the block with the lowest validation loss. `false` uploads the last."""
    controller: InstanceOf[Controller] | None = field(default_factory=Controller)
    outer: OuterStep | None = field(default_factory=OuterStep)

    def __post_init__(self) -> None:
        if self.gradient == "exact" and self.perturbation != Spsa.perturbation:
            problem = "a perturbation belongs to SPSA, but `gradient` is exact"
            raise SettingConflictError("perturbation", problem)

    @property
    def _spsa_perturbation(self) -> float | None:
        return self.perturbation if self.gradient == "spsa" else None

    @property
    def trial_interval(self) -> int | None:
        return self.outer.every if self.controller and self.outer else None

    def train(
        self, parameters: Floats, problem: LocalProblem, generator: np.random.Generator
    ) -> LocalResult:
        descent = self._descent(parameters, problem, generator)
        trace: list[Block] = []
        candidates = []
        for _ in range(self.blocks):
            distance = np.linalg.norm(problem.geometry.log(parameters, descent.parameters))
            rate, size = self._settings(trace, float(distance), problem)
            perturbation = size if self.gradient == "spsa" else None
            loss = descent.advance(self.steps, rate, perturbation)
            trace.append(Block(learning_rate=rate, perturbation=perturbation, loss=loss))
            candidates.append(descent.parameters)

        result = descent.result()
        chosen, circuits = self.blocks - 1, result.circuits
        if self.best_block and len(problem.validation.rows) > 0:
            validation = sample(problem.validation, self.batch_size, generator)
            losses = validation.losses(np.array(candidates), problem.processor, generator)
            scored = zip(trace, losses.tolist(), strict=True)
            trace = [replace(block, validation_loss=loss) for block, loss in scored]
            chosen = int(losses.argmin())
            circuits += self.blocks * loss_circuits(validation)
        trace[chosen] = replace(trace[chosen], chosen=True)
        return replace(
            result,
            parameters=candidates[chosen],
            loss=trace[chosen].loss,
            circuits=circuits,
            trace=tuple(trace),
        )

    def workload(self, train_samples: int, validation_samples: int) -> Workload:
        batch = batch_samples(train_samples, self.batch_size)
        steps = gradient_workload(self.blocks * self.steps, batch, self._spsa_perturbation)
        if not self.best_block or validation_samples == 0:
            return steps
        choosing = self.blocks * batch_samples(validation_samples, self.batch_size)
        return replace(steps, calls=steps.calls + 1, losses=steps.losses + choosing)

    def trials(self, round_number: int, generator: np.random.Generator) -> tuple[Self, Self] | None:
        if self.controller is None or self.outer is None or round_number % self.outer.every:
            return None
        ahead, behind = self.outer.trials(self.controller, generator)
        return replace(self, controller=ahead), replace(self, controller=behind)

    def tuned(self, trials: tuple[Self, Self], outcomes: tuple[TrialOutcome, TrialOutcome]) -> Self:
        ahead, behind = trials[0].controller, trials[1].controller
        if self.outer is None or ahead is None or behind is None:
            return self
        return replace(self, controller=self.outer.tuned((ahead, behind), outcomes))

    def _settings(
        self, trace: list[Block], distance: float, problem: LocalProblem
    ) -> tuple[float, float]:
        """The next block's learning rate and perturbation."""
        learning_rate = self.learning_rate * decay_factor(self.decay, problem)
        if self.controller is None:
            return learning_rate, self.perturbation
        inputs = ControllerInputs(
            progress=len(trace) / self.blocks,
            loss=trace[-1].loss if trace else 0.0,
            loss_change=trace[-1].loss - trace[-2].loss if len(trace) > 1 else 0.0,
            distance=distance,
            data_share=problem.data_share,
            teleport_infidelity=1 - problem.teleport_fidelity,
        )
        rate, size = self.controller.factors(inputs)
        return learning_rate * rate, self.perturbation * size
