"""A masked sum to which each client adds a share of the noise, before it rounds.

Rounding must not give away more than the exact noisy sum S does. The rounded sum is a function of
S, of the rounding's random numbers, and of the fractional parts of h − 1 of the h honest clients'
values, counted in steps. If a client's noise spans s steps, then given S those fractional parts are
uniform whatever the data, but for a total variation of at most about h·exp(−π²s²). That is half of
the 2h leading terms of their density's Fourier series, each exp(−2π²s²(1 − 1/h)) in size. The steps
are made so fine that all numbers of all rounds together add under `ROUNDING_SHARE` of δ.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from learning.arrays import Floats
from learning.privacy.differential import ROUNDING_SHARE, Mechanism
from learning.privacy.groups import Group, NoSumError
from learning.privacy.masked_sum import RANGE

_WIDEST_WORD = 32


@dataclass(frozen=True, kw_only=True)
class NoiseShares:
    """A round's plan, which the server announces with the cohort. It follows from no update."""

    deviation: float
    """That of the noise which each client adds to its weighted step."""
    fewest: int
    """The clients that the sum must hold, for the honest ones' noise to be enough."""
    unit: float
    """What one step of the whole numbers is worth."""

    def drawn(self, size: int, generators: Sequence[np.random.Generator | None]) -> Floats:
        """A row of noise for each client who is summed. One without a generator adds none."""
        if (left := len(generators)) < self.fewest:
            raise NoSumError(
                f"{left} clients were left, and the noise was shared among {self.fewest}"
            )
        rows = [own.standard_normal(size) if own else np.zeros(size) for own in generators]
        return self.deviation * np.array(rows)


@dataclass(frozen=True, kw_only=True)
class SharedNoise:
    """For sums of vectors of `size` entries, from at most `clients` of whom `colluders` collude."""

    mechanism: Mechanism
    size: int
    clients: int
    colluders: int
    units: int
    """The samples, or the clients, that all the clients' steps are made of."""

    def shares(self, clients: Sequence[str], weights: Floats, bits: int, spare: int) -> NoiseShares:
        """For this cohort, in words of so many `bits`. It may then lose `spare` clients."""
        if (honest := len(clients) - spare - self.colluders) < 1:
            raise NoSumError("too few clients were sure to be honest to share the noise")
        deviation = self.mechanism.deviation(clients, weights) / math.sqrt(honest)
        spread = deviation * self._spread(len(clients), honest, self.units)
        unit = min(deviation / self._steps_in_noise, RANGE * spread / 2 ** (bits - 1))
        return NoiseShares(deviation=deviation, fewest=len(clients) - spare, unit=unit)

    def spare_clients(self, groups: Sequence[Group], dropout: float) -> int:
        """How many clients a sum of these groups may lose to late drop-outs, who cost their groups.

        More spare clients save more sums, and leave more noise in each. This maximises the chance
        of a sum over the variance of a share.
        """
        lost = np.ones(1)
        for group in groups:
            stays = math.pow(1 - dropout, len(group))
            lost = np.convolve(lost, [stays, *[0] * (len(group) - 1), 1 - stays])
        honest = np.arange(len(lost))[::-1] - self.colluders
        return int(np.argmax(lost.cumsum() * honest))

    def word_bits(self, stated: int | None) -> int:
        """By default, the range holds even a sum whose clipped terms all point one way."""
        for_the_noise, for_any_sum = self._bits(0), self._bits(self.units)
        if stated and stated < for_the_noise:
            raise ValueError(
                "rounding so coarsely would void differential privacy; its noise needs "
                f"{for_the_noise} bits, and {for_any_sum} hold any sum"
            )
        return stated or min(for_any_sum, _WIDEST_WORD)

    def _bits(self, units: int) -> int:
        spread = self._spread(self.clients, self.clients - self.colluders, units)
        return 1 + math.ceil(math.log2(RANGE * spread * self._steps_in_noise))

    def _spread(self, clients: int, honest: int, units: int) -> float:
        """The most that a sum's root mean square can be, over the deviation of one share."""
        return math.sqrt(clients + honest * (units / self.mechanism.multiplier) ** 2 / self.size)

    @cached_property
    def _steps_in_noise(self) -> float:
        """The s for which (1 + e^ε) times twice the total variation is that share of δ."""
        settings, numbers = self.mechanism.settings, self.mechanism.rounds * self.size
        allowed = ROUNDING_SHARE * settings.delta / (2 * self.clients * numbers)
        return math.sqrt(np.logaddexp(0, settings.epsilon) - math.log(allowed)) / math.pi
