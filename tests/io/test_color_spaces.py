"""A file's color model, profile, dtype and resolution, from the command line's input to its output."""

import cv2
import numpy as np
import pytest
from PIL import Image as PilImage

from devtools.helpers import (
    add_alpha,
    compute_difference,
    create_disk_mask,
    create_photo,
    require_reference_file,
)
from scumble.core.arrays import convert_dtype, flatten_alpha
from scumble.core.image import ICC_PROFILE_FIELD, Image
from scumble.io.images import FORMATS, read_image, write_image

SOFT_MASK = cv2.blur(create_disk_mask(create_photo()), (7, 7))
FAST_FLAGS = ["--style-size", 150, "--stroke-scale", 1]


def create_photo_with_profile(profile, bit_depth=8):
    return Image(create_photo()).to_vips().icc_transform(profile, input_profile="srgb", depth=bit_depth)


def create_linear_photo(dtype):
    """Return a photo with sRGB's primaries and a linear transfer function, as editors save float files."""
    profile = bytearray(create_photo_with_profile("srgb").get(ICC_PROFILE_FIELD))
    for tag in (b"rTRC", b"gTRC", b"bTRC"):
        start = int.from_bytes(profile[profile.index(tag) + 4 :][:4], "big")
        profile[start : start + 12] = b"curv" + bytes(8)
    pixels = Image(create_photo()).to_vips().colourspace("scrgb").numpy()
    return Image(convert_dtype(pixels, dtype), bytes(profile)).to_vips()


IMAGE_FACTORIES = {
    "gray": lambda: create_photo_with_profile("srgb").colourspace("b-w").copy(),
    "gray 16 with alpha": lambda: Image(
        np.dstack([create_photo()[..., 1], create_photo()[..., 0] | 1]).astype("u2") * 257
    ).to_vips(),
    "P3": lambda: create_photo_with_profile("p3"),
    "P3 16 with alpha": lambda: create_photo_with_profile("p3", 16).bandjoin(40000),
    "CMYK": lambda: create_photo_with_profile("cmyk"),
    "CMYK 16": lambda: create_photo_with_profile("cmyk", 16),
    "linear 16": lambda: create_linear_photo("uint16"),
    "linear float": lambda: create_linear_photo("float32"),
    "float with alpha": lambda: Image(add_alpha(create_photo(), 200) / np.float32(255)).to_vips(),
    "gray float": lambda: Image(create_photo()[..., 1] / np.float32(255)).to_vips(),
}


@pytest.fixture
def stylize_file(scumble, tmp_path):
    """Return a function that saves a libvips image, stylizes it, and decodes the input and the output."""

    def run_command(image, *flags, input_suffix=".png", output_suffix=".png"):
        input_path, output_path = tmp_path / f"input{input_suffix}", tmp_path / f"output{output_suffix}"
        input_path.write_bytes(image.write_to_buffer(input_suffix, **FORMATS[input_suffix].save_options))
        write_image(tmp_path / "mask.png", Image(SOFT_MASK))
        flags = ["--style", "impasto", "--mask", tmp_path / "mask.png", *FAST_FLAGS, *flags]
        exit_code, _, error = scumble("stylize", input_path, "-o", output_path, *flags)
        assert exit_code == 0, error
        return read_image(input_path, "image"), read_image(output_path, "result")

    return run_command


@pytest.mark.parametrize("image_type", IMAGE_FACTORIES)
@pytest.mark.parametrize("suffix", [".tif", ".png", ".webp", ".jpg"])
def test_output_keeps_what_its_format_supports_and_matches_the_srgb_result(
    stylize_file, stylizer, image_type, suffix
):
    image = IMAGE_FACTORIES[image_type]().copy(xres=12, yres=12)
    before, after = stylize_file(image, input_suffix=".tif", output_suffix=suffix)
    image_format, dtype = FORMATS[suffix], before.pixels.dtype.name
    assert after.resolution == pytest.approx((12, 12), rel=0.01)
    assert after.pixels.dtype == (dtype if dtype in image_format.dtypes else image_format.dtypes[-1])
    if before.model in image_format.color_models:
        assert (after.model, after.profile) == (before.model, before.profile)
        if suffix != ".jpg" and dtype in image_format.dtypes:
            assert np.array_equal(after.pixels[SOFT_MASK == 0], before.pixels[SOFT_MASK == 0])
            assert np.array_equal(after.alpha, before.alpha)
    srgb_result = stylizer.stylize(before.srgb, "impasto", SOFT_MASK, style_size=150, stroke_scale=1).image
    actual, expected, original = (
        flatten_alpha(x, 255)[SOFT_MASK > 0] for x in (after.srgb, srgb_result, before.srgb)
    )
    assert compute_difference(actual, expected).mean() < 0.3 * compute_difference(expected, original).mean()
    if "gray" not in image_type:
        error = compute_difference(convert_dtype(before.srgb[..., :3], "uint8"), create_photo())
        assert error.mean() < (12 if "CMYK" in image_type else 1)


def test_a_gray_image_becomes_rgb_with_the_style_colors(stylize_file):
    before, after = stylize_file(IMAGE_FACTORIES["gray"](), "--colors", "style")
    assert np.ptp(after.pixels[SOFT_MASK > 0], axis=1).mean() > 20
    assert np.array_equal(after.pixels[SOFT_MASK == 0], before.srgb[SOFT_MASK == 0])


def test_out_of_gamut_colors_fade_with_the_mask_and_are_unchanged_at_strength_0(stylize_file):
    profile = create_photo_with_profile("p3").get(ICC_PROFILE_FIELD)
    green = Image(np.full((150, 200, 3), (0, 255, 0), np.uint8), profile).to_vips()
    before, after = stylize_file(green)
    assert compute_difference(after.pixels, before.pixels)[(SOFT_MASK > 0) & (SOFT_MASK < 20)].max() < 25
    _, after = stylize_file(green, "--strength", 0)
    assert np.array_equal(after.pixels, before.pixels)


@pytest.mark.parametrize("image_type", IMAGE_FACTORIES)
def test_every_image_type_is_accepted_as_a_style_and_a_mask(scumble, tmp_path, image_type):
    path, content_path, output_path = (tmp_path / x for x in ("input.tif", "content.png", "output.png"))
    content = create_photo(name="coffee")
    IMAGE_FACTORIES[image_type]().write_to_file(path)
    PilImage.fromarray(content).save(content_path)
    assert (
        scumble("stylize", content_path, "--style", path, "--mask", path, "-o", output_path, *FAST_FLAGS)[0]
        == 0
    )
    assert 1 < compute_difference(np.array(PilImage.open(output_path)), content).mean() < 40


def test_a_batch_at_strength_0_preserves_the_reference_files(scumble, tmp_path):
    input_directory = require_reference_file("data/files")
    flags = ["--style", "ink", "--strength", 0, "--style-size", 32, "--stroke-scale", 4]
    assert scumble("batch", input_directory, *flags, "-o", tmp_path)[0] == 0
    first_output_by_photo = {}  # the JPEGs are the same photos in each EXIF orientation
    for path in (*input_directory.rglob("*.png"), *input_directory.rglob("*.jpg")):
        before = read_image(path, "image")
        after = read_image(tmp_path / path.relative_to(input_directory), "result")
        if path.suffix == ".png":
            assert np.array_equal(before.pixels, after.pixels), path.name
            assert before.pixels.dtype == after.pixels.dtype, path.name
        else:
            expected = first_output_by_photo.setdefault(path.stem.partition("_")[0], after.srgb)
            assert compute_difference(after.srgb, expected).mean() < 8, path.name
