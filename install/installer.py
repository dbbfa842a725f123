"""Keeping .venv up to date. An existing one is replaced only by another that is known to work."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from prerequisites import check_prerequisites
from scumble.installer.launcher import stop_servers
from scumble_client import find_server
from scumble_client.launch import read_recorded_command
from scumble_client.retry import retry_on_permission_error
from torch_build import detect_build, get_requested_build
from virtual_environment import CONSTRAINTS_PATH, ROOT, VirtualEnvironment

ENVIRONMENT_DIRECTORY = ROOT / ".venv"
STAMP_FILE_NAME = "installed.json"
SERVER_TIMEOUT_SECONDS, SERVER_POLL_SECONDS = 300, 0.5


class Stamp(NamedTuple):
    """The inputs that an environment was built from. The field names are keys of `STAMP_FILE_NAME`.

    The stamp is written last, so that an interrupted installation is repeated.
    """

    python: str
    build: str
    extras: list[str]
    recipe_digest: str


def read_stamp(directory: Path) -> Stamp | None:
    try:
        return Stamp(**json.loads((directory / STAMP_FILE_NAME).read_bytes()))
    except OSError, ValueError, TypeError:
        return None


def write_stamp(directory: Path, stamp: Stamp) -> None:
    (directory / STAMP_FILE_NAME).write_text(json.dumps(stamp._asdict()))


def hash_requirements() -> str:
    """Hash the requirements, and the path of the clone, which the editable installation refers to."""
    content = os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS_PATH.read_bytes()
    return hashlib.sha256(content).hexdigest()


def stop_servers_when_idle(environment: VirtualEnvironment) -> None:
    """Stop the servers that plugins started from `environment`, because they must not outlive its files."""
    command = read_recorded_command()
    if not (command and Path(command[0]).parent == environment.python.parent and find_server()):
        return
    print("Stopping the running server once its jobs have finished.", file=sys.stderr)
    deadline = time.monotonic() + SERVER_TIMEOUT_SECONDS
    while find_server():
        if time.monotonic() > deadline:
            raise TimeoutError(f"a server is still busy after {SERVER_TIMEOUT_SECONDS} s")
        stop_servers(only_outdated=False)
        time.sleep(SERVER_POLL_SECONDS)


def replace_environment(environment: VirtualEnvironment, staging: VirtualEnvironment) -> None:
    """Move `staging` to the path of `environment`, and restore `environment` if that fails."""
    directory = environment.directory
    backup = directory.with_name(f"{directory.name}-previous")
    shutil.rmtree(backup, ignore_errors=True)
    if directory.exists():
        stop_servers_when_idle(environment)
        retry_on_permission_error(lambda: directory.rename(backup))
    try:
        staging.move_to(directory)
    except BaseException:
        if backup.exists():
            backup.rename(directory)
        raise
    shutil.rmtree(backup, ignore_errors=True)


def rebuild_environment(environment: VirtualEnvironment, stamp: Stamp) -> None:
    """Build and verify a new environment in a sibling directory, then replace `environment` with it."""
    staging = VirtualEnvironment(environment.directory.with_name(f"{environment.directory.name}-staging"))
    try:
        staging.create()
        staging.install_packages(stamp.build, stamp.extras)
        if not staging.can_import_packages():
            sys.exit("The packages were installed but do not load; the message above gives the cause.")
        write_stamp(staging.directory, stamp)
        replace_environment(environment, staging)
    except OSError as error:
        sys.exit(
            f"{environment.directory} could not be replaced: {error}. "
            "Close the editors, stop any scumble server, and run this again."
        )
    finally:
        shutil.rmtree(staging.directory, ignore_errors=True)


def update_environment(environment: VirtualEnvironment, needs_dev_tools: bool, is_full_setup: bool) -> None:
    """Create or update `environment`, unless its stamp is current.

    With `is_full_setup`, detect the GPU again, and verify the environment even if its stamp is current.
    """
    installed = read_stamp(environment.directory)
    # Otherwise an unplugged GPU, or a driver that awaits a restart, would make any command reinstall torch.
    build = get_requested_build() or (installed.build if installed and not is_full_setup else detect_build())
    extras = {
        "dev": needs_dev_tools or bool(installed and "dev" in installed.extras),
        "pth": environment.has_package("segment_anything"),
    }
    expected = Stamp(
        sysconfig.get_config_var("EXT_SUFFIX"),  # names the Python version, its ABI and the processor
        build,
        [name for name, is_needed in extras.items() if is_needed],
        hash_requirements(),
    )
    if installed == expected and environment.python.exists() and not is_full_setup:
        return
    check_prerequisites()
    print(f"Installing into {environment.directory}; the first time takes a few minutes.", file=sys.stderr)
    is_compatible = installed and (installed.python, installed.build) == (expected.python, expected.build)
    if is_compatible and environment.can_run_pip():
        environment.install_packages(build, expected.extras)
        # A killed pip can leave an incomplete package marked as installed; only a rebuild repairs that.
        if environment.can_import_packages():
            write_stamp(environment.directory, expected)
            return
    rebuild_environment(environment, expected)


def run_program(command_line: Sequence[str]) -> None:
    """Run `python`, a module or a script in the environment. With no arguments, run the full setup."""
    program, *arguments = command_line or ["scumble", "install"]
    environment = VirtualEnvironment(ENVIRONMENT_DIRECTORY)
    update_environment(environment, needs_dev_tools=program != "scumble", is_full_setup=not command_line)
    command = [str(environment.python), *([] if program == "python" else ["-P", "-m", program]), *arguments]
    # No module has a hyphen in its name, but a console script such as lint-imports may.
    if "-" in program and (script := shutil.which(program, path=environment.python.parent)):
        command = [script, *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)  # so that signals reach the program itself
