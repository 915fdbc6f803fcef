"""Trained models as files that work without qfedsim."""

import re
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Protocol, runtime_checkable

from learning.arrays import Floats


@runtime_checkable
class Exportable(Protocol):
    """A `Model` that can write itself out."""

    def export(self, parameters: Floats, folder: Path, about: Mapping[str, object]) -> list[Path]:
        """Write the model with these `parameters` into `folder`, and name the files.

        One of them is `model.py`, which must not import qfedsim. Its `probabilities(features)`
        takes a row of scaled features for each sample, and gives a row of class probabilities.
        The run's preprocessing and `predict.py`, which calls it, are written beside it.
        `about` is plain data for the model's metadata, such as `class_names`.
        """


def copy_script(name: str, target: Path) -> Path:
    """Write the script of this `name` in `learning.models.exported` to `target`.

    Each import from this package gives way to that module's source, once.
    """
    seen: set[str] = set()

    def source(module: str) -> str:
        if module in seen:
            return ""
        seen.add(module)
        text = (files("learning") / f"{module.replace('.', '/')}.py").read_text("utf-8")
        return re.sub(r"(?m)^from learning\.(\S+) import .+\n", lambda each: source(each[1]), text)

    target.write_text(source(f"models.exported.{name}"), encoding="utf-8")
    return target
