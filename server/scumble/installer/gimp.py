"""Finding the profiles of GIMP 3, and installing the plug-in in them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from scumble_client.errors import InputError

from . import packaging, system
from .packaging import FileMap
from .system import get_xdg_directory

NAME, MENU_PATH = "GIMP", "Filters > Artistic > Scumble"
PLUGIN_NAME, FLATPAK_ID = "scumble", "org.gimp.GIMP"
STORE_PACKAGE_PATTERN = "GIMP.*"
# GIMP silently skips the script unless it is executable and named after its directory.
SCRIPT_PATH = f"{PLUGIN_NAME}/{PLUGIN_NAME}.py"
MIN_VERSION = "3.0"  # a later GIMP copies this profile when it first starts
VERSION_TIMEOUT_SECONDS = 20


def list_plugin_files() -> FileMap:
    files = packaging.list_package_files("scumble_gimp", f"{PLUGIN_NAME}/scumble_gimp")
    files[SCRIPT_PATH] = files.pop(f"{PLUGIN_NAME}/scumble_gimp/__main__.py")
    return files | packaging.list_package_files("scumble_client", f"{PLUGIN_NAME}/scumble_client")


def write_zip(path: Path) -> str:
    """Write the plugin as a zip archive, and return the instructions for installing it."""
    packaging.write_zip(list_plugin_files(), path, PLUGIN_NAME, SCRIPT_PATH)
    return "Unpack it into the folder that GIMP shows under Preferences > Folders > Plug-ins."


class Profile(NamedTuple):
    root: Path

    @property
    def directory(self) -> Path:
        return self.root / "plug-ins" / PLUGIN_NAME

    def install(self) -> None:
        packaging.remove_path(self.directory)
        packaging.copy_files(list_plugin_files(), self.directory.parent)
        (self.directory.parent / SCRIPT_PATH).chmod(0o755)

    def uninstall(self) -> None:
        packaging.remove_path(self.directory)

    def find_problem(self) -> str | None:
        if mismatch := packaging.find_mismatch(list_plugin_files(), self.directory.parent):
            return mismatch
        is_executable = os.access(self.directory.parent / SCRIPT_PATH, os.X_OK)
        return None if is_executable else "has a script that is not executable"


def list_config_directories() -> list[Path]:
    """Return the directories that hold a profile for each version of GIMP, the default one first."""
    home = Path.home()
    if sys.platform == "win32":
        packages = system.find_store_packages(STORE_PACKAGE_PATTERN)
        return [Path(os.environ["APPDATA"], "GIMP"), *(path / "LocalCache/Roaming/GIMP" for path in packages)]
    if sys.platform == "darwin":
        return [home / "Library/Application Support/GIMP"]
    config_directories = (
        get_xdg_directory("XDG_CONFIG_HOME", ".config"),
        home / ".config",
        home / ".var/app" / FLATPAK_ID / "config",
        home / "snap/gimp/current/.config",
    )
    return [directory / "GIMP" for directory in dict.fromkeys(config_directories)]


def find_profile_directories(version_pattern: str) -> list[Path]:
    """Return the existing profile directories whose version matches the glob `version_pattern`."""
    return [
        path
        for directory in list_config_directories()
        for path in sorted(directory.glob(version_pattern))
        if re.fullmatch(r"\d\.\d+", path.name)
    ]


def query_version() -> str | None:
    """Return the major and minor version of the `gimp` on PATH, or None if it is absent or reports none."""
    if not (executable := shutil.which("gimp")):
        return None
    try:
        process = subprocess.run(
            [executable, "--version"], capture_output=True, timeout=VERSION_TIMEOUT_SECONDS
        )
    except OSError, subprocess.TimeoutExpired:
        return None
    match = re.search(rb"\d\.\d+", process.stdout)
    return match[0].decode() if match else None


def find_profiles() -> list[Profile]:
    """Return every existing GIMP 3 profile, or else the one that GIMP 3 will create.

    Raise `InputError` if there is none, and the GIMP found is version 2 or from the Microsoft Store.
    """
    custom_roots = [Path.home() / name for name in [os.environ.get("GIMP3_DIRECTORY")] if name]
    if roots := list(dict.fromkeys([*custom_roots, *find_profile_directories("3.*")])):
        return [Profile(root) for root in roots]
    version = query_version() or MIN_VERSION
    # Creating the profile now would also stop GIMP 3 from importing the user's 2.10 brushes and settings.
    if find_profile_directories("2.*") or (version.startswith("2.") and not system.has_flatpak(FLATPAK_ID)):
        raise InputError(
            "old_gimp",
            "Only GIMP 2.10 was found. The plug-in needs GIMP 3: install it, start it once, and try again.",
        )
    # The location of the Store build's profile depends on its version, so only GIMP can create it.
    if system.find_store_packages(STORE_PACKAGE_PATTERN):
        raise InputError(
            "no_gimp_profile",
            "GIMP from the Microsoft Store has not been run yet. Start it once, and try again.",
        )
    return [Profile(list_config_directories()[0] / max(version, MIN_VERSION))]


def is_present() -> bool:
    has_profile = bool(find_profile_directories("*") or os.environ.get("GIMP3_DIRECTORY"))
    has_package = system.has_flatpak(FLATPAK_ID) or bool(system.find_store_packages(STORE_PACKAGE_PATTERN))
    return has_profile or has_package or system.has_program("gimp", "[Gg][Ii][Mm][Pp]*")
