"""A search's oracle: runs on the sweep's workers, and the metric that each gives."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from analysis import PlannedRun, Run, load_run
from analysis.folders import Json
from analysis.metrics import NOT_METRICS, metric_choices, metric_label
from analysis.requirements.question import Span
from analysis.studies.folder import failure_file, run_folder
from analysis.studies.frame import run_results
from analysis.studies.notes import condensed
from scenarios.errors import InputError, option
from scenarios.requirements.parsing import changed, setting
from scenarios.schema.scenario import Scenario
from scenarios.studies.jobs import Variation
from scenarios.studies.plan import label
from scenarios.studies.session import StudySession, reuse_notes

RunAt = tuple[float, int]
_SEED_LIMIT = 2**63


class _Reading(NamedTuple):
    """What one run gave: the metrics that have a value and its notes, or why it was refused."""

    settings: str
    values: Mapping[str, float] = {}
    notes: Sequence[str] = ()
    refusal: str = ""


class Measurer:
    """Run number k has the scenario's seed plus k. No run is done twice."""

    def __init__(
        self, session: StudySession, base: Scenario, span: Span, metrics: Sequence[str]
    ) -> None:
        self._session, self._base, self._span, self._metrics = session, base, span, metrics
        self._readings: dict[tuple[str, RunAt], _Reading] = {}
        self._results: list[Json] = []
        self.reuse_notes: list[str] = []

    def measure(
        self, requests: Sequence[RunAt], fixed: Mapping[str, object], metric: str
    ) -> list[float]:
        """The metric at each setting and run number, with `fixed` values for other keys."""
        if not self._readings:
            # A misspelt metric should cost two runs, not a whole scan.
            self._read([requests[0], requests[-1]], fixed)
        self._read(requests, fixed)
        return [self._readings[repr(fixed), each].values.get(metric, math.nan) for each in requests]

    def label(self, metric: str) -> str:
        """The metric's heading, with the positive class or the target accuracy of the runs."""
        import pandas as pd

        return metric_label(metric, pd.DataFrame(self._results))

    def notes(self) -> Iterator[str]:
        """Raises `InputError` if no run at all was accepted."""
        readings = self._readings.values()
        refusals = [f"{each.settings}: {each.refusal}" for each in readings if each.refusal]
        finished = [each for each in readings if not each.refusal]
        if not finished:
            raise InputError(f"every run was refused, such as that with {refusals[0]}")
        unmet = "and so did not meet the target; the first had"
        if refusals:
            yield f"{len(refusals):,} runs were refused, {unmet} {refusals[0]}"
        for metric in dict.fromkeys(self._metrics):
            if missing := [each.settings for each in finished if metric not in each.values]:
                yield f"{len(missing):,} runs gave no {metric}, {unmet} {missing[0]}"
        yield from condensed([(each.settings, each.notes) for each in finished])
        yield from self.reuse_notes
        if reused := len(self._session.reused):
            yield f"{reused:,} of the {len(readings):,} runs were in the folder already"

    def _read(self, requests: Sequence[RunAt], fixed: Mapping[str, object]) -> None:
        numbers: dict[float, list[int]] = {}
        for value, number in requests:
            if (repr(fixed), (value, number)) not in self._readings:
                numbers.setdefault(value, []).append(number)
        variations = {}
        for value, own in numbers.items():
            settings = {**fixed, self._span.key: setting(self._span, value)}
            seeds = [(self._base.seed + number) % _SEED_LIMIT for number in own]
            try:
                scenario = changed(self._base, settings)
            except InputError as error:
                refused = _Reading(label(None, settings), refusal=str(error))
                self._readings |= {(repr(fixed), (value, number)): refused for number in own}
            else:
                variations[value] = Variation.of(scenario, seeds, self._session.code, settings)
        if batch := list(variations.values()):
            self._session.run(batch)
            self.reuse_notes = self.reuse_notes or reuse_notes(batch[:1])
        for value, variation in variations.items():
            for number, planned in zip(numbers[value], variation.runs, strict=True):
                self._readings[repr(fixed), (value, number)] = self._reading(planned)

    def _reading(self, planned: PlannedRun) -> _Reading:
        name, study = label(None, planned.settings), self._session.folder
        if failure := self._session.failures.get(planned.id):
            if failure.refused:
                return _Reading(name, refusal=failure.cause)
            # A crash says nothing about the target, so the search cannot go on.
            path = failure_file(study, planned.id)
            raise ChildProcessError(f"the run with {name} failed: {failure.cause}. See {path}")
        run = load_run(run_folder(study, planned.id))
        self._results.append(results := run_results(run))
        values = {
            name: float(value)
            for name, value in results.items()
            if isinstance(value, int | float) and name not in NOT_METRICS
        }
        for metric in self._metrics:
            if metric not in values and not _is_null_in(run, metric):
                choices = f"{metric!r}; {metric_choices(metric, values)}"
                raise InputError(f"{option('target')}: this scenario has no metric {choices}")
        wanted = {metric: values[metric] for metric in self._metrics if metric in values}
        return _Reading(name, wanted, run.summary["notes"])


def _is_null_in(run: Run, metric: str) -> bool:
    parts = [run.summary, run.summary.get("learning") or {}, *(run.summary.get("flows") or [])]
    name = re.sub(r"^flow\d+_", "", metric)
    return any(part.get(name, 0) is None for part in parts)
