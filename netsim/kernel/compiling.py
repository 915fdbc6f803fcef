"""The kernel's decorators: `entry` for what Python calls, and `inner` for the rest."""

from pathlib import Path
from typing import Any

from numba import types
from numba.extending import lower_builtin, type_callable

from netsim import blueprint, ghz, physics, protocols
from qfedsim_jit import Compiler, Function

_OUTSIDE = [Path(str(module.__file__)) for module in (blueprint, ghz, physics, protocols)]
SOURCES = [
    *_OUTSIDE,
    *(file for file in Path(__file__).parent.glob("*.py") if file.stem != "handles"),
]
_compiler = Compiler(SOURCES)
entry = _compiler.entry


def inner(function: Function) -> Function:
    """Let compiled code call the function, which is copied into each caller."""
    return _compiler.inner(function, forceinline=True)


def keep_one_copy() -> None:
    """Begins an `inner` function that is large or rarely runs: callers call it instead.

    A second decorator would not do: numba compiles a function anew for callers of other options.
    """


@type_callable(keep_one_copy)  # type: ignore[untyped-decorator]
def _takes_and_gives_nothing(_: Any) -> Any:
    return lambda: types.none


@lower_builtin(keep_one_copy)  # type: ignore[untyped-decorator]
def _forbid_copies(context: Any, builder: Any, *_: Any) -> Any:
    builder.function.attributes.discard("alwaysinline")
    builder.function.attributes.add("noinline")
    return context.get_dummy_value()


inner(ghz.fidelity_terms)
inner(ghz.fused)
inner(physics.decay)
inner(physics.fidelity)
inner(physics.purify)
inner(physics.rarest_error_as_z)
inner(physics.swap)
inner(physics.to_paulis)
inner(physics.twirl)
