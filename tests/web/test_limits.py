"""Input over the size limits is rejected before it is read."""

import http.client
import json
import os
import struct
import subprocess
import sys
import zlib
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from scumble_client import Client, InputError, Pixels, Upload, wire

from .helpers import FILES


def create_truncated_png(width, height):
    """Return a PNG whose header declares this size, but that holds almost no pixels."""

    def encode_chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    chunks = header, b"IDAT" + zlib.compress(bytes(1000)), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(encode_chunk, chunks))


@pytest.mark.parametrize("role", ["image", "style", "mask"])
def test_the_cli_rejects_an_oversized_image_without_loading_it_or_torch(tmp_path, role):
    paths = {name: tmp_path / f"{name}.png" for name in ("image", "style", "mask")}
    for name, path in paths.items():
        path.write_bytes(create_truncated_png(60000, 60000) if name == role else FILES["image"])
    os.truncate(paths[role], 2**30)
    flags = ["--style", paths["style"], "--mask", paths["mask"], "-o", tmp_path / "out.png"]
    script = "import atexit, runpy; atexit.register(lambda: print(open('/proc/self/status').read()))"
    script += "; runpy.run_module('scumble', run_name='__main__')"
    command = [sys.executable, "-c", script, "stylize", paths["image"], *flags]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 2
    assert f"The {role}" in process.stderr
    assert "250 megapixels" in process.stderr
    peak_kibibytes = int(process.stdout.split("VmHWM:")[1].split()[0])
    assert peak_kibibytes < 200 * 1024


@pytest.mark.parametrize(
    ("content_length", "extra_headers", "expected_code"),
    [
        (wire.MAX_REQUEST_BYTES + 1, {}, "too_large"),
        (900_000_000, {wire.LAYOUT_HEADER: "30000,30000,1,u8"}, "too_large"),
        (900_000_000, {"Authorization": "Bearer wrong"}, "unauthorized"),
    ],
)
def test_a_large_request_is_rejected_before_its_body_is_sent(
    client, content_length, extra_headers, expected_code
):
    headers = {"Authorization": f"Bearer {client.token}", "Content-Length": str(content_length)}
    with closing(http.client.HTTPConnection(urlsplit(client.url).netloc, timeout=20)) as connection:
        connection.request("POST", "/v1/uploads", None, headers | extra_headers)
        assert json.load(connection.getresponse())["error"]["code"] == expected_code


def test_the_client_reports_why_a_large_upload_was_rejected(client):
    with pytest.raises(InputError, match="token"):
        Client(client.url, "wrong").stylize(Upload(Pixels(4000, 4000, 4, "u8", bytes(64_000_000))), "ink")
    with pytest.raises(InputError, match="megapixels"):
        client.stylize(Upload(create_truncated_png(60000, 60000)), "ink")
