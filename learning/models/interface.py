"""What trainers and the server need from a classifier."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Protocol, runtime_checkable

import numpy as np
from pydantic import Field

from learning.arrays import Floats, Integers
from learning.data.rows import Rows
from learning.settings import Probability


@dataclass(frozen=True, kw_only=True)
class Processor:
    """A client's quantum processor at one moment. The defaults are an ideal one."""

    one_qubit_error: Probability = 0.0
    """The chance that a one-qubit gate leaves its qubit fully mixed."""
    two_qubit_error: Probability = 0.0
    """The chance that a two-qubit gate leaves both of its qubits fully mixed."""
    readout_error: Probability = 0.0
    """The chance that a measured bit is flipped."""
    shots: Annotated[int, Field(ge=1, le=10**9)] | None = None
    """Shots per circuit. None reads exact probabilities, in the time of 1,024 shots."""

    @property
    def has_gate_errors(self) -> bool:
        return self.one_qubit_error > 0 or self.two_qubit_error > 0


IDEAL = Processor()


class Evaluator(Protocol):
    """A model together with one set of samples, which it has encoded once."""

    @property
    def rows(self) -> Rows: ...

    def batch(self, indices: Integers) -> "Evaluator":
        """The same model on the samples at `indices`."""

    def probabilities(
        self, parameters: Floats, processor: Processor, generator: np.random.Generator
    ) -> Floats:
        """Class probabilities at `parameters` on `processor`, by sample and class."""

    def losses(
        self, points: Floats, processor: Processor, generator: np.random.Generator
    ) -> Floats:
        """The mean loss at each row of `points` on `processor`. Shots come from `generator`."""


SpsaLoop = Callable[[Floats, Floats, float, float], tuple[Floats, float]]
"""Plain steps of SPSA in one call, which an evaluator's `spsa_loop(processor)` may offer.

It takes the start, a row of signs for each step, the learning rate and the perturbation. It gives
the parameters at the end, and the mean of the last step's two losses.
"""


@dataclass(frozen=True, kw_only=True)
class Gradient:
    """The mean `loss` over some samples, and its `slope`: the derivative by each parameter."""

    loss: float
    slope: Floats
    circuits: int
    """What a device would run for it by the parameter-shift rule, over all the samples."""


@runtime_checkable
class DifferentiableEvaluator(Evaluator, Protocol):
    """An evaluator that Adam and SGD can train. SPSA needs only `losses`."""

    def batch(self, indices: Integers) -> "DifferentiableEvaluator":
        """The same model on the samples at `indices`."""

    def gradient(
        self, parameters: Floats, processor: Processor, generator: np.random.Generator
    ) -> Gradient:
        """The loss and its slope at `parameters` on `processor`. Shots come from `generator`."""


@runtime_checkable
class Model(Protocol):
    """A classifier with a flat vector of parameters."""

    @property
    def periods(self) -> Floats:
        """Each parameter's period, infinite where it has none."""

    def initial_parameters(self, generator: np.random.Generator) -> Floats:
        """The parameters that training starts from, drawn from `generator`."""

    def evaluator(self, rows: Rows) -> Evaluator:
        """This model on the samples `rows`."""


@runtime_checkable
class NamedWeights(Protocol):
    """A `Model` whose weights can stay personal."""

    @property
    def named_weights(self) -> Mapping[str, Integers]:
        """The places in the vector of parameters that each name stands for. They may overlap."""
