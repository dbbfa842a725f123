"""Keeping an editor's Python, libraries and cache directory out of the server process."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

EDITOR_VARIABLE_PREFIXES = ("PYTHON", "QT_", "GI_", "GIO_")
USER_VARIABLE_PREFIXES = ("HOME", "SCUMBLE_", "HF_")
MAX_WINDOWS_PATH_LENGTH = 32768

if sys.platform == "win32":

    def get_dll_directory() -> str | None:
        buffer = ctypes.create_unicode_buffer(MAX_WINDOWS_PATH_LENGTH)
        ctypes.windll.kernel32.GetDllDirectoryW(len(buffer), buffer)
        return buffer.value or None

    def set_dll_directory(directory: str | None) -> None:
        ctypes.windll.kernel32.SetDllDirectoryW(directory)

else:

    def get_dll_directory() -> str | None:
        return None

    def set_dll_directory(directory: str | None) -> None:
        """Only Windows has a DLL directory."""


@contextmanager
def suspend_dll_directory() -> Iterator[None]:
    """Unset the DLL directory temporarily. GIMP sets it to its `bin`, and child processes inherit it."""
    directory = get_dll_directory()
    if directory:
        set_dll_directory(None)
    try:
        yield
    finally:
        if directory:
            set_dll_directory(directory)


def get_editor_directories() -> list[Path]:
    """Return the directories that belong to the running editor, and that it adds to the environment."""
    return [
        *map(Path, filter(None, [os.environ.get("APPDIR"), get_dll_directory()])),  # AppImage, Windows
        *(path for path in Path(sys.prefix).parents if path.suffix == ".app"),  # macOS
        Path.home() / "Library/Application Support/GIMP",  # holds the XDG_CACHE_HOME that GIMP sets on macOS
    ]


def get_clean_environment() -> dict[str, str]:
    """Return `os.environ` without the editor's variables, and without any path into its directories."""
    editor_directories = get_editor_directories()
    environment = {}
    for name, value in os.environ.items():
        entries = [
            entry
            for entry in value.split(os.pathsep)
            if not any(map(Path(entry).is_relative_to, editor_directories))
        ]
        if name.startswith(USER_VARIABLE_PREFIXES):
            environment[name] = value
        elif not name.startswith(EDITOR_VARIABLE_PREFIXES) and (any(entries) or not value):
            environment[name] = os.pathsep.join(entries)
    return environment
