"""Settings and numbers as a reader sees them: plain names, fitting units and enough digits."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

_ROUNDING = 1e-9
_NAMES = {
    "alpha": "α",
    "beta": "β",
    "gamma": "γ",
    "delta": "δ",
    "epsilon": "ε",
    "mu": "μ",
    "topology": "link",
    "depolarizing": "depolarizing probability",
    "dephasing": "dephasing probability",
}
# Parts of a key that only say where it stands in the file.
_PLACES = {"network", "learning", "traffic", "flows", "kind", "node"}
_PREFIXES = {"p": 1e-12, "n": 1e-9, "µ": 1e-6, "m": 1e-3, "": 1.0, "k": 1e3, "M": 1e6, "G": 1e9}
_UNITS = {
    prefix + unit: (unit, size) for unit in ("s", "m", "Hz") for prefix, size in _PREFIXES.items()
} | {"min": ("s", 60.0), "h": ("s", 3600.0), "d": ("s", 86400.0), "dB/m": ("dB/km", 1e3)}
# Scenarios take their units in any letter case. They have no megaseconds and no millihertz.
_SPELLINGS = {unit.lower(): unit for unit in (*_UNITS, "ms", "mm", "dB", "dB/km")}
_SPELLINGS |= dict.fromkeys(("us", "\N{GREEK SMALL LETTER MU}s"), "µs")
_QUANTITY = re.compile(r"\s*([-+]?[\d.]*\d(?:[eE][-+]?\d+)?)\s*([^\d\s]*)\s*")


class Scale(NamedTuple):
    """The unit of an axis, such as km, and its size in the unit without a prefix."""

    unit: str
    size: float

    def spell(self, value: float, form: str = ".6g") -> str:
        """Such as `25 ms`."""
        return f"{value / self.size:{form}} {self.unit}".rstrip()


def capitalised(words: str) -> str:
    """With a capital first letter, unless that is Greek. The other letters stay as they are."""
    return words[0].upper() + words[1:] if words[0].isascii() else words


def setting_label(key: str, unit: str = "") -> str:
    """Such as `Coherence time (ms)` for `network.node.coherence_time`."""
    parts = [part for part in key.split(".") if part not in _PLACES and not part.isdigit()]
    if parts[:1] == ["topology"] and parts[-1] != "length":
        parts = parts[1:]
    words = " ".join(_NAMES.get(part, part.replace("_", " ")) for part in parts[-2:] or [key])
    return capitalised(f"{words} ({unit})" if unit else words)


def scale_for(unit: str, largest: float) -> Scale:
    """The multiple of `unit` in which values up to `largest` read best."""
    if unit not in _UNITS or largest <= 0:
        return Scale(unit, 1)
    fitting = [prefix for prefix, size in _PREFIXES.items() if size <= largest] or ["p"]
    # Nobody counts kiloseconds or megametres.
    prefix = min(fitting[-1], {"s": "", "m": "k"}.get(unit, "G"), key=_PREFIXES.__getitem__)
    return Scale(prefix + unit, _PREFIXES[prefix])


def time_scale(seconds: float) -> Scale:
    """The unit for an axis that is so long. Minutes, hours and days begin once there are three."""
    fitting = [unit for unit in ("min", "h", "d") if seconds >= 3 * _UNITS[unit][1]]
    return Scale(fitting[-1], _UNITS[fitting[-1]][1]) if fitting else scale_for("s", seconds)


def as_numbers(values: Iterable[object]) -> tuple[dict[object, float], str] | None:
    """Each value, such as `25 km`, as a number in the unit without a prefix.

    None unless all are of one kind.
    """
    numbers, units = {}, set()
    for value in set(values):
        if not (match := _QUANTITY.fullmatch(str(value))) or match[1].count(".") > 1:
            return None
        spelled = _SPELLINGS.get(match[2].lower(), match[2])
        unit, size = _UNITS.get(spelled, (spelled, 1.0))
        numbers[value] = float(Decimal(match[1]) * Decimal(str(size)))
        # Zero needs no unit.
        units |= {unit} if numbers[value] else set()
    return (numbers, units.pop()) if len(units) == 1 else None


def decimals_for(numbers: list[float], width: float) -> int:
    """The decimals that show three digits of the largest number, and two of `width`."""
    finite = [each for each in numbers if math.isfinite(each)]
    if all(float(each).is_integer() for each in finite):
        return 0
    largest = max(map(abs, finite))
    # A smaller width is only rounding.
    unit = min(largest / 100, width / 10 if width > _ROUNDING * largest else math.inf)
    return max(-math.floor(math.log10(unit)), 0)
