"""How a policy and the kernel reach each other without being compiled together.

The kernel takes many seconds to compile and a policy about one, so a policy calls the kernel's
machine code through a pointer. What they work on is behind a pointer too: passing some twenty
arrays to each call would take longer than most calls do. To numba, an object of a `pinnable` class
is only the address of a table, which has a row for each of its fields.
"""

from collections.abc import Callable, Sequence, Sized
from functools import cache, partial, wraps
from types import FunctionType
from typing import Any, TypeVar, cast, get_args, get_type_hints

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr,
    models,
    overload,
    overload_attribute,
    overload_method,
    register_model,
)
from numba.np.numpy_support import as_dtype

from netsim.arrays import Floats
from netsim.policies.compiling import entry

T = TypeVar("T")
Command = Callable[[int], int]
"""An `entry` that takes an address."""
INLINED = {"forceinline": True, "boundscheck": False, "no_cfunc_wrapper": True}
_COMMAND = types.FunctionType(types.int64(types.int64))
_WORD, _ROW_WORDS = ir.IntType(64), 4
_NUMBA_TYPES: dict[object, Any] = {
    int: types.int64,
    Command: _COMMAND,
    Floats: types.float64[::1],
    Sequence[int]: types.Array(types.int64, 1, "C", readonly=True),
}


class Pin:
    """Keeps an object where compiled code finds it. A pinnable field is given as an address."""

    def __init__(self, value: Any) -> None:
        self.value, self._names = value, [*type(value).__annotations__]
        self._table = np.zeros((len(self._names), _ROW_WORDS), np.int64)
        # Without numba, an object stands for its address.
        self.address: Any = value if numba.config.DISABLE_JIT else self._table.ctypes.data
        self.update(*self._names)

    def update(self, *names: str) -> None:
        """These fields of the object have been replaced."""
        for name in () if numba.config.DISABLE_JIT else names:
            row, part = self._table[self._names.index(name)], getattr(self.value, name)
            if isinstance(part, int):
                row[0] = part
            elif callable(part):
                _command_writer()(row.ctypes.data, part)
            else:
                row[0] = np.frombuffer(part, np.uint8).ctypes.data
                row[1] = len(part) if isinstance(part, Sized) else 1


def finder(kind: type[T]) -> Callable[[Any], T]:
    """Gives the function from a `Pin`'s address to its object, of this `pinnable` class."""

    def find(address: Any) -> T:
        return cast(T, address)

    numba_type = _NUMBA_TYPES[kind]
    overload(find, jit_options=INLINED, strict=False)(
        lambda address: lambda address: _retyped(address, numba_type)
    )
    return find


def pinnable(kind: type[T]) -> type[T]:
    """Let compiled code read the fields of this class, and call its methods and properties."""
    family = type(f"Pinned{kind.__name__}", (types.Type,), {})
    _NUMBA_TYPES[kind] = family(family.__name__)
    register_model(family)(_as_address)
    fields = {name: _numba_type(hint) for name, hint in get_type_hints(kind).items()}
    typing = {"key": family, "generic_resolve": lambda _self, _table, name: fields.get(name)}
    infer_getattr(type("Fields", (AttributeTemplate,), typing))
    for row, (name, field) in enumerate(fields.items()):
        lower_getattr(family, name)(partial(_read_row, row, field))
    for name, member in vars(kind).items():
        if isinstance(member, property):
            _register(overload_attribute, family, name, member.fget)
        elif isinstance(member, FunctionType) and not name.startswith("__"):
            _register(overload_method, family, name, member)
    return kind


def _as_address(manager: Any, numba_type: Any) -> Any:
    return models.PrimitiveModel(manager, numba_type, _WORD)


def _register(register: Any, family: type, name: str, function: Any) -> None:
    typer = wraps(function)(lambda *_, **__: function)
    register(family, name, strict=False, jit_options=INLINED)(typer)


def _numba_type(hint: Any) -> Any:
    if hint in _NUMBA_TYPES:
        return _NUMBA_TYPES[hint]
    if get_args(hint):  # An array of records.
        return _numba_type(*get_args(hint))[::1]
    return numba.from_dtype(np.dtype((np.record, np.dtype(hint))))


def _read_row(row: int, field: Any, context: Any, builder: Any, _family: Any, table: Any) -> Any:
    def read(word: int, value_type: Any) -> Any:
        address = builder.add(table, _WORD(8 * (row * _ROW_WORDS + word)))
        value = builder.load(builder.inttoptr(address, value_type.as_pointer()))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if not isinstance(field, types.Array):
        return read(0, context.get_value_type(field))
    # The `Pin` keeps the array alive. Left without an owner, it needs no counting of references.
    room = cgutils.alloca_once_value(builder, context.get_value_type(field)(None))
    array = cgutils.create_struct_proxy(field)(context, builder, ref=room)
    array.data, array.nitems = read(0, array.data.type), read(1, _WORD)
    array.itemsize = _WORD(as_dtype(field.dtype).itemsize)
    array.shape = cgutils.pack_array(builder, [array.nitems])
    array.strides = cgutils.pack_array(builder, [array.itemsize])
    return builder.load(room)


@intrinsic  # type: ignore[untyped-decorator]
def _store(_: Any, address: Any, value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> None:
        builder.store(values[1], builder.inttoptr(values[0], values[1].type.as_pointer()))

    return types.void(types.int64, value), generate


@intrinsic  # type: ignore[untyped-decorator]
def _retyped(_: Any, value: Any, kind: Any) -> Any:
    return kind.instance_type(value, kind), lambda _context, _builder, _signature, values: values[0]


@cache
def _command_writer() -> Any:
    """With its signature fixed, it takes an entry as a pointer to a function."""
    writer: Any = entry(_write_command)
    writer.compile((types.int64, _COMMAND))
    writer.disable_compile()
    return writer


def _write_command(address: int, command: Command) -> None:
    _store(address, command)
