"""A Krita layer or mask as a strength map."""

import zlib
from collections.abc import Hashable
from typing import Any

from scumble_client import Pixels
from scumble_client.geometry import Bounds
from scumble_client.plugin.tasks import Steps

from . import nodes
from .changes import get_undo_index, is_document_open, wait_until_idle
from .pixels import compute_luminance, from_qimage

THUMBNAIL_SIDE = 128


class KritaStrengthMap:
    def __init__(self, document: Any, node: Any) -> None:
        self.document, self.node, self.layer_id = document, node, nodes.get_id(node)
        self.name: str = f"{node.parentNode().name()}: {node.name()}" if nodes.is_mask(node) else node.name()

    def is_open(self) -> bool:
        return is_document_open(self.document) and self.node.parentNode() is not None

    def get_signature(self) -> Hashable:
        # The thumbnail detects strokes once the history is full.
        thumbnail = self.node.thumbnail(THUMBNAIL_SIDE, THUMBNAIL_SIDE)
        return get_undo_index(), thumbnail.isNull() or zlib.crc32(from_qimage(thumbnail).data)

    def read(self, bounds: Bounds, step: int = 1, full_depth: bool = False) -> Steps[Pixels]:
        yield from wait_until_idle(self.document)
        if nodes.is_mask(self.node):
            return (yield from nodes.read_mask(self.node.pixelData, bounds, step))
        return compute_luminance((yield from nodes.read_colors(self.node, bounds, step)))
