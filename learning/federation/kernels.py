"""The encodings' compiled loops. On one small message, NumPy would spend its time on calls."""

import math
from pathlib import Path

import numpy as np

from learning.arrays import Floats
from qfedsim_jit import Compiler

_compiler = Compiler([Path(__file__)])


@_compiler.entry
def orthonormalise(matrix: Floats) -> None:
    """Gram-Schmidt on the columns, in place: Q of the QR decomposition with a positive diagonal."""
    size, overlaps = len(matrix), np.empty(len(matrix))
    for column in range(size):
        for other in range(size):
            overlaps[other] = 0.0
        for row in range(size):
            entry = matrix[row, column]
            for other in range(size):
                overlaps[other] += entry * matrix[row, other]
        length = math.sqrt(overlaps[column])
        for other in range(size):
            overlaps[other] = overlaps[other] / length if other > column else 0.0
        for row in range(size):
            entry = matrix[row, column] / length
            for other in range(size):
                matrix[row, other] -= entry * overlaps[other]
            matrix[row, column] = entry


@_compiler.entry
def read_phases(phases: Floats, contrasts: Floats, draws: Floats, x: float, y: float) -> None:
    """Replace each of the `phases` by what its qubits give, read in X and in Y by turns.

    `contrasts` are the true ones by phase, qubit and basis, and `x` and `y` the receiver's
    estimates. `draws` are uniform: one for each qubit in X, then in Y, then one for each phase.
    """
    count, copies, _ = contrasts.shape
    means, drawn = np.empty((2, count)), 0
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
            phases[index] = math.atan2(sine * x, cosine * y)
        else:  # A tie in both bases says nothing, and atan2 would always call it zero.
            phases[index] = -math.pi + 2 * math.pi * draws[drawn + index]
