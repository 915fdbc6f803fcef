"""One client's steps in one round, which every built-in trainer is made of."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Literal, cast

import numpy as np

from learning.arrays import Floats
from learning.models.interface import DifferentiableEvaluator, Evaluator, Gradient, SpsaLoop
from learning.training.interface import CONTROL_VARIATE, LocalProblem, LocalResult, Workload

Decay = Literal["none", "cosine", "linear"]
Optimiser = Literal["sgd", "adam"]

_BOTH_WAYS = np.array([[1.0], [-1.0]])
_SIGNS_PER_DRAW = 512
_MOST_SIGNS_AT_ONCE = 65_536


class Descent:
    """Steps from `start` on one client's `problem`, plain or by Adam, as `optimiser` says.

    Each step draws `batch_size` samples from `generator`. The gradient gains that of the proximal
    term (`mu`/2)·‖θ − start‖², measured in the problem's geometry. If the server has sent a control
    variate c, it also gains SCAFFOLD's correction c − cᵢ.
    """

    def __init__(
        self,
        start: Floats,
        problem: LocalProblem,
        generator: np.random.Generator,
        *,
        optimiser: Optimiser,
        mu: float,
        batch_size: int | None,
    ) -> None:
        self.parameters = start
        self._start = start
        self._problem = problem
        self._generator = generator
        self._unused_signs = np.empty((0, len(start)))
        self._adam = _AdamMoments(problem.state, len(start)) if optimiser == "adam" else None
        self._mu = mu
        self._batch_size = batch_size
        self._control = _ControlVariate(problem) if CONTROL_VARIATE in problem.extras else None
        self._circuits = 0
        self._loss = math.nan

    def measure(self, perturbation: float | None) -> Gradient:
        """The gradient on a new batch: by SPSA with this `perturbation`, or without one exactly."""
        batch = sample(self._problem.train, self._batch_size, self._generator)
        if perturbation is None:
            gradient = self._exact_gradient(batch)
        else:
            gradient = self._spsa_gradient(batch, perturbation)
        self._circuits += gradient.circuits
        return gradient

    def advance(self, steps: int, learning_rate: float, perturbation: float | None) -> float:
        """Take so many `steps` along measured gradients. Gives the loss seen in the last."""
        if perturbation is not None and (loop := self._spsa_loop()):
            at_once = max(1, _MOST_SIGNS_AT_ONCE // len(self._start))
            for done in range(0, steps, at_once):
                signs = self._signs(min(at_once, steps - done))
                self.parameters, self._loss = loop(
                    self.parameters, signs, learning_rate, perturbation
                )
            self._circuits += 2 * steps * loss_circuits(self._problem.train)
            return self._loss
        for _ in range(steps):
            gradient = self.measure(perturbation)
            slope, self._loss = gradient.slope, gradient.loss
            if self._control:
                slope = self._control.corrected(slope)
            if self._mu > 0:
                slope = slope + self._mu * self._problem.geometry.log(self._start, self.parameters)
            if self._adam:
                slope = self._adam.direction(slope)
            self.parameters = self.parameters - learning_rate * slope
        return self._loss

    def result(self) -> LocalResult:
        """Where the steps so far have led, with what the client keeps and sends."""
        extras = {CONTROL_VARIATE: self._control.next} if self._control else {}
        return LocalResult(
            parameters=self.parameters,
            loss=self._loss,
            circuits=self._circuits,
            state=(self._adam.state() if self._adam else {}) | extras,
            extras=extras,
        )

    @cached_property
    def _shots(self) -> np.random.Generator:
        """How many numbers shots use up depends on θ.

        With a stream of their own, two trainings from the same generator keep the same directions
        and batches.
        """
        return self._generator.spawn(1)[0]

    def _spsa_loop(self) -> SpsaLoop | None:
        """The model's own, if it has one and the steps are plain ones on all the samples."""
        train = self._problem.train
        samples = len(train.rows)
        if self._adam or self._control or self._mu or samples > (self._batch_size or samples):
            return None
        # Asked of the class, since a wrapper may change `losses` and pass on all other names.
        offer = getattr(type(train), "spsa_loop", None)
        return offer(train, self._problem.processor) if offer else None

    def _signs(self, steps: int) -> Floats:
        """A row of random signs for each of so many `steps`. They are drawn in blocks."""
        signs, size = self._unused_signs, len(self._start)
        if len(signs) < steps:
            block = max(1, _SIGNS_PER_DRAW // size)
            draws = self._generator.random((math.ceil((steps - len(signs)) / block) * block, size))
            fresh = 2.0 * (draws < 0.5) - 1.0
            signs = np.concatenate([signs, fresh]) if len(signs) else fresh
        self._unused_signs = signs[steps:]
        return signs[:steps]

    def _exact_gradient(self, batch: Evaluator) -> Gradient:
        # `isinstance` on a protocol would take longer than a small circuit's gradient.
        if not hasattr(batch, "gradient"):
            raise ValueError("this model gives no exact gradient, so train it with SPSA")
        batch = cast(DifferentiableEvaluator, batch)
        return batch.gradient(self.parameters, self._problem.processor, self._shots)

    def _spsa_gradient(self, batch: Evaluator, perturbation: float) -> Gradient:
        """Δ·(L(θ + cΔ) − L(θ − cΔ))/(2c), for random signs Δ and the perturbation c (Spall, 1992).

        Its loss is the mean at the two points.
        """
        directions = _BOTH_WAYS * self._signs(1)
        points = self.parameters + perturbation * directions
        ahead, behind = batch.losses(points, self._problem.processor, self._shots).tolist()
        return Gradient(
            loss=(ahead + behind) / 2,
            slope=(ahead - behind) / (2 * perturbation) * directions[0],
            circuits=2 * loss_circuits(batch),
        )


class _AdamMoments:
    """Adam (Kingma and Ba, arXiv:1412.6980).

    The second moment lasts from round to round. The first starts anew, because it points towards
    this client's own optimum from a model that the server has since replaced.
    """

    def __init__(self, state: Mapping[str, Floats], size: int) -> None:
        from learning.training.adam_step import adam_step

        self._step, self._steps = adam_step, 0.0
        self._first, self._direction = np.zeros(size), np.zeros(size)
        self._second = np.zeros(size) + state.get("second_moment", 0.0)
        self._earlier_steps = state.get("adam_steps", np.zeros(1)).item()

    def direction(self, slope: Floats) -> Floats:
        """It holds until the next call."""
        self._steps += 1
        self._direction[:] = slope
        all_steps = self._earlier_steps + self._steps
        self._step(self._direction, self._first, self._second, self._steps, all_steps)
        return self._direction

    def state(self) -> dict[str, Floats]:
        steps = np.array([self._earlier_steps + self._steps])
        return {"second_moment": self._second.copy(), "adam_steps": steps}


class _ControlVariate:
    """The client's side of SCAFFOLD.

    Its next control variate is the mean of this round's gradients. Under SGD that equals the
    paper's option II, cᵢ − c + (start − end)/(steps · rate), and it also suits other optimisers.
    """

    def __init__(self, problem: LocalProblem) -> None:
        servers = problem.extras[CONTROL_VARIATE]
        self._correction = servers - problem.state.get(CONTROL_VARIATE, 0.0)
        self._total = np.zeros(len(servers))
        self._steps = 0

    def corrected(self, slope: Floats) -> Floats:
        self._total += slope
        self._steps += 1
        return slope + self._correction

    @property
    def next(self) -> Floats:
        return self._total / self._steps


def loss_circuits(evaluator: Evaluator) -> int:
    """What one loss runs: a circuit for each sample, unless the model says that it takes more."""
    return len(evaluator.rows) * int(getattr(evaluator, "loss_circuits", 1))


def gradient_workload(gradients: int, samples: int, perturbation: float | None) -> Workload:
    """The work of so many `gradients` from `Descent.measure`, each on so many `samples`."""
    if perturbation is None:
        return Workload(calls=gradients, gradients=gradients * samples)
    return Workload(calls=gradients, losses=2 * gradients * samples)


def decay_factor(decay: Decay, problem: LocalProblem) -> float:
    """The factor on the learning rate in the round of `problem`: 1 at first, and never 0."""
    return decayed(decay, (problem.round - 1) / max(problem.rounds, problem.round))


def decayed(decay: Decay, progress: float) -> float:
    """What is left of a learning rate once the part `progress` of the rounds is over."""
    match decay:
        case "none":
            return 1.0
        case "cosine":
            return (1 + math.cos(math.pi * progress)) / 2
        case "linear":
            return 1 - progress


def batch_samples(samples: int, batch_size: int | None) -> int:
    """How many of so many `samples` a batch of at most `batch_size` holds."""
    return min(samples, batch_size or samples)


def sample(evaluator: Evaluator, size: int | None, generator: np.random.Generator) -> Evaluator:
    """`size` of the samples, drawn without replacement, or all of them if there are no more."""
    samples = len(evaluator.rows)
    if size is None or samples <= size:
        return evaluator
    return evaluator.batch(generator.choice(samples, size, replace=False))
