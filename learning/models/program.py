"""A circuit compiled to what the simulators know: Pauli rotations, CX, resets and noise."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from learning.models.circuits import ClassifierCircuit, Gate
from learning.models.expressions import Expression, symbols

RX, RY, RZ, CX, RESET, NOISE = range(6)
ROTATIONS = (RX, RY, RZ)

# A matrix product state takes four products a qubit, each six times as slow as a statevector's.
_MATRIX_PRODUCT_COST = 24
_FEWEST_CHAINED_QUBITS = 8
_AXES = {"rx": RX, "ry": RY, "rz": RZ, "p": RZ}


class Operation(NamedTuple):
    """`first` and `second` are qubits: the same one twice for an operation on one qubit."""

    kind: int
    first: int
    second: int
    angle: Expression = 0.0


@dataclass(frozen=True, kw_only=True)
class Program:
    """The prefix depends on a sample alone, so its result can be kept. The body is the rest."""

    qubits: int
    takes_amplitudes: bool
    prefix: list[Operation]
    body: list[Operation]

    @cached_property
    def bits(self) -> int:
        """A pure state is 2^bits real numbers: one bit more than the qubits, if it is complex."""
        return self.qubits + any(step.kind in (RX, RZ) for step in self.prefix + self.body)

    @cached_property
    def bond_dimension(self) -> int:
        """2 to the most CX gates between two qubits, or 0 if it is no matrix product state."""
        if (
            self.takes_amplitudes
            or self.uploads_again
            or self.has_resets
            or self.bits > self.qubits
        ):
            return 0
        bonds = Counter(tuple(sorted(step[1:3])) for step in self.body if step.kind == CX)
        is_chain = all(upper == lower + 1 for lower, upper in bonds)
        is_product = all(step.kind != CX for step in self.prefix)
        return 1 << max(bonds.values(), default=1) if is_chain and is_product else 0

    def suits_matrix_product(self, strings: int) -> bool:
        """Whether one sample's `strings` take fewer multiply-adds that way than by statevector."""
        work = _MATRIX_PRODUCT_COST * strings * self.qubits * self.bond_dimension**3
        by_statevector = len(rotation_angles(self.body)) << self.qubits
        return 0 < work < by_statevector and self.qubits >= _FEWEST_CHAINED_QUBITS

    @cached_property
    def has_resets(self) -> bool:
        """Whether the state is mixed even without gate errors."""
        return any(step.kind == RESET for step in self.prefix + self.body)

    @cached_property
    def uploads_again(self) -> bool:
        """Whether the body's angles differ by sample."""
        return any(symbols(angle, "input") for angle in rotation_angles(self.body))

    @cached_property
    def trained_rotations(self) -> int:
        """The parameter-shift rule runs two circuits for each of these."""
        return sum(bool(symbols(angle, "weight")) for angle in rotation_angles(self.body))

    @cached_property
    def independent_qubits(self) -> int:
        """The lower half of the qubits if the prefix never joins it to the rest, or else 0."""
        half = self.qubits // 2
        is_joined = any((step.first < half) != (step.second < half) for step in self.prefix)
        return 0 if is_joined else half


def rotation_angles(operations: Sequence[Operation]) -> list[Expression]:
    """The angle of each rotation among `operations`."""
    return [step.angle for step in operations if step.kind in ROTATIONS]


def compile_program(classifier: ClassifierCircuit) -> Program:
    """A gate of `classifier` is in the prefix unless a weight can have reached its qubits."""
    prefix: list[Operation] = []
    body: list[Operation] = []
    reached = set(range(classifier.qubits) if classifier.takes_amplitudes else ())
    for gate in classifier.gates:
        if reached.intersection(gate.qubits) or any(symbols(a, "weight") for a in gate.angles):
            reached.update(gate.qubits)
        part = body if gate.qubits[0] in reached else prefix
        part += [*_operations(gate), Operation(NOISE, gate.qubits[0], gate.qubits[-1])]
    return Program(
        qubits=classifier.qubits,
        takes_amplitudes=classifier.takes_amplitudes,
        prefix=prefix,
        body=body,
    )


def _operations(gate: Gate) -> Iterator[Operation]:
    """The gate up to a global phase."""
    first, last = gate.qubits[0], gate.qubits[-1]
    if gate.name in _AXES:
        yield Operation(_AXES[gate.name], first, first, gate.angles[0])
    elif gate.name in ("cx", "reset"):
        yield Operation(CX if gate.name == "cx" else RESET, first, last)
    elif gate.name in ("u", "h"):
        theta, phi, lam = gate.angles or (math.pi / 2, 0.0, math.pi)
        for axis, angle in ((RZ, lam), (RY, theta), (RZ, phi)):
            if angle != 0:
                yield Operation(axis, first, first, angle)
    elif gate.name != "id":
        from learning.models.qiskit_circuits import definition

        for inner in definition(gate):
            yield from _operations(inner)
