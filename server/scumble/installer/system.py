"""Locating per-user directories and installed applications on each operating system."""

import os
import shutil
import sys
from pathlib import Path


def get_xdg_directory(variable: str, default: str) -> Path:
    """Return the directory in the environment `variable`, or else `default` under the home directory."""
    return Path(os.environ.get(variable) or Path.home() / default)


def has_flatpak(identifier: str) -> bool:
    """Return whether the Flatpak is installed, even if it has never been run."""
    installations = (
        get_xdg_directory("XDG_DATA_HOME", ".local/share") / "flatpak/app",
        Path("/var/lib/flatpak/app"),
    )
    return any((directory / identifier).is_dir() for directory in (Path.home() / ".var/app", *installations))


def find_store_packages(name_pattern: str) -> list[Path]:
    """Return the data directory of each Microsoft Store package whose name matches `name_pattern`."""
    if sys.platform != "win32":
        return []
    return sorted(Path(os.environ["LOCALAPPDATA"], "Packages").glob(name_pattern))


def has_program(command: str, pattern: str) -> bool:
    """Return whether `command` is on PATH, or `pattern` matches in one of the application directories."""
    if sys.platform == "win32":
        directories = [Path(os.environ["PROGRAMFILES"]), Path(os.environ["LOCALAPPDATA"], "Programs")]
    else:
        directories = [Path("/Applications"), Path.home() / "Applications"]
    return bool(shutil.which(command)) or any(any(directory.glob(pattern)) for directory in directories)
