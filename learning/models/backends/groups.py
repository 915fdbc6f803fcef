"""The innermost work of the statevector kernels: rotations of sixteen entries, in registers.

A group's members are the entries at `first` ^ any of its four `flips`, one for each axis. A pass
turns every group in one of the ways of `KINDS`, and has a record of vectors. The loops here run
while the code is generated, so the processor gets straight lines of multiply-adds.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba import types

from learning.models.backends.simd import (
    INTEGER,
    TILE,
    emit_load,
    emit_plus_product,
    emit_prefetch,
    emit_store,
    instruction,
)
from learning.models.program import RX, RY, RZ

AXES = 4
GROUP = 1 << AXES
SLOTS = 6
"""The most rotations in a pass."""
RY_THEN_RZ = 3

TANGENTS, SUMS = 0, SLOTS * TILE
FIRST_NORM, LAST_NORM, SCALE, RECORD = range(2 * SUMS, 2 * SUMS + 4 * TILE, TILE)
"""The offsets within a record, and its length."""


class _Turn(NamedTuple):
    """A rotation among a group's members, with the masks that `passes` explains."""

    slot: int
    flip: int
    order: int

    def is_second(self, member: int) -> int:
        return (member & self.order).bit_count() % 2


# For RX and RZ the first axis leads to the imaginary parts, which leaves three for qubits.
_QUBITS = list(enumerate(1 << axis for axis in range(1, AXES)))
KINDS = {
    RX: ([_Turn(slot, bit | 1, 1) for slot, bit in _QUBITS], []),
    RY: ([_Turn(axis, 1 << axis, 1 << axis) for axis in range(AXES)], []),
    RZ: ([_Turn(slot, 1, bit | 1) for slot, bit in _QUBITS], []),
    RY_THEN_RZ: (
        [_Turn(len(_QUBITS) + slot, 1, bit | 1) for slot, bit in _QUBITS],
        [_Turn(slot, bit, bit) for slot, bit in _QUBITS],
    ),
}
"""A pass's last layer of rotations, which commute, and any layer before it."""


@instruction(types.void)
def turn(builder: Any, tile: Any, first: Any, flips: Any, kind: Any, record: Any) -> None:
    """Each pair (a, b) of each rotation becomes (a − t·b, b + t·a), where t is its tangent."""

    def case(later: list[_Turn], earlier: list[_Turn]) -> None:
        group = _Group(builder, first, flips, record)
        group.store(tile, group.turned(group.load(tile), earlier + later))

    _switch(builder, kind, case)


@instruction(types.void)
def turn_back(
    builder: Any, tile: Any, adjoint: Any, first: Any, flips: Any, kind: Any, record: Any
) -> None:
    """`turn` states ψ and their `adjoint` λ in the reverse order, and add to the record's sums."""

    def case(later: list[_Turn], earlier: list[_Turn]) -> None:
        # The registers hold one of the two at a time, and the other is read as it is needed.
        group = _Group(builder, first, flips, record)
        states = group.load(tile)
        group.add_slopes(states, group.load(adjoint), later, FIRST_NORM)
        group.store(tile, group.turned(states, later + earlier))
        adjoints = group.turned(group.load(adjoint), later + earlier)
        group.store(adjoint, adjoints)
        if earlier:
            group.add_slopes(group.load(tile), adjoints, earlier, LAST_NORM)

    _switch(builder, kind, case)


@instruction(types.void)
def fetch(builder: Any, tile: Any, first: Any, flips: Any) -> None:
    """Ask for a group to be brought into the second-level cache, without waiting for it."""
    for place in _Group(builder, first, flips, None).places:
        emit_prefetch(builder, tile, place)


def _switch(builder: Any, kind: Any, emit_case: Callable[[list[_Turn], list[_Turn]], None]) -> None:
    cases = {each: builder.append_basic_block() for each in KINDS}
    end, switch = builder.append_basic_block(), builder.switch(kind, cases[RY])
    for each, case in cases.items():
        switch.add_case(each, case)
        builder.position_at_end(case)
        emit_case(*KINDS[each])
        builder.branch(end)
    builder.position_at_end(end)


class _Group:
    """It emits the code for one group, whose members are lists of vectors."""

    def __init__(self, builder: Any, first: Any, flips: Any, record: Any) -> None:
        self._builder, self._record, self.places = builder, record, [first]
        for axis in range(AXES):
            flip = builder.extract_value(flips, axis)
            self.places += [builder.xor(place, flip) for place in self.places]

    def load(self, tile: Any) -> list[Any]:
        return [emit_load(self._builder, tile, place) for place in self.places]

    def store(self, tile: Any, members: list[Any]) -> None:
        for place, member in zip(self.places, members, strict=True):
            emit_store(self._builder, tile, place, member)

    def turned(self, members: list[Any], turns: list[_Turn]) -> list[Any]:
        builder = self._builder
        for each in turns:
            tangent = self._recorded(TANGENTS + each.slot * TILE)
            signed = builder.fneg(tangent), tangent
            members = [
                emit_plus_product(builder, own, signed[each.is_second(at)], members[at ^ each.flip])
                for at, own in enumerate(members)
            ]
        return members

    def add_slopes(
        self, states: list[Any], adjoints: list[Any], turns: list[_Turn], norm: int
    ) -> None:
        """A rotation's slope is Σ ψ_a·λ_b − λ_a·ψ_b over its pairs, times the record's `norm`."""
        builder = self._builder
        sums = {each: builder.fmul(builder.fneg(adjoints[0]), states[each.flip]) for each in turns}
        for at in range(1, GROUP):
            signed = builder.fneg(adjoints[at]), adjoints[at]
            for each in turns:
                factors = signed[each.is_second(at)], states[at ^ each.flip]
                sums[each] = emit_plus_product(builder, sums[each], *factors)
        for each, own in sums.items():
            at = SUMS + each.slot * TILE
            total = emit_plus_product(builder, self._recorded(at), own, self._recorded(norm))
            emit_store(builder, self._record, INTEGER(at), total)

    def _recorded(self, offset: int) -> Any:
        return emit_load(self._builder, self._record, INTEGER(offset))
