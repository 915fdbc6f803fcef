"""Which figures a run or a study gets. A figure without data is left out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from analysis.figures import (
    Drawable,
    accuracy,
    estimates,
    key_distance,
    timeline,
    topology,
    traces,
    training,
    usage,
)
from analysis.figures.sheet import Drawing
from analysis.requirements.answer import Frontier, Requirement
from analysis.runs.reader import Run
from analysis.studies.comparison import Comparison

_OF_A_RUN = (
    topology.topology,
    accuracy.accuracy_curves,
    timeline.timeline,
    timeline.key_stores,
    traces.upload_traces,
    training.update_errors,
    training.trust_weights,
    training.participation,
    training.beta_by_round,
    training.controller_choices,
    traces.flow_traces,
    traces.request_latency,
    traces.pauli_errors,
    traces.key_rates,
    usage.usage,
)


def drawings(subject: Drawable, every: bool = True) -> Iterator[Drawing]:
    """Unless `every` is set, figures that are constant or repeat another are left out."""
    return (each for each in _all(subject) if every or not each.dull)


def _all(subject: Drawable) -> Iterator[Drawing]:
    if isinstance(subject, Run):
        remark = "" if subject.finished else "Unfinished run"
        yield from (replace(each, remark=remark) for kind in _OF_A_RUN for each in kind(subject))
    elif isinstance(subject, Requirement | Frontier):
        # This loads scipy, which a single run does not need.
        from analysis.figures.requirements import requirement_drawing

        yield requirement_drawing(subject)
    elif isinstance(subject, Comparison):
        yield from key_distance.key_rate_by_distance(subject)
        yield from accuracy.study_curves(subject)
        yield from estimates.metric_figures(subject)
    else:
        uses = Counter(run.name for run in subject)
        named = {
            (run.name if uses[run.name] == 1 else str(run.folder))
            + ("" if run.finished else " (unfinished)"): run
            for run in subject
        }
        yield from accuracy.overlaid_accuracy_curves(named)
        yield from traces.overlaid_flow_traces(named)
