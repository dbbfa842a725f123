"""The JSON forms of pixels and styles, shared by result records, presets and histories."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..client import Upload
from ..errors import InputError
from ..wire import SAMPLE_BYTES, Pixels, parse_layout
from .styles import EmbeddedStyle

COMPRESSION_LEVEL = 1  # higher levels take several times as long, and editors compress their files again


@contextmanager
def report_damage(description: str) -> Iterator[None]:
    """Turn any failure to interpret stored data into an `InputError` that starts with `description`."""
    try:
        yield
    except InputError as error:
        raise InputError("bad_file", f"{description} cannot be read: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, zlib.error):
        raise InputError("bad_file", f"{description} cannot be read: it is damaged.") from None


def parse_versioned(text: str | bytes, version: int) -> dict[str, Any]:
    values = json.loads(text)
    if values["version"] != version:
        message = f"its version is {values['version']!r:.20}, and this scumble reads {version}; upgrade it."
        raise InputError("bad_file", message)
    return values


def encode_pixels(pixels: Pixels) -> dict[str, str]:
    data = zlib.compress(pixels.data, COMPRESSION_LEVEL)
    return {"layout": pixels.layout, "pixels": base64.b64encode(data).decode()}


def decode_pixels(values: Mapping[str, str]) -> Pixels:
    width, height, channels, depth = parse_layout(values["layout"])
    max_bytes = max(width * height * min(channels, 4) * SAMPLE_BYTES[depth], 1)  # 0 would mean no limit
    data = zlib.decompressobj().decompress(base64.b64decode(values["pixels"]), max_bytes)
    return Pixels(width, height, channels, depth, data)


def encode_style(style: EmbeddedStyle) -> dict[str, str]:
    content = style.upload.content
    if isinstance(content, Pixels):
        return {"name": style.name, **encode_pixels(content)}
    return {"name": style.name, "file": base64.b64encode(content).decode()}


def decode_style(values: Mapping[str, str]) -> EmbeddedStyle:
    content = base64.b64decode(values["file"]) if "file" in values else decode_pixels(values)
    return EmbeddedStyle(str(values["name"]), Upload(content))
