"""The loop that calls a policy at each decision, as plain Python or compiled around the policy."""

import dis
import inspect
import re
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numba
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from netsim.policies import built_in
from netsim.policies.budget import (
    metered,
    metered_codes,
    names_in,
    package_of,
    refill,
    running,
    spend,
)
from netsim.policies.compiling import rules
from netsim.policies.pointers import INLINED
from netsim.policies.settings import Policy, PolicyError, PolicyRule
from netsim.policies.view import view_at

Driver = Callable[[Any], None]
"""Runs until the kernel stops. It takes a `View` or, if compiled, the address of one."""
_HERE = Path(__file__).resolve().parent
_IDLE_HANDLER = b"\x80\x00\x00\x00"
"""A table with one handler, for no instruction. numba expects one in a generator."""
_KNOWN_TO_NUMBA = {"numba", "numpy", *sys.stdlib_module_names}
_own_drivers: WeakKeyDictionary[Policy, Driver] = WeakKeyDictionary()
"""Each `Policy` is compiled anew, since numba freezes the globals that a function reads."""


def is_compiled(policy: Policy) -> bool:
    return policy.compiled and not numba.config.DISABLE_JIT


def driver_of(policy: Policy) -> Driver:
    if isinstance(policy.rule, str):
        return _built_in_driver(policy.rule, is_compiled(policy))
    if not is_compiled(policy):
        rule = getattr(policy.rule, "py_func", policy.rule)
        return running(metered_codes(rule))(_metered_driver(rule, (), policy.max_iterations))
    if policy not in _own_drivers:
        _own_drivers[policy] = _compiled_driver(policy, policy.rule)
    return _own_drivers[policy]


@cache
def _built_in_driver(name: str, compiled: bool) -> Driver:
    rule = getattr(built_in, name)

    def drive(address: Any) -> None:
        view = view_at(address)
        while view._next_decision():
            rule(view)

    drive.__qualname__ = name
    return rules.entry(drive) if compiled else drive


def _metered_driver(rule: Callable[..., object], options: tuple[object, ...], most: int) -> Driver:
    def drive(address: Any) -> None:
        view = view_at(address)
        while view._next_decision():
            refill(most + 1)
            rule(view, *options)
            spend()  # In case the policy has caught the error.

    return drive


def _compiled_driver(policy: Policy, rule: PolicyRule) -> Driver:
    try:
        function, options = _without_keywords(rule)
        compiled, options = _with_helpers((function, options), set(), {})
        drive = _metered_driver(compiled, options, policy.max_iterations)
        driver: Driver = numba.njit("void(int64)", no_cfunc_wrapper=True)(drive)
    except (NumbaError, UnsupportedBytecodeError, TypeError) as error:
        raise PolicyError(
            f"numba cannot compile the policy {policy.name}. `compiled: false` runs it as plain "
            f"Python. numba says: {_gist(error)}"
        ) from error
    return driver


def _with_helpers(value: Any, names: set[str], done: dict[FunctionType, Any]) -> Any:
    """A function becomes a compiled copy, with a budget and checked indices, as do all it calls.

    Of a module, that goes for the attributes among `names`.
    """
    function = getattr(value, "py_func", value) if callable(value) else value
    if type(value) is tuple:
        return tuple(_with_helpers(each, names, done) for each in value)
    if (
        not isinstance(function, FunctionType | ModuleType)
        or package_of(function) in _KNOWN_TO_NUMBA
    ):
        return value
    if isinstance(function, ModuleType):
        module = ModuleType(function.__name__)
        for name in names & vars(function).keys():
            setattr(module, name, _with_helpers(vars(function)[name], names - {name}, done))
        return module
    if function not in done:
        code, scope = _without_handlers(metered(function.__code__)), dict(function.__globals__)
        cells, names = tuple(CellType() for _ in code.co_freevars), names_in(code)
        copy = FunctionType(code, scope, None, function.__defaults__, cells)
        options = INLINED | {"boundscheck": True, "no_cpython_wrapper": True}
        done[function] = numba.njit(**options)(copy)
        for name in scope.keys() & names:
            scope[name] = _with_helpers(scope[name], names, done)
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = _with_helpers(original.cell_contents, names, done)
    return done[function]


def _without_handlers(code: CodeType) -> CodeType:
    """numba can lose any error that follows a `try`, or the hidden one of a comprehension."""
    if any(each.opname == "PUSH_EXC_INFO" for each in dis.get_instructions(code)):
        raise TypeError(f"it would lose errors after the `try` or `with` in {code.co_name}")
    constants = [_without_handlers(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return code.replace(co_consts=tuple(constants), co_exceptiontable=_IDLE_HANDLER)


def _without_keywords(rule: PolicyRule) -> tuple[Any, tuple[object, ...]]:
    """A plug-in's options come as the keywords of a `partial`, which numba cannot call."""
    keywords = rule.keywords if isinstance(rule, partial) and not rule.args else {}
    function = rule.func if isinstance(rule, partial) and not rule.args else rule
    function = getattr(function, "py_func", function)
    if not inspect.isfunction(function):
        raise TypeError("only a plain function can be compiled")
    bound = inspect.signature(function).bind(None, **keywords)
    bound.apply_defaults()
    options = [*bound.arguments.values()][1:]
    return function, tuple(tuple(each) if isinstance(each, list) else each for each in options)


def _gist(error: Exception) -> str:
    """numba's complaint and its place in the policy, without the account of numba's own passes."""
    text = str(error)
    if "unknown operation" in text:
        return "it cannot follow an expression, such as one with :="
    said = re.search(r"^(?!Failed in|- Resolution)\S.*", text, re.MULTILINE)
    places = re.findall(r'^File "(.*)", (line \d+)', text, re.MULTILINE)
    places = [each for each in places if Path(each[0]).resolve().parent != _HERE]
    where = f" ({', '.join(places[0])})" if places else ""
    return (said[0] if said else text).removesuffix(" found for signature:")[:200] + where
