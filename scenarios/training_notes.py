"""What a training lost, left out or cut short, and what its scores alone would hide."""

from collections.abc import Iterator

from analysis.costs import ROUNDS_IN_A_ROW, target_metric
from analysis.documents.numbers import number_text
from learning.metrics import FEWEST_SAMPLES_FOR_FAIRNESS
from netsim.topology.graph import some_of
from scenarios.federation.federation import Federation
from scenarios.federation.summary import LearningSummary

_SETBACKS = {"failed": "failed", "late": "came too late", "dropped": "dropped out"}
_MOST_NAMED = 5
_NEGLIGIBLE_WAIT = 0.01
"""As a part of the training's simulated time."""
_NEGLIGIBLE_MOVE = 0.005
_NEGLIGIBLE_WEIGHT = 0.1
"""As a part of what the client's samples would give it."""


def training_notes(learning: LearningSummary, planned_rounds: int) -> Iterator[str]:
    rounds = learning["rounds"]
    if rounds < planned_rounds:
        yield (
            f"Training stopped after round {rounds:,} of {planned_rounds:,}, at "
            f"learning.stop.{learning['stopped_by']}."
        )
    if (first := learning["rounds_to_target"]) and (held := rounds + 1 - first) < ROUNDS_IN_A_ROW:
        yield (
            f"The target counts as reached, but the run ended when it had held for {held} of "
            f"{ROUNDS_IN_A_ROW} rounds."
        )
    if kept := learning["rounds_model_kept"]:
        yield f"The model stayed as it was in {kept:,} of {rounds:,} rounds."
    if skipped := learning["outer_steps_skipped"]:
        yield (
            f"The trainer went without {skipped:,} of its outer steps, for want of pairs or of "
            "updates in their trial rounds."
        )
    if left_out := learning["fairness_clients_left_out"]:
        yield (
            f"Fairness leaves out {left_out:,} of {len(learning['clients']):,} clients, which have "
            f"fewer than {FEWEST_SAMPLES_FOR_FAIRNESS} test samples."
        )
    if messages := learning["messages_below_classical_limit"]:
        yield (
            f"{messages:,} of the training's messages went on pairs whose mean fidelity was at or "
            "below the classical limit of 1/2."
        )
    if (wait_s := learning["wait_for_failures_s"]) > _NEGLIGIBLE_WAIT * learning["end_s"]:
        yield (
            f"Rounds waited {number_text(wait_s)} of the {number_text(learning['end_s'])} "
            "simulated seconds for work that then failed. A `deadline` schedule bounds such waits."
        )
    if lost := learning.get("messages_lost"):
        yield (
            f"{lost} of the {learning.get('messages')} messages between neighbours failed or came "
            "too late. The `exchanges` table says which."
        )
    moved = learning.get("most_weight_moved")
    if isinstance(moved, float) and moved >= _NEGLIGIBLE_MOVE:
        yield (
            f"Privacy moved up to {moved:.0%} of a round's weight from where the aggregator put "
            "it, so that no client stands out in a sum."
        )
    yield from _client_notes(learning)


def balanced_accuracy_notes(federation: Federation) -> Iterator[str]:
    settings = federation.settings
    goals = {
        "target_accuracy": (settings.target_accuracy, "test"),
        "stop.validation_accuracy": (settings.stop.validation_accuracy, "validation"),
    }
    for key, (goal, part) in goals.items():
        majority = federation.majority_accuracies[part]
        if goal is not None and target_metric(goal, majority) == "balanced_accuracy":
            yield (
                f"Always naming the majority class scores {number_text(majority)}, which meets "
                f"learning.{key} ({goal:g}), so that is measured in balanced accuracy."
            )


def _client_notes(learning: LearningSummary) -> Iterator[str]:
    clients, rounds = learning["clients"], learning["rounds"]
    heard = [client for client in clients if client["participation"]]
    for status, words in _SETBACKS.items():
        counts = {client["name"]: client["setbacks"].get(status, 0) for client in heard}
        worst = sorted(filter(counts.get, counts), key=counts.__getitem__, reverse=True)
        if worst:
            who = [f"{name} in {counts[name]:,} of {rounds:,} rounds" for name in worst]
            if len(worst) > _MOST_NAMED and counts[worst[0]] == counts[worst[-1]]:
                who = [f"{len(worst):,} of them, each in {counts[worst[0]]:,} of {rounds:,} rounds"]
            last = next(each["last_setback"] for each in heard if each["name"] == worst[0]) or ""
            cause = last.partition(f"{status}: ")[2]
            why = f" For {worst[0]}, the last cause was: {cause}." if cause else ""
            yield f"Clients {words}: {some_of(who, _MOST_NAMED)}.{why}"
    samples = sum(client["samples"] for client in clients)
    if ignored := [
        f"{client['name']} ({number_text(weight)})"
        for client in heard
        if (weight := client["mean_weight"]) is not None
        and weight < _NEGLIGIBLE_WEIGHT * client["participation"] * client["samples"] / samples
    ]:
        yield f"Updates got under a tenth of their samples' weight: {some_of(ignored, 5)}."
    if silent := [
        f"{client['name']} ({client['last_setback'] or 'not invited, or dropped out'})"
        for client in clients
        if not client["participation"]
    ]:
        yield f"{len(silent)} of {len(clients)} clients gave no update: {some_of(silent, 5)}"
