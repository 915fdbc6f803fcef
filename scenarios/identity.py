"""Working out a scenario's identity, and what its folder must keep to run it again."""

import functools
import inspect
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from typing import Any
from uuid import uuid4

from analysis.runs.identity import Identity, sha256_of
from scenarios.errors import SettingError, blame
from scenarios.key_paths import KeyPath, dotted, with_values
from scenarios.objects.contents import Contents
from scenarios.objects.files import handed_over
from scenarios.objects.labels import PythonObject, label
from scenarios.objects.source_files import OWN_PACKAGES, own_code, package_sha256, path_sha256
from scenarios.schema.plugins import Plugin
from scenarios.schema.scenario import Scenario

INPUTS = "inputs"
OBJECTS = "objects.txt"

_LIBRARIES = (
    "qfedsim",
    "networkx",
    "numba",
    "numpy",
    "pandas",
    "pyarrow",
    "python-calamine",
    "qiskit",
    "qiskit-aer",
    "qiskit-qasm3-import",
    "scikit-learn",
    "scipy",
    "simpy",
    "topohub",
)
_first_seen: dict[object, str] = {}


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """What a run's folder says about how the run was made."""

    identity: Identity
    settings: dict[str, Any]
    """The resolved scenario, as it is stored."""
    inputs: Mapping[str, Path]
    """The files that hold handed-over data, by their names in the folder."""
    notes: Mapping[str, bytes]
    """The source of the Python objects, to read, if there are any."""


def record(scenario: Scenario, *, home: str = "", fresh_code: str | None = None) -> Provenance:
    """Identify a scenario.

    `home` leads from the run's folder to the one that keeps the handed-over data. A sweep gives
    `fresh_code`, the result of `own_code`, since its new processes load what is on disk now.
    """
    paths, plugins, resolved = scenario.input_files(), scenario.plugins(), scenario.resolved()
    custom, digests, sources = {}, {}, []
    for key, plugin in plugins.items():
        part = _part(key)
        if isinstance(plugin.name, PythonObject):
            contents = _held_by(plugin.name.value, key)
            custom[part], digests[part] = label(plugin.name.value), contents.digest
            sources.append(_source_text(dotted(key), plugin.name.value, contents))
        else:
            with blame(*key):
                digest = plugin_code(plugin)
                digests[part] = digest if fresh_code else _as_loaded(plugin.provided(), digest)
            custom[part] = plugin.name
        if plugin.options:
            options = ", ".join(f"{name}={value!r}" for name, value in plugin.options.items())
            custom[part] += f"({options})"
    # An input counts by its contents and its format, so that a study can move to another folder.
    portable: dict[KeyPath, object] = {key: _contents(path) for key, path in paths.items()}
    settings = with_values(resolved, {**portable, ("seed",): None})
    stated = versions(scenario.network.engine, plugins)
    if fresh_code and custom.keys() - stated.keys():
        # No stored run can then be taken for this one, and none is overwritten.
        settings = [settings, uuid4().hex]
    kept = {key: f"{INPUTS}/{path.name}" for key, path in paths.items() if handed_over(path)}
    identity = Identity(
        seed=scenario.seed,
        settings_sha256=sha256_of(settings),
        inputs=scenario.input_hashes(),
        custom=custom,
        custom_sha256=digests,
        code_sha256=fresh_code or _as_loaded("qfedsim", own_code()),
        versions=stated,
    )
    return Provenance(
        identity=identity,
        settings=with_values(resolved, {key: home + name for key, name in kept.items()}),
        inputs={name: paths[key] for key, name in kept.items()},
        notes={OBJECTS: "\n".join(sources).encode()} if sources else {},
    )


def plugin_code(plugin: Plugin) -> str:
    """A digest of an installed plug-in: its release, and the code of its package."""
    entry, _ = plugin.entry_point(), plugin.provided()
    return sha256_of([entry.value, entry.dist and entry.dist.version, package_sha256(entry.module)])


def versions(engine: str, plugins: Mapping[KeyPath, Plugin]) -> dict[str, str]:
    """Those of Python, of the libraries that results depend on, and of the user's rules."""
    names = (*_LIBRARIES, "sequence") if engine == "sequence" else _LIBRARIES
    found = {name: _version(name) for name in names}
    for key, plugin in plugins.items():
        with blame(*key):
            found[_part(key)] = _stated_version(plugin.provided(), key)
    known = {name: version for name, version in found.items() if version is not None}
    return {"python": "{}.{}".format(*sys.version_info), **known}


def _part(key: KeyPath) -> str:
    return dotted(key).removeprefix("learning.")


def _stated_version(rule: object, key: KeyPath) -> str | None:
    """One of qfedsim's own rules needs none, unless it holds code of the user's."""
    if (version := getattr(rule, "version", None)) is not None:
        if not isinstance(version, str | int | float | tuple):
            raise ValueError(f"its `version` is {label(version)}; expected a number or a text")
        return str(version)
    inner = rule.func if isinstance(rule, functools.partial) else rule
    if inner is not rule and hasattr(inner, "version"):
        return _stated_version(inner, key)
    is_ours = str(getattr(inner, "__module__", "")).partition(".")[0] in OWN_PACKAGES
    return "built in" if is_ours and not _held_by(rule, key).definitions else None


@functools.cache
def _version(library: str) -> str | None:
    return next((each.version for each in distributions(name=library)), None)


def _as_loaded(code: object, on_disk: str) -> str:
    """Code that was edited after this process loaded it is neither the old nor the new."""
    first = _first_seen.setdefault(code, on_disk)
    return on_disk if on_disk == first else sha256_of([first, on_disk])


def _held_by(value: object, key: KeyPath) -> Contents:
    try:
        return Contents(value)
    except RecursionError:
        raise SettingError(key, "the object is nested too deeply to be recorded") from None


def _source_text(key: str, value: object, contents: Contents) -> str:
    """The object's attributes and its code, as far as Python has it. Nothing ever runs this."""
    attributes = {} if isinstance(value, type) else getattr(value, "__dict__", {})
    lines = [f"{key}: {label(value)}", *(f"  {k} = {label(v)}" for k, v in attributes.items())]
    texts = ["".join(f"# {line}\n" for line in lines)]
    for definition in contents.definitions:
        with suppress(OSError, TypeError):
            text = inspect.getsource(definition)  # type: ignore[arg-type]
            if not any(text in earlier for earlier in texts):
                texts.append(text)
    return "\n".join(texts)


def _contents(path: Path) -> str:
    digest, suffixes = path_sha256(path), "".join(path.suffixes[-2:]).lower()
    if suffixes.endswith(".qpy") and handed_over(path):
        return _circuit_sha256(path)
    return digest + (suffixes if suffixes.endswith(".gz") else path.suffix.lower())


@functools.cache
def _circuit_sha256(path: Path) -> str:
    """QPY holds random ids, so the same circuit gives other bytes in each session."""
    from qiskit import qpy

    with path.open("rb") as file:
        return Contents(qpy.load(file)).digest
