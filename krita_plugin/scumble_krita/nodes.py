"""Finding Krita's nodes, and reading their pixels in strips."""

import io
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from scumble_client import Pixels
from scumble_client.geometry import Bounds
from scumble_client.plugin.raw_pixels import subsample_row
from scumble_client.plugin.tasks import Steps

from .pixels import ColorSpace, open_converter, swap_red_and_blue

# Each strip blocks the UI thread, and converting one takes ten times as long as copying it.
COPIED_STRIP_PIXELS, CONVERTED_STRIP_PIXELS = 1_500_000, 250_000
SIGNATURE_ROW_COUNT = 12
OPAQUE = 255
Reader = Callable[[int, int, int, int], Any]


def get_id(node: Any) -> str:
    """Return the node's UUID, which survives saving and is shared by a copy of the document."""
    return node.uniqueId().toString().strip("{}")


def is_mask(node: Any) -> bool:
    return node.type().endswith("mask")


def get_layer(node: Any) -> Any:
    """Return `node`, or its parent if it is a mask."""
    return node.parentNode() if node is not None and is_mask(node) else node


def list_child_layers(node: Any) -> list[Any]:
    """Return the children that are not masks, bottom first."""
    return [child for child in node.childNodes() if not is_mask(child)]


def list_layers_above(node: Any) -> list[Any]:
    """Return the siblings above `node`, bottom first."""
    siblings = list_child_layers(node.parentNode())
    return siblings[siblings.index(node) + 1 :]


def iterate_nodes(node: Any) -> Iterator[Any]:
    """Yield the layers and masks under `node` recursively, top first, as the layer docker lists them."""
    for child in reversed(node.childNodes()):
        yield child
        yield from iterate_nodes(child)


def iterate_layers(node: Any) -> Iterator[Any]:
    return (child for child in iterate_nodes(node) if not is_mask(child))


def iterate_ancestry(node: Any) -> Iterator[Any]:
    """Yield `node` and each of its ancestors, except the root."""
    while (parent := node.parentNode()) is not None:
        yield node
        node = parent


def find_node(document: Any, node_id: str) -> Any:
    return next((node for node in iterate_nodes(document.rootNode()) if get_id(node) == node_id), None)


def get_bounds(node: Any) -> Bounds:
    left, top, width, height = node.bounds().getRect()
    return Bounds.from_size(width, height, left, top)


def get_canvas(document: Any) -> Bounds:
    return Bounds.from_size(document.width(), document.height())


def to_xywh(bounds: Bounds) -> tuple[int, int, int, int]:
    return bounds.left, bounds.top, bounds.width, bounds.height


def compute_row_checksums(read: Reader, canvas: Bounds) -> tuple[int, ...]:
    rows = range(0, canvas.height, canvas.height // SIGNATURE_ROW_COUNT + 1)
    return tuple(zlib.crc32(bytes(read(0, y, canvas.width, 1))) for y in rows)


def iterate_strips(bounds: Bounds, step: int, needs_conversion: bool) -> Iterator[tuple[range, float]]:
    """Yield each strip's rows, and the fraction that is complete after it."""
    rows = range(bounds.top, bounds.bottom, step)
    row_count = max(
        (CONVERTED_STRIP_PIXELS if needs_conversion else COPIED_STRIP_PIXELS) * step // bounds.width, 1
    )
    for start in range(0, len(rows), row_count):
        yield rows[start : start + row_count], min((start + row_count) / len(rows), 1)


def read_rows(read: Reader, bounds: Bounds, rows: range) -> bytes:
    if rows.step == 1:
        return bytes(read(bounds.left, rows.start, bounds.width, len(rows)))
    lines = (bytes(read(bounds.left, y, bounds.width, 1)) for y in rows)
    return b"".join(subsample_row(line, len(line) // bounds.width, rows.step) for line in lines)


def read_colors(node: Any, bounds: Bounds, step: int = 1, full_depth: bool = False) -> Steps[Pixels]:
    """Read the projection of a layer. See `Source.read`."""
    space, width, output = ColorSpace.from_node(node), -(-bounds.width // step), io.BytesIO()
    depth = "u16" if full_depth and space.depth != "U8" else "u8"
    with open_converter(space, ColorSpace.from_wire_depth(depth)) as convert:
        for rows, fraction in iterate_strips(bounds, step, space != ColorSpace.from_wire_depth(depth)):
            data = read_rows(node.projectionPixelData, bounds, rows)
            output.write(swap_red_and_blue(convert(data, width, len(rows)), width, depth))
            yield fraction
    return Pixels(width, -(-bounds.height // step), 4, depth, output.getvalue())


def read_mask(read: Reader, bounds: Bounds, step: int) -> Steps[Pixels]:
    """Read a selection or a mask, which has one byte per pixel in every color space."""
    output = io.BytesIO()
    for rows, fraction in iterate_strips(bounds, step, needs_conversion=False):
        output.write(read_rows(read, bounds, rows))
        yield fraction
    return Pixels(-(-bounds.width // step), -(-bounds.height // step), 1, "u8", output.getvalue())
