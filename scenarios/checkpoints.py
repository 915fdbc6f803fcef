"""A run's saved circuits, scored on another back end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np

from analysis import Run
from learning.arrays import Floats
from learning.data.rows import FederatedData, Rows
from learning.metrics import Scores, score
from learning.models.circuit_model import CircuitModel
from learning.models.interface import IDEAL, Processor
from netsim.randomness import stream
from scenarios.devices import NOMINAL_SHOTS
from scenarios.errors import InputError, blame
from scenarios.saved_models import SavedModel, checkpoints

MAX_DEVICE_SHOTS = 100_000_000
"""Over all samples and checkpoints of one evaluation."""


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """One checkpoint on test samples."""

    round: int
    """The round after which the checkpoint was taken."""
    backend: str
    shots: int | None
    """For each sample, or None for exact probabilities."""
    rows: int
    """The number of test samples."""
    positive_class: str | None
    """Of two classes, the one that precision, recall, F1 and PR-AUC speak of."""
    scores: Scores
    ideal: Scores
    """On the same samples, with no noise and exact probabilities."""
    agreement: float
    """The part of the samples for which both name the same class."""


def evaluate(
    run: Run | Path | str,
    backend: str,
    *,
    rounds: Sequence[int] | Literal["all"] = (),
    shots: int | None = None,
    rows: int = 500,
) -> list[Evaluation]:
    """Score `run`'s checkpoints of `rounds`, by default the last, on at most `rows` test samples.

    `backend` is `fast` or `aer`, both free of noise, a fake device such as `fake_manila`, or a real
    one such as `ibm_kingston`. Without `shots`, simulators are exact and devices take 1,024.

    Example:
        >>> import scenarios
        >>> run = scenarios.run(scenarios.load("surfnet-a2g", overrides={"learning.rounds": 2}))
        >>> [each.round for each in scenarios.evaluate(run, "fast", rounds="all", shots=100)][-1]
        2
    """
    is_device = backend.startswith(("fake_", "ibm_"))
    if not is_device and backend not in ("fast", "aer"):
        raise InputError(
            f"unknown back end '{backend}'; allowed: fast, aer, a fake device such as fake_manila, "
            "or a real one whose name begins with ibm_"
        )
    for name, count in (("shots", shots), ("rows", rows)):
        if count is not None and not 1 <= count <= 10**9:
            raise InputError(f"{name} is {count}; allowed: 1 to 1,000,000,000")
    saved = SavedModel(run)
    run, chosen = saved.run, checkpoints(saved.run, rounds)
    if run.scenario["learning"]["model"]["kind"] not in ("circuit", "file", "traced"):
        raise InputError(
            f"{run.folder} trained a classical model or a Model of your own, "
            "which has no circuit to run"
        )
    data, reference = saved.samples, _on_backend(saved, "fast")
    generator = stream(run.identity.seed, "evaluation")
    test = _test_rows(data, rows, generator)
    points = np.array(list(chosen.values()))

    if is_device:
        shots = shots or NOMINAL_SHOTS
        seed = int(generator.integers(2**31))
        measured = _on_device(backend, reference, test, points, shots, seed, run.folder)
    else:
        model = _on_backend(saved, "aer") if backend == "aer" else reference
        evaluator = model.evaluator(test)
        measured = [evaluator.probabilities(p, Processor(shots=shots), generator) for p in points]
    exact = [reference.evaluator(test).probabilities(p, IDEAL, generator) for p in points]
    return [
        Evaluation(
            round=number,
            backend=backend,
            shots=shots,
            rows=len(test),
            positive_class=data.positive_class,
            scores=score(seen, test.labels, data.positive),
            ideal=score(ideal, test.labels, data.positive),
            agreement=float(np.mean(seen.argmax(axis=1) == ideal.argmax(axis=1))),
        )
        for number, seen, ideal in zip(chosen, measured, exact, strict=True)
    ]


def _on_backend(saved: SavedModel, backend: str) -> CircuitModel:
    with blame("learning", "model"):
        design = replace(saved.spec.design(len(saved.about["class_names"])), backend=backend)
    return CircuitModel(design, stream(saved.run.identity.seed, "model"))


def _test_rows(data: FederatedData, most: int, generator: np.random.Generator) -> Rows:
    if not len(test := data.pooled.test):
        raise InputError("the run has no test samples to score")
    kept = np.sort(generator.permutation(len(test))[:most])
    return test.take(kept)


def _on_device(
    name: str,
    model: CircuitModel,
    test: Rows,
    points: Floats,
    shots: int,
    seed: int,
    folder: Path,
) -> list[Floats]:
    if (total := len(points) * len(test) * shots) > MAX_DEVICE_SHOTS:
        raise InputError(
            f"{len(points)} checkpoints × {len(test):,} samples × {shots:,} shots is "
            f"{total:,} shots; allowed on a device: {MAX_DEVICE_SHOTS:,}"
        )
    if find_spec("qiskit_ibm_runtime") is None:
        raise InputError(
            f"{name} needs qiskit-ibm-runtime: pip install '.[ibm]' in qfedsim's clone"
        )
    from qiskit.exceptions import QiskitError

    from learning.models import ibm, ibm_jobs

    paid = ibm_jobs.PaidJobs(folder / "evaluations", name) if name.startswith("ibm_") else None
    try:
        device = ibm.find_device(name)
        measured = ibm.device_probabilities(device, model, test.features, points, shots, seed, paid)
    except (ValueError, QiskitError, OSError) as error:
        kept = ". Finished jobs are kept, so the same command goes on from there" if paid else ""
        raise InputError(f"{name}: {error}{kept}") from error
    if paid:
        paid.finish()
    return measured
