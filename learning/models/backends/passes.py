"""A circuit's rotations, arranged into few passes over a state.

A state is a real vector, and bit q of an index is qubit q. A circuit with RX or RZ gets one more
bit, which selects the real part or the negated imaginary part. Every rotation then turns pairs of
entries in their plane, and is two masks: `flip` joins the two indices of a pair, and the parity of
the bits under `order` says which comes first. A CX only permutes indices, so it moves no data: it
changes the masks of what follows.

A pass takes a group of sixteen entries at a time, and applies all the rotations that stay among
them. A state that starts as |0…0⟩ is short at first, and doubles when a rotation leads out of it.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import accumulate, groupby, islice
from operator import xor
from typing import NamedTuple, TypeVar

import numpy as np

from learning.arrays import Integers
from learning.models.backends.groups import AXES, RY_THEN_RZ, SLOTS
from learning.models.backends.simd import TILE
from learning.models.program import CX, ROTATIONS, RX, RY, RZ, Operation

NO_ROTATION = -(2**62)
KIND, SOURCES, FLIPS, WALK = 0, 1, 1 + SLOTS, 1 + SLOTS + AXES
"""The columns of `Schedule.passes` at which these begin."""

_BLOCK_BITS = 11
"""A block of a tile and of its adjoint, and the next ones, then take 512 kB of cache."""
_LOOK_AHEAD = 8
"""Layers of rotations among which a pass looks for its own."""

Places = TypeVar("Places", int, Integers)


class Axis(NamedTuple):
    """Where a qubit is within an index: `flip` inverts it, and it is the parity under `read`."""

    flip: int
    read: int


class MaskedRotation(NamedTuple):
    """An RX, RY or RZ, as masks."""

    number: int
    """Its place among the rotations of the circuit."""
    kind: int
    axis: Axis
    flip: int
    order: int

    def commutes_with(self, other: "MaskedRotation") -> bool:
        return not _parity(self.flip & other.order ^ self.order & other.flip)


class Frame:
    """Where each qubit is within an index, after the CX gates so far."""

    def __init__(self, qubits: int) -> None:
        self._axes = [Axis(1 << qubit, 1 << qubit) for qubit in range(qubits)]
        self.imaginary = Axis(1 << qubits, 1 << qubits)

    def rotations(self, operations: Sequence[Operation]) -> list[MaskedRotation]:
        """Each is put off until a CX needs its qubit, so that the state grows late."""
        rotations: list[MaskedRotation] = []
        waiting: list[list[tuple[int, int]]] = [[] for _ in self._axes]

        def release(qubits: Iterable[int]) -> None:
            for qubit in qubits:
                rotations.extend(self._rotation(qubit, *each) for each in waiting[qubit])
                waiting[qubit].clear()

        number = 0
        for kind, first, second, _ in operations:
            if kind in ROTATIONS:
                waiting[first].append((kind, number))
                number += 1
            elif kind == CX:
                release((first, second))
                control, target = self._axes[first], self._axes[second]
                self._axes[first] = Axis(control.flip ^ target.flip, control.read)
                self._axes[second] = Axis(target.flip, target.read ^ control.read)
        release(range(len(waiting)))
        return rotations

    def mask(self, qubits: Sequence[int]) -> int:
        """The bits of an index whose parity is that of the `qubits`."""
        return reduce(xor, (self._axes[qubit].read for qubit in qubits))

    def _rotation(self, qubit: int, kind: int, number: int) -> MaskedRotation:
        axis, bit = self._axes[qubit], self.imaginary.flip
        masks = {RX: (axis.flip | bit, bit), RY: axis, RZ: (bit, axis.read | bit)}[kind]
        return MaskedRotation(number, kind, axis, *masks)


def light_cone(
    rotations: list[MaskedRotation], masks: list[int], bits: int
) -> list[MaskedRotation]:
    """Those that can change the means of the strings `masks`, in indices of so many `bits`.

    One that commutes with all the strings, and with every later one that counts, cannot.
    """
    later, kept = _Span(masks), []
    for rotation in reversed(rotations):
        if any(_parity(each & (rotation.order << bits | rotation.flip)) for each in later.basis):
            later.add(rotation.flip << bits | rotation.order)
            kept.append(rotation)
    return kept[::-1]


class _Span:
    """The masks that some others give by exclusive or."""

    def __init__(self, masks: Iterable[int] = ()) -> None:
        self.basis: list[int] = []
        for mask in masks:
            self.add(mask)

    def split(self, mask: int) -> tuple[int, int]:
        """The members of the basis that `mask` has, as bits, and what is left of it."""
        members = 0
        for place, each in enumerate(self.basis):
            if mask ^ each < mask:
                members, mask = members | 1 << place, mask ^ each
        return members, mask

    def add(self, mask: int) -> bool:
        """Whether it was new."""
        if left := self.split(mask)[1]:
            self.basis.append(left)
        return bool(left)


class _Pass(NamedTuple):
    axes: list[Axis]
    kind: int
    numbers: list[int]
    """Of its rotations, by slot."""
    bits: int
    """Of the state's index, when the pass has run."""

    def masks(self, directions: list[int]) -> list[int]:
        """A group's flips, and then the walk, which counts along `directions` in their order."""
        span, free = _Span(axis.flip for axis in self.axes), []
        for direction in filter(span.add, directions):
            # Every group must begin with an entry in which all the pass's qubits are 0.
            flips = (flip for flip, read in self.axes if _parity(direction & read))
            free.append(reduce(xor, flips, direction))
        spare = AXES - len(self.axes)
        return [*(axis.flip for axis in self.axes), *free[:spare], *accumulate(free[spare:], xor)]


class PassPlan:
    """The passes for `rotations`, on a state that is zero beyond its first 2^`given_bits` entries.

    Each direction in which the state grows from there becomes the next bit of its index.
    """

    passes: Integers
    """A row for each: which of `KINDS` it is, its rotations' numbers or `NO_ROTATION`, a group's
    flips, and the walk. The next group is this one ^ the walk's entry for its count's trailing
    zeros. Masks are offsets into a tile."""
    stages: Integers
    """A row for each run of passes that go through one block of the state before the next: the
    count of passes, the count of blocks, and the bits that count a block's groups."""

    def __init__(self, rotations: list[MaskedRotation], imaginary: Axis, given_bits: int) -> None:
        self._reached, self._imaginary = _Span(1 << bit for bit in range(given_bits)), imaginary
        passes = [
            each._replace(
                axes=[Axis(self._reached.split(f)[0], self._read(r)) for f, r in each.axes]
            )
            for each in list(self._passes(rotations))
        ]
        bits = max(AXES, len(self._reached.basis))
        self.entries, self.passes = 1 << bits, np.zeros((len(passes), WALK + bits), np.int64)
        rows, stages = iter(self.passes), []
        for stage, directions in _stages(passes):
            inner = min(len(directions), _BLOCK_BITS)
            stages.append((len(stage), 1 << len(directions) - inner, inner - AXES))
            for each, row in zip(stage, rows, strict=False):
                masks = [TILE * scattered(mask) for mask in each.masks(directions)]
                row[: FLIPS + len(masks)] = each.kind, *each.numbers, *masks
        self.stages = np.array(stages, np.int64).reshape(-1, 3)

    def in_tile(self, read: int) -> int:
        """The bits of an offset into a tile whose parity is that under the mask `read`."""
        own, bits = self._read(read), range(len(self._reached.basis))
        return sum(_parity(scattered(1 << bit) & own) * TILE << bit for bit in bits)

    def _read(self, read: int) -> int:
        return sum(_parity(each & read) << bit for bit, each in enumerate(self._reached.basis))

    def _passes(self, rotations: list[MaskedRotation]) -> Iterator[_Pass]:
        waiting: list[MaskedRotation] = []
        upcoming, window = iter(rotations), _LOOK_AHEAD * self._imaginary.flip.bit_length()
        is_complex = any(each.kind != RY for each in rotations)
        while waiting := waiting + list(islice(upcoming, window - len(waiting))):
            for may_grow in (False, True):
                axes, taken, left = self._take(waiting, is_complex, may_grow)
                if taken:
                    break
            if is_complex and all(each.kind == RY for each in taken):
                axes, taken, left = self._take(waiting, False, may_grow)
            for axis in axes:
                self._reached.add(axis.flip)
            waiting, bits = left, max(AXES, len(self._reached.basis))
            yield from (_Pass(axes, *each, bits) for each in _layers(axes, taken))

    def _take(
        self, waiting: list[MaskedRotation], is_complex: bool, may_grow: bool
    ) -> tuple[list[Axis], list[MaskedRotation], list[MaskedRotation]]:
        """The axes of a group, the rotations that can come next within it, and the others."""
        axes, taken, left = [self._imaginary] * is_complex, [], list[MaskedRotation]()
        for rotation in waiting:
            axis = rotation.axis
            fits = axis in axes or (
                len(axes) < AXES
                and not any(_parity(axis.flip & r) or _parity(f & axis.read) for f, r in axes)
                and (may_grow or not self._reached.split(axis.flip)[1])
            )
            is_allowed = fits and (is_complex or rotation.kind == RY)
            if is_allowed and all(map(rotation.commutes_with, reversed(left))):
                taken.append(rotation)
                axes += [axis] * (axis not in axes)
            else:
                left.append(rotation)
        return axes, taken, left


def _layers(axes: list[Axis], rotations: list[MaskedRotation]) -> Iterator[tuple[int, list[int]]]:
    """The kinds and slots of the passes that apply `rotations` on a group's `axes`."""
    kinds: list[int] = []
    layers: list[list[int]] = []
    earliest = dict.fromkeys(axes, 0)
    for number, kind, axis, *_ in rotations:
        # It joins the first layer of its kind after the last one on its axis.
        place = [*kinds, kind].index(kind, earliest[axis])
        if place == len(layers):
            kinds.append(kind)
            layers.append([NO_ROTATION] * AXES)
        layers[place][axes.index(axis)], earliest[axis] = number, place + 1
    while kinds:
        kind, numbers = kinds.pop(0), layers.pop(0)
        if [kind, *kinds[:1]] == [RY, RZ]:
            del kinds[0]
            kind, numbers = RY_THEN_RZ, numbers + layers.pop(0)[1:]
        numbers = numbers if kind == RY else numbers[1:]
        yield kind, numbers + [NO_ROTATION] * (SLOTS - len(numbers))


def scattered(index: Places) -> Places:
    """An entry's place in a tile, and the reverse.

    Entries that are a power of two apart would otherwise compete for one set of the caches.
    """
    return index ^ (index >> 6 ^ index >> 12 ^ index >> 18) & 63


def _stages(passes: list[_Pass]) -> Iterator[tuple[list[_Pass], list[int]]]:
    """Runs of passes that stay within a block, and a basis of the index that begins with it."""
    for bits, equals in groupby(passes, lambda each: each.bits):
        stages: list[tuple[list[_Pass], list[int]]] = [([], [])]
        for each in equals:
            own = [axis.flip for axis in each.axes] if bits > _BLOCK_BITS else []
            if len(_Span(stages[-1][1] + own).basis) > _BLOCK_BITS:
                stages.append(([], []))
            stage, block = stages[-1]
            stage.append(each)
            block[:] = _Span(block + own).basis
        for stage, block in stages:
            basis = _Span([*block, *(1 << bit for bit in range(bits))]).basis
            # Within a block the lowest bits change most often, which suits the caches.
            yield stage, sorted(basis[:_BLOCK_BITS]) + basis[_BLOCK_BITS:]


def _parity(mask: int) -> int:
    return mask.bit_count() % 2
