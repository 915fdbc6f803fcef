"""How `netsim` and `learning`, which never import each other, compile functions with numba."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., object])

_LONGEST_WAIT_S = 60


class Compiler:
    """For functions that call only what is in the files `sources`, with numba's `options`."""

    def __init__(self, sources: Iterable[Path], **options: object) -> None:
        self._options = {"error_model": "numpy", "no_cfunc_wrapper": True, **options}
        # numba's cache watches only a function's own file, and ignores whether bounds are checked.
        text = b"".join(file.read_bytes() for file in [Path(__file__), *sorted(sources)])
        mode = "checked" if numba.config.BOUNDSCHECK else "unchecked"
        self._version = f"{hashlib.sha256(text).hexdigest()[:12]}_{mode}"

    def inner(self, function: Function, **options: object) -> Function:
        """Let compiled code call the function, which stays plain Python for other callers."""
        register_jitable(**self._options, **options)(function)
        return function

    def entry(self, function: Function, **options: object) -> Function:
        """Compile a function when Python first calls it, and keep the code for later processes."""
        if numba.config.DISABLE_JIT:
            return function
        function.__qualname__ += f"_{self._version}"  # The name of its files in the cache.
        compiled = numba.njit(**self._options, **options)(function)
        with suppress(RuntimeError):  # With no folder to write to, each process compiles anew.
            compiled.enable_caching()
            compiled.compile = partial(_get_code, compiled, compiled.compile)
        return cast(Function, compiled)


def is_cached(compiled: Any) -> bool:
    """Whether some process has compiled this result of `Compiler.entry`, and kept its code."""
    return any(Path(compiled.stats.cache_path).glob(f"*.{compiled.__qualname__}-*.nbi"))


def _get_code(compiled: Any, load_or_compile: Callable[[Any], Any], types: Any) -> Any:
    folder, name = Path(compiled.stats.cache_path), compiled.__qualname__
    with ExitStack() as held:
        if not is_cached(compiled):
            # Of several processes, one compiles the function and the others then load it.
            with suppress(OSError):
                held.enter_context(FileLock(folder / f"{name}.lock", timeout=_LONGEST_WAIT_S))
        try:
            return load_or_compile(types)
        except (EOFError, UnpicklingError):
            # A full disk or a power cut can truncate a file, which numba would then keep.
            for file in folder.glob(f"*.{name}-*.nb[ic]"):
                file.unlink(missing_ok=True)
            return load_or_compile(types)
