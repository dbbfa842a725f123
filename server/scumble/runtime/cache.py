"""A thread-safe LRU cache whose capacity is in bytes."""

import threading
from collections.abc import Hashable
from operator import itemgetter

from cachetools import LRUCache

ENTRY_OVERHEAD = 1024  # bytes; also bounds the number of tiny entries


class ByteCache[Value]:
    def __init__(self, capacity: int) -> None:
        self._entries: LRUCache[Hashable, tuple[Value, int]] = LRUCache(capacity, getsizeof=itemgetter(1))
        self._lock = threading.Lock()

    @property
    def size(self) -> float:
        """The bytes in use, including `ENTRY_OVERHEAD` per entry."""
        return self._entries.currsize

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            entry = self._entries.get(key)
        return entry[0] if entry else None

    def put(self, key: Hashable, value: Value, size: int) -> bool:
        """Store `value`. Return False, and evict nothing, if `size` bytes alone exceed the capacity."""
        try:
            with self._lock:
                self._entries[key] = value, size + ENTRY_OVERHEAD
        except ValueError:
            return False
        return True
