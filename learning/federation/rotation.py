"""A random rotation that both ends of a link draw from a shared seed.

It spreads a vector's length evenly over the coordinates, so that each can be sent in few bits, and
any part of them is a fair sample of the whole.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from learning.arrays import Floats

_LARGEST_DENSE = 64
"""Short vectors have too few patterns of signs to be turned evenly, and a matrix costs little."""
_PASSES = 2
"""One pass would turn a vector with a single large entry into the same cosine every time."""


class Rotation(NamedTuple):
    """An orthogonal map. It acts on the last axis, so a stack of vectors works too."""

    forward: Callable[[Floats], Floats]
    """From vectors to their coordinates along the random directions."""
    backward: Callable[[Floats], Floats]


def random_rotation(size: int, generator: np.random.Generator) -> Rotation:
    """A rotation of vectors of length `size`, drawn from `generator`. It costs size·log(size)."""
    if size > _LARGEST_DENSE:
        return _cosine_rotation(np.where(generator.random((_PASSES, size)) < 0.5, 1.0, -1.0))
    from learning.federation.kernels import orthonormalise

    orthonormalise(matrix := generator.standard_normal((size, size)))
    return Rotation(lambda vectors: vectors @ matrix, lambda coordinates: coordinates @ matrix.T)


def _cosine_rotation(passes: Floats) -> Rotation:
    """Each pass flips signs at random and takes the discrete cosine transform."""
    from scipy.fft import dct, idct

    def forward(vectors: Floats) -> Floats:
        for signs in passes:
            vectors = dct(signs * vectors, norm="ortho")
        return vectors

    def backward(coordinates: Floats) -> Floats:
        for signs in passes[::-1]:
            coordinates = signs * idct(coordinates, norm="ortho")
        return coordinates

    return Rotation(forward, backward)
