"""Finding this user's running servers, on any port."""

from __future__ import annotations

import json
import secrets
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from . import wire
from .client import Client
from .errors import ScumbleError
from .paths import get_servers_directory

TIMEOUT_SECONDS = 2


def is_authentic(client: Client) -> bool:
    """Return whether the server proves that it has the token.

    After a crash another program may hold the port, and it must receive neither the token nor an image.
    """
    challenge = secrets.token_hex(16)
    expected = wire.compute_proof(client.token, challenge, urlsplit(client.url).port or 0)
    return client.health(challenge, timeout=TIMEOUT_SECONDS)["proof"] == expected


def is_listening(url: str) -> bool:
    """Return False only if the server exited: the kernel accepts connections for a busy or suspended one."""
    address = urlsplit(url)
    try:
        socket.create_connection((address.hostname, address.port or 0), TIMEOUT_SECONDS).close()
    except (ConnectionRefusedError, TimeoutError):  # Windows takes 2 s to refuse
        return False
    return True


def read_records() -> Iterator[tuple[Path, Client, int]]:
    """Yield the path, client and process id of each readable server record, newest first."""
    for path in sorted(get_servers_directory().glob("*.json"), reverse=True):
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads(path.read_bytes())
            yield path, Client(str(record["url"]), record["token"]), record["pid"]


def list_running_servers() -> Iterator[tuple[Client, int]]:
    """Yield a client and the process id of each server that responds, newest first.

    The records of killed servers are deleted, because each would delay every search on Windows.
    """
    seen_urls = set()
    for path, client, process_id in read_records():
        with suppress(OSError, ValueError, KeyError, TypeError, ScumbleError):
            # A newer server on the same port would pass the challenge for the older one's process id.
            is_superseded = client.url in seen_urls
            seen_urls.add(client.url)
            if is_superseded or not is_listening(client.url):
                path.unlink()
            elif is_authentic(client):
                yield client, process_id


def find_server() -> Client | None:
    """Return a client for the newest server that responds, or None."""
    return next((client for client, _ in list_running_servers()), None)
