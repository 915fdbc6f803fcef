"""Ends a policy that never returns, by counting the iterations of its loops, and its calls.

`metered` puts a call of `spend` at the start of a function and before each of its backward jumps.
It changes the bytecode, which Python runs and numba compiles, so both count alike.
"""

import gc
import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from bytecode import Bytecode, Instr, Label
from numba import types
from numba.extending import intrinsic, overload

from netsim.policies.pointers import INLINED
from netsim.policies.settings import EndlessError

_MOST_STACK_BYTES = 2**19
"""Compiled code has no limit of recursion, and would overflow the stack."""
_left = sys.maxsize
_compiled_budget = np.zeros(2, np.int64)
"""What is left, and the lowest address that the stack may reach."""


def refill(iterations: int) -> None:
    global _left
    _left = iterations


def spend() -> None:
    """Once it has raised, it does so every time, so catching the error prolongs no loop."""
    global _left
    _left -= 1
    if _left < 0:
        raise EndlessError


@overload(refill, strict=False, jit_options=INLINED)  # type: ignore[untyped-decorator]
def _compiled_refill(iterations: Any) -> Any:
    def refill(iterations: int) -> None:
        budget = _budget()
        budget[0], budget[1] = iterations, _stack_address() - _MOST_STACK_BYTES

    return refill


@overload(spend, strict=False, jit_options=INLINED)  # type: ignore[untyped-decorator]
def _compiled_spend() -> Any:
    def spend() -> None:
        budget = _budget()
        budget[0] -= 1
        if budget[0] < 0:
            raise EndlessError
        if _stack_address() < budget[1]:
            raise RecursionError("maximum recursion depth exceeded")

    return spend


@intrinsic  # type: ignore[untyped-decorator]
def _budget(_: Any) -> Any:
    """numba would freeze a global array, so this points to it."""

    def generate(context: Any, builder: Any, signature: Any, _values: Any) -> Any:
        address = context.get_constant(types.int64, _compiled_budget.ctypes.data)
        return builder.inttoptr(address, context.get_value_type(signature.return_type))

    return types.CPointer(types.int64)(), generate


@intrinsic  # type: ignore[untyped-decorator]
def _stack_address(_: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, _values: Any) -> Any:
        word = context.get_value_type(types.int64)
        with builder.goto_entry_block():
            local = builder.alloca(word)
        return builder.ptrtoint(local, word)

    return types.int64(), generate


def metered(code: CodeType) -> CodeType:
    """The same code, with the functions defined inside it, but it spends as it runs."""
    program, labels = Bytecode.from_code(code), set()
    before = [*program]
    program.clear()
    for each in before:
        if isinstance(each, Label):
            labels.add(each)
        elif isinstance(each, Instr) and isinstance(each.arg, CodeType):
            each.arg = metered(each.arg)
        elif isinstance(each, Instr) and each.has_jump() and each.arg in labels:
            program.extend(_spending(each))
        program.append(each)
        if isinstance(each, Instr) and (each.name, each.arg) == ("RESUME", 0):
            program.extend(_spending(each))
    return program.to_code()


def _spending(beside: Instr) -> Iterator[Instr]:
    """The instructions of a call differ between Python's versions, so Python writes them."""
    statement: Any = Bytecode.from_code(compile("spend()", "", "exec"))
    for each in statement[1:]:
        instruction = Instr("LOAD_CONST", spend) if each.name == "LOAD_NAME" else each
        instruction.location = beside.location
        yield instruction
        if each.name == "POP_TOP":
            return


def names_in(code: CodeType) -> set[str]:
    """The globals and attributes that it reads."""
    inner = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def metered_codes(rule: object) -> dict[FunctionType, CodeType]:
    """For all the user's own functions and methods that a plain policy can reach."""
    home = package_of(getattr(rule, "func", rule))
    found, seen, ahead = {}, set(), [rule]
    while ahead:
        value = ahead.pop()
        if id(value) in seen or not gc.is_tracked(value) or _is_of_a_library(value, home):
            continue
        seen.add(id(value))
        if inspect.isfunction(value):
            found[value] = metered(value.__code__)
            ahead += map(value.__globals__.get, names_in(value.__code__))
            ahead += value.__closure__, value.__defaults__, value.__kwdefaults__
        else:
            ahead += gc.get_referents(value)
    return found


def package_of(value: object) -> str:
    module = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
    return str(module).partition(".")[0]


def _is_of_a_library(value: object, home: str) -> bool:
    """The standard library's objects, such as lists, are not: they can hold the user's."""
    is_code = issubclass(type(value), (FunctionType, ModuleType, type))
    package = package_of(value if is_code else type(value))
    if package in sys.stdlib_module_names:
        return is_code
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return package == "netsim" or (package != home and "-packages" in file)


@contextmanager
def running(codes: dict[FunctionType, CodeType]) -> Iterator[None]:
    """Meanwhile, the functions have these codes. One that another run has metered is left alone."""
    originals = {each: each.__code__ for each in codes if spend not in each.__code__.co_consts}
    try:
        for function in originals:
            function.__code__ = codes[function]
        yield
    finally:
        for function, code in originals.items():
            function.__code__ = code
        refill(sys.maxsize)
