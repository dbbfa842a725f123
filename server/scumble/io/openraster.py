"""Writing OpenRaster (.ora), the layered format that both Krita and GIMP open."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple
from xml.etree import ElementTree

from scumble.core.arrays import convert_dtype, downscale_image
from scumble.core.image import MILLIMETERS_PER_INCH, Image

from .images import encode_image

THUMBNAIL_SIDE = 256
INVALID_XML_CHARACTERS = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class OpenRasterLayer(NamedTuple):
    name: str
    image: Image  # RGB or RGBA
    offset: tuple[int, int]
    is_visible: bool = True


def encode_openraster(layers: Sequence[OpenRasterLayer], merged: Image) -> bytes:
    """`layers` are bottom first. `merged` is their RGB composite, and sets the size and resolution."""
    height, width = merged.pixels.shape[:2]
    root = ElementTree.Element("image", version="0.0.3", w=str(width), h=str(height))
    if merged.resolution:
        root.attrib["xres"], root.attrib["yres"] = (
            str(round(MILLIMETERS_PER_INCH * x)) for x in merged.resolution
        )
    stack, buffer = ElementTree.SubElement(root, "stack"), io.BytesIO()
    thumbnail = replace(merged, pixels=downscale_image(merged.pixels, THUMBNAIL_SIDE))
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("mimetype", "image/openraster")  # the format requires it first, and uncompressed
        for index, (name, image, (x, y), is_visible) in enumerate(reversed(layers)):
            source = f"data/{index}.png"
            archive.writestr(source, encode_image(image, ".png"))
            name = INVALID_XML_CHARACTERS.sub(" ", name)
            element = ElementTree.SubElement(stack, "layer", name=name, src=source, x=str(x), y=str(y))
            element.set("visibility", "visible" if is_visible else "hidden")
        archive.writestr("stack.xml", ElementTree.tostring(root, "utf-8", xml_declaration=True))
        archive.writestr("mergedimage.png", encode_image(merged, ".png"))
        archive.writestr(
            "Thumbnails/thumbnail.png", encode_image(Image(convert_dtype(thumbnail.srgb, "uint8")), ".png")
        )
    return buffer.getvalue()
