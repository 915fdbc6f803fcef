"""Arrays of records that Python and compiled code share.

A record refers to another by its index, which can be checked against the array's bounds. A field
of type `Records` holds a whole array, so one pointer gives a function all that the kernel knows.
With NumPy's arrays, each call would pass seven words for each, and compile far more slowly.
"""

import ctypes
import operator
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import (
    Annotated,
    Any,
    Generic,
    Protocol,
    TypeVar,
    get_args,
    get_origin,
    get_type_hints,
    overload,
)

import numba
import numpy as np
from numba import types
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

Index = Annotated[int, "the position of a record in its array"]
Word = Annotated[int, "64 bits without a sign"]
NONE = 2**32 - 1
"""The index of no record. It is beyond the bounds of every array."""

_C_TYPES: dict[object, Any] = {
    float: ctypes.c_double,
    int: ctypes.c_int64,
    bool: ctypes.c_bool,
    Word: ctypes.c_uint64,
    Index: ctypes.c_uint32,
}
_ELEMENT_OF: dict[Any, Any] = {}
"""For numba's type of each `Records` field, that of its records."""

R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)


class Records(Protocol[R_co]):
    """An array of records, or of numbers. Of numbers, a slice is an array of NumPy's."""

    @overload
    def __getitem__(self, index: int, /) -> R_co: ...
    @overload
    def __getitem__(self, index: slice, /) -> Sequence[R_co]: ...
    def __len__(self) -> int: ...


def record(kind: type[R]) -> type[R]:
    """Give a structure the fields that its annotations declare."""
    kind._fields_ = _c_fields(kind)  # type: ignore[attr-defined]
    return kind


def _c_fields(kind: type) -> list[tuple[str, Any]]:
    hints = get_type_hints(kind, include_extras=True)
    return [(name, _c_type(hint)) for name, hint in hints.items()]


def _c_type(hint: Any) -> Any:
    if get_origin(hint) is Records:
        return _span_of(_c_type(*get_args(hint)))
    if hasattr(hint, "_fields"):  # Python can set such a field to its named tuple.
        return type(hint.__name__, (ctypes.Structure,), {"_fields_": _c_fields(hint)})
    return _C_TYPES.get(hint, hint)


def index_constants(count: int) -> list[int]:
    """0, 1, … for indexing `Records`. numba would take a literal for the place of a field."""
    return [*np.arange(count)]


class RecordPool(Generic[R]):
    """A growing array, of which blocks are lent out. Growth moves it, so keep only indices.

    Python reads it through `records`, and compiled code through the `Records` field `span`.
    """

    def __init__(self, kind: type[R], span: Any = None) -> None:
        self._kind, self._used = _c_type(kind), 0
        self._span = _span_of(self._kind)() if span is None else span
        self._returned: defaultdict[int, list[int]] = defaultdict(list)
        self._bytes = np.empty((0, ctypes.sizeof(self._kind)), np.uint8)
        self._grow(8)

    def lend(self, count: int) -> range:
        """So many records in a row, whose indices are NONE and whose numbers are zero."""
        size = _block_size(count)
        if self._returned[size]:
            start = self._returned[size].pop()
        else:
            start, self._used = self._used, self._used + size
            self.reserve(self._used)
        self._bytes[start : start + count] = _blank(self._kind)
        return range(start, start + count)

    def take_back(self, block: range) -> None:
        self._returned[_block_size(len(block))].append(block.start)

    def reserve(self, count: int) -> None:
        if count > len(self._bytes):
            self._grow(_block_size(count))

    def _grow(self, count: int) -> None:
        larger = np.zeros((count, self._bytes.shape[1]), np.uint8)
        larger[: len(self._bytes)] = self._bytes
        self._bytes = larger
        self.records: Records[R] = (self._kind * count).from_buffer(larger)
        self.floats: NDArray[np.float64] = larger[:, : larger.shape[1] // 8 * 8].view(np.float64)
        """A column for each field, if all are floats."""
        self._span.point_to(larger)


def as_array(record: ctypes.Structure) -> Any:
    """One that has this very record as its only item."""
    return [record] if numba.config.DISABLE_JIT else np.frombuffer(record, _dtype(type(record)))


def _block_size(count: int) -> int:
    """A power of two, so that a block that comes back will fit another borrower."""
    return 1 << (count - 1).bit_length()


@cache
def _dtype(kind: Any) -> np.dtype[Any]:
    plain = np.dtype(kind)
    return np.dtype((np.record, plain)) if plain.names else plain


def numba_type(kind: type) -> Any:
    return numba.from_dtype(_dtype(kind))


@cache
def _blank(kind: Any) -> NDArray[np.uint8]:
    indices = [name for name, each in getattr(kind, "_fields_", ()) if each is ctypes.c_uint32]
    return np.frombuffer(kind(**dict.fromkeys(indices, NONE)), np.uint8)


@cache
def _span_of(kind: Any) -> type[ctypes.Structure]:
    """Where an array is, and its length. That bears the records' name, to make the type unique."""

    class Span(ctypes.Structure):
        _fields_ = (("address", ctypes.c_uint64), (kind.__name__, ctypes.c_uint64))

        def point_to(self, array: NDArray[Any]) -> None:
            """The caller keeps the array alive."""
            self.address = array.ctypes.data
            setattr(self, kind.__name__, len(array))

        def __len__(self) -> int:
            return int(getattr(self, kind.__name__))

        @property
        def items(self) -> Any:
            return (kind * len(self)).from_address(self.address)

        def __getitem__(self, index: int) -> Any:
            return self.items[index]

    _ELEMENT_OF[numba.from_dtype(np.dtype(Span))] = numba_type(kind)
    return Span


@type_callable(len)  # type: ignore[untyped-decorator]
def _type_of_length(_: Any) -> Any:
    return lambda span: types.int64 if span in _ELEMENT_OF else None


@type_callable(operator.getitem)  # type: ignore[untyped-decorator]
def _type_of_item(_: Any) -> Any:
    def typer(span: Any, index: Any) -> Any:
        element = _ELEMENT_OF.get(span)
        if element and isinstance(index, types.SliceType):
            # A policy is given slices of the kernel's whole numbers, and must not change them.
            return types.Array(element, 1, "C", readonly=element == types.int64)
        return element if isinstance(index, types.Integer) else None

    return typer


@lower_builtin(len, types.Record)  # type: ignore[untyped-decorator]
def _length(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return _word_of_span(context, builder, values[0], 1)


@lower_builtin(operator.getitem, types.Record, types.Integer)  # type: ignore[untyped-decorator]
def _item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """What `Span.__getitem__` does, for compiled code."""
    index = context.cast(builder, values[1], signature.args[1], types.int64)
    if context.enable_boundscheck:
        length = _word_of_span(context, builder, values[0], 1)
        with builder.if_then(builder.icmp_unsigned(">=", index, length), likely=False):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
    pointer = context.get_data_type(signature.return_type).as_pointer()
    first = builder.inttoptr(_word_of_span(context, builder, values[0], 0), pointer)
    item = builder.gep(first, [index])
    return item if isinstance(signature.return_type, types.Record) else builder.load(item)


@lower_builtin(operator.getitem, types.Record, types.SliceType)  # type: ignore[untyped-decorator]
def _slice(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address, length = (_word_of_span(context, builder, values[0], place) for place in (0, 1))
    kind = signature.return_type
    first = builder.inttoptr(address, context.get_data_type(kind.dtype).as_pointer())
    return context.compile_internal(
        builder,
        lambda first, length, index: numba.carray(first, length)[index],
        kind(types.CPointer(kind.dtype), types.int64, signature.args[1]),
        [first, length, values[1]],
    )


def _word_of_span(context: Any, builder: Any, span: Any, place: int) -> Any:
    word = context.get_value_type(types.int64)
    value = builder.load(builder.gep(builder.bitcast(span, word.as_pointer()), [word(place)]))
    # Only Python moves an array, so the compiler may keep its address in a register.
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value
