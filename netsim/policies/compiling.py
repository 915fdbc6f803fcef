"""This package's decorators. Its code is cached apart, so only runs with a policy compile it."""

from pathlib import Path

from netsim.kernel.compiling import SOURCES
from qfedsim_jit import Compiler

_HERE = Path(__file__).parent
_OF_KERNEL = ("actions", "compiling", "loop", "memories", "pointers", "settings", "state")
_SOURCES = [*SOURCES, *(_HERE / f"{name}.py" for name in _OF_KERNEL)]
# numba takes the address of a function only if it has the wrapper.
entry = Compiler(_SOURCES, no_cfunc_wrapper=False).entry


def rules_in(*files: Path) -> Compiler:
    """For policies, which may allocate, and whose faults must raise as they do in Python."""
    sources = [*SOURCES, *_HERE.glob("*.py"), *files]
    return Compiler(sources, error_model="python", boundscheck=True)


rules = rules_in()
