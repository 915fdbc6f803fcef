"""The back ends' decorators: `kernel` for what Python calls, and `inner` for the rest."""

from pathlib import Path
from typing import cast

import numba

from qfedsim_jit import Compiler, Function

_FOLDER = Path(__file__).parent
_compiler = Compiler([*_FOLDER.glob("*.py"), _FOLDER.parent / "program.py"])


def inner(function: Function) -> Function:
    return _compiler.inner(function)


def kernel(function: Function) -> Function:
    """It runs without the GIL, so that clients can train in threads."""
    return _compiler.entry(function, nogil=True)


def inline(function: Function) -> Function:
    """Its body is pasted into the kernel that calls it, and so is compiled once and not twice."""
    return cast(Function, numba.njit(inline="always")(function))
