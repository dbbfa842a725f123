"""A Krita layer as the controller's `Source`."""

from collections.abc import Hashable
from typing import Any

from scumble_client import InputError, Pixels
from scumble_client.geometry import Bounds
from scumble_client.plugin.raw_pixels import has_partial_alpha
from scumble_client.plugin.source import ALL_LAYERS_ID, NewLayer, Preview, Result
from scumble_client.plugin.tasks import Steps, ignore_progress

from . import insertion, nodes, pixels
from .animation import FrameSpan
from .changes import EDIT_COUNTER, DocumentKey, is_document_open, wait_until_idle
from .compositor import COMPOSITOR, is_unobstructed
from .placement import check_can_isolate, plan_placement
from .results import KritaResult, is_result, store_record

ALPHA_SAMPLE_COUNT = 200  # on the canvas's longer side


def get_node(result: Result | None) -> Any:
    """Return the layer of `result`, or None if there is none or it has been deleted."""
    return result.node if isinstance(result, KritaResult) and result.node.parentNode() is not None else None


class KritaSource:
    def __init__(self, document: Any, node: Any = None, below: Result | None = None) -> None:
        """A mask `node` stands for its layer, and None for all visible layers, or those under `below`."""
        node = nodes.get_layer(node)
        self.document, self.is_root = document, node is None or node.parentNode() is None
        self.node = document.rootNode() if self.is_root else node
        self.name: str = self.node.name()
        self.layer_id = ALL_LAYERS_ID if self.is_root else nodes.get_id(node)
        self.canvas = nodes.get_canvas(document)
        self.document_key: Hashable = DocumentKey(document)
        self._ceiling_id = below.layer_id if below and self.is_root else None
        self._time: int = document.currentTime()

    resize_pixels = staticmethod(pixels.resize_pixels)

    def is_open(self) -> bool:
        return is_document_open(self.document) and self.canvas == nodes.get_canvas(self.document)

    def get_signature(self) -> Hashable:
        # The checksums detect changes that have no undo step, and edits made once the history is full.
        selection = self.document.selection()
        readers = [self.node.projectionPixelData, *([selection.pixelData] if selection is not None else [])]
        return (
            self.document_key,
            self.layer_id,
            self._ceiling_id,
            self.document.currentTime(),
            EDIT_COUNTER.get_count(self.document),
            self.get_selection_bounds(),
            tuple(nodes.compute_row_checksums(read, self.canvas) for read in readers),
        )

    def get_composite_signature(self) -> Hashable:
        layers = nodes.iterate_layers(self.document.rootNode())
        properties = ((x.visible(), x.opacity(), x.blendingMode(), x.inheritAlpha()) for x in layers)
        return tuple(properties), nodes.compute_row_checksums(self.document.pixelData, self.canvas)

    def get_extent(self) -> Bounds:
        return self.canvas if self.is_root else nodes.get_bounds(self.node)

    def get_selection_bounds(self) -> Bounds | None:
        selection = self.document.selection()
        if selection is None:
            return None
        return Bounds.from_size(selection.width(), selection.height(), selection.x(), selection.y())

    def read(self, bounds: Bounds, step: int = 1, full_depth: bool = False) -> Steps[Pixels]:
        check_can_isolate(self.node, is_required=False)
        if full_depth:
            self.document.waitForDone()  # Apply must include a move or a transform that is still open
        else:
            yield from wait_until_idle(self.document)
        copy = self._copy_lower_layers() if self._ceiling_id else None
        try:
            node = self.node if copy is None else copy.rootNode()
            result = yield from nodes.read_colors(node, bounds, step, full_depth)
        finally:
            if copy is not None:
                pixels.close_copy(copy)
        if full_depth and self.document.currentTime() != self._time:
            raise InputError("bad_image", "The frame changed while it was being read. Apply again.")
        return result

    def read_selection(self, bounds: Bounds, step: int = 1) -> Steps[Pixels]:
        if (selection := self.document.selection()) is None:
            raise InputError("empty_mask", "The selection was removed while it was being read.")
        return nodes.read_mask(selection.duplicate().pixelData, bounds, step)

    def composite_preview(self, preview: Preview, replaced: Result | None) -> Steps[Preview]:
        document, old_node = self.document, get_node(replaced)
        if old_node is None and is_unobstructed(
            plan_placement(document, self.node, preview.is_translucent), preview
        ):
            return preview
        yield from wait_until_idle(document)
        placement = plan_placement(document, self.node, preview.is_translucent)
        signature = self.get_signature(), self.get_composite_signature()
        return COMPOSITOR.composite_preview(document, signature, placement, get_node(replaced), preview)

    def add_layer(self, new_layer: NewLayer) -> Steps[None]:
        document, replaced = self.document, new_layer.replaced
        checksum = replaced and replaced.compute_checksum()
        is_translucent = new_layer.is_translucent or (yield from self._sample_translucency())
        content = yield from insertion.build_content(document, new_layer.layer)
        span = FrameSpan.from_nodes(document, [self.node, *nodes.iterate_nodes(self.node)], self._time)
        previous_node, old_node = document.activeNode(), get_node(replaced)
        if old_node is not None and old_node.locked():
            raise InputError("bad_image", "The layer is locked. Unlock it, or use Keep Both.")
        placement = plan_placement(document, self.node, is_translucent)
        is_in_place = old_node is not None and not placement.needs_group
        can_flatten = is_in_place and insertion.can_replace(document, old_node, content, span)
        if can_flatten:
            yield from insertion.prepare_action(document, old_node, insertion.FLATTEN_ACTION)
        elif placement.needs_group:
            yield from insertion.prepare_action(document, self.node, insertion.GROUP_ACTION)
        if replaced and replaced.compute_checksum() != checksum:
            raise InputError("bad_image", "The layer was changed meanwhile, so it was not replaced.")
        if can_flatten:
            node = insertion.replace_content(document, old_node, content, placement.is_clipped)
        else:
            if is_in_place:
                placement = placement._replace(parent=old_node.parentNode(), below=old_node)
            node = insertion.insert_content(document, content, span, placement)
            if old_node is not None:
                old_node.remove()
        node.setName(new_layer.name)
        node.setCollapsed(True)  # or its mask takes a second row of the layer docker
        document.refreshProjection()  # Krita 5.2 redraws only under the new layer, and blanks the rest
        document.waitForDone()
        store_record(
            document, node, new_layer.serialize_record(KritaResult(document, node)), new_layer.history
        )
        next_node = node if old_node is not None else previous_node if self.is_root else self.node
        if next_node is not None and (next_node == node or not is_result(document, next_node)):
            yield from insertion.restore_active_node(document, node, next_node)

    def set_selection(self, mask: Pixels) -> None:
        self.document.setSelection(insertion.create_selection(mask.data, self.canvas))

    def _sample_translucency(self) -> Steps[bool]:
        """Check the whole source, because results that precede its group would stay outside the group."""
        if self.is_root:
            return False
        steps = nodes.read_colors(self.node, self.canvas, max(max(self.canvas) // ALPHA_SAMPLE_COUNT, 1))
        return has_partial_alpha((yield from ignore_progress(steps)))

    def _copy_lower_layers(self) -> Any:
        copy = pixels.copy_document(self.document)
        if (ceiling := nodes.find_node(copy, str(self._ceiling_id))) is not None:
            ceiling.setVisible(False)
            for ancestor in nodes.iterate_ancestry(ceiling):
                for layer in nodes.list_layers_above(ancestor):
                    layer.setVisible(False)
        copy.refreshProjection()
        copy.waitForDone()
        return copy
