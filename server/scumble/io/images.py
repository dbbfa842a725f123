"""Image files. The format is detected from the content on reading, and from the suffix on writing."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import pyvips

from scumble.core.arrays import convert_dtype, get_full_scale
from scumble.core.image import COLOR_CHANNELS, ICC_PROFILE_FIELD, MILLIMETERS_PER_INCH, Image
from scumble_client.errors import InputError
from scumble_client.wire import check_size

from .files import check_output_path, open_input, write_file

MAX_CHANNELS = 16
EXIF_CENTIMETER_UNIT = 3
SAMPLE_FORMATS = ("uchar", "ushort", "float")
RGB_SPACES = ("srgb", "rgb16", "scrgb", "rgb")
ICC_MODELS = {b"GRAY": "gray", b"RGB ": "rgb", b"CMYK": "cmyk"}


@dataclass(frozen=True)
class ImageFormat:
    dtypes: tuple[str, ...]  # in increasing precision
    color_models: tuple[str, ...]
    save_options: dict[str, object]  # for libvips
    max_side: int = 2**31
    has_alpha: bool = True


ALL_COLOR_MODELS = tuple(COLOR_CHANNELS)
JPEG = ImageFormat(("uint8",), ALL_COLOR_MODELS, {"Q": 95, "subsample_mode": "off"}, 65500, has_alpha=False)
TIFF = ImageFormat(("uint8", "uint16", "float32"), ALL_COLOR_MODELS, {"compression": "deflate", "level": 1})
FORMATS = {
    ".png": ImageFormat(("uint8", "uint16"), ("gray", "rgb"), {"compression": 1, "filter": "up"}),
    ".jpg": JPEG,
    ".jpeg": JPEG,
    ".tif": TIFF,
    ".tiff": TIFF,
    ".webp": ImageFormat(("uint8",), ("rgb",), {"lossless": True, "exact": True, "effort": 1}, 16383),
}
OPENRASTER_SUFFIX = ".ora"


@contextmanager
def translate_decode_errors(name: str) -> Iterator[None]:
    try:
        yield
    except pyvips.Error:
        raise InputError("bad_image", f"The {name} is damaged, truncated or not an image.") from None


def read_header(source: pyvips.Source, name: str) -> pyvips.Image:
    """Open and validate `source` without decoding pixels, so that an oversized image costs no memory."""
    with translate_decode_errors(name):
        image = pyvips.Image.new_from_source(source, "", access="sequential", fail_on="error")
    check_size(image.width, image.height, name)
    if image.bands > MAX_CHANNELS:
        raise InputError("too_large", f"The {name} has {image.bands} channels; the limit is {MAX_CHANNELS}.")
    if image.format not in SAMPLE_FORMATS and image.interpretation != "labs":
        message = f"The {name} has {image.format} samples; save it as 8-bit, 16-bit or 32-bit float."
        raise InputError("bad_image", message)
    return image


def read_resolution(image: pyvips.Image) -> tuple[float, float] | None:
    """Return the (x, y) resolution in pixels per millimeter, or None if the file has none."""
    # libvips reports 1 for an unknown resolution, and does not read a WebP's from its EXIF.
    if (image.xres, image.yres) != (1, 1):
        return image.xres, image.yres
    names = [f"exif-ifd0-{name}" for name in ("XResolution", "YResolution", "ResolutionUnit")]
    with suppress(pyvips.Error, ValueError, ZeroDivisionError):
        x, y, unit = (float(Fraction(image.get(name).split()[0])) for name in names)
        unit_millimeters = 10 if unit == EXIF_CENTIMETER_UNIT else MILLIMETERS_PER_INCH
        return (x / unit_millimeters, y / unit_millimeters) if min(x, y) > 0 else None
    return None


def load_image(source: pyvips.Source, name: str) -> Image:
    """Decode `source` and apply its EXIF orientation. `name` identifies it in errors."""
    image = read_header(source, name)
    with translate_decode_errors(name):
        if image.get_typeof("orientation") and image.get("orientation") != 1:
            image = image.copy_memory().autorot()  # rotation reads the rows out of order
        is_cmyk = image.interpretation == "cmyk" and image.bands >= 4
        if not is_cmyk and image.bands > 2 and image.interpretation not in RGB_SPACES:
            image = image.colourspace("rgb16" if image.interpretation == "labs" else "srgb")
        decoded = Image(image[: min(image.bands, 4 + is_cmyk)].numpy(), None, read_resolution(image), is_cmyk)
    profile = image.get(ICC_PROFILE_FIELD) if image.get_typeof(ICC_PROFILE_FIELD) else b""
    # Some programs keep a stale profile when they change the color model. Viewers ignore such a profile.
    return replace(decoded, profile=profile) if ICC_MODELS.get(profile[16:20]) == decoded.model else decoded


def decode_image(data: bytes, name: str) -> Image:
    return load_image(pyvips.Source.new_from_memory(data), name)


def read_image(path: Path, role: str) -> Image:
    with open_input(path, role) as descriptor:
        return load_image(pyvips.Source.new_from_descriptor(descriptor), f"{role} {path}")


def encode_image(image: Image, suffix: str) -> bytes:
    """Encode `image` in the format for `suffix`, converting only what that format cannot store."""
    image_format = FORMATS[suffix]
    image = image if image.model in image_format.color_models else image.to_rgb()
    if image.pixels.dtype.name not in image_format.dtypes:
        image = replace(image, pixels=convert_dtype(image.pixels, image_format.dtypes[-1]))
    vips_image = image.to_vips()
    if image.alpha.size and not image_format.has_alpha:
        vips_image = vips_image.flatten(background=0 if image.is_cmyk else get_full_scale(image.pixels))
    return vips_image.write_to_buffer(suffix, **image_format.save_options)


def check_output_format(
    name: str, *, needs_alpha: bool = False, side: int = 1, allow_layers: bool = False
) -> None:
    """Raise `InputError` unless the format of the file `name` can store `side` pixels a side.

    `needs_alpha` requires an alpha channel, and `allow_layers` also accepts OpenRaster.
    """
    suffix, valid_suffixes = Path(name).suffix.lower(), [*FORMATS, *[OPENRASTER_SUFFIX] * allow_layers]
    if suffix not in valid_suffixes:
        raise InputError(
            "bad_output", f"The output name {name!r} must end in one of {', '.join(valid_suffixes)}."
        )
    image_format = FORMATS.get(suffix, FORMATS[".png"])
    if needs_alpha and not image_format.has_alpha:
        raise InputError("bad_output", "JPEG cannot hold a transparent layer; use .png, .tif or .webp.")
    if side > image_format.max_side:
        message = f"{suffix} holds at most {image_format.max_side} pixels a side, not {side}; use .png."
        raise InputError("bad_output", message)


def check_image_output(
    path: Path, inputs: list[Path], *, needs_alpha: bool = False, side: int = 1, allow_layers: bool = False
) -> None:
    """Apply `check_output_format` and `check_output_path`. Call it before any expensive work."""
    check_output_format(path.name, needs_alpha=needs_alpha, side=side, allow_layers=allow_layers)
    check_output_path(path, inputs)


def write_image(path: Path, image: Image) -> None:
    write_file(path, encode_image(image, path.suffix.lower()))
