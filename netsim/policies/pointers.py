"""How a policy and the kernel reach each other without being compiled together.

The kernel takes many seconds to compile and a policy about one, so a policy calls the kernel's
machine code through a pointer. All that they work on is in one record, whose address they share.
"""

import ctypes
from collections.abc import Callable
from functools import cache, wraps
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.extending import (
    intrinsic,
    models,
    overload,
    overload_attribute,
    overload_method,
    register_model,
)

from netsim.kernel.records import numba_type
from netsim.policies.compiling import entry

T = TypeVar("T")
INLINED = {"forceinline": True, "boundscheck": False, "no_cfunc_wrapper": True}
_COMMAND = types.FunctionType(types.int64(types.int64))


class EntryPointer(ctypes.Structure):
    """Room for numba's pointer to an `entry` that takes an address."""

    _fields_ = (("words", ctypes.c_uint64 * 4),)

    def point_to(self, function: Callable[[int], int]) -> None:
        if not numba.config.DISABLE_JIT:
            _command_writer()(ctypes.addressof(self), function)


def call(command: Any, address: Any) -> int:
    """Compiled code is given an `EntryPointer`, and plain Python the function itself."""
    return cast(int, command(address))


@overload(call, jit_options=INLINED, strict=False)  # type: ignore[untyped-decorator]
def _compiled_call(command: Any, address: Any) -> Any:
    return lambda command, address: _load(command, _COMMAND)(address)


def address_of(record: ctypes.Structure) -> Any:
    """Without numba, a record stands for its address."""
    return record if numba.config.DISABLE_JIT else ctypes.addressof(record)


def record_finder(kind: type[T]) -> Callable[[Any], T]:
    """Gives the function from an address to the record of this `kind` that lies there."""
    return _finder(numba_type(kind))


def wrapper_finder(kind: type[T], field: str, record: type) -> Callable[[Any], T]:
    """The same for a class whose one `field` is a `record`. Compiled code can use its methods."""
    family = type(kind.__name__, (types.Type,), {"bitwidth": 64})
    register_model(family)(models.IntegerModel)
    inner = numba_type(record)
    members = {**vars(kind), field: property(lambda self: _retyped(self, inner))}
    for name, member in members.items():
        if isinstance(member, property):
            _register(overload_attribute, family, name, member.fget)
        elif isinstance(member, FunctionType) and not name.startswith("__"):
            _register(overload_method, family, name, member)
    return _finder(family(kind.__name__))


def _finder(found: Any) -> Callable[[Any], Any]:
    def find(address: Any) -> Any:
        return address

    overload(find, jit_options=INLINED, strict=False)(
        lambda address: lambda address: _retyped(address, found)
    )
    return find


def _register(register: Any, family: type, name: str, function: Any) -> None:
    typer = wraps(function)(lambda *_, **__: function)
    register(family, name, strict=False, jit_options=INLINED)(typer)


@intrinsic  # type: ignore[untyped-decorator]
def _retyped(_: Any, address: Any, kind: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not isinstance(signature.return_type, types.Record):
            return values[0]
        return builder.inttoptr(values[0], context.get_value_type(signature.return_type))

    return kind.instance_type(address, kind), generate


@intrinsic  # type: ignore[untyped-decorator]
def _load(_: Any, record: Any, kind: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(builder.bitcast(values[0], pointer))

    return kind.instance_type(record, kind), generate


@intrinsic  # type: ignore[untyped-decorator]
def _store(_: Any, address: Any, value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> None:
        builder.store(values[1], builder.inttoptr(values[0], values[1].type.as_pointer()))

    return types.void(types.int64, value), generate


@cache
def _command_writer() -> Any:
    """With its signature fixed, it takes an entry as a pointer to a function."""
    writer: Any = entry(_write_command)
    writer.compile((types.int64, _COMMAND))
    writer.disable_compile()
    return writer


def _write_command(address: int, command: Callable[[int], int]) -> None:
    _store(address, command)
