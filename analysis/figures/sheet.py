"""How every figure is made: a `Drawing` paints on a `Sheet`, which has the size and the panels."""

import io
import math
import re
import textwrap
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from matplotlib import rcParams, rcParamsDefault
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import offset_copy

from analysis.figures.panel import Panel
from analysis.figures.style import characters_in, line_height, short
from analysis.figures.ticks import fit_time_unit
from analysis.folders import write_whole

_USUAL_WIDTH = 6.4
_NARROW_CHARACTERS = 60
_HANDLE_CHARACTERS = 5
_LONGEST_ENTRY = 80
_NOT_FOR_TEX = re.compile(r"[^ -~\n]|[$%&#_{}\\^~<>|]")
_FILE_OPTIONS: dict[str, dict[str, Any]] = {
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
    # Run lengths suit flat colours, and are much quicker to find than repeated strings.
    "png": {"pil_kwargs": {"compress_type": zlib.Z_RLE}},
}


class _NotebookFigure(Figure):
    """Shows itself in a notebook even if pyplot was never loaded."""

    def _repr_png_(self) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format="png")
        return content.getvalue()


class Sheet:
    """The caller's own axes, or else a new figure. Sizes are in inches."""

    def __init__(
        self, given: Sequence[Axes] = (), width: float | None = None, height: float | None = None
    ) -> None:
        self._given = list(given)
        self._panels = self._given
        self._legend: dict[str, Artist] = {}
        size = rcParams["figure.figsize"]
        is_chosen = not width and list(size) != list(rcParamsDefault["figure.figsize"])
        self._height = height or (size[1] if is_chosen else None)
        if given:
            self.figure = cast(Figure, given[0].get_figure(root=True))
            self.width = sum(each.bbox.width for each in self._top_row()) / self.figure.dpi
        else:
            self.width = width or size[0]
            self.figure = _NotebookFigure((self.width, height or size[1]), layout="constrained")
            # Without a canvas of its own, a figure makes a new one to measure each text.
            FigureCanvasAgg(self.figure)
        self._own_texts = {(text, text.get_text()) for text in self.figure.findobj(Text)}

    @property
    def characters(self) -> int:
        """About how many fit on a line across the sheet."""
        return characters_in(self.width)

    @property
    def is_narrow(self) -> bool:
        return self.characters < _NARROW_CHARACTERS

    def allows(self, panels: int) -> bool:
        """Whether there are axes for so many panels, some of which a figure could do without."""
        return not self._given or len(self._given) >= panels

    def plot_height(self, usual: float = 3.1) -> float:
        """The height for what is `usual` at a page's width. Labels do not shrink with the width."""
        return usual * math.sqrt(self.width / _USUAL_WIDTH)

    def panel(self, height: float | None = None) -> Panel:
        return self.panels([[0]], height or self.plot_height())[0]

    def panels(self, mosaic: Sequence[Sequence[int]], height: float, **options: Any) -> list[Panel]:
        """Panels that are numbered from 0 in `mosaic`, where -1 is a gap.

        `options` are those of `subplot_mosaic`. `height` holds unless the caller chose one.
        """
        count = int(np.max(mosaic)) + 1
        if not self._given:
            self.figure.set_figheight(self._height or height)
            grid: Any = mosaic
            made = self.figure.subplot_mosaic(grid, empty_sentinel=-1, **options)
            self._panels = [made[number] for number in range(count)]
        elif len(self._given) != count:
            raise ValueError(f"ax has {len(self._given)} axes; this figure needs {count}")
        for axes in self._given[1:]:
            if options.get("sharex") and axes not in axes.get_shared_x_axes():
                axes.sharex(self._given[0])
            if options.get("sharey") and axes not in axes.get_shared_y_axes():
                axes.sharey(self._given[0])
        return [Panel(axes, self._legend) for axes in self._panels]

    def finish(self, remark: str) -> None:
        """Add the legend, for which a new figure grows, and settle the units and the texts."""
        for axes in self._panels:
            fit_time_unit(axes.xaxis)
            fit_time_unit(axes.yaxis)
        box = self._add_legend(self._legend, remark) if self._legend or remark else None
        for text in self.figure.findobj(Text):
            # A name is no formula. Other texts stay free to be replaced by one.
            words = text.get_text()
            if (text, words) not in self._own_texts and _NOT_FOR_TEX.search(words):
                text.set(usetex=False, parse_math="$" not in words)
        if box and not self._given and not self._height:
            growth = box.get_window_extent().height / self.figure.dpi
            self.figure.set_figheight(self.figure.get_figheight() + growth)

    def _add_legend(self, legend: dict[str, Artist], title: str) -> Artist:
        """Above the axes, where it hides no data."""
        # A layout engine would squeeze the caller's axes for a legend that juts out of them.
        room = self._panels[0].bbox.width / self.figure.dpi if self._given else self.width
        widest = max(characters_in(room) - _HANDLE_CHARACTERS, 12)
        labels = [textwrap.fill(short(label, _LONGEST_ENTRY), widest) for label in legend]
        widths = [_entry_width(label) for label in labels]
        fitting = (
            count
            for count in range(len(labels), 1, -1)
            if sum(map(max, np.array_split(widths, count))) <= room
        )
        rows = max(math.ceil(len(labels) / next(fitting, 1)), 1)
        for artist, label in zip(legend.values(), labels, strict=True):
            artist.set_label(label)  # for a caller who makes the legend anew
        content = (list(legend.values()), labels)
        options: dict[str, Any] = {"ncols": math.ceil(len(labels) / rows) or 1, "title": title}
        if self._given:
            first = self._panels[0]
            # This leaves a line for a title, which the caller may yet add.
            lines = 1 + (first.get_title() + first.get_title("left")).count("\n")
            lift = (1.2 * lines + 0.5) * line_height()
            above = offset_copy(first.transAxes, self.figure, y=lift)
            options |= {"bbox_to_anchor": (0, 1), "bbox_transform": above, "borderaxespad": 0}
            return first.legend(*content, loc="lower left", **options)
        return self.figure.legend(*content, loc="outside upper center", **options)

    def _top_row(self) -> list[Axes]:
        return [each for each in self._given if each.bbox.y1 > self._given[0].bbox.y0]


def _entry_width(label: str) -> float:
    """The inches that it takes in a legend, with its handle and the gap to the next column."""
    font = FontProperties(size=rcParams["legend.fontsize"])
    ems = rcParams["legend.handlelength"] + rcParams["legend.handletextpad"]
    ems += rcParams["legend.columnspacing"]
    measure = partial(text_to_path.get_text_width_height_descent, prop=font, ismath=False)
    text = max(measure(line)[0] for line in label.split("\n"))
    return float(text + ems * font.get_size_in_points()) / 72


@dataclass(frozen=True)
class Drawing:
    """A figure that has data. It costs little until it is drawn."""

    name: str
    """The file's name, without a suffix."""
    caption: str
    paint: Callable[[Sheet], None]
    dull: bool = False
    """Whether it is constant or repeats another figure, so that only `plot` draws it unasked."""
    remark: str = ""
    """A warning that belongs in the figure itself."""

    def draw(self, sheet: Sheet | None = None) -> Figure:
        """In the matplotlib style that is in force."""
        sheet = sheet or Sheet()
        self.paint(sheet)
        sheet.finish(self.remark)
        return sheet.figure

    def save(self, folder: Path, formats: Iterable[str]) -> list[Path]:
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / f"{self.name}.{suffix}" for suffix in formats]
        if paths:
            figure = self.draw()
            for path in paths:
                write_whole(path, render(figure, path.suffix[1:]))
        return paths


def render(figure: Figure, suffix: str) -> bytes:
    """The content of a figure's file. The same figure gives the same bytes on any day."""
    # Laid out once and for all. Otherwise each file would do so twice.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    content = io.BytesIO()
    figure.savefig(content, format=suffix, **_FILE_OPTIONS.get(suffix, {}))
    return content.getvalue()
