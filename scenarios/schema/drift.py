"""`drift`, for links, nodes and processors."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, create_model

from analysis.units import Dimension, split_unit
from netsim import drift
from netsim.drift.kinds import MIN_PERIOD_S
from netsim.parameters import Probability
from scenarios.schema.base import InputPath, Seconds, Section, quantity
from scenarios.schema.derived import Settings, keys_of
from scenarios.schema.roles import Form, Role

PeriodSeconds = Annotated[Seconds, Field(ge=MIN_PERIOD_S)]
"""The time scale of something that recurs."""


class TraceDrift(Section):
    """Measured values from a CSV file, joined by straight lines."""

    kind: Literal["trace"]
    file: InputPath
    """The file, with a header."""
    time_column: str = "time_s"
    """The column of times, which are in seconds unless the file gives a unit."""
    column: str = "value"
    """The column of values: in seconds, dB or dB/km, unless the file gives a unit."""
    after: Literal["hold", "repeat"] | Annotated[float, Field(ge=0)] | None = None
    """What follows the last row: a value in the column's unit, such as 0, the last value (`hold`),
    or the trace again (`repeat`). Null holds, with a note if the run outlasts the trace."""
    _field: str = ""
    """What drifts, by its name in Python, which ends in its unit."""

    def build(self) -> drift.Drift:
        from scenarios.reading.traces import read_trace

        _, unit = split_unit(self._field)
        trace = read_trace(self.file, unit, time_column=self.time_column, column=self.column)
        return dataclasses.replace(trace, after=self.after)


def drift_keys(kind: Any, quantities: Mapping[str, drift.Quantity]) -> dict[str, Any]:
    """The keys of a `drift` section, for those `quantities` of the dataclass `kind`."""
    names = {split_unit(field.name)[0]: field.name for field in dataclasses.fields(kind)}
    keys = {}
    for key, each in quantities.items():
        meaning = f"The drift of `{key}`."
        if each.is_fidelity:
            meaning += " Kinds that scale act on its error."
        name = names.get(key, key)
        told = AfterValidator(functools.partial(_drifting, name))
        forms: Any = Annotated[Form[drift.Drift], _drifts(split_unit(name)[1]), told]
        keys[key] = (forms | None, Field(default=None, description=meaning))
    return keys


def _drifting(field: str, section: object) -> object:
    """A trace is told what it drifts, so that it can check its file's units."""
    if isinstance(section, TraceDrift):
        section = section.model_copy()
        section._field = field
    return section


@functools.cache
def _drifts(unit: Dimension | None) -> Role:
    """The ways in which a value with this unit can drift."""
    end = Annotated[float, Field(ge=0), quantity(unit)] if unit else Probability
    keys: dict[str, Any] = {"kind": (Literal["ramp"], ...), "to": (end, ...)}
    ramp = create_model(
        f"{unit.name.split()[-1].title() if unit else ''}RampDrift",
        __base__=Settings,
        __doc__=drift.Ramp.__doc__,
        **keys,
    )
    written: list[type[Section]] = [keys_of(drift.Ramp)(ramp), TraceDrift]
    return Role(noun="drift", home=drift, methods=("values",), written=written)
