"""Running the network on a batch of unmasked crops, with gradients and no host synchronization."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from scumble.models.builtin.stage import Stage
from scumble.ops.partial_conv import ConvLayer, convolve
from scumble.ops.tensors import MaskedTensor
from scumble.ops.tiling import UntiledFeatures


class ReplicationPadding(torch.autograd.Function):
    """Replication padding that keeps the channels-last layout, which torch's own does not on CUDA."""

    @staticmethod
    def forward(context: Any, tensor: Tensor, margin: int) -> Tensor:
        context.margin = margin
        x = tensor.permute(0, 2, 3, 1)
        padded = x.new_empty(x.shape[0], x.shape[1] + 2 * margin, x.shape[2] + 2 * margin, x.shape[3])
        padded[:, margin:-margin, margin:-margin] = x
        for view in (padded, padded.transpose(1, 2)):
            view[:, :margin] = view[:, margin : margin + 1]
            view[:, -margin:] = view[:, -margin - 1 : -margin]
        return padded.permute(0, 3, 1, 2)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        margin = context.margin
        # Writing in place is safe: the only convolution that read the padding has finished with `gradient`.
        for view in (gradient, gradient.mT):
            view[..., margin] += view[..., :margin].sum(-1)
            view[..., -margin - 1] += view[..., -margin:].sum(-1)
        return gradient[..., margin:-margin, margin:-margin], None


@dataclass
class BatchConvContext:
    """Replication padding approximates the ring that partial convolution fills around a mask."""

    precision: torch.dtype
    replicates: bool = True  # False pads with zeros, which is faster

    def extend(self, tensor: Tensor, radius: int = 1) -> Tensor:
        return tensor

    def conv(self, layer: ConvLayer, tensor: Tensor) -> Tensor:
        tensor, padding = tensor.to(self.precision), int(layer.padding[0])
        if padding and self.replicates:
            tensor, padding = ReplicationPadding.apply(tensor, padding), 0
        return convolve(layer, tensor, padding)

    def without_mask(self) -> BatchConvContext:
        return self


@dataclass
class BatchBackend:
    context: BatchConvContext
    device: torch.device

    def encode(self, level: int, stage: Stage, region: MaskedTensor, image: Tensor) -> UntiledFeatures:
        return UntiledFeatures(stage.encode(image, self.context), self.context)

    def sample_noise(self, region: MaskedTensor, channels: int) -> Tensor:
        return torch.randn(len(region.color), channels, *region.color.shape[2:], device=self.device)

    def sample_values(self, count: int) -> Tensor:
        return torch.randn(2, count, device=self.device)
