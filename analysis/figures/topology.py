"""The network, with the routes that the run planned."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D

from analysis.figures.node_names import MOST_NAMES, NodeNames
from analysis.figures.panel import Panel
from analysis.figures.placement import Points, node_points
from analysis.figures.sheet import Drawing, Sheet
from analysis.figures.style import COLOURS, GREY, SKY, ink, line_look
from analysis.folders import Json
from analysis.runs.reader import Run

_MOST_COLOURED_ROUTES = 200
_POOR_TO_GOOD = LinearSegmentedColormap.from_list("fidelity", ["#000000", "#BBBBBB"])


def topology(run: Run) -> Iterator[Drawing]:
    if count := len(run.network["nodes"]):
        caption = f"The network's {count:,} nodes, and the routes planned before any fault."
        yield Drawing("topology", caption, partial(_paint, run.network))


def _paint(network: Json, sheet: Sheet) -> None:
    points = node_points(network)
    width, height = np.ptp(list(points.values()), axis=0)
    tallest = sheet.plot_height(min(2.6 + 0.1 * len(points), 6))
    inches = float(np.clip(sheet.width * height / (width or 1) + 0.3, 1.3, tallest))
    panel = sheet.panel(inches)
    axes = panel.axes
    # Marks shrink as the network grows, and with the sheet.
    size = float(np.clip(1.4 * sheet.width / np.sqrt(len(points)), 0.25, 1))
    _draw_routes(panel, network["routes"], points, size)
    _draw_links(axes, network["links"], points, size)
    _draw_nodes(panel, network, points, size)
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.09, 0.35 / inches)
    axes.set_axis_off()
    server, ends = network.get("server"), _route_ends(network)
    important = [server] if server else []
    for names in (network.get("regions", ()), ends):
        important += [name for name in names if name not in important and len(names) <= MOST_NAMES]
    axes.add_artist(NodeNames(axes, network, points, important))


def _route_ends(network: Json) -> list[str]:
    ends = (route["path"][end] for route in network["routes"] for end in (0, -1))
    return [name for name in dict.fromkeys(ends) if name != network.get("server")]


def _draw_nodes(panel: Panel, network: Json, points: Points, size: float) -> None:
    def mark(label: str, names: Iterable[str], marker: str, diameter: float, colour: str) -> None:
        x, y = np.reshape([points[name] for name in names if name], (-1, 2)).T
        edge = 0 if colour == GREY else min(diameter / 7, 0.8)
        panel.points(label, x, y, marker, ms=diameter, mfc=colour, mec=ink(), mew=edge, zorder=3)

    ends = _route_ends(network)
    mark("", points, "o", 4 * size, GREY)
    mark("end of a route", ends, "o", max(6 * size, 2.2 if ends[MOST_NAMES:] else 4.5), "white")
    mark("node of a region", network.get("regions") or (), "s", max(8 * size, 4), ink())
    mark("server", [network.get("server") or ""], "*", 13, ink())


def _draw_routes(panel: Panel, routes: list[Json], points: Points, size: float) -> None:
    paths = [np.array([points[name] for name in route["path"]]) for route in routes]
    # The routes of a GHZ flow, of a region and of gossip share a name.
    names = dict.fromkeys(route["name"] for route in routes)
    if len(names) > len(COLOURS) or len(routes) > _MOST_COLOURED_ROUTES:
        lines = LineCollection(paths, color=SKY, linewidth=4 * size, zorder=1)
        panel.named(f"{len(routes):,} routes", panel.axes.add_collection(lines))
        return
    colours = {name: line_look(index)["color"] for index, name in enumerate(names)}
    for index, (route, path) in enumerate(zip(routes, paths, strict=True)):
        colour = colours[route["name"]]
        # A route is wider than the later ones that share its links, so that it shows around them.
        hops = _hops(route)
        covering = {later["name"] for later in routes[index:] if hops & _hops(later)}
        width = (4.5 + 3 * (len(covering) - 1)) * max(size, 0.5)
        panel.axes.plot(*path.T, color=colour, linewidth=width, solid_capstyle="round", zorder=1)
        panel.named(route["name"], Line2D([], [], color=colour, linewidth=4))


def _hops(route: Json) -> set[frozenset[str]]:
    return set(map(frozenset, pairwise(route["path"])))


def _draw_links(axes: Axes, links: list[Json], points: Points, size: float) -> None:
    segments = [[points[name] for name in link["between"]] for link in links]
    lines = LineCollection(segments, linewidth=1.2 * size, zorder=2, cmap=_POOR_TO_GOOD)
    axes.add_collection(lines)
    fidelities = np.array([link["pair_fidelity"] for link in links], dtype=float)
    if len(links) and np.ptp(fidelities) > 1e-6:
        lines.set_array(fidelities)
        label = "Nominal pair fidelity of the link"
        bar = axes.figure.colorbar(lines, label=label, location="bottom", shrink=0.5, pad=0.01)
        bar.ax.locator_params(nbins=4)
    else:
        lines.set_color("#AAAAAA")
