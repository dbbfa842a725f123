"""The server's lifecycle: listening, registering for discovery, and exiting when idle."""

import json
import math
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pyvips

from scumble.pipeline.stylizer import Stylizer
from scumble.runtime.memory import release_freed_memory, reuse_freed_memory
from scumble_client import wire
from scumble_client.errors import InputError
from scumble_client.paths import get_servers_directory, list_home_directories, write_private

from .access import LOOPBACK_NAMES, Access, load_or_create_token
from .app import create_app
from .jobs import Jobs
from .waitress_adapter import create_waitress_server

MEMORY_RELEASE_DELAY_SECONDS = 1.5  # longer than the pause between a draft and its full-resolution preview
LOOPBACK_BY_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def create_listener(host: str, port: int | None) -> socket.socket:
    """Return a listening socket. If `port` is None, use the default port, or else any free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, wire.DEFAULT_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None:
            return create_listener(host, 0)
        address = f"{host} port {port}" if port else host
        raise InputError(
            "bad_address", f"Cannot listen on {address}: {str(error.strerror).partition(' (')[0]}."
        ) from None


def format_url_host(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def create_access(host: str, token: str | None, extra_hosts: list[str]) -> Access:
    """Return the access rules of a server that listens on `host`. If `token` is None, use the stored one."""
    is_wildcard = host in LOOPBACK_BY_WILDCARD
    names = {format_url_host(host), *extra_hosts}
    if is_wildcard:
        names |= {socket.gethostname(), f"{socket.gethostname()}.local"}
    allowed_hosts = LOOPBACK_NAMES | {name.lower() for name in names}
    return Access(load_or_create_token() if token is None else token, allowed_hosts, is_wildcard)


@contextmanager
def register_server(url: str, token: str) -> Iterator[None]:
    """Write the records that `scumble_client.find_server` reads, and delete them on exit."""
    record_paths = [
        get_servers_directory(directory) / f"{time.time_ns()}.json" for directory in list_home_directories()
    ]
    try:
        for path in record_paths:
            write_private(path, json.dumps({"url": url, "token": token, "pid": os.getpid()}).encode())
        yield
    finally:
        for path in record_paths:
            path.unlink(missing_ok=True)


def monitor_idle_time(jobs: Jobs, timeout_seconds: float) -> None:
    """Release freed memory whenever the server becomes idle, and stop it after `timeout_seconds` idle."""
    while (idle_seconds := jobs.idle_seconds) < timeout_seconds:
        if MEMORY_RELEASE_DELAY_SECONDS <= idle_seconds < 3 * MEMORY_RELEASE_DELAY_SECONDS:
            release_freed_memory()
        time.sleep(MEMORY_RELEASE_DELAY_SECONDS)
    signal.raise_signal(signal.SIGTERM)


def serve(
    load_stylizer: Callable[[], Stylizer],
    host: str,
    port: int | None,
    token: str | None,
    extra_hosts: list[str],
    selection_model: str,
    idle_minutes: float | None,
) -> None:
    """Run the server until it is interrupted, terminated, or idle for `idle_minutes` (None or 0: never)."""
    reuse_freed_memory()
    jobs = Jobs()
    stylizer = jobs.run("loading", lambda _: load_stylizer())  # so that only worker threads call torch
    access = create_access(host, token, extra_hosts)
    listener = create_listener(host, port)
    url = f"http://{format_url_host(LOOPBACK_BY_WILDCARD.get(host, host))}:{listener.getsockname()[1]}"
    pyvips.block_untrusted_set(True)  # formats such as SVG can name files to open
    app = create_app(stylizer, access, selection_model, jobs)
    server = create_waitress_server(app, listener, access, jobs)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    idle_timeout_seconds = 60 * (idle_minutes or math.inf)
    threading.Thread(target=monitor_idle_time, args=(jobs, idle_timeout_seconds), daemon=True).start()
    with register_server(url, access.token):
        print(f"Serving on {url} with the {stylizer.model.name} model on {stylizer.device}.", flush=True)
        server.run()
