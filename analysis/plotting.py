"""Drawing and saving figures. Matplotlib loads only when one of these functions is called."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.figures import Drawable
from analysis.runs.reader import Run, load_run
from analysis.studies.comparison import Comparison, compare
from analysis.studies.frame import is_study

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from analysis.figures.sheet import Drawing


def draw(
    subject: Drawable | PathLike[str] | str,
    name: str | None = None,
    *,
    ax: "Axes | Iterable[Axes] | None" = None,
    width: float | None = None,
    height: float | None = None,
) -> "Figure":
    """Draw one figure in your own matplotlib style, and return matplotlib's `Figure`.

    Args:
        subject: A run, a list of runs to overlay, a comparison, an answer of `require`, a sweep's
            result, or the folder of a run or a study.
        name: One of `figure_names(subject)`. It may be left out if there is only one.
        ax: Your own axes to draw in, with one for each panel if the figure has several.
        width: In inches. By default that of `rcParams["figure.figsize"]`.
        height: In inches. By default it fits the content, unless you have set that size.

    Example:
        >>> import analysis, scenarios
        >>> short = scenarios.load("surfnet-a2g", overrides={"learning.rounds": 3})
        >>> figure = analysis.draw(scenarios.run(short, "drawn"), "timeline", width=3.4)
        >>> float(figure.get_figwidth())
        3.4
    """
    import numpy as np

    from analysis.figures.sheet import Sheet

    if ax is not None and (width, height) != (None, None):
        raise ValueError("ax has its own size; give either ax, or width and height")
    if wrong := [size for size in (width, height) if size is not None and not size > 0]:
        raise ValueError(f"a size is {wrong[0]}; expected inches above 0")
    found = _by_name(subject)
    if name is None and len(found) == 1:
        [name] = found
    if name not in found:
        raise ValueError(f"name is {name!r}; these results have the figures {', '.join(found)}")
    given = [] if ax is None else np.ravel(np.array(ax, dtype=object)).tolist()
    return found[name].draw(Sheet(given, width, height))


def figure_names(subject: Drawable | PathLike[str] | str) -> list[str]:
    """The figures that `draw` can make of `subject`: those for which it has data."""
    return list(_by_name(subject))


def paper_style() -> AbstractContextManager[None]:
    """A context in which `draw` uses the style of the commands' figures, and not your own."""
    from analysis.figures import style

    return style.paper_style()


def _by_name(subject: Drawable | PathLike[str] | str) -> dict[str, "Drawing"]:
    from analysis.figures.gallery import drawings

    if isinstance(subject, PathLike | str) and not isinstance(subject, Run):
        folder = Path(subject)
        subject = compare(folder) if is_study(folder) else load_run(folder)
    return {each.name: each for each in drawings(subject)}


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Loading matplotlib makes so many lasting objects that collecting took a tenth of the time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def plot_run(
    run: Run,
    formats: Sequence[str] = ("png",),
    out: Path | str | None = None,
    *,
    every: bool = True,
) -> list[Path]:
    """Draw the figures of `run` in each of `formats`, into `out` or else its own `figures/`.

    With `every=False`, figures that are constant or repeat another are left out.
    """
    return save_figures(run, out or run.folder / "figures", formats, every)


def plot_runs(
    runs: Sequence[Run], out: Path | str, formats: Sequence[str] = ("png",)
) -> list[Path]:
    """Draw the accuracies and traces of `runs` over each other."""
    return save_figures(runs, out, formats)


def plot_comparison(
    comparison: Comparison, out: Path | str, formats: Sequence[str] = ("png",)
) -> list[Path]:
    """Draw the curves, intervals and heat maps of a comparison."""
    return save_figures(comparison, out, formats)


@_rare_collections()
def save_figures(
    subject: Drawable, out: Path | str, formats: Sequence[str], every: bool = True
) -> list[Path]:
    from analysis.figures.gallery import drawings

    with paper_style():
        return [path for each in drawings(subject, every) for path in each.save(Path(out), formats)]
