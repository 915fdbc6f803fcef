"""Reading a run folder, finished or not."""

from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.folders import Json, RunFolderError, damaged, read_json, read_text
from analysis.inline import inline_html
from analysis.runs.manifest import NETWORK, SCENARIO, SUMMARY, read_manifest, table_file
from analysis.runs.renamed import kind_stored_as_a2g, renamed_aggregator
from analysis.runs.tables import ALL_TABLES, TABLES

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    import pandas as pd
    import pyarrow as pa

    from analysis.runs.format_1 import Format1Run
    from analysis.runs.unfinished import CommittedRows


def _table(name: str) -> "cached_property[pd.DataFrame]":
    return cached_property(lambda run: run.table(name))


class Run:
    """The run in `folder`. Its files are read when they are asked for.

    Each table is a data frame under its own name, such as `rounds`. A notebook shows the run's
    tables and figures.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.identity = read_manifest(folder)
        self.manifest: Json = asdict(self.identity)
        self._committed: CommittedRows | None = None
        self._older: Format1Run | None = None
        if self.identity.format_version == 1:
            from analysis.runs import format_1

            self._older = format_1.Format1Run(folder, self.finished)
        elif not self.finished:
            from analysis.runs import unfinished

            self._committed = unfinished.CommittedRows(folder)

    def __fspath__(self) -> str:
        return str(self.folder)

    def _repr_html_(self) -> str | None:
        return inline_html(self)

    def __repr__(self) -> str:
        return f"<Run {self.folder}{'' if self.finished else ', unfinished'}>"

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    @property
    def finished(self) -> bool:
        """False while it runs, and after an interruption."""
        return self.manifest["finished"] is True

    @cached_property
    def summary(self) -> Json:
        """The content of summary.json. It is empty until the run finishes."""
        summary = read_json(self.folder / SUMMARY) if self.finished else {}
        if self._older and summary.get("learning"):
            summary["learning"] = self._older.learning(summary["learning"], self.scenario)
        if "learning" in summary and (kind := kind_stored_as_a2g(self.scenario_yaml)):
            note = f"The stored scenario says `a2g`, but the rule was {kind}, not the paper's."
            summary["notes"] = [*summary.get("notes", []), note]
        return summary

    @cached_property
    def network(self) -> Json:
        """The content of network.json: nodes, links and planned routes."""
        network = read_json(self.folder / NETWORK)
        if not {"nodes", "links", "routes"} <= network.keys():
            raise damaged(self.folder / NETWORK, "expected nodes, links and routes")
        return network

    @cached_property
    def scenario_yaml(self) -> str:
        return read_text(self.folder / SCENARIO)

    @cached_property
    def scenario(self) -> Json:
        """The scenario as plain data, with every default filled in and today's names of rules."""
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError

        try:
            scenario = YAML(typ="safe", pure=True).load(self.scenario_yaml)
        except (YAMLError, RecursionError) as error:
            raise damaged(self.folder / SCENARIO, error) from error
        if not isinstance(scenario, dict):
            raise damaged(self.folder / SCENARIO, "expected a mapping")
        learning = scenario.get("learning")
        if isinstance(learning, dict) and isinstance(learning.get("aggregator"), dict):
            learning["aggregator"] = renamed_aggregator(learning["aggregator"])
        return scenario

    def table(self, name: str, columns: "Sequence[str] | None" = None) -> "pd.DataFrame":
        """The table of this `name`, or some of its `columns`. It may have no rows."""
        import pyarrow as pa

        from analysis.runs.arrow import arrow_schema

        wanted = _columns(name, columns)
        schema = pa.schema([arrow_schema(name).field(each) for each in wanted])
        frame: pd.DataFrame = pa.Table.from_batches(self.batches(name, columns), schema).to_pandas()
        return frame

    def batches(
        self, name: str, columns: "Sequence[str] | None" = None
    ) -> "Iterator[pa.RecordBatch]":
        """A table as Arrow batches, for one that is too large to hold at once."""
        from analysis.runs.parquet import read_table

        wanted = _columns(name, columns)
        if source := self._older or self._committed:
            yield from source.batches(name, wanted)
        elif table_file(name) in self.identity.files:
            yield from read_table(self.folder, name, wanted)

    steps = _table("steps")
    rounds = _table("rounds")
    clients = _table("clients")
    links = _table("links")
    nodes = _table("nodes")
    events = _table("events")


def _columns(table: str, asked: "Sequence[str] | None") -> list[str]:
    if table not in ALL_TABLES:
        raise RunFolderError(f"a run has no table {table!r}; its tables: {', '.join(TABLES)}")
    if unknown := [name for name in asked or () if name not in ALL_TABLES[table]]:
        known = ", ".join(ALL_TABLES[table])
        raise RunFolderError(f"{table} has no column {unknown[0]!r}; its columns: {known}")
    return list(asked or ALL_TABLES[table])


def load_run(folder: Path | str) -> Run:
    """Open the run in `folder`. An unfinished run gives its finished rounds or steps.

    A damaged or foreign folder raises `RunFolderError`.

    Example:
        >>> import analysis, scenarios
        >>> short = scenarios.load("surfnet-a2g", overrides={"learning.rounds": 3})
        >>> run = analysis.load_run(scenarios.run(short, "stored").folder)
        >>> run.clients["client"].nunique()
        5
    """
    return Run(Path(folder))
