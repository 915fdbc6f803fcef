"""What teleportation does to a qubit that carries part of a message."""

import numpy as np

from learning.arrays import Floats

X, Y, Z = range(3)
CORRECTION_BITS = 2
"""Classical bits that go with each teleported qubit."""

# Row k, column b: +1 where the Pauli error I, X, Y or Z commutes with the basis X, Y or Z.
_COMMUTATION = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], dtype=np.float64)


def contrasts(paulis: Floats) -> Floats:
    """The factors by which each pair (qI, qX, qY, qZ) shrinks ⟨X⟩, ⟨Y⟩ and ⟨Z⟩."""
    return paulis @ _COMMUTATION


def measure(expectations: Floats, generator: np.random.Generator) -> Floats:
    """One outcome, +1 or −1, for each qubit with the given expectation value."""
    return np.where(2 * generator.random(expectations.shape) - 1 < expectations, 1.0, -1.0)
