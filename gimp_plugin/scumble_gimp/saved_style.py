"""The last style, if it is a layer or pixels. A global parasite keeps it until GIMP quits."""

import json

from gi.repository import Gimp

from scumble_client.plugin.source import Source
from scumble_client.plugin.storage import decode_style, encode_style
from scumble_client.plugin.styles import EmbeddedStyle

from .parasites import read_parasite, write_parasite
from .source import LayerSource

STYLE_PARASITE = "scumble-last-style"


def load_style_override() -> EmbeddedStyle | Source | None:
    values = json.loads(read_parasite(Gimp, STYLE_PARASITE) or "{}")
    if "style" in values:
        return decode_style(values["style"])
    layer_id = values.get("layer", -1)
    return LayerSource(Gimp.Layer.get_by_id(layer_id)) if Gimp.Item.id_is_valid(layer_id) else None


def save_style_override(style: EmbeddedStyle | Source | None) -> None:
    values: dict[str, object] = {}
    if isinstance(style, EmbeddedStyle):
        values["style"] = encode_style(style)
    elif isinstance(style, LayerSource):
        values["layer"] = style.layer.get_id()
    write_parasite(Gimp, STYLE_PARASITE, json.dumps(values), flags=0)
