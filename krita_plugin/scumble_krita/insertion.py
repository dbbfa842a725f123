"""Adding or replacing a result layer as one undo step.

Krita has no call that groups undo steps. Each function therefore makes one undoable change that creates a
node, and then fills that node with calls that record nothing. Undo and redo remove and restore it whole.
"""

from typing import Any, NamedTuple

from krita import Krita, Selection

from scumble_client import InputError, Layer
from scumble_client.geometry import Bounds
from scumble_client.plugin.raw_pixels import crop_pixels, split_alpha
from scumble_client.plugin.tasks import Delay, Steps

from .animation import FrameSpan, limit_to_span
from .canvas import get_active_view
from .changes import MAX_POLL_COUNT, POLL_SECONDS
from .nodes import get_bounds, get_id, iterate_layers, iterate_strips, list_child_layers, to_xywh
from .pixels import ColorSpace, open_converter, open_scratch_document, swap_red_and_blue
from .placement import Placement, needs_backdrop

ACTIVATION_POLL_SECONDS = 0.1
GROUP_ACTION, FLATTEN_ACTION = "create_quick_group", "flatten_layer"


class Content(NamedTuple):
    node: Any  # a detached, still paint layer
    bounds: Bounds
    masks: list[Any]  # its detached transparency mask; in Krita 5.1, the layer's alpha holds the edge


def create_selection(mask: bytes, bounds: Bounds) -> Any:
    selection = Selection()
    selection.setPixelData(mask, *to_xywh(bounds))
    return selection


def build_content(document: Any, layer: Layer) -> Steps[Content]:
    pixels, node, strip_masks = layer.pixels, document.createNode("Scumble", "paintlayer"), []
    bounds = Bounds.from_size(pixels.width, pixels.height, *layer.offset)
    space, wire_space = ColorSpace.from_node(node), ColorSpace.from_wire_depth(pixels.depth)
    # Krita 5.1 lacks this call, and a mask from createNode crashes it on saving.
    supports_masks = hasattr(document, "createTransparencyMask")
    with open_converter(wire_space, space) as convert:
        for rows, fraction in iterate_strips(bounds, 1, space != wire_space):
            strip = bounds._replace(top=rows.start, bottom=rows.stop)
            data = crop_pixels(pixels, strip.relative_to(bounds)).data
            data = swap_red_and_blue(data, pixels.width, pixels.depth)
            if supports_masks:
                data, mask = split_alpha(data, pixels.depth)
                strip_masks.append(mask)
            node.setPixelData(convert(data, strip.width, strip.height), *to_xywh(strip))
            yield fraction
    if not supports_masks:
        return Content(node, bounds, [])
    edge_mask = document.createTransparencyMask("Edge")
    edge_mask.setSelection(create_selection(b"".join(strip_masks), bounds))
    return Content(node, bounds, [edge_mask])


def prepare_action(document: Any, node: Any, name: str) -> Steps[None]:
    """Make `node` the only selected layer of the active view, and wait until Krita enables the action."""
    krita = Krita.instance()
    while krita.activeDocument() != document:
        yield Delay(ACTIVATION_POLL_SECONDS)
    for _ in range(MAX_POLL_COUNT):
        if document.activeNode() != node:
            document.setActiveNode(node)
        elif get_active_view().selectedNodes() != [node]:
            # Activating the active node would leave the other selected layers selected.
            document.setActiveNode(next((x for x in iterate_layers(document.rootNode()) if x != node), node))
        elif krita.action(name).isEnabled():
            return
        yield Delay(POLL_SECONDS)
    raise InputError("bad_image", f"Select only the layer {node.name()!r:.60}, unlock it, and apply again.")


def restore_active_node(document: Any, added_node: Any, node: Any) -> Steps[None]:
    """Activate `node` once Krita has activated `added_node`, which it does asynchronously."""
    for _ in range(MAX_POLL_COUNT):
        if Krita.instance().activeDocument() != document:
            return
        if added_node is None or document.activeNode() == added_node:
            break
        yield Delay(POLL_SECONDS)
    document.setActiveNode(node)


def run_action(document: Any, name: str) -> None:
    Krita.instance().action(name).trigger()
    document.waitForDone()


def wrap_in_group(document: Any, source: Any) -> Any:
    """Move the selected `source` into a new group that blends as it does, and return the group."""
    parent, is_locked = source.parentNode(), source.locked()
    source.setLocked(False)  # it keeps its pixels and its position in the stack
    run_action(document, GROUP_ACTION)
    source.setLocked(is_locked)
    if (group := source.parentNode()) == parent:
        raise InputError("bad_image", f"Unlock the group that holds {source.name()!r:.60}, and apply again.")
    if source.blendingMode() != "normal":
        # Setting a mode is an undo step of the document that holds the node, so another must hold the group.
        run_action(document, "edit_undo")
        with open_scratch_document(ColorSpace.from_node(group)) as scratch:
            holder = scratch.createGroupLayer("holder")
            scratch.rootNode().addChildNode(holder, None)
            holder.setChildNodes([group])
            holder.childNodes()[0].setBlendingMode(source.blendingMode())
            scratch.waitForDone()
            holder.setChildNodes([])
        run_action(document, "edit_redo")
    group.setName(f"{source.name()} + Scumble")
    group.setInheritAlpha(source.inheritAlpha())
    return group


def insert_content(document: Any, content: Content, span: FrameSpan, placement: Placement) -> Any:
    """Return the new layer. If `placement` needs a group, the source must be selected."""
    node = content.node if span == FrameSpan() else limit_to_span(content.node, content.bounds, span)
    node.setChildNodes(content.masks)
    node.setInheritAlpha(placement.is_clipped)
    if not placement.needs_group:
        placement.parent.addChildNode(node, placement.below)
        return node
    source, stand_ins = placement.below, []
    if needs_backdrop(source):
        stand_ins.append(document.createCloneLayer(f"{source.name()} (shape)", source))
        stand_ins[0].setOpacity(source.opacity())
        stand_ins[0].setVisible(source.visible())
    # This call removes only the first of the existing children, which is all that the group has.
    wrap_in_group(document, source).setChildNodes([source, *stand_ins, node])
    return node


def can_replace(document: Any, old_node: Any, content: Content, span: FrameSpan) -> bool:
    """Return whether `replace_content` works. Krita flattens only a layer that has a mask."""
    old_span = FrameSpan.from_nodes(document, [old_node], document.currentTime())
    is_same_space = ColorSpace.from_node(old_node) == ColorSpace.from_node(content.node)
    return bool(old_node.childNodes()) and old_span == span and is_same_space


def replace_content(document: Any, old_node: Any, content: Content, is_clipped: bool) -> Any:
    """Replace the selected `old_node` by flattening it, which keeps its blend mode and its keyframes."""
    parent, is_visible = old_node.parentNode(), old_node.visible()
    sibling_ids = set(map(get_id, list_child_layers(parent)))
    old_node.setVisible(True)
    run_action(document, FLATTEN_ACTION)
    old_node.setVisible(is_visible)
    node = next((layer for layer in list_child_layers(parent) if get_id(layer) not in sibling_ids), None)
    if node is None:
        raise InputError("bad_image", "Krita refused to replace the layer. Unlock it, or use Keep Both.")
    old_bounds = get_bounds(node)
    node.setPixelData(bytes(len(node.pixelData(0, 0, 1, 1)) * old_bounds.area), *to_xywh(old_bounds))
    node.setPixelData(content.node.pixelData(*to_xywh(content.bounds)), *to_xywh(content.bounds))
    node.setChildNodes(content.masks)
    node.setOpacity(old_node.opacity())
    node.setVisible(is_visible)
    node.setInheritAlpha(is_clipped or old_node.inheritAlpha())
    return node
