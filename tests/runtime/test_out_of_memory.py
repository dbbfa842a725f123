"""The retries after a GPU runs out of memory."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from devtools.helpers import compute_difference, create_photo
from scumble import Stylizer
from scumble.pipeline import stylizer as stylizer_module
from scumble.pipeline.inference import stylize_region

FAST_OPTIONS = {"stroke_scale": 1, "style_size": 128}


def test_smaller_tiles_are_tried_before_the_cpu(monkeypatch, caplog):
    stylizer, attempts = Stylizer(device="cpu"), []
    expected = stylizer.stylize(create_photo(), "ink", **FAST_OPTIONS).image
    stylizer.context = replace(stylizer.context, device=torch.device("cuda"), tile_side=2048)

    def fail_on_cuda(region, model, style_cache, context, include_hint):
        attempts.append((context.device.type, context.tile_side))
        if context.device.type == "cuda":
            raise torch.OutOfMemoryError
        return stylize_region(region, model, style_cache, context, include_hint)

    monkeypatch.setattr(stylizer_module, "stylize_region", fail_on_cuda)
    result = stylizer.stylize(create_photo(), "ink", **FAST_OPTIONS)
    assert attempts == [("cuda", 2048), ("cuda", 512), ("cuda", 256), ("cpu", stylizer.model.tile_side)]
    assert np.array_equal(result.image, expected)
    assert "smaller tiles" in result.notes[0]
    assert "CPU" in result.notes[1]
    assert caplog.messages == list(result.notes)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize(("free_mebibytes", "last_note"), [(420, "smaller tiles"), (20, "CPU")])
def test_a_real_gpu_with_little_free_memory_falls_back(checkpoints, free_mebibytes, last_note):
    stylizer, content = Stylizer(checkpoints["r31"], "cuda"), create_photo(1400, 1400)
    expected = stylizer.stylize(content, "ink", **FAST_OPTIONS).image
    torch.cuda.empty_cache()
    limit_bytes = torch.cuda.memory_reserved() + free_mebibytes * 2**20
    torch.cuda.set_per_process_memory_fraction(limit_bytes / torch.cuda.mem_get_info()[1])
    try:
        result = stylizer.stylize(content, "ink", **FAST_OPTIONS)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert last_note in result.notes[-1]
    assert compute_difference(result.image, expected).mean() < 4
