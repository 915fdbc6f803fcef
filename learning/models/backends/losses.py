"""From the readout's means to class probabilities, the loss and its slopes.

`means` are by string and sample. A `layer` is the readout's matrix, by class and string, with a
last column of constants. Its votes are logits if `are_logits`, and otherwise probabilities up to
their sum. The loss is the cross-entropy, or with `counts_errors` the probability of a wrong label.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from learning.arrays import Floats, Integers
from learning.models.backends.compiling import kernel
from learning.models.backends.simd import (
    TILE,
    at_least,
    beyond,
    exponential,
    gather,
    keep_short,
    load,
    plus_product,
    spread,
    store,
)

# With shots a class may get no counts at all, and its loss must stay finite.
_LEAST_VOTE = 1e-10
_LEAST_EXPONENT = -600.0
_LEAST_PRODUCT = 1e-30
_NO_LABELS = np.empty(0, np.int64)


def class_probabilities(means: Floats, layer: Floats, are_logits: bool) -> Floats:
    """By sample and class."""
    means, layer = np.ascontiguousarray(means), np.ascontiguousarray(layer)
    odds = _odds(means, _NO_LABELS, layer, are_logits, False)[1][:, :-TILE]
    probabilities: Floats = odds[:-1] / odds[-1]
    return probabilities.T


def loss_adder(
    losses: Floats,
    share: float,
    means: Floats,
    layers: Floats,
    labels: Integers,
    are_logits: bool,
    counts_errors: bool,
) -> Callable[[], None]:
    """A call that adds `share` of each sample's loss to `losses`, for each point's means and layer.

    It reads the arrays anew each time.
    """
    odds = np.empty((layers.shape[1] + 1, len(labels) + TILE))
    return partial(_score, losses, share, means, layers, labels, are_logits, counts_errors, odds)


def loss_slopes(
    means: Floats, labels: Integers, layer: Floats, are_logits: bool, counts_errors: bool
) -> tuple[float, Floats, Floats, Floats]:
    """The summed loss, and its derivatives by `means`, by `layer`, and by each sample's votes."""
    loss, odds = _odds(means, labels, layer, are_logits, counts_errors)
    by_means, by_layer = np.zeros(means.shape), np.zeros(layer.shape)
    _differentiate(odds, means, labels, layer, are_logits, counts_errors, by_means, by_layer)
    return loss, by_means, by_layer, odds[:-1, :-TILE]


def _odds(
    means: Floats, labels: Integers, layer: Floats, are_logits: bool, counts_errors: bool
) -> tuple[float, Floats]:
    loss, odds = np.zeros(1), np.empty((len(layer) + 1, means.shape[1] + TILE))
    _score(loss, 1.0, means[None], layer[None], labels, are_logits, counts_errors, odds)
    return loss.item(), odds


@kernel
def _score(
    losses: Floats,
    share: float,
    means: Floats,
    layers: Floats,
    labels: Integers,
    are_logits: bool,
    counts_errors: bool,
    odds: Floats,
) -> None:
    """By class and sample, `odds` gets the probabilities times a factor, and then that factor."""
    keep_short()
    (points, strings, samples), classes, width = means.shape, layers.shape[1], odds.shape[1]
    for point in range(points):
        layer = beyond(layers, point % len(layers) * classes * (strings + 1))
        for start in range(0, samples, TILE):
            own, highest, total = beyond(odds, start), spread(-math.inf), spread(0.0)
            for label in range(classes):
                store(own, label * width, spread(layer[label * (strings + 1) + strings]))
            for string in range(strings):
                seen = gather(means, (start, samples - 1, 1), (point * strings + string) * samples)
                for label in range(classes):
                    weight = spread(layer[label * (strings + 1) + string])
                    store(own, label * width, plus_product(load(own, label * width), weight, seen))
            for label in range(classes):
                highest = at_least(highest, load(own, label * width))
            for label in range(classes):
                vote = load(own, label * width)
                if are_logits:
                    vote = plus_product(vote, spread(-1.0), highest)
                    vote = exponential(at_least(vote, spread(_LEAST_EXPONENT)))
                else:
                    vote = at_least(vote, spread(_LEAST_VOTE))
                store(own, label * width, vote)
                total = plus_product(total, spread(1.0), vote)
            store(own, classes * width, total)
        # Logarithms are slow, so one serves a product of many probabilities.
        errors, entropy, product = 0.0, 0.0, 1.0
        for sample in range(len(labels)):
            right = odds[labels[sample], sample] / odds[classes, sample]
            errors, product = errors + 1 - right, product * right
            if product < _LEAST_PRODUCT:
                entropy, product = entropy - math.log(product), 1.0
        losses[point] += share * (errors if counts_errors else entropy - math.log(product))


@kernel
def _differentiate(
    odds: Floats,
    means: Floats,
    labels: Integers,
    layer: Floats,
    are_logits: bool,
    counts_errors: bool,
    by_means: Floats,
    by_layer: Floats,
) -> None:
    """Add to `by_means` and `by_layer`. The `odds` become the derivatives by the votes."""
    (strings, samples), classes = means.shape, len(layer)
    for sample in range(samples):
        total = odds[classes, sample]
        factor = odds[labels[sample], sample] / total if counts_errors else 1.0
        for label in range(classes):
            own = odds[label, sample]
            slope = factor * (own / total - (label == labels[sample]))
            if not are_logits:
                slope = slope / own if own > _LEAST_VOTE else 0.0
            odds[label, sample] = slope
            by_layer[label, strings] += slope
            for string in range(strings):
                by_layer[label, string] += slope * means[string, sample]
                by_means[string, sample] += slope * layer[label, string]
