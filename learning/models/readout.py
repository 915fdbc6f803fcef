"""What is measured, and how that becomes a vote for each class.

A back end gives the means of some products of Z, called strings. The votes are linear in those
means: one row of a matrix for each class, whose last column is a constant.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from learning.arrays import Floats

Groups = tuple[tuple[int, ...], ...]
"""Sets of qubits. The parity of each is one measured bit."""

_BIT_FROM_PARITY = np.array([[0.5, 0.5], [0.5, -0.5]])


def parity_groups(qubits: int, classes: int) -> Groups:
    """All `qubits`, dealt out in turn among the ⌈log₂ `classes`⌉ bits of an outcome."""
    bits = _bits(classes, qubits, f"the circuit has {qubits}")
    return tuple(tuple(range(bit, qubits, bits)) for bit in range(bits))


def single_qubit_groups(qubits: int, classes: int, first: int) -> Groups:
    """One of `qubits` for each of the ⌈log₂ `classes`⌉ bits of an outcome, from `first` up."""
    left = max(0, qubits - first)
    bits = _bits(classes, left, f"from qubit {first} up there are {left}")
    return tuple((first + bit,) for bit in range(bits))


def _bits(classes: int, available: int, shortage: str) -> int:
    bits = (classes - 1).bit_length()
    if bits > available:
        raise ValueError(f"{classes} classes need {bits} or more qubits to read, but {shortage}")
    return bits


@dataclass(frozen=True, kw_only=True)
class Readout:
    """From measured bits to votes."""

    groups: Groups
    """The qubits whose parity gives each bit, lowest bit first."""
    classes: int
    logit_scale: float | None
    """The votes times this are logits. With None, the votes are probabilities themselves."""
    spells_outcome: bool = True
    """Whether class k's vote is the probability that the bits spell k, or the ±1 mean of bit k."""
    is_trained: bool = False
    """Whether a trained linear layer makes the votes from all the means instead."""
    votes: tuple[tuple[float, ...], ...] | None = None
    """The matrix of the votes, where a circuit comes with measurements of its own."""

    @cached_property
    def strings(self) -> Groups:
        """The qubits of each product of Z whose mean is needed."""
        if not self.spells_outcome:
            return self.groups
        strings: list[tuple[int, ...]] = [()]
        for group in self.groups:
            strings += [string + group for string in strings]
        return tuple(strings[1:])

    @property
    def weight_count(self) -> int:
        """Each class has a weight for each string, then a bias."""
        return self.is_trained * self.classes * (len(self.strings) + 1)

    def layers(self, weights: Floats) -> Floats:
        """The matrix for each row of the linear layer's `weights`."""
        return (weights * self.gains).reshape(len(weights), self.classes, -1)

    @cached_property
    def gains(self) -> Floats:
        """What multiplies each of the linear layer's weights."""
        return np.tile([*np.full(len(self.strings), self.logit_scale), 1.0], self.classes)

    def visibility(self, error: float) -> Floats:
        """What is left of each string's mean if each qubit is misread with the chance `error`."""
        return np.array([(1 - 2 * error) ** len(string) for string in self.strings])

    def sample(self, means: Floats, shots: int | None, generator: np.random.Generator) -> Floats:
        """What any `shots` make of exact `means`, both by point, string and sample."""
        if not shots:
            return means
        if not self.spells_outcome:
            return 2 * generator.binomial(shots, (0.5 + means / 2).clip(0, 1)) / shots - 1
        counts = generator.multinomial(shots, self._outcomes(means).swapaxes(1, 2))
        return self._parities @ counts.swapaxes(1, 2) / shots

    def slope_variance(self, means: Floats, factors: Floats, shots: int) -> Floats:
        """For each sample, that of a slope of Σ factor × string by the parameter-shift rule.

        The slope is half the difference of two estimates from `shots` each. Their variance is taken
        to be that of the unshifted circuit, which has these `means`.
        """
        return self._shot_variance(means, factors) / (2 * shots)

    def _shot_variance(self, means: Floats, factors: Floats) -> Floats:
        if not self.spells_outcome:
            return np.asarray((factors**2 * (1 - means**2).clip(0)).sum(axis=0))
        deviations = self._parities.T @ factors - (factors * means).sum(axis=0)
        variance: Floats = (self._outcomes(means) * deviations**2).sum(axis=0)
        return variance

    def _outcomes(self, means: Floats) -> Floats:
        signs = self._outcome_signs
        outcomes: Floats = (signs[:, 1:] @ means + signs[:, :1]).clip(0, 1)
        return outcomes

    @cached_property
    def _outcome_signs(self) -> Floats:
        """An outcome's projector is a signed mean of the identity and the strings."""
        return reduce(np.kron, [_BIT_FROM_PARITY] * len(self.groups))

    @cached_property
    def _parities(self) -> Floats:
        """The value of each string for each outcome."""
        return np.sign(self._outcome_signs[1:])

    @cached_property
    def fixed_layer(self) -> Floats:
        """The one matrix for all points, where none is trained."""
        if self.votes:
            votes: Floats = np.array(self.votes)
        elif self.spells_outcome:
            votes = np.roll(self._outcome_signs[: self.classes], -1, axis=1)
        else:
            votes = np.eye(self.classes, len(self.strings) + 1)
        return (self.logit_scale or 1.0) * votes[np.newaxis]
