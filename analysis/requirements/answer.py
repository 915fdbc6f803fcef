"""What `require` found, as numbers, as JSON and in words."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from analysis.inline import inline_html
from analysis.quantities import Scale, decimals_for, scale_for
from analysis.requirements.findings import Boundary, Finding, Status
from analysis.requirements.question import AllOf, Span, Target


@dataclass(frozen=True, kw_only=True)
class Requirement:
    """The setting of one key that just meets a target. Numbers are in `span.unit`."""

    span: Span
    """The key and the range that were searched."""
    target: Target | AllOf
    label: str = ""
    """What a figure calls a single target's metric, such as `Test recall of 'malignant'`."""
    search: Finding
    """Every boundary that was found, and the runs behind them."""
    folder: Path
    """The study that holds the runs."""
    notes: tuple[str, ...] = ()
    """What the answer hides, such as runs that were refused, and the runs' own notes."""
    alone: tuple["Requirement", ...] = ()
    """With several targets, the answer for each by itself."""

    @property
    def status(self) -> Status:
        """`found`, `always_met`, `never_met`, `not_monotone` or `undecided`."""
        return self.search.status

    @property
    def value(self) -> float | None:
        """The boundary, if there is exactly one."""
        return self._only.value if self._only else None

    @property
    def low(self) -> float | None:
        """The lower end of its 95% interval, if that lies in the range."""
        return self._only.low if self._only else None

    @property
    def high(self) -> float | None:
        """The upper end of its 95% interval, if that lies in the range."""
        return self._only.high if self._only else None

    @property
    def runs(self) -> int:
        return len(self.search.trials)

    @property
    def scale(self) -> Scale:
        """The unit in which its text gives the boundaries."""
        return _scale([self])

    def answer(self) -> dict[str, object]:
        """The part of `to_json` that differs along a frontier."""
        return {
            "status": self.status,
            "value": self.value,
            "low": self.low,
            "high": self.high,
            "met": self._only.met if self._only else None,
            "boundaries": [asdict(each) for each in self.search.boundaries],
            "runs": self.runs,
            "alone": [{"target": str(each.target), **each.answer()} for each in self.alone],
        }

    def to_json(self) -> dict[str, object]:
        """The content of requirement.json."""
        return {**_question(self), **self.answer(), "text": str(self), "notes": list(self.notes)}

    def __str__(self) -> str:
        return self._words(self.scale)

    def _words(self, scale: Scale) -> str:
        span, target = self.span, self.target
        low, high = (scale_for(span.unit, abs(end)).spell(end) for end in (span.low, span.high))
        within = f"{span.key} from {low} to {high}"
        places = ", and ".join(
            f"{span.key} is {boundary_words(each, scale)}" for each in self.search.boundaries
        )
        text = {
            "found": f"{target} is met where {places}.",
            "always_met": f"{target} is always met, for {within}.",
            "never_met": f"{target} is never met, for {within}.",
            "not_monotone": f"{target} is not monotone in {span.key}. "
            f"Near each of its boundaries it is met where {places}.",
            "undecided": f"{self.runs:,} runs cannot tell whether {target} has a boundary for "
            f"{within}. It is met where {places}.",
        }[self.status]
        return "\n".join([text, *(f"By itself, {each._words(scale)}" for each in self.alone)])

    def _repr_html_(self) -> str | None:
        return inline_html(self)

    @property
    def _only(self) -> Boundary | None:
        return self.search.boundaries[0] if len(self.search.boundaries) == 1 else None


@dataclass(frozen=True, kw_only=True)
class Frontier:
    """The requirement on one key, at each of several settings of a second key."""

    along: Span
    """The second key and its range."""
    points: dict[float, Requirement]
    """By the second key's setting, in `along.unit`."""
    folder: Path
    """The study that holds the runs."""
    notes: tuple[str, ...] = ()
    """What the answers hide, such as runs that were refused."""

    @property
    def runs(self) -> int:
        return sum(point.runs for point in self.points.values())

    @property
    def first(self) -> Requirement:
        return next(iter(self.points.values()))

    @property
    def scale(self) -> Scale:
        """The one unit in which its text and its table give the boundaries."""
        return _scale(list(self.points.values()))

    def to_json(self) -> dict[str, object]:
        """The content of requirement.json."""
        return {
            **_question(self.first),
            "along": {"key": self.along.key, "unit": self.along.unit},
            "frontier": [{"at": at, **point.answer()} for at, point in self.points.items()],
            "runs": self.runs,
            "notes": list(self.notes),
        }

    def __str__(self) -> str:
        return "\n".join(
            f"At {self.along.key} = {self.along.scale.spell(at)}: {point._words(self.scale)}"
            for at, point in self.points.items()
        )

    def _repr_html_(self) -> str | None:
        return inline_html(self)


def _scale(answers: Sequence[Requirement]) -> Scale:
    """That of the largest boundary."""
    parts = (part for answer in answers for part in (answer, *answer.alone))
    boundaries = (each for part in parts for each in part.search.boundaries)
    sizes = (abs(each.value or each.low or each.high or 0) for each in boundaries)
    return scale_for(answers[0].span.unit, max(sizes, default=0))


def boundary_words(boundary: Boundary, scale: Scale) -> str:
    return "{} (95% interval: {})".format(*boundary_cells(boundary, scale))


def boundary_cells(boundary: Boundary, scale: Scale) -> tuple[str, str]:
    """Such as `at least 25.1 ms` and `24.8 ms to 25.6 ms`, with the digits that matter."""
    numbers = (boundary.value, boundary.low, boundary.high)
    known = [each / scale.size for each in numbers if each is not None]
    form = f",.{decimals_for(known, 3 * (max(known) - min(known)) if known else 0)}f"
    value, low, high = (None if each is None else scale.spell(each, form) for each in numbers)
    side = "at least" if boundary.met == "above" else "at most"
    where = f"{side} {value}" if value else f"{boundary.met} any boundary"
    return where, f"{low or 'below the range'} to {high or 'above the range'}"


def _question(requirement: Requirement) -> dict[str, object]:
    span = requirement.span
    return {
        "key": span.key,
        "unit": span.unit,
        "range": [span.low, span.high],
        "target": str(requirement.target),
    }
