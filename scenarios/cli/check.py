"""The commands that look at scenarios and run nothing: `check`, `examples` and `schema`."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated

from typer import Argument

import scenarios
from analysis.documents.numbers import number_text
from analysis.documents.run_tables import CLASSICAL_LIMIT, classes_text, path_text, privacy_facts
from analysis.documents.text_tables import TextTable
from analysis.folders import Json
from scenarios.cli.options import JsonOption, ScenarioArgument, SeedOption, SetOption, overrides
from scenarios.cli.terminal import MOST_SHOWN, messages, print_json, print_notes, show
from scenarios.errors import InputError
from scenarios.own_process import start_blas_with_one_thread

if TYPE_CHECKING:
    from scenarios.checking import Report

_WHO_TRAINS = {
    "federated": "{clients} clients train {parameters} parameters for {rounds} rounds.",
    "gossip": "{clients} clients train {parameters} parameters and gossip for {rounds} rounds.",
    "local": "{clients} clients each train {parameters} parameters alone for {rounds} rounds.",
    "centralised": "The server trains {parameters} parameters for {rounds} rounds.",
}


def check(
    source: ScenarioArgument,
    seed: SeedOption = None,
    settings: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Validate a scenario, and show its routes and expected cost. Runs nothing."""
    start_blas_with_one_thread()
    report = scenarios.check(scenarios.load(source, seed=seed, overrides=overrides(settings)))
    print_notes(report["notes"])
    failing = [route for route in report["routes"] if route["failure"]]
    for route in failing[:MOST_SHOWN]:
        messages.print(f"warning: {route['name']} will get no pairs: {route['failure']}")
    if len(failing) > MOST_SHOWN:
        messages.print(f"warning: {len(failing):,} routes in all will get none; --json lists them")
    if as_json:
        print_json(report)
    else:
        show(*_plan(report))


def _plan(report: "Report") -> Iterator[str | TextTable]:
    from scenarios.resources import Resources

    yield _verdict(report) + _filled(" Nodes: {nodes}. Links: {links}.", report["topology"])
    routes: list[Json] = [
        {**route, "path": path_text(route["path"]), "km": route["length_m"] / 1000}
        for route in report["routes"]
        if not route["failure"]
    ]
    if routes:
        how = "with steady flows together" if report["flows_share"] else "each alone"
        keys = "name path km lanes rate_hz pair_fidelity ghz_fidelity"
        headings = {"name": "for", "km": "km", "rate_hz": "pairs/s"}
        yield TextTable.of(f"Routes, {how} and on nominal hardware", routes, keys, **headings)
        if any(route["ghz_fidelity"] is not None for route in routes):
            yield "A GHZ flow's rate counts states, and its path is its first member's."
        yield CLASSICAL_LIMIT
    if learning := report.get("learning"):
        yield from _training(dict(learning))
    if pairs := sum(route.get("pairs", 0) for route in routes):
        made = round(sum(route.get("pairs", 0) * route["link_pairs_per_pair"] for route in routes))
        yield (
            f"Expect about {pairs:,} pairs in flows, from {made:,} link pairs, apart from queues, "
            f"{'' if report['flows_share'] else 'shared links, '}outages and drift."
        )
    yield f"A run takes {Resources(cpu_s=report['cpu_s'], disk_bytes=report['disk_bytes'])}."


def _training(learning: Json) -> Iterator[str | TextTable]:
    from netsim.topology.graph import some_of

    yield classes_text(learning)
    inputs = [f"{place}: '{name}'" for place, name in enumerate(learning["model_inputs"])]
    yield f"The model's inputs, in order: {some_of(inputs, MOST_SHOWN)}."
    yield _filled(_WHO_TRAINS[learning["mode"]], learning)
    if regions := learning.get("regions"):
        yield f"Regional rounds in each round: {learning['regional_rounds']}. Regions:"
        for node, members in list(regions.items())[:MOST_SHOWN]:
            yield f"  {node} aggregates {some_of(members, 8)}"
    costs = "{pairs} pairs from {link_pairs} link pairs, {classical_bits} classical bits and"
    yield _filled(f"Expect about {costs} {{simulated_time_s}} simulated seconds.", learning)
    yield from privacy_facts("Private sums, as expected", learning)


def _verdict(report: "Report") -> str:
    routes = report["routes"]
    barren = sum(bool(route["failure"]) or route.get("pairs") == 0 for route in routes)
    if not barren:
        return "Valid."
    if barren == len(routes):
        return "No route gets any pairs."
    return f"No pairs come on {barren:,} of the {len(routes):,} routes."


def _filled(template: str, values: Mapping[str, object]) -> str:
    return template.format_map({key: number_text(value) for key, value in values.items()})


def examples(
    name: Annotated[str | None, Argument(help="Print this one, to start from.")] = None,
) -> None:
    """List the shipped scenarios and studies, or print one."""
    from scenarios import loading

    texts = {name: path.read_text(encoding="utf-8") for name, path in loading.examples().items()}
    if name is None:
        rows = [(name, text.splitlines()[0].removeprefix("# ")) for name, text in texts.items()]
        show(TextTable("", ["name", "what it shows"], rows))
    elif text := texts.get(name.removesuffix(".yaml")):
        print(text, end="")
    else:
        raise InputError(f"no example is named '{name}'. The names are: {', '.join(texts)}")


def schema() -> None:
    """Print the JSON Schema of scenario files, for completion in editors."""
    from scenarios.schema.json_schema import json_schema

    print_json(json_schema())
