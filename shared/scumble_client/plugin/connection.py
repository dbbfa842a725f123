"""The connection to a server, which starts a local one on demand."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TypeVar

from ..client import Client
from ..discovery import find_server
from ..errors import ScumbleError
from ..launch import start_server

T = TypeVar("T")


class Connection:
    """Connects to `url`, or to a local server if `url` is empty. Every method blocks."""

    def __init__(self, url: str = "", token: str = "") -> None:
        self._remote_client = Client(url.strip(), token.strip()) if url.strip() else None
        self._lock = threading.Lock()
        self.client: Client | None = None
        self.status = "Not connected yet"

    def call(self, function: Callable[[Client], T]) -> T:
        """Return `function(client)`. If the server is gone, reconnect and retry once."""
        client = self._connect(None)
        try:
            return function(client)
        except ScumbleError as error:
            if error.code not in ("unreachable", "not_scumble", "unauthorized"):
                raise
        return function(self._connect(client))

    def check_health(self, search: bool) -> None:
        """Detect that the server has stopped or, with `search`, that one has appeared."""
        client = self.client
        try:
            if client:
                client.health()
            elif search and find_server():
                self._connect(None)
        except ScumbleError:
            if client and self.client is client:
                self.client = None
                self.status = "Not answering" if self._remote_client else "Stopped; it starts when needed"

    def _connect(self, failed_client: Client | None) -> Client:
        with self._lock:
            if self.client and self.client is not failed_client:
                return self.client
            self.client, self.status = None, "Connecting…" if self._remote_client else "Starting…"
            try:
                client = self._remote_client or find_server() or start_server()
                health = client.check_version()
            except ScumbleError:
                self.status = "Not available"
                raise
            self.client = client
            location = f" at {client.url}" if self._remote_client else ""
            self.status = f"Ready on {health['device'].upper()}{location}"
            return client
