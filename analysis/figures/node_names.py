"""Names beside a network's nodes, placed so that they never touch each other."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from numpy.typing import NDArray

from analysis.figures.placement import Points
from analysis.figures.style import short
from analysis.folders import Json

Pixels = NDArray[np.float64]
"""Points on the page. A box is its lower left and upper right corner, and a segment its ends."""

MOST_NAMES = 70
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
        self._network, self._points, self._important = network, points, important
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
        axes, network, points = self.axes, self._network, self._points
        assert axes is not None
        pixels = dict(zip(points, axes.transData.transform(list(points.values())), strict=True))
        nodes = np.array(list(pixels.values()))
        important_nodes = np.reshape([pixels[name] for name in self._important], (-1, 2))
        links = _segments(pixels, (link["between"] for link in network["links"]))
        routes = _segments(
            pixels, (hop for route in network["routes"] for hop in pairwise(route["path"]))
        )
        page, point = axes.bbox, axes.figure.dpi / 72
        taken = np.empty((0, 2, 2))
        for name, label in self._labels.items():
            label.set_visible(True)
            size = np.array(label.get_window_extent(renderer).size)
            centres = _SIDES * (size / 2 + 0.5 * float(label.get_fontsize()) * point * _REACHES)
            corners = pixels[name] + centres[:, None] + [-(size + point) / 2, (size + point) / 2]
            costs = (
                _LINK * _crosses(links, corners)
                + _ROUTE * _crosses(routes, corners)
                + _NODE * _count_within(corners, nodes, 1.5 * point)
                + _IMPORTANT_NODE * _count_within(corners, important_nodes, 3 * point)
            )
            on_page = ((page.min <= corners) & (corners <= page.max)).all(axis=(1, 2))
            costs = np.where(on_page & ~_overlap(corners, taken), costs, np.inf)
            best = costs.argmin()
            label.set_position(tuple(centres[best] / point))
            label.set_visible(costs[best] < (np.inf if name in self._important else _ROUTE))
            if label.get_visible():
                taken = np.concatenate([taken, corners[best, None]])


def _segments(pixels: Points, hops: Iterable[Sequence[str]]) -> Pixels:
    return np.array([(pixels[a], pixels[b]) for a, b in hops]).reshape(-1, 2, 2)


def _crosses(segments: Pixels, boxes: Pixels) -> NDArray[np.bool_]:
    """For each box, whether a segment is within its width and its height at the same point."""
    start, step = segments[:, 0], segments[:, 1] - segments[:, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        enters, leaves = np.sort((boxes[:, :, None] - start) / step, axis=1).swapaxes(0, 1)
    crossing = enters.max(axis=2, initial=0) <= leaves.min(axis=2, initial=1)
    return np.asarray(crossing.any(axis=1))


def _overlap(boxes: Pixels, others: Pixels) -> NDArray[np.bool_]:
    meet = (boxes[:, None, 0] < others[:, 1]) & (others[:, 0] < boxes[:, None, 1])
    return np.asarray(meet.all(axis=2).any(axis=1))


def _count_within(boxes: Pixels, points: Pixels, margin: float) -> NDArray[np.intp]:
    within = (boxes[:, None, 0] - margin <= points) & (points <= boxes[:, None, 1] + margin)
    return np.asarray(within.all(axis=2).sum(axis=1))
