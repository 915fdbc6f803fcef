"""How well class probabilities fit labels, overall and for each client.

With two classes, precision, recall, F1, specificity and both areas are those of the `positive` one.
With more they are means over the classes, each against the rest: scikit-learn's macro average.
Hundreds of clients are scored in every round, so all are scored together: scikit-learn takes
milliseconds for each.
"""

import math
import statistics
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from learning.arrays import Floats, Integers

SMALLEST_PROBABILITY = 1e-12
FEWEST_SAMPLES_FOR_FAIRNESS = 10
"""With fewer, one sample moves a client's accuracy by more than ten points."""


@dataclass(frozen=True, kw_only=True)
class Scores:
    """None marks a metric that the samples do not define, such as ROC-AUC on one class."""

    loss: float | None = None
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    specificity: float | None = None
    roc_auc: float | None = None
    pr_auc: float | None = None
    mcc: float | None = None


@dataclass(frozen=True, kw_only=True)
class Fairness:
    """How far the clients' accuracies lie apart. None unless two clients can be compared."""

    gap: float | None = None
    """The best minus the worst."""
    p90_p10: float | None = None
    """The 90th minus the 10th percentile."""
    clients_left_out: int = 0
    """Those with too few samples to score."""


_METRICS = [each.name for each in fields(Scores)]


class Scoring:
    """Scores predictions for the same `labels`, of so many `classes`, again and again.

    Any `groups` give each sample's group, from 0 to below `count`. Without `every_metric`, there
    are only the loss, the accuracy and the balanced accuracy.
    """

    def __init__(
        self,
        labels: Integers,
        classes: int,
        positive: int,
        groups: Integers | None = None,
        count: int = 0,
        *,
        every_metric: bool = True,
    ) -> None:
        self.metrics = _METRICS if every_metric else _METRICS[:3]
        self.labels, self._shape = labels, (count + 1, classes)
        self._judged = slice(positive, positive + 1) if classes == 2 else slice(classes)
        # Each sample counts in its own group, and again in a last one of all samples.
        everyone = np.full(len(labels), count)
        self._groups = np.stack([everyone] if groups is None else [groups, everyone])
        self._first_cells = self._groups * classes
        self._of_labels = np.arange(len(labels)) * classes + labels
        self._actual = self._by_class(labels)
        self.samples: Floats = self._actual.sum(axis=1)
        self._classes_present = (self._actual > 0).sum(axis=1)
        self._recall_divisors = np.maximum(self._actual, 1)
        if every_metric:
            self._others = self.samples[:, np.newaxis] - self._actual
            spread = self.samples**2 - (self._actual**2).sum(axis=1)
            self._label_spread = np.where(spread > 0, spread, np.nan)
            is_positive = labels[:, np.newaxis] == np.arange(classes)[self._judged]
            self._areas = _Areas(is_positive, self._groups, count + 1)

    @np.errstate(invalid="ignore")  # What the samples do not define is 0/0.
    def __call__(self, probabilities: Floats) -> Floats:
        """A row for each of `metrics`, with a column for each group and a last for all samples."""
        predicted = probabilities.argmax(axis=1)
        hits = self._by_class(self.labels, predicted == self.labels)
        logs = np.log(np.maximum(probabilities.take(self._of_labels), SMALLEST_PROBABILITY))
        log_sums = sum(np.bincount(each, logs, len(hits)) for each in self._groups)
        scores = np.empty((len(self.metrics), len(hits)))
        scores[0] = (0 - log_sums) / self.samples
        scores[1] = hits.sum(axis=1) / self.samples
        scores[2] = (hits / self._recall_divisors).sum(axis=1) / self._classes_present
        if len(scores) > 3:
            called = self._by_class(predicted)
            scores[3:-1] = self._against_the_rest(probabilities, hits, called)
            covariance = hits.sum(axis=1) * self.samples - np.vecdot(self._actual, called)
            variances = self._label_spread * (self.samples**2 - np.vecdot(called, called))
            scores[-1] = covariance / np.sqrt(np.maximum(variances, 1))
        return scores

    def overall(self, scores: Floats) -> dict[str, float | None]:
        """Those `scores` that are of all samples, by name."""
        named = zip(self.metrics, scores[:, -1].tolist(), strict=True)
        return {name: None if math.isnan(value) else value for name, value in named}

    def _by_class(self, classes: Integers, counted: NDArray[np.bool_] | None = None) -> Floats:
        """By group and class: the samples with these `classes`, among those `counted`."""
        cells = self._first_cells + classes
        cells = cells if counted is None else cells.compress(counted, axis=1)
        counts = np.bincount(cells.ravel(), minlength=math.prod(self._shape))
        return counts.reshape(self._shape).astype(np.float64)

    def _against_the_rest(self, probabilities: Floats, hits: Floats, called: Floats) -> Floats:
        """Precision, recall, F1, specificity and both areas, as means over the judged classes."""
        actual, others, either = self._actual, self._others, self._actual + called
        # A class that a model never names scores 0. Leaving it out would flatter a collapsed model.
        occurs = either / either
        ratios = [
            occurs * hits / np.maximum(called, 1),
            hits / actual if self._shape[1] == 2 else occurs * hits / self._recall_divisors,
            2 * hits / either,
            (others - called + hits) / others,
        ]
        areas = self._areas(probabilities[:, self._judged])
        each = np.concatenate([np.array(ratios)[..., self._judged], areas])
        defined = each == each
        means: Floats = each.sum(axis=2, where=defined) / defined.sum(axis=2)
        return means


class _Areas:
    """ROC-AUC, in which a tie counts half, and average precision, by group and class.

    `is_positive` is by sample and class. Each row of `groups` puts every sample in one of `count`.
    """

    def __init__(self, is_positive: NDArray[np.bool_], groups: Integers, count: int) -> None:
        classes = is_positive.shape[1]
        self._shape, size = (count, classes), count * classes
        cells = (groups[..., np.newaxis] * classes + np.arange(classes)).reshape(len(groups), -1)
        # Ranks, shifted cell by cell, put all the cells in order with one sort.
        self._shifts = cells * is_positive.size
        self._positive_places = np.flatnonzero(is_positive)
        samples = np.bincount(cells.ravel(), minlength=size)
        positives = np.bincount(cells.take(self._positive_places, axis=1).ravel(), minlength=size)
        self._cells = np.arange(size).repeat(positives)
        self._positives_end = positives.cumsum()[self._cells]
        self._samples_end = samples.cumsum()[self._cells]
        self._pairs = (positives * (samples - positives)).astype(np.float64)
        self._positives = np.where(self._pairs > 0, positives, np.nan)

    def __call__(self, scores: Floats) -> Floats:
        keys = self._shifts + _ranks(scores.ravel())
        every, hits = keys.ravel(), keys.take(self._positive_places, axis=1).ravel()
        every.sort()
        hits.sort()
        # At the threshold that just admits each positive sample, and at one that just does not:
        calls = self._samples_end - every.searchsorted(hits, "left")
        true_calls = self._positives_end - hits.searchsorted(hits, "left")
        fewer_calls = self._samples_end - every.searchsorted(hits, "right")
        fewer_true_calls = self._positives_end - hits.searchsorted(hits, "right")
        false_calls = calls - true_calls + fewer_calls - fewer_true_calls
        misordered = np.bincount(self._cells, false_calls, len(self._pairs)) / 2
        precisions = np.bincount(self._cells, true_calls / calls, len(self._pairs))
        areas = [(self._pairs - misordered) / self._pairs, precisions / self._positives]
        return np.array(areas).reshape(2, *self._shape)


def _ranks(values: Floats) -> Integers:
    """How many of the `values` are below each."""
    order = values.argsort()
    ranks, ascending = np.empty_like(order), values[order]
    ranks[order] = ascending.searchsorted(ascending)
    return ranks


def score(probabilities: Floats, labels: Integers, positive: int = 1) -> Scores:
    """Every metric, from one row of class `probabilities` for each of the `labels`."""
    scoring = Scoring(labels, probabilities.shape[1], positive)
    return Scores(**scoring.overall(scoring(probabilities)))


def fairness(
    accuracies: Floats, samples: Floats, fewest: int = FEWEST_SAMPLES_FOR_FAIRNESS
) -> Fairness:
    """The spread of the `accuracies` of those clients that have at least `fewest` `samples`."""
    counted = sorted(accuracies[samples >= fewest].tolist())
    left_out = len(accuracies) - len(counted)
    if len(counted) < 2:
        return Fairness(clients_left_out=left_out)
    low, *_, high = statistics.quantiles(counted, n=10, method="inclusive")
    return Fairness(gap=counted[-1] - counted[0], p90_p10=high - low, clients_left_out=left_out)
