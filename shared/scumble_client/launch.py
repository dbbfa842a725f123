"""Starting a server from inside an editor."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from .client import Client
from .discovery import find_server
from .environment import get_clean_environment, suspend_dll_directory
from .errors import ScumbleError
from .paths import EDITORS, get_home_directory, get_launcher_path

IDLE_MINUTES = 60
START_TIMEOUT_SECONDS = 180


def read_launcher() -> dict[str, Any]:
    """Return what `scumble install` recorded, or an empty dict if the file is missing or invalid."""
    try:
        return dict(json.loads(get_launcher_path().read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def read_recorded_command() -> list[str] | None:
    return read_launcher().get("command")


def get_server_command() -> list[str]:
    """Return scumble's command. In an editor, `sys.executable` is the editor or an unrelated Python."""
    if (
        Path("/.flatpak-info").exists()
        or "FLATPAK_ID" in os.environ
        or "APP_SANDBOX_CONTAINER_ID" in os.environ  # Mac App Store
        or os.environ.get("SNAP_NAME") in EDITORS
    ):
        command_line = shlex.join([*(read_recorded_command() or ["scumble"]), "serve"])
        message = f"This editor may not start programs. In a terminal, run: {command_line}"
        raise ScumbleError("sandboxed", message)
    if command := read_recorded_command():
        return [*command]
    if program := shutil.which("scumble"):
        return [program]
    raise ScumbleError("not_installed", "The server is not set up. In a terminal, run: scumble install")


def start_server() -> Client:
    """Start a server, and block until it responds.

    It outlives the editor, so that the next one finds the model loaded, and exits when idle.
    """
    command = [*get_server_command(), "serve", "--idle-exit", str(IDLE_MINUTES)]
    log_path = get_home_directory() / "server.log"
    environment = read_launcher().get("environment", {}) | get_clean_environment()
    try:
        get_home_directory().mkdir(parents=True, exist_ok=True, mode=0o700)
        with log_path.open("wb") as log_file, suspend_dll_directory():
            process = subprocess.Popen(
                command,
                cwd=get_home_directory(),
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log_file,
                stderr=log_file,
                start_new_session=True,
                creationflags=subprocess.CREATE_NO_WINDOW if sys.platform == "win32" else 0,  # type: ignore[attr-defined,unused-ignore]
            )
    except OSError as error:
        message = f"The server could not be started ({error.strerror}). In a terminal, run: scumble install"
        raise ScumbleError("start_failed", message) from None
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if client := find_server():
            return client
        time.sleep(0.1)
    process.kill()
    process.wait()
    last_lines = "\n".join(log_path.read_text("utf-8", "replace").splitlines()[-3:])
    raise ScumbleError("start_failed", f"The server did not start. The end of {log_path} says:\n{last_lines}")
