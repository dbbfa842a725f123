"""Decoding and encoding image files."""

import io

import numpy as np
import pytest
import pyvips
from PIL import Image as PilImage

from devtools.helpers import (
    add_alpha,
    compute_difference,
    create_disk_mask,
    create_photo,
    require_reference_file,
)
from scumble import InputError
from scumble.core.arrays import convert_dtype
from scumble.core.image import ICC_PROFILE_FIELD, Image
from scumble.io.images import decode_image, encode_image, read_image

EXIF_ORIENTATION_TAG = 0x0112


def encode_with_pillow(image, file_format, **options):
    buffer = io.BytesIO()
    image.save(buffer, file_format, **options)
    return buffer.getvalue()


def create_photo_with_profile(profile):
    return Image(create_photo()).to_vips().icc_transform(profile, input_profile="srgb")


@pytest.mark.parametrize(
    ("suffix", "dtype"),
    [(".png", "u1"), (".png", "u2"), (".tif", "u1"), (".tif", "u2"), (".tif", "f4"), (".webp", "u1")],
)
@pytest.mark.parametrize("channel_count", [3, 4])
def test_lossless_formats_round_trip_exactly(suffix, dtype, channel_count):
    full_scale = 1 if dtype == "f4" else np.iinfo(dtype).max
    pixels = (np.random.default_rng(0).random((9, 7, channel_count)) * full_scale).astype(dtype)
    pixels[0, 0, 3:] = 0
    decoded = decode_image(encode_image(Image(pixels), suffix), "file").pixels
    assert decoded.dtype == dtype
    assert np.array_equal(decoded, pixels)


def test_jpeg_rescales_16_bit_samples_and_flattens_alpha_onto_white():
    pixels = add_alpha(np.full((32, 32, 3), 128 * 257, np.uint16), np.repeat([0, 65535], 16))
    decoded = decode_image(encode_image(Image(pixels), ".jpg"), "file").pixels
    assert compute_difference(decoded[0, [0, -1]], np.array([[255] * 3, [128] * 3])).max() <= 1


@pytest.mark.parametrize(
    ("mode", "file_format"), [("L", "PNG"), ("LA", "PNG"), ("P", "PNG"), ("1", "PNG"), ("L", "JPEG")]
)
def test_gray_palette_and_bilevel_files_convert_to_srgb(mode, file_format):
    data = encode_with_pillow(PilImage.fromarray(create_photo()).convert(mode), file_format)
    expected = np.array(PilImage.open(io.BytesIO(data)).convert("RGB"))
    assert compute_difference(decode_image(data, "file").srgb[..., :3], expected).max() <= 1


def test_cmyk_converts_to_srgb():
    image = decode_image(create_photo_with_profile("cmyk").write_to_buffer(".jpg", Q=98), "file")
    assert image.is_cmyk
    assert compute_difference(image.srgb, create_photo()).mean() < 12


def test_exif_orientation_is_applied_once():
    exif = PilImage.Exif()
    exif[EXIF_ORIENTATION_TAG] = 6
    data = encode_with_pillow(PilImage.fromarray(np.rot90(create_photo())), "JPEG", exif=exif, quality=98)
    image = decode_image(data, "file")
    assert compute_difference(image.pixels, create_photo()).mean() < 5
    encoded = PilImage.open(io.BytesIO(encode_image(image, ".jpg")))
    assert encoded.getexif().get(EXIF_ORIENTATION_TAG, 1) == 1


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_profile_and_resolution_are_preserved_and_srgb_converts_both_ways(suffix):
    p3_image = create_photo_with_profile("p3").copy(xres=12, yres=12)
    image = decode_image(p3_image.write_to_buffer(".png"), "file")
    decoded = decode_image(encode_image(image, suffix), "file")
    assert decoded.profile == p3_image.get(ICC_PROFILE_FIELD)
    assert decoded.resolution == pytest.approx((12, 12), rel=0.01)
    assert compute_difference(image.convert_from_srgb(create_photo()).pixels, image.pixels).mean() < 0.6
    assert compute_difference(image.srgb, create_photo()).mean() < 0.6


def test_a_profile_for_another_color_model_is_ignored():
    profile = create_photo_with_profile("cmyk").get(ICC_PROFILE_FIELD)
    data = encode_with_pillow(PilImage.fromarray(create_photo()), "TIFF", icc_profile=profile)
    assert np.array_equal(decode_image(data, "file").srgb, create_photo())


def test_every_encoding_of_a_mask_decodes_to_the_same_mask():
    expected = create_disk_mask(create_photo())
    gray = PilImage.fromarray(expected)
    for image in [
        gray,
        gray.convert("1"),
        gray.convert("RGB"),
        gray.convert("RGBA"),
        PilImage.fromarray(expected * np.uint16(257)),
        PilImage.fromarray(add_alpha(create_photo(), expected)),
        PilImage.fromarray(expected[..., None] * np.uint8([1, 0, 0])),
    ]:
        mask = decode_image(encode_with_pillow(image, "PNG"), "mask").to_mask()
        assert np.array_equal(convert_dtype(mask, "uint8"), expected)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".webp"])
@pytest.mark.parametrize("size_fraction", [0, 0.01, 0.6, 0.95])
def test_a_truncated_file_is_rejected(suffix, size_fraction):
    data = encode_image(Image(create_photo()), suffix)
    with pytest.raises(InputError, match="truncated"):
        decode_image(data[: int(len(data) * size_fraction)], "file")


def test_an_oversized_image_is_rejected_from_its_header():
    data = pyvips.Image.black(16000, 16000).write_to_buffer(".png", bitdepth=1, compression=1)
    with pytest.raises(InputError, match="megapixels"):
        decode_image(data, "file")


def test_pngsuite_decodes_as_in_pillow():
    paths = sorted(require_reference_file("data/files/pngsuite").glob("*.png"))
    assert len(paths) > 150
    for path in paths:
        pixels, pillow_image = read_image(path, "image").srgb, PilImage.open(path)
        assert pixels.shape[:2] == pillow_image.size[::-1]
        if pixels.dtype == np.uint8:
            expected = np.array(pillow_image.convert("RGBA"))[..., :3]
            assert compute_difference(pixels[..., :3], expected).max() <= 1, path.name
