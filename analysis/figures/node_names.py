"""Names beside a network's nodes, placed so that they never touch each other."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

from analysis.figures.placement import Points
from analysis.figures.style import short
from analysis.folders import Json

MOST_NAMES = 70
_POINTS_A_HOP = 80
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
# Straight beside its node, a name needs a wider gap than at a corner.
_REACHES = np.where(_SIDES.all(axis=1, keepdims=True), 1, 1.5)
_BACKDROP = {"boxstyle": "round,pad=0.1", "linewidth": 0, "alpha": 0.75}
# What it costs a name to cover each thing.
_LINK, _ROUTE, _NODE, _IMPORTANT_NODE = 1, 2, 4, 40


class NodeNames(Artist):
    """Names the important nodes, and then the others where they hide no node and no route.

    It places them whenever the figure is drawn, since only then is its size known.
    """

    def __init__(self, axes: Axes, network: Json, points: Points, important: Sequence[str]) -> None:
        super().__init__()
        self.set_in_layout(False)
        self._important = important
        self._obstacles = (
            np.array(list(points.values())),
            np.reshape([points[name] for name in important], (-1, 2)),
            _along(points, (link["between"] for link in network["links"])),
            _along(points, (route["path"] for route in network["routes"])),
        )
        self._labels = {}
        backdrop = {**_BACKDROP, "facecolor": axes.figure.get_facecolor()}
        for name in dict.fromkeys([*important, *(points if len(points) <= MOST_NAMES else ())]):
            label = axes.annotate(
                short(name, 22), tuple(points[name]), (0, 0), "data", "offset points"
            )
            label.set(bbox=backdrop, zorder=6, ha="center", va="center", fontsize="small")
            label.set(annotation_clip=False, in_layout=False)
            if name in important:
                label.set_fontweight("bold")
            else:
                label.set(alpha=0.7, fontsize="x-small" if len(points) > 20 else "small")
            self._labels[name] = label

    def draw(self, renderer: RendererBase) -> None:
        axes = self.axes
        assert axes is not None
        page, point, to_pixels = axes.bbox, axes.figure.dpi / 72, axes.transData.transform
        nodes, important, links, routes = map(to_pixels, self._obstacles)
        taken: list[Bbox] = []

        def cost(box: Bbox) -> float:
            if box.count_overlaps(taken) or page.count_contains(box.get_points()) < 2:
                return np.inf
            return (
                _LINK * bool(box.count_contains(links))
                + _ROUTE * bool(box.count_contains(routes))
                + _NODE * box.padded(1.5 * point).count_contains(nodes)
                + _IMPORTANT_NODE * box.padded(3 * point).count_contains(important)
            )

        for name, label in self._labels.items():
            label.set_visible(True)
            size, node = np.array(label.get_window_extent(renderer).size), to_pixels(label.xy)
            centres = _SIDES * (size / 2 + 0.5 * float(label.get_fontsize()) * point * _REACHES)
            boxes = [Bbox(node + each + np.outer([-1, 1], size + point) / 2) for each in centres]
            costs = list(map(cost, boxes))
            best = int(np.argmin(costs))
            label.set_position(tuple(centres[best] / point))
            label.set_visible(costs[best] < (np.inf if name in self._important else _ROUTE))
            if label.get_visible():
                taken.append(boxes[best])


def _along(points: Points, paths: Iterable[Sequence[str]]) -> NDArray[np.float64]:
    """Points on each hop, so close together that no name fits between two."""
    hops = {hop for path in paths for hop in pairwise(path)}
    ends = np.reshape([(points[a], points[b]) for a, b in hops], (-1, 2, 2))
    return np.linspace(ends[:, 0], ends[:, 1], _POINTS_A_HOP).reshape(-1, 2)
