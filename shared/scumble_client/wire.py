"""The wire format of the HTTP API: limits, headers, raw pixels and error bodies."""

from __future__ import annotations

import hmac
from collections.abc import Mapping
from dataclasses import dataclass

from .errors import InputError

DEFAULT_PORT = 8723
MAX_REQUEST_BYTES, MAX_PIXELS = 2**30, 250_000_000
SAMPLE_BYTES = {"u8": 1, "u16": 2, "f32": 4}
LAYOUT_HEADER, OFFSET_HEADER, NOTES_HEADER = "Scumble-Layout", "Scumble-Offset", "Scumble-Notes"
CHOICES_HEADER, HINT_HEADER, STYLE_SIZE_HEADER = "Scumble-Choices", "Scumble-Hint", "Scumble-Style-Size"
FACES_HEADER, MAX_FACE_CLICKS = "Scumble-Faces", 64
TOO_LARGE = (
    "too_large",
    f"The request is over {MAX_REQUEST_BYTES // 2**20} MiB; send a smaller part of the picture.",
)


@dataclass(frozen=True)
class Pixels:
    """A mask, RGB or straight-alpha RGBA buffer: row-major from the top, unpadded and little-endian."""

    width: int
    height: int
    channels: int
    depth: str
    data: bytes

    def __post_init__(self) -> None:
        if (
            min(self.width, self.height) < 1
            or self.channels not in (1, 3, 4)
            or self.depth not in SAMPLE_BYTES
        ):
            requirements = "a size of 1 x 1 or more, 1, 3 or 4 channels, and depth u8, u16 or f32"
            raise InputError("bad_pixels", f"The layout must have {requirements}, not {self.layout!r:.40}.")
        expected_bytes = self.width * self.height * self.channels * SAMPLE_BYTES[self.depth]
        if len(self.data) != expected_bytes:
            message = f"The layout {self.layout} needs {expected_bytes} bytes, but data has {len(self.data)}."
            raise InputError("bad_pixels", message)

    def __repr__(self) -> str:
        return f"Pixels({self.layout})"

    @property
    def layout(self) -> str:
        return f"{self.width},{self.height},{self.channels},{self.depth}"

    @classmethod
    def parse(cls, layout: str, data: bytes) -> Pixels:
        return cls(*parse_layout(layout), data)


def check_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(
            "too_large", f"The {name} is {width} x {height}; the limit is {MAX_PIXELS // 10**6} megapixels."
        )


def parse_layout(layout: str) -> tuple[int, int, int, str]:
    try:
        *numbers, depth = layout[:100].split(",")
        width, height, channels = map(int, numbers)
    except ValueError:
        message = f"{LAYOUT_HEADER} must be WIDTH,HEIGHT,CHANNELS,DEPTH, not {layout!r:.40}."
        raise InputError("bad_pixels", message) from None
    check_size(width, height, "image")
    return width, height, channels, depth


def build_error_body(code: str, message: str) -> Mapping[str, Mapping[str, str]]:
    return {"error": {"code": code, "message": message}}


def compute_proof(token: str, challenge: str, port: int) -> str:
    """Return an HMAC that proves that the server on `port` has `token`, without revealing the token."""
    return hmac.new(token.encode(), f"{port} {challenge}".encode(), "sha256").hexdigest()
