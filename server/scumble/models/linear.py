"""Linear Style Transfer (Li, Liu, Kautz and Yang, CVPR 2019), laid out as the authors' checkpoints are."""

# The attribute names of submodules are checkpoint keys, and must not change.

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple, Self, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scumble.ops.moments import Moments
from scumble.ops.partial_conv import ConvContext
from scumble.ops.tensors import MaskedTensor, crop_tensor
from scumble.ops.tiling import Features, TiledFeatures, TileFunction
from scumble.runtime.checkpoints import load_weights
from scumble.runtime.devices import RunContext
from scumble_client.geometry import Bounds

from .protocol import Conditioning, ModelOutput

MATRIX_SIDE = 32


class Architecture(NamedTuple):
    encoder: list[int]  # channels, from conv2's input on
    decoder: list[int]
    pooled_after: set[int]  # layer numbers
    upsampled_after: set[int]
    halo: int  # pixels


ARCHITECTURES = {
    "r31": Architecture([3, 64, 64, 128, 128, 256], [256, 128, 128, 64, 64, 3], {3, 5}, {7, 9}, 32),
    "r41": Architecture(
        [3, 64, 64, 128, 128, 256, 256, 256, 256, 512],
        [512, 256, 256, 256, 256, 128, 128, 64, 64, 3],
        {3, 5, 9},
        {11, 15, 17},
        80,
    ),
}


class NumberedConvs(nn.Module):
    """3x3 layers with reflection padding, named conv<first_number>, conv<first_number + 1> and so on."""

    def __init__(self, first_number: int, channels: list[int]) -> None:
        super().__init__()
        self.layers: dict[int, nn.Conv2d] = {}
        for number, (in_channels, out_channels) in enumerate(pairwise(channels), first_number):
            self.layers[number] = nn.Conv2d(in_channels, out_channels, 3, padding=1, padding_mode="reflect")
            self.add_module(f"conv{number}", self.layers[number])


class VggEncoder(NumberedConvs):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__(2, architecture.encoder)
        self.conv1, self.pooled_after = nn.Conv2d(3, 3, 1), architecture.pooled_after

    def forward(self, image: Tensor, context: ConvContext, layer_numbers: set[int]) -> list[Tensor]:
        """Return the activations after the layers in `layer_numbers`, for an Nx3xHxW `image` in [0, 1]."""
        x, activations = context.conv(self.conv1, image), []
        for number, layer in self.layers.items():
            x = context.conv(layer, x)
            if number in self.pooled_after:  # before the ReLU, which then processes a quarter of the pixels
                x = F.max_pool2d(context.extend(x), 2)
            x = x.relu_()
            if number in layer_numbers:
                activations.append(x)
        return activations


class VggDecoder(NumberedConvs):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__(len(architecture.encoder) + 1, architecture.decoder)
        self.upsampled_after = architecture.upsampled_after

    def forward(self, x: Tensor, context: ConvContext) -> Tensor:
        *hidden, (_, last) = self.layers.items()
        for number, layer in hidden:
            x = context.conv(layer, x).relu_()
            if number in self.upsampled_after:
                x = F.interpolate(x, scale_factor=2)
        return context.conv(last, x).float()


class MatrixNet(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        channels = pairwise([width, width // 2, width // 4, MATRIX_SIDE])
        self.convs = nn.ModuleDict(
            {str(2 * n): nn.Conv2d(*pair, 3, padding=1) for n, pair in enumerate(channels)}
        )
        self.fc = nn.Linear(MATRIX_SIDE**2, MATRIX_SIDE**2)

    def forward(self, centered: Tensor, context: ConvContext) -> Tensor:
        first, second, third = cast(Sequence[nn.Conv2d], self.convs.values())
        return context.conv(third, context.conv(second, context.conv(first, centered).relu_()).relu_())

    def predict_matrix(self, gram: Tensor) -> Tensor:
        return self.fc(gram.flatten(1)).view_as(gram)


class Transform(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.snet, self.cnet = MatrixNet(width), MatrixNet(width)
        self.compress, self.unzip = nn.Conv2d(width, MATRIX_SIDE, 1), nn.Conv2d(MATRIX_SIDE, width, 1)


class LinearModel(nn.Module):
    """A `StyleModel` with a single stage."""

    expected_files: ClassVar[str] = "r41.pth, vgg_r41.pth and dec_r41.pth, or the same three for r31"
    tile_side = 768

    def __init__(self, depth: str) -> None:
        super().__init__()
        architecture = ARCHITECTURES[depth]
        self.name, self.cell_side, self.halo = depth, 2 ** len(architecture.pooled_after), architecture.halo
        self.vgg, self.dec = VggEncoder(architecture), VggDecoder(architecture)
        self.transform = Transform(architecture.encoder[-1])

    @classmethod
    def load(cls, directory: Path) -> Self | None:
        depth = next((depth for depth in ("r41", "r31") if (directory / f"{depth}.pth").is_file()), None)
        if depth is None:
            return None
        model = cls(depth)
        for file_name, module in model.get_modules_by_file().items():
            load_weights(module, directory / file_name)
        return model

    def encode_style(self, style: MaskedTensor, context: RunContext) -> Moments:
        padded = self._pad_to_cells(style, style.bounds)
        return self.compute_statistics(
            TiledFeatures(self, padded, padded.color, context, context.progress), "style"
        )

    def stylize(
        self,
        content: MaskedTensor,
        canvas: Bounds,
        style: Moments,
        conditioning: Conditioning,
        context: RunContext,
        statistics: Moments | None = None,
    ) -> ModelOutput[Moments]:
        padded = self._pad_to_cells(content, canvas)
        features = TiledFeatures(self, padded, padded.color, context, context.progress)
        statistics = statistics or self.compute_statistics(features, "content")
        strength = replace(content, color=conditioning.strength.expand_as(content.weight)).pad_to(
            padded.bounds
        )
        while strength.bounds.height > features.tensor.shape[2]:
            strength = strength.downsample()
        decoder = self.create_decoder(statistics, style, conditioning.strength.amax())
        output = features.decode(decoder, strength.color)
        return ModelOutput(crop_tensor(output, content.bounds.relative_to(padded.bounds)), statistics)

    def _pad_to_cells(self, tensor: MaskedTensor, canvas: Bounds) -> MaskedTensor:
        """Add a margin of one cell, except at the canvas's edge, where the layers use reflection padding."""
        side = self.cell_side
        limit = Bounds.from_size(max(canvas.width, 2 * side), max(canvas.height, 2 * side))
        return tensor.pad_to(tensor.bounds.expand(side).align(side).intersect(limit.align(side)))

    def get_modules_by_file(self) -> dict[str, nn.Module]:
        return {
            f"vgg_{self.name}.pth": self.vgg,
            f"dec_{self.name}.pth": self.dec,
            f"{self.name}.pth": self.transform,
        }

    def encode(self, image: Tensor, context: ConvContext) -> Tensor:
        return self.vgg(image, context, {max(self.vgg.layers)})[0]

    def compute_statistics(self, features: Features, role: Literal["content", "style"]) -> Moments:
        """Return the features' mean, with the Gram matrix of their compressed form as the covariance."""
        matrix_net = self.transform.cnet if role == "content" else self.transform.snet
        mean = features.compute_moments().mean

        def compress(tile: Tensor, context: ConvContext) -> Tensor:
            return matrix_net(tile - mean[..., None, None], context)

        compressed = features.compute_moments(compress)
        return Moments(mean, compressed.covariance + compressed.mean[:, :, None] * compressed.mean[:, None])

    def compute_matrix(self, content: Moments, style: Moments) -> Tensor:
        """Return the learned Nx32x32 map between compressed features."""
        style_matrix = self.transform.snet.predict_matrix(style.covariance)
        return style_matrix @ self.transform.cnet.predict_matrix(content.covariance)

    def create_decoder(self, content: Moments, style: Moments, max_strength: Tensor) -> TileFunction:
        """The mean moves by `max_strength` everywhere, so that a protected face keeps the overall colors."""
        matrix = self.compute_matrix(content, style)
        mean = torch.lerp(content.mean, style.mean, max_strength)[..., None, None]

        def decode(features: Tensor, context: ConvContext, strength: Tensor) -> Tensor:
            centered = features - content.mean[..., None, None]
            mapped = torch.einsum(
                "nij,njhw->nihw", matrix, context.conv(self.transform.compress, centered).float()
            )
            transformed = context.conv(self.transform.unzip, mapped).float()
            return self.dec(torch.lerp(centered, transformed, strength).add_(mean), context)

        return decode
