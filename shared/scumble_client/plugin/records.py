"""What a result layer stores in its document. docs/stored-formats.md defines the format."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

from ..client import Client, Upload
from ..geometry import Bounds
from ..spec import LayerSpec
from ..wire import Pixels
from .face_controller import FaceClick
from .source import Result
from .storage import decode_pixels, decode_style, encode_pixels, encode_style, parse_versioned, report_damage
from .styles import EmbeddedStyle

FORMAT_VERSION = 1
MAX_STYLE_FILE_BYTES = 8 * 2**20  # a larger file is stored as a reduced copy
EMPTY_BOUNDS = Bounds(0, 0, 0, 0)


@dataclass(frozen=True)
class Record:
    spec: LayerSpec
    style: EmbeddedStyle
    source_id: str
    strength_map_id: str | None
    canvas: Bounds
    mask: Pixels | None  # inverted, but not yet grown or feathered; None for the whole layer
    mask_offset: tuple[int, int]
    face_clicks: tuple[FaceClick, ...]
    layer_bounds: Bounds = EMPTY_BOUNDS  # these two describe the finished layer
    checksum: str = ""

    def create_serializer(self) -> Callable[[Result], str]:
        """Compress the pixels, which is slow, and return a `NewLayer.serialize_record`."""
        values = {
            "version": FORMAT_VERSION,
            "spec": replace(self.spec, style="").to_dict(),  # a path would disclose the user's directories
            "style": encode_style(self.style),
            "source": self.source_id,
            "strength_map": self.strength_map_id,
            "face_clicks": self.face_clicks,
            "canvas": self.canvas[2:],
            "mask": self.mask and {"offset": self.mask_offset, **encode_pixels(self.mask)},
        }
        return lambda result: json.dumps(
            values | {"layer_bounds": result.get_bounds(), "checksum": result.compute_checksum()}
        )

    @classmethod
    def from_result(cls, result: Result) -> Record:
        with report_damage(f"The record of {result.name!r:.60}"):
            values = parse_versioned(result.read_record(), FORMAT_VERSION)
            stored_mask, canvas = values["mask"], Bounds.from_size(*map(int, values["canvas"]))
            mask = decode_pixels(stored_mask) if stored_mask else None
            left, top = map(int, stored_mask["offset"]) if mask else (0, 0)
            if mask:
                bounds = Bounds.from_size(mask.width, mask.height, left, top)
                if (mask.channels, mask.depth, bounds.union(canvas)) != (1, "u8", canvas):
                    raise ValueError
            return cls(
                LayerSpec.from_dict(values["spec"]),
                decode_style(values["style"]),
                str(values["source"]),
                values["strength_map"],
                canvas,
                mask,
                (left, top),
                tuple(FaceClick(*map(float, click)) for click in values["face_clicks"]),
                Bounds(*map(int, values["layer_bounds"])),
                values["checksum"],
            )


def embed_style(client: Client, name: str, style: Upload | str) -> EmbeddedStyle:
    upload = Upload(client.download_style(style)) if isinstance(style, str) else style
    if isinstance(upload.content, bytes) and len(upload.content) > MAX_STYLE_FILE_BYTES:
        upload = Upload(client.reduce_style(upload))
    return EmbeddedStyle(name, upload)
