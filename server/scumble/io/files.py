"""Reading and writing users' files, with `OSError` translated to `InputError`."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scumble_client.errors import InputError
from scumble_client.paths import write_atomic

MAX_FILE_BYTES = 4 * 2**30


@contextmanager
def open_input(path: Path, role: str) -> Iterator[int]:
    """Yield a file descriptor for reading `path`. `role`, such as "style", identifies the file in errors."""
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise InputError("too_large", f"The {role} {path} is over {MAX_FILE_BYTES // 2**30} GiB.")
            yield file.fileno()
    except OSError as error:
        raise InputError("bad_file", f"Cannot read the {role} {path}: {error.strerror}.") from None


def read_file(path: Path, role: str) -> bytes:
    with open_input(path, role):
        return path.read_bytes()


def check_output_path(path: Path, inputs: list[Path]) -> None:
    """Raise `InputError` if the directory of `path` is missing, or if `path` is one of `inputs`."""
    if not path.parent.is_dir():
        raise InputError("bad_output", f"The output directory {path.parent} does not exist.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError("bad_output", f"{path} is one of the inputs; choose another name for the result.")


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError("bad_output", f"Cannot write {path}: {error.strerror}.") from None


def write_file(path: Path, data: bytes, temporary_path: Path | None = None) -> None:
    """Replace `path` atomically and durably. See `write_atomic`."""
    with translate_write_errors(path):
        write_atomic(path, data, temporary_path=temporary_path)


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
