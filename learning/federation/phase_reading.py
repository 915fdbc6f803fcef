"""The measurements of the phase encoding, compiled: a message has thousands of them."""

import math
from pathlib import Path

import numpy as np

from learning.arrays import Floats
from qfedsim_jit import Compiler

_compiler = Compiler([Path(__file__)])


@_compiler.entry
def read_phases(phases: Floats, contrasts: Floats, draws: Floats, x: float, y: float) -> Floats:
    """Each of the `phases`, from qubits that are read in X and in Y by turns.

    `contrasts` are the true ones by phase, qubit and basis, and `x` and `y` the receiver's
    estimates. `draws` are uniform: one for each qubit in X, then in Y, then one for each phase.
    """
    count, copies, _ = contrasts.shape
    means, decoded, drawn = np.empty((2, count)), np.empty(count), 0
    for basis in range(2):
        for index in range(count):
            ideal = math.sin(phases[index]) if basis else math.cos(phases[index])
            total, first = 0, drawn
            for qubit in range(basis, copies, 2):
                total += 1 if 2 * draws[drawn] - 1 < contrasts[index, qubit, basis] * ideal else -1
                drawn += 1
            means[basis, index] = total / (drawn - first)
    for index in range(count):
        cosine, sine = means[0, index], means[1, index]
        if cosine or sine:
            # Dividing each by its contrast, or equally multiplying by the other's, undoes the
            # skew of a link whose X and Y errors differ.
            decoded[index] = math.atan2(sine * x, cosine * y)
        else:  # A tie in both bases says nothing, and atan2 would always call it zero.
            decoded[index] = -math.pi + 2 * math.pi * draws[drawn + index]
    return decoded
