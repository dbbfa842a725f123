"""Loading the style model in a directory."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from scumble.io.styles import DATA_DIRECTORY
from scumble.runtime.devices import move_to_device
from scumble.runtime.load_errors import translate_load_errors
from scumble_client.errors import InputError

from .builtin.model import BuiltinModel
from .linear import LinearModel
from .protocol import StyleModel

MODEL_TYPES: tuple[type[StyleModel[Any, Any]], ...] = (LinearModel, BuiltinModel)  # in order of precedence


def load_model(directory: Path | None, device: torch.device) -> StyleModel[Any, Any]:
    """Return the model in `directory`, or the built-in one for None, ready for inference on `device`."""
    directory = directory or DATA_DIRECTORY
    with (
        translate_load_errors(directory, "a model directory"),
        suppress(FileNotFoundError, NotADirectoryError),
    ):
        (directory / "model").stat()  # raises for an inaccessible directory, where is_file returns False
    with torch.random.fork_rng([]):  # initializing layers must not advance the caller's generator
        model = next(filter(None, (model_type.load(directory) for model_type in MODEL_TYPES)), None)
    if model is None:
        expected = ", or ".join(model_type.expected_files for model_type in MODEL_TYPES)
        raise InputError("bad_model", f"{directory} is not a model directory: it needs {expected}.")
    assert isinstance(model, torch.nn.Module)
    move_to_device(model, device).eval().requires_grad_(False)
    return model
