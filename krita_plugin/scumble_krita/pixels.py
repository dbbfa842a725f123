"""Conversions between Krita's color spaces, QImage and the wire format's sRGB."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from krita import Krita

from scumble_client.errors import ScumbleError
from scumble_client.wire import Pixels

from .qt import Qt, QtGui

Format = QtGui.QImage.Format
SRGB_PROFILES = ("sRGB-elle-V2-srgbtrc.icc", "sRGB-elle-V4-srgbtrc.icc", "sRGB built-in", "sRGB IEC61966-2.1")


class ColorSpace(NamedTuple):
    model: str
    depth: str
    profile: str

    @classmethod
    def from_node(cls, node: Any) -> "ColorSpace":
        """Return the node's color space. Integer sRGB profiles are equivalent, so they map to one name."""
        space = cls(node.colorModel(), node.colorDepth(), node.colorProfile())
        if space.profile in SRGB_PROFILES and space.depth[0] == "U":
            return space._replace(profile=SRGB_PROFILES[0])
        return space

    @classmethod
    def from_wire_depth(cls, depth: str) -> "ColorSpace":
        """Return sRGB at `depth`, u8 or u16. Krita stores its channels as B, G, R, A."""
        return cls("RGBA", depth.upper(), SRGB_PROFILES[0])


@contextmanager
def open_scratch_document(space: ColorSpace) -> Iterator[Any]:
    """Yield a document with no view, whose history takes the undo steps that the user's must not get."""
    document = Krita.instance().createDocument(1, 1, "Scumble", *space, 72.0)
    document.setBatchmode(True)
    try:
        yield document
    finally:
        close_copy(document)


def copy_document(document: Any) -> Any:
    """Return a copy-on-write copy with no view. It has no file name, so it shares no autosave file."""
    copy = document.clone()
    copy.setFileName("")
    copy.setBatchmode(True)
    return copy


def close_copy(document: Any) -> None:
    document.waitForDone()  # Krita 6 crashes if a job outlives its document
    document.setModified(False)
    document.close()


@contextmanager
def open_converter(source: ColorSpace, target: ColorSpace) -> Iterator[Callable[[bytes, int, int], bytes]]:
    """Yield a function that converts `(data, width, height)` from `source` to `target`.

    It works in a scratch document, because converting even a detached layer adds to its document's history.
    """
    if source == target:
        yield lambda data, *_: data
        return

    def convert(data: bytes, width: int, height: int) -> bytes:
        layer = scratch_document.createNode("strip", "paintlayer")
        layer.setPixelData(data, 0, 0, width, height)
        if not layer.setColorSpace(*target):
            raise ScumbleError("bad_image", f"Krita cannot convert {source.profile} to {target.profile}.")
        scratch_document.waitForDone()
        return bytes(layer.pixelData(0, 0, width, height))

    with open_scratch_document(source) as scratch_document:
        yield convert


def swap_red_and_blue(data: bytes, width: int, depth: str) -> bytes:
    """Convert rows of u8 or u16 pixels between RGBA and BGRA."""
    image_format, row_bytes = (
        (Format.Format_RGBA8888, 4 * width) if depth == "u8" else (Format.Format_RGBA64, 8 * width)
    )
    swapped = QtGui.QImage(data, width, len(data) // row_bytes, row_bytes, image_format).rgbSwapped()
    return swapped.constBits().asstring(len(data))


def to_qimage(pixels: Pixels) -> Any:
    """Convert u8 RGBA, or a u8 mask, which becomes the image's alpha channel."""
    image_format = Format.Format_RGBA8888 if pixels.channels == 4 else Format.Format_Alpha8
    return QtGui.QImage(
        pixels.data, pixels.width, pixels.height, pixels.width * pixels.channels, image_format
    ).copy()


def from_qimage(image: Any) -> Pixels:
    image = image.convertToFormat(Format.Format_RGBA8888)
    return Pixels(image.width(), image.height(), 4, "u8", image.constBits().asstring(image.sizeInBytes()))


def compute_luminance(pixels: Pixels) -> Pixels:
    """Return u8 RGBA over black, as one channel."""
    image = QtGui.QImage(pixels.width, pixels.height, Format.Format_RGB32)
    image.fill(QtGui.QColor("black"))
    painter = QtGui.QPainter(image)
    painter.drawImage(0, 0, to_qimage(pixels))
    painter.end()
    gray = from_qimage(image.convertToFormat(Format.Format_Grayscale8))
    return replace(gray, channels=1, data=gray.data[::4])


def resize_pixels(pixels: Pixels, width: int, height: int) -> Pixels:
    if (pixels.width, pixels.height) == (width, height):
        return pixels
    image = to_qimage(pixels)
    # Premultiplied, so that color hidden under transparency does not bleed in.
    scaled = image.convertToFormat(Format.Format_ARGB32_Premultiplied).scaled(
        width, height, Qt.AspectRatioMode.IgnoreAspectRatio, Qt.TransformationMode.SmoothTransformation
    )
    data = from_qimage(scaled).data
    return Pixels(width, height, pixels.channels, "u8", data if pixels.channels == 4 else data[3::4])
