"""What `require` is asked: the range of a setting, and a target for a metric."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from analysis.costs import COSTS_TO_TARGET
from analysis.quantities import Scale, scale_for

Relation = Literal[">=", "<=", ">", "<"]

RUNS, PRECISION, POINTS = 200, 0.01, 5
"""The defaults of `require`."""

_WIDEST_LINEAR_RATIO = 30


@dataclass(frozen=True, kw_only=True)
class Span:
    """The values that the setting `key` may take, in `unit`. `whole` admits only whole numbers."""

    key: str
    low: float
    high: float
    whole: bool = False
    unit: str = ""
    from_zero: bool = False
    """Whether `low` only stands in for a zero that the key does not take."""

    @property
    def logarithmic(self) -> bool:
        return not self.from_zero and self.low > 0 and self.high / self.low > _WIDEST_LINEAR_RATIO

    @property
    def scale(self) -> Scale:
        """The unit in which the whole range reads best."""
        return scale_for(self.unit, self.high)

    def evenly(self, count: int) -> list[float]:
        """Up to `count` different settings, from one end to the other."""
        inner = self.between(self.low, self.high, count - 2)
        return sorted({self.low, *inner, self.high})

    def between(self, start: float, end: float, count: int) -> list[float]:
        """`count` settings that divide a part of the range evenly, rounded to read well."""
        fractions = [(index + 1) / (count + 1) for index in range(count)]
        if self.logarithmic:
            settings = [start * (end / start) ** fraction for fraction in fractions]
            steps: Iterable[float] = (x * math.log(end / start) / (count + 1) for x in settings)
        else:
            settings = [start + (end - start) * fraction for fraction in fractions]
            steps = [(end - start) / (count + 1)] * count
        return [
            float(round(setting, 0 if self.whole else 1 - math.floor(math.log10(step / 2))))
            for setting, step in zip(settings, steps, strict=True)
        ]


@dataclass(frozen=True, kw_only=True)
class Target:
    """Such as `test_accuracy >= 0.9`."""

    metric: str
    relation: Relation
    threshold: float

    def __str__(self) -> str:
        return f"{self.metric} {self.relation} {self.threshold:.12g}"

    @property
    def is_cost(self) -> bool:
        """Costs to a target accuracy may be infinite, so they are judged by their median."""
        return self.metric in COSTS_TO_TARGET


class AllOf(tuple[Target, ...]):
    """Several targets that must hold together."""

    def __str__(self) -> str:
        return " and ".join(map(str, self))
