"""Digests of files, and of the source code of modules."""

import functools
import os
import sys
import time
from pathlib import Path
from types import ModuleType
from typing import Literal

from analysis.folders import file_sha256
from analysis.runs.identity import sha256_of

ROOT = Path(__file__).resolve().parents[2]
OWN_PACKAGES = ("analysis", "learning", "netsim", "scenarios")
_ONLY_SHOW_RESULTS = ("figures", "documents")
_CODE = (".py", ".so", ".pyd")
_CLOCK_TICK_S = 2.0
"""A file that changes twice within this may show the same time of change."""


def path_sha256(path: Path) -> str:
    """Of a file's content, or of the names and contents of everything in a folder."""
    if path.is_dir():
        files = sorted(each for each in path.rglob("*") if each.is_file())
        return sha256_of([(each.relative_to(path).as_posix(), path_sha256(each)) for each in files])
    return _file_sha256(str(path))


def code_sha256(folder: Path, leaving_out: tuple[str, ...] = ()) -> str:
    """Of the code under a folder, apart from that in the subfolders `leaving_out`."""
    digests = {}
    for place, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in ("__pycache__", *leaving_out)]
        inside = Path(place).relative_to(folder).as_posix()
        for name in names:
            if name.endswith(_CODE):
                digests[f"{inside}/{name}"] = _file_sha256(f"{place}/{name}")
    return sha256_of(digests)


def own_code() -> str:
    """A digest of qfedsim's source files, apart from those that only show results."""
    return sha256_of([code_sha256(ROOT / name, _ONLY_SHOW_RESULTS) for name in OWN_PACKAGES])


def package_sha256(name: str) -> str:
    """Of all the code of the package, or the lone file, that the loaded module `name` is in."""
    package = sys.modules[name.partition(".")[0]]
    if places := getattr(package, "__path__", None):
        return sha256_of([code_sha256(Path(place)) for place in places])
    return _file_sha256(str(package.__file__))


def user_modules() -> list[ModuleType]:
    """The loaded modules that are neither Python's, nor qfedsim's, nor installed."""
    return [
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType
        and module.__name__ == name
        and vars(module).keys() & {"__file__", "__path__"}
        and provenance(module) == "user"
    ]


@functools.cache
def provenance(module: ModuleType) -> Literal["known", "installed", "user"]:
    """`known` code is Python's or qfedsim's, which every identity covers."""
    top = module.__name__.partition(".")[0]
    file = Path(
        getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
    )
    if top in OWN_PACKAGES and file.resolve().is_relative_to(ROOT / top):
        return "known"
    if {"site-packages", "dist-packages"} & set(file.parts) and top != "__main__":
        return "installed"
    is_pythons = not file.name or file.is_relative_to(Path(os.__file__).parents[1])
    return "known" if top in sys.stdlib_module_names and is_pythons else "user"


def is_instance(value: object, package: str, kind: str) -> bool:
    """`isinstance` for a class of a heavy library, which is not imported just to ask."""
    return package in sys.modules and isinstance(value, getattr(sys.modules[package], kind))


def _file_sha256(path: str) -> str:
    """A large table is read once, however many runs name it."""
    status = os.stat(path)  # noqa: PTH116 (a Path would cost more than the call)
    if time.time() - status.st_ctime < _CLOCK_TICK_S:
        return file_sha256(Path(path))
    return _remembered(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@functools.lru_cache(maxsize=1 << 16)
def _remembered(path: str, *_status: int) -> str:
    return file_sha256(Path(path))
