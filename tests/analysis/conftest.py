import sys

import pytest

from scenarios.cli import main, terminal


@pytest.fixture
def qfedsim(monkeypatch, capsys, tmp_path):
    """Runs the command in an empty folder, and gives its exit code and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(terminal.output, "_width", 80)

    def call(*words):
        monkeypatch.setattr(sys, "argv", ["qfedsim", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return call
