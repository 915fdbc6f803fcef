"""Arrays of records that Python and compiled code share.

A record refers to another by its index, which can be checked against the array's bounds. A field
of type `Records` holds a whole array, so one pointer gives a function all that the kernel knows.
With NumPy's arrays, each call would pass seven words for each, and compile far more slowly.
"""

import ctypes
import operator
from collections import defaultdict
from functools import cache
from typing import Annotated, Any, Generic, Protocol, TypeVar, get_args, get_origin, get_type_hints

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

R = TypeVar("R", bound=ctypes.Structure)
R_co = TypeVar("R_co", covariant=True)


class Records(Protocol[R_co]):
    def __getitem__(self, index: int, /) -> R_co: ...


def record(kind: type[R]) -> type[R]:
    """Give a structure the fields that its annotations declare."""
    kind._fields_ = _c_fields(kind)
    return kind


def _c_fields(kind: type) -> list[tuple[str, Any]]:
    hints = get_type_hints(kind, include_extras=True)
    return [(name, _c_type(hint)) for name, hint in hints.items()]


def _c_type(hint: Any) -> Any:
    if get_origin(hint) is Records:
        return _span_of(*get_args(hint))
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
        self._kind, self._span, self._used = kind, span or _span_of(kind)(), 0
        self._returned: defaultdict[int, list[int]] = defaultdict(list)
        self._bytes = np.empty((0, ctypes.sizeof(kind)), np.uint8)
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
        array = larger.reshape(-1).view(_dtype(self._kind))
        self.array: Any = self.records if numba.config.DISABLE_JIT else array
        self.floats: NDArray[np.float64] = larger[:, : larger.shape[1] // 8 * 8].view(np.float64)
        """A column for each field, if all are floats."""
        self._span.address = larger.ctypes.data
        setattr(self._span, self._kind.__name__, count)


def _block_size(count: int) -> int:
    """A power of two, so that a block that comes back will fit another borrower."""
    return 1 << (count - 1).bit_length()


@cache
def _dtype(kind: type[ctypes.Structure]) -> np.dtype[Any]:
    return np.dtype((np.record, np.dtype(kind)))


@cache
def _blank(kind: type[ctypes.Structure]) -> NDArray[np.uint8]:
    indices = [field[0] for field in kind._fields_ if field[1] is ctypes.c_uint32]
    return np.frombuffer(kind(**dict.fromkeys(indices, NONE)), np.uint8)


@cache
def _span_of(kind: type[ctypes.Structure]) -> type[ctypes.Structure]:
    """Where an array is, and its length. That bears the records' name, to make the type unique."""

    class Span(ctypes.Structure):
        _fields_ = (("address", ctypes.c_uint64), (kind.__name__, ctypes.c_uint64))

        def __getitem__(self, index: int) -> ctypes.Structure:
            records: Any = (kind * getattr(self, kind.__name__)).from_address(self.address)
            found: ctypes.Structure = records[index]
            return found

    _ELEMENT_OF[numba.from_dtype(np.dtype(Span))] = numba.from_dtype(_dtype(kind))
    return Span


@type_callable(operator.getitem)  # type: ignore[untyped-decorator]
def _type_of_item(_: Any) -> Any:
    return lambda span, index: _ELEMENT_OF.get(span) if isinstance(index, types.Integer) else None


@lower_builtin(operator.getitem, types.Record, types.Integer)  # type: ignore[untyped-decorator]
def _item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """What `Span.__getitem__` does, for compiled code."""
    word, element = (context.get_value_type(each) for each in (types.int64, signature.return_type))
    span = builder.bitcast(values[0], word.as_pointer())
    index = context.cast(builder, values[1], signature.args[1], types.int64)
    if context.enable_boundscheck:
        length = builder.load(builder.gep(span, [word(1)]))
        with builder.if_then(builder.icmp_unsigned(">=", index, length), likely=False):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
    address = builder.load(span)
    # Only Python moves an array, so the compiler may keep its address in a register.
    address.set_metadata("invariant.load", builder.module.add_metadata([]))
    return builder.gep(builder.inttoptr(address, element), [index])
