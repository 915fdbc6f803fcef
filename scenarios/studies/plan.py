"""From a study file to its runs, every one of them validated."""

import itertools
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from analysis import PlannedRun
from analysis.studies.folder import run_folder
from scenarios.errors import InputError, option
from scenarios.key_paths import dotted, find
from scenarios.loading import with_settings
from scenarios.objects.source_files import own_code
from scenarios.plan import plan_run
from scenarios.reading import SELECTORS, Document
from scenarios.schema.scenario import Scenario
from scenarios.studies.jobs import Variation
from scenarios.studies.reading import StudySource, read_study, shown_apart

Forms = Mapping[str, Collection[str]]
"""The keys of each section of a scenario that has a `kind` or an `encoding`, by its place."""


class _Setting(NamedTuple):
    key: str
    value: object
    origin: str
    folder: Path
    """Where a path in the value starts."""


@dataclass(frozen=True, kw_only=True)
class StudyPlan:
    text: str
    """The study file, with a comment for each override."""
    variations: Sequence[Variation]

    @property
    def runs(self) -> list[PlannedRun]:
        return [run for variation in self.variations for run in variation.runs]


def plan_study(
    source: StudySource,
    overrides: Mapping[str, object],
    code: str | None = None,
    out: Path | None = None,
) -> StudyPlan:
    """Read a study and check each of its combinations. Bad input raises `InputError`.

    `code` is the digest of qfedsim's own. A combination whose first run is in `out` is known to be
    sound, so that going on with a large study starts at once.
    """
    given_study = read_study(source, overrides)
    study, document, base = given_study.study, given_study.document, given_study.base
    code = code or own_code()

    def settings(values: Mapping[str, object], *place: str) -> list[_Setting]:
        origin, folder = document.origin, document.folder
        return [_Setting(key, each, origin((*place, key)), folder) for key, each in values.items()]

    shared = settings(study.set, "set")
    given = [
        _Setting(key, value, option("overrides"), Path())
        for key, value in given_study.overrides.items()
    ]
    variants: dict[str | None, list[_Setting]] = {
        name: settings(values or {}, "variants", name) for name, values in study.variants.items()
    }
    variants = variants or {None: []}
    forms = {name: _forms(_changed(base, [*shared, *own])) for name, own in variants.items()}
    labels = {key: shown_apart(values) for key, values in study.vary.items()}
    first_seed = _Setting("seed", study.seed_list[0], "seeds", Path())
    variations = []
    for variant, own in variants.items():
        keys = _keys_to_vary(list(study.vary), forms[variant], forms.values())
        for places in itertools.product(*(range(len(study.vary[key])) for key in keys)):
            chosen = dict(zip(keys, places, strict=True))
            varied = {key: labels[key][at] for key, at in chosen.items()}
            compared = [*own, *settings({k: study.vary[k][at] for k, at in chosen.items()}, "vary")]
            _refuse_idle([*shared, *compared, *given], compared)
            try:
                changed = _changed(base, [first_seed, *shared, *compared, *given])
                scenario = Scenario.from_document(changed)
                variation = Variation.of(scenario, study.seed_list, code, varied, variant)
                if out is None or not run_folder(out, variation.runs[0].id).exists():
                    plan_run(scenario)
                variations.append(variation)
            except InputError as error:
                if not compared:
                    raise
                raise InputError(f"{error}\n(in the runs with {label(variant, varied)})") from error
    return StudyPlan(text=given_study.text, variations=variations)


def label(variant: str | None, settings: Mapping[str, object]) -> str:
    """What sets a run apart, in words."""
    parts = [
        f"{key}={json.dumps(value, ensure_ascii=False, default=str)}"
        for key, value in settings.items()
    ]
    return ", ".join([f"variant {variant}", *parts] if variant else parts)


def _refuse_idle(settings: Sequence[_Setting], compared: Sequence[_Setting]) -> None:
    """A value that tells runs apart must reach them, or the tables would name what never ran."""
    for position, setting in enumerate(settings):
        if setting.key == "seed":
            raise InputError(f"{setting.origin}: seed: a study's seeds are given by `seeds`")
        for earlier in settings[:position]:
            if earlier in compared and f"{earlier.key}.".startswith(f"{setting.key}."):
                raise InputError(
                    f"{setting.origin}: {setting.key}: this would replace {earlier.key}, "
                    f"which the study compares ({earlier.origin})"
                )


def _keys_to_vary(keys: list[str], own: Forms, every: Collection[Forms]) -> list[str]:
    """Those that a variant has. One that no variant has is kept, to be refused as a mistake."""
    return [
        key
        for key in keys
        if not _lacks(own, key, keys) or all(_lacks(forms, key, keys) for forms in every)
    ]


def _forms(variant: Document) -> Forms:
    try:
        sections = find(dict, Scenario.from_document(variant).resolved())
    except InputError:
        # It may be incomplete without its varied keys. Real faults are reported with them.
        return {}
    return {f"{dotted(key)}.": each.keys() for key, each in sections if each.keys() & SELECTORS}


def _lacks(forms: Forms, key: str, varied: list[str]) -> bool:
    """Whether a form around `key` has no such key, as FedAvg has no `beta`, and stays as it is."""
    return any(
        key.removeprefix(place).partition(".")[0] not in keys
        for place, keys in forms.items()
        if key.startswith(place)
        and not any(
            f"{place}{selector}.".startswith(f"{other}.")
            for selector in SELECTORS
            for other in varied
        )
    )


def _changed(document: Document, settings: Sequence[_Setting]) -> Document:
    for key, value, origin, folder in settings:
        document = with_settings(document, {key: value}, origin, folder)
    return document
