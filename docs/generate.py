"""Writes the reference pages that follow from the code. Run it as `python -m docs.generate`."""

from collections.abc import Callable
from pathlib import Path

import typer

from analysis.runs.tables import TABLES
from docs.scenario_keys import scenario_keys
from scenarios.cli import app

FOLDER = Path(__file__).parent / "reference"
COLUMNS_INTRODUCTION = """\
# Table columns

These are the columns of each table in a [run folder](outputs.md). Units are in the column names,
and times are on the simulated clock. A value that does not apply is null.

`make docs` generates this page from the tables' declarations.
"""


def commands() -> str:
    """Each command's `--help`, as Markdown."""
    group = typer.main.get_command(app)
    program = group.context_class(group, info_name="qfedsim", terminal_width=80)
    parts = ["# Commands", "`make docs` generates this page from each command's `--help`."]
    for name, command in group.commands.items():
        context = command.context_class(command, info_name=name, parent=program)
        parts += [f"## `{name}`", f"```text\n{command.get_help(context)}\n```"]
    return "\n\n".join(parts) + "\n"


def columns() -> str:
    """Every table's columns, as Markdown."""
    lines = [COLUMNS_INTRODUCTION]
    for table, declared in TABLES.items():
        lines += [f"## `{table}`", "", "| Column | Type | Meaning |", "|---|---|---|"]
        for name, column in declared.items():
            meaning = column.meaning.replace("|", "\\|")
            lines.append(f"| `{name}` | {column.type} | {meaning} |")
        lines.append("")
    return "\n".join(lines)


PAGES: dict[str, Callable[[], str]] = {
    "commands.md": commands,
    "scenario.md": scenario_keys,
    "columns.md": columns,
}

if __name__ == "__main__":
    for page, text in PAGES.items():
        (FOLDER / page).write_text(text(), encoding="utf-8")
