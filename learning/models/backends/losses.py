"""From the readout's means to class probabilities, the loss and its slopes.

`means` are by string and sample. A `layer` is the readout's matrix, by class and string, with a
last column of constants. Its votes are logits if `are_logits`, and otherwise probabilities up to
their sum. The loss is the cross-entropy, or with `counts_errors` the probability of a wrong label.
"""

import math

import numpy as np

from learning.arrays import Floats, Integers
from learning.models.backends.compiling import kernel

# With shots a class may get no counts at all, and its loss must stay finite.
_LEAST_VOTE = 1e-10
_LEAST_EXPONENT = -600.0
_LEAST_PRODUCT = 1e-30
_NO_LABELS = np.empty(0, np.int64)


def class_probabilities(means: Floats, layer: Floats, are_logits: bool) -> Floats:
    """By sample and class."""
    odds = _odds(means, _NO_LABELS, layer, are_logits, False)[1]
    return odds[:, :-1] / odds[:, -1:]


def add_losses(
    losses: Floats,
    share: float,
    means: Floats,
    layers: Floats,
    labels: Integers,
    are_logits: bool,
    counts_errors: bool,
) -> None:
    """Add `share` of each sample's loss to `losses`, for each point's means and layer."""
    odds = np.empty((len(labels), layers.shape[1] + 1))
    _score(losses, share, means, layers, labels, are_logits, counts_errors, odds)


def loss_slopes(
    means: Floats, labels: Integers, layer: Floats, are_logits: bool, counts_errors: bool
) -> tuple[float, Floats, Floats]:
    """The loss summed over the samples, with its derivatives by `means` and by `layer`."""
    return all_slopes(means, labels, layer, are_logits, counts_errors)[:3]


def all_slopes(
    means: Floats, labels: Integers, layer: Floats, are_logits: bool, counts_errors: bool
) -> tuple[float, Floats, Floats, Floats]:
    """The same, and then the derivatives by the votes, by sample and class."""
    loss, odds = _odds(means, labels, layer, are_logits, counts_errors)
    by_means, by_layer = np.zeros(means.shape), np.zeros(layer.shape)
    _differentiate(odds, means, labels, layer, are_logits, counts_errors, by_means, by_layer)
    return loss, by_means, by_layer, odds[:, :-1]


def _odds(
    means: Floats, labels: Integers, layer: Floats, are_logits: bool, counts_errors: bool
) -> tuple[float, Floats]:
    loss, odds = np.zeros(1), np.empty((means.shape[1], len(layer) + 1))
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
    """`odds` gets a row for each sample: its probabilities times a factor, and the factor."""
    points, strings, samples = means.shape
    classes = layers.shape[1]
    for point in range(points):
        own = point if len(layers) > 1 else 0
        errors, entropy, product = 0.0, 0.0, 1.0
        for sample in range(samples):
            highest, total = -math.inf, 0.0
            for label in range(classes):
                vote = layers[own, label, strings]
                for string in range(strings):
                    vote += layers[own, label, string] * means[point, string, sample]
                odds[sample, label] = vote
                highest = vote if vote > highest else highest
            for label in range(classes):
                vote = odds[sample, label]
                if are_logits:
                    vote -= highest
                    vote = math.exp(_LEAST_EXPONENT if vote < _LEAST_EXPONENT else vote)
                elif vote < _LEAST_VOTE:
                    vote = _LEAST_VOTE
                odds[sample, label] = vote
                total += vote
            odds[sample, classes] = total
            if len(labels):
                # Logarithms are slow, so one serves a product of many probabilities.
                right = odds[sample, labels[sample]] / total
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
        total = odds[sample, classes]
        factor = odds[sample, labels[sample]] / total if counts_errors else 1.0
        for label in range(classes):
            own = odds[sample, label]
            slope = factor * (own / total - (label == labels[sample]))
            if not are_logits:
                slope = slope / own if own > _LEAST_VOTE else 0.0
            odds[sample, label] = slope
            by_layer[label, strings] += slope
            for string in range(strings):
                by_layer[label, string] += slope * means[string, sample]
                by_means[string, sample] += slope * layer[label, string]
