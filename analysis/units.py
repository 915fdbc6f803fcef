"""Quantities such as `25 km`, read into floats and written back without loss."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)\s*(.*?)\s*", re.DOTALL)
_MICRO_SIGNS = str.maketrans("µμ", "uu")


@dataclass(frozen=True, kw_only=True, eq=False)
class Dimension:
    """A kind of quantity, with the size of each unit, smallest first."""

    name: str
    example: str
    units: Mapping[str, str]
    suffix: str
    """What a name in Python ends in, if it holds such a value."""

    @property
    def unit(self) -> str:
        """The one of size one."""
        return next(unit for unit, size in self.units.items() if size == "1")

    def parse(self, text: object) -> float:
        """The value in the unit of size one. Only zero may come without a unit."""
        if text == 0 and not isinstance(text, bool):
            return 0.0
        match = _QUANTITY.fullmatch(text) if isinstance(text, str) and len(text) < 100 else None
        size = self._size(match[2]) if match else None
        if match is None or size is None:
            raise ValueError(
                f"expected {self.name} with its unit, such as '{self.example}' "
                f"(units: {', '.join(self.units)})"
            )
        # In decimal arithmetic, 250 us is the same float as 0.00025 s.
        value = float(Decimal(match[1]) * size)
        if not math.isfinite(value):
            raise ValueError(f"too large for {self.name}")
        return value

    def format(self, value: float) -> str:
        """The shortest spelling that parses back to exactly `value`."""
        exact = Decimal(repr(value))
        spellings = [
            f"{float(exact / Decimal(size))!r}".removesuffix(".0") + f" {unit}"
            for unit, size in sorted(self.units.items(), key=lambda item: item[1] != "1")
        ]
        faithful = [text for text in spellings if "inf" not in text and self.parse(text) == value]
        return min(faithful, key=lambda text: text.index(" "))

    def _size(self, unit: str) -> Decimal | None:
        # Letter case is free, except for a leading m or M: milli is not mega.
        unit = unit.translate(_MICRO_SIGNS)
        for known, size in self.units.items():
            has_m_prefix = known in ("ms", "MHz")
            if unit.lower() == known.lower() and (not has_m_prefix or unit[0] == known[0]):
                return Decimal(size)
        return None


TIME = Dimension(
    name="a time",
    example="10 ms",
    units={
        "ps": "1e-12",
        "ns": "1e-9",
        "us": "1e-6",
        "ms": "1e-3",
        "s": "1",
        "min": "60",
        "h": "3600",
        "d": "86400",
    },
    suffix="_s",
)
LENGTH = Dimension(name="a length", example="25 km", units={"m": "1", "km": "1e3"}, suffix="_m")
FREQUENCY = Dimension(
    name="a frequency",
    example="1 MHz",
    units={"Hz": "1", "kHz": "1e3", "MHz": "1e6", "GHz": "1e9"},
    suffix="_hz",
)
ATTENUATION = Dimension(
    name="an attenuation",
    example="0.2 dB/km",
    units={"dB/km": "1", "dB/m": "1e3"},
    suffix="_db_per_km",
)
LOSS = Dimension(name="a loss", example="30 dB", units={"dB": "1"}, suffix="_db")
DIMENSIONS = (TIME, LENGTH, FREQUENCY, ATTENUATION, LOSS)


def split_unit(name: str) -> tuple[str, Dimension | None]:
    """A name in Python, such as `coherence_time_s`, as its key and the kind of its values."""
    for dimension in DIMENSIONS:
        if name.endswith(dimension.suffix):
            return name.removesuffix(dimension.suffix), dimension
    return name, None


def as_numbers(values: Iterable[object]) -> tuple[dict[object, float], Dimension | None] | None:
    """Each value, such as `25 km`, as a number, with their kind. None unless they share one."""
    plain = {each: _plain_number(each) for each in values}
    if all(map(math.isfinite, plain.values())):
        return (plain, None) if plain else None
    for kind in DIMENSIONS:
        with suppress(ValueError):
            return {each: 0.0 if plain[each] == 0 else kind.parse(each) for each in plain}, kind
    return None


def _plain_number(value: object) -> float:
    with suppress(ValueError):
        return float(str(value))
    return math.nan
