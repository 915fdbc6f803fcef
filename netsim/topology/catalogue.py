"""Real and reference networks from the `topohub` package."""

import difflib
import json
import re
from operator import itemgetter
from pathlib import Path

import topohub

from netsim.topology.graph import Graph, TopologyError, assemble, on_earth

_FOLDER = Path(topohub.__file__).parent / "data"
_KEY = re.compile(r"\w{1,50}(/[\w-]{1,50}){1,2}", re.ASCII)
# Its points lie on a drawing 50 units wide, so they pass for degrees.
_SMALL_DRAWINGS = {"sndlib/india35"}


def from_topohub(key: str) -> Graph:
    """The network under a `key` such as `topozoo/Surfnet`.

    topohub measures every SNDlib network on the globe, even those whose points are pixels of a
    drawing. Their links come back without lengths.

    Example:
        >>> from netsim.topology import from_topohub
        >>> "Amsterdam" in from_topohub("topozoo/Surfnet")
        True
    """
    file = _FOLDER / f"{key}.json"
    if not (_KEY.fullmatch(key) and file.is_file()):
        raise TopologyError(_unknown_key_message(key))
    # topohub.get leaves the file open, and reads it in the locale's encoding.
    nodes, edges = itemgetter("nodes", "edges")(json.loads(file.read_bytes()))
    planar = key.startswith("gabriel/")
    drawn = not planar and (key in _SMALL_DRAWINGS or not all(on_earth(n["pos"]) for n in nodes))
    lengths = ({"length_m": None if drawn else round(e["dist"] * 1e3, 3)} for e in edges)
    graph = assemble(
        [(str(n["id"]), {"position": tuple(n["pos"]), "label": n.get("name")}) for n in nodes],
        [(str(e["source"]), str(e["target"]), m) for e, m in zip(edges, lengths, strict=True)],
        geographic=not (planar or drawn),
    )
    if drawn:
        graph.graph["why_no_lengths"] = (
            f"the points of {key} are those of a drawing, which makes its distances meaningless"
        )
    return graph


def topohub_keys() -> list[str]:
    files = _FOLDER.rglob("*.json")
    return sorted(file.relative_to(_FOLDER).as_posix().removesuffix(".json") for file in files)


def _unknown_key_message(key: str) -> str:
    keys = topohub_keys()
    by_name = {known.partition("/")[2].lower(): known for known in keys}
    wanted = key.split("/", maxsplit=1)[-1].lower()[:100]
    if close := difflib.get_close_matches(wanted, by_name, n=4):
        return f"topohub has no {key!r}; did you mean {' or '.join(by_name[c] for c in close)}?"
    examples = {known.partition("/")[0]: known for known in reversed(keys)}
    return f"topohub has no {key!r}; its keys look like {', '.join(examples.values())}"
