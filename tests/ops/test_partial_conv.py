import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from scumble.ops import partial_conv
from scumble.ops.partial_conv import PartialConvContext, downsample_mask


def test_a_tile_inside_the_mask_computes_no_ring(monkeypatch):
    monkeypatch.delattr(partial_conv, "find_ring")
    layer, tensor = nn.Conv2d(3, 4, 3, padding=1), torch.rand(1, 3, 8, 8)
    context = PartialConvContext(np.ones((8, 8), bool))
    assert torch.allclose(context.conv(layer, tensor), layer(tensor), atol=1e-6)


@given(st.integers(0, 999), st.sampled_from([(3, 1, 1), (4, 2, 1), (6, 2, 2)]))
def test_a_uniform_area_gives_the_same_response_at_any_border(seed, geometry):
    kernel_size, stride, padding = geometry
    mask = np.pad(np.random.default_rng(seed).random((16, 16)) < 0.15, 4)
    layer = nn.Conv2d(2, 3, kernel_size, stride, padding).requires_grad_(False)
    uniform = torch.full((1, 2, 24, 24), 0.7)
    context = PartialConvContext(mask)
    output = context.conv(layer, torch.where(torch.tensor(mask), uniform, 1e6))
    output_mask = torch.tensor(downsample_mask(mask, stride))
    assert torch.allclose(output[..., output_mask], layer(uniform)[..., output_mask], atol=1e-5)
