"""What the detectors at a link's station herald, and how often.

Each function gives four numbers: the probabilities that an attempt is heralded and leaves no error,
an X, a Y or a Z error. Their sum is the probability of success. Detectors do not count photons, and
the photons are indistinguishable. Everything works on floats and on arrays alike.
"""

import math
from collections.abc import Callable

import numpy as np

from netsim.arrays import Floats

Numbers = float | Floats
Heralds = tuple[Numbers, Numbers, Numbers, Numbers]
Arms = tuple[Numbers, Numbers]
"""A value for each end of a link."""

FAINT = 1e-150
"""Stands in for a photon that never arrives, so that the state of a herald stays defined."""


def transmission(loss_db: Numbers) -> Numbers:
    """The chance that a photon survives this loss."""
    return 10.0 ** (-loss_db / 10)


def in_any_mode(success: Numbers, modes: int) -> Numbers:
    """1 − (1 − p)^M, which keeps its digits however small p is."""
    if modes == 1:
        return success
    with np.errstate(divide="ignore"):
        chance: Numbers = -np.expm1(modes * np.log1p(-success))
    return chance


def arrival_behind(success: Numbers, heralds: Callable[[float], Heralds]) -> Numbers:
    """The chance of arrival at which `heralds` succeed so often, or else the nearest to it.

    Either kind of heralding succeeds with a·η² + b·η + c, so three points fix the curve.
    """
    c, half, whole = (sum(heralds(arrival)) for arrival in (0.0, 0.5, 1.0))
    a, b = 2 * (whole - 2 * half + c), 4 * half - whole - 3 * c
    excess = np.maximum(success - c, 0.0)
    root = np.sqrt(np.maximum(b**2 + 4 * a * excess, 0.0))
    arrival: Numbers = np.minimum(2 * excess / np.maximum(b + root, FAINT), 1.0)
    return arrival


def double_click(arrivals: Arms, bsm_success: Numbers, dark_counts: Numbers) -> Heralds:
    """Each end sends a photon in one of two modes, and each mode must give exactly one click.

    `arrivals` are the chances that each end's photon is detected. Each mode has two detectors.
    """
    a, b = arrivals
    quiet = (1 - dark_counts) ** 2
    both, one, neither = a * b, a * (1 - b) + b * (1 - a), (1 - a) * (1 - b)
    true = both * bsm_success * quiet
    # Two photons in the same mode click together, and a dark count stands in for the other mode.
    flipped = both * (1 - bsm_success) * 2 * dark_counts * quiet
    mixed = (one * 2 * dark_counts + neither * 4 * dark_counts**2) * quiet
    return true + mixed / 4, flipped / 2 + mixed / 4, flipped / 2 + mixed / 4, mixed / 4


def single_click(arrivals: Arms, bright: Arms, phase_noise: float, dark_counts: Numbers) -> Heralds:
    """Each end emits with its probability `bright`, and exactly one of two detectors must click.

    `phase_noise` is the standard deviation of the two arms' difference in phase, in radians.
    """
    (a, b), (bright_a, bright_b) = arrivals, bright
    by_photon = 1 - dark_counts
    by_dark_count = 2 * dark_counts * (1 - dark_counts)
    only_a, only_b = bright_a * (1 - bright_b), bright_b * (1 - bright_a)
    from_a, from_b = only_a * a, only_b * b
    coherent = (from_a + from_b) * by_photon
    incoherent = (only_a * (1 - a) + only_b * (1 - b)) * by_dark_count
    either = (a * (2 - b) + b * (2 - a)) / 2
    both_bright = either * by_photon + (1 - a) * (1 - b) * by_dark_count
    flipped = bright_a * bright_b * both_bright + (1 - bright_a) * (1 - bright_b) * by_dark_count
    # A click that is likelier to come from one end tells which end emitted, and so costs contrast.
    imbalance = (from_a - from_b) / np.maximum(from_a + from_b, FAINT**2)
    contrast = math.exp(-(phase_noise**2) / 2) * np.sqrt(1 - imbalance**2)
    return (
        (coherent * (1 + contrast) + incoherent) / 2,
        flipped / 2,
        flipped / 2,
        (coherent * (1 - contrast) + incoherent) / 2,
    )
