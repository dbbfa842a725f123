"""The paths of the user's data, which an editor and the server must resolve alike, and atomic writes."""

from __future__ import annotations

import contextlib
import os
import secrets
import stat
import sys
from functools import partial
from pathlib import Path

from .retry import retry_on_permission_error

EDITORS = ("krita", "gimp")
MACOS_DATA_DIRECTORY = "Library/Application Support/scumble"


def get_app_store_krita_home() -> Path:
    """Return the sandbox container that Krita from the Mac App Store has as its home directory."""
    return Path.home() / "Library/Containers/org.kde.krita/Data"


def get_home_directory() -> Path:
    if override := os.environ.get("SCUMBLE_HOME"):
        return Path(override)
    if sys.platform == "win32":
        return Path(os.environ["LOCALAPPDATA"], "scumble")
    if sys.platform == "darwin":
        return Path.home() / MACOS_DATA_DIRECTORY
    if os.environ.get("SNAP_NAME") in EDITORS:
        return Path(os.environ["SNAP_USER_COMMON"], "scumble")
    # A Flatpak has a private XDG_DATA_HOME, which the server does not use.
    data_home = None if "FLATPAK_ID" in os.environ else os.environ.get("XDG_DATA_HOME")
    return Path(data_home or Path.home() / ".local/share", "scumble")


def list_home_directories() -> list[Path]:
    """Return every home directory in which a plugin may look for the server.

    A Snap or Mac App Store editor cannot read the default one.
    """
    if os.environ.get("SCUMBLE_HOME"):
        return [get_home_directory()]
    sandboxes = {Path.home() / "snap" / name: "common/scumble" for name in EDITORS}
    sandboxes[get_app_store_krita_home()] = MACOS_DATA_DIRECTORY
    # macOS lets the user deny access to another application's container.
    return [
        get_home_directory(),
        *(root / path for root, path in sandboxes.items() if os.access(root, os.W_OK)),
    ]


def get_styles_directory() -> Path:
    return get_home_directory() / "styles"


def get_models_directory() -> Path:
    """Return the directory for selection models that the user downloaded manually."""
    return get_home_directory() / "models"


def get_cache_directory() -> Path:
    """Return the cache directory, which is safe to delete."""
    return get_home_directory() / "cache"


def get_token_path() -> Path:
    return get_home_directory() / "token"


def get_servers_directory(home: Path | None = None) -> Path:
    """Return the directory that holds one record for each running server."""
    return (home or get_home_directory()) / "servers"


def get_launcher_path(home: Path | None = None) -> Path:
    """Return the file that records the server's command, and the variables that locate its model cache."""
    return (home or get_home_directory()) / "launcher.json"


def make_temporary_path(path: Path, prefix: str = "") -> Path:
    """Return a unique hidden path in the directory of `path`, so that renaming it is atomic."""
    return path.with_name(f".scumble-{prefix}{secrets.token_hex(6)}.partial")


def write_atomic(
    path: Path, data: bytes, *, mode: int | None = None, sync: bool = True, temporary_path: Path | None = None
) -> None:
    """Replace `path` so that readers see either its old content or all of `data`.

    The umask applies to `mode`. Without `mode`, an existing file keeps its permissions. With `sync`, the
    guarantee also holds after a power failure.
    `temporary_path` must be unique to this call and on the same file system; it is always removed.
    """
    temporary_path = temporary_path or make_temporary_path(path)
    existing_mode = stat.S_IMODE(path.stat().st_mode) if mode is None and path.exists() else None
    try:
        with open(temporary_path, "xb", opener=partial(os.open, mode=mode or existing_mode or 0o666)) as file:
            if existing_mode is not None:
                with contextlib.suppress(OSError):  # FAT and some network file systems have no permissions
                    temporary_path.chmod(existing_mode)  # restores the bits that the umask removed
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        retry_on_permission_error(partial(temporary_path.replace, path))
    finally:
        temporary_path.unlink(missing_ok=True)


def write_private(path: Path, data: bytes) -> None:
    """Write a file that only the user can read, creating its directory.

    It does not sync, because editors call it on the UI thread.
    """
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    write_atomic(path, data, mode=0o600, sync=False)
