"""How a rule declares its settings: once, for Python and for scenario files alike."""

from typing import Annotated, TypeVar, dataclass_transform

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

Probability = Annotated[float, Field(ge=0, le=1)]
StepCount = Annotated[int, Field(ge=1, le=100_000)]
StepSize = Annotated[float, Field(ge=1e-9, le=100)]
Strength = Annotated[float, Field(ge=0, le=1000)]
Momentum = Annotated[float, Field(ge=0, lt=1)]
BatchSize = Annotated[int, Field(ge=1)] | None

PYTHON_ONLY = Field(exclude=True)
"""For an annotation: this field is not a key of scenarios."""

_Rule = TypeVar("_Rule")
_CONFIG = ConfigDict(
    extra="forbid",
    allow_inf_nan=False,
    arbitrary_types_allowed=True,
    defer_build=True,
)


@dataclass_transform(frozen_default=True, kw_only_default=True)
def checked(rule: type[_Rule]) -> type[_Rule]:
    """Make `rule` a frozen dataclass that raises `ValueError` for a value out of range.

    Its fields are the keys of its section in a scenario, and their docstrings the keys' meanings.
    With a class attribute `kind`, scenarios can name it.
    """
    dataclass(rule, frozen=True, kw_only=True, config=_CONFIG)
    return rule
