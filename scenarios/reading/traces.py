"""Measured traces of a drifting value."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from analysis.units import DIMENSIONS, TIME, Dimension
from learning.arrays import Floats
from learning.data.sources.cells import Table, describe
from netsim.drift import Trace
from netsim.errors import NetworkError
from netsim.topology.attributes import plain
from scenarios.reading.tables import Header, read_table

MAX_TRACE_BYTES = 50_000_000
_LATEST_START_S = 1e8
"""Three years. A trace that starts later has the times of a calendar."""
_SPELT_OUT = {"sec": "s", "second": "s", "minute": "min", "hour": "h", "day": "d"}
# Not any ending is a unit: p_s is a chance, and loss_min the least loss.
_UNIT_IN_NAME = re.compile(
    r".*[(\[](.+)[)\]]|time[_ ](\w+)|.*[_ ]([pnuµm]s|db(?:(?:/|_|_per_)k?m)?)", re.IGNORECASE
)


def read_trace(
    path: Path, unit: Dimension | None, *, time_column: str = "time_s", column: str = "value"
) -> Trace:
    """The times and values in two named columns. Rows may come in any order.

    `unit` is the kind of the values, or None if they are plain numbers.
    """
    header = Header(
        fits=lambda row, _: {plain(time_column), plain(column)} <= {*map(plain, row)},
        refusal=lambda _: ValueError(
            f"found no header with the columns {time_column!r} and {column!r}; "
            "rename the file's columns, or name them with time_column and column"
        ),
        may_be_wider=True,
    )
    try:
        table = read_table(path, header, MAX_TRACE_BYTES)
        return _trace(table, _find(table, time_column), _find(table, column), unit)
    except ValueError as error:
        raise NetworkError(f"{path}: {error}") from error


def _find(table: Table, wanted: str) -> str:
    name, *others = (name for name in table.columns if plain(name) == plain(wanted))
    if others:
        raise ValueError(f"the header names the column {wanted!r} twice")
    return name


def _trace(table: Table, time_column: str, column: str, unit: Dimension | None) -> Trace:
    stated = ["", ""]
    first = [table.text(name).iloc[0].strip("[]() ") for name in (time_column, column)]
    if first[0].isalpha() and _size(first[0], TIME):
        table, stated = table.only(table.rows > table.rows[0]), first
    times_s = _measured(table, time_column, stated[0], TIME)
    values = _measured(table, column, stated[1], unit)

    points: dict[float, float] = {}
    for row, time_s, value in zip(table.rows, times_s, values, strict=True):
        if points.setdefault(time_s, value) != value:
            raise ValueError(f"row {row}: the time {time_s:g} appears twice, with two values")
    if len(points) < 2:
        raise ValueError("a trace needs at least two rows below its header")
    times_s, values = np.array(sorted(points.items())).T.copy()
    if times_s[0] > _LATEST_START_S:
        raise ValueError(
            f"{time_column} starts at {times_s[0]:.0f}, so a run would see only the first value; "
            "count the seconds from the start of the run"
        )
    return Trace(times_s=times_s, points=values)


def _measured(table: Table, name: str, stated: str, kind: Dimension | None) -> Floats:
    """A column's numbers. A cell's own unit comes before the `stated` one, and that in `name`."""
    text, (numbers, units) = table.text(name), table.quantities(name)
    if (strays := ~np.isfinite(numbers)).any():
        raise ValueError(f"{describe(text[strays])}; expected a number, such as 0.25")
    if match := _UNIT_IN_NAME.fullmatch(name):
        named = re.sub("_(per_)?", "/", "".join(match.groups("")))
        stated = stated or (named if any(_size(named, k) for k in (None, *DIMENSIONS)) else "")
    is_percent = text.str.endswith("%")  # These numbers are in hundredths already.
    units = units.mask(units == "", stated).mask(is_percent, "%")
    for unit in units.unique():
        if not (size := _size(unit, kind)):
            needed, allowed = (kind.name, kind.units) if kind else ("a plain number", ["%"])
            raise ValueError(
                f"column {name!r} is in {unit!r}, but here it must give {needed}; "
                f"allowed: no unit, {', '.join(allowed)}"
            )
        numbers[((units == unit) & ~is_percent).to_numpy()] *= size
    return numbers


def _size(unit: str, kind: Dimension | None) -> float | None:
    if unit in ("", "-"):
        return 1.0
    if kind is None:
        return 0.01 if unit == "%" else None
    with suppress(ValueError):
        return kind.parse(f"1 {_SPELT_OUT.get(unit.lower().removesuffix('s'), unit)}")
    return None
