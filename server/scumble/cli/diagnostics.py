"""The checks of `scumble doctor`, which cover every component that a plugin depends on."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

lazy import safetensors
lazy import torch

from scumble.installer import EDITORS
from scumble.installer.launcher import stop_server
from scumble.io.styles import EXAMPLE_PHOTO, load_style_pixels
from scumble_client import VERSION, Client, InputError, ScumbleError, Upload, find_server, launch
from scumble_client.discovery import list_running_servers
from scumble_client.options import DEFAULT_SELECTION_MODEL
from scumble_client.paths import get_token_path
lazy from scumble.pipeline.stylizer import Stylizer
lazy from scumble.runtime.cuda import find_cuda_problem
lazy from scumble.runtime.devices import choose_device, get_fastest_precision
lazy from scumble.runtime.load_errors import check_readable, translate_load_errors
lazy from scumble.runtime.nvidia import find_best_gpu
lazy from scumble.selection.download import DETECTOR_MODEL, MODEL_FILE_NAMES, PATCH_MODEL, find_cached_model

SETUP_REMEDY = "Run the set-up again: python install/run.py"
MIN_TRIAL_CHANGE, MAX_TRIAL_CHANGE = 2, 60  # mean absolute difference from the input, in 8-bit levels


class CheckResult(NamedTuple):
    """The field names are keys of `scumble doctor --json`."""

    subject: str
    ok: bool
    detail: str
    remedy: str = ""


def check_device() -> Iterator[CheckResult]:
    device = choose_device("auto")
    precision = str(get_fastest_precision(device)).removeprefix("torch.")
    detail = f"{device.type} in {precision}, PyTorch {torch.__version__}"
    if not (problem := find_cuda_problem()):
        yield CheckResult("Device", True, detail)
        return
    gpu = find_best_gpu()
    # A check that no action can fix, or that the user opted out of, does not fail.
    is_expected = bool(gpu and gpu.is_obsolete) or os.environ.get("SCUMBLE_TORCH") == "cpu"
    if gpu and not gpu.find_incompatibility() and not torch.version.cuda:
        remedy = SETUP_REMEDY
    else:
        remedy = f"Update NVIDIA's driver and restart the computer. {SETUP_REMEDY}"
    yield CheckResult("Device", is_expected, f"{detail}. The GPU cannot be used: {problem}", remedy)


def check_style_model() -> Iterator[CheckResult]:
    stylizer, image = Stylizer(), load_style_pixels(EXAMPLE_PHOTO)
    yield CheckResult("Style model", True, stylizer.model.name)
    start_time = time.perf_counter()
    mean_change = abs(stylizer.stylize(image, "impasto", stroke_scale=1).image - image.astype(float)).mean()
    elapsed_seconds = time.perf_counter() - start_time
    detail = f"The example took {elapsed_seconds:.1f} s and changed by {mean_change:.0f} levels in 255"
    yield CheckResult("Trial", bool(MIN_TRIAL_CHANGE < mean_change < MAX_TRIAL_CHANGE), detail, SETUP_REMEDY)
    if stylizer.device_notes and not find_cuda_problem():  # the GPU passed its check, and failed in the trial
        yield CheckResult("Device", False, " ".join(stylizer.device_notes), "Update the GPU's driver.")


def check_downloaded_model(subject: str, name: str, use: str) -> CheckResult:
    """Check the Hugging Face model `name`, which is downloaded on the first `use`."""
    directory = find_cached_model(name)
    try:
        if directory:
            with translate_load_errors(directory, "a selection model"):
                check_readable(directory / MODEL_FILE_NAMES[1])
                safetensors.safe_open(directory / MODEL_FILE_NAMES[1], "numpy")
    except InputError:
        remedy = f"Delete that directory; the next {use} downloads it again."
        return CheckResult(subject, False, f"{directory} is damaged", remedy)
    return CheckResult(subject, True, str(directory or f"Not downloaded yet; the first {use} downloads it"))


def check_selection_model() -> Iterator[CheckResult]:
    yield check_downloaded_model("Selection model", DEFAULT_SELECTION_MODEL, "click")
    yield check_downloaded_model("Subject model", PATCH_MODEL, "search for a subject or sky")
    yield check_downloaded_model("Object model", DETECTOR_MODEL, "search for people or objects")


def check_server_responds(client: Client, state: str) -> Iterator[CheckResult]:
    try:
        client.check_version()
    except ScumbleError as error:
        if error.code != "wrong_version":
            raise
        yield CheckResult("Server", False, error.message, "Stop it, or run: scumble install")
        return
    client.advise(Upload(EXAMPLE_PHOTO.read_bytes()), ["impasto"])
    yield CheckResult("Server", True, f"{VERSION} {state}, and accepts its token")


def check_server() -> Iterator[CheckResult]:
    """Check the launcher and the server. If none is running, start one as a plugin would, then stop it."""
    command = launch.read_recorded_command()
    can_start = bool(command and shutil.which(command[0]))
    if command or any(editor.is_present() for editor in EDITORS.values()):
        detail = "Plugins can start the server" if can_start else "Plugins cannot start the server"
        yield CheckResult("Launcher", can_start, detail, "Run: scumble install")
    if client := find_server():
        yield from check_server_responds(client, f"is running at {client.url}")
    elif not can_start:
        yield CheckResult("Server", True, "Not running; `scumble serve` starts it")
    else:
        client = launch.start_server()
        try:
            yield from check_server_responds(client, "starts")
        finally:
            for server_client, process_id in list(list_running_servers()):
                if server_client == client:
                    stop_server(process_id)


def check_token() -> Iterator[CheckResult]:
    path, remedy = get_token_path(), f"Delete {get_token_path()}; the server generates a new one."
    if not path.exists():
        yield CheckResult("Token", True, "None yet; the server generates one")
    elif not re.fullmatch(rb"(\xef\xbb\xbf)?\s*[!-~]*\s*", path.read_bytes()):
        yield CheckResult("Token", False, f"{path} must contain a single printable ASCII word", remedy)
    elif os.name != "nt" and path.stat().st_mode & 0o077:
        yield CheckResult("Token", False, f"Other users can read {path}", remedy)
    else:
        yield CheckResult("Token", True, f"Private, in {path}")


def check_plugins() -> Iterator[CheckResult]:
    for flag, editor in EDITORS.items():
        subject, remedy = f"{editor.NAME} plugin", f"Close {editor.NAME}, and run: scumble install --{flag}"
        try:
            profiles = editor.find_profiles()
        except InputError as error:  # not a failure, because an outdated editor may be unused
            yield CheckResult(subject, True, error.message)
            continue
        if not (editor.is_present() or any(profile.directory.exists() for profile in profiles)):
            yield CheckResult(subject, True, f"{editor.NAME} was not found")
            continue
        for profile in profiles:
            problem = profile.find_problem() if profile.directory.exists() else "is missing"
            yield CheckResult(
                subject, not problem, f"{profile.directory} {problem or f'is {VERSION}'}", remedy
            )


def run_checks() -> Iterator[CheckResult]:
    """Yield the result of every check. Only a failed one has a `remedy`."""
    checks: dict[str, Callable[[], Iterator[CheckResult]]] = {
        "Device": check_device,
        "Style model": check_style_model,
        "Selection model": check_selection_model,
        "Token": check_token,
        "Server": check_server,
        "Plugins": check_plugins,
    }
    for subject, check in checks.items():
        try:
            yield from (result._replace(remedy="") if result.ok else result for result in check())
        except Exception as error:  # a broken installation can raise anything, and must be reported
            yield CheckResult(
                subject, False, str(error) if isinstance(error, ScumbleError) else repr(error), SETUP_REMEDY
            )
