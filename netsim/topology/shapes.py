"""Regular networks whose links all have one length."""

import math
from collections.abc import Iterable, Mapping
from itertools import pairwise

from netsim.topology.graph import Graph, Point, assemble, check_size


def star(leaves: int, length_m: float) -> Graph:
    """`hub`, with a link of `length_m` to each of so many `leaves`: `n1`, `n2`, ..."""
    check_size(leaves + 1, leaves)
    rim = {f"n{index + 1}": _on_circle(index / leaves) for index in range(leaves)}
    return _uniform({"hub": (0.0, 0.0), **rim}, [("hub", leaf) for leaf in rim], length_m)


def chain(nodes: int, length_m: float) -> Graph:
    """So many `nodes` in a line, `length_m` apart: `n0`, `n1`, ..."""
    check_size(nodes, nodes - 1)
    positions = {f"n{index}": (float(index), 0.0) for index in range(nodes)}
    return _uniform(positions, pairwise(positions), length_m)


def ring(nodes: int, length_m: float) -> Graph:
    """A chain of so many `nodes`, `length_m` apart, whose last one is linked to `n0`."""
    check_size(nodes, nodes)
    positions = {f"n{index}": _on_circle(index / nodes) for index in range(nodes)}
    return _uniform(positions, pairwise([*positions, "n0"]), length_m)


def grid(rows: int, columns: int, length_m: float) -> Graph:
    """A lattice of `rows` by `columns`, `length_m` apart, numbered `n0`, `n1`, ... row by row."""
    nodes = rows * columns
    check_size(nodes, 2 * nodes - rows - columns)
    positions = {f"n{i}": (float(i % columns), float(-(i // columns))) for i in range(nodes)}
    across = [(f"n{i}", f"n{i + 1}") for i in range(nodes) if (i + 1) % columns]
    down = [(f"n{i}", f"n{i + columns}") for i in range(nodes - columns)]
    return _uniform(positions, across + down, length_m)


def _uniform(
    positions: Mapping[str, Point], links: Iterable[tuple[str, str]], length_m: float
) -> Graph:
    nodes = [(name, {"position": position}) for name, position in positions.items()]
    return assemble(nodes, [(a, b, {"length_m": length_m}) for a, b in links])


def _on_circle(turns: float) -> Point:
    return math.sin(math.tau * turns), math.cos(math.tau * turns)
