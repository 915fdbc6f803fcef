"""Steps of SPSA on exact losses, with every array made beforehand.

On a few qubits, making arrays and passing them on takes as long as the kernels do. One kernel for
the whole loop would save little more, and would compile the others a second time.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from learning.arrays import Floats
from learning.models.backends.compiling import kernel
from learning.models.backends.simd import keep_short


def take_steps(
    start: Floats,
    signs: Floats,
    rate: float,
    perturbation: float,
    points: Floats,
    losses: Floats,
    work: list[Callable[[], None]],
) -> tuple[Floats, float]:
    """An `SpsaLoop`, where doing the `work` adds the losses at two `points` to `losses`."""
    weights = np.array(start, float)
    move = partial(_move, weights, points, losses, signs, float(rate), float(perturbation))
    for step in range(len(signs)):
        move(step)
        for each in work:
            each()
    ahead, behind = losses.tolist()
    move(len(signs))
    return weights, (ahead + behind) / 2


@kernel
def _move(
    weights: Floats,
    points: Floats,
    losses: Floats,
    signs: Floats,
    rate: float,
    perturbation: float,
    step: int,
) -> None:
    """Finish the step before this one, and lay out this one's points."""
    keep_short()
    slope = (losses[0] - losses[1]) / (2 * perturbation)
    losses[0] = losses[1] = 0.0
    for index in range(len(weights)):
        if step:
            weights[index] -= rate * slope * signs[step - 1, index]
        if step < len(signs):
            points[0, index] = weights[index] + perturbation * signs[step, index]
            points[1, index] = weights[index] - perturbation * signs[step, index]
