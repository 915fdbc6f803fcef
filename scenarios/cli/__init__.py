"""The `qfedsim` command. Its modules import heavy libraries late, so that help comes at once."""

import gc
import io
import sys
from collections import Counter
from itertools import combinations
from typing import Any

import typer
from typer.core import TyperCommand

from analysis import RunFolderError
from scenarios.cli.check import check, examples, schema
from scenarios.cli.models import evaluate, export, predict
from scenarios.cli.results import compare, plot, report
from scenarios.cli.run import run
from scenarios.cli.studies import require, sweep, validate
from scenarios.cli.terminal import messages
from scenarios.errors import InputError, on_command_line
from scenarios.own_process import begin_loading

BAD_INPUT = 2
FAILED = 1


class _Command(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        before = on_command_line.set(True)
        try:
            return super().invoke(ctx)
        finally:
            on_command_line.reset(before)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse an option that would replace an earlier one, which Typer lets pass in silence."""
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple:
                names = " or ".join([*option.opts, *option.secondary_opts])
                raise InputError(f"{names} is given {count} times; give it once")
        keys = [each.partition("=")[0].strip() for each in values.get("settings", ())]
        for earlier, later in combinations(keys, 2):
            if f"{earlier}.".startswith(f"{later}."):
                raise InputError(f"--set {later} would replace the earlier --set {earlier}")
        if "seed" in keys and "seed" in values:
            raise InputError("give --seed or --set seed, not both")
        return super().parse_args(ctx, args)


app = typer.Typer(
    help="Simulate a quantum network, and federated training over it.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(run, check, plot, report, export, compare),
    *(predict, evaluate, validate, examples, sweep, require, schema),
):
    app.command(cls=_Command)(command)


def main() -> None:
    begin_loading()
    for stream in (sys.stdout, sys.stderr):
        # Redirected output has the system's encoding on Windows, which lacks Greek letters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app()
    except (InputError, RunFolderError) as error:
        messages.print(f"error: {error}")
        sys.exit(BAD_INPUT)
    except OSError as error:
        messages.print(f"error: {error}")
        sys.exit(FAILED)
    finally:
        # On exit Python would search every loaded library for garbage, which a user can feel.
        gc.freeze()
