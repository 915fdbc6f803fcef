"""A finished run's tables, as Parquet files."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from analysis.folders import damaged
from analysis.runs.arrow import arrow_schema, conformed, stored_names
from analysis.runs.journal import BLOCK_BYTES
from analysis.runs.manifest import table_file
from analysis.runs.tables import ALL_TABLES, TABLES

_LONG_ROWS = 500


class ParquetTables:
    """Writes a file for each table of results, a few megabytes of rows at a time."""

    def __init__(self, folder: Path) -> None:
        self._paths = {table: folder / table_file(table) for table in TABLES}
        self._waiting: defaultdict[str, list[pa.RecordBatch]] = defaultdict(list)
        self._sizes: Counter[str] = Counter()
        self._writers: dict[str, pq.ParquetWriter] = {}
        self._files = ExitStack()

    def append(self, table: str, batch: pa.RecordBatch) -> None:
        if table in self._paths:
            self._waiting[table].append(batch)
            self._sizes[table] += batch.get_total_buffer_size()
            if self._sizes[table] >= BLOCK_BYTES:
                self._write(table, is_long=True)

    def finish(self) -> list[Path]:
        for table, batches in list(self._waiting.items()):
            self._write(table, is_long=sum(map(len, batches)) >= _LONG_ROWS)
        for table in self._paths.keys() - self._writers.keys():
            self._paths[table].write_bytes(_without_rows(table))
        self.close()
        return list(self._paths.values())

    def close(self) -> None:
        self._files.close()

    def _write(self, table: str, is_long: bool) -> None:
        if table not in self._writers:
            file = pa.output_stream(str(self._paths[table]), buffer_size=1 << 16)
            writer = _writer(self._files.enter_context(file), table, is_long)
            self._writers[table] = self._files.enter_context(writer)
        del self._sizes[table]
        block = pa.Table.from_batches(self._waiting.pop(table))
        self._writers[table].write_table(block.combine_chunks())


def read_table(folder: Path, table: str, wanted: Sequence[str]) -> Iterator[pa.RecordBatch]:
    path = folder / table_file(table)
    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file, page_checksum_verification=True)
            stored = stored_names(table, parquet.schema_arrow.names)
            if not stored:
                raise ValueError(f"its columns are not those of the {table} table")
            present = [stored[column] for column in wanted if column in stored]
            for batch in parquet.iter_batches(columns=present, use_threads=False):
                yield conformed(table, batch, wanted)
    except (OSError, ValueError, pa.ArrowException) as error:
        raise damaged(path, error) from error


def _writer(file: object, table: str, is_long: bool) -> pq.ParquetWriter:
    # For a short table, dictionaries, statistics and compression cost more than they save.
    names = [name for name, column in ALL_TABLES[table].items() if column.type in ("text", "int")]
    return pq.ParquetWriter(
        file,
        arrow_schema(table),
        use_dictionary=is_long and names,
        write_statistics=is_long,
        compression="snappy" if is_long else "none",
        store_schema=False,  # Parquet's own types say it all.
        write_page_checksum=True,
    )


@functools.cache
def _without_rows(table: str) -> bytes:
    file = pa.BufferOutputStream()
    _writer(file, table, is_long=False).close()
    return bytes(file.getvalue())
