"""Linear Style Transfer as published: float32, no tiling, and the style encoded on every call."""

import zlib

import numpy as np
import torch
from torch import Tensor, nn

from scumble.models.linear import LinearModel
from scumble.ops.partial_conv import ConvLayer
from scumble.ops.tiling import UntiledFeatures


class PlainConvContext:
    """A `ConvContext` that runs each layer unmodified, with no mask."""

    def extend(self, tensor: Tensor, radius: int = 1) -> Tensor:
        return tensor

    def conv(self, layer: ConvLayer, tensor: Tensor) -> Tensor:
        assert isinstance(layer, nn.Conv2d)
        return layer(tensor)

    def without_mask(self) -> PlainConvContext:
        return self


def generate_linear_model(depth: str) -> LinearModel:
    """Return a model with seeded random weights. It has the published model's cost, but not its output."""
    model = LinearModel(depth).requires_grad_(False)
    for file_name, module in model.get_modules_by_file().items():
        for name, tensor in module.state_dict().items():
            rng = np.random.RandomState(zlib.crc32(f"{file_name}:{name}".encode()))
            deviation = 0.05 if tensor.ndim == 1 else (2 / tensor[0].numel()) ** 0.5
            tensor.copy_(torch.from_numpy(rng.standard_normal(tensor.shape) * deviation))
    return model


@torch.inference_mode()
def run_baseline(model: LinearModel, content: np.ndarray, style: np.ndarray) -> np.ndarray:
    """Stylize HxWx3 uint8 images. Return HxWx3 float32 with nominal range [0, 1], unclipped."""
    device, context = model.vgg.conv1.weight.device, PlainConvContext()

    def encode_image(image: np.ndarray) -> UntiledFeatures:
        tensor = torch.tensor(image, device=device).permute(2, 0, 1)[None].contiguous() / 255
        return UntiledFeatures(model.encode(tensor, context), context)

    content_features, style_features = encode_image(content), encode_image(style)
    ones = torch.ones(1, 1, 1, 1, device=device)
    decode = model.create_decoder(
        model.compute_statistics(content_features, "content"),
        model.compute_statistics(style_features, "style"),
        ones.amax(),
    )
    return decode(content_features.tensor, context, ones)[0].permute(1, 2, 0).cpu().numpy()
