"""The kernels of the matrix product back end.

`steps` lists each qubit's gates as a role and a number: a rotation's number, or the mask of a CX's
bit. An index into both of a qubit's bonds is left × bond dimension + right. Wires are by qubit,
final value, that index, and first value. As in `tiles`, eight samples lie side by side.

The `room` holds matrices in a row: the edge E of the qubits that are done, a spare one, and then
for each qubit and final value its site A, which is the wire times the sample, and the product E·A.
"""

import numpy as np

from learning.arrays import Floats, Integers
from learning.models.backends.compiling import inner, kernel
from learning.models.backends.simd import (
    TILE,
    gather,
    load,
    plus_product,
    spread,
    store,
    times,
)

NOTHING, ROTATE, CONTROL, TARGET = range(4)
_PLAIN, _TRANSPOSED = range(2)
_SPARES = 2


@inner
def _fill_wire(wire: Floats, steps: Integers, cos: Floats, sin: Floats) -> None:
    """One qubit's wire. It is zero for the bits of a bond that no CX uses."""
    used = 0
    for step in range(len(steps)):
        used |= steps[step, 1] if steps[step, 0] >= CONTROL else 0
    for bits in range(wire.shape[1]):
        for first in range(2):
            a, b = (0.0, 0.0) if bits & ~used else (1.0 - first, float(first))
            for step in range(len(steps)):
                role, number = steps[step, 0], steps[step, 1]
                if role == ROTATE:
                    a, b = cos[number] * a - sin[number] * b, sin[number] * a + cos[number] * b
                elif role == CONTROL:
                    a, b = (0.0, b) if bits & number else (a, 0.0)
                elif role == TARGET and bits & number:
                    a, b = b, a
            wire[0, bits, first], wire[1, bits, first] = a, b


@inner
def _halves(angles: Floats) -> tuple[Floats, Floats]:
    cos, sin = np.empty(len(angles)), np.empty(len(angles))
    for number in range(len(angles)):
        cos[number], sin[number] = np.cos(angles[number] / 2), np.sin(angles[number] / 2)
    return cos, sin


@kernel
def wire_tensors(steps: Integers, angles: Floats, bond: int) -> Floats:
    """All wires at these `angles`, for the dimension `bond`."""
    wires, (cos, sin) = np.empty((len(steps), 2, bond * bond, 2)), _halves(angles)
    for qubit in range(len(steps)):
        _fill_wire(wires[qubit], steps[qubit], cos, sin)
    return wires


@kernel
def angle_slopes(steps: Integers, angles: Floats, by_wires: Floats) -> Floats:
    """Derivatives by the `angles`, from those `by_wires`, for each column of `contract`."""
    tiles, _, entries, columns = by_wires.shape
    slopes, (cos, sin) = np.zeros((tiles, len(angles), columns)), _halves(angles)
    changed = np.empty((2, entries // 4, 2))
    for qubit in range(len(steps)):
        for step in range(steps.shape[1]):
            if steps[qubit, step, 0] == ROTATE:
                number = steps[qubit, step, 1]
                own = cos[number], sin[number]
                cos[number], sin[number] = -own[1] / 2, own[0] / 2
                _fill_wire(changed, steps[qubit], cos, sin)
                cos[number], sin[number] = own
                for entry, factor in enumerate(changed.ravel()):
                    for tile in range(tiles if factor else 0):
                        for column in range(columns):
                            slope = by_wires[tile, qubit, entry, column]
                            slopes[tile, number, column] += factor * slope
    return slopes


@inner
def _multiply(
    room: Floats,
    bond: int,
    into: int,
    kept: float,
    sign: float,
    a: tuple[int, int],
    b: tuple[int, int],
) -> None:
    """The matrix at `into` becomes `kept` × itself + `sign` × a × b, all within `room`.

    Each factor is its offset and whether it is transposed.
    """
    row = bond * TILE
    a_down, a_across = (TILE, row) if a[1] else (row, TILE)
    b_down, b_across = (TILE, row) if b[1] else (row, TILE)
    for i in range(bond):
        for j in range(0, bond, 2):
            one = two = spread(0.0)
            for k in range(bond):
                left, at = (
                    load(room, a[0] + i * a_down + k * a_across),
                    b[0] + k * b_down + j * b_across,
                )
                one = plus_product(one, left, load(room, at))
                two = plus_product(two, left, load(room, at + b_across))
            at = into + i * row + j * TILE
            for offset, entry in ((at, one), (at + TILE, two)):
                before = times(spread(kept), load(room, offset))
                store(room, offset, plus_product(before, spread(sign), entry))


@inner
def _set_edge(room: Floats, size: int, first: Floats) -> None:
    for at in range(0, size, TILE):
        store(room, at, spread(0.0) if at else load(first, 0))


@inner
def _sweep_up(room: Floats, bond: int, signs: Floats) -> None:
    """E ← Σ sign × Aᵀ·E·A for each qubit in turn, keeping each E·A."""
    size = bond * bond * TILE
    for qubit in range(len(signs)):
        first = (_SPARES + 4 * qubit) * size
        for site in (first, first + 2 * size):
            _multiply(room, bond, site + size, 0.0, 1.0, (0, _PLAIN), (site, _PLAIN))
        for site, kept, sign in ((first, 0.0, 1.0), (first + 2 * size, 1.0, signs[qubit])):
            _multiply(room, bond, 0, kept, sign, (site, _TRANSPOSED), (site + size, _PLAIN))


@inner
def _sweep_down(
    room: Floats, bond: int, signs: Floats, states: Floats, start: int, by_wires: Floats
) -> None:
    """The same from the other end, with the edge R. The derivative by A is 2 × sign × E·A·R."""
    size, rows = bond * bond * TILE, (start, len(states) - 1, states.shape[1])
    for qubit in range(len(signs) - 1, -1, -1):
        first = (_SPARES + 4 * qubit) * size
        zero, one = gather(states, rows, 2 * qubit), gather(states, rows, 2 * qubit + 1)
        for value in range(2):
            site, sign = first + 2 * value * size, signs[qubit] if value else 1.0
            _multiply(room, bond, size, 0.0, 2 * sign, (site + size, _PLAIN), (0, _PLAIN))
            for entry in range(bond * bond):
                slope = load(room, size + entry * TILE)
                at = 2 * ((2 * qubit + value) * size + entry * TILE)
                store(by_wires, at, plus_product(load(by_wires, at), slope, zero))
                store(by_wires, at + TILE, plus_product(load(by_wires, at + TILE), slope, one))
            _multiply(room, bond, site + size, 0.0, sign, (site, _PLAIN), (0, _PLAIN))
        for site, kept in ((first, 0.0), (first + 2 * size, 1.0)):
            _multiply(room, bond, 0, kept, 1.0, (site + size, _PLAIN), (site, _TRANSPOSED))


@kernel
def contract(
    states: Floats, wires: Floats, signs: Floats, by_means: Floats, keeps_apart: bool
) -> tuple[Floats, Floats]:
    """The means by string and sample, where `signs` is −1 on each string's qubits.

    Given a loss's derivatives `by_means`, it also gives those by the wires, by tile, qubit, entry
    and a column for each sample of the tile. Unless it `keeps_apart`, all tiles add up in one.
    """
    samples, qubits, entries = len(states), len(wires), wires.shape[2]
    bond, size = round(entries**0.5), entries * TILE
    tiles = -(-samples // TILE) if keeps_apart else min(1, by_means.size)
    means, by_wires = np.empty((len(signs), samples)), np.zeros((tiles, wires.size * TILE))
    space, elements = np.zeros((_SPARES + 4 * qubits) * size + TILE), np.empty(TILE)
    room = space[-np.int64(space.ctypes.data) // 8 % TILE :]
    for start in range(0, samples, TILE):
        rows = start, samples - 1, 2 * qubits
        for site in range(2 * qubits):
            zero, one = gather(states, rows, site & ~1), gather(states, rows, site | 1)
            wire, offset = wires[site // 2, site % 2], (_SPARES + 2 * site) * size
            for entry in range(entries):
                part = times(zero, spread(wire[entry, 0]))
                store(room, offset + entry * TILE, plus_product(part, one, spread(wire[entry, 1])))
        for string in range(len(signs)):
            store(elements, 0, spread(1.0))
            _set_edge(room, size, elements)
            _sweep_up(room, bond, signs[string])
            for element in range(min(TILE, samples - start)):
                means[string, start + element] = room[element]
            if by_means.size:
                for element in range(TILE):
                    elements[element] = (
                        by_means[string, start + element] if start + element < samples else 0.0
                    )
                _set_edge(room, size, elements)
                own = by_wires[keeps_apart * start // TILE]
                _sweep_down(room, bond, signs[string], states, start, own)
    return means, by_wires.reshape(tiles, qubits, 4 * entries, TILE)
