"""Users' own networks: GraphML, GML, node-link JSON and SeQUeNCe's JSON."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx

from netsim.topology.attributes import Fields, listed_graph, name_at, records
from netsim.topology.graph import Graph, TopologyError, check_size
from netsim.topology.sequence_config import SequenceConfig

MAX_FILE_BYTES = 16 * 2**20
MAX_XML_TAGS = 1_500_000
SNDLIB_ADVICE = (
    "take the network from the catalogue, as in {topohub: sndlib/germany50}, "
    "or save its links as CSV"
)
_SUFFIXES = (".graphml", ".xml", ".gml", ".json")
_DEFAULTS = ("node_default", "edge_default")
_GML_WORD = re.compile(r'"[^"]*"|#.*|[^\s\[\]"#]+')
_GML_NUMBER = re.compile(r"[-+]?(\d+|(\d+\.\d*|\.\d+)([eE][-+]?\d+)?|INF)")


def read_file(path: Path | str, fields: Fields | None = None) -> Graph:
    """The network in the file at `path`, whose suffix gives its format.

    `fields` says which of its fields holds the links' lengths, and in which unit.
    """
    path, fields = Path(path), fields or Fields()
    with naming_file(path):
        if (suffix := path.suffix.lower()) not in _SUFFIXES or not path.is_file():
            raise TopologyError(
                f"expected a file whose name ends in one of {', '.join(_SUFFIXES)}; "
                "a scenario also takes an edge list as .csv, .tsv or .txt"
            )
        if (size := path.stat().st_size / 2**20) > MAX_FILE_BYTES >> 20:
            raise TopologyError(f"{size:.1f} MiB is past the limit of {MAX_FILE_BYTES >> 20}")
        text = path.read_text(encoding="utf-8-sig")
        if suffix == ".json":
            return _read_json(text, fields)
        language, parse = ("GML", _parse_gml) if suffix == ".gml" else ("GraphML", _parse_graphml)
        try:
            graph = parse(text)
        # Besides its own errors, networkx lets through whatever a malformed value happens to raise.
        except (nx.NetworkXError, SyntaxError, LookupError, TypeError, AttributeError) as error:
            raise TopologyError(f"not valid {language}: {str(error)[:200]}") from error
        of_nodes, of_links = (d if type(d := graph.graph.get(k)) is dict else {} for k in _DEFAULTS)
        nodes = [(str(node), of_nodes | given) for node, given in graph.nodes(data=True)]
        links = [(str(a), str(b), of_links | given) for a, b, given in graph.edges(data=True)]
        return listed_graph(nodes, links, fields)


@contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Turn any refusal of the file's content into a `TopologyError` with its name."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise TopologyError(f"{path.name}: not UTF-8 text; save it as UTF-8") from error
    except json.JSONDecodeError as error:
        raise TopologyError(f"{path.name}: not valid JSON: {error}") from error
    except RecursionError as error:
        raise TopologyError(f"{path.name}: nested too deeply to be a network") from error
    except ValueError as error:
        raise TopologyError(f"{path.name}: {error}") from error


def _parse_graphml(text: str) -> Graph:
    if "sndlib.zib.de/network" in text[:1000]:
        raise TopologyError(f"this is SNDlib's XML, and no GraphML; {SNDLIB_ADVICE}")
    if "<!ENTITY" in text:
        raise TopologyError("XML entities are not allowed, because they can expand without bound")
    if len(re.findall(r"<graph[\s>]", text)) > 1:
        raise TopologyError("the file holds several graphs, or nested ones; expected one")
    if (tags := text.count("<")) > MAX_XML_TAGS:
        raise TopologyError(f"the file has {tags:,} XML tags; the limit is {MAX_XML_TAGS:,}")
    check_size(text.count("<node "), text.count("<edge "))
    # Graph editors declare a field as whole numbers, and users then type 1e3 or 2.5 into it.
    text = re.sub(r"""(attr\.type\s*=\s*["'])(int|integer|long)\b""", r"\1string", text.lstrip())
    graph: Graph = nx.parse_graphml(text, force_multigraph=True)
    # networkx drops the default of a key that is for all elements, as one without `for` is.
    for key in ElementTree.fromstring(text).iterfind("{*}key[@attr.name][{*}default]"):
        for defaults in _DEFAULTS if key.get("for", "all") == "all" else ():
            graph.graph[defaults].setdefault(key.get("attr.name"), key.findtext("{*}default"))
    return graph


def _parse_gml(text: str) -> Graph:
    nodes, links = (len(re.findall(rf"\b{word}\s*\[", text)) for word in ("node", "edge"))
    check_size(nodes, links)
    # Parsing is slow, so a large file of something else is turned away before it.
    if not links:
        raise TopologyError("found no link; expected GML with `edge [ source 0 target 1 ]`")
    # networkx refuses parallel edges unless the file announces them, which the Topology Zoo's
    # files do not. It also refuses repeated labels, unless nodes go by their ids.
    announced = re.sub(r"(?m)^([^#\n]*?\bgraph\s*\[)", r"\1 multigraph 1 ", text, count=1)
    graph: Graph = nx.parse_gml(_GML_WORD.sub(_whole_word, announced), label="id")
    return graph


def _whole_word(match: re.Match[str]) -> str:
    """networkx would read 1e-04 as 1 and a field e of −4, and 1.5D-3 likewise. In quotes, such a
    word stays whole, and is then read or refused like any number that is given as text."""
    word = match[0]
    is_odd_number = word[0] in "0123456789+-." and not _GML_NUMBER.fullmatch(word)
    return f'"{word}"' if is_odd_number else word


def _read_json(text: str, fields: Fields) -> Graph:
    document = json.loads(text)
    if not isinstance(document, dict) or "nodes" not in document:
        raise TopologyError(
            "expected an object with nodes, and with edges, links, qconnections or qchannels"
        )
    if "qconnections" in document or "qchannels" in document:
        if fields != Fields():
            problem = "SeQUeNCe's distances are in metres; leave out length_field and length_unit"
            raise TopologyError(problem)
        return SequenceConfig(document).graph()
    nodes = [(str(node.get("id", at)), node) for at, node in enumerate(records(document, "nodes"))]
    edges = records(document, "edges") + records(document, "links")
    check_size(len(nodes), len(edges))
    no_ends = {"source": None, "target": None}
    links = [(name_at(e, "source"), name_at(e, "target"), {**e, **no_ends}) for e in edges]
    return listed_graph(nodes, links, fields)
