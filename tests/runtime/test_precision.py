"""The dtype that the layers run in, and the retry after an overflow."""

import pytest
import torch

from devtools.helpers import compute_difference, create_disk_mask, create_photo
from scumble import Stylizer
from scumble.ops import partial_conv

FAST_OPTIONS = {"stroke_scale": 1, "style_size": 128}


@pytest.fixture
def assert_runs_in(monkeypatch):
    """Return a function that checks the dtype of every convolution, and the output against float32's."""
    content, convolve, dtypes = create_photo(96, 96), partial_conv.convolve, set()

    def record_dtype(*arguments):
        output = convolve(*arguments)
        dtypes.add(output.dtype)
        return output

    def run_stylizer(stylizer):
        return stylizer.paint(content, "impasto", create_disk_mask(content), **FAST_OPTIONS)

    def check_stylizer(stylizer, expected_dtype):
        result = run_stylizer(stylizer)
        assert dtypes == {expected_dtype}
        assert result.notes == ()
        assert compute_difference(result.layer, expected_layer).mean() < 2

    expected_layer = run_stylizer(Stylizer(device="cpu", precision="float32")).layer
    monkeypatch.setattr(partial_conv, "convolve", record_dtype)
    return check_stylizer


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_layers_run_in_the_requested_precision(assert_runs_in, precision):
    assert_runs_in(Stylizer(precision=precision), getattr(torch, precision))


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize(("has_bfloat16", "expected"), [(True, torch.bfloat16), (False, torch.float32)])
def test_auto_is_bfloat16_only_on_a_cpu_that_supports_it(assert_runs_in, monkeypatch, has_bfloat16, expected):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_bfloat16)
    assert_runs_in(Stylizer(device="cpu"), expected)


@pytest.mark.skipif(not (torch.cuda.is_available() or torch.mps.is_available()), reason="needs a GPU")
def test_auto_is_float16_on_a_gpu(assert_runs_in):
    assert_runs_in(Stylizer(), torch.float16)


def test_overflow_falls_back_to_float32():
    stylizer, content = Stylizer(precision="float16"), create_photo(48, 48)
    first, second, _ = stylizer.model.stages[0].encoder.hidden
    first.weight *= 2**18
    first.bias *= 2**18
    second.weight /= 2**18
    result = stylizer.stylize(content, "ink", **FAST_OPTIONS)
    expected = Stylizer(precision="float32").stylize(content, "ink", **FAST_OPTIONS).image
    assert "float32" in result.notes[0]
    assert compute_difference(result.image, expected).max() <= 1
