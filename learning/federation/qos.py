"""A client's quality of service: fidelity F, latency τ and instability σ²."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from learning.arrays import Floats
from learning.federation.channel import contrasts, measure

Instability = Literal["fidelity", "latency", "loss"]


@dataclass(frozen=True, kw_only=True)
class QoS:
    """A client's `teleport_fidelity` F, `latency_s` τ and `instability` σ²."""

    teleport_fidelity: float
    latency_s: float
    instability: float

    def at_best(self, measured: "QoS") -> "QoS":
        """This claim, cut down to what was `measured`.

        A claim of a poorer link stands, because a client can always spoil or delay its upload.
        """
        return QoS(
            teleport_fidelity=min(self.teleport_fidelity, measured.teleport_fidelity),
            latency_s=max(self.latency_s, measured.latency_s),
            instability=max(self.instability, measured.instability),
        )


class LinkReading(NamedTuple):
    """What the receiver knows of the pairs behind one message."""

    contrast: Floats
    """The mean factors on ⟨X⟩, ⟨Y⟩ and ⟨Z⟩."""
    pairs: int
    fidelity_variance: float = 0.0

    @property
    def teleport_fidelity(self) -> float:
        """The fidelity averaged over input states: (2F + 1)/3, for pairs of fidelity F."""
        x, y, z = self.contrast.tolist()
        return float(1 + (x + y + z) / 3) / 2


CLASSICAL_LINK = LinkReading(contrast=np.ones(3), pairs=1)


def read_exactly(paulis: Floats) -> LinkReading:
    count = len(paulis)
    mean = np.ones(count).dot(paulis) / count  # Several times as fast as `mean` along this axis.
    deviations = paulis[:, 0] - mean[0]
    return LinkReading(contrasts(mean), count, 4 / 9 * float(deviations.dot(deviations)) / count)


def read_probes(paulis: Floats, generator: np.random.Generator) -> LinkReading:
    """An estimate from three or more pairs, measured at both ends in X, Y and Z by turns."""
    bases = np.arange(len(paulis)) % 3
    agreements = measure(contrasts(paulis)[np.arange(len(paulis)), bases], generator)
    contrast = np.bincount(bases, agreements) / np.bincount(bases)
    return LinkReading(contrast=contrast, pairs=len(paulis))


def pooled(readings: Sequence[LinkReading]) -> LinkReading:
    """One reading of all the pairs in several."""
    pairs = np.array([reading.pairs for reading in readings])
    contrast = pairs / pairs.sum() @ [reading.contrast for reading in readings]
    return LinkReading(contrast, int(pairs.sum()), _fidelity_variance(readings))


def _fidelity_variance(readings: Sequence[LinkReading]) -> float:
    """That of all their pairs: the variance within the `readings`, and that between them."""
    last = readings[-1].teleport_fidelity
    pairs = offsets = squares = 0.0
    for reading in readings:
        offset = reading.teleport_fidelity - last
        pairs += reading.pairs
        offsets += reading.pairs * offset
        squares += reading.pairs * (reading.fidelity_variance + offset**2)
    return max(0.0, squares / pairs - (offsets / pairs) ** 2)


class UploadReading(NamedTuple):
    """What the server notes about one upload."""

    link: LinkReading
    latency_s: float
    loss: float


def quality_of_service(recent: Sequence[UploadReading], instability: Instability) -> QoS:
    """F and τ of the last upload, and σ² over all of `recent`."""
    match instability:
        case "fidelity":
            variance = _fidelity_variance([each.link for each in recent])
        case "latency":
            variance = float(np.var([each.latency_s for each in recent]))
        case "loss":
            variance = float(np.var([each.loss for each in recent]))
    return QoS(
        teleport_fidelity=recent[-1].link.teleport_fidelity,
        latency_s=recent[-1].latency_s,
        instability=variance,
    )
