"""The marks and axes that every figure is made of."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from analysis.figures.style import GREY, characters_in, ink, line_height, line_look, wrapped
from analysis.figures.ticks import count_ticks, known, log_if_wide
from analysis.metrics import CLASSICAL_PAIR_FIDELITY, CLASSICAL_TELEPORT_FIDELITY

Mark = TypeVar("Mark", bound=Artist)

MOST_NAMED_ROWS = 40
_MOST_VECTOR_MARKS = 3000
_CLASSICAL_LIMITS = {
    "pair_fidelity": (CLASSICAL_PAIR_FIDELITY, "1/2"),
    "teleport_fidelity": (CLASSICAL_TELEPORT_FIDELITY, "2/3"),
    # Above one half, a GHZ state is entangled among all its members.
    "ghz_fidelity": (1 / 2, "1/2"),
}
# A limit is drawn to scale once a value has fallen this part of the way from 1 towards it.
_NEAR_THE_LIMIT = 0.4
_NARROWEST_FIDELITIES = 0.01


def rows_height(rows: int, lines: int = 1) -> float:
    """The inches that a panel needs for rows whose names take so many lines."""
    return 0.8 + line_height() * rows * lines if rows <= MOST_NAMED_ROWS else 3.4


class Panel:
    """One axes of a figure. A mark enters the figure's legend under its `name`, if it has one."""

    def __init__(self, axes: Axes, legend: dict[str, Artist]) -> None:
        self.axes, self.x, self.y, self.set = axes, axes.xaxis, axes.yaxis, axes.set
        self._legend = legend
        self._bar_height = 0.7

    @property
    def inches(self) -> float:
        return self.axes.bbox.width / self.axes.figure.dpi

    def named(self, name: str, mark: Mark) -> Mark:
        if name:
            self._legend[name] = mark
        return mark

    def line(self, name: str, x: ArrayLike, y: ArrayLike, index: int = 0, **look: Any) -> Line2D:
        """In the look of line number `index`, unless `look` says otherwise."""
        look = line_look(index, np.size(x)) | look
        return self.named(name, self.axes.plot(x, y, **look)[0])

    def points(self, name: str, x: ArrayLike, y: ArrayLike, marker: str, **look: Any) -> None:
        if count := np.size(x):
            many = count > _MOST_VECTOR_MARKS
            self.line(name, x, y, marker=marker, linestyle="", rasterized=many, **look)

    def band(self, name: str, x: ArrayLike, low: ArrayLike, high: ArrayLike, **look: Any) -> None:
        self.named(name, self.axes.fill_between(x, low, high, linewidth=0, **look))

    def level(self, name: str, level: float, *, upright: bool = False, **look: Any) -> None:
        """A line across the panel, dashed and grey unless `look` says otherwise."""
        # Unlike axhline alone, a point keeps a margin between the line and the axes' edge.
        self.axes.update_datalim([(level, level)], updatex=upright, updatey=not upright)
        self.axes.autoscale(axis="x" if upright else "y")
        draw = self.axes.axvline if upright else self.axes.axhline
        self.named(name, draw(level, **{"color": GREY, "linestyle": "--", "linewidth": 1, **look}))

    def bars(
        self, name: str, rows: ArrayLike, starts: ArrayLike, ends: ArrayLike, colour: str = ""
    ) -> None:
        """Bars along the rows, which count from 1."""
        y, half = np.asarray(rows), self._bar_height / 2
        look = {"facecolor": colour or line_look(0)["color"], "antialiased": self._bar_height < 1}
        self.boxes(name, starts, ends, y - half, y + half, **look)

    def boxes(self, name: str, *edges: ArrayLike, **look: Any) -> None:
        """From left, right, bottom and top edges. One artist stays quick for 100,000 boxes."""
        left, right, below, above = np.broadcast_arrays(*edges)
        corners = np.array([(left, below), (left, above), (right, above), (right, below)])
        if shapes := list(corners.transpose(2, 0, 1)[right > left]):
            many = len(shapes) > _MOST_VECTOR_MARKS
            boxes = PolyCollection(shapes, linewidth=0, rasterized=many, **look)
            self.named(name, self.axes.add_collection(boxes, autolim=False))

    def cells(self, grid: ArrayLike, **look: Any) -> AxesImage:
        """A heat map, whose rows and columns count from 1."""
        height, width = np.shape(grid)
        extent = (0.5, width + 0.5, height + 0.5, 0.5)
        self.axes.grid(visible=False)
        return self.axes.imshow(grid, aspect="auto", interpolation="nearest", extent=extent, **look)

    def note(self, reason: str) -> None:
        """Say why the panel is empty."""
        self.axes.text(0.5, 0.5, reason, color=GREY, ha="center", transform=self.axes.transAxes)

    def time_axis(self, end_s: float, outages: Sequence[tuple[float, float]] = ()) -> None:
        """The times at which a route was broken are greyed out."""
        self.set(xlabel="Simulated time (s)", xlim=(0, end_s * 1.01 or 1))
        starts, ends = np.reshape(outages, (-1, 2)).T
        look = {"facecolor": GREY, "alpha": 0.28, "transform": self.axes.get_xaxis_transform()}
        self.boxes("fault on a route", starts, ends, 0, 1, zorder=0, **look)

    def round_axis(self, start: float, end: float) -> None:
        self.set(xlabel="Round", xlim=(start, end))
        count_ticks(self.x)

    def amount_axis(self, label: str, values: ArrayLike) -> None:
        """Start the y axis at zero, or make it logarithmic if the values differ too much."""
        self.set(ylabel=label)
        if not log_if_wide(self.y, values):
            self.set(ylim=(0, self.axes.get_ylim()[1] * 1.04))

    def row_axis(
        self, names: Sequence[str], label: str = "Client", width: int = 22, lines: int = 1
    ) -> None:
        """Name each row from the top, or number them under `label` if they are too many."""
        self.set(ylim=(len(names) + 0.5, 0.5))
        self.y.grid(visible=False)
        if len(names) <= MOST_NAMED_ROWS:
            labels = [wrapped(name, width, lines) for name in names]
            self.y.set_ticks(range(1, len(names) + 1), labels)
            self.y.set_tick_params(length=0)
        else:
            self._bar_height = 1
            count_ticks(self.y)
            self.set(ylabel=label)

    def classical_limit(
        self, metric: str, values: ArrayLike, *, upright: bool = False, words: str = ""
    ) -> None:
        """Show the limit of `metric`, if it is a fidelity. `upright` is for values along x.

        Far below the values it is only named, since to scale it would flatten all that they do.
        """
        kind = next(filter(metric.endswith, _CLASSICAL_LIMITS), None)
        if kind is None:
            return
        axes, numbers, (limit, fraction) = self.axes, known(values), _CLASSICAL_LIMITS[kind]
        text = f"classical limit: {words or fraction}"
        if len(text) > characters_in(self.inches):
            text = text.replace(": ", ":\n")
        if not numbers.size or numbers.min() < 1 - _NEAR_THE_LIMIT * (1 - limit):
            self.level("", limit, upright=upright, color=ink(), linestyle=":")
            place = (limit, 0) if upright else (0, limit)
            frame = axes.get_xaxis_transform() if upright else axes.get_yaxis_transform()
        else:
            text, place, frame = f"{'←' if upright else '↓'} {text}", (0, 0), axes.transAxes
            inches = line_height() * (1 + text.count("\n"))
            axes.margins(y=max(1.5 * inches * axes.figure.dpi / axes.bbox.height, 0.1))
            if not upright and np.ptp(numbers) < _NARROWEST_FIDELITIES:
                # Do not blow rounding errors up into a trend.
                middle, reach = float(numbers.mean()), _NARROWEST_FIDELITIES
                axes.set_ylim(middle - reach, min(middle + reach, 1.001))
        note = axes.annotate(text, place, (3, 3), frame, "offset points", size="small", alpha=0.75)
        note.set_in_layout(False)


def label_edges(panels: Sequence[Panel], xlabel: str, ylabel: str) -> None:
    """Label the lowest and the leftmost panels, in whatever grid the caller has them."""
    boxes = [panel.axes.bbox for panel in panels]
    for panel, box in zip(panels, boxes, strict=True):
        is_lowest = not any(each.x0 == box.x0 and each.y0 < box.y0 for each in boxes)
        panel.set(xlabel=xlabel if is_lowest else "")
        if is_lowest:
            panel.x.set_tick_params(labelbottom=True)
        if box.x0 == boxes[0].x0:
            panel.set(ylabel=ylabel)
