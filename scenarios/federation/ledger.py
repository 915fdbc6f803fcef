"""The rows that each round adds to the run's tables."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from operator import mul
from typing import NamedTuple, cast

import numpy as np

from analysis import RunWriter
from analysis.runs.learning_tables import PERSONAL_METRICS
from learning.arrays import Floats
from scenarios.federation.assignments import Assignment, Cell, Row
from scenarios.federation.federation import Federation
from scenarios.federation.scoring import Part, Predictions
from scenarios.federation.transport import Combination

UPDATE_ERRORS = {
    "update_error": "decoding_error",
    "update_compression_error": "compression_error",
    "update_channel_error": "channel_error",
}
"""Columns of the `rounds` table, by those of the `clients` table that they sum up."""


class Assessment(NamedTuple):
    """A round's models, and how good they are."""

    global_model: Floats
    client_models: Sequence[Floats]
    """Each client's own, if they have any."""
    scores: Mapping[Part, Predictions]


@dataclass(frozen=True, kw_only=True)
class Round:
    number: int
    start_s: float
    end_s: float
    ended: Sequence[Assignment]
    """The work that ended in this round, in any way."""
    dropped: Set[str]
    busy: Set[str]
    combination: Combination
    model_kept: bool | None
    totals: Mapping[str, Cell]
    """What the training has sent so far."""
    assess: Callable[[], Assessment]
    """Works it out when it is first called."""

    @property
    def scores(self) -> Mapping[Part, Predictions]:
        return self.assess().scores

    @property
    def own_test(self) -> Predictions:
        """Each client's predictions for its own test samples."""
        return self.scores.get("own_test", self.scores["test"])

    @property
    def wait_for_failures_s(self) -> float:
        """How much longer the round took than all its work that did not fail."""
        failed = [work.end_s or 0.0 for work in self.ended if work.status == "failed"]
        others = [work.end_s or 0.0 for work in self.ended if work.status != "failed"]
        return max(0.0, max(failed, default=0.0) - max([self.start_s, *others]))

    @cached_property
    def weights(self) -> dict[str, float]:
        """Those of the updates, by client. NaN if they moved the model without any."""
        if self.combination.aggregate.weights is None:
            unknown = 0.0 if self.model_kept else np.nan
            return {work.client.name: unknown for work in self.ended if work.counts}
        return self.combination.weights


class Ledger:
    def __init__(self, writer: RunWriter, federation: Federation) -> None:
        self._writer, self._federation = writer, federation
        self._places = {client.name: index for index, client in enumerate(federation.clients)}

    def record(self, round_: Round) -> Row:
        """Write and commit the round. Gives its row of the `rounds` table."""
        row = self._round_row(round_)
        self._writer.append_columns("clients", self._client_columns(round_))
        self._writer.append("blocks", _block_rows(round_))
        self._writer.append("diagnostics", _diagnostic_rows(round_))
        if not self._federation.own_models:
            checkpoint = {"round": round_.number, "parameters": round_.assess().global_model}
            self._writer.append("checkpoints", [checkpoint])
        self._writer.append("rounds", [row])
        self._writer.commit()
        return row

    def record_last_models(self, last: Round) -> None:
        """Which sample had which part, what the models predicted, and each client's own model.

        No feature is stored, and only test samples have their label.
        """
        writer, federation, data = self._writer, self._federation, self._federation.data
        names, classes = np.array(list(data.clients), object), np.array(data.classes, object)
        for part, rows in data.source_rows.items():
            counts = [len(getattr(client, part)) for client in data.clients.values()]
            columns = {
                "row": rows,
                "client": names.repeat(counts),
                "part": np.full(len(rows), part),
            }
            if part == "test":
                tested = last.own_test
                columns["label"] = classes[tested.labels]
                columns["prediction"] = classes[tested.probabilities.argmax(axis=1)]
                columns["probabilities"] = tested.probabilities
                if personal := last.scores.get("personal_test"):
                    columns["personal_probabilities"] = personal.probabilities
            writer.append_columns("samples", columns)
        if models := last.assess().client_models:
            own = zip(federation.clients, models, strict=True)
            writer.append("client_models", [{"client": c.name, "parameters": p} for c, p in own])

    def _round_row(self, round_: Round) -> Row:
        train, test = round_.scores["train"].overall, round_.scores["test"].overall
        validation = round_.scores["validation"].overall
        drifts = [work.client_drift or 0.0 for work in round_.ended if work.counts]
        fairness = round_.own_test.fairness()
        row: Row = {
            "round": round_.number,
            "start_s": round_.start_s,
            "end_s": round_.end_s,
            "updates": len(drifts),
            "model_kept": round_.model_kept,
            **round_.totals,
            "beta": round_.combination.aggregate.beta,
            "mean_client_drift": sum(drifts) / len(drifts) if drifts else None,
            **_relative_errors([work for work in round_.ended if work.counts]),
            "train_loss": train["loss"],
            "train_accuracy": train["accuracy"],
            **{f"validation_{name}": value for name, value in validation.items()},
            **{f"test_{name}": value for name, value in test.items()},
            "mean_client_accuracy": round_.own_test.mean_client_accuracy,
            **{f"fairness_{name}": value for name, value in vars(fairness).items()},
            **_personal_columns(round_.scores),
            **round_.combination.columns,
        }
        if train["accuracy"] is not None and test["accuracy"] is not None:
            row["train_test_gap"] = train["accuracy"] - test["accuracy"]
        if sum(weights := round_.weights.values()) > 0:
            row["effective_clients"] = 1 / sum(map(mul, weights, weights))
            for name in ("teleport_fidelity", "latency_s", "instability"):
                values = [getattr(each.qos, name) for each in round_.combination.participants]
                row[f"weighted_{name}"] = sum(map(mul, weights, values))
        return row

    def _client_columns(self, round_: Round) -> dict[str, Sequence[Cell] | Floats]:
        clients, weights = self._federation.clients, round_.weights
        columns: defaultdict[str, list[Cell]] = defaultdict(lambda: [None] * len(clients))
        for name, at_rest in {"pairs": 0, "classical_bits": 0, "weight": 0.0}.items():
            columns[name] = [at_rest] * len(clients)
        columns["status"] = [_status_at_rest(client.name, round_) for client in clients]
        rows = {work.client.name: _client_row(work, round_) for work in round_.ended}
        for each in round_.combination.participants:
            rows[each.client] |= vars(each.qos)
        for client, row in rows.items():
            row["weight"] = weights.get(client, 0.0)
            for name, value in row.items():
                columns[name][self._places[client]] = value
        personal = round_.scores.get("personal_test")
        of_personal = {n: personal.by_client[n] for n in PERSONAL_METRICS} if personal else {}
        return {
            "round": [round_.number] * len(clients),
            "client": list(self._places),
            "hostile": [name in self._federation.hostility.clients for name in self._places],
            "samples": [client.samples for client in clients],
            "train_accuracy": round_.scores["train"].by_client["accuracy"],
            **{f"test_{name}": values for name, values in round_.own_test.by_client.items()},
            **{f"personal_test_{name}": values for name, values in of_personal.items()},
            **columns,
        }


def _personal_columns(scores: Mapping[Part, Predictions]) -> Row:
    if not (test := scores.get("personal_test")):
        return {}
    validation = scores["personal_validation"].overall
    fairness = test.fairness()
    return {
        **{f"personal_validation_{name}": validation[name] for name in PERSONAL_METRICS},
        **{f"personal_test_{name}": test.overall[name] for name in PERSONAL_METRICS},
        "personal_mean_client_accuracy": test.mean_client_accuracy,
        "personal_fairness_gap": fairness.gap,
        "personal_fairness_p90_p10": fairness.p90_p10,
    }


def _relative_errors(arrived: Sequence[Assignment]) -> Row:
    """The uploads' errors over the updates' lengths, each as a root mean square."""
    decoded = [work for work in arrived if "decoding_error" in work.columns]
    if not (length := math.hypot(*(work.client_drift or 0.0 for work in decoded))):
        return {}
    return {
        name: math.hypot(*(cast(float, work.columns[column]) for work in decoded)) / length
        for name, column in UPDATE_ERRORS.items()
    }


def _status_at_rest(client: str, round_: Round) -> str:
    """That of a client whose work did not end in this round."""
    if client in round_.busy:
        return "busy"
    return "dropped" if client in round_.dropped else "idle"


def exchange_rows(
    round_number: int,
    receiver: str,
    works: Sequence[Assignment],
    combination: Combination | None,
    regional_round: int | None = None,
) -> list[Row]:
    """The rows of the `exchanges` table for `works`, which `receiver` made a `combination` of."""
    weights = combination.weights if combination else {}
    qos = {each.client: vars(each.qos) for each in combination.participants} if combination else {}
    return [
        {
            "round": round_number,
            "regional_round": regional_round,
            "from": work.client.name,
            "to": receiver,
            "weight": weights.get(work.client.name, 0.0),
            "key_wait_s": work.columns.get("key_wait_s"),
            **_work_row(work),
            **qos.get(work.client.name, {}),
        }
        for work in works
    ]


def _work_row(work: Assignment) -> Row:
    return {
        "status": work.status,
        "reason": work.reason,
        "download_start_s": work.download.requested_s,
        "train_start_s": work.train_start_s,
        "upload_request_s": work.upload.requested_s,
        "upload_start_s": work.upload.start_s,
        "end_s": work.end_s,
        "pairs": work.pairs,
        "classical_bits": work.download.classical_bits + work.upload.classical_bits,
        "pair_fidelity": work.upload.pair_fidelity,
    }


def _client_row(work: Assignment, round_: Round) -> Row:
    row: Row = {
        **_work_row(work),
        "staleness": round_.number - work.round,
        "client_drift": work.client_drift,
        **work.columns,
    }
    if work.trained:
        row |= {"local_loss": work.trained.loss, "circuits": work.trained.circuits}
    return row


def _block_rows(round_: Round) -> list[Row]:
    return [
        {"round": round_.number, "client": work.client.name, "block": index, **vars(block)}
        for work in round_.ended
        if work.trained
        for index, block in enumerate(work.trained.trace, start=1)
    ]


def _diagnostic_rows(round_: Round) -> list[Row]:
    return [
        {"round": round_.number, "name": name, "index": index, "value": value}
        for name, values in round_.combination.aggregate.diagnostics.items()
        for index, value in enumerate(np.ravel(values).astype(np.float64).tolist())
    ]
