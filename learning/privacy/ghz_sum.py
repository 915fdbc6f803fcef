"""One vector's sum over GHZ states: the clients' angles, and what the server reads.

A sum's *spread* is the root mean square expected of a cluster's mean along one direction. It is
public, and scales the angles. It follows from parities, and from no single update.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from learning.arrays import Floats, Integers
from learning.privacy.directions import Reading
from learning.privacy.ghz_states import Cluster
from learning.privacy.groups import Group, by_group

LEAST_CONTRAST = 0.02
"""Below this, a cluster's parities say next to nothing about its sum."""

_WANTED_CONTRAST = 0.5
_COSINE_ERROR = 0.1
"""The standard error of a cluster's mean cosine, from which the server tells a wrapped sum."""
_MOST_COSINES = 10_000
_MIXED_DIRECTIONS = 8
_LADDER = 4.0 ** np.arange(-11, 7)
"""The worths of one radian at which the spread of a sum is sought."""
_SPREADS = np.geomspace(_LADDER[0], _LADDER[-1], 200)
_CURVES = np.exp(-((_SPREADS[:, np.newaxis] / _LADDER) ** 2) / 2)
"""For each of those spreads, the mean cosines along the ladder."""
_FEWEST_SHOTS, _FEWEST_SINES = 4, 256
_ANGLE_VARIANCES = np.geomspace(0.01, 1, 41)
_TRACKING_GAIN = 0.6
_BIT_ERROR = 1e-3


def default_shots(directions: int) -> int:
    """A small model gets more: each of its weights matters, and its states are few anyway."""
    return max(_FEWEST_SHOTS, math.ceil(_FEWEST_SINES / directions))


def tests_for_contrast(states: int, contrast: float) -> int:
    """Tests that give the contrast to a tenth. A sum on more `states` deserves a finer one."""
    return max(min(_MOST_COSINES, math.ceil((contrast**-2 - 1) / _COSINE_ERROR**2)), states // 8)


def states_for_bits(bits: int, contrast: float) -> int:
    """What an exact sum is charged: a majority vote on each bit, by Hoeffding's bound."""
    return math.ceil(bits * 2 * math.log(1 / _BIT_ERROR) / contrast**2)


def default_cluster_size(contrasts: Sequence[float]) -> int:
    """The most clients, of these contrasts, whose GHZ states keep half of theirs."""
    typical = math.exp(np.mean(np.log(np.maximum(contrasts, LEAST_CONTRAST))))
    size = math.log(_WANTED_CONTRAST) / math.log(typical) if typical < 1 else math.inf
    return max(1, int(min(size, len(contrasts))))


@dataclass(frozen=True, kw_only=True)
class GhzSum:
    """How a vector is measured along so many `directions`.

    `shots` states measure the sine of each direction's summed angle. Further states measure
    cosines. Their mean falls as the angles spread, so it shows whether the angles have wrapped,
    and sets the next round's scale.
    """

    directions: int
    shots: int
    contrast: float
    """The least that a cluster is expected to have."""

    def states(self, spread: float) -> int:
        """Those for each cluster. A `spread` of NaN is not yet known, and must be found first."""
        return self._sines + self._cosines + len(self._ladder) * math.isnan(spread)

    def add(
        self,
        clusters: Mapping[Group, Cluster],
        weights: Floats,
        coordinates: Floats,
        spread: float,
        generator: np.random.Generator,
    ) -> tuple[Reading | None, float]:
        """The sum of the clients' weighted rows, or None if it wrapped; and the next spread."""
        groups = list(clusters)
        totals = np.array([each.sum() for each in by_group(weights, groups)])
        each_cluster = zip(clusters.values(), by_group(coordinates, groups), totals, strict=True)
        parties = [(cluster, rows / total) for cluster, rows, total in each_cluster]
        if math.isnan(spread):
            spread = max(self._first_spread(*each, generator) for each in parties)
        unit = spread / math.sqrt(self._angle_variance)
        signs = [each.measure(self._angles(own / unit), generator) for each, own in parties]
        contrasts = np.array([each.contrast for each in clusters.values()])
        return self._read(np.array(signs), totals, contrasts, spread)

    def _first_spread(
        self, cluster: Cluster, rows: Floats, generator: np.random.Generator
    ) -> float:
        """From where its cosines rise from 0 to 1, as the angles go from too wide to too narrow."""
        angles = _mixtures(rows, len(self._ladder)) / self._ladder[:, np.newaxis]
        cosines = cluster.measure(angles, generator).reshape(len(_LADDER), -1).mean(axis=1)
        misfits = ((_CURVES - cosines / cluster.contrast) ** 2).sum(axis=1)
        return float(_SPREADS[np.argmin(misfits)])

    def _angles(self, rows: Floats) -> Floats:
        # The clients share the quarter turn that makes a sine of a cosine.
        for_sines = np.tile(rows, self.shots).T - np.pi / 2 / len(rows)
        return np.concatenate([for_sines, _mixtures(rows, self._cosines)])

    def _read(
        self, signs: Floats, weights: Floats, contrasts: Floats, spread: float
    ) -> tuple[Reading | None, float]:
        """The server's part, from each cluster's parities, weight and contrast."""
        variance = self._angle_variance
        cosines = signs[:, self._sines :].mean(axis=1) / contrasts
        errors = 1 / contrasts / math.sqrt(self._cosines)
        # Too wide: half the expected cosine, or surely three times the expected spread.
        least = np.maximum(math.exp(-variance / 2) / 2, math.exp(-9 * variance / 2) - 4 * errors)
        if (cosines < least).any():
            # A cosine that is lost in its noise no longer tells by how much.
            wider = -2 * math.log(cosines.min()) if (cosines > 2 * errors).all() else math.nan
            return None, spread * math.sqrt(wider / variance)
        sines = signs[:, : self._sines].reshape(len(signs), self.shots, -1).mean(axis=1)
        unit = spread / math.sqrt(variance)
        # For normal angles Φ, sin Φ follows Φ with the slope exp(−σ²/2).
        coordinates = unit * math.exp(variance / 2) * (weights / contrasts) @ sines
        noise = unit**2 * float(np.sum(weights**2 * _noise(variance, self.shots, contrasts)))

        # The scale follows the clusters' mean, unless that would bring the widest near its limit.
        cosine = min(np.average(cosines, weights=contrasts**2), cosines.min() ** (2 / 3))
        seen = max(-2 * math.log(cosine), variance / 8)
        return Reading(coordinates, noise), spread * (seen / variance) ** (_TRACKING_GAIN / 2)

    @property
    def _sines(self) -> int:
        return self.shots * self.directions

    @property
    def _cosines(self) -> int:
        return max(self._fewest_cosines, self._sines // 8)

    @property
    def _fewest_cosines(self) -> int:
        return min(_MOST_COSINES, math.ceil((_COSINE_ERROR * self.contrast) ** -2))

    @functools.cached_property
    def _ladder(self) -> Floats:
        """What a radian is worth on each of the states that find the spread."""
        return np.repeat(_LADDER, self._fewest_cosines // 2)

    @functools.cached_property
    def _angle_variance(self) -> float:
        """Wide angles stand out from the shot noise, and narrow ones keep the sine straight."""
        relative = _noise(_ANGLE_VARIANCES, self.shots, _WANTED_CONTRAST) / _ANGLE_VARIANCES
        return float(_ANGLE_VARIANCES[np.argmin(relative)])


def _mixtures(rows: Floats, count: int) -> Floats:
    """Public random blends within each row, as columns: near normal and of the row's spread."""
    places, factors = _blends(rows.shape[1], count)
    terms = (rows[:, each] * factor for each, factor in zip(places, factors, strict=True))
    blends: Floats = np.transpose(sum(terms))
    return blends / math.sqrt(_MIXED_DIRECTIONS)


@functools.lru_cache(maxsize=8)
def _blends(directions: int, count: int) -> tuple[Integers, Floats]:
    generator, shape = np.random.default_rng(0), (count, _MIXED_DIRECTIONS)
    return generator.choice(directions, shape).T, generator.normal(size=shape).T


def _noise(angle_variance: Floats | float, shots: int, contrast: Floats | float) -> Floats:
    """The variance of an angle's estimate: from the sine's curvature, and from the shots."""
    curvature = np.sinh(angle_variance) - angle_variance
    shot_noise = np.exp(angle_variance) / contrast**2 - np.sinh(angle_variance)
    variance: Floats = curvature + shot_noise / shots
    return variance
