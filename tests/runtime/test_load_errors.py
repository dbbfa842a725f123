"""A failure of the environment is not reported as a damaged model file."""

import os
import shutil
import subprocess

import pytest
import safetensors.torch
import torch

from devtools.helpers import COMMAND, create_photo
from scumble import ScumbleError, Selector, Stylizer
from scumble.io.styles import DATA_DIRECTORY, EXAMPLE_PHOTO
from scumble.selection import models
from scumble.selection.download import locate_model
from scumble_client.options import DEFAULT_SELECTION_MODEL


@pytest.mark.parametrize(
    ("command", "unreadable_name"),
    [("stylize", "model.safetensors"), ("stylize", ""), ("select", "model.safetensors")],
)
def test_a_permission_error_is_reported(tmp_path, command, unreadable_name):
    directory = tmp_path / "model"
    directory.mkdir()
    shutil.copy(DATA_DIRECTORY / "model.safetensors", directory)
    (directory / "config.json").write_text('{"model_type": "sam2"}')
    (directory / unreadable_name).chmod(0 if unreadable_name else 0o444)
    flags = ["--style", "ink", "--model"] if command == "stylize" else ["--click", "9,9", "--sam-model"]
    # Root ignores file modes unless it drops these capabilities.
    capabilities = "-dac_override,-dac_read_search"
    prefix = ["setpriv", f"--bounding-set={capabilities}", f"--inh-caps={capabilities}"] * (os.geteuid() == 0)
    process = subprocess.run(
        [*prefix, *COMMAND, command, EXAMPLE_PHOTO, *flags, directory, "-o", tmp_path / "result.png"],
        capture_output=True,
        text=True,
    )
    directory.chmod(0o700)
    assert process.returncode == 1
    assert "Permission denied" in process.stderr
    assert process.stderr.count("\n") == 1
    assert "damaged" not in process.stderr


@pytest.mark.parametrize("allocate", [bytearray, lambda size: torch.empty(size, dtype=torch.uint8)])
def test_an_allocation_failure_is_reported(monkeypatch, allocate):
    monkeypatch.setattr(safetensors.torch, "load_file", lambda _: allocate(2**60))
    with pytest.raises(ScumbleError, match="not enough free memory") as raised:
        Stylizer()
    assert raised.value.code == "model_unavailable"


def test_a_library_that_fails_to_import_is_reported(monkeypatch):
    directory = locate_model(DEFAULT_SELECTION_MODEL, lambda _: None)
    monkeypatch.setattr(models, "TransformersSegmenter", lambda _: __import__("missing_library"))
    with pytest.raises(ScumbleError, match=r"failed to import.*missing_library"):
        Selector(directory).prepare(create_photo())
