"""`LinearModel` against a plain PyTorch forward pass and, if they are available, the authors' outputs."""

import json
import shutil

import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F

from devtools.baseline import PlainConvContext, generate_linear_model, run_baseline
from devtools.helpers import (
    CodeExecutingPickle,
    compute_difference,
    create_disk_mask,
    create_photo,
    require_reference_file,
)
from scumble import InputError, Stylizer
from scumble.core.types import MaskedImage
from scumble.models.linear import LinearModel
from scumble.models.protocol import Conditioning
from scumble.ops.partial_conv import PartialConvContext
from scumble.ops.resample import resample_region
from scumble.ops.tiling import UntiledFeatures
from scumble.runtime.checkpoints import load_weights

parametrize_depth = pytest.mark.parametrize("depth", ["r31", "r41"])
PUBLISHED_OPTIONS = {"colors": "style", "strength": 1, "stroke_scale": 1, "style_size": 64}
# The published encoders and decoders. A number is a 3x3 convolution, followed by ReLU unless marked linear.
LAYERS = {
    "r31": ("2 3 pool 4 5 pool 6", "7 upsample 8 9 upsample 10 11-linear"),
    "r41": (
        "2 3 pool 4 5 pool 6 7 8 9 pool 10",
        "11 upsample 12 13 14 15 upsample 16 17 upsample 18 19-linear",
    ),
}


@pytest.fixture(scope="module")
def reference():
    return np.load(require_reference_file("reference/linear-style-transfer.npz"))


def image_to_tensor(image):
    return torch.tensor(image).permute(2, 0, 1)[None] / 255


def compute_relative_error(actual, expected):
    return compute_difference(actual, expected).max() / np.abs(expected).max()


def run_plain_forward_pass(directory, depth, content, style):
    """Return the unclipped 3xHxW output for two HxWx3 uint8 images, using only torch and the weight files."""
    encoder, decoder, transform = (torch.load(directory / f"{x}{depth}.pth") for x in ("vgg_", "dec_", ""))

    def convolve(weights, name, x, padding=0):
        return F.conv2d(x, weights[f"{name}.weight"], weights[f"{name}.bias"], padding=padding)

    def run_layers(weights, layers, x):
        for layer in layers.split():
            if layer == "pool":
                x = F.max_pool2d(x, 2)
            elif layer == "upsample":
                x = F.interpolate(x, scale_factor=2, mode="nearest")
            else:
                x = convolve(weights, f"conv{layer.removesuffix('-linear')}", F.pad(x, [1] * 4, "reflect"))
                x = x if layer.endswith("-linear") else x.relu()
        return x

    def predict_matrix(name, centered):
        x = convolve(transform, f"{name}.convs.0", centered, 1).relu()
        x = convolve(transform, f"{name}.convs.2", x, 1).relu()
        x = convolve(transform, f"{name}.convs.4", x, 1)[0].flatten(1)
        gram = (x @ x.T / x.shape[1]).flatten()
        return F.linear(gram, transform[f"{name}.fc.weight"], transform[f"{name}.fc.bias"]).view(32, 32)

    encoder_layers, decoder_layers = LAYERS[depth]
    content_features, style_features = (
        run_layers(encoder, encoder_layers, convolve(encoder, "conv1", image_to_tensor(x)))
        for x in (content, style)
    )
    style_mean = style_features.mean((2, 3), keepdim=True)
    centered = content_features - content_features.mean((2, 3), keepdim=True)
    matrix = predict_matrix("snet", style_features - style_mean) @ predict_matrix("cnet", centered)
    compressed = convolve(transform, "compress", centered)
    mapped = (matrix @ compressed[0].flatten(1)).view(compressed.shape)
    return run_layers(decoder, decoder_layers, convolve(transform, "unzip", mapped) + style_mean)[0].numpy()


def assert_output_matches(stylizer, content, style, expected):
    """Compare both the model's unclipped output and the public result with the 3xHxW `expected`."""
    model, context = stylizer.model, stylizer.context
    content_tensor, style_tensor = (
        resample_region(MaskedImage(x), 1, context.device, lambda: None) for x in (content, style)
    )
    conditioning = Conditioning(*torch.ones(2, 1, 1, 1, 1, device=context.device))
    encoding = model.encode_style(style_tensor, context)
    unclipped, *_ = model.stylize(content_tensor, content_tensor.bounds, encoding, conditioning, context)
    assert compute_relative_error(unclipped[0].cpu().numpy(), expected) < 1e-3
    clipped = stylizer.stylize(content / np.float32(255), style, **PUBLISHED_OPTIONS).image
    assert compute_relative_error(clipped, expected.transpose(1, 2, 0).clip(0, 1)) < 1e-3


@parametrize_depth
@pytest.mark.parametrize("tile_side", [None, 32])
def test_output_matches_a_plain_forward_pass(checkpoints, depth, tile_side):
    content, style = create_photo(96, 72, "coffee"), create_photo(64, 64)
    expected = run_plain_forward_pass(checkpoints[depth], depth, content, style)
    stylizer = Stylizer(checkpoints[depth], precision="float32", tile_side=tile_side)
    assert_output_matches(stylizer, content, style, expected)


@parametrize_depth
def test_state_dict_keys_and_shapes_match_the_reference(depth):
    expected = json.loads(require_reference_file("reference/linear-style-transfer.json").read_text())
    for file_name, module in LinearModel(depth).get_modules_by_file().items():
        assert {name: list(tensor.shape) for name, tensor in module.state_dict().items()} == expected[
            file_name
        ]


@parametrize_depth
@pytest.mark.parametrize("tile_side", [None, 32])
def test_output_matches_the_reference(checkpoints, reference, depth, tile_side):
    stylizer = Stylizer(checkpoints[depth], precision="float32", tile_side=tile_side)
    assert_output_matches(stylizer, reference["content"], reference["style"], reference[f"{depth}_output"])


@parametrize_depth
def test_the_matrix_matches_the_reference(reference, depth):
    model = generate_linear_model(depth)
    statistics = [
        model.compute_statistics(
            UntiledFeatures(
                model.encode(image_to_tensor(reference[x]), PlainConvContext()), PlainConvContext()
            ),
            x,
        )
        for x in ("content", "style")
    ]
    assert (
        compute_relative_error(model.compute_matrix(*statistics)[0].numpy(), reference[f"{depth}_matrix"])
        < 1e-3
    )


def test_the_trained_autoencoder_matches_the_reference_and_has_no_border_artifact(reference):
    model = LinearModel("r31").requires_grad_(False)
    for name in ("vgg_r31.pth", "dec_r31.pth"):
        load_weights(
            model.get_modules_by_file()[name],
            require_reference_file(f"models/linear-style-transfer/{name}"),
        )

    def run_autoencoder(image, mask):
        context = PartialConvContext(mask > 0)
        return model.dec(model.encode(image_to_tensor(image), context), context)[0].numpy()

    content = reference["content"]
    assert (
        compute_relative_error(
            run_autoencoder(content, np.ones(content.shape[:2])), reference["trained_r31_roundtrip"]
        )
        < 1e-3
    )
    content = create_photo(256, 256, "coffee")
    mask = create_disk_mask(content)
    error = compute_difference(run_autoencoder(content, mask).transpose(1, 2, 0) * 255, content).mean(2)
    distance = cv2.distanceTransform(mask, cv2.DIST_L2, 5)
    assert error[(distance > 0) & (distance < 4)].mean() < 1.5 * error[distance > 12].mean()


@parametrize_depth
def test_a_full_mask_matches_the_baseline(checkpoints, depth):
    content, style = create_photo(96, 72), create_photo(64, 64, "coffee")
    stylizer = Stylizer(checkpoints[depth], precision="float32")
    actual = stylizer.stylize(content, style, np.ones((72, 96)), **PUBLISHED_OPTIONS).image
    expected = run_baseline(generate_linear_model(depth), content, style).clip(0, 1) * 255
    assert compute_difference(actual, expected).max() < 1


@parametrize_depth
def test_masking_and_tiling_are_exact_at_odd_sizes(checkpoints, depth):
    content, style = create_photo(301, 53), create_photo(64, 64, "coffee")
    mask = np.random.default_rng(0).random((53, 301)) < np.linspace(0.01, 0.5, 301) ** 2
    untiled, tiled = (
        Stylizer(checkpoints[depth], precision="float32", tile_side=side) for side in (None, 104)
    )
    expected = untiled.stylize(content, style, mask, **PUBLISHED_OPTIONS).layer
    assert np.array_equal(
        untiled.stylize(content * mask[..., None], style, mask, **PUBLISHED_OPTIONS).layer, expected
    )
    assert (
        compute_difference(tiled.stylize(content, style, mask, **PUBLISHED_OPTIONS).layer, expected).max()
        <= 1
    )
    single_pixel = Stylizer(checkpoints[depth]).stylize(content[:1, :1], style, **PUBLISHED_OPTIONS).image
    assert single_pixel.shape == (1, 1, 3)


def test_an_invalid_model_directory_is_reported_and_runs_no_code(checkpoints, tmp_path):
    with pytest.raises(InputError, match="not a model directory"):
        Stylizer(tmp_path)
    shutil.copy(checkpoints["r31"] / "r31.pth", tmp_path)
    with pytest.raises(InputError, match=r"has no vgg_r31\.pth"):
        Stylizer(tmp_path)
    torch.save(CodeExecutingPickle(tmp_path / "executed"), tmp_path / "vgg_r31.pth")
    with pytest.raises(InputError, match="damaged"):
        Stylizer(tmp_path)
    assert not (tmp_path / "executed").exists()
