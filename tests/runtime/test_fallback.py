"""A GPU that torch cannot use, simulated with the outputs and errors of nvidia-smi and torch."""

import json
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch

from devtools.helpers import create_photo
from scumble import InputError, Pick, Selector, Stylizer
from scumble.cli import diagnostics
from scumble.io.styles import EXAMPLE_PHOTO
from scumble.pipeline import stylizer as stylizer_module
from scumble.pipeline.inference import stylize_region
from scumble.runtime import cuda, devices
from scumble.selection.predictor import Predictor
from scumble.web.access import Access
from scumble.web.app import create_app

ARCHITECTURES = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"]  # of torch 2.16
NO_KERNEL_IMAGE = "CUDA error: no kernel image is available for execution on the device"
CUDA = torch.device("cuda")


@pytest.fixture(autouse=True)
def cuda_build_without_gpu(monkeypatch, set_nvidia_smi):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.version, "cuda", "13.2")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", cache(lambda: False))  # dynamo unwraps it
    cuda.find_cuda_problem.cache_clear()
    devices.log_warning_once.cache_clear()
    yield
    cuda.find_cuda_problem.cache_clear()


def simulate_available_gpu(monkeypatch, capability):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ARCHITECTURES)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda *_: capability)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "GeForce")


def raise_cuda_error(*_):
    raise torch.AcceleratorError(f"{NO_KERNEL_IMAGE}\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1")


@pytest.mark.parametrize(
    ("architectures", "capability", "expected"),
    [
        (ARCHITECTURES, (6, 1), False),
        (ARCHITECTURES, (7, 0), False),
        (ARCHITECTURES, (7, 5), True),
        (ARCHITECTURES, (8, 9), True),
        (ARCHITECTURES, (12, 1), True),
        (ARCHITECTURES, (13, 0), False),
        (["sm_90", "compute_90"], (12, 0), True),
        (["sm_90", "compute_90"], (8, 9), False),
        (["sm_100a", "compute_100a"], (10, 3), False),
        (["sm_100f"], (10, 3), True),
    ],
)
def test_architecture_compatibility(architectures, capability, expected):
    assert cuda.supports_capability(architectures, capability) == expected


@pytest.mark.parametrize("name", ["auto", "cuda"])
@pytest.mark.parametrize(("capability", "reason"), [((6, 1), "capability 6.1"), ((8, 9), NO_KERNEL_IMAGE)])
def test_an_available_gpu_that_cannot_run_kernels_is_replaced(monkeypatch, name, capability, reason):
    simulate_available_gpu(monkeypatch, capability)
    monkeypatch.setattr(cuda, "run_test_kernels", raise_cuda_error)
    device, (note,) = devices.resolve_device(name)
    assert device == devices.CPU
    assert reason in note
    assert "\n" not in note


@pytest.mark.parametrize(
    ("gpu", "cuda_version", "reason", "remedy"),
    [
        ("GTX 1060, 581.29, 6.1", None, "capability 6.1", None),
        ("RTX 3060, 550.54.14, 8.6", "13.2", "driver is version 550", "driver"),
        ("RTX 3060, 550.54.14, 8.6", None, "driver is version 550", "driver"),
        ("RTX 3060, 581.29, 8.6", None, "CPU-only build", "install/run.py"),
    ],
)
def test_doctor_reports_the_reason_and_the_remedy(
    monkeypatch, set_nvidia_smi, gpu, cuda_version, reason, remedy
):
    set_nvidia_smi(f"echo {gpu}")
    monkeypatch.setattr(torch.version, "cuda", cuda_version)
    (check_result,) = diagnostics.check_device()
    assert check_result.detail.startswith("cpu")
    assert reason in check_result.detail
    assert check_result.ok == (remedy is None)
    if remedy is not None:
        assert remedy in check_result.remedy


def test_the_torch_initialization_warning_is_the_reason_if_nvidia_smi_fails(monkeypatch, set_nvidia_smi):
    set_nvidia_smi("echo Failed to initialize NVML: Driver/library version mismatch; exit 18")
    message = "CUDA initialization: The NVIDIA driver on your system is too old (found version 12040)"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn(f"{message}. Please", stacklevel=1))
    assert cuda.find_cuda_problem() == message


def test_there_is_no_note_without_a_gpu_or_if_the_cpu_was_requested(monkeypatch, set_nvidia_smi):
    assert devices.resolve_device("auto") == (devices.CPU, ())
    with pytest.raises(InputError, match="no cuda device"):
        devices.resolve_device("cuda")
    cuda.find_cuda_problem.cache_clear()
    set_nvidia_smi("echo GTX 1060, 581.29, 6.1")
    assert devices.resolve_device("cpu") == (devices.CPU, ())
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert devices.resolve_device("auto") == (devices.CPU, ())


def test_the_reason_reaches_the_command_line_and_http(set_nvidia_smi, scumble, tmp_path, caplog):
    set_nvidia_smi("echo GTX 1060, 581.29, 6.1")
    for command in (["stylize", "--style", "ink"], ["select"]):
        exit_code, output, _ = scumble(
            *command, EXAMPLE_PHOTO, "--click", "9,9", "-o", tmp_path / "a.png", "--json"
        )
        assert exit_code == 0
        assert json.loads(output)["notes"] == caplog.messages
    (note,) = caplog.messages
    assert "GTX 1060" in note
    assert "CPU" in note
    client = create_app(Stylizer(), Access("t", frozenset({"localhost"}), False)).test_client()
    for route, fields in (("stylize", {"style": "ink"}), ("select", {"click": "9,9"})):
        with EXAMPLE_PHOTO.open("rb") as image:
            response = client.post(
                f"/v1/{route}", data={"image": image, **fields}, headers={"Authorization": "Bearer t"}
            )
        assert json.loads(response.headers["Scumble-Notes"]) == [note]


def test_a_cuda_error_while_loading_the_style_model_falls_back(monkeypatch):
    simulate_available_gpu(monkeypatch, (8, 9))
    monkeypatch.setattr(cuda, "run_test_kernels", lambda: None)
    load = stylizer_module.load_model
    monkeypatch.setattr(
        stylizer_module,
        "load_model",
        lambda directory, device: raise_cuda_error() if device == CUDA else load(directory, device),
    )
    assert NO_KERNEL_IMAGE in Stylizer().paint(create_photo(), "ink").notes[0]


def test_a_cuda_error_while_stylizing_moves_the_stylizer_to_the_cpu(monkeypatch):
    stylizer, device_types = Stylizer(), []
    expected = stylizer.paint(create_photo(), "ink").layer
    stylizer.context = replace(stylizer.context, device=CUDA)

    def fail_on_cuda(region, model, style_cache, context, include_hint):
        device_types.append(context.device.type)
        if context.device == CUDA:
            raise_cuda_error()
        return stylize_region(region, model, style_cache, context, include_hint)

    monkeypatch.setattr(stylizer_module, "stylize_region", fail_on_cuda)
    for result in [stylizer.paint(create_photo(), "ink") for _ in range(2)]:
        assert np.array_equal(result.layer, expected)
        assert NO_KERNEL_IMAGE in result.notes[0]
    assert device_types == ["cuda", "cpu", "cpu"]


def test_an_unrelated_error_on_the_gpu_is_raised(monkeypatch):
    stylizer = Stylizer()
    stylizer.context = replace(stylizer.context, device=CUDA)
    monkeypatch.setattr(stylizer_module, "stylize_region", lambda *_: torch.ones(2) + torch.ones(3))
    with pytest.raises(RuntimeError, match="must match"):
        stylizer.paint(create_photo(), "ink")


@pytest.mark.parametrize("is_cached", [False, True])
def test_a_cuda_error_while_selecting_moves_the_selector_to_the_cpu(monkeypatch, is_cached):
    selector, picks, predict = Selector(), [Pick([(100, 75)])], Predictor.predict
    expected = selector.select(create_photo(), picks).mask
    selector.device = CUDA
    monkeypatch.setattr(
        Predictor,
        "predict",
        lambda *arguments: raise_cuda_error() if selector.device == CUDA else predict(*arguments),
    )
    if is_cached:
        selection = selector.select(create_photo(), picks)
    else:
        selection = selector.prepare(create_photo(), key="uncached").select(picks)
    assert np.array_equal(selection.mask, expected)
    assert NO_KERNEL_IMAGE in selector.notes[0]
