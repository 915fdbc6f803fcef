"""A whole training: round after round, each scored and recorded, until a reason to stop."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import simpy

from analysis import RunWriter
from analysis.runs.manifest import PREPROCESSING
from netsim.randomness import stream
from netsim.requests import Engine
from scenarios.federation.courier import Courier, Waiting
from scenarios.federation.ledger import Round
from scenarios.federation.planning import TrainingPlan
from scenarios.federation.recording import Recorder
from scenarios.federation.stopping import reason_to_stop
from scenarios.federation.summary import LearningSummary
from scenarios.federation.trainings import Trainings
from scenarios.federation.tuning import Tuning
from scenarios.threads import Workers, one_blas_thread


def train(
    plan: TrainingPlan,
    env: simpy.Environment,
    engine: Engine,
    writer: RunWriter,
    workers: Workers,
    on_progress: Callable[[float], None],
) -> Waiting[LearningSummary]:
    """The SimPy process that carries out the `plan`."""
    federation, transport = plan.federation, plan.transport
    settings = federation.settings
    model = federation.build_model()
    writer.keep(PREPROCESSING, federation.data.preprocessing.to_json().encode())
    courier = Courier(env, engine, federation.network, settings)
    transport.open(courier, writer)
    trainings = Trainings(env, federation, model, writer, workers)
    start = model.initial_parameters(stream(federation.seed, "model"))
    start = federation.personal.shared(start) if federation.personal else start
    out_of_time = env.timeout(settings.stop.time_s) if settings.stop.time_s else env.event()
    server = plan.make_server(trainings.train, start, out_of_time)
    recorder = Recorder(federation, model, writer, workers)
    tuning = Tuning(federation, server, model, workers)

    number, stopped_by = 0, None
    with one_blas_thread():  # Only now, since building the model may have loaded a BLAS.
        while stopped_by is None:
            number += 1
            yield from transport.prepare(number)
            start_s, before = env.now, server.state.parameters
            yield from tuning.before_round(number)
            result = yield from server.round(number, server.invite(number), tuning.trainer)
            assess = cache(partial(recorder.assess, result, tuning.trainer, env.now, number))
            stopped_by = reason_to_stop(server, number, assess, out_of_time=out_of_time.processed)
            cancelled = (yield from server.dismiss()) if stopped_by else []
            kept = np.array_equal(before, server.state.parameters)
            round_ = Round(
                number=number,
                start_s=start_s,
                end_s=env.now,
                ended=result.ended + cancelled,
                dropped=result.dropped,
                busy=server.busy,
                combination=result.combination,
                model_kept=None if federation.own_models else kept,
                totals=courier.totals(),
                assess=assess,
            )
            trainings.write()
            recorder.add(round_, is_last=stopped_by is not None)
            on_progress(number / settings.rounds)
    return recorder.history.summary(stopped_by, tuning.steps_skipped, transport.finish())
