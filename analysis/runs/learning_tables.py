"""The tables that record the training: each column's name, type and meaning."""

from analysis.runs.column import Column

_ROUND = Column("int", "The round, from 1.")
_CLIENT = Column("text", "The client's node.")
_TRIAL = Column("int", "0 for a plain round; 1 and 2 for trial rounds before it.", formerly="probe")
_TEST_METRICS = {
    f"test_{name}": Column("float", f"{meaning} of the global model on test samples.")
    for name, meaning in {
        "loss": "Cross-entropy",
        "accuracy": "Accuracy",
        "balanced_accuracy": "Balanced accuracy",
        "precision": "Precision",
        "recall": "Recall",
        "f1": "F1",
        "specificity": "Specificity",
        "roc_auc": "ROC-AUC",
        "pr_auc": "PR-AUC",
        "mcc": "Matthews correlation",
    }.items()
}
PERSONAL_METRICS = {
    "loss": "Cross-entropy",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
}


def _personal(part: str) -> dict[str, Column]:
    whose = f"on {part} samples, each under its client's personal model."
    return {
        f"personal_{part}_{name}": Column("float", f"{meaning} {whose}")
        for name, meaning in PERSONAL_METRICS.items()
    }


ROUNDS = {
    "round": _ROUND,
    "start_s": Column("float", "When the round began, or the two trial rounds before it."),
    "end_s": Column("float", "When the server made the new global model."),
    "updates": Column("int", "Updates that reached the aggregator."),
    "model_kept": Column("bool", "True if the global model is the same as before the round."),
    "total_pairs": Column("int", "End-to-end pairs used so far, probes and late uploads included."),
    "total_link_pairs": Column(
        "int", "Pairs that the links made for those, before swaps and purification."
    ),
    "total_uplink_bits": Column("int", "Classical bits sent so far for uploads."),
    "total_classical_bits": Column("int", "The same, with those of the broadcasts."),
    "beta": Column("float", "The geometry gain that the aggregator used."),
    "effective_clients": Column("float", "1/Σw² over the updates' weights."),
    "weighted_teleport_fidelity": Column("float", "The updates' F under those weights."),
    "weighted_latency_s": Column("float", "Their τ under those weights."),
    "weighted_instability": Column("float", "Their σ² under those weights."),
    "mean_client_drift": Column("float", "The updates' mean distance from the global model."),
    "update_error": Column(
        "float", "The uploads' decoding errors over the updates' lengths, as root mean squares."
    ),
    "update_compression_error": Column("float", "The same for their compression errors."),
    "update_channel_error": Column("float", "The same for their channel errors."),
    "train_loss": Column("float", "Cross-entropy of the global model on training samples."),
    "train_accuracy": Column("float", "Its accuracy there."),
    "validation_loss": Column("float", "Its cross-entropy on validation samples."),
    "validation_accuracy": Column("float", "Its accuracy there."),
    "validation_balanced_accuracy": Column("float", "Its balanced accuracy there."),
    **_TEST_METRICS,
    "mean_client_accuracy": Column("float", "The mean of the clients' test accuracies."),
    "fairness_gap": Column(
        "float", "The best minus the worst of them, over clients with at least 10 test samples."
    ),
    "fairness_p90_p10": Column("float", "The 90th minus the 10th percentile of the same."),
    "fairness_clients_left_out": Column("int", "Clients with fewer test samples than that."),
    "train_test_gap": Column("float", "Training accuracy minus test accuracy."),
    **_personal("validation"),
    **_personal("test"),
    "personal_mean_client_accuracy": Column("float", "The mean of the personal test accuracies."),
    "personal_fairness_gap": Column("float", "`fairness_gap` of the personal models."),
    "personal_fairness_p90_p10": Column("float", "`fairness_p90_p10` of the personal models."),
    "disagreement": Column(
        "float", "Under gossip, the root mean square distance of the models from their mean."
    ),
    "colluders": Column("int", "With privacy, how many clients' collusion the sum tolerated."),
    "weight_moved": Column("float", "With privacy, how much of the aggregator's weight was moved."),
    "sum_error": Column("float", "With privacy, the distance from the exact weighted sum."),
    "key_wait_s": Column("float", "With masks, how long the round waited for key."),
    "total_key_bits": Column("int", "With masks, the key bits used so far."),
}

CLIENTS = {
    "round": _ROUND,
    "client": _CLIENT,
    "status": Column("text", "aggregated, late, failed, dropped, busy or idle."),
    "reason": Column("text", "Why an update failed."),
    "staleness": Column("int", "Rounds that ended while the client worked."),
    "download_start_s": Column("float", "When the server began to send the model."),
    "train_start_s": Column("float", "When the client had it."),
    "upload_request_s": Column("float", "When training ended and the client asked for pairs."),
    "upload_start_s": Column("float", "When its upload left the queue for memories."),
    "end_s": Column("float", "When the last correction bit arrived, or the work ended early."),
    "pairs": Column("int", "Pairs that this work used."),
    "classical_bits": Column("int", "Classical bits that it used."),
    "pair_fidelity": Column("float", "The true mean fidelity of the upload's pairs."),
    "teleport_fidelity": Column("float", "F: their teleportation fidelity, as the server saw it."),
    "latency_s": Column("float", "τ: by default, from the request to the last correction bit."),
    "instability": Column("float", "σ², as the scenario defines it."),
    "hostile": Column("bool", "True for a client that carries out `learning.attack`."),
    "samples": Column("int", "The client's training samples."),
    "weight": Column("float", "The update's weight. Null if the aggregator uses none."),
    "local_loss": Column("float", "The training loss that the trainer reported for its result."),
    "circuits": Column("int", "Circuits run in training."),
    "client_drift": Column("float", "The trained parameters' distance from the global model."),
    "decoding_error": Column("float", "The distance from what was sent to what was decoded."),
    "compression_error": Column("float", "The same, had every pair been perfect."),
    "channel_error": Column("float", "How far the pairs' noise moved what was decoded."),
    "train_accuracy": Column(
        "float", "Accuracy of the global model on the client's training samples."
    ),
    **_TEST_METRICS,
    **_personal("test"),
    "key_wait_s": Column("float", "With masks, how long it waited for key before its upload."),
}

EXCHANGES = {
    "round": _ROUND,
    "regional_round": Column("int", "Within a region, its round in that one, from 1."),
    "from": Column("text", "The client, or the region's node, whose model went."),
    "to": Column("text", "The region's node, the server or the neighbour that it went to."),
    **{
        name: CLIENTS[name]
        for name in (
            *("status", "reason", "download_start_s", "train_start_s", "upload_request_s"),
            *("upload_start_s", "end_s", "key_wait_s", "pairs", "classical_bits", "pair_fidelity"),
            *("teleport_fidelity", "latency_s", "instability", "weight"),
        )
    },
}

BLOCKS = {
    "round": _ROUND,
    "client": _CLIENT,
    "block": Column("int", "The block of local training, from 1."),
    "learning_rate": Column("float", "The learning rate in that block."),
    "perturbation": Column("float", "SPSA's perturbation there. Null with exact gradients."),
    "loss": Column("float", "The mean training loss at its last step."),
    "validation_loss": Column("float", "The loss on the client's validation samples, if measured."),
    "chosen": Column("bool", "True for the block that was uploaded."),
}

CHECKPOINTS = {
    "round": _ROUND,
    "parameters": Column("floats", "The global model after that round."),
}

CLIENT_MODELS = {
    "client": _CLIENT,
    "parameters": Column("floats", "Its own model after the last round, if it has one."),
}

SAMPLES = {
    "row": Column("int", "The sample's row in its file, or its place among the arrays, from 1."),
    "client": Column("text", "The client that holds it."),
    "part": Column("text", "train, validation or test. Only test samples fill the other columns."),
    "label": Column("text", "Its class."),
    "prediction": Column("text", "The class that the last model named, on the client's device."),
    "probabilities": Column("floats", "That model's probability for each of the `classes`."),
    "personal_probabilities": Column("floats", "Those of the client's personal model."),
}

TRAININGS = {
    "round": Column("int", "The round in which the training began."),
    "client": _CLIENT,
    "trial": _TRIAL,
    "parameters": Column("floats", "The trained parameters, before any channel noise."),
    "loss": Column("float", "The training loss that the trainer reported for its result."),
    "circuits": Column("int", "Circuits run."),
    "trace": Column("text", "The blocks of training, as JSON."),
    "trainer_changed": Column("bool", "True if the trainer may have changed its own attributes."),
}

DIAGNOSTICS = {
    "round": _ROUND,
    "name": Column("text", "The name under which the aggregator reported an array."),
    "index": Column("int", "The place in that array, from 0."),
    "value": Column("float", "The entry there."),
}

KEYS = {
    "time_s": Column("float", "When the store changed."),
    "from": Column("text", "One of the two clients that share the store."),
    "to": Column("text", "The other."),
    "event": Column("text", "made or discarded for a block, and used for a round's masks."),
    "bits": Column("int", "Secret bits used, or gained by both ends after authentication."),
    "stored_bits": Column("int", "Those in the store afterwards."),
    "pairs": Column("int", "For a block, the pairs that it took."),
    "error_x": Column("float", "For a block, the error rate of its test bits."),
    "error_z": Column("float", "For a block, the error rate of its key bits."),
}

LEARNING_TABLES = {
    "rounds": ROUNDS,
    "clients": CLIENTS,
    "exchanges": EXCHANGES,
    "blocks": BLOCKS,
    "checkpoints": CHECKPOINTS,
    "client_models": CLIENT_MODELS,
    "samples": SAMPLES,
    "trainings": TRAININGS,
    "diagnostics": DIAGNOSTICS,
    "keys": KEYS,
}

RESUME_TABLES = {
    "trainer_arrays": {
        "round": TRAININGS["round"],
        "client": _CLIENT,
        "trial": _TRIAL,
        "kind": Column("text", "`state` for an array that it keeps, `extras` for one to send."),
        "name": Column("text", "The trainer's name for the array."),
        "npy": Column("bytes", "The array in NumPy's format."),
    }
}
"""Kept only until the run finishes."""
