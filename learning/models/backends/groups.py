"""The innermost work of the statevector kernels: rotations of sixteen entries, in registers.

A group's members are the entries at `first` ^ any of its four `flips`, one for each axis. A step
turns a group on all axes at once, as one of `STEPS`, and has a record of vectors. The loops here
run while the code is generated, so the processor gets straight lines of multiply-adds.
"""

from collections.abc import Callable
from typing import Any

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
REAL_RY = 3
STEPS = {
    RX: [(1 << axis | 1, 1) for axis in range(1, AXES)],
    RY: [(1 << axis, 1 << axis) for axis in range(1, AXES)],
    RZ: [(1, 1 << axis | 1) for axis in range(1, AXES)],
    REAL_RY: [(1 << axis, 1 << axis) for axis in range(AXES)],
}
"""Each step's rotations among the members, as the masks `flip` and `order` that `passes` explains.

In a complex state the first axis leads to the imaginary parts, which leaves three for qubits.
"""

TANGENTS, SUMS, NORM, SCALE, RECORD = (TILE * n for n in (0, AXES, 2 * AXES, 2 * AXES + 1, 10))
"""The offsets within a record, and its length."""

_Rotations = list[tuple[int, int]]


@instruction(types.void)
def turn(builder: Any, tile: Any, first: Any, flips: Any, kind: Any, record: Any) -> None:
    """Each pair (a, b) of each rotation becomes (a − t·b, b + t·a), where t is its tangent."""
    places = _places(builder, first, flips)

    def case(rotations: _Rotations) -> None:
        _turn(builder, tile, places, _members(builder, tile, places), rotations, record)

    _switch(builder, kind, case)


@instruction(types.void)
def turn_both(
    builder: Any, tile: Any, adjoint: Any, first: Any, flips: Any, kind: Any, record: Any
) -> None:
    """`turn` states ψ and their `adjoint` λ.

    Each rotation's sum gains Σ ψ_a·λ_b − λ_a·ψ_b over its pairs, times the norm.
    """
    places = _places(builder, first, flips)

    def case(rotations: _Rotations) -> None:
        states, sums = _members(builder, tile, places), [None] * len(rotations)
        for member, place in enumerate(places):
            own = emit_load(builder, adjoint, place)
            for number, (flip, order) in enumerate(rotations):
                signed = own if (member & order).bit_count() % 2 else builder.fneg(own)
                factors = signed, states[member ^ flip]
                sums[number] = (
                    emit_plus_product(builder, sums[number], *factors)
                    if member
                    else builder.fmul(*factors)
                )
        norm = emit_load(builder, record, INTEGER(NORM))
        for number, total in enumerate(sums):
            at = INTEGER(SUMS + number * TILE)
            so_far = emit_load(builder, record, at)
            emit_store(builder, record, at, emit_plus_product(builder, so_far, total, norm))
        _turn(builder, tile, places, states, rotations, record)
        _turn(builder, adjoint, places, _members(builder, adjoint, places), rotations, record)

    _switch(builder, kind, case)


@instruction(types.void)
def fetch(builder: Any, tile: Any, first: Any, flips: Any) -> None:
    """Ask for a group to be brought into the second-level cache, without waiting for it."""
    for place in _places(builder, first, flips):
        emit_prefetch(builder, tile, place)


def _switch(builder: Any, kind: Any, emit_case: Callable[[_Rotations], None]) -> None:
    cases, end = (
        {each: builder.append_basic_block() for each in STEPS},
        builder.append_basic_block(),
    )
    switch = builder.switch(kind, cases[REAL_RY])
    for each, case in cases.items():
        switch.add_case(each, case)
        builder.position_at_end(case)
        emit_case(STEPS[each])
        builder.branch(end)
    builder.position_at_end(end)


def _places(builder: Any, first: Any, flips: Any) -> list[Any]:
    places = [first]
    for axis in range(AXES):
        flip = builder.extract_value(flips, axis)
        places += [builder.xor(place, flip) for place in places]
    return places


def _members(builder: Any, tile: Any, places: list[Any]) -> list[Any]:
    return [emit_load(builder, tile, place) for place in places]


def _turn(
    builder: Any,
    tile: Any,
    places: list[Any],
    members: list[Any],
    rotations: _Rotations,
    record: Any,
) -> None:
    for number, (flip, order) in enumerate(rotations):
        tangent = emit_load(builder, record, INTEGER(TANGENTS + number * TILE))
        signed = builder.fneg(tangent), tangent
        members = [
            emit_plus_product(
                builder, own, signed[(at & order).bit_count() % 2], members[at ^ flip]
            )
            for at, own in enumerate(members)
        ]
    for place, member in zip(places, members, strict=True):
        emit_store(builder, tile, place, member)
