"""Local trainings: run side by side, and recorded so that a resumed run need not repeat them."""

import io
import json
import pickle
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import simpy

from analysis import Run, RunWriter, load_run
from learning.arrays import Floats
from learning.federation.qos import CLASSICAL_LINK
from learning.models.interface import Model
from learning.training.interface import Block, LocalProblem, LocalResult, Trainer
from netsim.randomness import stream
from scenarios.errors import SettingError, blame
from scenarios.federation.assignments import Assignment
from scenarios.federation.courier import Waiting
from scenarios.federation.federation import Federation
from scenarios.federation.schedules import Synchronous
from scenarios.federation.transport import Download
from scenarios.threads import Pending, Workers

_Key = tuple[int, str, int]
"""Round, client and trial."""
_TRAINER = ("learning", "trainer")


class Trainings:
    """A resumed run takes its earlier results from the record.

    That would skip whatever a trainer remembers in other ways than `LocalResult.state`. So one
    that has changed its own attributes repeats all its trainings, and any other repeats the last.
    A repeat that gives another result is refused.
    """

    def __init__(
        self,
        env: simpy.Environment,
        federation: Federation,
        model: Model,
        writer: RunWriter,
        workers: Workers,
    ) -> None:
        self._env, self._circuits = env, _certain_circuits(federation)
        self._federation, self._writer, self._workers = federation, writer, workers
        # Small trainings are quicker in a row than with the network's work between them.
        all_count = (
            isinstance(federation.schedule, Synchronous) and not federation.settings.stop.time_s
        )
        self._trains_at_once = all_count and federation.keeps_to_workloads and workers.threads == 1
        self._evaluators = {}
        for client in federation.clients:
            classes = len(federation.data.classes)
            own = federation.hostility.training_data(client.name, client.data, classes)
            self._evaluators[client.name] = (
                model.evaluator(own.train),
                model.evaluator(own.validation),
            )
        self._stored: dict[_Key, LocalResult] = {}
        self._to_repeat: set[_Key] = set()
        if writer.resumed:
            self._stored, self._to_repeat = _read(load_run(writer.folder))
        self._rows: list[Mapping[str, object]] = []
        self._array_rows: list[Mapping[str, object]] = []

    def train(self, work: Assignment, download: Download) -> Waiting[LocalResult]:
        """Wait for the `download` to land, and then for as long as the client trains from it."""
        env, client = self._env, work.client
        key, start_s = (work.round, client.name, work.trial), env.now + download.delay_s

        def time_s(circuits: int) -> float:
            depth = self._federation.outline.depth
            return client.device.training_time_s(circuits, start_s, depth=depth)

        stored = self._stored.pop(key, None)
        if stored and key not in self._to_repeat:
            pending = Pending(result=lambda: (stored, False))
        elif self._trains_at_once:
            outcome = self._task(work, download, start_s)()
            pending = Pending(result=lambda: outcome)
        else:
            # It is handed in early and its result asked for late, so that trainings overlap, and
            # so that one which is cancelled need never be computed.
            pending = self._workers.submit(self._task(work, download, start_s))
        certain = self._circuits.get(client.name)
        certain_s = 0.0 if certain is None else time_s(certain)
        try:
            yield env.timeout(download.delay_s)
            work.begin_training(download.parameters, download.extras, env.now)
            yield env.timeout(certain_s)
        except simpy.Interrupt:
            pending.discard()
            raise
        result, changed_itself = pending.result()
        self._check(key, result, stored, changed_itself)
        result = stored or result
        if self._writer.durable:
            self._record(key, result, changed_itself)
        work.training_s = certain_s if result.circuits == certain else time_s(result.circuits)
        yield env.timeout(work.training_s - certain_s)
        return result

    def write(self) -> None:
        """Add the trainings since the last call to the run's tables."""
        if self._rows:
            self._writer.append("trainings", self._rows)
            self._writer.append("trainer_arrays", self._array_rows)
            self._rows, self._array_rows = [], []

    def _task(
        self, work: Assignment, download: Download, start_s: float
    ) -> Callable[[], tuple[LocalResult, bool]]:
        """It gives the result, and whether the trainer changed its own attributes."""
        client, memory = work.client, work.memory
        link = memory.observations[-1].link if memory.observations else CLASSICAL_LINK
        train, validation = self._evaluators[client.name]
        problem = LocalProblem(
            train=train,
            validation=validation,
            geometry=self._federation.geometry,
            processor=client.device.processor_at(start_s),
            data_share=client.data_share,
            teleport_fidelity=link.teleport_fidelity,
            client=client.name,
            round=work.round,
            rounds=self._federation.settings.trainings,
            state=_copies(memory.trainer_state),
            extras=_copies(download.extras),
        )
        generator = stream(self._federation.seed, *work.key("train"))
        personal = self._federation.personal
        train_once = partial(_train_and_measure, work.trainer)
        train_once = partial(personal.train, train_once) if personal else train_once
        is_watched = not self._federation.keeps_to_workloads

        def task() -> tuple[LocalResult, bool]:
            before = _attributes(work.trainer) if is_watched else None
            with blame(*_TRAINER):
                result = train_once(download.parameters.copy(), problem, generator)
            if not is_watched:
                return result, False
            return _own_copy(result), before is None or before != _attributes(work.trainer)

        return task

    def _check(
        self, key: _Key, result: LocalResult, stored: LocalResult | None, changed_itself: bool
    ) -> None:
        round_number, client, _ = key
        advice = "Return what it must remember in LocalResult.state"
        if not all(
            np.isfinite(each).all() for each in (result.parameters, *result.extras.values())
        ):
            problem = f"gave {client} parameters that are not finite in round {round_number}"
            raise SettingError(_TRAINER, problem)
        if changed_itself and self._workers.threads > 1:
            problem = "changes its own attributes as it trains, or they cannot be pickled"
            raise SettingError(_TRAINER, f"{problem}, so it needs one thread. {advice}")
        if stored and not np.allclose(result.parameters, stored.parameters, rtol=0, atol=1e-9):
            problem = f"gives {client} another result in round {round_number} than it did before"
            raise SettingError(
                _TRAINER,
                f"{problem}, so the run cannot be resumed. {advice}, and draw random numbers only "
                "from the generator that it is given",
            )

    def _record(self, key: _Key, result: LocalResult, changed_itself: bool) -> None:
        names = dict(zip(("round", "client", "trial"), key, strict=True))
        self._rows.append(
            {
                **names,
                "parameters": result.parameters,
                "loss": result.loss,
                "circuits": result.circuits,
                "trace": json.dumps([vars(block) for block in result.trace]),
                "trainer_changed": changed_itself,
            }
        )
        for kind, arrays in (("state", result.state), ("extras", result.extras)):
            for name, array in arrays.items():
                np.save(buffer := io.BytesIO(), array, allow_pickle=False)
                row = {**names, "kind": kind, "name": name, "npy": buffer.getvalue()}
                self._array_rows.append(row)


def _train_and_measure(
    trainer: Trainer, parameters: Floats, problem: LocalProblem, generator: np.random.Generator
) -> LocalResult:
    """Some parameters are measured on the samples and not trained, as in batch normalisation."""
    result = trainer.train(parameters, problem, generator)
    if (measure := getattr(problem.train, "with_statistics", None)) is None:
        return result
    parameters, circuits = measure(np.asarray(result.parameters), problem.processor, generator)
    return replace(result, parameters=parameters, circuits=result.circuits + circuits)


def _certain_circuits(federation: Federation) -> dict[str, int]:
    """Those of each client's trainings, where they are sure beforehand."""
    if not federation.keeps_to_workloads:
        return {}
    per_gradient = federation.outline.gradient_circuits or 0
    workloads = zip(federation.clients, federation.workloads, strict=True)
    return {client.name: work.circuits(per_gradient) for client, work in workloads}


def _attributes(trainer: Trainer) -> bytes | None:
    try:
        return pickle.dumps(trainer.__getstate__())
    except (pickle.PicklingError, TypeError, AttributeError):
        return None


def _copies(arrays: Mapping[str, Floats]) -> dict[str, Floats]:
    return {name: np.array(array) for name, array in arrays.items()}


def _own_copy(result: LocalResult) -> LocalResult:
    """As the record will give it back, and safe from a trainer that reuses its arrays."""
    return replace(
        result,
        parameters=np.array(result.parameters, dtype=np.float64),
        loss=float(result.loss),
        circuits=int(result.circuits),
        state=_copies(result.state),
        extras=_copies(result.extras),
    )


def _read(run: Run) -> tuple[dict[_Key, LocalResult], set[_Key]]:
    """The stored results, and those of them that must be repeated."""
    arrays: dict[tuple[_Key, str], dict[str, Floats]] = {}
    for batch in run.batches("trainer_arrays"):
        for row in batch.to_pylist():
            named = arrays.setdefault(
                ((row["round"], row["client"], row["trial"]), row["kind"]), {}
            )
            named[row["name"]] = np.load(io.BytesIO(row["npy"]), allow_pickle=False)
    results, changed = {}, False
    for batch in run.batches("trainings"):
        for row in batch.to_pylist():
            key = (row["round"], row["client"], row["trial"])
            changed |= row["trainer_changed"]
            results[key] = LocalResult(
                parameters=np.array(row["parameters"]),
                loss=np.nan if row["loss"] is None else row["loss"],
                circuits=row["circuits"],
                trace=tuple(Block(**block) for block in json.loads(row["trace"])),
                state=arrays.get((key, "state"), {}),
                extras=arrays.get((key, "extras"), {}),
            )
    return results, set(results if changed else list(results)[-1:])
