"""Starting a server on behalf of a plugin."""

import json
import sys

import pytest

from devtools.helpers import wait_until
from scumble.installer import launcher
from scumble_client import ScumbleError, find_server, launch


def test_started_server_ignores_editor_pythonpath_and_exits_when_idle(empty_home, monkeypatch):
    (empty_home / "numpy.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(empty_home))
    monkeypatch.setattr(launch, "IDLE_MINUTES", 0.1)
    launcher.record_launcher()
    assert launch.start_server().styles()
    wait_until(lambda: find_server() is None)
    wait_until(lambda: not list(empty_home.glob("servers/*")))


def test_start_failure_quotes_end_of_log(empty_home):
    script = r"import os; os.write(2, b'no torch: acc\xe8s refus\xe9')"  # not UTF-8
    (empty_home / "launcher.json").write_text(json.dumps({"command": [sys.executable, "-c", script]}))
    with pytest.raises(ScumbleError, match="no torch"):
        launch.start_server()
