"""A finished run's tables, as Parquet files."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from analysis.folders import damaged
from analysis.runs.arrow import arrow_schema, conformed, stored_names
from analysis.runs.journal import JOURNAL, Committed, committed_blocks
from analysis.runs.manifest import table_file
from analysis.runs.tables import ALL_TABLES, TABLES

_LONG_ROWS = 500


def write_tables(folder: Path, committed: Committed) -> list[Path]:
    """Write a file for each table of results, from the journal in `folder`."""
    paths = {table: folder / table_file(table) for table in TABLES}
    with ExitStack() as files:
        writers = {}
        for table, path in paths.items():
            if table in committed.rows:
                file = files.enter_context(pa.output_stream(str(path), buffer_size=1 << 16))
                writers[table] = files.enter_context(_writer(file, table, committed.rows[table]))
            else:
                path.write_bytes(_without_rows(table))
        for table, block in committed_blocks(folder / JOURNAL, writers, committed):
            writers[table].write_table(block)
    return list(paths.values())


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


def _writer(file: object, table: str, rows: int) -> pq.ParquetWriter:
    # For a short table, dictionaries, statistics and compression cost more than they save.
    is_long = rows >= _LONG_ROWS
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
    _writer(file, table, 0).close()
    return bytes(file.getvalue())
