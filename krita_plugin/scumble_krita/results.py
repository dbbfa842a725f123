"""Result layers. Krita has no data per layer, so each record is a document annotation keyed by UUID."""

import zlib
from dataclasses import replace
from typing import Any

from scumble_client import Pixels
from scumble_client.geometry import Bounds
from scumble_client.plugin.tasks import Steps

from .animation import list_keyframes
from .changes import DocumentKey, is_document_open
from .nodes import get_bounds, get_canvas, get_id, iterate_layers, read_colors, to_xywh

RECORD_PREFIX, HISTORY_KEY = "scumble-result-", "scumble-history"
# For each open document, the records whose layers were already gone when it was opened. Undo cannot bring
# those layers back, unlike one that was deleted since.
ORPHANED_KEYS: dict[DocumentKey, set[str]] = {}


def get_record_key(node: Any) -> str:
    return RECORD_PREFIX + get_id(node)


def is_result(document: Any, node: Any) -> bool:
    return get_record_key(node) in document.annotationTypes()


def read_annotation(document: Any, key: str) -> str:
    return bytes(document.annotation(key)).decode(errors="replace")


def find_orphaned_records(document: Any) -> None:
    """Fill `ORPHANED_KEYS` if `document` is new."""
    if DocumentKey(document) not in ORPHANED_KEYS:
        for closed_key in [key for key in ORPHANED_KEYS if not is_document_open(key.document)]:
            del ORPHANED_KEYS[closed_key]
        keys = {key for key in document.annotationTypes() if key.startswith(RECORD_PREFIX)}
        layers = iterate_layers(document.rootNode())
        ORPHANED_KEYS[DocumentKey(document)] = keys - set(map(get_record_key, layers))


def store_record(document: Any, node: Any, record: str, history: str) -> None:
    """Also remove orphaned records, which is deferred until now because it marks the document as modified."""
    for key in ORPHANED_KEYS.get(DocumentKey(document), set()) & set(document.annotationTypes()):
        document.removeAnnotation(key)
    document.setAnnotation(get_record_key(node), "The settings of a Scumble layer", record.encode())
    document.setAnnotation(HISTORY_KEY, "The styles tried with Scumble", history.encode())


class KritaResult:
    def __init__(self, document: Any, node: Any) -> None:
        self.document, self.node, self.layer_id = document, node, get_id(node)
        self.name: str = node.name()

    def read_record(self) -> str:
        return read_annotation(self.document, get_record_key(self.node))

    def get_bounds(self) -> Bounds:
        return get_bounds(self.node)

    def compute_checksum(self) -> str:
        node, rectangle = self.node, to_xywh(self.get_bounds())
        has_layer_style = hasattr(node, "layerStyleToAsl") and bool(node.layerStyleToAsl())
        checksum = zlib.crc32(repr((list_keyframes(self.document, [node]), has_layer_style)).encode())
        for item in (node, *node.childNodes()):
            checksum = zlib.crc32(item.pixelData(*rectangle), checksum + 1)
        return f"{checksum:08x}"

    def read_coverage(self) -> Steps[Pixels]:
        pixels = yield from read_colors(self.node, get_canvas(self.document))
        return replace(pixels, channels=1, data=pixels.data[3::4])
