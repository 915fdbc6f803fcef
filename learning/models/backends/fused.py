"""Exact losses, steps of SPSA on them, or a whole exact gradient, in one kernel.

On a few qubits, passing arrays between Python and the kernels takes as long as the kernels do. This
chains the same kernels for the common case: an ideal processor, and angles linear in the weights.
"""

from typing import Any

import numpy as np

from learning.arrays import Floats, Integers
from learning.models.backends.angles import sparse_product
from learning.models.backends.compiling import kernel
from learning.models.backends.losses import add_losses, loss_slopes
from learning.models.backends.tiles import backward, forward


@kernel
def add_exact_losses(
    losses: Floats,
    share: float,
    weights: Floats,
    states: Floats,
    labels: Integers,
    layers: Floats,
    are_logits: bool,
    counts_errors: bool,
    rotations: Integers,
    sources: Integers,
    coefficients: Floats,
    offsets: Floats,
    passes: Integers,
    slots: Integers,
    masks: Integers,
) -> None:
    """Add `share` of each sample's loss to `losses`, for each row of `weights`."""
    shared = sparse_product(weights, rotations, sources, coefficients, offsets)
    by_sample = np.empty((1, 0, 0))
    keeps_tiles: Any = np.bool_(False)  # For a literal, numba would compile `forward` once more.
    means, _ = forward(states, passes, slots, shared, by_sample, masks, keeps_tiles)
    add_losses(losses, share, means, layers, labels, are_logits, counts_errors)


@kernel
def take_spsa_steps(
    weights: Floats, signs: Floats, rate: float, perturbation: float, share: float, *circuit: Any
) -> float:
    """Move `weights` once along each row of `signs`, and give the last step's mean loss.

    `circuit` holds the arguments of `add_exact_losses` from `states` on.
    """
    points, losses = np.empty((2, len(weights))), np.empty(2)
    for step in range(len(signs)):
        for index in range(len(weights)):
            points[0, index] = weights[index] + perturbation * signs[step, index]
            points[1, index] = weights[index] - perturbation * signs[step, index]
        losses[0] = losses[1] = 0.0
        add_exact_losses(losses, share, points, *circuit)
        slope = (losses[0] - losses[1]) / (2 * perturbation)
        for index in range(len(weights)):
            weights[index] -= rate * slope * signs[step, index]
    loss: float = (losses[0] + losses[1]) / 2
    return loss


@kernel
def add_exact_gradient(
    slope: Floats,
    share: float,
    weights: Floats,
    states: Floats,
    labels: Integers,
    layer: Floats,
    are_logits: bool,
    counts_errors: bool,
    rotations: Integers,
    sources: Integers,
    coefficients: Floats,
    offsets: Floats,
    passes: Integers,
    slots: Integers,
    masks: Integers,
) -> tuple[float, Floats]:
    """Add `share` of the derivatives by `weights` to `slope`.

    It gives the summed loss and its derivatives by `layer`. The arguments from `rotations` on are
    `AngleTable.linear` and `StatevectorSimulator.tables`.
    """
    shared = sparse_product(weights, rotations, sources, coefficients, offsets)
    by_sample = np.empty((1, 0, 0))
    means, tiles = forward(states, passes, slots, shared, by_sample, masks, True)
    loss, by_means, by_layer = loss_slopes(means[0], labels, layer, are_logits, counts_errors)
    by_angles, _ = backward(tiles, passes, slots, shared, by_sample, masks, by_means)
    for term in range(len(sources)):
        slope[sources[term]] += share * coefficients[term] * by_angles[0, rotations[term]]
    return loss, by_layer
