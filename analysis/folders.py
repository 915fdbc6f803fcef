"""What run folders and study folders share: one writer at a time, whole files, a format version."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pydantic_core import to_json

FORMAT_VERSION = 2
LOCK = ".lock"
PARTIAL = ".partial"
MANIFEST = "manifest.json"
PLAN = "study.json"
_KINDS = {MANIFEST: "run", PLAN: "study"}

Json = dict[str, Any]


class RunFolderError(ValueError):
    """A folder cannot be used as asked. The message is complete and says why."""


def claim(folder: Path, marker: str) -> ExitStack:
    """Lock a folder that is absent, empty or holds `marker`, until the result is closed.

    The operating system frees the lock of a process that was killed, if it has `flock`.
    """
    from filelock import FileLock, Timeout

    held = ExitStack()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = {entry.name for entry in folder.iterdir()} - {LOCK, marker + PARTIAL}
        if names and marker not in names:
            raise RunFolderError(
                f"{folder} holds other files and is not a {_KINDS[marker]} folder; "
                "choose a new or empty one"
            )
        held.enter_context(FileLock(folder / LOCK, blocking=False, thread_local=False))
    except Timeout:
        raise RunFolderError(
            f"another process is writing {folder}; if none is, delete {folder / LOCK}"
        ) from None
    except OSError as error:
        raise RunFolderError(f"cannot write {folder}: {error.strerror}") from error
    return held


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that nobody ever reads half of it."""
    partial = path.with_name(path.name + PARTIAL)
    partial.write_bytes(content)
    partial.replace(path)


def sync(*paths: Path) -> None:
    """Make files outlast a power cut. Asked for all at once, a disk needs a quarter of the time."""
    with ExitStack() as files, ThreadPoolExecutor(len(paths)) as threads:
        list(threads.map(os.fsync, [files.enter_context(path.open("rb+")) for path in paths]))


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_json(path: Path, content: object) -> None:
    """Write strict JSON: NumPy values become plain ones, and NaN and infinity become null."""
    text = to_json(content, indent=2, inf_nan_mode="null", fallback=lambda value: value.tolist())
    write_whole(path, text + b"\n")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise damaged(path, error) from error


def read_json(path: Path) -> Json:
    try:
        content = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise damaged(path, error) from error
    if not isinstance(content, dict):
        raise damaged(path, "expected a JSON object")
    return content


def read_marker(folder: Path, marker: str) -> Json:
    """The file that makes `folder` a run or a study, if this version can read its format."""
    if not folder.exists():
        raise RunFolderError(f"{folder} does not exist")
    kind = _KINDS[marker]
    if kind == "run" and (folder / PLAN).is_file():
        raise RunFolderError(f"{folder} is a study, not a run; its runs are in {folder / 'runs'}")
    if not (folder / marker).is_file():
        raise RunFolderError(f"{folder} is not a {kind} folder: it has no {marker}")
    content = read_json(folder / marker)
    version = content.get("format_version")
    if type(version) is not int or version < 1:
        raise RunFolderError(
            f"{folder} is not a qfedsim {kind} folder: its {marker} gives no format version"
        )
    if version > FORMAT_VERSION:
        raise RunFolderError(
            f"{folder} has format {version}, and this qfedsim reads formats up to "
            f"{FORMAT_VERSION}; upgrade qfedsim to read it"
        )
    return content


def damaged(path: Path, cause: object) -> RunFolderError:
    if isinstance(cause, FileNotFoundError):
        return RunFolderError(f"{path} is missing")
    return RunFolderError(f"{path} is damaged: {cause}")
