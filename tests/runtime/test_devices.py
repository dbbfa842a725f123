"""Device selection, and the lock that serializes MPS."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import numpy as np
import pytest
import torch

from devtools.helpers import create_photo
from scumble import InputError, Stylizer
from scumble.pipeline import stylizer as stylizer_module
from scumble.pipeline.inference import stylize_region
from scumble.runtime import cuda, devices

FAST_OPTIONS = {"stroke_scale": 1, "style_size": 128}
TIMEOUT_SECONDS = 60


@pytest.mark.parametrize(
    ("has_cuda", "has_mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_auto_selects_the_fastest_available_device(monkeypatch, has_cuda, has_mps, expected):
    monkeypatch.setattr(devices, "find_cuda_problem", lambda: None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: has_mps)
    assert devices.choose_device("auto").type == expected
    if not has_cuda:
        with pytest.raises(InputError, match="no cuda device"):
            devices.choose_device("cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("name", ["auto", "cuda"])
def test_a_working_gpu_is_accepted(name):
    assert cuda.supports_capability(torch.cuda.get_arch_list(), torch.cuda.get_device_capability())
    assert cuda.find_cuda_problem() is None
    stylizer = Stylizer(device=name)
    assert stylizer.stylize(create_photo(), "ink", **FAST_OPTIONS).notes == ()
    assert stylizer.device.type == "cuda"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_real_gpu_is_rejected_if_the_build_lacks_its_architecture(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_35"])
    assert torch.cuda.get_device_name() in cuda.check_available_gpu()


def test_mps_runs_one_job_at_a_time_and_a_waiting_job_can_be_cancelled(monkeypatch):
    stylizer, started, waiting, released = Stylizer(device="cpu"), Event(), Event(), Event()
    cpu_context, started_regions = stylizer.context, []
    stylizer.context = replace(cpu_context, device=torch.device("mps"))

    def run_when_released(region, model, style_cache, context, include_hint):
        started_regions.append(region)
        started.set()
        assert released.wait(TIMEOUT_SECONDS)
        return stylize_region(region, model, style_cache, cpu_context, include_hint)

    def run_job(progress=None):
        return stylizer.paint(create_photo(), "ink", progress=progress, **FAST_OPTIONS).layer

    def cancel_job(_):
        raise InterruptedError

    monkeypatch.setattr(stylizer_module, "stylize_region", run_when_released)
    with ThreadPoolExecutor(2) as executor:
        first = executor.submit(run_job)
        assert started.wait(TIMEOUT_SECONDS)
        second = executor.submit(run_job, lambda _: waiting.set())
        assert waiting.wait(TIMEOUT_SECONDS)
        with pytest.raises(InterruptedError):
            run_job(cancel_job)
        assert len(started_regions) == 1
        released.set()
        assert np.array_equal(first.result(), second.result())
