"""The record of a training: each round is scored, written, and added to the summary."""

from collections import deque

from analysis import RunWriter
from learning.models.interface import Model
from learning.training.interface import Trainer
from scenarios.federation.federation import Federation
from scenarios.federation.ledger import Assessment, Ledger, Round
from scenarios.federation.personal import PersonalModels
from scenarios.federation.scoring import Scorer, scored_parts
from scenarios.federation.server import RoundResult
from scenarios.federation.summary import History
from scenarios.threads import Workers

_MOST_ROUNDS_WAITING = 40
_MOST_PARAMETERS_WAITING = 50_000
"""Over all the clients' updates in those rounds."""


class Recorder:
    """Small rounds of a run that cannot be resumed wait, and are then recorded in a row.

    That takes half as long as between the rounds, when none of this code is in the CPU's caches.
    """

    def __init__(
        self, federation: Federation, model: Model, writer: RunWriter, workers: Workers
    ) -> None:
        self._federation = federation
        self._scorer = Scorer(federation, model, scored_parts(federation), workers)
        self._personal = None
        if federation.settings.personal:
            self._personal = PersonalModels(federation, model, workers)
        self._ledger, self.history = Ledger(writer, federation), History(federation)
        self._waiting: deque[Round] = deque()
        fitting = _MOST_PARAMETERS_WAITING // (len(federation.clients) * len(model.periods))
        is_read_at_once = writer.durable or federation.settings.stop.validation_accuracy is not None
        # A user's model might score otherwise once it has trained on.
        may_wait = federation.keeps_to_workloads and not is_read_at_once
        self._most_waiting = min(fitting, _MOST_ROUNDS_WAITING) if may_wait else 0

    def assess(
        self, result: RoundResult, trainer: Trainer, time_s: float, number: int
    ) -> Assessment:
        """Score the models of round `number` on the processors as they are at `time_s`."""
        federation, personal = self._federation, self._personal
        scores = self._scorer.score(result.models(federation), time_s, number)
        own = result.client_models(federation) if personal or federation.own_models else []
        if personal:
            own, own_scores = personal.score(own, trainer, time_s, number)
            scores |= own_scores
        return Assessment(result.global_model(federation), own, scores)

    def add(self, round_: Round, *, is_last: bool) -> None:
        self._waiting.append(round_)
        if is_last or len(self._waiting) > self._most_waiting:
            while self._waiting:
                oldest = self._waiting.popleft()
                self.history.add(oldest, self._ledger.record(oldest))
        if is_last:
            self._ledger.record_last_models(round_)
