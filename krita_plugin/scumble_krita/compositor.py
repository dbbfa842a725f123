"""Compositing a preview with the document's other layers, by Krita itself, in a downscaled copy."""

import time
from collections.abc import Hashable
from typing import Any

from scumble_client import Layer
from scumble_client.plugin.source import Preview

from .nodes import find_node, get_bounds, get_canvas, get_id, iterate_ancestry, to_xywh
from .pixels import ColorSpace, Format, close_copy, copy_document, from_qimage, to_qimage
from .placement import Placement, is_plain, list_covering_layers
from .qt import QtCore, QtGui

CROP_MULTIPLE = 128  # so that a slightly different preview reuses the copy
MAX_AGE_SECONDS = 45  # Krita autosaves a modified copy too, after a minute at the earliest


def is_unobstructed(placement: Placement, preview: Preview) -> bool:
    """Return whether a result at `placement` looks like `preview` drawn over the canvas."""
    bounds, groups = preview.bounds, iterate_ancestry(placement.parent)
    return not (
        placement.is_clipped
        or any(get_bounds(layer).intersect(bounds).area for layer in list_covering_layers(placement))
        or not all(is_plain(group) and not has_masks(group) for group in groups)
    )


def has_masks(node: Any) -> bool:
    return any(
        child.type() in ("transparencymask", "filtermask", "transformmask") for child in node.childNodes()
    )


def insert_preview_node(copy: Any, placement: Placement, replaced: Any) -> Any:
    """Add an empty sRGB layer to `copy`. `placement` and `replaced` refer to the original's nodes."""

    def find_in_copy(original: Any) -> Any:
        return None if original is None else find_node(copy, get_id(original))

    node, parent = copy.createNode("preview", "paintlayer"), find_in_copy(placement.parent) or copy.rootNode()
    node.setColorSpace(*ColorSpace.from_wire_depth("u8"))
    node.setInheritAlpha(placement.is_clipped)
    below = find_in_copy(placement.below)
    if (old_node := find_in_copy(replaced)) is not None:
        node.setBlendingMode(old_node.blendingMode())
        node.setOpacity(old_node.opacity())
        old_node.setVisible(False)
        if not placement.needs_group:
            node.setInheritAlpha(placement.is_clipped or old_node.inheritAlpha())
            parent, below = old_node.parentNode(), old_node
    if not placement.needs_group:
        parent.addChildNode(node, below)
        return node
    group, stand_in = copy.createGroupLayer("group"), copy.createCloneLayer("source", below)
    group.setBlendingMode(below.blendingMode())
    group.setInheritAlpha(below.inheritAlpha())
    group.setVisible(below.visible())
    stand_in.setOpacity(below.opacity())
    below.setOpacity(0)
    group.setChildNodes([stand_in, node])
    parent.addChildNode(group, below)
    return node


class Compositor:
    """Keeps the copy between previews, because scaling every layer takes longer than a draft."""

    def __init__(self) -> None:
        self._key: Hashable = None
        self._copy: Any = None
        self._node: Any = None
        self._expiry_time = 0.0

    def release_copy(self, only_if_expired: bool = False) -> None:
        if self._copy is not None and (not only_if_expired or time.monotonic() > self._expiry_time):
            close_copy(self._copy)
            self._key = self._copy = self._node = None

    def composite_preview(
        self, document: Any, signature: Hashable, placement: Placement, replaced: Any, preview: Preview
    ) -> Preview:
        """`signature` changes with the document. `replaced` is the node that the result replaces, or None."""
        bounds, canvas = preview.bounds, get_canvas(document)
        bounds = (bounds if replaced is None else bounds.union(get_bounds(replaced))).intersect(canvas)
        crop = bounds.align(CROP_MULTIPLE).intersect(canvas)
        width, height = (max(round(length / preview.scale), 1) for length in (crop.width, crop.height))
        key = signature, crop, width, placement[2:], None if replaced is None else get_id(replaced)
        if key != self._key:
            self.release_copy()
            self._copy, self._expiry_time = copy_document(document), time.monotonic() + MAX_AGE_SECONDS
            self._copy.resizeImage(*to_xywh(crop))
            if (width, height) != (crop.width, crop.height):
                self._copy.crop(0, 0, crop.width, crop.height)
                self._copy.scaleImage(width, height, 72, 72, "Bilinear")
            self._node, self._key = insert_preview_node(self._copy, placement, replaced), key
        to_copy = QtGui.QTransform.fromScale(width / crop.width, height / crop.height)
        to_copy.translate(-crop.left, -crop.top)
        image = QtGui.QImage(width, height, Format.Format_ARGB32)
        image.fill(0)
        painter = QtGui.QPainter(image)
        target = QtCore.QRectF(QtCore.QPointF(*preview.edges[:2]), QtCore.QPointF(*preview.edges[2:]))
        painter.drawImage(QtCore.QRectF(to_copy.mapRect(target).toRect()), to_qimage(preview.layer.pixels))
        painter.end()
        self._node.setPixelData(image.constBits().asstring(4 * width * height), 0, 0, width, height)
        self._copy.refreshProjection()
        self._copy.waitForDone()
        rectangle = to_copy.mapRect(QtCore.QRectF(*to_xywh(bounds))).toAlignedRect().intersected(image.rect())
        pixels = from_qimage(self._copy.projection(0, 0, width, height).copy(rectangle))
        edges = to_copy.inverted()[0].mapRect(QtCore.QRectF(rectangle)).getCoords()
        return preview._replace(layer=Layer(pixels, (0, 0), []), edges=edges, is_composite=True)


COMPOSITOR = Compositor()
