"""How a setting is declared: as one field of a dataclass, which scenarios take as a key.

The annotation gives the range, with pydantic's `Field` or as a `Literal`. The end of the name gives
the unit, and the docstring gives the meaning. The key is the name without its unit, unless a `Key`
says otherwise.
"""

from dataclasses import MISSING, dataclass
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from netsim.errors import NetworkError

Probability = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Finite = Annotated[float, Field(allow_inf_nan=False)]

_CONFIG = ConfigDict(strict=True, allow_inf_nan=False)


@dataclass(frozen=True)
class Key:
    """For an annotation: what a scenario calls this setting."""

    name: str


def check_fields(instance: object) -> None:
    """For `__post_init__`: refuse what the fields do not allow, and make their values plain."""
    kind: type = type(instance)
    values = vars(instance)
    for name in ranges(kind):
        if values[name] is not getattr(kind, name, MISSING):  # A default needs no check.
            values[name] = checked(name, values[name], _allowed(kind, name))


def checked(name: str, value: object, allowed: TypeAdapter[Any]) -> Any:
    """`value` with Python's own numbers and with tuples for lists, or a refusal."""
    try:
        return allowed.validator.validate_python(_plain(value))
    except ValidationError as error:
        problems = (each["msg"].partition("should ")[2] for each in error.errors())
        expected = ", or ".join(dict.fromkeys(problems))
        raise NetworkError(f"{name} is {value!r}; it should {expected}") from None


@cache
def ranges(kind: type) -> dict[str, Any]:
    """The annotation of each field that states a range or its choices."""
    hints = get_type_hints(kind, include_extras=True).items()
    return {name: hint for name, hint in hints if _has_range(hint)}


@cache
def _allowed(kind: type, name: str) -> TypeAdapter[Any]:
    return TypeAdapter(ranges(kind)[name], config=_CONFIG)


def _has_range(hint: object) -> bool:
    return get_origin(hint) in (Annotated, Literal) or any(map(_has_range, get_args(hint)))


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    return tuple(map(_plain, value)) if isinstance(value, list | tuple | np.ndarray) else value
