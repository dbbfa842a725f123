"""A Krita document as the controller's `Document`."""

from collections.abc import Hashable
from typing import Any

from krita import Krita

from scumble_client.plugin.source import ALL_LAYERS_ID, STRENGTH_LAYER_NAME, Result, StrengthMap

from . import nodes, results
from .changes import DocumentKey
from .pixels import ColorSpace, open_converter
from .source import KritaSource
from .strength_map import KritaStrengthMap

MAP_MASK_TYPES = ("transparencymask", "filtermask", "selectionmask")


class KritaDocument:
    def __init__(self, document: Any) -> None:
        self.document, self.canvas = document, nodes.get_canvas(document)
        self.key: Hashable = DocumentKey(document)
        self._active_node = document.activeNode()

    def get_active_id(self) -> str:
        return ALL_LAYERS_ID if self._active_node is None else nodes.get_id(self._active_node)

    def find_source(self, layer_id: str, below: Result | None = None) -> KritaSource | None:
        if layer_id == ALL_LAYERS_ID:
            return KritaSource(self.document, None, below)
        node = self._find_node(layer_id)
        return None if node is None else KritaSource(self.document, node)

    def find_result(self, layer_id: str) -> results.KritaResult | None:
        layer = nodes.get_layer(self._find_node(layer_id))
        if layer is None or not results.is_result(self.document, layer):
            return None
        return results.KritaResult(self.document, layer)

    def list_strength_maps(self) -> list[StrengthMap]:
        root = self.document.rootNode()
        return [
            KritaStrengthMap(self.document, node)
            for node in nodes.iterate_nodes(root)
            if (not nodes.is_mask(node) or (node.type() in MAP_MASK_TYPES and node.parentNode() != root))
            and not results.is_result(self.document, nodes.get_layer(node))
        ]

    def create_strength_map(self) -> StrengthMap:
        node = self.document.createNode(STRENGTH_LAYER_NAME, "paintlayer")
        with open_converter(ColorSpace.from_wire_depth("u8"), ColorSpace.from_node(node)) as convert:
            white = convert(b"\xff" * 4, 1, 1)
        for rows, _ in nodes.iterate_strips(self.canvas, 1, needs_conversion=False):
            width, height = self.canvas.width, len(rows)
            node.setPixelData(white * (width * height), 0, rows.start, width, height)
        node.setOpacity(0)  # Krita refuses to paint on a hidden layer
        self.document.rootNode().addChildNode(node, None)
        self.document.refreshProjection()
        return KritaStrengthMap(self.document, node)

    def read_history(self) -> str:
        return results.read_annotation(self.document, results.HISTORY_KEY)

    def _find_node(self, node_id: str) -> Any:
        return (
            self._active_node if node_id == self.get_active_id() else nodes.find_node(self.document, node_id)
        )


def get_active_document() -> KritaDocument | None:
    document = Krita.instance().activeDocument()
    if document is None or document.rootNode() is None:
        return None
    results.find_orphaned_records(document)
    return KritaDocument(document)
