"""When Python looks for garbage, in a process of our own.

Loading the libraries makes half a million objects that stay to the end. At its usual pace the
collector would search them again and again, for an eighth of a short run's time.
"""

import gc
import os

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
