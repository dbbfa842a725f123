"""Caches of the decoded images that the server keeps between requests."""

import hashlib

from scumble.core.image import Image
from scumble.io.images import decode_image, read_image
from scumble.io.styles import find_named_style
from scumble.io.wire import wire_to_array
from scumble.runtime.cache import ENTRY_OVERHEAD, ByteCache
from scumble_client import wire
from scumble_client.errors import InputError
from scumble_client.wire import Pixels

UPLOADS_PATH = "/v1/uploads"
# Enough for the largest image that one request can hold, with its mask and style.
UPLOAD_CACHE_BYTES = wire.MAX_REQUEST_BYTES * 3 // 2 + ENTRY_OVERHEAD
NAMED_STYLE_CACHE_BYTES = 128 * 2**20


def estimate_memory_bytes(image: Image, is_raw: bool = False) -> int:
    """Return the size of `image`, including the sRGB copy that it caches on first use.

    A raw upload needs no such copy, because it is either sRGB or a mask.
    """
    has_srgb_copy = not is_raw and (image.model != "rgb" or not image.is_srgb)
    copy_bytes = 4 * image.pixels[..., 0].nbytes if has_srgb_copy else 0
    return image.pixels.nbytes + copy_bytes + len(image.profile or b"")


class Uploads:
    """An LRU cache of uploaded images. The id of each is a hash of its content."""

    def __init__(self, capacity: int = UPLOAD_CACHE_BYTES) -> None:
        self._cache: ByteCache[Image] = ByteCache(capacity)

    def get_image(self, upload_id: str) -> Image | None:
        return self._cache.get(upload_id)

    def add_image(self, data: bytes, layout: str | None) -> str:
        """Store `data` and return its id. It is raw pixels if `layout` is given, or else an image file."""
        digest = hashlib.sha256(f"{layout}\n".encode())
        digest.update(data)
        upload_id = digest.hexdigest()
        if self._cache.get(upload_id) is None:
            image = (
                decode_image(data, "upload")
                if layout is None
                else Image(wire_to_array(Pixels.parse(layout, data)))
            )
            if not self._cache.put(upload_id, image, estimate_memory_bytes(image, is_raw=layout is not None)):
                raise InputError(*wire.TOO_LARGE)
        return upload_id


class NamedStyles:
    """An LRU cache of decoded named styles. Decoding would otherwise be a large part of every preview."""

    def __init__(self) -> None:
        self._cache: ByteCache[Image] = ByteCache(NAMED_STYLE_CACHE_BYTES)

    def load_style(self, name: str) -> Image:
        path = find_named_style(name)
        key = path, path.stat().st_mtime_ns, path.stat().st_size
        image = self._cache.get(key) or read_image(path, "style")
        self._cache.put(key, image, estimate_memory_bytes(image))
        return image
