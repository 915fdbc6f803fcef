"""SPSA as Qiskit runs it by default, and as the authors of A2G used it in each round."""

import math

import numpy as np

from learning.arrays import Floats
from learning.settings import BatchSize, StepCount, StepSize, checked
from learning.training.descent import Descent, batch_samples, gradient_workload
from learning.training.interface import LocalProblem, LocalResult, Workload

_RATE_EXPONENT = 0.602
_PERTURBATION_EXPONENT = 0.101


@checked
class CalibratedSpsa:
    """Qiskit's SPSA: gains a/k^0.602 and c/k^0.101 in step k, with a calibrated in each round."""

    kind = "calibrated_spsa"
    steps: StepCount = 5
    """Steps in a round, after the calibration."""
    perturbation: StepSize = 0.2
    """c: how far each parameter is moved, both ways, in the calibration and the first step."""
    first_step: StepSize = 2 * math.pi / 10
    """The calibration sets a so that the first step moves each parameter this far, on average."""
    calibration_directions: StepCount = 25
    """The random directions along which the calibration measures the slope."""
    batch_size: BatchSize = None
    """A client with more samples than this draws so many for each estimate. `null` uses all."""

    def train(
        self, parameters: Floats, problem: LocalProblem, generator: np.random.Generator
    ) -> LocalResult:
        descent = Descent(
            parameters, problem, generator, optimiser="sgd", mu=0.0, batch_size=self.batch_size
        )
        rate = self._calibrated_rate(descent)
        for k in range(1, self.steps + 1):
            perturbation = self.perturbation / k**_PERTURBATION_EXPONENT
            descent.advance(1, rate / k**_RATE_EXPONENT, perturbation)
        return descent.result()

    def workload(self, train_samples: int, validation_samples: int) -> Workload:
        estimates = self.calibration_directions + self.steps
        batch = batch_samples(train_samples, self.batch_size)
        return gradient_workload(estimates, batch, self.perturbation)

    def _calibrated_rate(self, descent: Descent) -> float:
        directions = range(self.calibration_directions)
        slopes = [descent.measure(self.perturbation).slope for _ in directions]
        # A flat loss gives nothing to calibrate by.
        return self.first_step / (float(np.abs(slopes).mean()) or 1.0)
