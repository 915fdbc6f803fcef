"""Samples in a simulator's own form: kept while memory allows, and handed out in chunks."""

import weakref
from collections.abc import Iterable
from threading import RLock
from typing import NamedTuple

import numpy as np

from learning.arrays import Floats, Integers
from learning.data.rows import Rows
from learning.models.backends.interface import Simulator
from learning.models.interface import Processor
from learning.models.limits import CHUNK_BYTES


class SampleChunk(NamedTuple):
    """Some samples: their scaled features, their states after the prefix, and their labels."""

    inputs: Floats
    states: Floats
    labels: Integers

    def part(self, samples: slice) -> "SampleChunk":
        return SampleChunk(self.inputs[samples], self.states[samples], self.labels[samples])


class CacheBudget:
    """Memory of so many bytes, which a model's evaluators share."""

    def __init__(self, size: int) -> None:
        self._free = size
        self._lock = RLock()

    def array(self, rows: int, columns: int) -> Floats | None:
        """An empty array that counts for as long as it lives, or None if there is no room."""
        with self._lock:
            if 8 * rows * columns > self._free:
                return None
            array = np.empty((rows, columns))
            self._add(-array.nbytes)
        weakref.finalize(array, self._add, array.nbytes)
        return array

    def _add(self, size: int) -> None:
        with self._lock:
            self._free += size


class EncodedSamples:
    """`rows`, whose features are multiplied by any `scale`. What is kept changes no result."""

    def __init__(self, rows: Rows, scale: float | None, budget: CacheBudget) -> None:
        self.rows, self.indices, self._budget = rows, np.arange(len(rows)), budget
        self._inputs = rows.features if scale is None else scale * rows.features.astype(float)
        self._kept: dict[tuple[float, float], tuple[Floats, list[SampleChunk]]] = {}

    def chunks(
        self, simulator: Simulator, processor: Processor, indices: Integers | None
    ) -> Iterable[SampleChunk]:
        """All samples, or those at `indices`, as `simulator` encodes them for `processor`."""
        kept = self._keep(simulator, processor)
        if kept and indices is None:
            return kept[1]
        chosen = self.indices if indices is None else indices
        states = kept[0] if kept else None
        if 0 < len(chosen) * simulator.working_bytes <= CHUNK_BYTES:
            return [self._chunk(chosen, states, simulator, processor)]
        parts = chunk_slices(len(chosen), simulator)
        return (self._chunk(chosen[part], states, simulator, processor) for part in parts)

    def _chunk(
        self, chosen: Integers, kept: Floats | None, simulator: Simulator, processor: Processor
    ) -> SampleChunk:
        inputs = self._inputs.take(chosen, 0)
        states = simulator.encode(inputs, processor) if kept is None else kept.take(chosen, 0)
        return SampleChunk(inputs, states, self.rows.labels[chosen])

    def _keep(
        self, simulator: Simulator, processor: Processor
    ) -> tuple[Floats, list[SampleChunk]] | None:
        errors = processor.one_qubit_error, processor.two_qubit_error
        if kept := self._kept.get(errors):
            return kept
        if processor.has_gate_errors:
            # Errors drift, so states under earlier ones are of no more use.
            self._kept = {key: kept for key, kept in self._kept.copy().items() if not any(key)}
        states = self._budget.array(len(self.rows), simulator.encoded_bytes // 8)
        if states is None:
            return None
        whole = SampleChunk(self._inputs, states, self.rows.labels)
        chunks = [whole.part(samples) for samples in chunk_slices(len(states), simulator)]
        for chunk in chunks:
            chunk.states[:] = simulator.encode(chunk.inputs, processor)
        self._kept[errors] = states, chunks
        return states, chunks


def chunk_slices(count: int, simulator: Simulator) -> list[slice]:
    size = max(1, CHUNK_BYTES // simulator.working_bytes)
    return [slice(start, start + size) for start in range(0, count, size)]
