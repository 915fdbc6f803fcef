"""Parameters that are measured on a client's samples and not trained, as in batch normalisation."""

from dataclasses import replace

import numpy as np

from learning.arrays import Floats
from learning.training.interface import LocalProblem, LocalResult, Trainer


def train_and_measure(
    trainer: Trainer, parameters: Floats, problem: LocalProblem, generator: np.random.Generator
) -> LocalResult:
    """One training, followed by one pass over the samples if the evaluator asks for one."""
    result = trainer.train(parameters, problem, generator)
    if (measure := getattr(problem.train, "with_statistics", None)) is None:
        return result
    parameters, circuits = measure(np.asarray(result.parameters), problem.processor, generator)
    return replace(result, parameters=parameters, circuits=result.circuits + circuits)
