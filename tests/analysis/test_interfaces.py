"""The command line, HTTP and the client return the same hint and ratings as the Python API."""

import json
from pathlib import Path

import pytest
import requests
from PIL import Image

from devtools.benchmarking import create_upload
from devtools.helpers import create_disk_mask, create_photo
from scumble import advise
from scumble_client import Options

from .images import EMPTY_STYLE

PHOTO = create_photo(300, 300)
MASK = create_disk_mask(PHOTO)
ARGUMENTS = ["photo.png", "--mask", "mask.png", "--style", "empty.png"]


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, pixels in {"photo": PHOTO, "mask": MASK, "empty": EMPTY_STYLE}.items():
        Image.fromarray(pixels).save(f"{name}.png")


def test_every_interface_returns_the_same_hint(stylizer, client, scumble):
    expected = stylizer.paint(PHOTO, EMPTY_STYLE, MASK, hint=True).hint
    command = ["stylize", *ARGUMENTS, "-o", "out.png", "--hint"]
    assert json.loads(scumble(*command, "--json")[1])["hint"] == expected
    assert "nearly empty" in scumble(*command)[1]
    uploads = map(create_upload, (PHOTO, EMPTY_STYLE, MASK))
    assert client.stylize_with_hint(*uploads, Options())[1] == expected


def test_every_interface_returns_the_same_ratings(client, scumble):
    expected = {"styles": advise(PHOTO, ["empty.png", "ink"], MASK)}
    assert json.loads(scumble("advise", *ARGUMENTS, "--style", "ink", "--json")[1]) == expected
    filenames = {"image": "photo.png", "mask": "mask.png", "style": "empty.png"}
    files = {field: (filename, Path(filename).read_bytes()) for field, filename in filenames.items()}
    headers = {"Authorization": f"Bearer {client.token}"}
    response = requests.post(f"{client.url}/v1/advise", {"style": "ink"}, files=files, headers=headers)
    assert response.json() == expected
    assert client.advise(create_upload(PHOTO), mask=create_upload(MASK)) == advise(PHOTO, mask=MASK)
