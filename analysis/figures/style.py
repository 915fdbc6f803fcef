"""The look of the figures: colours, lines and the size of text, from matplotlib's settings."""

import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib import colormaps, rcParams, rcParamsDefault
from matplotlib.colors import Colormap
from matplotlib.font_manager import FontProperties, get_font_names

# Okabe and Ito's palette, which stays distinct with every common kind of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#222222", "#F0E442")
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, BLACK, YELLOW = COLOURS
GREY, PALE = "#777777", "#D9D9D9"
MOST_LINES = 16

_NO_BREAK = "\N{NO-BREAK SPACE}"
_MARKERS = "os^Dv<>p"
_DASHES = ("-", "--", ":", "-.")
_MOST_MARKERS, _SPARSE_MARKERS = 60, 6
_CHARACTER_EMS, _LINE_EMS = 0.585, 1.36
_EAST_ASIAN_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Micro Hei"),  # Linux
    *("Arial Unicode MS", "Hiragino Sans"),  # macOS
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),  # Windows
)
_STYLE = {
    "agg.path.chunksize": 10_000,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": "medium",
    "figure.dpi": 200,
    "font.size": 9,
    "grid.color": "#EBEBEB",
    "legend.columnspacing": 1.3,
    "legend.fontsize": 8.5,
    "legend.title_fontsize": 8.5,
    "legend.frameon": False,
    "legend.handlelength": 1.7,
    "legend.handletextpad": 0.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 3,
    # Journals refuse Type 3 fonts.
    "pdf.fonttype": 42,
    "svg.hashsalt": "qfedsim",
}


@contextmanager
def paper_style() -> Iterator[None]:
    """The style of the commands' figures, in place of your own matplotlib settings."""
    installed = set(get_font_names())
    fonts = ["DejaVu Sans", *(name for name in _EAST_ASIAN_FONTS if name in installed)]
    with (
        matplotlib.style.context(["default", _STYLE, {"font.family": fonts}]),
        warnings.catch_warnings(),
    ):
        # A character that no font has shows as a box, and would warn in every figure.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not")
        yield


def ink() -> Any:
    """The colour that stands out most from the background."""
    return rcParams["text.color"]


def colour_map() -> Colormap:
    return colormaps.get_cmap(rcParams["image.cmap"])


def line_height() -> float:
    """The inches from one tick label to the next, where they stand in rows."""
    return _LINE_EMS * _font_inches("ytick.labelsize")


def characters_in(inches: float) -> int:
    return int(inches / (_CHARACTER_EMS * _font_inches("font.size")))


def _font_inches(setting: Any) -> float:
    return FontProperties(size=rcParams[setting]).get_size_in_points() / 72


def line_look(index: int, points: int | None = None, *, sparse: bool = False) -> dict[str, Any]:
    """The colour, dash and marker of one line among several.

    Few `points` each get a marker. With `sparse`, a line of any length gets a handful, staggered,
    so that lines which overlap can be told apart in grey too.
    """
    cycle = rcParams["axes.prop_cycle"]
    is_own = cycle != rcParamsDefault["axes.prop_cycle"]
    looks = list(cycle) if is_own else [{"color": colour} for colour in COLOURS]
    lap, place = index // len(looks), index % len(_MARKERS)
    look = {"color": ink(), "linestyle": _DASHES[lap % len(_DASHES)], "marker": ""}
    look |= looks[index % len(looks)]
    if sparse and points:
        gap = max(points // _SPARSE_MARKERS, 1)
        first = gap * (3 * place % len(COLOURS)) // len(COLOURS)
        return look | {"marker": _MARKERS[place], "markevery": (first, gap), "markersize": 4}
    return look | {"marker": _MARKERS[place] if points and points <= _MOST_MARKERS else ""}


def short(name: str, most: int = 28) -> str:
    """A user's name on one line, with its middle cut out if it is too long."""
    text = "".join(character if character.isprintable() else " " for character in name)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def wrapped(name: str, width: int, lines: int) -> str:
    """A name on about so many lines. Only one that is longer still loses its middle."""
    # A line breaks beside an equals sign sooner than within a word, or before a unit.
    text = re.sub(r"(?<=\d) ", _NO_BREAK, short(name, width * lines))
    if max(map(len, text.split(" "))) > width:
        text = text.replace("=", " = ")
    return textwrap.fill(text, width).replace(_NO_BREAK, " ")
