"""The trial rounds of a self-tuning trainer, whose models are dropped."""

from functools import cached_property
from typing import cast

import numpy as np

from learning.models.interface import Model
from learning.training.interface import SelfTuningTrainer, Trainer, TrialOutcome
from netsim.randomness import stream
from scenarios.federation.courier import Waiting
from scenarios.federation.federation import Federation
from scenarios.federation.scoring import Scorer
from scenarios.federation.server import RoundResult, Server
from scenarios.federation.stopping import can_afford
from scenarios.threads import Workers


class Tuning:
    """Holds the `trainer` as it now is."""

    def __init__(
        self, federation: Federation, server: Server, model: Model, workers: Workers
    ) -> None:
        self._federation, self._server = federation, server
        self._model, self._workers = model, workers
        self.trainer: Trainer = federation.trainer
        self.steps_skipped = 0
        self._tunes_itself = isinstance(self.trainer, SelfTuningTrainer)

    def before_round(self, number: int) -> Waiting[None]:
        """If trials are due, try both variants of the trainer, and tune it by their outcomes."""
        if number == 1 or not self._tunes_itself:
            return
        server, trainer = self._server, cast(SelfTuningTrainer, self.trainer)
        trials = trainer.trials(number - 1, stream(server.federation.seed, "trials", number - 1))
        if trials is None:
            return
        outcomes = []
        if can_afford(server, number, times=3):
            invited = server.invite(number)
            for index, variant in enumerate(trials, start=1):
                result = yield from server.twin().round(number, invited, variant, index)
                outcomes.append(self._judge(result, number))
        match outcomes:
            case [TrialOutcome() as first, TrialOutcome() as second]:
                self.trainer = trainer.tuned(trials, (first, second))
            case _:
                self.steps_skipped += 1

    @cached_property
    def _scorer(self) -> Scorer:
        most = self._federation.settings.scored_samples
        return Scorer(self._federation, self._model, {"validation": most}, self._workers)

    def _judge(self, result: RoundResult, number: int) -> TrialOutcome | None:
        arrived, federation = [work for work in result.ended if work.counts], self._federation
        if not arrived or federation.majority_accuracies["validation"] is None:
            return None
        time_s = self._server.transport.courier.env.now
        scores = self._scorer.score(result.models(federation), time_s, number)["validation"]
        return TrialOutcome(
            validation_loss=scores.overall["loss"] or 0.0,
            # Clients have few validation samples, so the outer loss counts every one that has any.
            fairness_gap=scores.fairness(fewest_samples=1).gap or 0.0,
            communication_s=float(np.mean([work.upload_s for work in arrived])),
            instability=float(np.mean([(work.client_drift or 0.0) ** 2 for work in arrived])),
        )
