"""How good a model is, overall and at each client. Scoring takes no simulated time."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from learning.arrays import Floats, Integers
from learning.data.rows import Rows
from learning.metrics import FEWEST_SAMPLES_FOR_FAIRNESS, Fairness, Scoring, fairness
from learning.models.interface import Evaluator, Model
from netsim.randomness import stream
from scenarios.federation.federation import Client, Federation
from scenarios.threads import Workers

Part = Literal["train", "validation", "test", "own_test", "personal_validation", "personal_test"]
"""`own_test` is each client's own test samples, where `test` holds those of others too. The last
two are each client's own samples under its personal model."""

_SAMPLES_PER_TASK = 8192
"""Fixed, so that the number of threads changes no random draw."""


class Predictions:
    """A model's class `probabilities` for one part of the samples, and their scores."""

    def __init__(self, scoring: Scoring, probabilities: Floats) -> None:
        self.probabilities, self.labels = probabilities, scoring.labels
        self._samples, scores = scoring.samples[:-1], scoring(probabilities)
        self.overall = scoring.overall(scores)
        self.by_client: dict[str, Floats] = dict(zip(scoring.metrics, scores[:, :-1], strict=True))
        """NaN where a client's samples do not define a metric."""

    @property
    def mean_client_accuracy(self) -> float | None:
        known = self.by_client["accuracy"][self._samples > 0].tolist()
        return sum(known) / len(known) if known else None

    def fairness(self, fewest_samples: int = FEWEST_SAMPLES_FOR_FAIRNESS) -> Fairness:
        return fairness(self.by_client["accuracy"], self._samples, fewest_samples)


class _Selection(NamedTuple):
    """Samples of one part, and the client that scores each."""

    rows: Rows
    scorers: Integers


class _Task(NamedTuple):
    client: int
    """One of the clients whose model and processor it runs."""
    places: Integers
    evaluator: Evaluator


class Scorer:
    """Scores fixed samples again and again, in one pass for all clients whose processors agree.

    `limits` names the parts, each with the most samples to draw from it, or None for all.
    Where each client has a model of its own, that is scored on the validation and
    test samples of all clients, so that the result compares with a global model's.
    """

    def __init__(
        self,
        federation: Federation,
        model: Model,
        limits: Mapping[Part, int | None],
        workers: Workers,
    ) -> None:
        clients, seed, own_models = federation.clients, federation.seed, federation.own_models
        self._clients, self._seed, self._workers = clients, seed, workers
        parts = {
            part: _select(clients, part, limit, own_models, stream(seed, "scored samples", part))
            for part, limit in limits.items()
        }
        classes, positive = len(federation.data.classes), federation.data.positive
        self._scorings = {
            part: Scoring(
                rows.labels,
                classes,
                positive,
                scorers,
                len(clients),
                every_metric=part.endswith("test"),
            )
            for part, (rows, scorers) in parts.items()
        }
        selections = parts.values()
        rows = Rows.joined([each.rows for each in selections])
        scorers = np.concatenate([each.scorers for each in selections])
        models_differ = own_models or "personal_test" in limits
        stand_ins = np.arange(len(clients)) if models_differ else _first_alike(clients)
        self._tasks = []
        for client in np.unique(stand_ins[scorers]).tolist():
            places = np.flatnonzero(stand_ins[scorers] == client)
            for some in np.array_split(places, math.ceil(len(places) / _SAMPLES_PER_TASK)):
                self._tasks.append(_Task(client, some, model.evaluator(rows.take(some))))
        self._order = np.argsort(np.concatenate([task.places for task in self._tasks]))

    def score(
        self, models: Sequence[Floats], time_s: float, round_number: int
    ) -> dict[Part, Predictions]:
        """`models` has each client's parameters, which it runs on its processor as it is then."""
        pending = [
            self._workers.submit(
                partial(
                    task.evaluator.probabilities,
                    models[task.client],
                    self._clients[task.client].device.processor_at(time_s),
                    stream(self._seed, "scoring", round_number, index),
                )
            )
            for index, task in enumerate(self._tasks)
        ]
        probabilities = np.concatenate([each.result() for each in pending])[self._order]
        predictions, start = {}, 0
        for part, scoring in self._scorings.items():
            end = start + len(scoring.labels)
            predictions[part], start = Predictions(scoring, probabilities[start:end]), end
        return predictions


def scored_parts(federation: Federation) -> dict[Part, int | None]:
    """The parts that each round is scored on, with their limits. Every test sample is scored."""
    most = federation.settings.scored_samples
    if not federation.own_models:
        return {"train": most, "validation": most, "test": None}
    test = most and max(most, sum(len(client.data.test) for client in federation.clients))
    return {"train": most, "validation": most, "test": test, "own_test": None}


def _first_alike(clients: Sequence[Client]) -> Integers:
    """For each client, the first one whose processor is always the same as its own."""
    firsts: dict[object, int] = {}
    kinds = (each.name if each.device.error_drifts else each.device.nominal for each in clients)
    return np.array([firsts.setdefault(kind, index) for index, kind in enumerate(kinds)])


def _select(
    clients: Sequence[Client],
    part: Part,
    limit: int | None,
    own_models: bool,
    generator: np.random.Generator,
) -> _Selection:
    held: list[Rows] = [getattr(client.data, part.split("_")[-1]) for client in clients]
    scorers = np.repeat(np.arange(len(clients)), [len(rows) for rows in held])
    shuffled = generator.permutation(len(scorers))
    if own_models and part in ("validation", "test"):
        # The models take turns through the shuffled samples, so that each gets a fair draw.
        each = len(shuffled) if limit is None else min(len(shuffled), -(-limit // len(clients)))
        chosen = np.resize(shuffled, each * len(clients))
        scorers = np.repeat(np.arange(len(clients)), each)
    else:
        chosen = np.sort(shuffled[:limit])
        scorers = scorers[chosen]
    return _Selection(Rows.joined(held).take(chosen), scorers)
