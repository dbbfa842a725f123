"""Model downloads with the real hub client, mostly from a loopback server that advertises Xet."""

import errno
import os
import select
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest
from huggingface_hub import constants

from devtools.helpers import create_photo
from scumble import InputError, ScumbleError, Selector
from scumble.selection import download
from scumble.selection.download import MODEL_FILE_NAMES, locate_model
from scumble_client.errors import Cancelled
from scumble_client.options import DEFAULT_SELECTION_MODEL

REPOSITORY = "example/model"
WEIGHTS_BYTES = 8 * constants.DOWNLOAD_CHUNK_SIZE
TIMEOUT_SECONDS = 60


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        is_weights = self.path.endswith(".safetensors")
        self.send_response(200 if "/resolve/" in self.path else 404)
        self.send_header("X-Repo-Commit", "c" * 40)
        self.send_header("ETag", f'"{"a" * 64 if is_weights else "b" * 40}"')
        self.send_header("Content-Length", str(WEIGHTS_BYTES if is_weights else 2))
        if is_weights:
            self.send_header("X-Xet-Hash", "d" * 64)
            self.send_header("X-Xet-Refresh-Route", f"{self.server.url}/xet-token")
        self.end_headers()

    def do_GET(self):
        self.server.paths.append(self.path)
        self.do_HEAD()
        if not self.path.endswith(".safetensors"):
            self.wfile.write(b"{}")
            return
        self.server.started.set()
        self.server.resume.wait(TIMEOUT_SECONDS)
        try:
            self.wfile.write(bytes(WEIGHTS_BYTES))
        except ConnectionError:
            self.server.disconnected.set()

    def log_message(self, *_):
        pass


class SocksHandler(socketserver.BaseRequestHandler):
    """A SOCKS5 proxy without authentication that relays every connection to the mock hub."""

    def handle(self):
        client = self.request
        client.recv(256)
        client.sendall(b"\x05\x00")
        self.server.connect_requests.append(client.recv(256))
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(self.server.hub_address) as upstream, suppress(ConnectionError):
            peers = {client: upstream, upstream: client}
            while data := (source := select.select(peers, [], [])[0][0]).recv(2**20):
                peers[source].sendall(data)


@contextmanager
def serve_in_thread(server):
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with serve_in_thread(ThreadingHTTPServer(("127.0.0.1", 0), HubHandler)) as server:
        server.url, server.paths = f"http://127.0.0.1:{server.server_port}", []
        server.started, server.resume, server.disconnected = (threading.Event() for _ in range(3))
        for name, value in {
            "ENDPOINT": server.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_HUB_DISABLE_XET": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        huggingface_hub.close_session()  # a session reads the proxy variables once
        yield server
        server.resume.set()
        huggingface_hub.close_session()


@pytest.fixture
def offline_environment():
    """Point the hub client at a loopback port that refuses connections."""
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        yield {"HF_ENDPOINT": f"http://127.0.0.1:{bound_socket.getsockname()[1]}"}


def locate_model_in_subprocess(**environment):
    """Use a new process, because huggingface_hub reads its environment variables on import."""
    script = f"""
from scumble.selection.download import locate_model
print(locate_model({DEFAULT_SELECTION_MODEL!r}, lambda _: None))
"""
    return subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=os.environ | environment
    )


def test_default_model_downloads_once_with_progress_and_then_loads_offline(tmp_path, offline_environment):
    online = locate_model_in_subprocess(HF_HUB_CACHE=str(tmp_path))
    assert f"Downloading {DEFAULT_SELECTION_MODEL}" in online.stderr
    assert "%" in online.stderr
    assert online.stdout.startswith(str(tmp_path))
    offline = locate_model_in_subprocess(HF_HUB_CACHE=str(tmp_path), **offline_environment)
    assert offline.stdout == online.stdout
    assert offline.stderr == ""


def test_offline_error_gives_working_manual_install_instructions(tmp_path, offline_environment):
    environment = {
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "SCUMBLE_HOME": str(tmp_path),
        **offline_environment,
    }
    message = locate_model_in_subprocess(**environment).stderr.splitlines()[-1]
    directory = tmp_path / "models/sam2.1-hiera-tiny"
    for expected in (*MODEL_FILE_NAMES, f"huggingface.co/{DEFAULT_SELECTION_MODEL}", str(directory)):
        assert expected in message
    directory.mkdir(parents=True)
    for filename in MODEL_FILE_NAMES:
        (directory / filename).symlink_to(locate_model(DEFAULT_SELECTION_MODEL, lambda _: None) / filename)
    assert locate_model_in_subprocess(**environment).stdout.strip() == str(directory)


def test_cancelling_a_stalled_download_stops_it_and_unlocks_the_selector(hub, tmp_path):
    def cancel_once_started(_):
        if hub.started.is_set():
            raise Cancelled

    selector = Selector(REPOSITORY)
    with pytest.raises(Cancelled):
        selector.prepare(create_photo(), progress=cancel_once_started)
    hub.resume.set()
    assert hub.disconnected.wait(TIMEOUT_SECONDS)
    with pytest.raises(InputError, match="not a SAM"):  # the second download completes
        selector.prepare(create_photo())
    assert not any("xet" in path for path in hub.paths)
    assert not constants.HF_HUB_DISABLE_XET
    assert not list(tmp_path.rglob("*.incomplete"))


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_download_uses_a_socks_proxy(hub, monkeypatch, scheme):
    hub.resume.set()
    with serve_in_thread(socketserver.ThreadingTCPServer(("127.0.0.1", 0), SocksHandler)) as proxy:
        proxy.hub_address, proxy.connect_requests = hub.server_address, []
        monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{proxy.server_address[1]}")
        for name in ("no_proxy", "http_proxy"):
            monkeypatch.setenv(name, "")
        directory = locate_model(REPOSITORY, lambda _: None)
    assert (directory / "model.safetensors").stat().st_size == WEIGHTS_BYTES
    assert proxy.connect_requests


def test_download_error_names_the_cause(hub, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(ScumbleError, match=r"could not be downloaded.*Not a directory"):
        locate_model(REPOSITORY, lambda _: None)


def test_unreadable_cache_error_names_the_cause(hub, monkeypatch):
    def deny_access(*_):
        raise PermissionError(errno.EACCES, "Permission denied", "refs/main")

    monkeypatch.setattr(download, "try_to_load_from_cache", deny_access)
    with pytest.raises(ScumbleError, match=r"Cannot load.*Permission denied"):
        locate_model(REPOSITORY, lambda _: None)
