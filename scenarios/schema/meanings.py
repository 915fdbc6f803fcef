"""What each key means: the docstring under its field.

Pydantic can read these itself, but does so on import, where it was a fifth of `check`'s time.
"""

import ast
import functools
import inspect
import re
import sys
from itertools import pairwise

from pydantic import BaseModel

from analysis.units import split_unit


def meaning(section: type[BaseModel], key: str) -> str | None:
    """From the section or what it inherits, or else from the dataclass that it describes."""
    field = getattr(section, "arguments", {}).get(key, key)
    places: list[tuple[type, str]] = [(owner, key) for owner in section.__mro__]
    for each in section.__mro__:
        places += [(owner, field) for owner in getattr(each, "describes", object).__mro__]
    for owner, name in places:
        if text := _docstrings(owner.__module__).get((owner.__name__, name)):
            return _in_a_files_words(text)
    return None


def _in_a_files_words(text: str) -> str:
    text = re.sub(r"`(\w+)`", lambda name: f"`{split_unit(name[1])[0]}`", text)
    return re.sub(r"\bNone\b", "Null", text)


@functools.cache
def _docstrings(module: str) -> dict[tuple[str, str], str]:
    """Those of the module's fields, by class and name."""
    if not module.startswith(("scenarios.", "learning.", "netsim.")):
        return {}
    found = {}
    for node in ast.walk(ast.parse(inspect.getsource(sys.modules[module]))):
        if isinstance(node, ast.ClassDef):
            for statements in pairwise(node.body):
                match statements:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[node.name, name] = inspect.cleandoc(text)
    return found
