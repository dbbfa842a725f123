"""The frozen feature extractors of the losses."""

from pathlib import Path

import torch
from torch import Tensor, nn

from scumble.models.linear import ARCHITECTURES, VggEncoder
from scumble.runtime.checkpoints import load_weights

from .backend import BatchConvContext

RELU2_1, RELU3_1 = 4, 6  # layer numbers in `VggEncoder`
VGG16_FILE_NAME, VGG19_FILE_NAME = "vgg16.safetensors", "vgg19.safetensors"
OUTPUT_INDICES = (3, 8, 13, 20)  # relu1_2, relu2_2, relu3_2 and relu4_2


class Vgg16(nn.Module):
    """timm/vgg16.tv_in1k up to relu4_2, with that checkpoint's keys."""

    mean: Tensor

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        channels = 3
        for width, depth in ((64, 2), (128, 2), (256, 3), (512, 2)):
            for _ in range(depth):
                layers += [nn.Conv2d(channels, width, 3, 1, 1), nn.ReLU(inplace=True)]
                channels = width
            layers.append(nn.MaxPool2d(2))
        self.features = nn.Sequential(*layers[:-1])
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1), persistent=False)
        self.requires_grad_(False)

    def forward(self, image: Tensor) -> list[Tensor]:
        """Return the features at `OUTPUT_INDICES` of an Nx3xHxW RGB image in 0..1."""
        x = ((image - self.mean) / 0.226).contiguous(memory_format=torch.channels_last)
        outputs = []
        for index, layer in enumerate(self.features):
            x = layer(x)
            if index in OUTPUT_INDICES:
                outputs.append(x)
        return outputs


class Vgg19(nn.Module):
    """Linear Style Transfer's encoder, up to relu3_1."""

    def __init__(self, path: Path, precision: torch.dtype) -> None:
        super().__init__()
        self.vgg, self.context = (
            VggEncoder(ARCHITECTURES["r31"]),
            BatchConvContext(precision, replicates=False),
        )
        load_weights(self.vgg, path)
        self.requires_grad_(False)

    def forward(self, image: Tensor) -> list[Tensor]:
        """Return relu2_1 and relu3_1, without the border cells that zero padding affects."""
        image = image.contiguous(memory_format=torch.channels_last)
        return [x[..., 2:-2, 2:-2] for x in self.vgg(image, self.context, {RELU2_1, RELU3_1})]
