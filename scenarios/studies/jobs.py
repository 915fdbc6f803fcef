"""One run of a study, as it travels to a worker and back."""

import functools
import json
import pickle
import shutil
import traceback
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self
from uuid import uuid4

from analysis import Identity, PlannedRun, RunWriter
from analysis.runs.identity import run_id
from scenarios.errors import InputError, blame
from scenarios.identity import plugin_code, record, versions
from scenarios.key_paths import KeyPath, dotted, with_values
from scenarios.objects.labels import PythonObject
from scenarios.objects.source_files import own_code, user_modules
from scenarios.plan import plan_run
from scenarios.schema.scenario import Scenario, yaml_text
from scenarios.simulation import simulate

_STUDY_FROM_ITS_RUN = "../../"


@dataclass(frozen=True, kw_only=True)
class PackedRun:
    identity: Identity
    settings: str
    """The scenario to store, as JSON, which takes a tenth of the memory of its objects."""
    paths: Mapping[KeyPath, str]
    """Where its inputs are."""
    objects: bytes
    """Any Python objects by key, pickled, so that each run starts from a copy of its own."""
    notes: Mapping[str, bytes]


@dataclass(frozen=True, kw_only=True)
class Variation:
    """A scenario to run with several seeds, ready to be sent."""

    template: PackedRun
    runs: Sequence[PlannedRun]
    inputs: Mapping[str, Path]
    """Files for the study's folder to keep, by their names there."""

    @classmethod
    def of(
        cls,
        scenario: Scenario,
        seeds: Sequence[int],
        code: str,
        settings: Mapping[str, object],
        variant: str | None = None,
    ) -> Self:
        """`code` is the digest of qfedsim's own. The rest tells these runs from the others."""
        with scenario.locating():
            made = record(scenario, home=_STUDY_FROM_ITS_RUN, fresh_code=code)
            objects = _pickled(scenario.python_objects())
        template = PackedRun(
            identity=made.identity,
            settings=json.dumps(made.settings),
            paths={key: str(path) for key, path in scenario.input_files().items()},
            objects=objects,
            notes=made.notes,
        )
        setup = made.identity.setup
        runs = [
            PlannedRun(id=run_id(setup, seed), variant=variant, settings=settings, seed=seed)
            for seed in map(int, seeds)
        ]
        return cls(template=template, runs=runs, inputs=made.inputs)

    def job(self, seed: int) -> PackedRun:
        return replace(self.template, identity=replace(self.template.identity, seed=seed))


@dataclass(frozen=True, kw_only=True)
class Outcome:
    id: str
    folder: Path | None = None
    """The finished run, if it is on this machine."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """The finished run, if it comes from another."""
    failure: str | None = None
    """The cause on its first line, then any traceback."""
    refused: bool = False
    """Whether that cause lies in the scenario, and not in a crash."""

    @property
    def cause(self) -> str:
        return (self.failure or "").partition("\n")[0]


class OtherCodeError(InputError):
    """A worker would not run the code that the sweep's runs are named after."""


def execute(job: PackedRun, scratch: Path) -> Outcome:
    """Run a job into a new folder under `scratch`."""
    folder = scratch / uuid4().hex
    try:
        _run(job, folder)
        return Outcome(id=job.identity.id, folder=folder)
    except OtherCodeError:
        raise
    except InputError as error:
        failure, refused = f"{error}\n", True
    except (Exception, SystemExit) as error:
        failure, refused = f"{type(error).__name__}: {error}\n\n{traceback.format_exc()}", False
    shutil.rmtree(folder, ignore_errors=True)
    return Outcome(id=job.identity.id, failure=failure, refused=refused)


def _run(job: PackedRun, folder: Path) -> None:
    expected = job.identity
    if loaded_code() != expected.code_sha256:
        raise OtherCodeError("a worker has other qfedsim code than the sweep began with")
    stored = {**json.loads(job.settings), "seed": expected.seed}
    validate = _validated.__wrapped__ if job.objects else _validated
    scenario = validate(job.settings, tuple(job.paths.items()), job.objects)
    scenario = scenario.model_copy(update={"seed": expected.seed})
    _check_libraries(scenario, expected)
    plan = plan_run(scenario)
    with RunWriter.create(
        folder,
        identity=expected,
        scenario_yaml=yaml_text(stored),
        network=plan.layout(),
        keep=job.notes,
        durable=False,
    ) as writer:
        writer.finish(simulate(plan, writer))
    if job.paths and scenario.input_hashes() != expected.inputs:
        raise InputError("an input file changed during the sweep; start the sweep again")


@functools.lru_cache(maxsize=256)
def _validated(settings: str, paths: tuple[tuple[KeyPath, str], ...], objects: bytes) -> Scenario:
    values = dict(paths) | (pickle.loads(objects) if objects else {})
    return Scenario.model_validate(with_values(json.loads(settings), values))


loaded_code = functools.cache(own_code)
_loaded_plugins: dict[tuple[str, str], str] = {}


def _check_libraries(scenario: Scenario, expected: Identity) -> None:
    plugins = scenario.plugins() if expected.custom else {}
    found = versions(scenario.network.engine, plugins)
    for name, version in expected.versions.items():
        if found.get(name) != version:
            theirs = found.get(name, "missing")
            raise OtherCodeError(f"a worker has {name} {theirs}, and the sweep has {version}")
    for key, plugin in plugins.items():
        if isinstance(plugin.name, str):
            if (entry := (plugin.group, plugin.name)) not in _loaded_plugins:
                with blame(*key):
                    _loaded_plugins[entry] = plugin_code(plugin)
            if _loaded_plugins[entry] not in expected.custom_sha256.values():
                raise OtherCodeError(
                    f"a worker has other code for '{plugin.name}' ({dotted(key)}) "
                    "than the sweep began with"
                )


def _pickled(objects: Mapping[KeyPath, PythonObject]) -> bytes:
    """With the code of the user's modules, which a worker may lack, or find edited."""
    if not objects:
        return b""
    import cloudpickle

    with ExitStack() as registered:
        for module in user_modules():
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return bytes(cloudpickle.dumps(dict(objects)))
        except (pickle.PicklingError, TypeError) as error:
            keys = ", ".join(dotted(key[:-1]) for key in objects)
            raise InputError(f"{keys}: cannot be sent to the sweep's workers: {error}") from error
