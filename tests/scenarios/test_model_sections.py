"""The `model`, `device` and `trainer` sections."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

import scenarios
from learning.models.interface import Processor
from scenarios.plan import plan_run
from scenarios.schema.device import DeviceChanges, DeviceSection
from scenarios.schema.model import ModelSpec
from scenarios.schema.trainer import TrainerSpec
from tests.learning.models.examples import random_rows
from tests.learning.training.problems import circuit_problem

model = TypeAdapter(ModelSpec).validate_python
trainer = TypeAdapter(TrainerSpec).validate_python
RAMP = {"kind": "ramp", "to": 0.2, "over": "100 s"}
WANDER = {"kind": "ornstein_uhlenbeck", "sigma": 2, "timescale": "10 s"}


def device(client="a", seed=1, **keys):
    return DeviceSection.model_validate(keys).build(seed, client)


@pytest.mark.parametrize(
    ("read", "keys"),
    [
        (model, {}),
        (model, {"feature_map": "zz", "readout": "qubit", "output": "probability"}),
        (model, {"kind": "logistic", "features": None}),
        (trainer, "fedprox"),
        (trainer, {"kind": "duqfl", "controller": False}),
        (trainer, {"kind": "duqfl", "outer_step": True}),
        (DeviceSection.model_validate, {"shot_time": "250 us", "drift": {"readout_error": RAMP}}),
        (DeviceChanges.model_validate, {"shots": None}),
    ],
)
def test_a_section_survives_being_written_out(read, keys):
    section = read(keys)
    assert read(section.model_dump(mode="json")).model_dump() == section.model_dump()


@pytest.mark.parametrize(
    ("read", "keys", "complaint"),
    [
        (model, {"qubits": 21}, "less than or equal to 20"),
        (model, {"qubits": 1, "feature_map": "zz"}, "two or more qubits"),
        (model, {"readout": {"kind": "qubit", "index": 4}}, "from 0 to 3"),
        (model, {"output": {"kind": "probability", "scale": 2}}, "unknown keys"),
        (model, {"frozen": True}, "nothing to train"),
        (model, {"readout": "expectations", "output": "probability"}, "not probabilities"),
        (model, {"feature_map": "amplitude", "feature_range": 1}, "does not apply"),
        (model, {"kind": "logistic", "qubits": 4}, "unknown keys"),
        (trainer, {"mu": 0.1}, "unknown keys"),
        (trainer, {"perturbation": 0}, "greater than"),
        (trainer, {"learning_rate": float("nan")}, "finite"),
        (trainer, {"kind": "duqfl", "controller": False, "outer_step": True}, "`controller` is"),
        (trainer, {"kind": "duqfl", "controller": False, "outer_step": {}}, "`controller` is"),
    ],
)
def test_bad_or_idle_keys_are_refused(read, keys, complaint):
    with pytest.raises(ValidationError, match=complaint):
        read(keys)


def test_a_built_in_circuit_is_outlined_without_qiskit_or_numba():
    keys = {"qubits": 6, "feature_map": "amplitude", "reps": 63}
    keys |= {"readout": "expectations", "output": "linear"}
    program = (
        "import sys; from scenarios.schema.model import CircuitSpec\n"
        f"outline = CircuitSpec(**{keys}).outline(64, 10)\n"
        "print(len(outline.periods), outline.gradient_circuits)\n"
        "print({'qiskit', 'numba'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert printed.stdout.split() == [str(6 * 64 + 10 * 7), str(1 + 2 * 6 * 64), "set()"]


def test_check_holds_the_limit_on_gates():
    huge = {"learning.model": {"qubits": 20, "reps": 1000, "entanglement": "full"}}
    with pytest.raises(scenarios.InputError, match="more than 100,000 gates"):
        scenarios.check(scenarios.load("surfnet-a2g", overrides=huge))


def test_weights_start_within_their_range():
    start = (
        model({"initial_range": 0.1, "reps": 99})
        .build(4, 2)
        .initial_parameters(np.random.default_rng(0))
    )
    assert -0.1 <= start.min() < -0.09 < 0.09 < start.max() <= 0.1


@pytest.mark.parametrize(("depth", "seconds"), [(10, 3.84), (500, 38.4)])
def test_a_shot_lasts_as_long_as_its_gates_if_they_are_many(depth, seconds):
    assert device().training_time_s(3750, 0, depth) == pytest.approx(seconds)
    assert device(gate_time="2 us").training_time_s(1, 0, depth) == pytest.approx(
        1024 * depth * 2e-6
    )


@pytest.mark.parametrize(
    "keys",
    [
        {"feature_range": 1},
        {"feature_map": {"reps": 2}},
        {"entanglement": "linear"},
        {"entanglement": "circular"},
        {"output": {"scale": 4}},
        {"feature_map": {"reupload": True}},
        {"loss": "wrong_label"},
    ],
)
def test_each_model_key_changes_the_loss(keys):
    def loss(spec):
        generator, built = np.random.default_rng(0), spec.build(4, 2)
        points = built.initial_parameters(generator)[np.newaxis]
        return built.evaluator(random_rows(9)).losses(points, Processor(), generator)

    assert loss(model(keys)) != pytest.approx(loss(model({})))


@pytest.mark.parametrize(
    ("keys", "processor", "complaint"),
    [
        ({"kind": "logistic"}, {"shots": 10}, "runs no circuits"),
        ({"qubits": 11}, {"drift": {"two_qubit_error": RAMP}}, "at most 10 qubits"),
    ],
)
def test_a_model_refuses_a_processor_that_it_cannot_honour(keys, processor, complaint):
    with pytest.raises(ValueError, match=complaint):
        model(keys).check_device(device(**processor))


@pytest.mark.parametrize(
    "keys",
    [
        {"steps": 3},
        {"kind": "adam", "steps": 3, "batch_size": 5},
        {"kind": "fedprox", "steps": 3, "batch_size": 5},
        {"kind": "duqfl", "blocks": 2, "batch_size": 5},
        {"kind": "duqfl", "blocks": 2, "batch_size": None, "best_block": False},
    ],
)
def test_the_estimate_of_circuits_is_what_training_runs(keys):
    spec, (start, problem) = trainer(keys), circuit_problem(random_rows(12))
    assert (
        spec.build().workload(12, 8).circuits(model({}).outline(4, 2).gradient_circuits)
        == spec.build().train(start, problem, np.random.default_rng(0)).circuits
    )


@pytest.mark.parametrize(
    ("keys", "seconds"),
    [
        ({}, 3.84),
        ({"shots": 1024}, 3.84),
        ({"shots": 100, "shot_time": "250 us", "duty_cycle": 0.5}, 187.5),
        ({"drift": {"duty_cycle": RAMP}}, 3.84 / 0.6),
    ],
)
def test_training_time_follows_from_the_work(keys, seconds):
    assert device(**keys).training_time_s(3750, start_s=50) == pytest.approx(seconds)


@settings(derandomize=True, database=None, deadline=None)
@given(start=st.integers(0, 40), work=st.integers(1, 60))
def test_recalibrations_hold_training_up_as_a_ticking_clock_says(start, work):
    now, left = start, work
    while left:
        left -= now < 10 or now % 10 >= 3
        now += 1
    slow = device(shots=1, shot_time="1 s", recalibration={"every": "10 s", "for": "3 s"})
    assert slow.training_time_s(work, start) == now - start


def test_errors_ramp_and_recalibration_resets_them():
    drifting = device(
        two_qubit_error=0.1,
        shots=7,
        drift={"two_qubit_error": RAMP},
        recalibration={"every": "60 s", "for": "10 s"},
    )
    errors = [drifting.processor_at(time_s).two_qubit_error for time_s in (0, 50, 65, 80)]
    assert errors == pytest.approx([0.1, 0.15, 0.1, 0.11])
    assert drifting.processor_at(0) == Processor(two_qubit_error=0.1, shots=7)


def test_random_drift_depends_on_seed_client_and_time_alone():
    def errors(times_s, **who):
        each = device(readout_error=0.4, drift={"readout_error": WANDER}, **who)
        return [each.processor_at(time_s).readout_error for time_s in times_s]

    times_s = range(0, 500, 10)
    assert errors(times_s) == errors(times_s[::-1])[::-1]
    assert errors(times_s, client="b") != errors(times_s) != errors(times_s, seed=2)
    assert 0 < min(errors(times_s)) < max(errors(times_s)) == 1


def test_scaling_an_error_of_zero_is_refused():
    with pytest.raises(ValueError, match="one_qubit_error is 0"):
        device(drift={"one_qubit_error": WANDER})


def test_a_site_changes_only_the_keys_that_it_gives():
    written = DeviceChanges(shots=None, one_qubit_error=0.2).model_dump(mode="json")
    assert written == {"shots": None, "one_qubit_error": 0.2}
    devices = {
        "learning.device": {"readout_error": 0.1, "shots": 100},
        "learning.sites": {"Delft": {"device": written}},
    }
    plan = plan_run(scenarios.load("surfnet-a2g", overrides=devices))
    own, other = (client.device for client in plan.training.federation.clients[:2])
    assert other.processor_at(0) == Processor(readout_error=0.1, shots=100)
    assert own.processor_at(0) == Processor(one_qubit_error=0.2, readout_error=0.1)
