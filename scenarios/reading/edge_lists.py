"""Networks as tables with one link a row."""

import math
import re
from itertools import product
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from learning.data.names import fold
from learning.data.sources.cells import Table
from netsim.topology import Graph, TopologyError
from netsim.topology.attributes import LATITUDES, LONGITUDES, Fields, listed_graph, plain
from netsim.topology.files import MAX_FILE_BYTES, SNDLIB_ADVICE, naming_file
from netsim.topology.graph import check_size
from scenarios.reading.tables import Header, read_table

_END_COLUMNS = (
    ("source", "target"),
    ("source", "destination"),
    ("from", "to"),
    ("src", "dst"),
    ("node1", "node2"),
    ("node_1", "node_2"),
    ("node_a", "node_b"),
)
_HEADER = Header(
    fits=lambda row, _: any({*ends} <= {*map(plain, row)} for ends in _END_COLUMNS),
    refusal=lambda _: TopologyError(
        "found no header that names both ends of a link; expected a line such as "
        "source,target,length_km (or from,to or node1,node2)"
    ),
    may_be_wider=True,
)
_NODE_NUMBER = re.compile(r"\d+(\.\d+)?([eE]\+\d\d)?", re.ASCII)
_NO_NODE = re.compile(r"-?|#N/A|#[A-Z/0]+[!?]")


def read_edge_list(path: Path, fields: Fields) -> Graph:
    """The network in a file of delimited text, whose columns mean what `fields` says."""
    with naming_file(path), path.open("rb") as file:
        if re.search(rb"\?SNDlib native|(?m:^NODES \()", file.read(10_000)):
            raise TopologyError(f"SNDlib's native format is not read; {SNDLIB_ADVICE}")
        table = read_table(path, _HEADER, MAX_FILE_BYTES)
        columns = {plain(name): name for name in table.columns}
        if len(columns) < len(table.columns):
            raise TopologyError("two columns have the same name")
        check_size(0, len(table.rows))
        ends = next(ends for ends in _END_COLUMNS if set(ends) <= set(columns))
        names = _node_names(pd.DataFrame({end: table.text(columns.pop(end)) for end in ends}))
        nodes: dict[str, dict[str, object]] = {name: {} for name in names.to_numpy().ravel()}
        for end, axis in product(ends, LONGITUDES + LATITUDES):
            values = _values(table, column) if (column := columns.pop(f"{end}_{axis}", "")) else []
            for row, name, value in zip(table.rows, names[end], values, strict=False):
                if value != "" and (known := nodes[name].setdefault(axis, value)) != value:
                    problem = f"{name!r} has {axis} {value}, but {known} in another row"
                    raise TopologyError(f"row {row}: {problem}")
        links: list[tuple[str, str, dict[str, object]]] = [(a, b, {}) for a, b in names.to_numpy()]
        for key, column in columns.items():
            cells = _values(table, column) if fields.is_read_on_links(key) else table.text(column)
            for (_, _, given), cell in zip(links, cells, strict=True):
                given[key] = cell
        graph = listed_graph(list(nodes.items()), links, fields)
        graph.graph["notes"] += table.notes
        return graph


def _values(table: Table, column: str) -> list[str | float]:
    """A number keeps any unit after it, and other text stays as it is."""
    numbers, units = table.quantities(column)
    cells = zip(numbers.tolist(), units.tolist(), table.text(column).tolist(), strict=True)
    return [
        text if math.isnan(number) else f"{number!r} {unit}" if unit else number
        for number, unit, text in cells
    ]


def _node_names(ends: pd.DataFrame) -> pd.DataFrame:
    """The two columns of `ends`, with one spelling of each name."""

    def first_row(*names: str) -> int:
        return int(ends.index[ends.isin(names).any(axis=1)][0])

    meant = {name: " ".join(name.split()) for name in dict.fromkeys(ends.to_numpy().ravel())}
    if absent := list(filter(_NO_NODE.fullmatch, meant)):
        end = ends.isin(absent).idxmax(axis=1)[row := first_row(*absent)]
        raise TopologyError(f"row {row} has no {end}; each row is a link")
    headings = {end: [name for name in meant if plain(name) == end] for end in ends}
    if len(repeats := ends.index[ends.isin(headings).all(axis=1)]):
        raise TopologyError(f"row {repeats[0]} repeats the header; each row below it is a link")
    # If all nodes are numbered, 7.0 and 7E+00 are the node 7: a column of floats gives those.
    if all(_NODE_NUMBER.fullmatch(name) and float(name).is_integer() for name in meant):
        meant = {name: name if name.isdigit() else f"{float(name):.0f}" for name in meant}
    spellings: dict[str, str] = {}
    for typed, name in meant.items():
        meant[typed] = earlier = spellings.setdefault(fold(name).rstrip("."), name)
        # An accent is one character or two, depending on the system that typed it.
        if normalize("NFC", earlier) != normalize("NFC", name):
            raise TopologyError(
                f"row {first_row(typed)}: {name!r} and {earlier!r} look like "
                "the same node; spell each node one way"
            )
    return ends.map(meant.get)
