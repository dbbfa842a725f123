"""Listing, copying, comparing and archiving the files of a plugin."""

import importlib.util
import shutil
from functools import partial
from pathlib import Path
from typing import Protocol
lazy import zipfile

from scumble_client.retry import retry_on_permission_error

type FileMap = dict[str, Path]  # from a relative POSIX path in the destination to the source file

ZIP_SYSTEM_UNIX = 3  # makes extractors apply the permission bits


class Profile(Protocol):
    """One set of an editor's per-user directories."""

    @property
    def directory(self) -> Path:
        """The directory that the plugin is installed in."""

    def install(self) -> None: ...

    def uninstall(self) -> None: ...

    def find_problem(self) -> str | None:
        """Return why the installed plugin would not work, as a phrase such as "is not enabled", or None."""


def find_package_directory(package: str) -> Path:
    """Locate `package` without importing it, because a plugin imports only inside its editor."""
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent


def list_package_files(package: str, prefix: str) -> FileMap:
    """Return the Python files of `package`, with destinations under `prefix`."""
    directory = find_package_directory(package)
    return {
        f"{prefix}/{path.relative_to(directory).as_posix()}": path for path in sorted(directory.rglob("*.py"))
    }


def remove_path(path: Path) -> None:
    """Delete a file or a directory tree, if it exists. A symbolic link is deleted, but not its target."""
    if path.is_dir() and not path.is_symlink():
        retry_on_permission_error(lambda: shutil.rmtree(path))
    else:
        retry_on_permission_error(lambda: path.unlink(missing_ok=True))


def copy_files(files: FileMap, root: Path) -> None:
    for name, source in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        retry_on_permission_error(partial(shutil.copyfile, source, root / name))


def find_mismatch(files: FileMap, root: Path) -> str | None:
    """Return a description of the problem if a file under `root` is missing or differs from its source."""
    is_identical = all(
        (root / name).is_file() and (root / name).read_bytes() == path.read_bytes()
        for name, path in files.items()
    )
    return None if is_identical else "is incomplete, or from another version of scumble"


def write_zip(files: FileMap, path: Path, top_directory: str, executable_name: str | None = None) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.mkdir(top_directory, 0o755)  # without this entry, Krita's importer finds no plugin
        for name, source in files.items():
            entry = zipfile.ZipInfo.from_file(source, name, strict_timestamps=False)
            mode = 0o100755 if name == executable_name else 0o100644
            entry.create_system, entry.external_attr = ZIP_SYSTEM_UNIX, mode << 16
            archive.writestr(entry, source.read_bytes(), zipfile.ZIP_DEFLATED)
