"""A virtual display and an isolated home directory for a real editor."""

import json
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from scumble_client import Client

from .helpers import wait_until

ARE_EDITORS_REQUIRED = "SCUMBLE_REQUIRE_EDITORS" in os.environ
SERVER_RECORD_PATTERN = ".local/share/scumble/servers/*.json"
STARTUP_TIMEOUT_SECONDS = 180
SCREEN_SIZE = 1400, 900
INPUT_INTERVAL_SECONDS = 0.1  # between the synthetic events of one gesture


def get_editor_environment(home: Path) -> dict[str, str]:
    environment = {
        name: value for name, value in os.environ.items() if name.startswith(("HF_", "SSL_", "OMP_"))
    }
    environment.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
    # An editor takes its Python from the first python3 that it finds.
    return environment | {"PATH": os.defpath, "HOME": str(home), "TMPDIR": str(home), "LC_ALL": "C.UTF-8"}


def find_server_in(home: Path) -> Client:
    record = json.loads(max(home.glob(SERVER_RECORD_PATTERN)).read_bytes())
    return Client(record["url"], record["token"])


def signal_servers(home: Path, signal_number: int) -> list[Path]:
    """Signal each server that has a record in `home`, and return the records' paths."""
    records = list(home.glob(SERVER_RECORD_PATTERN))
    for record in records:
        with suppress(ProcessLookupError):
            os.kill(json.loads(record.read_bytes())["pid"], signal_number)
    return records


def kill_servers(home: Path) -> None:
    for record in signal_servers(home, signal.SIGKILL):
        record.unlink(missing_ok=True)  # a plugin that searches for the server also deletes it


@contextmanager
def run_xvfb(size: tuple[int, int] = SCREEN_SIZE) -> Iterator[str]:
    """Yield the value for DISPLAY."""
    # Without -noreset, Xvfb restarts when its last client disconnects, and drops connections meanwhile.
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-screen",
        "0",
        "{}x{}x24".format(*size),
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as xvfb:
        assert xvfb.stdout
        try:
            yield f":{int(xvfb.stdout.readline())}"
        finally:
            xvfb.terminate()


def wait_for_driver_port(process: subprocess.Popen[bytes], port_file: Path, log_path: Path) -> str:
    """Return the port that the driver writes to `port_file`. Quote the log if the editor exits first."""
    wait_until(
        lambda: process.poll() is not None or (port_file.exists() and port_file.read_text()),
        STARTUP_TIMEOUT_SECONDS,
    )
    if process.returncode is not None:
        log = log_path.read_text(errors="replace")[-2000:]
        raise RuntimeError(f"The editor exited with status {process.returncode}:\n{log}")
    return port_file.read_text()


def require_program(is_available: object, description: str) -> pytest.MarkDecorator:
    """Return a mark that skips tests if the program is unavailable, unless SCUMBLE_REQUIRE_EDITORS is set."""
    should_skip = not is_available and not ARE_EDITORS_REQUIRED
    return pytest.mark.skipif(should_skip, reason=f"needs {description}")
