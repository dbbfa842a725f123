"""Where a result goes, so that the document composites as if the source had the result's colors.

A layer above an opaque, normally blended source simply covers it. Any other source must have its colors
replaced before it is blended, which takes a result that inherits its alpha within an isolated group.
"""

from typing import Any, NamedTuple

from scumble_client import InputError

from .nodes import OPAQUE, iterate_ancestry, list_child_layers, list_layers_above
from .results import is_result

# These draw nothing on a transparent backdrop.
ERASING_MODES = ("erase", "destination-in", "destination-atop", "clear")


class Placement(NamedTuple):
    parent: Any
    below: Any  # the result goes directly above it; None is the top of `parent`
    is_clipped: bool
    needs_group: bool = False  # then `below` is the source, which must first move into a new group


def is_plain(node: Any) -> bool:
    """Return whether the opaque pixels of `node` hide what is below it."""
    is_normal = node.blendingMode() == "normal" or (node.type(), node.blendingMode()) == (
        "filterlayer",
        "copy",
    )
    return is_normal and node.visible() and node.opacity() == OPAQUE and not node.inheritAlpha()


def is_pass_through(node: Any) -> bool:
    return node.type() == "grouplayer" and node.passThroughMode()


def needs_backdrop(node: Any) -> bool:
    """Return whether `node` is invisible as the lowest layer of a group."""
    return node.inheritAlpha() or node.blendingMode() in ERASING_MODES


def check_can_isolate(node: Any, is_required: bool = True) -> None:
    if is_pass_through(node) or (is_required and node.type() == "filterlayer"):
        cause = f"{node.name()!r:.60} has no pixels apart from the layers below it"
        raise InputError(
            "bad_image", f"{cause}. Choose another layer, or More > Source > All visible layers."
        )


def plan_placement(document: Any, source: Any, is_translucent: bool) -> Placement:
    """`source` is the root for all visible layers. The result of a deleted layer goes on top."""
    if (parent := source.parentNode()) is None:
        return Placement(document.rootNode(), None, is_translucent and source == document.rootNode())
    is_lowest = list_child_layers(parent)[0] == source and not is_pass_through(parent)
    below = source
    for layer in list_layers_above(source):
        is_stand_in = (
            is_lowest and below == source and needs_backdrop(source) and layer.type() == "clonelayer"
        )
        if not (is_stand_in or is_result(document, layer)):
            break
        below = layer
    if is_plain(source) and (source.type() == "filterlayer" or not is_translucent):
        return Placement(parent, below, is_translucent)
    check_can_isolate(source)
    has_canvas_color = parent.parentNode() is None and document.backgroundColor().alpha() > 0
    if is_lowest and not has_canvas_color:
        return Placement(parent, below, is_clipped=True)
    return Placement(parent, source, is_clipped=True, needs_group=True)


def list_covering_layers(placement: Placement) -> list[Any]:
    """Return the visible layers that are composited after a result at `placement`."""
    if placement.below is None:
        return []
    layers = (layer for node in iterate_ancestry(placement.below) for layer in list_layers_above(node))
    return [layer for layer in layers if layer.visible() and layer.opacity()]
