"""Answering a question about a scenario, and keeping the answer beside its runs."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from analysis.folders import write_json
from analysis.requirements.answer import Frontier, Requirement
from analysis.requirements.findings import together
from analysis.requirements.question import POINTS, PRECISION, RUNS, AllOf, Span
from analysis.requirements.search import FEWEST_RUNS, search
from scenarios.errors import InputError, option
from scenarios.loading import ScenarioSource, load
from scenarios.requirements.measuring import Measurer, RunAt
from scenarios.requirements.parsing import RangeEnds, parse_range, parse_target, setting
from scenarios.schema.scenario import Scenario
from scenarios.schema.study import MOST_RUNS
from scenarios.studies.session import StudySession

ANSWER = "requirement.json"
_FINEST_PRECISION = 1e-6


def require(
    scenario: ScenarioSource,
    out: str | Path,
    *,
    vary: Mapping[str, RangeEnds],
    target: str | Sequence[str],
    runs: int = RUNS,
    precision: float = PRECISION,
    points: int = POINTS,
    overrides: Mapping[str, object] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    formats: Sequence[str] = ("png",),
    on_progress: Callable[[float], None] | None = None,
) -> Requirement | Frontier:
    """Find the setting that just meets a target. Bad input raises `InputError`.

    Args:
        scenario: A file's path, a shipped name, a mapping or a `Scenario`.
        out: The folder for the runs, the answer and its figure. Runs that it holds are reused.
        vary: The range to search, by dotted key, such as `{"network.link.depolarizing": (0, 0.6)}`
            or `("1 ms", "10 s")`. With a second key, the result is a `Frontier` along that key.
        target: A metric that `compare` knows and its bound, such as `"test_accuracy>=0.9"`.
            With a list of them, all must hold.
        runs: The most runs for one search. There is a search for each target and each point.
        precision: A search stops once its interval is within this share of the value.
        points: The number of settings of the second key.
        overrides: Replaces values of the scenario, by dotted key.
        jobs: The number of local processes. By default, one for each core.
        scheduler: The address of a Dask scheduler, to use its workers instead.
        formats: The figure's file types.
        on_progress: Called with the share of the allowed runs that is done.

    Example:
        >>> import scenarios
        >>> link = {
        ...     "network": {"topology": {"kind": "chain", "nodes": 2, "length": "10 km"}},
        ...     "traffic": {"duration": "0.1 s", "flows": [{"from": "n0", "to": "n1"}]},
        ... }
        >>> noise = {"network.link.depolarizing": (0, 0.6)}
        >>> target = "teleport_fidelity>=0.9"
        >>> answer = scenarios.require(link, "noise", vary=noise, target=target, jobs=1)
        >>> answer.status, round(answer.value, 2)
        ('found', 0.2)
    """
    goals = AllOf(dict.fromkeys(map(parse_target, [target] if isinstance(target, str) else target)))
    _check_options(len(vary), len(goals), runs, precision, points)
    base = load(scenario, overrides=overrides)
    span, *second = spans = [parse_range(base, key, ends) for key, ends in vary.items()]
    steps = {at: {each.key: setting(each, at)} for each in second for at in each.evenly(points)}
    fixed = list(steps.values()) or [{}]
    text = _description(scenario, vary, goals, overrides or {})
    searched: list[Requirement] = []
    found = []
    with closing(StudySession(out, text=text, jobs=jobs, scheduler=scheduler)) as session:
        measurer = Measurer(session, base, span, [goal.metric for goal in goals])
        answer_for = partial(Requirement, span=span, folder=session.folder)

        def oracle(
            others: Mapping[str, object], metric: str, asked: Sequence[RunAt]
        ) -> list[float]:
            values = measurer.measure(asked, others, metric)
            if on_progress:
                on_progress((len(searched) + (asked[-1][1] + 1) / runs) / len(fixed) / len(goals))
            return values

        for others in fixed:
            for goal in goals:
                measure = partial(oracle, others, goal.metric)
                result = search(measure, span, goal, runs=runs, precision=precision)
                label = measurer.label(goal.metric)
                searched.append(answer_for(target=goal, search=result, label=label))
            alone = tuple(searched[-len(goals) :])
            joint = together([each.search for each in alone])
            found.append(
                answer_for(target=goals, search=joint, alone=alone) if alone[1:] else alone[0]
            )
        notes = (
            *_limits_of_ranges(base, spans, points),
            *_advice(searched, runs, precision, reusable=not measurer.reuse_notes),
            *measurer.notes(),
            *_folder_notes(session),
        )
        answer: Requirement | Frontier = replace(found[0], notes=notes)
        if second:
            by_step = dict(zip(steps, found, strict=True))
            answer = Frontier(along=second[0], points=by_step, folder=session.folder, notes=notes)
        write_json(session.folder / ANSWER, answer.to_json())
        if formats:
            from analysis.plotting import save_figures

            save_figures(answer, session.folder, formats)
    return answer


def _check_options(keys: int, targets: int, runs: int, precision: float, points: int) -> None:
    if keys not in (1, 2):
        raise InputError(f"{option('vary')} names {keys} keys; expected one, or two for a frontier")
    if not targets:
        raise InputError(f"{option('target')}: expected at least one")
    if points < 2:
        raise InputError(f"{option('points')} {points}: expected 2 or more")
    if runs < FEWEST_RUNS:
        raise InputError(f"{option('runs')} {runs}: expected {FEWEST_RUNS} or more")
    if (total := runs * targets * (points if keys == 2 else 1)) > MOST_RUNS:
        raise InputError(f"this allows {total:,} runs; the limit is {MOST_RUNS:,}")
    if not _FINEST_PRECISION <= precision <= 0.5:
        allowed = f"from {_FINEST_PRECISION:g} to 0.5"
        raise InputError(f"{option('precision')} {precision}: expected {allowed}")


def _limits_of_ranges(base: Scenario, spans: Sequence[Span], points: int) -> Iterator[str]:
    keys = [span.key for span in spans]
    if any(key.endswith("memories") for key in keys):
        flows = enumerate(base.traffic.flows if base.traffic else ())
        limits = {f"traffic.flows.{at}.lanes": flow.lanes for at, flow in flows}
        limits["learning.lanes"] = base.learning.lanes if base.learning else None
        if capped := [key for key, lanes in limits.items() if lanes and key not in keys]:
            yield (
                f"{capped[0]} is {limits[capped[0]]}, so memories beyond those that its lanes hold "
                f"stay idle. Set {capped[0]} to null in {option('overrides')}, for as many lanes "
                "as the memories allow"
            )
    for span in spans:
        if span.from_zero and span.low:
            yield f"{span.key} cannot be 0, so its range starts at {setting(span, span.low)}"
    if spans[1:] and (count := len(spans[1].evenly(points))) < points:
        yield f"{keys[1]} has only {count} settings in its range, not the {points} asked for"


def _advice(
    found: Sequence[Requirement], runs: int, precision: float, reusable: bool
) -> Iterator[str]:
    boundaries = [each for one in found for each in one.search.boundaries]
    again = f"search again with {option('runs')} {4 * runs}"
    if reusable:
        again += ", which reuses the runs so far"
    if not all(each.precise for each in boundaries):
        yield f"{runs:,} runs leave an interval beyond ±{precision * 100:g}%. To halve it, {again}"
    if any(one.search.may_hide_more for one in found):
        yield f"some runs hint at a further boundary, but do not prove it. To look closer, {again}"
    if any(each.statistic == "median" for each in boundaries):
        yield "the boundary is where half of the runs meet the target, not where their mean does"


def _folder_notes(session: StudySession) -> Iterator[str]:
    if damaged := session.set_aside:
        yield f"{len(damaged):,} stored runs were set aside and done again, since {damaged[0]}"
    if session.earlier_plan:
        yield f"the folder's earlier plan is kept in {session.earlier_plan}"


def _description(
    scenario: ScenarioSource,
    vary: Mapping[str, RangeEnds],
    goal: AllOf,
    overrides: Mapping[str, object],
) -> str:
    """What the folder keeps in place of a study's file."""
    name = scenario if isinstance(scenario, str | Path) else "a scenario from Python"
    question = {"scenario": name, "set": overrides, "vary": vary, "target": str(goal)}
    lines = [f"# {key}: {json.dumps(value, default=str)}\n" for key, value in question.items()]
    return "".join(["# `qfedsim require` chose these runs.\n", *lines])
