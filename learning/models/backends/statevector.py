"""The fast back end without gate errors. `passes` plans its work, and `tiles` does it."""

from collections.abc import Callable
from functools import cached_property, lru_cache, partial

import numpy as np

from learning.arrays import Floats, Integers
from learning.models.backends.angles import NO_WEIGHTS, SHARED, Angles, AngleTable
from learning.models.backends.groups import RECORD
from learning.models.backends.interface import Pullback, SamplePullback
from learning.models.backends.passes import FLIPS, SOURCES, Frame, PassPlan, light_cone, scattered
from learning.models.backends.simd import TILE
from learning.models.backends.tiles import backward, forward
from learning.models.interface import Processor
from learning.models.limits import CHUNK_BYTES, MAX_MATRIX_ENTRIES
from learning.models.preparation import amplitudes
from learning.models.program import CX, Program
from learning.models.readout import Groups

# A matrix pays from so many rotations for each entry of the state, and so many samples.
_MATRIX_DEPTH, _MATRIX_SAMPLES = 4, 2
# Setting it up costs as much as this many multiply-adds.
_MATRIX_OVERHEAD = 1e6
_NO_ANGLES = np.empty((1, 0))


class StatevectorSimulator:
    """It runs `program`, whose body has the angles `table`, and reads the `strings`.

    An encoded sample is its state after the prefix. A short prefix without CX is quicker to run
    again while the state is still small, and then an encoded sample is tan(θ/2) of its angles.
    """

    def __init__(self, program: Program, table: AngleTable, strings: Groups) -> None:
        self._table, self._prefix_table = table, AngleTable(program.prefix)
        self._takes_amplitudes, self._size = program.takes_amplitudes, 1 << program.bits
        before, rotations = len(self._prefix_table.slots), len(table.slots)
        self.fewest_for_matrix = _fewest_for_matrix(program, rotations)
        """From this many samples on, the body is multiplied out into one matrix."""
        self._keeps_states = (
            program.takes_amplitudes
            or before > rotations
            or self.fewest_for_matrix < np.inf
            or any(step.kind == CX for step in program.prefix)
        )
        frame, uploads = Frame(program.qubits), int(table.slots.max(initial=SHARED)) + 1
        sources = np.where(table.slots == SHARED, np.arange(rotations), table.slots - uploads)
        own = np.arange(-before, 0)
        if self._keeps_states:
            prefix = PassPlan(frame.rotations(program.prefix), frame.imaginary, program.bits)
            self._prefix = _Circuit(prefix, own, [], 0)
            turns, bits, given = frame.rotations(program.body), program.bits, self._size
        else:
            turns, bits, given = frame.rotations(program.prefix + program.body), 0, 0
            sources = np.concatenate([own - uploads, sources])
        masks = [frame.mask(string) for string in strings]
        body = PassPlan(light_cone(turns, masks, program.bits), frame.imaginary, bits)
        self._body = _Circuit(body, sources, masks, given)
        # The prefix's rotations get negative rows, so no slopes.
        self._rotation_rows = self._body.undone - (len(sources) - rotations)
        self._slot_rows = np.append(SHARED, table.slots)[(self._rotation_rows + 1).clip(0)]
        # Every client scores the same global model in turn.
        self._matrix = lru_cache(maxsize=2)(self._new_matrix)
        self.encoded_bytes = 8 * (given or before)
        # Rounded to a power of two and capped, so that every chunk is made of whole tiles.
        working = 8 * max(self._body.entries, 2 * (before + uploads))
        self.working_bytes = min(1 << (working - 1).bit_length(), CHUNK_BYTES // TILE)

    def encode(self, inputs: Floats, processor: Processor) -> Floats:
        if self._takes_amplitudes:
            return amplitudes(inputs, self._size)
        angles = self._prefix_table.in_full(self._prefix_table.at(NO_WEIGHTS, inputs), 0)
        tangents = np.tan(angles / 2, out=np.empty((len(inputs), angles.shape[1])))
        if self._keeps_states:
            return self._prefix.states(tangents, _NO_ANGLES)[:, : self._size].copy()
        return tangents

    def means(self, encoded: Floats, angles: Angles, processor: Processor) -> Floats:
        shared, by_sample = angles
        if by_sample.size:
            each = zip(by_sample, shared[:, np.newaxis], strict=True)
            return np.vstack([self._body.run(_inputs(encoded, own), p)[0] for own, p in each])
        if len(encoded) >= self.fewest_for_matrix:
            finals = (encoded @ self._matrix(point.tobytes()) for point in shared)
            return np.array([self._signs @ final.T**2 for final in finals])
        return self._body.run(encoded, shared)[0]

    def differentiate(
        self, encoded: Floats, angles: Angles, processor: Processor
    ) -> tuple[Floats, Pullback]:
        if len(encoded) >= self.fewest_for_matrix and self._size >= TILE:
            return self._differentiate_by_matrix(encoded, angles)
        means, undo = self._body.differentiate(_inputs(encoded, angles.by_sample[0]), angles.shared)

        def pullback(by_means: Floats) -> Angles:
            by_sample = np.zeros(angles.by_sample.shape)
            return Angles(undo(by_means, self._slot_rows, by_sample[0]), by_sample)

        return means, pullback

    def differentiate_each(
        self, encoded: Floats, angles: Angles, processor: Processor
    ) -> tuple[Floats, SamplePullback]:
        means, undo = self._body.differentiate(_inputs(encoded, angles.by_sample[0]), angles.shared)

        def pullback(by_means: Floats) -> Floats:
            slopes = np.zeros((len(self._table.slots), len(encoded)))
            undo(by_means, self._rotation_rows, slopes)
            return np.ascontiguousarray(slopes.T)

        return means, pullback

    def bind(self, encoded: Floats, shared: Floats) -> tuple[Floats, Callable[[], None]]:
        """An array of means, and a call that fills it for the angles that `shared` then holds."""
        means, _, fill = self._body.bind(encoded, shared)
        return means, fill

    def _differentiate_by_matrix(self, encoded: Floats, angles: Angles) -> tuple[Floats, Pullback]:
        """The basis states go back through the body, in place of the many more samples."""
        final = encoded @ self._matrix(angles.shared.tobytes())

        def pullback(by_means: Floats) -> Angles:
            by_images = encoded.T @ (final * (by_means.T @ self._signs))
            _, undo = self._body.differentiate(np.eye(self._size), angles.shared, by_states=True)
            return Angles(undo(by_images, self._slot_rows, angles.by_sample[0]), angles.by_sample)

        return (self._signs @ final.T**2)[np.newaxis], pullback

    @cached_property
    def _signs(self) -> Floats:
        """Each string's value at each entry of a final state."""
        offsets = TILE * scattered(np.arange(self._body.entries))
        return np.where(np.bitwise_count(self._body.masks[:, np.newaxis] & offsets) & 1, -1.0, 1.0)

    def _new_matrix(self, angles: bytes) -> Floats:
        return self._body.states(np.eye(self._size), np.frombuffer(angles)[np.newaxis].copy())


class _Circuit:
    """`rotations` in the kernels' terms, which `tiles` explains, with the strings `masks`.

    The state has so many `bits` from the start, and its `given` entries come from the inputs.
    """

    def __init__(self, schedule: PassPlan, sources: Integers, masks: list[int], given: int) -> None:
        self.entries, passes, stages = schedule.entries, schedule.passes.copy(), schedule.stages
        self.masks = np.array([schedule.in_tile(mask) for mask in masks], np.int64)
        numbers = passes[:, SOURCES:FLIPS]
        self.undone = numbers[::-1].copy()
        """The rotations' numbers, by pass and slot, from the last pass to the first."""
        numbers[numbers >= 0] = sources[numbers[numbers >= 0]]
        self._forwards = passes, stages, self.masks, given, TILE * self.entries
        self._backwards = passes[::-1].copy(), stages[::-1].copy()
        self._room = len(passes) * RECORD + len(masks) * TILE
        self._stride = TILE * (self.entries + 1)

    def bind(
        self, inputs: Floats, shared: Floats, kept: int = 0
    ) -> tuple[Floats, Floats, Callable[[], None]]:
        """The means, the kernel's space for `kept` tiles and one more, and a call to fill them."""
        means = np.empty((len(shared), len(self.masks), len(inputs)))
        space = np.empty(self._room + (kept + 1) * self._stride + 2 * TILE)
        stride = kept and self._stride
        return means, space, partial(forward, inputs, shared, *self._forwards, stride, space, means)

    def run(self, inputs: Floats, shared: Floats, kept: int = 0) -> tuple[Floats, Floats]:
        means, space, fill = self.bind(inputs, shared, kept)
        fill()
        return means, space

    def differentiate(
        self, inputs: Floats, shared: Floats, by_states: bool = False
    ) -> tuple[Floats, Callable[[Floats, Integers, Floats], Floats]]:
        """The means, and a function that takes `backward`'s arguments and gives its sums.

        With `by_states`, that starts from derivatives by the final states and not by the means.
        """
        means, space = self.run(inputs, shared, -(-len(inputs) // TILE))

        def undo(by_means: Floats, rows: Integers, apart: Floats) -> Floats:
            masks = self.masks[:0] if by_states else self.masks
            summed, by_means = np.zeros(shared.shape), np.ascontiguousarray(by_means)
            circuit = *self._backwards, masks, TILE * self.entries, self._room
            backward(inputs, shared, *circuit, space, by_means, rows, summed, apart)
            return summed

        return means, undo

    def states(self, inputs: Floats, shared: Floats) -> Floats:
        """Each sample's final state."""
        count = -(-len(inputs) // TILE)
        _, space = self.run(inputs, shared, count)
        first = self._room + -space.ctypes.data // 8 % TILE
        tiles = space[first : first + count * self._stride].reshape(count, self.entries + 1, TILE)
        states = (tiles[:, scattered(np.arange(self.entries))] * np.sqrt(tiles[:, -1:])).swapaxes(
            1, 2
        )
        return states.reshape(-1, self.entries)[: len(inputs)]


def _inputs(encoded: Floats, uploads: Floats) -> Floats:
    """The kernels' rows, from the angles that the body has by slot and sample."""
    if not uploads.size:
        return encoded
    return np.ascontiguousarray(np.hstack([encoded, np.tan(uploads.T / 2)]))


def _fewest_for_matrix(program: Program, rotations: int) -> float:
    size = 1 << program.bits
    if program.uploads_again or size > min(rotations / _MATRIX_DEPTH, MAX_MATRIX_ENTRIES):
        return np.inf
    return max(_MATRIX_SAMPLES * size, _MATRIX_OVERHEAD / (size * rotations))
