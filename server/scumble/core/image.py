"""An image in its own color space, and its conversion to and from sRGB, in which the models work."""

import tempfile
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np
import pyvips

from scumble_client.errors import InputError
from scumble_client.geometry import Bounds

from .arrays import compute_fingerprint, convert_dtype, get_full_scale

ICC_PROFILE_FIELD = "icc-profile-data"
COLOR_CHANNELS = {"gray": 1, "rgb": 3, "cmyk": 4}
INTERPRETATIONS = {
    "gray": {"uint8": "b-w", "uint16": "grey16", "float32": "b-w"},
    "rgb": {"uint8": "srgb", "uint16": "rgb16", "float32": "scrgb"},
    "cmyk": dict.fromkeys(("uint8", "uint16", "float32"), "cmyk"),
}
DEFAULT_PROFILES = {"rgb": "srgb", "cmyk": "cmyk"}  # built into libvips
MILLIMETERS_PER_INCH = 25.4
DEFAULT_RESOLUTION = (72 / MILLIMETERS_PER_INCH,) * 2

pyvips.cache_set_max(0)  # libvips's cache would keep users' images in memory, outside the bounded caches


@dataclass(frozen=True)
class Image:
    pixels: np.ndarray  # HxWxC with any EXIF orientation applied: the color channels, then any alpha
    profile: bytes | None = None  # ICC; None is sRGB, or libvips's default profile for CMYK
    resolution: tuple[float, float] | None = None  # (x, y) in pixels per millimeter
    is_cmyk: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "pixels", np.atleast_3d(self.pixels))

    @property
    def model(self) -> str:
        """The color model, which is a key of `COLOR_CHANNELS`."""
        return "cmyk" if self.is_cmyk else "gray" if self.pixels.shape[2] < 3 else "rgb"

    @property
    def alpha(self) -> np.ndarray:
        """The alpha channel as HxWx1, or HxWx0 if there is none."""
        return self.pixels[..., COLOR_CHANNELS[self.model] :]

    @property
    def is_srgb(self) -> bool:
        """Whether the pixels are sRGB, or grayscale with sRGB's transfer function."""
        return not self.is_cmyk and (self.profile is None or is_srgb_equivalent(self.profile, self.model))

    @cached_property
    def srgb(self) -> np.ndarray:
        """The pixels as HxWx3 or HxWx4 sRGB, in the same dtype."""
        if not self.is_srgb:
            return convert_color_space(self, Image(np.zeros((1, 1, 3))))
        if self.model == "gray":
            channels = cv2.split(self.pixels)
            return cv2.merge([channels[0], channels[0], *channels])
        return self.pixels

    @cached_property
    def key(self) -> str:
        """A fingerprint of `srgb`. It is cached, since hashing a large canvas is too slow for each click."""
        return compute_fingerprint(self.srgb)

    def to_mask(self) -> np.ndarray:
        """Return HxW samples: alpha if any pixel is transparent, and otherwise the brightest channel."""
        if self.alpha.size and self.alpha.min() < get_full_scale(self.alpha):
            return self.alpha[..., 0]
        return self._get_brightest_channel()

    def to_strength_map(self) -> np.ndarray:
        """Return HxW samples: the brightest channel, composited over black."""
        samples = self._get_brightest_channel()
        if not self.alpha.size:
            return samples
        return cv2.multiply(samples, self.alpha[..., 0], scale=1 / get_full_scale(samples))

    def _get_brightest_channel(self) -> np.ndarray:
        """A gray or RGB profile is ignored, since the samples are fractions and not color."""
        if self.model == "gray":
            return self.pixels[..., 0]
        red, green, blue, *_ = (self.srgb if self.is_cmyk else self.pixels).transpose(2, 0, 1)
        return np.maximum(np.maximum(red, green), blue)

    def to_rgb(self) -> Image:
        return self if self.model == "rgb" else Image(self.srgb, resolution=self.resolution)

    def convert_from_srgb(self, srgb: np.ndarray) -> Image:
        """Return the HxWx3 or HxWx4 pixels `srgb` in this image's color space, with its metadata."""
        if not self.is_srgb:
            return replace(self, pixels=convert_color_space(Image(srgb), self))
        if self.model == "gray":
            gray = cv2.cvtColor(srgb, cv2.COLOR_RGB2GRAY if srgb.shape[2] == 3 else cv2.COLOR_RGBA2GRAY)
            srgb = np.dstack([gray, srgb[..., 3:]])
        return replace(self, pixels=srgb)

    def merge_srgb(self, srgb: np.ndarray, bounds: Bounds, coverage: np.ndarray) -> Image:
        """Return a copy with the colors of `srgb` wherever `coverage` is nonzero.

        `srgb` is `self.srgb` with a layer composited over `bounds`, and `coverage` is that layer's hxw alpha.
        """
        pixels, channel_count = self.pixels.copy(), COLOR_CHANNELS[self.model]
        native, before, after = (
            x[bounds.slices] for x in (pixels[..., :channel_count], self.srgb[..., :3], srgb[..., :3])
        )
        converted = self.convert_from_srgb(after).pixels
        is_partial = (coverage > 0) & (coverage < get_full_scale(coverage))
        if is_partial.any():  # out-of-gamut color must fade out with the mask, not be clipped at its border
            round_trip = self.convert_from_srgb(before[is_partial][None]).pixels[0]
            residual = native[is_partial].astype(np.float32) - round_trip
            transparency = 1 - coverage[is_partial, None] / get_full_scale(coverage)
            corrected = converted[is_partial] + residual * transparency
            if native.dtype.kind != "f":
                corrected = corrected.clip(0, get_full_scale(native)).round()
            converted[is_partial] = corrected
        if (before != after).any():  # at a strength of 0, the round trip alone would change the pixels
            np.copyto(native, converted, where=coverage[..., None] > 0)
        return replace(self, pixels=pixels)

    def to_vips(self) -> pyvips.Image:
        xres, yres = self.resolution or DEFAULT_RESOLUTION
        interpretation = INTERPRETATIONS[self.model][self.pixels.dtype.name]
        image = pyvips.Image.new_from_array(self.pixels)
        image = image.copy(interpretation=interpretation, xres=xres, yres=yres)
        if self.profile:
            image.set_type(pyvips.GValue.blob_type, ICC_PROFILE_FIELD, self.profile)
        return image


def convert_color_space(source: Image, target: Image) -> np.ndarray:
    """Return the pixels of `source` in the color space of `target`, with their dtype and alpha unchanged."""
    dtype = source.pixels.dtype.name
    colors = source.pixels[..., : COLOR_CHANNELS[source.model]]
    image = replace(source, pixels=colors if dtype == "uint8" else convert_dtype(colors, "uint16")).to_vips()
    with tempfile.TemporaryDirectory() as directory:  # libvips takes an output profile only as a file
        profile_path = Path(directory, "target.icc")
        profile_path.write_bytes(target.profile or b"")
        try:
            image = image.icc_transform(
                str(profile_path) if target.profile else DEFAULT_PROFILES[target.model],
                input_profile=DEFAULT_PROFILES.get(source.model, "srgb"),
                embedded=True,
                depth=8 if dtype == "uint8" else 16,
                black_point_compensation=True,
            )
            pixels = np.atleast_3d(image.numpy())
        except pyvips.Error:
            raise InputError("bad_image", "The image's colour profile is damaged; save it again.") from None
    pixels = pixels / np.float32(65535) if dtype == "float32" else pixels
    return np.dstack([pixels, source.alpha]) if source.alpha.size else pixels


@lru_cache(16)
def is_srgb_equivalent(profile: bytes, model: str) -> bool:
    """Whether `profile` needs no conversion. Most cameras and editors embed one of many sRGB variants."""
    levels = np.linspace(0, 255, 16).astype(np.uint8)
    probe = np.stack(np.meshgrid(*[levels] * COLOR_CHANNELS[model]), -1).reshape(1, -1, COLOR_CHANNELS[model])
    converted = convert_color_space(Image(probe, profile), Image(np.zeros((1, 1, 3))))
    return bool(np.abs(converted.astype(int) - probe).mean() < 0.3)
