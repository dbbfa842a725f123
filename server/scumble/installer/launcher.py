"""Recording the command with which plugins start the server, and stopping servers.

install/ imports this module before any library is installed, so it may use only the standard library.
"""

import contextlib
import json
import os
import signal
import sys

from scumble_client import VERSION, ScumbleError
from scumble_client.discovery import list_running_servers, read_records
from scumble_client.paths import get_launcher_path, list_home_directories, write_private

COMMAND = [sys.executable, "-P", "-m", "scumble"]
# An editor that is started from the desktop does not get the variables that the user's shell exports.
MODEL_CACHE_VARIABLES = ("HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "XDG_CACHE_HOME")


def record_launcher() -> None:
    environment = {name: os.environ[name] for name in MODEL_CACHE_VARIABLES if name in os.environ}
    for home in list_home_directories():
        write_private(
            get_launcher_path(home), json.dumps({"command": COMMAND, "environment": environment}).encode()
        )


def delete_launcher() -> None:
    for home in list_home_directories():
        get_launcher_path(home).unlink(missing_ok=True)


def stop_server(process_id: int) -> None:
    """Terminate a server and delete its record. On Windows, SIGTERM kills it with no cleanup."""
    os.kill(process_id, signal.SIGTERM)
    for path, _, recorded_process_id in read_records():
        if recorded_process_id == process_id:
            with contextlib.suppress(OSError):  # the next search deletes it
                path.unlink()


def stop_servers(only_outdated: bool) -> int:
    """Stop the servers that have no jobs, and return their number."""
    stopped_count = 0
    for client, process_id in list_running_servers():
        with contextlib.suppress(ScumbleError, OSError):
            health = client.health()
            if not health["jobs"] and not (only_outdated and health["version"] == VERSION):
                stop_server(process_id)
                stopped_count += 1
    return stopped_count
