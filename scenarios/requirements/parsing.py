"""A range such as `1 ms:10 s` and a target such as `test_accuracy>=0.9`, read and checked."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

from analysis.requirements.question import Relation, Span, Target
from analysis.units import DIMENSIONS, as_numbers, split_unit
from scenarios.errors import InputError, option
from scenarios.key_paths import value_at
from scenarios.loading import with_settings
from scenarios.schema.scenario import Scenario

RangeEnds = str | Sequence[object]
"""A range as `"0:0.6"`, or as its two ends."""

_TARGET = re.compile(r"\s*(\w+)\s*(>=|<=|>|<)\s*(\S.*?)\s*")
_SIGNS = str.maketrans({"≥": ">=", "≤": "<="})
# An end that the key's own range leaves out, such as an efficiency of 0, is moved in by this share.
_JUST_INSIDE = 1e-6


def parse_target(text: str) -> Target:
    """The threshold may be a percentage, or have a unit if the metric is a time or a rate."""
    place = f"{option('target')} {text}"
    if not (match := _TARGET.fullmatch(text.translate(_SIGNS))):
        raise InputError(
            f"{place}: expected a metric, one of >=, <=, > and <, and a number, "
            "such as 'test_accuracy>=0.9'. In a shell, put it in quotes"
        )
    metric, relation, threshold = match.groups()
    figure = threshold.removesuffix("%")
    numbers, kind = as_numbers([figure]) or ({}, None)
    if not numbers or (kind and (kind is not split_unit(metric)[1] or figure != threshold)):
        raise InputError(f"{place}: {threshold} is no value of {metric}; expected a number")
    number = numbers[figure] / (1 if figure == threshold else 100)
    return Target(metric=metric, relation=cast(Relation, relation), threshold=number)


def parse_range(base: Scenario, key: str, ends: RangeEnds) -> Span:
    """The scenario's own rules decide whether `key` takes these values, and only whole ones."""
    given = ends.split(":") if isinstance(ends, str) else ends
    if not isinstance(given, Sequence) or len(given) != 2:
        raise InputError(
            f"{option('vary')} {key}={ends}: expected two ends, such as 0:0.6 or 1ms:10s"
        )
    place = f"{option('vary')} {key}={given[0]}:{given[1]}"
    if key == "seed":
        raise InputError(f"{place}: the search chooses the seeds itself")
    numbers, kind = as_numbers(map(str, given)) or ({}, None)
    if not numbers:
        raise InputError(
            f"{place}: expected two numbers, or two quantities of one kind with a unit each, "
            "such as 1ms:10s"
        )
    low, high = min(numbers.values()), max(numbers.values())
    if low == high:
        raise InputError(f"{place}: expected two different ends")
    span = Span(key=key, low=low, high=high, unit=kind.unit if kind else "")
    inner_low, inner_high = (_accepted(base, span, end) for end in (low, high))
    span = replace(span, low=inner_low, high=inner_high, from_zero=low == 0)
    highest = changed(base, {key: setting(span, span.high)})
    taken = value_at(highest.resolved(), tuple(key.split(".")))
    # A plug-in's options have no declared type, so `1.0:5.0` is the way to ask for fractions.
    whole = type(taken) is int and not (".options." in key and "." in f"{given[0]}{given[1]}")
    return replace(span, whole=whole)


def setting(span: Span, value: float) -> object:
    """A value of the range as a scenario spells it."""
    for dimension in DIMENSIONS:
        if span.unit == dimension.unit:
            return dimension.format(value)
    return int(value) if value.is_integer() else value


def changed(base: Scenario, settings: Mapping[str, object]) -> Scenario:
    return Scenario.from_document(with_settings(base.document(), settings, option("vary")))


def _accepted(base: Scenario, span: Span, end: float) -> float:
    try:
        changed(base, {span.key: setting(span, end)})
    except InputError:
        other = span.low + span.high - end
        inside = float(f"{end + _JUST_INSIDE * (other - end):.9g}")
        with suppress(InputError):
            changed(base, {span.key: setting(span, inside)})
            return inside
        raise
    return end
