"""Arguments and options that several commands take."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Format(StrEnum):
    PNG = "png"
    PDF = "pdf"
    SVG = "svg"


ScenarioArgument = Annotated[
    str, Argument(metavar="SCENARIO", help="A YAML file, or a name from `qfedsim examples`.")
]
RunArgument = Annotated[Path, Argument(metavar="RUN", help="A run folder.")]
SeedOption = Annotated[int | None, Option("--seed", help="Replaces the scenario's seed.")]
SetOption = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY.PATH=VALUE", help="Replaces one setting. May be repeated."),
]
JsonOption = Annotated[bool, Option("--json", help="Print only JSON on standard output.")]
FormatOption = Annotated[
    list[Format] | None,
    Option(
        "--format", case_sensitive=False, help="The figures' type; png by default. May be repeated."
    ),
]


def overrides(settings: Sequence[str] | None) -> dict[str, object]:
    """The values of the `--set` options, by dotted key."""
    from scenarios.reading import parse_setting

    return dict(map(parse_setting, settings or ()))


def suffixes(formats: list[Format] | None) -> list[str]:
    return [each.value for each in dict.fromkeys(formats or [Format.PNG])]
