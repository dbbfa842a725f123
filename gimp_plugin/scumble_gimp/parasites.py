"""The parasites that the plug-in stores in an image, and the ids that identify its layers.

Tattoos cannot be ids: they change in a duplicated image, and another image reuses them. An item therefore
has a random key, which Apply attaches and which every copy of the item inherits. Its id is that key, with
the suffix "/N" if N lower items of the image have the same key.
"""

import uuid
from array import array
from typing import Any

from gi.repository import Gimp

from .layer_tree import iterate_drawables, iterate_layers

KEY_PARASITE = "scumble-id"  # on a source, a strength map, or an image whose visible layers are a source
RECORD_PARASITE, SOURCE_PARASITE = "scumble-record", "scumble-source"  # on a result
HISTORY_PARASITE = "scumble-history"  # on an image
IMAGE_KEY_PREFIX = "image-"
STORED_FLAGS = Gimp.PARASITE_PERSISTENT | Gimp.PARASITE_UNDOABLE
PROCESS_TOKEN = uuid.uuid4().hex


def read_parasite(owner: Any, name: str) -> str:
    """Return the text of a parasite, or "". `owner` is an item, an image or the `Gimp` module."""
    parasite = owner.get_parasite(name)
    return array("b", parasite.get_data()).tobytes().decode("ascii", "replace") if parasite else ""


def write_parasite(owner: Any, name: str, text: str, flags: int = STORED_FLAGS) -> None:
    """`text` must be ASCII, because the binding takes signed bytes."""
    owner.attach_parasite(Gimp.Parasite.new(name, flags, text.encode("ascii")))


def get_key(owner: Any) -> str:
    """Return the key of an item or an image: the attached one, or else the one that `attach_key` attaches."""
    prefix = IMAGE_KEY_PREFIX if isinstance(owner, Gimp.Image) else ""
    return read_parasite(owner, KEY_PARASITE) or f"{prefix}{PROCESS_TOKEN}-{owner.get_id()}"


def attach_key(owner: Any) -> None:
    if not read_parasite(owner, KEY_PARASITE):
        write_parasite(owner, KEY_PARASITE, get_key(owner))


def index_drawables(image: Any) -> dict[str, Any]:
    """Return every layer, layer mask and channel by its id, top first."""
    entries, counts = [], dict[str, int]()
    for drawable in reversed(list(iterate_drawables(image))):
        key = get_key(drawable)
        count = counts[key] = counts.get(key, -1) + 1
        entries.append((f"{key}/{count}" if count else key, drawable))
    return dict(reversed(entries))


def find_nearest_copy(layer_id: str, result_layer: Any) -> Any:
    """Return the layer with the key of `layer_id` that is nearest below `result_layer`, or else above it."""
    key, layers = layer_id.partition("/")[0], list(iterate_layers(result_layer.get_image().get_layers()))
    index = layers.index(result_layer)
    return next((x for x in (*layers[index + 1 :], *reversed(layers[:index])) if get_key(x) == key), None)
