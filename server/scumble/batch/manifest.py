"""The records of what a batch has written, which let a rerun skip outputs that are up to date.

Each output has one record: a JSON object from the hash of its content to the hash of its dependencies,
followed by those of its source's path and content, which releases before 0.7.0 omit.
The record is written before the output, and keeps the entry of the content that is being replaced. A process
that is killed at any point therefore never leaves an output of its own that the record does not list.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from scumble.io.files import hash_file, translate_write_errors, write_file
from scumble_client.errors import InputError
from scumble_client.paths import make_temporary_path

from .inputs import normalize_name

MANIFEST_DIRECTORY_NAME = ".scumble-batch"


class Provenance(NamedTuple):
    """What an output was made from."""

    dependency_hash: str
    source_path_hash: str
    source_content_hash: str


def hash_path(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()


class Manifest:
    def __init__(self, output_directory: Path, overwrite: bool) -> None:
        self._output_directory, self._overwrite = output_directory, overwrite
        self._record_directory = output_directory / MANIFEST_DIRECTORY_NAME

    def prepare_directory(self, output_paths: Iterable[Path]) -> None:
        """Create the record directory, and delete the temporary files that a killed run left in it.

        Only those of `output_paths` are deleted, because another shard may be writing the others.
        """
        record_names = {self._get_record_path(path).name for path in output_paths}
        with translate_write_errors(self._output_directory):
            self._record_directory.mkdir(parents=True, exist_ok=True)
            for temporary_path in self._record_directory.glob(".*.partial"):
                if temporary_path.name.split("-")[1] in record_names:
                    temporary_path.unlink(missing_ok=True)

    def is_up_to_date(self, output_path: Path, provenance: Provenance) -> bool:
        """Return whether `output_path` exists and was made from the same dependencies.

        Unless `overwrite` is set, raise `InputError` for unrecorded content, which may be the user's work,
        and for the result of another source. A source that was only edited, or only moved, is the same one.
        """
        with translate_write_errors(output_path):
            if not output_path.exists():
                return False
            entry = self._read_record(output_path).get(hash_file(output_path))
        recorded_hash, *source_hashes = str(entry).split(" ")
        is_other_source = source_hashes and set(source_hashes).isdisjoint(provenance[1:])
        if (entry is None or is_other_source) and not self._overwrite:
            cause = "is another image's result" if entry else "is not a batch's output, or was edited"
            raise InputError("bad_output", f"{output_path} {cause}; move it, or add --overwrite.")
        return recorded_hash == provenance.dependency_hash

    def write_output(self, output_path: Path, provenance: Provenance, data: bytes) -> None:
        record_path, old_record = self._get_record_path(output_path), self._read_record(output_path)
        with translate_write_errors(output_path):
            output_path.parent.mkdir(parents=True, exist_ok=True)
            old_hash = hash_file(output_path) if output_path.exists() else ""
        record = {old_hash: old_record[old_hash]} if old_hash in old_record else {}
        record[hashlib.sha256(data).hexdigest()] = " ".join(provenance)
        for path, content in ((record_path, json.dumps(record).encode()), (output_path, data)):
            write_file(path, content, make_temporary_path(record_path, f"{record_path.name}-"))

    def _get_record_path(self, output_path: Path) -> Path:
        key = normalize_name(output_path.relative_to(self._output_directory))
        return self._record_directory / hashlib.sha256(key.encode(errors="backslashreplace")).hexdigest()[:32]

    def _read_record(self, output_path: Path) -> dict[str, str]:
        """Return the record of `output_path`, or an empty one if it is missing or corrupt."""
        with contextlib.suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._get_record_path(output_path).read_bytes()))
        return {}
