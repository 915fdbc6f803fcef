"""Finding names, coordinates, lengths and hardware among the attributes that a file gives."""

import math
import re
import reprlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from netsim.hardware import Link, Node
from netsim.parameters import ranges
from netsim.topology.graph import (
    Attributes,
    Graph,
    ListedLinks,
    ListedNodes,
    Point,
    TopologyError,
    assemble,
    on_earth,
    some_of,
)

LengthUnit = Literal["m", "km"]

_UNIT_IN_NAME = re.compile(r"(.+?)(?:_([mun]?s|[km]?hz|db_(?:per_)?k?m))?")


@lru_cache(maxsize=1024)
def _name_and_unit(field: str) -> tuple[str, str | None]:
    """`coherence_time_ms` as the scenario's key and the unit of its values."""
    match = _UNIT_IN_NAME.fullmatch(field)
    if match is None or match[2] is None:
        return field, None
    return match[1], re.sub("_(per_)?", "/", match[2]).replace("mhz", "MHz")


NODE_HARDWARE = frozenset(_name_and_unit(name)[0] for name in ranges(Node))
LINK_HARDWARE = frozenset(
    {"fidelity", "depolarizing", *(_name_and_unit(name)[0] for name in ranges(Link))}
) - {"length_m", "paulis"}
LONGITUDES = ("longitude", "lon", "lng", "long")
LATITUDES = ("latitude", "lat")

_METRES_IN = {"m": 1.0, "km": 1e3}
_LENGTH_FIELD = re.compile(r"((link|fibre|fiber)_?)?(length|distance)(_.+|k?m)?|dist(_.+)?|km")
_UNIT_OF_FIELD = re.compile(r"(?:.*_|.*length|.*distance|)(k?m)")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_DESCRIPTIVE = {"id", "key", "label", "name", "pos", "position", "x", "y", "graphics"}


@dataclass(frozen=True, kw_only=True)
class Fields:
    """What a user says about the fields of their file."""

    length: str | None = None
    """The field with links' lengths, if it is not called length, distance or dist."""
    length_unit: LengthUnit | None = None
    """Needed if neither that name nor the values have a unit."""

    def is_length(self, field: str) -> bool:
        return field == plain(self.length) if self.length else bool(_LENGTH_FIELD.fullmatch(field))

    def is_read_on_links(self, field: str) -> bool:
        return self.is_length(field) or _name_and_unit(field)[0] in LINK_HARDWARE


def listed_graph(nodes: ListedNodes, links: ListedLinks, fields: Fields) -> Graph:
    """The graph of a file's nodes and links, whose attributes are as the file calls them."""
    nodes = [(node, _plain_attributes(given)) for node, given in nodes]
    links = [(a, b, _plain_attributes(given)) for a, b, given in links]
    of_nodes = {field for _, given in nodes for field in given} - {*LONGITUDES, *LATITUDES}
    of_links = sorted({field for _, _, given in links for field in given})
    geographic = any(_coordinates(node, given) for node, given in nodes)
    length, unit = _length_field(of_links, fields)

    def site(node: str, given: Attributes) -> Attributes:
        position = _coordinates(node, given) if geographic else _drawn_at(given)
        settings = _hardware(given, NODE_HARDWARE)
        return {"position": position, "label": _label(given), "settings": settings}

    def fibre(a: str, b: str, given: Attributes) -> Attributes:
        what = f"{length} of the link [{a}, {b}]"
        length_m = _length_m(given[length], unit, what) if length and length in given else None
        return {"length_m": length_m, "settings": _hardware(given, LINK_HARDWARE)}

    graph = assemble(
        [(node, site(node, given)) for node, given in nodes],
        [(a, b, fibre(a, b, given)) for a, b, given in links],
        geographic=geographic,
    )
    if of_links and not length and not geographic:
        graph.graph["why_no_lengths"] = (
            f"the file has no coordinates and no field called length (if one of "
            f"{', '.join(of_links[:10])} holds it, name that in network.topology.length_field)"
        )
    unused = {
        "nodes": _unused(of_nodes, NODE_HARDWARE),
        "links": _unused(set(of_links) - {length}, LINK_HARDWARE),
    }
    if named := "; ".join(f"the {part}' {names}" for part, names in unused.items() if names):
        graph.graph["notes"].append(f"Not used from the topology's file: {named}.")
    return graph


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """`Length (km)` and `lengthKm` as `length_km`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", name).replace("µ", "u").replace("μ", "u")
    return re.sub(r"[\W_]+", "_", spaced.lower()).strip("_")


def finite_number(value: object, what: str) -> float:
    """A number, or the text of one, as a float."""
    if type(value) in (int, float, str):
        text = str(value).strip()
        if _NUMBER.fullmatch(text) and math.isfinite(float(text)):
            return float(text)
    raise TopologyError(f"{what} is {reprlib.repr(value)}; expected a finite number")


def records(document: Attributes, key: str) -> list[Attributes]:
    """The list of objects under `key` in parsed JSON. It may be absent."""
    value = document.get(key, [])
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise TopologyError(f"{key} is {reprlib.repr(value)}; expected a list of objects")
    return value


def name_at(record: Attributes, key: str) -> str:
    if record.get(key) in (None, ""):
        raise TopologyError(f"{reprlib.repr(record)} has no {key}")
    return str(record[key])


def _plain_attributes(given: Attributes) -> Attributes:
    return {plain(key): value for key, value in given.items() if value not in (None, "")}


def _unused(fields: set[str], hardware: Collection[str]) -> str:
    others = (field for field in fields - _DESCRIPTIVE if _name_and_unit(field)[0] not in hardware)
    return some_of(sorted(others), 30)


def _length_field(present: list[str], fields: Fields) -> tuple[str | None, str | None]:
    """Which of the links' fields holds their lengths, and the unit of its bare numbers."""
    match list(filter(fields.is_length, present)), fields.length_unit:
        case [], _ if fields.length:
            problem = f"no link has the length_field {fields.length!r}"
            raise TopologyError(f"{problem}; they have {reprlib.repr(present)}")
        case [], str():
            raise TopologyError(
                "length_unit is given, but no link has a field called length, distance or dist; "
                "name the field with length_field"
            )
        case [one, other, *_], _:
            raise TopologyError(f"links have both {one} and {other}; choose one with length_field")
        case [field], unit:
            named = _UNIT_OF_FIELD.fullmatch(field)
            if named and unit and named[1] != unit:
                raise TopologyError(f"length_unit is {unit}, but the field is called {field}")
            return field, named[1] if named else unit
    return None, None


def _length_m(value: object, unit: str | None, what: str) -> float:
    if isinstance(value, str) and (match := re.fullmatch(r"(.*?)(k?m)", value.strip().lower())):
        value, unit = match[1], match[2]
    number = finite_number(value, what)
    if unit is None:
        raise TopologyError(
            f"{what} is {number:g}, with no unit that is known; add length_unit: km or "
            "length_unit: m beside the file's name, or call the field length_km or length_m"
        )
    length_m = number * _METRES_IN[unit]
    if not 0 <= length_m < math.inf:
        raise TopologyError(f"{what} is {number:g} {unit}; expected a finite length of 0 or more")
    return length_m


def _label(given: Attributes) -> str | None:
    label = _first(given, ("label", "name"))
    return " ".join(str(label).split()) if isinstance(label, str | int) else None


def _coordinates(node: str, given: Attributes) -> Point | None:
    longitude, latitude = _first(given, LONGITUDES), _first(given, LATITUDES)
    if longitude is None or latitude is None:
        return None
    name = _label(given) or node
    point = (
        finite_number(longitude, f"the longitude of {name!r}"),
        finite_number(latitude, f"the latitude of {name!r}"),
    )
    if not on_earth(point):
        raise TopologyError(
            f"{name!r} is at longitude {point[0]:g}, latitude {point[1]:g}; "
            "expected degrees, within ±180 and ±90"
        )
    return point


def _drawn_at(given: Attributes) -> Point | None:
    """A position with no unit. It serves plots, and never gives a length."""
    match given:
        case (
            {"pos": [x, y]}
            | {"position": [x, y]}
            | {"x": x, "y": y}
            | {"graphics": {"x": x, "y": y}}
        ):
            return finite_number(x, "a node's x"), finite_number(y, "a node's y")
    return None


def _hardware(given: Attributes, keys: Collection[str]) -> dict[str, object]:
    settings: dict[str, object] = {}
    for field, value in given.items():
        key, unit = _name_and_unit(field)
        if key in settings:
            raise TopologyError(f"two fields give {key}; keep one")
        if key in keys:
            is_spelled = isinstance(value, str) and _NUMBER.fullmatch(value.strip())
            number = whole_if_possible(float(value) if is_spelled else value)
            has_unit = unit and type(number) in (int, float)
            settings[key] = f"{number!r} {unit}" if has_unit else number
    return settings


def whole_if_possible(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _first(given: Attributes, keys: Iterable[str]) -> object:
    return next((given[key] for key in keys if key in given), None)
