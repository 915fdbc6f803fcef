"""From weights and features to the angle of every rotation, and back by the chain rule."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from learning.arrays import Floats, Integers
from learning.models.backends.compiling import kernel
from learning.models.expressions import (
    Expression,
    Symbol,
    derivative,
    evaluate,
    linear_terms,
    symbols,
)
from learning.models.program import Operation, rotation_angles

SHARED = -1
"""The slot of a rotation whose angle is the same for all samples."""

NO_WEIGHTS = np.empty((1, 0))
_NO_SLOTS = np.empty((1, 0, 0))


class Angles(NamedTuple):
    """The angles of some rotations at some points, or a loss's derivatives by those angles."""

    shared: Floats
    """By point and rotation. It holds nothing for a rotation that has a slot."""
    by_sample: Floats
    """By point, slot and sample."""


class AngleTable:
    """The formulas of the rotations among `operations`.

    Most angles are linear in the weights, and one kernel works out all of those. An angle with a
    feature in it gets a slot, which it shares with equal angles unless it is trained.
    """

    def __init__(self, operations: Sequence[Operation]) -> None:
        angles = rotation_angles(operations)
        self.slots = np.full(len(angles), SHARED)
        self._offsets = np.zeros(len(angles))
        self._by_sample: list[Expression] = []
        self._curved: dict[int, Expression] = {}
        slot_of: dict[Expression, int] = {}
        linear = []
        for rotation, angle in enumerate(angles):
            terms = linear_terms(angle)
            offset = terms.pop(1.0, 0.0)
            if symbols(angle, "input"):
                if angle not in slot_of or symbols(angle, "weight"):
                    slot_of[angle] = len(self._by_sample)
                    self._by_sample.append(angle)
                self.slots[rotation] = slot_of[angle]
            elif all(isinstance(term, Symbol) for term in terms):
                self._offsets[rotation] = offset
                linear += [(rotation, symbols(t, "weight")[0].number, c) for t, c in terms.items()]
            else:
                self._curved[rotation] = angle
        self._trained_slots = [s for s, a in enumerate(self._by_sample) if symbols(a, "weight")]
        self._nonlinear = self._curved | {
            rotation: angle
            for rotation, angle in enumerate(angles)
            if symbols(angle, "input") and symbols(angle, "weight")
        }
        self._rotations, self._weights = (
            np.array([t[i] for t in linear], np.int64) for i in (0, 1)
        )
        self._coefficients = np.array([term[2] for term in linear], np.float64)
        self.is_linear = not self._curved and not self._by_sample
        self._are_weights = angles == [Symbol("weight", number) for number in range(len(angles))]

    def at(self, points: Floats, inputs: Floats) -> Angles:
        """The angles for each row of weights in `points` and each sample of `inputs`."""
        points = np.ascontiguousarray(points, float)
        if self._are_weights and points.shape[1] == len(self.slots):
            return Angles(points, _NO_SLOTS)
        shared = self._offsets[np.newaxis].repeat(len(points), axis=0)
        if len(self._rotations):
            _add_product(shared, points, self._rotations, self._weights, self._coefficients)
        if self.is_linear:
            return Angles(shared, _NO_SLOTS)
        value_of = _values(points, inputs)
        by_sample = np.empty((len(points), len(self._by_sample), len(inputs)))
        with np.errstate(all="ignore"):
            for rotation, angle in self._curved.items():
                shared[:, rotation, np.newaxis] = evaluate(angle, value_of)
            for slot, angle in enumerate(self._by_sample):
                by_sample[:, slot] = evaluate(angle, value_of)
        if np.isfinite(points).all() and not np.isfinite(by_sample.sum() + shared.sum()):
            raise ValueError(
                "an angle of the circuit is not a real number over the whole `feature_range`, "
                "or for the weights that training has reached"
            )
        return Angles(shared, by_sample)

    def in_full(self, angles: Angles, point: int) -> Floats:
        """Every rotation's angle at one `point`, by sample; in a single row if all are shared."""
        if not self._by_sample:
            return angles.shared[point : point + 1]
        own = angles.by_sample[point, self.slots].T
        return np.ascontiguousarray(np.where(self.slots == SHARED, angles.shared[point], own))

    def collect(self, slopes: Floats) -> Angles:
        """Derivatives by column and rotation, summed into the shape of one point's angles."""
        by_sample = np.zeros((1, len(self._by_sample), len(slopes)))
        has_slot = self.slots != SHARED
        by_sample[0, self.slots[has_slot]] = slopes.T[has_slot]
        return Angles(slopes.sum(axis=0, keepdims=True), by_sample)

    def by_weights(self, slopes: Angles, point: Floats, inputs: Floats) -> Floats:
        """A loss's derivatives by the weights `point`, from its `slopes` by the angles."""
        total = self._through_linear_terms(slopes.shared, point.shape[1])
        if self._curved or self._trained_slots:
            value_of = _values(point, inputs)
            parts = [(angle, slopes.shared[0, index]) for index, angle in self._curved.items()]
            parts += [(self._by_sample[s], slopes.by_sample[0, s]) for s in self._trained_slots]
            for angle, slope in parts:
                for weight in symbols(angle, "weight"):
                    total[0, weight.number] += (slope * derivative(angle, value_of, weight)).sum()
        slope_by_weight: Floats = total[0]
        return slope_by_weight

    def each_by_weights(self, slopes: Floats, point: Floats, inputs: Floats) -> Floats:
        """The same for each sample, from `slopes` by sample and rotation."""
        each = self._through_linear_terms(slopes, point.shape[1])
        for rotation, angle in self._nonlinear.items():
            for weight in symbols(angle, "weight"):
                inner = derivative(angle, _values(point, inputs), weight)
                each[:, weight.number] += slopes[:, rotation] * np.ravel(inner)
        return each

    def _through_linear_terms(self, slopes: Floats, weights: int) -> Floats:
        if self._are_weights and weights == len(self.slots):
            return slopes
        by_weights = np.zeros((len(slopes), weights))
        _add_product(by_weights, slopes, self._weights, self._rotations, self._coefficients)
        return by_weights


def _values(points: Floats, inputs: Floats) -> Callable[[Symbol], Floats]:
    """Each symbol's values, shaped to broadcast by point and sample."""
    columns = {"input": inputs.T, "weight": points.T[..., np.newaxis]}
    return lambda symbol: columns[symbol.role][symbol.number]


@kernel
def _add_product(
    results: Floats, values: Floats, targets: Integers, sources: Integers, coefficients: Floats
) -> None:
    """Add a sparse matrix times each row of `values` to that row of `results`."""
    for row in range(len(values)):
        for term in range(len(targets)):
            results[row, targets[term]] += coefficients[term] * values[row, sources[term]]
