"""`scumble serve` as a user starts it, and the examples in docs/http.md."""

import os
import re
import socket
import subprocess
import sys
from contextlib import suppress
from urllib.parse import urlsplit

import numpy as np
import pytest

from devtools.helpers import ROOT, add_alpha, compute_difference, run_cli
from scumble_client import find_server, wire

from .helpers import CONTENT, FILES, MASK, STYLE, decode_png


def test_clients_find_a_server_whose_default_port_is_in_use(start_server, tmp_path, monkeypatch):
    monkeypatch.setenv("SCUMBLE_HOME", str(tmp_path))
    with socket.socket() as blocking_socket:
        with suppress(OSError):  # another process already holds the port
            blocking_socket.bind(("127.0.0.1", wire.DEFAULT_PORT))
            blocking_socket.listen()
        with start_server(SCUMBLE_TOKEN="custom"):
            client = find_server()
            address = urlsplit(client.url)
            assert address.hostname == "127.0.0.1"
            assert address.port != wire.DEFAULT_PORT
            assert client.token == "custom"
            assert client.styles()
            process = run_cli("serve", "--port", address.port)
            assert process.returncode == 2
            assert process.stderr.startswith("Cannot listen")
    assert find_server() is None


@pytest.mark.parametrize(
    ("language", "index", "content", "arguments"),
    [
        ("sh", 0, CONTENT, {"style": STYLE, "mask": MASK, "strength": 0.8}),
        ("python", 0, CONTENT, {"style": "impasto", "mask": MASK, "colors": "style"}),
        ("python", 1, add_alpha(CONTENT, 255), {"style": "mosaic", "strength": 0.8}),
    ],
    ids=["curl", "requests", "scumble_client"],
)
def test_documented_examples_match_the_python_api(
    client, stylizer, tmp_path, language, index, content, arguments
):
    page = (ROOT / "docs/http.md").read_text("utf-8")
    code = re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)[index]
    code = code.replace(f"http://127.0.0.1:{wire.DEFAULT_PORT}", client.url)
    for file_name, role in {"photo.jpg": "image", "painting.jpg": "style", "mask.png": "mask"}.items():
        (tmp_path / file_name).write_bytes(FILES[role])
    interpreter = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
    environment = os.environ | {"SCUMBLE_TOKEN": client.token}
    subprocess.run([*interpreter, code], cwd=tmp_path, env=environment, check=True)
    actual = decode_png((tmp_path / "painted.png").read_bytes())
    assert np.array_equal(actual, stylizer.stylize(content, **arguments).image)
    assert compute_difference(actual, content)[MASK > 0].mean() > 5
