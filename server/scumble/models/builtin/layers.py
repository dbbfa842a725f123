"""The layers that every part of a stage shares. Feature maps are NxCxHxW."""

import torch
from torch import Tensor, nn

from scumble.ops.partial_conv import ConvContext, ConvWeights


def create_conv(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, (size - stride) // 2)


def convolve_modulated(layer: nn.Conv2d, tensor: Tensor, modulation: Tensor, context: ConvContext) -> Tensor:
    """Apply `layer`, the per-channel gains and shifts in the Nx2C `modulation`, and ReLU."""
    if len(tensor) > 1:
        output = context.conv(layer, tensor)
        gain, shift = modulation[..., None, None].to(output.dtype).chunk(2, 1)
        return torch.addcmul(shift, output, 1 + gain).relu_()
    assert layer.bias is not None
    gain, shift = modulation[0].chunk(2)
    # Modulating the kernels saves two passes over the output.
    weight, bias = layer.weight * (1 + gain)[:, None, None, None], layer.bias * (1 + gain) + shift
    return context.conv(ConvWeights(weight, bias, layer.stride, layer.padding), tensor).relu_()


def concatenate_channels(tensors: list[Tensor], dtype: torch.dtype) -> Tensor:
    """Return a channels-last concatenation, whatever the layouts of `tensors`."""
    return torch.cat([tensor.permute(0, 2, 3, 1).to(dtype) for tensor in tensors], 3).permute(0, 3, 1, 2)


class ResidualBlock(nn.Module):
    def __init__(self, width: int, hidden_width: int) -> None:
        super().__init__()
        self.first, self.second = create_conv(width, hidden_width), create_conv(hidden_width, width)

    def forward(self, x: Tensor, modulation: Tensor | None, context: ConvContext) -> Tensor:
        if modulation is None:
            hidden = context.conv(self.first, x).relu_()
        else:
            hidden = convolve_modulated(self.first, x, modulation, context)
        return context.conv(self.second, hidden).add_(x)
