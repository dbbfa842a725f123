"""Finding the profiles of Krita, and installing and enabling the plugin in them."""

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from scumble_client.paths import get_app_store_krita_home, write_private

from . import packaging, system
from .packaging import FileMap
from .system import get_xdg_directory

NAME, MENU_PATH = "Krita", "Settings > Dockers > Scumble"
PLUGIN_NAME, FLATPAK_ID = "scumble_krita", "org.kde.krita"
STORE_PACKAGE_PATTERN = "49800Krita*"
ENABLE_ENTRY_PATTERN = re.compile(rf"(?m)^enable_{PLUGIN_NAME}\s*=(.*)\n?".encode())


def list_plugin_files() -> FileMap:
    directory = packaging.find_package_directory(PLUGIN_NAME)
    return (
        packaging.list_package_files(PLUGIN_NAME, PLUGIN_NAME)
        | packaging.list_package_files("scumble_client", f"{PLUGIN_NAME}/bundled/scumble_client")
        | {name: directory / name for name in (f"{PLUGIN_NAME}.desktop", f"{PLUGIN_NAME}.action")}
    )


def list_resource_files() -> FileMap:
    """Return the plugin's files, with destinations relative to Krita's resource directory."""
    return {
        f"{'actions' if name.endswith('.action') else 'pykrita'}/{name}": path
        for name, path in list_plugin_files().items()
    }


def write_zip(path: Path) -> str:
    """Write the plugin as a zip archive, and return the instructions for installing it."""
    packaging.write_zip(list_plugin_files(), path, PLUGIN_NAME)
    return "In Krita, use Tools > Scripts > Import Python Plugin from File."


def enable_plugin(settings: bytes) -> bytes:
    """Return the kritarc `settings` with the plugin enabled, and every other byte unchanged.

    The format is not strictly INI, so a parser would not preserve it.
    """
    newline = b"\r\n" if b"\r\n" in settings else b"\n"
    entry, settings = f"enable_{PLUGIN_NAME}=true".encode() + newline, ENABLE_ENTRY_PATTERN.sub(b"", settings)
    group = re.search(rb"(?m)^(?:\xef\xbb\xbf)?\[python\][ \t]*\r?\n", settings)
    if group:
        return settings[: group.end()] + entry + settings[group.end() :]
    return settings + newline + b"[python]" + newline + entry


def resolve_store_path(path: Path, store_package: Path) -> Path:
    """Return what the Microsoft Store build opens for `path`: its private copy if there is one.

    A private copy must never be created here, because it would hide the user's file in AppData.
    """
    for variable, name in (("APPDATA", "Roaming"), ("LOCALAPPDATA", "Local")):
        if path.is_relative_to(app_data := os.environ[variable]):
            private_path = store_package / "LocalCache" / name / path.relative_to(app_data)
            return private_path if private_path.exists() else path
    return path


class Profile(NamedTuple):
    default_resource_directory: Path
    kritarc: Path
    store_package: Path | None = None

    @property
    def settings(self) -> bytes:
        return self.kritarc.read_bytes() if self.kritarc.exists() else b""

    @property
    def resource_directory(self) -> Path:
        match = re.search(rb"(?m)^ResourceDirectory=([^\r\n]+)", self.settings)
        path = Path(os.fsdecode(match[1]).replace("\\\\", "\\")) if match else self.default_resource_directory
        return resolve_store_path(path, self.store_package) if self.store_package else path

    @property
    def directory(self) -> Path:
        return self.resource_directory / "pykrita" / PLUGIN_NAME

    def install(self) -> None:
        packaging.remove_path(self.directory)
        packaging.copy_files(list_resource_files(), self.resource_directory)
        write_private(self.kritarc.resolve(), enable_plugin(self.settings))

    def uninstall(self) -> None:
        metadata_paths = [
            self.resource_directory / name for name in list_resource_files() if not name.endswith(".py")
        ]
        for path in (self.directory, *metadata_paths):
            packaging.remove_path(path)
        if ENABLE_ENTRY_PATTERN.search(self.settings):
            write_private(self.kritarc.resolve(), ENABLE_ENTRY_PATTERN.sub(b"", self.settings))

    def find_problem(self) -> str | None:
        entry = ENABLE_ENTRY_PATTERN.search(self.settings)
        if not entry or entry[1].strip() != b"true":
            return "is not enabled"
        # Krita's own importer installs the .action file elsewhere, so it is not compared.
        files = {name: path for name, path in list_resource_files().items() if name.startswith("pykrita")}
        return packaging.find_mismatch(files, self.resource_directory)


def get_macos_profile(home: Path) -> Profile:
    return Profile(home / "Library/Application Support/krita", home / "Library/Preferences/kritarc")


def get_default_profile() -> Profile:
    if sys.platform == "win32":
        return Profile(Path(os.environ["APPDATA"], "krita"), Path(os.environ["LOCALAPPDATA"], "kritarc"))
    if sys.platform == "darwin":
        return get_macos_profile(Path.home())
    return Profile(
        get_xdg_directory("XDG_DATA_HOME", ".local/share") / "krita",
        get_xdg_directory("XDG_CONFIG_HOME", ".config") / "kritarc",
    )


def find_profiles() -> list[Profile]:
    """Return the default profile, then those of Flatpak, Snap, the Microsoft Store and the Mac App Store."""
    flatpak_home, snap_home = Path.home() / ".var/app" / FLATPAK_ID, Path.home() / "snap/krita/current"
    default = get_default_profile()
    profiles = [default]
    if system.has_flatpak(FLATPAK_ID):
        profiles.append(Profile(flatpak_home / "data/krita", flatpak_home / "config/kritarc"))
    if snap_home.is_dir():
        profiles.append(Profile(snap_home / ".local/share/krita", snap_home / ".config/kritarc"))
    for package in system.find_store_packages(STORE_PACKAGE_PATTERN):
        profile = Profile(
            default.default_resource_directory, resolve_store_path(default.kritarc, package), package
        )
        if (profile.resource_directory, profile.kritarc) != (default.resource_directory, default.kritarc):
            profiles.append(profile)
    if (container := get_app_store_krita_home()).parent.is_dir():
        profiles.append(get_macos_profile(container))
    return profiles


def is_present() -> bool:
    has_package = len(find_profiles()) > 1 or bool(system.find_store_packages(STORE_PACKAGE_PATTERN))
    return has_package or get_default_profile().kritarc.exists() or system.has_program("krita", "[Kk]rita*")
