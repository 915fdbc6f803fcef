"""Refusals that name a setting, and the wording that they share."""

from collections.abc import Iterable


class SettingConflictError(ValueError):
    """A setting that does not go with the others, or with the data. `setting` is its key."""

    def __init__(self, setting: str, problem: str) -> None:
        super().__init__(setting, problem)
        self.setting = setting
        self.problem = problem

    def __str__(self) -> str:
        return self.problem


class DataError(SettingConflictError):
    """Data that cannot be used as asked."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quoted names for a message, cut short if there are many."""
    texts = [str(name) for name in names]
    shown = ", ".join(repr(text[:60]) for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"
