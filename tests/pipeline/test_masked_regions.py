"""The guarantees for masks, dtypes and invalid input."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from devtools.helpers import add_alpha, compute_difference, create_disk_mask, create_photo
from scumble import InputError

METHODS = ["partial", "style-then-mask", "mask-then-style"]
FAST_OPTIONS = {"style_size": 128, "stroke_scale": 1}


def scale_to_dtype(image, depth):
    return (image * {"uint8": 1, "uint16": 257.0, "float32": 1 / 255}[depth]).astype(depth)


@given(
    width=st.integers(1, 70),
    height=st.integers(1, 70),
    depth=st.sampled_from(["uint8", "uint16", "float32"]),
    channels=st.sampled_from([3, 4]),
    method=st.sampled_from(METHODS),
    scale=st.sampled_from(["auto", 0.7, 1, 2.5, 64]),
    density=st.sampled_from([0, 0.05, 0.5, 1]),
    seed=st.integers(0, 99),
)
def test_shape_dtype_alpha_and_unmasked_pixels_are_preserved(
    stylizer, width, height, depth, channels, method, scale, density, seed
):
    rng = np.random.default_rng(seed)
    content = scale_to_dtype(rng.integers(1, 256, (height, width, channels)), depth)
    mask = rng.random((height, width)) < density
    mask[rng.integers(height), rng.integers(width)] = True
    before = content.copy()
    result = stylizer.stylize(content, "ink", mask, method=method, stroke_scale=scale, style_size=48)
    assert (result.image.shape, result.image.dtype, result.layer.dtype) == (content.shape, depth, depth)
    assert np.isfinite(result.image).all()
    assert np.isfinite(result.layer).all()
    assert np.array_equal(result.image[~mask], content[~mask])
    assert np.array_equal(result.image[..., 3:], content[..., 3:])
    assert np.array_equal(content, before)
    left, top, box_width, box_height = cv2.boundingRect(mask.astype(np.uint8))
    assert (result.offset, result.layer.shape) == ((left, top), (box_height, box_width, 4))


@pytest.mark.parametrize("size", [(1, 1), (1, 300), (300, 1), (459, 17)])
def test_extreme_aspect_ratios_work_as_content_and_as_style(stylizer, size):
    image = create_photo(*size)
    assert stylizer.stylize(image, image, style_size=64).image.shape == image.shape


@pytest.mark.parametrize("scale", ["auto", 1, 3.3])
@pytest.mark.parametrize("colors", ["content", "style"])
def test_pixels_outside_the_mask_have_no_influence(stylizer, scale, colors):
    content = scale_to_dtype(create_photo(), "float32")
    mask = create_disk_mask(content) & ~create_disk_mask(content, 0.1)
    other = np.where(mask[..., None] > 0, content, np.float32("nan"))
    first, second = (
        stylizer.stylize(x, "impasto", mask, colors=colors, stroke_scale=scale, style_size=128)
        for x in (content, other)
    )
    assert np.array_equal(first.layer, second.layer)
    assert np.isnan(second.image[mask == 0]).all()
    assert compute_difference(first.image, content)[mask > 0].mean() > 0.01


@pytest.mark.parametrize("method", METHODS)
def test_a_full_mask_equals_no_mask(stylizer, method):
    content = create_photo()
    full = stylizer.stylize(
        content, "mosaic", np.ones(content.shape[:2], bool), method=method, style_size=128
    )
    assert np.array_equal(full.image, stylizer.stylize(content, "mosaic", style_size=128).image)


def test_style_then_mask_equals_the_unmasked_result_inside_the_mask(stylizer):
    content = create_photo()
    mask = create_disk_mask(content)
    masked = stylizer.stylize(content, "swirls", mask, method="style-then-mask", **FAST_OPTIONS).image
    assert (
        compute_difference(masked, stylizer.stylize(content, "swirls", **FAST_OPTIONS).image)[mask > 0].max()
        <= 1
    )


def test_mask_then_style_equals_stylizing_with_black_outside(stylizer):
    content = create_photo()
    mask = create_disk_mask(content)
    masked = stylizer.stylize(
        content, "swirls", mask, method="mask-then-style", colors="style", **FAST_OPTIONS
    ).image
    whole = stylizer.stylize(content * (mask[..., None] > 0), "swirls", colors="style", **FAST_OPTIONS).image
    assert compute_difference(masked, whole)[mask > 0].max() <= 1


def test_transparency_acts_as_a_mask(stylizer):
    content = create_photo()
    mask = create_disk_mask(content)
    hidden = np.where(mask[..., None] > 0, content, np.uint8([255, 0, 255]))
    transparent = stylizer.stylize(add_alpha(hidden, mask), "impasto", **FAST_OPTIONS)
    assert np.array_equal(transparent.layer, stylizer.stylize(content, "impasto", mask, **FAST_OPTIONS).layer)
    assert np.array_equal(transparent.image[mask == 0], add_alpha(hidden, mask)[mask == 0])


@pytest.mark.parametrize("scale", [1, 2.5])
def test_compositing_the_layer_with_a_soft_mask_gives_the_image(stylizer, scale):
    content = create_photo()
    mask = cv2.GaussianBlur(create_disk_mask(content, 0.3), (0, 0), 6)
    result = stylizer.stylize(content, "ink", mask, colors="style", stroke_scale=scale, style_size=128)
    (left, top), (height, width) = result.offset, result.layer.shape[:2]
    box = np.s_[top : top + height, left : left + width]
    assert np.array_equal(result.layer[..., 3], mask[box])
    alpha = result.layer[..., 3:] / 255
    assert (
        compute_difference(
            result.layer[..., :3] * alpha + content[box] * (1 - alpha), result.image[box]
        ).max()
        <= 1
    )


def test_the_canvas_size_does_not_affect_a_fixed_stroke_scale(stylizer):
    content = create_photo()
    mask = create_disk_mask(content)
    wide = np.pad(content, ((0, 900), (0, 2000), (0, 0)))
    result = stylizer.stylize(wide, "pastel", np.pad(mask, ((0, 900), (0, 2000))), **FAST_OPTIONS)
    assert np.array_equal(result.layer, stylizer.stylize(content, "pastel", mask, **FAST_OPTIONS).layer)


@pytest.mark.parametrize("scale", [1, 3])
@pytest.mark.parametrize("style", ["impasto", "watercolour", "pencil"])
def test_mean_brightness_is_constant_near_the_border(stylizer, style, scale):
    # High frequencies only: stylizing amplifies a flat image's low frequencies, which resemble a rim.
    gravel = create_photo(400 * scale, 400 * scale, "gravel") / 8
    grain = gravel - cv2.GaussianBlur(gravel, (0, 0), 4 * scale)
    content = np.dstack([np.uint8(185.5 + grain)] * 3)
    mask = create_disk_mask(content, 0.45)
    gray = stylizer.stylize(content, style, mask, stroke_scale=scale).image.mean(2)
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 5) / scale
    for near, far in [(0, 1), (1, 3), (3, 6), (6, 12)]:
        assert abs(gray[(depth > near) & (depth <= far)].mean() - gray[depth > 20].mean()) < 3


@pytest.mark.parametrize(
    "convert",
    [
        lambda m: m > 0,
        lambda m: m / 255,
        lambda m: m // 255,
        lambda m: m * np.uint16(257),
        lambda m: m.astype(int),
        lambda m: m[..., None],
    ],
)
def test_mask_dtypes_are_equivalent(stylizer, convert):
    content = create_photo(64, 48)
    expected, converted = (
        stylizer.stylize(content, "ink", mask, **FAST_OPTIONS)
        for mask in (create_disk_mask(content), convert(create_disk_mask(content)))
    )
    assert np.array_equal(expected.image, converted.image)


def test_content_dtypes_give_the_same_result(exact):
    results = {
        d: exact.stylize(scale_to_dtype(create_photo(), d), "impasto", **FAST_OPTIONS).image
        for d in ("uint8", "uint16", "float32")
    }
    assert compute_difference(results["uint8"], results["float32"] * 255).max() < 1
    assert compute_difference(results["uint16"] / 257, results["float32"] * 255).max() < 0.5
    assert len(np.unique(results["uint16"])) > 5000


def test_views_and_read_only_arrays_work(stylizer):
    view = create_photo()[::-1, :, ::-1]
    view.flags.writeable = False
    assert np.array_equal(
        stylizer.stylize(view, view, **FAST_OPTIONS).image,
        stylizer.stylize(view.copy(), view.copy(), **FAST_OPTIONS).image,
    )


@pytest.mark.parametrize(
    ("change", "code", "pattern"),
    [
        ({"mask": np.zeros((150, 200), bool)}, "empty_mask", "selects nothing"),
        ({"content": add_alpha(create_photo(), 0)}, "empty_mask", "transparent"),
        ({"mask": np.ones((200, 150), bool)}, "bad_mask", "150 x 200.* 200 x 150"),
        ({"mask": np.full((150, 200), np.nan)}, "bad_mask", "0 to 1"),
        ({"mask": np.full((150, 200), 255.0)}, "bad_mask", "0 to 1"),
        ({"content": create_photo()[..., 0]}, "bad_image", "3 or 4"),
        ({"content": create_photo().astype(np.float32)}, "bad_image", "0 to 1"),
        ({"content": create_photo().astype(int)}, "bad_image", "uint8, uint16 or float32"),
        ({"content": np.broadcast_to(np.uint8(0), (20000, 20000, 3))}, "too_large", "250 megapixels"),
        ({"style": add_alpha(create_photo(), 0)}, "bad_image", "transparent"),
        ({"style": "impastoo"}, "unknown_style", "scumble styles"),
        ({"strength": 1.5}, "bad_option", "0 to 1"),
        ({"colours": "style"}, "bad_option", "colors"),
    ],
)
def test_invalid_input_raises_a_specific_error(stylizer, change, code, pattern):
    with pytest.raises(InputError, match=pattern) as raised:
        stylizer.stylize(**{"content": create_photo(), "style": "ink", **change})
    assert raised.value.code == code
