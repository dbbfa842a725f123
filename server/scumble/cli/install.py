"""The `scumble install` and `scumble uninstall` commands."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from scumble.installer import EDITORS, launcher
from scumble_client.errors import InputError
from scumble_client.paths import get_home_directory

KritaFlag = Annotated[bool, typer.Option("--krita", help="For Krita.")]
GimpFlag = Annotated[bool, typer.Option("--gimp", help="For GIMP 3.")]
ArchiveOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write this plugin as a zip archive.")
]
NO_EDITOR_MESSAGE = (
    "Found neither Krita nor GIMP. Start yours once and run this again, or add --krita or --gimp."
)


@contextmanager
def translate_os_errors() -> Iterator[None]:
    """Convert an `OSError` to an `InputError` that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError("bad_output", f"Cannot change {error.filename}: {error.strerror}.") from None


def install_plugins(
    krita: KritaFlag = False,
    gimp: GimpFlag = False,
    krita_zip: ArchiveOption = None,
    gimp_zip: ArchiveOption = None,
) -> None:
    """Install the plugins: with no flags, in every editor found. Close Krita first."""
    requested_names = [name for name, is_requested in (("krita", krita), ("gimp", gimp)) if is_requested]
    archive_paths = {name: path for name, path in (("krita", krita_zip), ("gimp", gimp_zip)) if path}
    for path in archive_paths.values():
        if path.suffix.lower() != ".zip":
            raise InputError("bad_output", f"The name {path.name!r:.200} must end in .zip.")
    with translate_os_errors():
        launcher.record_launcher()
        print("Plugins can now start the server.")
        if launcher.stop_servers(only_outdated=True):
            print("Stopped the server of an earlier version.")
        for name, path in archive_paths.items():
            print(f"Wrote {path}. {EDITORS[name].write_zip(path)}")
    editor_names = requested_names
    if not (requested_names or archive_paths):
        editor_names = [name for name, editor in EDITORS.items() if editor.is_present()]
        if not editor_names:
            print(NO_EDITOR_MESSAGE)
    has_failed = False
    for editor in (EDITORS[name] for name in editor_names):
        try:
            with translate_os_errors():
                for profile in editor.find_profiles():
                    profile.install()
                    next_step = f"Restart {editor.NAME}, and see {editor.MENU_PATH}."
                    print(f"Installed in {profile.directory}. {next_step}")
        except InputError as error:  # a failure for one editor must not skip the other
            print(error, file=sys.stderr)
            has_failed |= bool(requested_names) or error.code not in ("old_gimp", "no_gimp_profile")
    raise typer.Exit(2 * has_failed)


def uninstall_plugins(krita: KritaFlag = False, gimp: GimpFlag = False) -> None:
    """Remove the plugins: with no flags, from every editor. Your styles and settings are kept."""
    is_full_uninstall = not (krita or gimp)
    with translate_os_errors():
        for editor, is_requested in zip(EDITORS.values(), (krita, gimp), strict=True):
            with suppress(InputError):  # GIMP has no usable profile, so it has no plugin either
                for profile in editor.find_profiles() if is_requested or is_full_uninstall else ():
                    was_installed = profile.directory.exists()
                    profile.uninstall()
                    if was_installed:
                        print(f"Removed {profile.directory}.")
        if is_full_uninstall:
            launcher.stop_servers(only_outdated=False)
            launcher.delete_launcher()
    print(f"Your styles and settings are still in {get_home_directory()}.")
