"""`check` refuses what `run` would refuse, and warns of what would waste a run."""

import re
import subprocess
import sys

import pytest
from qiskit import QuantumCircuit, qpy
from qiskit.circuit import Parameter

import scenarios
from learning import LocalResult


@pytest.fixture
def check(star_file):
    return lambda settings: scenarios.check(scenarios.load(star_file, overrides=settings))


@pytest.fixture
def own_circuit(tmp_path):
    def save(qubits, *, reset=False):
        circuit = QuantumCircuit(qubits)
        circuit.ry(Parameter("x0"), 0)
        circuit.ry(Parameter("w"), 0)
        if reset:
            circuit.reset(qubits - 1)
        with (tmp_path / "own.qpy").open("wb") as file:
            qpy.dump(circuit, file)
        return {"learning.model": {"kind": "file", "file": str(tmp_path / "own.qpy")}}

    return save


def test_too_few_qubits_for_the_classes(check, own_circuit):
    for model in ({"learning.model.qubits": 1}, own_circuit(1)):
        with pytest.raises(scenarios.InputError, match="3 classes need 2 or more qubits"):
            check({**model, "learning.data.dataset": "wine"})


def test_too_many_qubits_for_a_reset(check, own_circuit):
    with pytest.raises(scenarios.InputError, match=r"learning\.model.*at most 10 qubits"):
        check(own_circuit(11, reset=True))


def test_a_deadline_that_training_cannot_meet_is_announced(check):
    deadline = {"learning.schedule": {"kind": "deadline", "after": "2 s"}}
    assert check(deadline)["notes"] == []
    [note] = check({**deadline, "learning.sites.n2.device.shot_time": "10 us"})["notes"]
    assert note.startswith("1 of 3 clients cannot finish training by the deadline of 2 s; n2 needs")


def test_settings_for_a_stranger_list_the_clients(check):
    with pytest.raises(scenarios.InputError, match=r"sites\.n9.*'n1', 'n2', 'n3'"):
        check({"learning.sites.n9.link": "classical"})


SLOW_SHOTS = {"learning.device.shot_time": "250 us", "learning.rounds": 4000}
FLOWS = [{"from": "n1", "to": "n2"}]
FAST_DRIFT = {"depolarizing": {"kind": "cycle", "amplitude": 0.2, "period": "1 s"}}


@pytest.mark.parametrize(
    ("settings", "refusal"),
    [
        ({**SLOW_SHOTS, "traffic": {"step": "0.5 ms", "flows": FLOWS}}, r"traffic\.step.*limit"),
        ({**SLOW_SHOTS, "traffic.flows": FLOWS, "network.event_log": True}, "event_log"),
        (
            {"learning.uplink.copies": 100_000, "learning.rounds": 30, "network.event_log": True},
            "would log",
        ),
        (
            {**SLOW_SHOTS, "network.link.drift": FAST_DRIFT, "network.drift_step": "1 ms"},
            "drift steps",
        ),
        ({"learning.lanes": 2000}, r"learning\.lanes"),
        (
            {"learning.model": {"qubits": 20, "reps": 1000, "entanglement": "full"}},
            r"learning\.model",
        ),
        (
            {
                "learning.uplink.copies": 100_000,
                "learning.aggregator": "scaffold",
                "learning.model.reps": 7,
            },
            "pairs a client and round",
        ),
        ({"learning.stop.pairs": 95}, "first round alone needs 96"),
    ],
)
def test_check_and_run_hold_the_same_limits(check, train, tmp_path, settings, refusal):
    with pytest.raises(scenarios.InputError, match=refusal) as by_check:
        check(settings)
    with pytest.raises(scenarios.InputError) as by_run:
        train(settings)
    assert str(by_run.value) == str(by_check.value)
    assert not list(tmp_path.glob("run*"))


class Endless:
    def train(self, parameters, problem, generator):
        return LocalResult(parameters=parameters, loss=1.0, circuits=10**9)


def test_a_trainer_that_cannot_be_forecast_meets_the_limits_as_it_goes(train):
    drifting = {"network.link.drift": FAST_DRIFT, "network.drift_step": "1 ms"}
    with pytest.raises(scenarios.InputError, match="drift steps"):
        train({**drifting, "learning.uplink": "classical"}, trainer=Endless())


def test_a_long_run_is_announced_with_its_cpu_time_and_disk(check):
    assert check({})["cpu_s"] < 10
    [note] = check({"learning.rounds": 1_000_000})["notes"]
    assert re.fullmatch(
        r"This is a large run: .* \d+ (min|h) of CPU time and [\d,]+ [GM]B of disk\.", note
    )


def test_the_disk_space_is_foreseen_within_a_factor_of_three(check, train):
    settings = {"learning.rounds": 60, "learning.model.reps": 30, "learning.trainer.steps": 1}
    used = sum(path.stat().st_size for path in train(settings).folder.rglob("*"))
    assert 1 / 3 < check(settings)["disk_bytes"] / used < 3


def test_check_loads_none_of_the_modules_that_only_some_runs_need(star_file):
    code = (
        "import sys, scenarios; scenarios.check(scenarios.load(sys.argv[1]));"
        "print({'qiskit', 'numba', 'scipy', 'cryptography', 'pandas', 'scenarios.privacy.masks',"
        "'learning.federation.poisoning'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code, star_file], capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr
