"""What is known of a model without running it: its parameters, and what it will cost."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from learning.arrays import Floats, Integers
from learning.data.rows import Rows
from learning.errors import listing
from learning.models.interface import IDEAL, DifferentiableEvaluator, Model, NamedWeights, Processor

# A circuit may lack one kind of gate, so gate errors count as one flaw.
_FLAWS: tuple[dict[str, Any], ...] = (
    {"one_qubit_error": 0.1, "two_qubit_error": 0.1},
    {"readout_error": 0.1},
    {"shots": 101},
)
"""What can be wrong with a processor, with values that would show."""
_TRIAL_SAMPLES = 8


@dataclass(frozen=True, kw_only=True)
class ModelOutline:
    """A model as a plan sees it."""

    periods: Floats
    """Each parameter's period, infinite where it has none."""
    depth: int
    """The layers of gates in one shot; 0 for a model without a circuit."""
    gradient_circuits: int | None
    """The circuits that one sample's gradient takes on a device; None if there is no gradient."""
    multiply_adds: Callable[[Processor], float]
    """Those for one sample, simulated in the plainest way. Infinite if only timing can tell."""
    loss_circuits: int = 1
    """The circuits that one sample's loss takes."""
    refuse_ignored: Callable[[Collection[str], bool], None] = lambda flaws, by_gradient: None
    """Raises `ValueError` if the model would take no notice of these flaws of a processor."""
    measures_statistics: bool = False
    """Whether some parameters are measured on the samples, as in batch normalisation."""
    named_weights: Mapping[str, Integers] = field(default_factory=dict)
    """The places of the parameters that have names, and so can stay personal."""


def own_outline(model: Model, features: int, classes: int) -> ModelOutline:
    """A user's `model`, tried on one sample of so many `features`. Its CPU time is not known."""
    generator = np.random.default_rng(0)
    sample = Rows(features=np.full((1, features), 0.5), labels=np.zeros(1, np.int64))
    evaluator, parameters = model.evaluator(sample), model.initial_parameters(generator)
    periods = np.asarray(model.periods, np.float64)
    if np.shape(parameters) != periods.shape:
        raise ValueError(
            f"the model has {periods.size} periods for {np.size(parameters)} parameters"
        )
    if (shape := evaluator.probabilities(parameters, IDEAL, generator).shape) != (1, classes):
        raise ValueError(
            f"for one sample of {classes} classes, the model gives probabilities of shape {shape}"
        )
    circuits = None
    if isinstance(evaluator, DifferentiableEvaluator):
        circuits = evaluator.gradient(parameters, IDEAL, generator).circuits
    return ModelOutline(
        periods=periods,
        depth=getattr(model, "depth", 0),
        loss_circuits=getattr(evaluator, "loss_circuits", 1),
        gradient_circuits=circuits,
        multiply_adds=lambda _: 0.0,
        refuse_ignored=partial(_refuse_ignored_flaws, model, features),
        measures_statistics=hasattr(evaluator, "with_statistics"),
        named_weights=model.named_weights if isinstance(model, NamedWeights) else {},
    )


def _refuse_ignored_flaws(
    model: Model, features: int, flaws: Collection[str], by_gradient: bool
) -> None:
    """Raise `ValueError` if some of these `flaws` leave the scores or the training as they were."""
    generator, labels = np.random.default_rng(0), np.arange(_TRIAL_SAMPLES) % 2
    rows = Rows(features=generator.random((_TRIAL_SAMPLES, features)), labels=labels)
    evaluator = model.evaluator(rows)
    # A symmetric start, such as all zeros, can hide the noise.
    point = model.initial_parameters(generator) + generator.normal(0, 0.3, len(model.periods))

    def seen_on(processor: Processor) -> dict[str, Floats]:
        draws = np.random.default_rng(1)
        seen = {"probabilities": evaluator.probabilities(point, processor, draws)}
        if by_gradient and isinstance(evaluator, DifferentiableEvaluator):
            return seen | {"gradient": evaluator.gradient(point, processor, draws).slope}
        return seen | {"losses": evaluator.losses(point[np.newaxis], processor, draws)}

    ideal = seen_on(IDEAL)
    for together in _FLAWS:
        tried = {name: value for name, value in together.items() if name in flaws}
        for method, seen in seen_on(Processor(**tried)).items() if tried else ():
            if np.array_equal(seen, ideal[method]):
                raise ValueError(
                    f"the device has {' and '.join(tried)}, which the model ignores: its "
                    f"`{method}` gives the same as on an ideal processor. Make it use its "
                    "`processor`, or take that out of the device"
                )


def places_of(names: Iterable[str], named: Mapping[str, Integers]) -> Integers:
    """The sorted places of all `names`. `head` also stands for `head.weight` and `head.bias`."""
    found = []
    for name in names:
        matches = [places for key, places in named.items() if f"{key}.".startswith(f"{name}.")]
        if not matches:
            known = f"it has {listing(named, 40)}" if named else "give it `named_weights`"
            raise ValueError(f"the model has no weights named {name!r}; {known}")
        found += matches
    return np.unique(np.concatenate(found))
