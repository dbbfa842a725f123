"""Everything that depends on waitress's internals: early rejection, and bodies that are not copied.

Waitress buffers a whole body before it calls the application, so a large request is checked here first.
"""

import io
import json
import math
import socket
from collections.abc import Callable, Iterable
from http import HTTPStatus
from typing import Any, cast

from flask import Flask, Request
from waitress.buffers import ReadOnlyFileBasedBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import BaseWSGIServer, create_server
from waitress.task import ErrorTask
from waitress.utilities import Error

from scumble_client import wire
from scumble_client.errors import InputError

from .access import Access
from .errors import get_http_status
from .jobs import MAX_ACTIVE_JOBS, Jobs
from .uploads import UPLOADS_PATH

# Early rejection closes the connection while the client is still sending, so smaller bodies are read in full.
EARLY_REJECTION_BYTES = 8 * 2**20


class JsonError(Error):
    """A waitress error with the same status and JSON body as the application's errors."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(json.dumps(wire.build_error_body(code, message)))
        self.code = get_http_status(code)

    def to_response(self, ident: Any = None) -> Any:
        status = f"{self.code} {HTTPStatus(self.code).phrase}"
        return status, [("Content-Type", "application/json")], self.body.encode()


class JsonErrorTask(ErrorTask):
    def execute(self) -> None:
        request: Any = self.request  # the stubs mistype it
        if not isinstance(request.error, JsonError):
            code, message = (
                wire.TOO_LARGE
                if request.error.code == 413
                else ("bad_request", "The request is not valid HTTP.")
            )
            request.error = JsonError(code, message)
        super().execute()


def create_channel_class(access: Access, jobs: Jobs) -> type[HTTPChannel]:
    """Return a channel class that checks the token, queue and layout of a large request from its headers."""

    class Parser(HTTPRequestParser):
        path: str
        is_admitted = False

        def received(self, data: bytes) -> int:
            consumed_bytes = super().received(data)
            is_large = max(self.content_length, self.body_bytes_received) > EARLY_REJECTION_BYTES
            if self.headers_finished and is_large and not (self.completed or self.is_admitted):
                try:
                    access.check_token(self.headers.get("AUTHORIZATION", ""))
                    jobs.check_capacity()
                    if layout := self.headers.get(wire.LAYOUT_HEADER.upper().replace("-", "_")):
                        wire.parse_layout(layout)
                    self.is_admitted = True
                    if self.path.endswith(UPLOADS_PATH):
                        # An upload is cached in memory, so do not spool it to a temporary file.
                        cast(Any, self.body_rcv).buf.overflow = math.inf
                except InputError as error:
                    self.error, self.completed = JsonError(error.code, error.message), True
                    self.expect_continue = False
            return consumed_bytes

    return type("CheckedChannel", (HTTPChannel,), {"parser_class": Parser, "error_task_class": JsonErrorTask})


def create_waitress_server(app: Flask, listener: socket.socket, access: Access, jobs: Jobs) -> BaseWSGIServer:
    server = create_server(
        app,
        sockets=[listener],
        threads=MAX_ACTIVE_JOBS + 8,
        channel_request_lookahead=1,  # keeps reading the socket, in order to detect a disconnect
        max_request_body_size=wire.MAX_REQUEST_BYTES + 1,
        recv_bytes=2**20,
        inbuf_overflow=2**24,
        outbuf_overflow=2**24,
    )
    assert isinstance(server, BaseWSGIServer)
    server.channel_class = create_channel_class(access, jobs)
    return server


class MemoryFile(io.RawIOBase):
    """A read-only file over a buffer. BytesIO would first copy the buffer, which may be 100 MB."""

    def __init__(self, data: bytes) -> None:
        self._view, self._position = memoryview(data), 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, len(self._view))[whence]
        return self._position

    def read(self, size: int = -1) -> Any:
        chunk = self._view[self._position :][: size if size >= 0 else None]
        self._position += len(chunk)
        return chunk


def create_zero_copy_body(data: bytes) -> Iterable[bytes]:
    """Return a response body. Waitress sends a file in place, but would copy bytes to a temporary file."""
    return cast(Iterable[bytes], ReadOnlyFileBasedBuffer(cast(Any, MemoryFile(data))))


def read_body(request: Request) -> bytes:
    """Return the request's body, without a copy if waitress holds it in memory."""
    stream = request.input_stream
    return stream.getvalue() if isinstance(stream, io.BytesIO) else request.get_data()


def get_disconnect_check(request: Request) -> Callable[[], bool]:
    """Return a function that reports whether the client has closed the connection."""
    return request.environ.get("waitress.client_disconnected", lambda: False)
