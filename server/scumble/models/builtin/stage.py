"""One stage of the network: an autoencoder that also reads the matched cells of the style."""

# The attribute names of submodules and parameters are checkpoint keys.

from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scumble.ops.moments import (
    Moments,
    compute_trace,
    compute_transport_map,
    create_identity_like,
    rows_to_tensor,
    tensor_to_rows,
)
from scumble.ops.partial_conv import ConvContext
from scumble.ops.tensors import downsample_2x

from .layers import ResidualBlock, concatenate_channels, convolve_modulated, create_conv

CELL_SIDE = 4
COLOR_GAIN = 14  # brings YCbCr values to the features' scale
EMBEDDING_WIDTH, PROBE_COUNT, CUE_COUNT, GATE_COUNT = 30, 96, 8, 4
RIDGE = 0.004  # of the mean variance: limits how far a direction that the content lacks is amplified


class StageShape(NamedTuple):
    """Channel counts."""

    input: int  # at half size
    features: int  # per cell; the first three are the cell's mean color
    blocks: tuple[int, ...]  # the hidden layer of each residual block
    expanded: int  # at half size
    head: int
    embedding: int  # the hidden layer; 0 for a stage that inherits its matches


class Transport(NamedTuple):
    """NxPxC feature rows move toward the style's distribution by `rows @ matrix + shift`."""

    matrix: Tensor  # NxCxC
    shift: Tensor  # Nx1xC

    @classmethod
    def from_moments(cls, content: Moments, style: Moments) -> Transport:
        """Return the displacement of the optimal-transport map between the two Gaussians."""
        identity = create_identity_like(content.covariance)
        variance = compute_trace(content.covariance)[:, None, None] / content.mean.shape[1] + 0.01
        matrix = compute_transport_map(content.covariance + RIDGE * variance * identity, style.covariance)
        return cls(matrix - identity, style.mean[:, None] - content.mean[:, None] @ matrix)

    def scale_by(self, fractions: Tensor) -> Transport:
        """Return the displacement multiplied by the Nx1xC `fractions`."""
        return Transport(self.matrix * fractions, self.shift * fractions)

    def compute_displacement(self, features: Tensor) -> Tensor:
        """Return NxCxHxW in float32, because the map can amplify by a factor of 100."""
        return rows_to_tensor(
            torch.baddbmm(self.shift, tensor_to_rows(features).float(), self.matrix), features
        )


class Encoder(nn.Module):
    def __init__(self, shape: StageShape) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(
            [
                create_conv(3, shape.input, 6, 2),
                create_conv(shape.input, shape.features, 4, 2),
                create_conv(shape.features, shape.features),
            ]
        )
        self.project = create_conv(shape.features, shape.features - 3, 1)

    def forward(self, image: Tensor, context: ConvContext) -> Tensor:
        x = image = context.extend(image, 3)
        for layer in self.hidden:
            x = context.conv(cast(nn.Conv2d, layer), x).relu_()
        colors = downsample_2x(downsample_2x(image)) * COLOR_GAIN
        return concatenate_channels([colors, context.conv(self.project, x)], x.dtype)


class Embedding(nn.Module):
    """Maps features to the unit vectors that matching compares."""

    def __init__(self, shape: StageShape) -> None:
        super().__init__()
        self.block = ResidualBlock(shape.features, shape.embedding)
        self.project = create_conv(shape.features, EMBEDDING_WIDTH, 1)

    def forward(self, features: Tensor, context: ConvContext) -> Tensor:
        # Its own loss must not train the encoder. The copy also keeps the ring out of the caller's tensor.
        x = self.block(features.detach().clone(), None, context)
        return F.normalize(context.conv(self.project, x).float(), dim=1)


class Modulation(nn.Module):
    """Predicts the decoder's gains and shifts from the style's moments."""

    def __init__(self, shape: StageShape) -> None:
        super().__init__()
        self.sizes = [2 * width for width in (shape.features, *shape.blocks, shape.head)]
        self.probes = nn.Parameter(torch.randn(shape.features, PROBE_COUNT) / shape.features**0.5)
        self.hidden = nn.Linear(shape.features + PROBE_COUNT + 1, 128)
        self.output = nn.Linear(128, sum(self.sizes) + 1)

    def forward(self, style: Moments, keep_colors: Tensor) -> tuple[list[Tensor], Tensor]:
        """Return Nx2C for each modulated layer, and the Nx1xC fractions of the transport to apply."""
        keep_colors, variances = (
            keep_colors.flatten(1),
            ((style.covariance @ self.probes) * self.probes).sum(1),
        )
        inputs = torch.cat([style.mean, (variances.clamp_min(0) + 0.01).log(), 4 * keep_colors - 2], 1)
        *modulations, logit = self.output(F.silu(self.hidden(inputs))).split([*self.sizes, 1], 1)
        fractions = [(1 - keep_colors).expand(-1, 3), logit.sigmoid().expand(-1, len(self.probes) - 3)]
        return modulations, torch.cat(fractions, 1)[:, None]


class Decoder(nn.Module):
    def __init__(self, shape: StageShape) -> None:
        super().__init__()
        input_count = shape.features * (2 if shape.embedding else 1) + CELL_SIDE**2 + CUE_COUNT
        self.project = create_conv(input_count, shape.features, 1)
        self.blocks = nn.ModuleList(ResidualBlock(shape.features, width) for width in shape.blocks)
        self.expand = nn.ConvTranspose2d(shape.features, shape.expanded, 2, 2)
        self.merge = create_conv(shape.expanded, shape.head)
        self.head = create_conv(shape.head, 12 + GATE_COUNT)

    def forward(
        self, inputs: Tensor, modulations: list[Tensor], context: ConvContext
    ) -> tuple[Tensor, Tensor]:
        """Return an Nx3xHxW residual, and `GATE_COUNT` gates in [0, 1] at half its size."""
        first, *middle, last = modulations
        x = convolve_modulated(self.project, inputs, first, context)
        for block, modulation in zip(self.blocks, middle, strict=True):
            x = block(x, modulation, context)
        # Within a cell even a flat area's features alternate, so only whole cells can be extrapolated.
        x, unmasked = context.extend(x), context.without_mask()
        assert self.expand.bias is not None
        x = F.conv_transpose2d(x, self.expand.weight.to(x.dtype), self.expand.bias.to(x.dtype), 2).relu_()
        x = convolve_modulated(self.merge, x, last, unmasked)
        residual, logits = unmasked.conv(self.head, x).float().contiguous().split([12, GATE_COUNT], 1)
        return F.pixel_shuffle(residual, 2), context.extend(logits.sigmoid())


class Stage(nn.Module):
    """A `TiledEncoder`."""

    cell_side = CELL_SIDE

    def __init__(self, shape: StageShape) -> None:
        super().__init__()
        self.encoder, self.modulation, self.decoder = Encoder(shape), Modulation(shape), Decoder(shape)
        self.embedding = Embedding(shape) if shape.embedding else None
        self.halo = 16 * len(shape.blocks) + 12  # along a border each 3x3 layer reads two cells, not one

    def encode(self, image: Tensor, context: ConvContext) -> Tensor:
        return self.encoder(image, context)
