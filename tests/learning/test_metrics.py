from dataclasses import asdict

import numpy as np
import pytest
from sklearn import metrics

from learning.metrics import Fairness, Scores, Scoring, fairness, score


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("seed", range(3))
def test_every_metric_matches_scikit_learn(classes, seed):
    generator = np.random.default_rng(seed)
    labels = generator.choice(classes, 200, p=generator.dirichlet(np.full(classes, 5)))
    # Few different values, as with few shots, so that scores tie.
    counts = generator.integers(1, 5, (200, classes)) + np.eye(classes)[labels]
    probabilities = counts / counts.sum(axis=1, keepdims=True)
    called = probabilities.argmax(axis=1)
    positives = [1] if classes == 2 else range(classes)
    average = "binary" if classes == 2 else "macro"

    def against_the_rest(metric):
        return np.mean([metric(labels == k, probabilities[:, k]) for k in positives])

    assert asdict(score(probabilities, labels)) == pytest.approx(
        {
            "loss": metrics.log_loss(labels, probabilities),
            "accuracy": metrics.accuracy_score(labels, called),
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, called),
            "precision": metrics.precision_score(labels, called, average=average),
            "recall": metrics.recall_score(labels, called, average=average),
            "f1": metrics.f1_score(labels, called, average=average),
            "specificity": np.mean(
                [metrics.recall_score(labels != k, called != k) for k in positives]
            ),
            "roc_auc": against_the_rest(metrics.roc_auc_score),
            "pr_auc": against_the_rest(metrics.average_precision_score),
            "mcc": metrics.matthews_corrcoef(labels, called),
        },
        abs=1e-12,
    )


@pytest.mark.parametrize(("classes", "named"), [(2, [0]), (2, [1]), (4, [2]), (5, [0, 4])])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_collapsed_model_gets_scikit_learn_s_scores(classes, named):
    generator = np.random.default_rng(classes)
    labels, called = generator.integers(min(classes, 4), size=80), generator.choice(named, 80)
    scores = score(np.eye(classes)[called], labels)
    *expected, _ = metrics.precision_recall_fscore_support(
        labels, called, average="binary" if classes == 2 else "macro"
    )
    assert [scores.precision, scores.recall, scores.f1] == pytest.approx(expected)
    assert scores.mcc == pytest.approx(metrics.matthews_corrcoef(labels, called))


def test_the_first_class_can_be_the_positive_one():
    generator = np.random.default_rng(0)
    labels, first = generator.integers(2, size=60), generator.random(60)
    scores, called = score(np.c_[first, 1 - first], labels, positive=0), first < 0.5
    assert scores.f1 == pytest.approx(metrics.f1_score(labels, called, pos_label=0))
    assert scores.pr_auc == pytest.approx(metrics.average_precision_score(labels == 0, first))


def test_metrics_that_one_class_does_not_define_are_none():
    scores = score(np.array([[0.8, 0.2], [0.5, 0.5]]), np.array([0, 0]))
    assert scores == Scores(
        loss=pytest.approx(-np.log(0.4) / 2), accuracy=1, balanced_accuracy=1, specificity=1
    )


def test_no_rows_define_nothing():
    assert set(asdict(score(np.empty((0, 2)), np.empty(0, int))).values()) == {None}


def test_a_confident_mistake_has_a_finite_loss():
    assert score(np.array([[1.0, 0.0]]), np.array([1])).loss == pytest.approx(12 * np.log(10))


@pytest.mark.parametrize("classes", [2, 4])
def test_groups_scored_together_get_what_each_gets_alone(classes):
    generator = np.random.default_rng(classes)
    groups = generator.permutation(np.repeat(np.arange(6), [40, 1, 0, 3, 25, 2]))
    labels = generator.integers(classes, size=len(groups))
    counts = generator.integers(1, 4, (len(groups), classes)) + np.eye(classes)[labels]
    probabilities = counts / counts.sum(axis=1, keepdims=True)
    scoring = Scoring(labels, classes, 1, groups, 6)
    together = dict(zip(scoring.metrics, scoring(probabilities), strict=True))
    for group in range(6):
        alone = asdict(score(probabilities[groups == group], labels[groups == group]))
        expected = {name: np.nan if value is None else value for name, value in alone.items()}
        got = {name: values[group] for name, values in together.items()}
        assert got == pytest.approx(expected, nan_ok=True)


def test_fairness_is_not_decided_by_a_client_with_one_sample():
    accuracies, samples = np.array([0.0, 0.7, 0.8, 1.0, np.nan]), np.array([1, 10, 50, 20, 0])
    # The 10th percentile is a fifth of the way from 0.7 to 0.8; the 90th, as far below 1.
    assert asdict(fairness(accuracies, samples)) == pytest.approx(
        {"gap": 0.3, "p90_p10": 0.96 - 0.72, "clients_left_out": 2}
    )
    assert fairness(accuracies[:2], samples[:2]) == Fairness(clients_left_out=1)
