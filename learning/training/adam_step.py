"""One step of Adam, compiled. NumPy would spend most of its time on a dozen calls."""

import math
from pathlib import Path

from learning.arrays import Floats
from qfedsim_jit import Compiler

_FIRST_DECAY = 0.9
_SECOND_DECAY = 0.999
_EPSILON = 1e-8

_compiler = Compiler([Path(__file__)])


@_compiler.entry
def adam_step(
    slope: Floats, first: Floats, second: Floats, first_steps: float, second_steps: float
) -> None:
    """Move both moments on to so many steps, and replace `slope` by the direction to take."""
    first_weight, second_weight = 1 - _FIRST_DECAY**first_steps, 1 - _SECOND_DECAY**second_steps
    for at in range(len(slope)):
        first[at] = _FIRST_DECAY * first[at] + (1 - _FIRST_DECAY) * slope[at]
        second[at] = _SECOND_DECAY * second[at] + (1 - _SECOND_DECAY) * (slope[at] * slope[at])
        slope[at] = first[at] / first_weight / (math.sqrt(second[at] / second_weight) + _EPSILON)
