"""A run's rows as Arrow batches.

The arrays are put together from buffers because `pyarrow.array` imports pandas, which would add a
quarter of a second to the start of every run and of every worker.
"""

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from analysis.runs.tables import ALL_TABLES

_TYPES = {
    "int": pa.int64(),
    "float": pa.float64(),
    "text": pa.string(),
    "bool": pa.bool_(),
    "floats": pa.list_(pa.float64()),
    "bytes": pa.binary(),
}
_WORTH_AN_IMPORT = 50_000
"""From so many texts on, `pyarrow.array` saves more time than loading pandas takes."""


@functools.cache
def arrow_schema(table: str) -> pa.Schema:
    return pa.schema({name: _TYPES[column.type] for name, column in ALL_TABLES[table].items()})


def arrow_batch(table: str, columns: Mapping[str, Any], length: int) -> pa.RecordBatch:
    """Rows of one of a run's tables. Absent columns, None and NaN become null."""
    kinds = {name: column.type for name, column in ALL_TABLES[table].items()}
    # An array costs more than its values, so the many columns of floats are slices of one.
    floats = [name for name in columns if kinds[name] == "float"]
    joined = _array(np.array([columns[name] for name in floats], np.float64).ravel(), "float")
    given = {name: joined.slice(place * length, length) for place, name in enumerate(floats)}
    given |= {name: _array(columns[name], kinds[name]) for name in columns.keys() - floats}
    arrays = [
        given[name] if name in given else pa.nulls(length, _TYPES[kind])
        for name, kind in kinds.items()
    ]
    return pa.RecordBatch.from_arrays(arrays, schema=arrow_schema(table))


def stored_names(table: str, stored: Collection[str]) -> dict[str, str]:
    """For each of today's columns that a stored table has, its name there."""
    return {
        name: found
        for name, column in ALL_TABLES[table].items()
        if (found := name if name in stored else column.formerly) and found in stored
    }


def conformed(table: str, batch: pa.RecordBatch, wanted: Sequence[str]) -> pa.RecordBatch:
    """Stored rows in today's columns. Those that are newer than the folder are null."""
    names = stored_names(table, batch.schema.names)
    schema = pa.schema([arrow_schema(table).field(name) for name in wanted])
    arrays = [
        batch[names[field.name]] if field.name in names else pa.nulls(len(batch), field.type)
        for field in schema
    ]
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


def _array(values: Any, kind: str) -> pa.Array:
    if kind == "float":
        numbers = np.ascontiguousarray(values, dtype=np.float64)
        return _from_buffers(kind, numbers == numbers, [numbers])
    if isinstance(values, np.ndarray) and kind == "int" and values.dtype.kind in "iub":
        return _from_buffers(kind, np.ones(len(values), bool), [values.astype(np.int64)])
    if isinstance(values, np.ndarray) and kind == "floats" and values.ndim == 2:
        offsets = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
        numbers = values.astype(np.float64).ravel()
        return _from_buffers(kind, [True] * len(values), [offsets], [_array(numbers, "float")])
    values = values.tolist() if isinstance(values, np.ndarray) else values
    if kind == "text" and len(values) >= _WORTH_AN_IMPORT:
        return pa.array(values, _TYPES[kind])
    valid = [value is not None for value in values]
    if kind == "int":
        return _from_buffers(kind, valid, [np.array([each or 0 for each in values], np.int64)])
    if kind == "bool":
        return _from_buffers(kind, valid, [_bits(np.array(values, dtype=bool))])
    items = [b"" if each is None else each.encode() if kind == "text" else each for each in values]
    offsets = np.array([0, *map(len, items)]).cumsum(dtype=np.int32)
    if kind == "floats":
        numbers = np.concatenate([[], *(each for each in items if len(each))])
        return _from_buffers(kind, valid, [offsets], [_array(numbers, "float")])
    return _from_buffers(kind, valid, [offsets, b"".join(items)])


def _bits(flags: Any) -> object:
    return np.packbits(flags, bitorder="little")


def _from_buffers(
    kind: str, valid: Any, data: list[object], children: list[pa.Array] | None = None
) -> pa.Array:
    buffers = [pa.py_buffer(each) for each in (_bits(valid), *data)]
    return pa.Array.from_buffers(_TYPES[kind], len(valid), buffers, children=children)
