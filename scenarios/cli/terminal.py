"""Printing: results go to standard output, and notes and progress to standard error."""

import json
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from rich.console import Console

from analysis.documents.text_tables import Facts, TextTable
from analysis.quantities import capitalised

MOST_SHOWN = 20

# Without markup and emoji codes, names such as [red] or :smile: stay as the user wrote them.
output = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
messages = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        messages.print(f"note: {note}")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def show(*blocks: str | TextTable) -> None:
    """Print lines and tables. Empty lines are left out."""
    for block in filter(None, blocks):
        if isinstance(block, str):
            output.print(block)
        elif isinstance(block, Facts):
            pairs = zip(block.header, *block.rows, strict=True)
            facts = [f"{capitalised(name)}: {value}." for name, value in pairs]
            text = " ".join([f"{block.title}.", *facts, block.note]).strip()
            output.print(text, soft_wrap=not output.is_terminal)
        else:
            _print_table(block.head(MOST_SHOWN))


def _print_table(table: TextTable) -> None:
    """One that is too wide is cut into parts, each with the first column. No word breaks."""
    from rich import box
    from rich.table import Column, Table

    title = f"{table.title}. Columns: {table.across}" if table.across else table.title
    # A star stands for bold type, which a file or a pipe would lose.
    rows = [
        [f"{cell} *" if (row, at) in table.best else cell for at, cell in enumerate(cells)]
        for row, cells in enumerate(table.rows)
    ]
    table = _fitted(replace(table, rows=rows))
    for part in table.in_parts(output.width + 1):
        columns = [Column(table.header[each], overflow="fold") for each in part]
        grid = Table(
            *columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False
        )
        for cells in table.rows:
            grid.add_row(*(cells[each] for each in part))
        output.print(grid, soft_wrap=False)
    if table.remark:
        output.print(table.remark, end="\n\n", soft_wrap=False)


def _fitted(table: TextTable) -> TextTable:
    """If it is too wide, cells break between settings and before intervals; then headings wrap."""
    if sum(table.widths) > output.width and not table.records:
        rows = [
            [group.replace(", ", ",\n  "), *(cell.replace(" [", "\n[") for cell in cells)]
            for group, *cells in table.rows
        ]
        table = replace(table, rows=rows)
    if sum(table.widths) > output.width:
        # Left to itself, rich narrows the widest column, even if that is one word.
        header = []
        for name, *cells in zip(table.header, *table.rows, strict=True):
            width = max(map(len, [*name.split(), *"\n".join(cells).split("\n"), " "]))
            header.append(textwrap.fill(name, width, break_on_hyphens=False))
        table = replace(table, header=header)
    return table


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Show a bar with the time left on standard error. Call the result with the fraction done."""
    if not messages.is_terminal:
        yield lambda fraction: None
        return
    from rich import progress

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=messages,
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(label, total=1.0)
        yield lambda fraction: bar.update(task, completed=fraction)
