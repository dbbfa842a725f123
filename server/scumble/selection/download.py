"""Resolution of a model name to local files, with a download on first use."""

import re
from pathlib import Path

from huggingface_hub import constants, try_to_load_from_cache

from scumble.core.progress import Progress
from scumble.runtime.load_errors import translate_load_errors
from scumble_client.errors import InputError, ScumbleError
from scumble_client.paths import get_models_directory

from .hub import DownloadError, download_files

MODEL_FILE_NAMES = ("config.json", "model.safetensors")
PATCH_MODEL = "facebook/dinov2-small"
DETECTOR_MODEL = "facebook/detr-resnet-50"


class ModelProgress:
    """Shares one progress range between a download, which takes up to its first half, and what follows."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._start = progress, 0.0

    def report_download(self, fraction: float) -> None:
        self._start = fraction / 2
        self._progress(self._start)

    def report_inference(self, fraction: float) -> None:
        self._progress(self._start + (1 - self._start) * fraction)


def get_manual_install_directory(name: str) -> Path:
    """Return the directory where a user can put the files of the model `name` (owner/repository)."""
    return get_models_directory() / name.partition("/")[2]


def find_cached_model(name: str) -> Path | None:
    """Return the directory of a manually installed or cached Hugging Face model, or None."""
    directory = get_manual_install_directory(name)
    if all((directory / filename).is_file() for filename in MODEL_FILE_NAMES):
        return directory
    with translate_load_errors(Path(constants.HF_HUB_CACHE), "a model cache"):
        cached = [try_to_load_from_cache(name, filename) for filename in MODEL_FILE_NAMES]
    return Path(str(cached[0])).parent if all(isinstance(path, str) for path in cached) else None


def locate_model(name: str, progress: Progress) -> Path:
    """Return the directory or .pth file for `name`, which is a path or a Hugging Face repository.

    The network is used only if the model is neither installed nor cached.
    """
    if Path(name).exists():
        return Path(name)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) or name.endswith(".pth"):
        raise InputError(
            "bad_model",
            f"The selection model {name} is neither a file, a directory nor a Hugging Face name such as "
            "facebook/sam-vit-base.",
        )
    if directory := find_cached_model(name):
        return directory
    try:
        return download_files(name, MODEL_FILE_NAMES, progress)
    except DownloadError as error:
        raise ScumbleError(
            "model_unavailable",
            f"The selection model could not be downloaded ({error}). Get {' and '.join(MODEL_FILE_NAMES)} "
            f"from https://huggingface.co/{name} and put them in {get_manual_install_directory(name)}",
        ) from error
