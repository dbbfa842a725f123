"""Identifying a style model by its weights, because its name stays the same when it is retrained."""

import hashlib
from pathlib import Path

from .files import hash_file
from .styles import DATA_DIRECTORY

CHECKPOINT_SUFFIXES = (".pth", ".safetensors")


def hash_model(directory: Path | None) -> str:
    """Return a hash of the checkpoints in `directory`, or of the built-in ones for None."""
    paths = sorted(
        path for path in (directory or DATA_DIRECTORY).iterdir() if path.suffix in CHECKPOINT_SUFFIXES
    )
    return hashlib.sha256("".join(map(hash_file, paths)).encode()).hexdigest()
