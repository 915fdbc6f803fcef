"""Settings and numbers as a reader sees them: plain names, fitting units and enough digits."""

import math
from typing import NamedTuple

from analysis.units import TIME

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
    if unit not in ("s", "m", "Hz") or largest <= 0:
        return Scale(unit, 1)
    fitting = [prefix for prefix, size in _PREFIXES.items() if size <= largest] or ["p"]
    # Nobody counts kiloseconds or megametres.
    prefix = min(fitting[-1], {"s": "", "m": "k"}.get(unit, "G"), key=_PREFIXES.__getitem__)
    return Scale(prefix + unit, _PREFIXES[prefix])


def time_scale(seconds: float) -> Scale:
    """The unit for an axis that is so long. Minutes, hours and days begin once there are three."""
    longer = (Scale(unit, float(TIME.units[unit])) for unit in ("d", "h", "min"))
    return next((each for each in longer if seconds >= 3 * each.size), scale_for("s", seconds))


def decimals_for(numbers: list[float], width: float) -> int:
    """The decimals that show three digits of the largest number, and two of `width`."""
    finite = [each for each in numbers if math.isfinite(each)]
    if all(float(each).is_integer() for each in finite):
        return 0
    largest = max(map(abs, finite))
    # A smaller width is only rounding.
    unit = min(largest / 100, width / 10 if width > _ROUNDING * largest else math.inf)
    return max(-math.floor(math.log10(unit)), 0)
