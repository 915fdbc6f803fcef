"""A study, or some run folders, as one tidy data frame with a row per run."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.costs import costs_to_target
from analysis.folders import PLAN, Json, RunFolderError, damaged
from analysis.runs.manifest import SUMMARY
from analysis.runs.reader import Run, load_run
from analysis.runs.renamed import kind_stored_as_a2g, renamed_settings
from analysis.studies.folder import failure_file, read_plan, run_folder
from analysis.units import DIMENSIONS, Dimension, as_numbers

if TYPE_CHECKING:
    import pandas as pd

Folders = PathLike[str] | str | Sequence[PathLike[str] | str]

_SECTIONS = ("network", "traffic", "learning", "custom", "inputs", "code")
_MOST_KEYS_IN_A_NAME = 3
_MOST_FLOWS_APART = 10
_DIGITS = 6
_PERCENTILE = re.compile(r"_p\d+_")


def load_study(source: Folders, *, target: float | None = None) -> "pd.DataFrame":
    """A row for each planned run of a study folder, or for each of some run folders.

    The columns are `id`, `group`, `variant`, the varied settings, `seed`, `status`, `error`,
    `folder`, the summary's single values, and its `notes`, one to a line. A cost to a target that
    was never reached is infinite. `target` replaces the scenarios' own target accuracy.

    A setting with a unit, such as `20 ms`, sorts by its size. The column after it has it as a
    number, with the unit at the end of its name: `_s`, `_m`, `_hz`, `_db` or `_db_per_km`.

    `source` is the study's folder, a sweep's result, or a list of run folders.
    """
    import pandas as pd

    if target is not None and not 0 <= target <= 1:
        raise RunFolderError(f"the target is {target:g}; expected an accuracy from 0 to 1")
    folders = [Path(source)] if isinstance(source, str | PathLike) else list(map(Path, source))
    if studies := [folder for folder in folders if is_study(folder)]:
        if len(folders) > 1:
            raise RunFolderError(f"{studies[0]} is a study; give one study, or only run folders")
        return with_numbers(pd.DataFrame(_study_rows(studies[0], target)))
    return with_numbers(pd.DataFrame(_run_rows(list(map(load_run, folders)), target)))


def is_study(folder: Path) -> bool:
    return (folder / PLAN).exists()


def factors(frame: "pd.DataFrame") -> list[str]:
    """The columns that tell a frame's groups apart."""
    names = [name for name in frame.columns if name == "variant" or _is_setting(name)]
    numbers = {name + each.suffix for name in names for each in DIMENSIONS}
    return [name for name in names if name not in numbers and frame[name].nunique(dropna=False) > 1]


def with_numbers(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Order each setting that has a unit by size, and put its number in a column beside it."""
    import pandas as pd

    for key in list(filter(_is_setting, frame.columns)):
        sizes, dimension = _sizes(frame[key])
        if dimension:
            numbers = frame[key].map(sizes).replace(math.inf, math.nan)
            frame.insert(list(frame).index(key) + 1, key + dimension.suffix, numbers)
            frame[key] = pd.Categorical(frame[key], pd.Index(sizes), ordered=True)
    return frame


def in_order(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Its rows by their factors: numbers from small to large, and the rest as they come."""

    def ranks(column: "pd.Series") -> "pd.Series":
        values = column.astype(object)
        order = _sizes(values)[0] or values.dropna().unique()
        return values.map({value: rank for rank, value in enumerate(order)})

    return frame.sort_values(factors(frame), key=ranks, kind="stable")


def _sizes(settings: "pd.Series") -> tuple[dict[object, float], Dimension | None]:
    """Each setting's number, in order, and their kind. `null` sets no limit, so it comes last."""
    values = list(settings.dropna().unique())
    numbers, dimension = as_numbers(each for each in values if each != "null") or ({}, None)
    sizes = {each: numbers.get(each, math.inf) for each in values if numbers}
    return dict(sorted(sizes.items(), key=lambda item: item[1])), dimension


def is_absent(setting: object) -> bool:
    """Whether a cell stands for a setting that its variant does not have."""
    return setting is None or (isinstance(setting, float) and math.isnan(setting))


def at_every_value(frame: "pd.DataFrame", key: str | None) -> "pd.DataFrame":
    """For figures: the rows that lack a setting, repeated at each value that the others have."""
    import pandas as pd

    if key is None or not (lacking := frame[key].isna()).any() or lacking.all():
        return frame
    repeated = [frame[lacking].assign(**{key: value}) for value in frame[key].dropna().unique()]
    return pd.concat([frame[~lacking], *repeated], ignore_index=True)


def setting_text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def short_keys(keys: Sequence[str]) -> dict[str, str]:
    """The shortest ending of each dotted key that says what it is and that no other key shares."""

    def endings(key: str) -> Iterator[str]:
        parts = key.split(".")
        for start in reversed(range(len(parts))):
            ending = ".".join(parts[start:])
            sharing = sum(f".{other}".endswith(f".{ending}") for other in keys)
            if sharing == 1 and ending != "kind" and not ending.isdigit():
                yield ending

    return {key: next(endings(key), key) for key in keys}


def group_name(values: Mapping[str, object]) -> str:
    """Such as `fedavg, beta=0.3`, from the variant and the settings."""
    names = short_keys(list(values))
    parts = [
        str(value) if key == "variant" else f"{names[key]}={setting_text(value)}"
        for key, value in values.items()
        if not is_absent(value)
    ]
    return ", ".join(parts) or "all runs"


def names_by(frame: "pd.DataFrame", keys: Sequence[str]) -> "pd.Series[str]":
    """Each row's name, from some of the factors."""
    import pandas as pd

    names = [group_name({key: row[key] for key in keys}) for row in frame.to_dict("records")]
    return pd.Series(names, index=frame.index, dtype=str)


def _is_setting(column: str) -> bool:
    return column.partition(".")[0] in _SECTIONS


def _study_rows(folder: Path, target: float | None) -> Iterator[Json]:
    for planned in read_plan(folder):
        row = _identity(planned.id, planned.variant, planned.settings, planned.seed)
        if (place := run_folder(folder, planned.id)).exists():
            try:
                run = load_run(place)
                if kind := kind_stored_as_a2g(run.scenario_yaml):
                    settings = renamed_settings(planned.settings, kind)
                    row = _identity(planned.id, planned.variant, settings, planned.seed)
                row |= run_results(run, target)
            except RunFolderError as error:
                row |= {"status": "failed", "error": f"{error}; sweep again to replace the run"}
        elif (failure := failure_file(folder, planned.id)).exists():
            cause = failure.read_text(encoding="utf-8", errors="replace")
            row |= {"status": "failed", "error": cause.strip().partition("\n")[0]}
        yield row


def _run_rows(runs: Sequence[Run], target: float | None) -> Iterator[Json]:
    """Runs form a group if their identities differ in the seeds alone."""
    described = _descriptions(runs)
    keys = [
        key
        for key in dict.fromkeys(key for each in described for key in each)
        if any(each.get(key) != described[0].get(key) for each in described)
    ]
    # Another path explains another hash.
    keys = [key for key in keys if key.removeprefix("inputs.") not in set(keys) - {key}]
    groups: dict[str, dict[int, Run]] = {}
    for run, description in zip(runs, described, strict=True):
        settings = {key: description.get(key) for key in keys}
        group, seed = groups.setdefault(repr(settings), {}), run.manifest["seed"]
        if seed in group:
            raise RunFolderError(
                f"{group[seed].folder} and {run.folder} have the same scenario and seed, "
                "so one run would count twice"
            )
        group[seed] = run
        if len(keys) <= _MOST_KEYS_IN_A_NAME:
            row = _identity(run.name, None, settings, seed)
        else:
            row = _identity(run.name, str(next(iter(group.values())).folder), {}, seed)
        doubts = [f"Runs were grouped as alike, but {each}." for each in run.identity.doubts()]
        yield row | run_results(run, target, doubts)


def _descriptions(runs: Sequence[Run]) -> list[Json]:
    """Each run's settings by dotted key. They are equal if the runs have the same set-up."""
    digests: defaultdict[str, set[str | None]] = defaultdict(set)
    for run in runs:
        for part, label in run.identity.custom.items():
            digests[f"{part} {label}"].add(run.identity.custom_sha256.get(part))
    ambiguous = {name for name, found in digests.items() if len(found) > 1}
    by_setup: dict[object, Json] = {}
    # A run that did not record its set-up speaks for itself.
    setups = [run.identity.setup if run.identity.settings_sha256 else run for run in runs]
    for setup, run in zip(setups, runs, strict=True):
        if setup not in by_setup:
            by_setup[setup] = _description(run, ambiguous)
    return [by_setup[setup] for setup in setups]


def _description(run: Run, ambiguous: Collection[str]) -> Json:
    identity = run.identity
    custom = {
        part: f"{label} {identity.custom_sha256.get(part, '')[:_DIGITS]}".rstrip()
        if f"{part} {label}" in ambiguous
        else label
        for part, label in identity.custom.items()
    }
    whole = {
        **run.scenario,
        "custom": custom,
        "inputs": {key: digest[:12] for key, digest in identity.inputs.items()},
        "code": f"{identity.versions.get('qfedsim', '')} {identity.code[:_DIGITS]}".lstrip(),
    }
    settings = {key: value for key, value in _flattened(whole) if _is_setting(key)}
    for part in custom:
        # `custom` already says all that the scenario does about such a part.
        place = part if part.startswith("network.") else f"learning.{part}"
        if settings.get(f"{place}.name") is not None:
            settings = {k: v for k, v in settings.items() if not k.startswith(f"{place}.")}
    return settings


def _flattened(mapping: Json, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in mapping.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _identity(run_id: str, variant: str | None, settings: Mapping[str, object], seed: int) -> Json:
    values = {"variant": variant} | {key: _cell(value) for key, value in settings.items()}
    return {
        "id": run_id,
        "group": group_name(values),
        **values,
        "seed": seed,
        "status": "pending",
        "error": None,
        "folder": None,
    }


def _cell(setting: object) -> object:
    """Numbers and text stay; the rest become text, so that any setting can group rows."""
    if type(setting) in (int, float, str):
        return setting
    return json.dumps(setting, ensure_ascii=False, default=str)


def run_results(run: Run, target: float | None = None, notes: Sequence[str] = ()) -> Json:
    """What a run adds to its row of a study."""
    if not run.finished:
        return {"folder": str(run.folder)}
    learning = run.summary.get("learning") or {}
    try:
        values = {
            **_flow_values(run.summary.get("flows") or []),
            **(run.summary.get("network") or {}),
            **run.summary,
            **learning,
            **(costs_to_target(run, target) if learning else {}),
        }
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(run.folder / SUMMARY, "it is not a run's summary") from error
    single = {key: value for key, value in values.items() if isinstance(value, int | float | str)}
    return {
        "status": "finished",
        "folder": str(run.folder),
        "format_version": run.identity.format_version,
        **single,
        "notes": "\n".join([*run.summary.get("notes", []), *notes]),
    }


def _flow_values(flows: Sequence[Json]) -> Json:
    """The flows' summed rates and counts and their pooled means, then the same flow by flow."""
    kinds = {key: type(value) for flow in flows for key, value in flow.items() if value is not None}
    sums = [key for key, kind in kinds.items() if kind is int or key.endswith("rate_hz")]
    floats = [key for key, kind in kinds.items() if kind is float and key not in sums]
    if len(flows) == 1:
        return {key: flows[0][key] for key in (*sums, *floats)}
    values = {key: sum(flow.get(key) or 0 for flow in flows) for key in sums}
    # A mean of percentiles is no percentile.
    means = [key for key in floats if not _PERCENTILE.search(key)]
    for key in means:
        weight = "served" if key.startswith("request_") else "pairs"
        known = [flow for flow in flows if flow.get(weight) and flow.get(key) is not None]
        if total := sum(flow[weight] for flow in known):
            values[key] = sum(flow[key] * flow[weight] for flow in known) / total
    if len(flows) <= _MOST_FLOWS_APART:
        for number, flow in enumerate(flows, start=1):
            values |= {f"flow{number}_{key}": flow.get(key) for key in (*sums, *means)}
    return values
