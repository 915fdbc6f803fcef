"""The spaces that parameters live in."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from learning.arrays import Floats

_LONGEST_PERIOD = np.finfo(np.float64).max
"""No turns of it are nothing, where no turns of an infinite one would be NaN."""


@runtime_checkable
class Geometry(Protocol):
    """Log and Exp maps. Both act on the last axis, so a stack of points works too."""

    def log(self, base: Floats, points: Floats) -> Floats:
        """The shortest step from `base` to each point."""

    def exp(self, base: Floats, step: Floats) -> Floats:
        """The point reached by taking `step` from `base`."""


@dataclass(frozen=True)
class Euclidean:
    """Flat space: steps are plain differences."""

    def log(self, base: Floats, points: Floats) -> Floats:
        return points - base

    def exp(self, base: Floats, step: Floats) -> Floats:
        return base + step


@dataclass(frozen=True)
class Torus:
    """Each parameter wraps with its own period. An infinite period never wraps.

    Example:
        >>> import numpy as np
        >>> from learning import Torus
        >>> torus = Torus(periods=np.array([2 * np.pi]))
        >>> torus.log(np.array([3.1]), np.array([-3.1])).round(3)
        array([0.083])
    """

    periods: Floats
    """One for each parameter."""

    def wrap(self, values: Floats) -> Floats:
        """The same angles, each within half a period of zero."""
        turns = np.floor(values / self.periods + 0.5)
        wrapped: Floats = values - turns * np.minimum(self.periods, _LONGEST_PERIOD)
        return wrapped

    def log(self, base: Floats, points: Floats) -> Floats:
        """The shortest steps from `base` to `points`."""
        return self.wrap(points - base)

    def exp(self, base: Floats, step: Floats) -> Floats:
        """Where `step` leads from `base`."""
        return self.wrap(base + step)


@dataclass(frozen=True)
class Sphere:
    """The sphere about the origin through `base`: steps turn the vector and keep its length."""

    def log(self, base: Floats, points: Floats) -> Floats:
        radius = np.linalg.norm(base)
        pole = base / radius
        along = (points @ pole)[..., np.newaxis]
        across = points - along * pole
        width = np.linalg.norm(across, axis=-1, keepdims=True)
        direction = np.divide(across, width, out=np.zeros_like(across), where=width > 0)
        step: Floats = radius * np.arctan2(width, along) * direction
        return step

    def exp(self, base: Floats, step: Floats) -> Floats:
        angle = np.linalg.norm(step, axis=-1, keepdims=True) / np.linalg.norm(base)
        point: Floats = np.cos(angle) * base + np.sinc(angle / np.pi) * step
        return point
