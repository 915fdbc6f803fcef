"""The statevector kernels, which take a batch through the passes eight samples at a time.

A tile holds one entry of eight samples' states side by side, then the next entry, and so on. Every
rotation turns pairs of entries (a, b) in their plane. With t = tan(θ/2) that is (a − t·b, b + t·a),
half the usual work, times a factor that is the same for all entries. The kernels leave the factor
out, and keep its inverse square as the state's `growth`.

A sample's row of `inputs` is the `given` first entries of its state, and then the tangents of the
rotations that differ by sample. In `passes`, a rotation is the column of its angle in `shared`, or
if negative the column of its tangent from the end of that row.

The kernels allocate nothing, which makes them quicker to compile. The `space` that they are given
begins with a room, which holds a record for each pass and a vector for each string.
"""

import math
from typing import Any

import numpy as np

from learning.arrays import Floats, Integers
from learning.models.backends.compiling import inline, kernel
from learning.models.backends.groups import (
    FIRST_NORM,
    GROUP,
    LAST_NORM,
    RECORD,
    SCALE,
    SLOTS,
    SUMS,
    TANGENTS,
    fetch,
    turn,
    turn_back,
)
from learning.models.backends.passes import FLIPS, KIND, NO_ROTATION, SOURCES, WALK, scattered
from learning.models.backends.simd import (
    TILE,
    Vector,
    aligned,
    any_above,
    beyond,
    gather,
    integers,
    inverse,
    keep_short,
    load,
    parity,
    plus_product,
    rough_inverse_root,
    spread,
    store,
    times,
    trailing_zeros,
)

_SIGNS = np.array([1.0, -1.0])
# One pass multiplies the growth by less than 1e228, so nothing overflows.
_MOST_GROWTH = 1e75
_scattered = inline(scattered)


@inline
def _prepare(
    room: Any, passes: Integers, inputs: Floats, shared: Any, start: int, is_backwards: bool
) -> tuple[Vector, bool]:
    """The records for the samples from `start`. Those of the first samples must come first.

    It gives the inverse of the last growth, and whether the records serve all samples.
    """
    (samples, width), sign = inputs.shape, -1.0 if is_backwards else 1.0
    growth, norm, are_shared = spread(1.0), spread(1.0), True
    for number in range(len(passes)):
        record, row = beyond(room, number * RECORD), integers(passes, number * passes.shape[1])
        for slot in range(SLOTS):
            source, at = row[SOURCES + slot], TANGENTS + slot * TILE
            if NO_ROTATION < source < 0:
                own = gather(inputs, (start, samples - 1, width), width + source)
                store(record, at, times(own, spread(sign)))
                are_shared = False
            elif start == 0:
                store(
                    record, at, spread(sign * math.tan(shared[source] / 2) if source >= 0 else 0.0)
                )
            if source != NO_ROTATION:
                tangent = load(record, at)
                growth = times(growth, plus_product(spread(1.0), tangent, tangent))
        if is_backwards:
            store(record, FIRST_NORM, norm)
            norm = inverse(growth)
            store(record, LAST_NORM, norm)
        record[SCALE] = 0.0
        if any_above(growth, spread(_MOST_GROWTH)):
            # By a power of two, so that no sample's rounding depends on the others in its tile.
            scale = rough_inverse_root(growth)
            store(record, SCALE, scale)
            growth = times(times(growth, scale), scale)
            norm = inverse(growth)
    return inverse(growth), are_shared


@inline
def _sweep(
    tile: Any, adjoint: Any, room: Any, passes: Integers, stages: Integers, is_backwards: bool
) -> None:
    """All passes over one tile, and backwards also over its `adjoint`."""
    end = 0
    for stage in range(len(stages)):
        counts = integers(stages, 3 * stage)
        first, end, blocks, bits = end, end + counts[0], counts[1], counts[2]
        for block in range(blocks):
            for number in range(first, end):
                row, record = (
                    integers(passes, number * passes.shape[1]),
                    beyond(room, number * RECORD),
                )
                kind, is_scaled = row[KIND], record[SCALE] != 0
                flips = row[FLIPS], row[FLIPS + 1], row[FLIPS + 2], row[FLIPS + 3]
                # After n groups, the walk has taken the steps of n's Gray code.
                at, steps = 0, (block << bits) ^ (block << bits) >> 1
                while steps:
                    at ^= row[WALK + trailing_zeros(steps)]
                    steps &= steps - 1
                # A stage's last pass asks for the next block, to hide the wait for memory.
                is_last = (number + 1 == end) & (block + 1 < blocks)
                onward = row[WALK + bits + trailing_zeros(block + 1)] * is_last
                for count in range(1 << bits):
                    if onward:
                        fetch(tile, at ^ onward, flips)
                        if is_backwards:
                            fetch(adjoint, at ^ onward, flips)
                    if is_backwards:
                        turn_back(tile, adjoint, at, flips, kind, record)
                    else:
                        turn(tile, at, flips, kind, record)
                    if is_scaled:
                        place, scale = at, load(record, SCALE)
                        for member in range(1, GROUP + 1):
                            store(tile, place, times(load(tile, place), scale))
                            if is_backwards:
                                store(adjoint, place, times(load(adjoint, place), scale))
                            place ^= row[FLIPS + trailing_zeros(member)]
                    at ^= row[WALK + trailing_zeros(count + 1)]


@inline
def _copy_out(results: Any, vector: Any, samples_left: int) -> None:
    if samples_left >= TILE:
        store(results, 0, load(vector, 0))
    else:
        for element in range(samples_left):
            results[element] = vector[element]


@kernel
def forward(
    inputs: Floats,
    shared: Floats,
    passes: Integers,
    stages: Integers,
    masks: Integers,
    given: int,
    size: int,
    stride: int,
    space: Floats,
    means: Floats,
) -> None:
    """Fill in the `means` of the strings `masks`, by point, string and sample.

    After the room, `space` takes the final tiles, `stride` apart. Each is `size` numbers and then
    the inverse of its growth.
    """
    keep_short()
    (samples, width), strings, room = inputs.shape, len(masks), aligned(space, 0)
    mean = beyond(room, len(passes) * RECORD)
    for point in range(len(shared)):
        norm, are_shared, angles = spread(1.0), False, beyond(shared, point * shared.shape[1])
        for start in range(0, samples, TILE):
            if not are_shared:
                norm, are_shared = _prepare(room, passes, inputs, angles, start, False)
            tile = beyond(mean, strings * TILE + start // TILE * stride)
            for at in range(0, size if given * TILE < size else 0, TILE):
                store(tile, at, spread(0.0 if at else 1.0))
            for entry in range(given):
                own = gather(inputs, (start, samples - 1, width), entry)
                store(tile, _scattered(entry) * TILE, own)
            _sweep(tile, tile, room, passes, stages, False)
            store(tile, size, norm)
            for string in range(strings):
                total, mask = spread(0.0), masks[string]
                for first in range(0, size, GROUP * TILE):
                    part = spread(0.0)  # Short sums do not wait for each other.
                    for at in range(0, GROUP * TILE, TILE):
                        own = load(tile, first + at)
                        part = plus_product(
                            part, own, times(own, spread(_SIGNS[parity(at & mask)]))
                        )
                    total = plus_product(total, part, spread(_SIGNS[parity(first & mask)]))
                store(mean, 0, times(total, norm))
                results = beyond(means, (point * strings + string) * samples + start)
                _copy_out(results, mean, samples - start)


@kernel
def backward(
    inputs: Floats,
    shared: Floats,
    passes: Integers,
    stages: Integers,
    masks: Integers,
    size: int,
    first_tile: int,
    space: Floats,
    by_means: Floats,
    rows: Integers,
    summed: Floats,
    apart: Floats,
) -> None:
    """A loss's derivatives by one point's angles, from those `by_means`, by the adjoint method.

    It uses up the tiles that `forward` left in `space`, and needs one more for λ = (∂loss/∂ψ)/2.
    With no `masks`, `by_means` is λ itself, by sample and entry, for whole tiles of shared angles.

    A rotation whose entry in `rows` is not negative gets each sample's derivative in that row of
    `apart`. The others get their sum over the samples in `summed`.
    """
    samples, strings, stride = len(inputs), len(masks), size + TILE
    room, adjoint = aligned(space, 0), aligned(space, len(space) - stride - TILE)
    factors, are_shared = beyond(room, len(passes) * RECORD), False
    for number in range(len(passes)):
        for slot in range(SLOTS):
            store(room, number * RECORD + SUMS + slot * TILE, spread(0.0))
    for start in range(0, samples, TILE):
        if not are_shared:
            _, are_shared = _prepare(room, passes, inputs, beyond(shared, 0), start, True)
        tile = beyond(room, first_tile + start // TILE * stride)
        for string in range(strings):
            own = beyond(by_means, string * samples + start)
            for element in range(TILE):
                factor = own[element] * tile[size + element] if start + element < samples else 0.0
                factors[string * TILE + element] = factor
        for at in range(0, size if strings else 0, TILE):
            observable = spread(0.0)
            for string in range(strings):
                sign = spread(_SIGNS[parity(at & masks[string])])
                observable = plus_product(observable, sign, load(factors, string * TILE))
            store(adjoint, at, times(load(tile, at), observable))
        for entry in range(0 if strings else size // TILE):
            given = gather(by_means, (start, samples - 1, size // TILE), entry)
            store(adjoint, _scattered(entry) * TILE, times(given, spread(math.sqrt(tile[size]))))
        _sweep(tile, adjoint, room, passes, stages, True)
        for number in range(len(passes) if len(apart) or start + TILE >= samples else 0):
            for slot in range(SLOTS):
                sums = beyond(room, number * RECORD + SUMS + slot * TILE)
                row, source = rows[number, slot], passes[number, SOURCES + slot]
                if row >= 0:
                    _copy_out(beyond(apart, row * samples + start), sums, samples - start)
                    store(sums, 0, spread(0.0))
                elif source >= 0:
                    total = 0.0
                    for element in range(TILE):
                        total += sums[element]
                    summed[0, source] = total
