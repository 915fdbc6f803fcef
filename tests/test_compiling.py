"""Compiled code is kept between processes, and a damaged copy is replaced."""

import subprocess
import sys
from types import FunctionType

import numba
import pytest

import scenarios
from learning.models.backends.compiling import kernel
from netsim.kernel.compiling import entry


def double(number):
    return 2 * number


def anew(compiler):
    """As another process would find it."""
    return compiler(FunctionType(double.__code__, globals()))


@pytest.mark.parametrize("compiler", [entry, kernel])
@pytest.mark.parametrize(("suffix", "share"), [("nbc", 0.5), ("nbc", 0), ("nbi", 0.5), ("nbi", 0)])
def test_a_truncated_file_in_the_cache_compiles_again(
    compiler, suffix, share, tmp_path, monkeypatch
):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    anew(compiler)(1)
    [file] = tmp_path.rglob(f"*double*.{suffix}")
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    assert anew(compiler)(21) == 42
    repaired = anew(compiler)
    assert repaired(4) == 8
    assert repaired.stats.cache_hits.total() == 1


TWO_PROCESSES = """\
from qfedsim_jit import Compiler

@Compiler([]).entry
def half(number):
    return number / 2

print("ready", flush=True)
input()
assert half(1) == 0.5
print(half.stats.cache_misses.total())
"""


def test_of_two_processes_only_one_compiles(tmp_path):
    (script := tmp_path / "script.py").write_text(TWO_PROCESSES)
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    both = [subprocess.Popen([sys.executable, script], **options) for _ in range(2)]
    assert [each.stdout.readline() for each in both] == ["ready\n"] * 2
    for each in both:
        print(file=each.stdin, flush=True)
    assert sorted(each.communicate()[0] for each in both) == ["0\n", "1\n"]
    assert [each.returncode for each in both] == [0, 0]


def test_a_first_run_leaves_the_event_loop_to_a_second_process(tmp_path, monkeypatch):
    from netsim.kernel.loop import advance

    started, start = [], subprocess.Popen
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(subprocess, "Popen", lambda run, **_: started.append(run) or start("true"))
    scenario = scenarios.load("repeater-chain", overrides={"traffic.duration": "1 s"})
    with monkeypatch.context() as first_run:
        first_run.setattr("qfedsim_jit.is_cached", lambda compiled: compiled is not advance)
        scenarios.run(scenario, tmp_path / "first")
    scenarios.run(scenario, tmp_path / "second")
    [(_, _, code)] = started

    signatures = list(advance.signatures)
    exec(code)
    assert advance.signatures == signatures, "it would compile for other types than a run's"
