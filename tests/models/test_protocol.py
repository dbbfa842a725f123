"""The `StyleModel` contract: what the pipeline needs from a model, and reusable content statistics."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch
from torch import nn

from devtools.helpers import compute_difference, create_disk_mask, create_photo
from scumble import InputError, Stylizer
from scumble.core.types import MaskedImage
from scumble.models import registry
from scumble.models.protocol import Conditioning, ModelOutput
from scumble.ops.resample import resample_region


@dataclass
class MeanColor:
    """A style encoding of a type that the pipeline does not know."""

    color: torch.Tensor  # 1x3x1x1
    nbytes: int = 12


class MeanColorModel(nn.Module):
    """A minimal `StyleModel`, which interpolates from the content to the style's mean color."""

    expected_files = "mean-color.txt"
    name = "mean-color"
    tile_side = 256
    encode_count = 0

    @classmethod
    def load(cls, directory):
        return cls() if (directory / cls.expected_files).is_file() else None

    def encode_style(self, style, context):
        self.encode_count += 1
        return MeanColor(style.color.mean((2, 3), keepdim=True))

    def stylize(self, content, canvas, style, conditioning, context, statistics=None):
        return ModelOutput(torch.lerp(content.color, style.color, conditioning.strength), None)


@pytest.fixture
def model_directory(monkeypatch, tmp_path):
    monkeypatch.setattr(registry, "MODEL_TYPES", (*registry.MODEL_TYPES, MeanColorModel))
    (tmp_path / MeanColorModel.expected_files).touch()
    return tmp_path


def test_a_registered_model_runs_through_the_stylizer(model_directory):
    stylizer, content, color = Stylizer(model_directory), create_photo(), np.uint8([200, 40, 90])
    mask, style = create_disk_mask(content), np.tile(color, (64, 64, 1))
    for strength in (0.5, 1):
        result = stylizer.stylize(
            content, style, mask, strength=strength, colors="style", stroke_scale=1, style_size=64, hint=True
        )
        expected = (1 - strength) * content + float(strength) * color
        assert compute_difference(result.image, expected)[mask > 0].max() <= 1
        assert np.array_equal(result.image[mask == 0], content[mask == 0])
        assert result.hint is not None
    assert stylizer.model.encode_count == 1  # the second call used the cached encoding


def test_a_registered_model_supports_upscaling_and_edge_blending(model_directory):
    content = create_photo(400, 300)
    mask = create_disk_mask(content)
    result = Stylizer(model_directory).stylize(content, "ink", mask, stroke_scale=2, blend_edge=0.5)
    assert compute_difference(result.image, content)[mask > 0].mean() > 10
    assert np.array_equal(result.image[mask == 0], content[mask == 0])


def test_the_error_for_an_unknown_directory_lists_every_registered_model(model_directory):
    with pytest.raises(InputError, match=r"r41\.pth.*model\.safetensors.*mean-color\.txt"):
        Stylizer(model_directory / "missing")


@pytest.mark.parametrize("model_name", ["built-in", "r31"])
@torch.inference_mode()
def test_statistics_from_an_earlier_call_replace_the_measured_ones(checkpoints, model_name):
    stylizer = Stylizer(checkpoints.get(model_name), precision="float32")
    model, context = stylizer.model, stylizer.context
    assert model.name == model_name
    first, second, style = (
        resample_region(MaskedImage(create_photo(96, 64, name)), 1, context.device, lambda: None)
        for name in ("astronaut", "coffee", "chelsea")
    )
    encoding = model.encode_style(style, context)
    conditioning = Conditioning(*torch.ones(2, 1, 1, 1, 1, device=context.device))

    def run_model(content, statistics=None):
        return model.stylize(content, content.bounds, encoding, conditioning, context, statistics)[:2]

    first_output, statistics = run_model(first)
    assert torch.equal(run_model(first, statistics)[0], first_output)

    measured_output, _ = run_model(second)
    reused_output, returned_statistics = run_model(second, statistics)
    assert (reused_output - measured_output).abs().mean() > 0.01 * measured_output.abs().mean()
    torch.testing.assert_close(returned_statistics, statistics, rtol=0, atol=0)
