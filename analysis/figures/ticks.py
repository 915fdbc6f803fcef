"""The scales and ticks of an axis: counts, powers of ten and units of time."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.axis import Axis
from numpy.typing import ArrayLike, NDArray

from analysis.quantities import time_scale

_LOG_SCALE_DECADES = 1.5


def known(values: ArrayLike) -> NDArray[np.float64]:
    """The finite ones."""
    numbers = np.asarray(values, dtype=float)
    return numbers[np.isfinite(numbers)]


def is_constant(values: ArrayLike) -> bool:
    """Whether the known values differ by no more than rounding."""
    return bool(np.allclose(known(values), known(values)[:1], rtol=1e-6, atol=0))


def count_ticks(axis: Axis) -> None:
    """Whole numbers, with 20k for 20,000."""
    whole = ticker.MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])
    axis.set_major_locator(whole)
    axis.set_major_formatter(ticker.EngFormatter(sep=""))


def decades_if_wide(values: ArrayLike) -> float:
    """The powers of ten that positive values span, if they call for a logarithmic axis, or 0."""
    numbers = known(values)
    if not numbers.size or numbers.min() <= 0:
        return 0
    decades = math.log10(numbers.max() / numbers.min())
    return decades if decades > _LOG_SCALE_DECADES else 0


def log_if_wide(axis: Axis, values: ArrayLike, margin: float = 0) -> bool:
    """Make the axis logarithmic if the values call for it. It shows `margin` decades more."""
    if decades := decades_if_wide(values):
        log_scale(axis, decades + margin)
    return bool(decades)


def log_scale(axis: Axis, decades: float) -> None:
    """With plain numbers, where the usual ones are formulas."""
    if axis is axis.axes.xaxis:
        axis.axes.set_xscale("log", nonpositive="mask")
    else:
        axis.axes.set_yscale("log")
    axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,)))
    large = ticker.EngFormatter(sep="")
    axis.set_major_formatter(lambda x, _: large(x) if x >= 1000 else f"{x:g}")
    axis.set_minor_formatter(ticker.NullFormatter())


def fit_time_unit(axis: Axis) -> None:
    """Let an axis whose label ends in `(s)` read in the unit that fits. Data stay in seconds."""
    if not (label := axis.get_label_text()).endswith("(s)") or not len(axis.get_majorticklocs()):
        return
    low, high = axis.get_view_interval()
    scale = time_scale(high if axis.get_scale() == "linear" else math.sqrt(low * high))
    locator = axis.get_major_locator()
    if scale.size != 1 or isinstance(locator, _InUnits):
        axis.set_major_locator(_InUnits(locator, scale.size))
        axis.set_major_formatter(lambda seconds, _: f"{seconds / scale.size:g}")
        axis.set_label_text(f"{label.removesuffix('(s)')}({scale.unit})")


class _InUnits(ticker.Locator):
    """Puts another locator's ticks at round numbers of a unit of this `size`."""

    def __init__(self, plain: ticker.Locator, size: float) -> None:
        self.plain: ticker.Locator = plain.plain if isinstance(plain, _InUnits) else plain
        self.size = size

    def __call__(self) -> Sequence[float]:
        assert self.axis is not None
        low, high = self.axis.get_view_interval()
        ticks = self.plain.tick_values(low / self.size, high / self.size)
        return [tick * self.size for tick in ticks]

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        return self.plain.nonsingular(v0, v1)
