"""Finding running servers, and deleting the stale records of those that were killed."""

import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from scumble.installer import launcher
from scumble_client import Client, ScumbleError, discovery, find_server
from scumble_client.paths import get_servers_directory, write_private


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("SCUMBLE_HOME", str(tmp_path))


@pytest.fixture
def bound_socket():
    """A loopback socket that refuses connections until `listen` is called."""
    with socket.socket() as loopback_socket:
        loopback_socket.bind(("127.0.0.1", 0))
        yield loopback_socket


def get_url(bound_socket):
    return f"http://127.0.0.1:{bound_socket.getsockname()[1]}"


def write_record(name, url, token="secret", process_id=0):
    path = get_servers_directory() / f"{name}.json"
    write_private(path, json.dumps({"url": url, "token": token, "pid": process_id}).encode())
    return path


def test_the_record_of_a_killed_server_is_deleted(bound_socket):
    record = write_record(1, get_url(bound_socket))
    assert find_server() is None
    assert not record.exists()


@pytest.mark.parametrize(("error", "is_kept"), [(TimeoutError, False), (PermissionError, True)])
def test_a_connection_timeout_deletes_the_record_but_a_local_error_does_not(
    bound_socket, monkeypatch, error, is_kept
):
    def raise_error(*_):
        raise error

    record = write_record(1, get_url(bound_socket))
    monkeypatch.setattr(socket, "create_connection", raise_error)
    assert find_server() is None
    assert record.exists() == is_kept


def test_the_record_of_a_server_that_is_too_busy_to_respond_is_kept(bound_socket):
    bound_socket.listen()
    record = write_record(1, get_url(bound_socket))
    assert find_server() is None
    assert record.exists()


def test_another_program_on_a_stale_records_port_receives_no_token():
    received_requests = []

    class OtherProgramHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            received_requests.append(f"{self.path} {self.headers}")
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"status": "ok", "proof": "invalid"}')

    with HTTPServer(("127.0.0.1", 0), OtherProgramHandler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        write_record(1, url)
        (get_servers_directory() / "2.json").write_text("{")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        assert find_server() is None
        server.shutdown()
    assert len(received_requests) == 1
    assert "secret" not in received_requests[0]
    with pytest.raises(ScumbleError, match="scumble serve"):
        Client(url, "secret").health()


def test_an_old_process_id_is_not_reported_for_a_new_server_on_the_same_port(client):
    old_record = write_record(1, client.url, client.token, process_id=111)
    new_record = write_record(2, client.url, client.token, process_id=222)
    assert list(discovery.list_running_servers()) == [(client, 222)]
    assert new_record.exists()
    assert not old_record.exists()


def test_stopping_a_server_deletes_its_record_even_if_it_runs_no_cleanup(bound_socket):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        record = write_record(1, get_url(bound_socket), process_id=process.pid)
        other_record = write_record(2, get_url(bound_socket), process_id=process.pid + 1)
        launcher.stop_server(process.pid)
        assert process.wait(60) != 0
    assert other_record.exists()
    assert not record.exists()
