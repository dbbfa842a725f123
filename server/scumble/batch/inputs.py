"""Finding a batch's input images, and the mask and strength map of each."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from scumble.io.styles import is_image_name
from scumble_client.errors import InputError

STEM_SUFFIXES = {
    role: tuple(separator + word for separator in "_-. ")
    for role, word in (("mask", "mask"), ("strength map", "strength"))
}


class InputFile(NamedTuple):
    path: Path
    relative_path: Path  # from the directory argument, or only the file name for a file argument


def normalize_name(name: Path | str) -> str:
    """Return a key that is equal for names that differ only in case or Unicode normalization.

    Some file systems treat such names as one file.
    """
    return unicodedata.normalize("NFC", Path(name).as_posix()).casefold()


def walk_images(directory: Path, excluded_paths: set[Path]) -> Iterator[InputFile]:
    """Yield the images under `directory`, in an order that is the same on every machine.

    An unreadable directory is yielded too, so that it is reported as a failed input.
    """
    errors: list[OSError] = []
    for parent, directory_names, file_names in os.walk(directory, onerror=errors.append):
        directory_names[:] = sorted(
            name
            for name in directory_names
            if not name.startswith(".") and Path(parent, name).resolve() not in excluded_paths
        )
        for path in (Path(parent, name) for name in sorted(file_names) if is_image_name(name)):
            if path.resolve() not in excluded_paths:
                yield InputFile(path, path.relative_to(directory))
    for path in (Path(error.filename) for error in errors):
        yield InputFile(path, Path(path.name))


def find_inputs(paths: Sequence[Path], excluded_paths: set[Path]) -> list[InputFile]:
    """Return the files that `paths` name or contain, without duplicates.

    `excluded_paths` holds the resolved paths of outputs, masks and strength maps, which may be inside an
    input directory.
    """
    inputs: dict[Path, InputFile] = {}
    for path in paths:
        sources = walk_images(path, excluded_paths) if path.is_dir() else [InputFile(path, Path(path.name))]
        for source in sources:
            inputs.setdefault(source.path.resolve(), source)
    if not inputs:
        raise InputError("bad_file", f"There are no images in {', '.join(map(str, paths))}.")
    return list(inputs.values())


class SidecarDirectory:
    """An index of the masks or strength maps under a directory, by relative path without the extension."""

    def __init__(self, directory: Path, role: str) -> None:
        """`role` is a key of `STEM_SUFFIXES`."""
        if not directory.is_dir():
            raise InputError("bad_file", f"The {role}s directory {directory} does not exist.")
        self._directory, self._role = directory, role
        self._paths_by_stem = defaultdict[str, list[Path]](list)
        for path, relative_path in walk_images(directory, set()):
            self._paths_by_stem[normalize_name(relative_path.with_suffix(""))].append(path)

    @property
    def paths(self) -> list[Path]:
        return [path for paths in self._paths_by_stem.values() for path in paths]

    @property
    def suffixed_paths(self) -> list[Path]:
        """The files whose names mark them as sidecars, which may therefore be stored beside their images."""
        return [path for path in self.paths if normalize_name(path.stem).endswith(STEM_SUFFIXES[self._role])]

    def find_file(self, source: InputFile) -> Path:
        """Return the file with the name and subdirectory of `source`, and any extension.

        Raise `InputError` if there is none, or if the match is ambiguous.
        """
        base_path, file_name = source.relative_path.with_suffix(""), normalize_name(source.relative_path.name)
        suffixes = "", *STEM_SUFFIXES[self._role]
        for stem in (str(source.relative_path), *(f"{base_path}{suffix}" for suffix in suffixes)):
            candidates = [
                path
                for path in self._paths_by_stem.get(normalize_name(stem), ())
                if not path.samefile(source.path)
            ]
            matches = [path for path in candidates if normalize_name(path.name) == file_name] or candidates
            if len(matches) > 1:
                message = f"The {self._role}s {matches[0]} and {matches[1]} both match; keep one."
                raise InputError("bad_mask", message)
            if matches:
                return matches[0]
        raise InputError("bad_mask", f"{self._directory} has no {self._role} named {base_path}.")
