"""What the terminal, a report and a notebook say about one run."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from analysis.costs import COSTS, ROUNDS_IN_A_ROW, CostAxis, costs_to_target
from analysis.documents.text_tables import Facts, TextTable
from analysis.folders import Json
from analysis.metrics import positive_class
from analysis.runs.reader import Run

CLASSICAL_LIMIT = "The classical limit: pair fidelity 1/2, teleportation fidelity 2/3."
BALANCED_TARGET = (
    "The target is measured in balanced accuracy, since always naming the commonest class would "
    "meet it in plain accuracy."
)
_MOST_NODES_IN_A_PATH = 8
_MOST_CLASSES_NAMED = 100
_MODELS = {
    "gossip": "The clients' own models",
    "local": "The clients' own models",
    "centralised": "The centralised model",
}


def run_notes(run: Run) -> list[str]:
    """What a reader must know before the tables."""
    classes = classes_text(run.summary.get("learning") or {})
    return [*run.summary.get("notes", []), *([classes] if classes else [])]


def classes_text(learning: Json) -> str:
    """The classes of a plan's or a summary's `learning`. Format 1 does not have their counts."""
    counts = learning.get("class_counts") or dict.fromkeys(learning.get("classes", []))
    # Quotes show a stray space or full stop that has made a class of its own.
    names = [f"'{name}'{'' if n is None else f' ({n:,})'}" for name, n in counts.items()]
    if more := len(names[_MOST_CLASSES_NAMED:]):
        names[_MOST_CLASSES_NAMED:] = [f"and {more:,} more"]
    heading = "Classes, with their samples" if "class_counts" in learning else "Classes"
    text = f"{heading}: {', '.join(names)}. {positive_text(positive_class(learning))}"
    return text.strip() if names else ""


def positive_text(positive: str | None) -> str:
    return f"Precision, recall, F1 and PR-AUC are those of '{positive}'." if positive else ""


def result_tables(run: Run, *, brief: bool = False) -> Iterator[TextTable]:
    """An unfinished run has only the scores of its last round. A terminal gets them `brief`."""
    if flows := run.summary.get("flows"):
        keys = "from to pairs rate_hz pair_fidelity teleport_fidelity latency_s"
        short = {"pairs": "pairs", "rate_hz": "pairs/s", "latency_s": "mean wait (s)"}
        yield TextTable.of("Flows", flows, keys, **short)
        keys = "name link_pairs key_rate_hz ghz_fidelity expired_pairs requests served"
        keys += " request_latency_s"
        further = [TextTable.of("Keys, states and requests", flows, keys, name="flow")]
        if not brief:
            keys = "name pauli_x pauli_y pauli_z error_x error_z failure"
            further.append(TextTable.of("Errors", flows, keys, name="flow"))
        yield from (table for table in further if len(table.header) > 1)
    if learning := run.summary.get("learning"):
        keys = f"name samples participation mean_weight {'' if brief else 'pairs'} pair_fidelity"
        keys += " latency_p50_s test_accuracy personal_test_accuracy"
        clients = TextTable.of("Clients", learning.get("clients", []), keys, name="client")
        facts = [_scores(learning), _target(run), *_further_facts(learning)]
        totals = _costs("The whole training", {cost: learning.get(cost.column) for cost in COSTS})
        yield from [clients, *facts] if brief else [*facts, totals, clients]
    elif not run.finished and len(run.rounds):
        yield _scores({"rounds": len(run.rounds), **run.rounds.iloc[-1]})


def _scores(learning: Json) -> Facts:
    model = _MODELS.get(learning.get("mode", ""), "The global model")
    title = f"{model} after round {learning['rounds']}, on test samples"
    scores = {key.removeprefix("test_"): value for key, value in learning.items()}
    keys = "accuracy majority_accuracy balanced_accuracy precision recall f1 roc_auc pr_auc mcc"
    note = ""
    if (count := learning.get("fairness_clients_left_out") or 0) > 0:
        note = f"Fairness leaves out clients with too few test samples: {count:,.0f}."
    keys += " fairness_gap fairness_p90_p10"
    return Facts.of(title, [scores], keys, note, fairness_p90_p10="90th minus 10th percentile")


def _target(run: Run) -> Facts:
    costs, in_a_row = costs_to_target(run), f"{ROUNDS_IN_A_ROW} rounds in a row"
    target = f"{costs['target_metric'].replace('_', ' ')} {costs['target_accuracy']:g}"
    note = BALANCED_TARGET if costs["target_metric"] == "balanced_accuracy" else ""
    if costs["rounds_to_target"] == math.inf:
        return Facts(f"Never stayed at {target} for {in_a_row}", [], [], note)
    return _costs(
        f"Reached {target} in round {costs['rounds_to_target']}",
        {cost: costs[cost.to_target] for cost in COSTS},
        f"That is the first of {in_a_row} that meet it, or of all that remain. {note}".strip(),
    )


def _costs(title: str, paid: Mapping[CostAxis, object], note: str = "") -> Facts:
    record = {cost.heading: value for cost, value in paid.items() if cost.name != "round"}
    return Facts.of(title, [record], list(record), note)


def _further_facts(learning: Json) -> Iterator[Facts]:
    if learning.get("personal_test_accuracy") is not None:
        keys = "personal_test_accuracy personal_fairness_gap"
        yield Facts.of("Personal models", [learning], keys)
    if learning.get("mean_update_error"):
        parts = {
            "in all": learning["mean_update_error"],
            "from compression": learning.get("mean_update_compression_error"),
            "from the channel": learning.get("mean_update_channel_error"),
        }
        yield Facts.of(
            "A decoded update's error, as a multiple of its length", [parts], list(parts)
        )
    yield from privacy_facts("Private sums", learning)


def privacy_facts(title: str, learning: Json) -> Iterator[Facts]:
    """What a plan or a summary says of private sums, under `title`, and of differential privacy."""
    keys = (
        "privacy colluders security key_failure_probability most_weight_moved mask_edges key_bits "
        "key_bits_made key_pairs key_wait_s ghz_states ghz_tests failed_tests miss_chance clusters "
        "rounds_skipped"
    )
    if (sums := Facts.of(title, [learning], keys, privacy="kind")).header:
        yield sums
    if "epsilon" in learning:
        note = (
            f"Each {learning['privacy_unit']} has differential privacy at ε = "
            f"{learning['epsilon']:.4g} and δ = {learning['delta']:g}, against "
            f"{learning['adversary']}. "
            f"Outside that guarantee: {'; '.join(learning['outside_guarantee'])}."
        )
        yield Facts.of("Differential privacy", [learning], "noise noise_multiplier", note)


def routes_table(run: Run) -> TextTable:
    lengths = {frozenset(link["between"]): link["length_m"] for link in run.network["links"]}
    routes = [
        {
            "route": route["name"],
            "hops": len(route["path"]) - 1,
            "length_km": sum(lengths[frozenset(hop)] or 0 for hop in pairwise(route["path"])) / 1e3,
            "path": path_text(route["path"]),
        }
        for route in run.network["routes"]
    ]
    return TextTable.of("Routes", routes, "route hops length_km path")


def path_text(path: Sequence[str]) -> str:
    if len(path) > _MOST_NODES_IN_A_PATH:
        path = [*path[:3], f"({len(path) - 6} more)", *path[-3:]]
    return " → ".join(path)


def provenance_tables(run: Run) -> Iterator[TextTable]:
    for key, title, header in (
        ("custom", "Python objects that replaced parts of the scenario", ["part", "object"]),
        ("inputs", "Input files", ["key", "SHA-256"]),
        ("versions", "Versions", ["package", "version"]),
    ):
        if run.manifest[key]:
            yield TextTable(title, header, list(run.manifest[key].items()))
