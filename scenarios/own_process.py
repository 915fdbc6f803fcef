"""What the command and a sweep's workers do to their process, and a library must not.

Loading the libraries makes half a million objects that stay to the end. At its usual pace the
garbage collector would search them again and again, for an eighth of a short run's time.
"""

import gc
import os
import signal
import sys
import threading
import time

BLAS_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

_USUAL = gc.get_threshold()
_NEW_OBJECTS_WHILE_LOADING = 500_000


def begin_loading() -> None:
    """Collect rarely, and spare pydantic its search of every installed package for plug-ins."""
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    gc.set_threshold(_NEW_OBJECTS_WHILE_LOADING)


def end_loading() -> None:
    """Go back to the usual pace, and search only objects that are made from now on."""
    if gc.get_threshold()[0] == _NEW_OBJECTS_WHILE_LOADING:
        gc.freeze()
        gc.set_threshold(*_USUAL)


def start_blas_with_one_thread() -> None:
    """Before NumPy loads: BLAS then never starts its other threads."""
    if "numpy" not in sys.modules and not any(name in os.environ for name in BLAS_VARIABLES):
        os.environ.update(dict.fromkeys(BLAS_VARIABLES, "1"))


def serve(coordinator: int) -> None:
    """Make this worker exit once the coordinator has, even if that was killed without warning."""

    def watch() -> None:
        while os.getppid() == coordinator:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    begin_loading()
