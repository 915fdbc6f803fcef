"""Writing a run folder, so that a crash loses at most the round in progress."""

import copy
import hashlib
import logging
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Sized
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from analysis.folders import (
    MANIFEST,
    RunFolderError,
    claim,
    file_sha256,
    sync,
    write_json,
    write_whole,
)
from analysis.runs.identity import Identity
from analysis.runs.manifest import NETWORK, SCENARIO, SUMMARY, Manifest, read_manifest
from analysis.runs.tables import ALL_TABLES, TABLES

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Columns = Mapping[str, "Sequence[object] | NDArray[np.generic]"]

_MOST_ROWS_IN_A_BATCH = 100_000
_MOST_VALUES_WAITING = 200_000
_MOST_ROWS_THAT_WAIT = 32
_SIZED = ("text", "floats", "bytes")


class RunWriter:
    """Streams a run's tables to its folder. Make one with `create`.

    Leaving its `with` block before `finish` keeps what was committed, as an unfinished run.
    """

    def __init__(self, folder: Path, manifest: Manifest, held: ExitStack, durable: bool) -> None:
        from analysis.runs.journal import JOURNAL, Journal
        from analysis.runs.parquet import ParquetTables

        self.folder = folder
        self._manifest = manifest
        self.durable = durable
        """Whether it commits rows as it goes, so that the run can be resumed."""
        self._tables = held.enter_context(closing(ParquetTables(folder)))
        self._journal = held.enter_context(closing(Journal(folder / JOURNAL))) if durable else None
        self._stored = Counter(self._journal.committed.rows if self._journal else ())
        self.resumed = bool(self._stored)
        """Whether the folder already held rows of this run."""
        self._appended: Counter[str] = Counter()
        # Arrow charges by the batch, so single rows wait here for the next commit.
        self._waiting: defaultdict[str, list[Mapping[str, object]]] = defaultdict(list)
        self._values_waiting = 0
        self._kept = [SCENARIO, NETWORK, SUMMARY]
        self._held = held.pop_all()

    @classmethod
    def create(
        cls,
        folder: Path | str,
        *,
        scenario_yaml: str,
        network: Mapping[str, object],
        identity: Identity,
        keep: Mapping[str, Path | bytes] | None = None,
        resume: bool = False,
        durable: bool = True,
    ) -> Self:
        """Start a run in an absent or empty folder.

        `keep` gives further files for the folder, by name. With `resume` the folder may hold the
        same run, unfinished: the caller replays it from its start, and stored rows are skipped.
        A run that is not `durable` keeps no journal, which is quicker: its folder must be new and
        private, and holds no run until it finishes.
        """
        folder, scenario = Path(folder), scenario_yaml.encode()
        manifest = Manifest(**vars(identity), scenario_sha256=hashlib.sha256(scenario).hexdigest())
        if not durable:
            folder.mkdir()
        with claim(folder, MANIFEST) if durable else ExitStack() as held:
            if (folder / MANIFEST).exists():
                _prepare_to_resume(folder, identity, resume)
            if durable:
                write_json(folder / MANIFEST, manifest)
            write_whole(folder / SCENARIO, scenario)
            write_json(folder / NETWORK, network)
            keep_files(folder, keep or {})
            if durable:
                sync(folder / MANIFEST, folder / SCENARIO, folder / NETWORK)
            return cls(folder, manifest, held, durable)

    def append(self, table: str, rows: Sequence[Mapping[str, object]]) -> None:
        """Add rows. A column that a row lacks is null there."""
        _check_names(table, set[str]().union(*rows))
        lists = [name for name, column in ALL_TABLES[table].items() if column.type in _SIZED]
        for given in rows[self._replayed(table, len(rows)) :]:
            row = dict(given)
            self._values_waiting += len(row)
            for name in lists:
                if isinstance(value := row.get(name), Sized):
                    row[name] = copy.copy(value)
                    self._values_waiting += len(value)
            self._waiting[table].append(row)
        if self._values_waiting > _MOST_VALUES_WAITING:
            self._write_waiting(list(self._waiting))

    def append_columns(self, table: str, columns: Columns) -> None:
        """Add rows given as columns of equal length. Absent columns and NaN are null."""
        _check_names(table, columns)
        lengths = {len(column) for column in columns.values()} or {0}
        if len(lengths) > 1:
            raise ValueError(f"the columns for {table} differ in length: {sorted(lengths)}")
        length = lengths.pop()
        if not self.durable and length <= _MOST_ROWS_THAT_WAIT:
            # No commit is coming, so a few rows can share a batch with later ones.
            rows = zip(*columns.values(), strict=True)
            self.append(table, [dict(zip(columns, row, strict=True)) for row in rows])
            return
        for start in range(self._replayed(table, length), length, _MOST_ROWS_IN_A_BATCH):
            stop = min(start + _MOST_ROWS_IN_A_BATCH, length)
            self._write_waiting([table])
            part = {name: column[start:stop] for name, column in columns.items()}
            self._write(table, part, stop - start)

    def keep(self, name: str, content: bytes) -> None:
        """Write a result that is no table. Its checksum goes into the manifest."""
        write_whole(self.folder / name, content)
        self._kept.append(name)

    def commit(self) -> None:
        """Make every row so far part of the run, whatever then happens to this process."""
        if self._journal and (rows := self._stored | self._appended) != self._stored:
            self._write_waiting(list(self._waiting))
            self._journal.commit(rows)
            self._stored = rows

    def finish(self, summary: Mapping[str, object]) -> None:
        """Turn the journal into Parquet tables and mark the run as finished."""
        from analysis.runs.journal import JOURNAL, committed_blocks

        self._write_waiting(list(self._waiting))
        self.commit()
        if any(self._stored[table] > self._appended[table] for table in TABLES):
            raise RunFolderError(
                f"{self.folder} holds rows that the resumed run did not make again; "
                "run it anew in another folder"
            )
        if journal := self._journal:
            journal.close()
            for table, block in committed_blocks(self.folder / JOURNAL, TABLES, journal.committed):
                for batch in block.to_batches():
                    self._tables.append(table, batch)
        tables = self._tables.finish()
        write_json(self.folder / SUMMARY, summary)
        paths = [*tables, *(self.folder / name for name in self._kept)]
        files = {path.name: file_sha256(path) for path in paths}
        if self.durable:
            sync(*paths)
        # Readers use the journal until this step, and the Parquet files from then on.
        write_json(self.folder / MANIFEST, replace(self._manifest, finished=True, files=files))
        if self.durable:
            sync(self.folder / MANIFEST)
            (self.folder / JOURNAL).unlink()
        self.close()

    def close(self) -> None:
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _replayed(self, table: str, count: int) -> int:
        """Count `count` more rows, and say how many of them the journal already holds."""
        replayed = max(self._stored[table] - self._appended[table], 0)
        self._appended[table] += count
        return replayed

    def _write_waiting(self, tables: Iterable[str]) -> None:
        for table in tables:
            if rows := self._waiting.pop(table, None):
                names = set[str]().union(*rows)
                columns = {name: [row.get(name) for row in rows] for name in names}
                self._write(table, columns, len(rows))
        if not self._waiting:
            self._values_waiting = 0

    def _write(self, table: str, columns: Columns, length: int) -> None:
        from analysis.runs.arrow import arrow_batch

        (self._journal or self._tables).append(table, arrow_batch(table, columns, length))


def keep_files(folder: Path, files: Mapping[str, Path | bytes]) -> None:
    """Put copies of files, or new files with the given contents, into `folder`."""
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, bytes):
            write_whole(folder / name, source)
        else:
            shutil.copyfile(source, folder / name)


def _prepare_to_resume(folder: Path, identity: Identity, resume: bool) -> None:
    old = read_manifest(folder)
    if old.finished:
        advice = "there is nothing to resume" if resume else "choose another folder"
        raise RunFolderError(f"{folder} holds a finished run; {advice}")
    if not resume:
        raise RunFolderError(
            f"{folder} holds an unfinished run; add --resume, or choose another folder"
        )
    if old.id != identity.id:
        changes = "; ".join(identity.changes_since(old)) or "another version of qfedsim began it"
        raise RunFolderError(f"cannot resume {folder}: {changes}")
    if doubts := identity.doubts():
        from analysis.runs.journal import JOURNAL

        logging.getLogger(__name__).warning("note: the run starts again: %s.", "; ".join(doubts))
        (folder / JOURNAL).unlink(missing_ok=True)


def _check_names(table: str, names: Iterable[str]) -> None:
    if unknown := set(names) - ALL_TABLES[table].keys():
        raise ValueError(f"{table} has no column {', '.join(sorted(unknown))}")
