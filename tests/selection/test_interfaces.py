"""The command line, HTTP and the client return the same selections as the Python API."""

import io
import json
import zipfile

import numpy as np
import pytest
import requests
from PIL import Image

from devtools.helpers import compute_difference
from scumble import Pick
from scumble_client import Edge, Upload

from .helpers import COFFEE, CUP, DRINK, SAUCER, SPOON, TABLE, compute_iou


def test_select_and_stylize_commands_use_the_same_mask(cli_environment, scumble, coffee_scene):
    flags = ["--click", "290,240", "--click", "150,280", "--exclude", "540,330", "--subtract", "355,290"]
    flags += ["--invert", "--feather", 3]
    picks = [Pick([CUP, SAUCER], [TABLE]), Pick([SPOON], subtract=True)]
    expected = coffee_scene.select(picks, invert=True, feather=3)
    exit_code, stdout, _ = scumble("select", "coffee.png", *flags, "-o", "mask.png", "--json")
    assert exit_code == 0
    assert np.array_equal(Image.open("mask.png"), expected.mask)
    assert json.loads(stdout)["choices"] == expected.choices

    command = ["stylize", "coffee.png", "--style", "ink", "--stroke-scale", 2]
    assert scumble(*command, "-o", "from_picks.png", *flags)[0] == 0
    assert scumble(*command, "-o", "from_mask.png", "--mask", "mask.png")[0] == 0
    assert np.array_equal(Image.open("from_picks.png"), Image.open("from_mask.png"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--click", "600,10"], "outside the 600 x 400 picture"),
        (["--click", "5,5", "--exclude", "-1,5"], "outside"),
        (["--box", "700,0,800,50"], "700,0,800,50 covers none"),
        (["--click", "5"], "X,Y"),
        (["--click", "nan,5"], "X,Y"),
        (["--exclude", "5,5"], "Click on the object"),
        (["--subtract", "5,5"], "adding the first"),
        (["--click", "5,5", "--choice", "all"], "best, part, object or whole"),
        (["--click", "5,5", "--everything"], "on its own"),
        (["--everything", "-o", "."], "new or empty"),
        (["--target", "skye"], "nearest names are: sky"),
        (["--target", ""], "Unknown target"),
        (["--target", "dog"], "No dog was found"),
        ([], "Give a --target, a --click"),
    ],
)
def test_invalid_flags_print_one_line_and_write_no_file(cli_environment, scumble, tmp_path, flags, message):
    exit_code, _, stderr = scumble("select", "coffee.png", "-o", "mask.png", *flags)
    assert exit_code == 2
    assert stderr.count("\n") == 1
    assert message in stderr
    assert [path.name for path in tmp_path.iterdir()] == ["coffee.png"]


def test_everything_writes_masks_an_overview_and_an_index(cli_environment, scumble, coffee_scene, tmp_path):
    exit_code, stdout, _ = scumble("select", "coffee.png", "--everything", "-o", "objects", "--json")
    assert exit_code == 0
    entries = json.loads(stdout)["objects"]
    masks = [np.array(Image.open(tmp_path / "objects" / entry["file"])) for entry in entries]
    assert [entry["pixels"] for entry in entries] == [(mask > 127).sum() for mask in masks]
    for pick in (Pick([SPOON]), Pick([DRINK], choice="part"), Pick([TABLE], choice="whole")):
        expected = coffee_scene.select([pick]).mask
        assert max(compute_iou(mask, expected) for mask in masks) > 0.75
    assert compute_difference(np.array(Image.open("objects/overview.png")), COFFEE).mean() > 5


def test_http_routes_match_the_python_api(client, coffee_scene):
    buffer = io.BytesIO()
    Image.fromarray(COFFEE).save(buffer, "PNG")
    upload, picks = Upload(buffer.getvalue()), [Pick([CUP, SAUCER]), Pick([SPOON], subtract=True)]
    client.prepare(upload)
    selection = client.select(upload, picks, Edge(grow=2), max_side=300)
    expected = coffee_scene.select(picks, grow=2, max_side=300)
    assert selection.mask.layout == "300,200,1,u8"
    assert selection.mask.data == expected.mask.tobytes()
    assert selection.choices == expected.choices

    def post_form(route, **fields):
        headers = {"Authorization": f"Bearer {client.token}"}
        return requests.post(
            f"{client.url}/v1/{route}", fields, files={"image": upload.content}, headers=headers
        )

    response = post_form("select", click=["290,240", "150,280"], subtract="355,290")
    assert np.array_equal(Image.open(io.BytesIO(response.content)), coffee_scene.select(picks).mask)
    for fields, error_code in [
        ({"click": "900,5"}, "outside_picture"),
        ({"target": "skye"}, "bad_pick"),
        ({"target": "face"}, "not_found"),
        ({"picks": "[3]"}, "bad_pick"),
        ({"click": "5,5", "sam_model": "x"}, "bad_option"),
    ]:
        assert post_form("select", **fields).json()["error"]["code"] == error_code
    filenames = zipfile.ZipFile(io.BytesIO(post_form("select/everything").content)).namelist()
    assert {"1.png", "3.png", "overview.png", "objects.json"} <= set(filenames)
