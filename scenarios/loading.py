"""Finding a scenario by path or shipped name, or taking it from Python, and loading it."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import SupportsIndex

from scenarios.errors import InputError, option
from scenarios.key_paths import value_at
from scenarios.objects.adopting import adopted
from scenarios.objects.files import handed_over, keys_for
from scenarios.reading import SELECTORS, Document
from scenarios.schema.scenario import Scenario

EXAMPLES = Path(__file__).parent / "examples"

ScenarioSource = str | Path | Mapping[str, object] | Scenario


def examples() -> dict[str, Path]:
    """The shipped scenarios and studies, by name."""
    return {path.stem: path for path in sorted(EXAMPLES.glob("*.yaml"))}


def find(source: str | Path, folder: Path = Path()) -> Path:
    """The file `source` in `folder`, or else the shipped file of that name."""
    path = folder / Path(source).expanduser()
    if path.exists() and not path.is_dir():
        return path
    shipped = examples()
    if (name := str(source).removesuffix(".yaml")) in shipped:
        return shipped[name]
    problem = "is a folder, not a YAML file" if path.is_dir() else "no such file"
    raise InputError(f"{path}: {problem}. The shipped names are: {', '.join(shipped)}")


def load(
    source: ScenarioSource,
    *,
    seed: SupportsIndex | None = None,
    overrides: Mapping[str, object] | None = None,
) -> Scenario:
    """Read and validate a scenario. Bad input raises `InputError`.

    Args:
        source: A file's path, a shipped name, a mapping with a file's keys, or a `Scenario`.
        seed: Replaces the scenario's seed.
        overrides: Replaces values by dotted key, as in `{"learning.rounds": 5}`.

    A mapping and `overrides` may hold Python objects: a networkx graph as the `topology`, a
    DataFrame or `(features, labels)` as the `data`, a `QuantumCircuit` or a `Model` as the `model`,
    and a trainer, aggregator, encoding, swap order or routing rule of your own. Paths in them are
    relative to the working folder.

    Example:
        >>> import scenarios
        >>> scenario = scenarios.load("surfnet-a2g", seed=7, overrides={"learning.rounds": 5})
        >>> scenario.seed, scenario.learning.rounds
        (7, 5)
    """
    document = with_settings(read_scenario(source), overrides or {}, option("overrides"))
    if seed is not None:
        document = with_settings(document, {"seed": seed}, option("seed"))
    return Scenario.from_document(document)


def read_scenario(source: ScenarioSource) -> Document:
    if isinstance(source, Scenario):
        return source.document()
    if isinstance(source, Mapping):
        return Document.of(adopted(source), "scenario")
    if not isinstance(source, str | Path):
        raise InputError(
            f"expected a path, a shipped name or a mapping, not {type(source).__name__}"
        )
    return Document.read(find(source))


def with_settings(
    document: Document, settings: Mapping[str, object], origin: str, folder: Path = Path()
) -> Document:
    """A copy with Python values by dotted key, which may reach into a form such as `a2g`."""
    for key, given in settings.items():
        path = tuple(key.split("."))
        for place in (path[:length] for length in range(1, len(path))):
            name = value_at(document.data, place)
            if isinstance(name, str) and (selector := _selector(document, place)):
                document = document.with_setting(
                    place, {selector: name}, document.origin(place), folder
                )
        values = {path: (value := adopted(given, path))}
        if path[-1] == "file" and handed_over(value):
            values = {(*path[:-1], name): each for name, each in keys_for(value).items()}
        for place, each in values.items():
            document = document.with_setting(place, each, origin, folder)
    return document


def _selector(document: Document, place: tuple[str, ...]) -> str | None:
    """The key that the bare name at `place` stands for."""
    # The form may be incomplete until the key is set.
    with suppress(InputError):
        section = value_at(document.validate(Scenario).resolved(), place)
        return next(
            (key for key in SELECTORS if isinstance(section, dict) and key in section), None
        )
    return "encoding" if place[-1].endswith("link") else "kind"
