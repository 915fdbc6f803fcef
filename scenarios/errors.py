"""Errors that a user can fix by changing their input."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from scenarios.key_paths import KeyPath, dotted

on_command_line = ContextVar("on_command_line", default=False)


class InputError(ValueError):
    """Bad input. Its message is complete: the command line prints it and exits 2."""

    def _render_traceback_(self) -> list[str]:
        """A notebook shows the message alone, since our own calls say nothing about the input."""
        return [f"InputError: {self}"]


class SettingError(InputError):
    """A bad value under `key`, before the file and line that hold it are known."""

    def __init__(self, key: KeyPath, problem: str) -> None:
        super().__init__(key, problem)
        self.key = key
        self.problem = problem

    def __str__(self) -> str:
        return f"{dotted(self.key)}: {self.problem}"


def option(argument: str) -> str:
    """An argument of a Python function, or the option for it if a command is running."""
    if not on_command_line.get():
        return argument
    return "--set" if argument == "overrides" else f"--{argument}"


@contextmanager
def blame(*key: str | int) -> Iterator[None]:
    """Charge a refusal from `netsim` or `learning` to the setting that caused it."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, OSError) as error:
        inner = (error.setting,) if hasattr(error, "setting") else ()
        raise SettingError((*key, *inner), str(error)) from error
