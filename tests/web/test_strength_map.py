"""The fields `strength_map`, `seed`, `draft` and numeric `colors`."""

import numpy as np
import pytest
import requests

from devtools.helpers import create_ramp
from scumble.io.wire import array_to_wire, wire_to_array
from scumble_client import Options, Upload

from .helpers import CONTENT, FILES, MASK, STYLE, decode_png, encode_png, parse_error

RAMP = create_ramp(CONTENT)
OPTIONS = {"style_size": 64, "colors": 0.4, "seed": 2**31 - 1}


def post_stylize(client, fields, **files):
    headers = {"Authorization": f"Bearer {client.token}"}
    return requests.post(f"{client.url}/v1/stylize", fields, headers=headers, files=FILES | files)


@pytest.mark.parametrize("draft", [False, True])
def test_a_multipart_request_matches_the_python_api(client, stylizer, draft):
    response = post_stylize(client, OPTIONS | {"draft": draft}, strength_map=encode_png(RAMP))
    expected = stylizer.stylize(CONTENT, STYLE, MASK, strength_map=RAMP, draft=draft, **OPTIONS)
    assert np.array_equal(decode_png(response.content), expected.image)


@pytest.mark.parametrize("draft", [False, True])
def test_the_client_matches_the_python_api(client, stylizer, draft):
    image, mask, strength_map = (Upload(array_to_wire(x)) for x in (CONTENT, MASK, RAMP))
    layer = client.stylize(image, "ink", mask, Options(**OPTIONS), strength_map=strength_map, draft=draft)
    expected = stylizer.paint(CONTENT, "ink", MASK, strength_map=RAMP, draft=draft, **OPTIONS)
    assert np.array_equal(wire_to_array(layer.pixels), expected.layer)
    sharp, _ = client.stylize_with_hint(image, "ink", mask, Options(**OPTIONS), strength_map=strength_map)
    assert layer.offset == sharp.offset
    assert np.array_equal(wire_to_array(sharp.pixels)[..., 3], expected.layer[..., 3])


@pytest.mark.parametrize(
    ("fields", "files", "code", "message"),
    [
        ({}, {"strength_map": encode_png(RAMP[:15, :20])}, "bad_mask", "20 x 15 but the image is 200 x 150"),
        ({}, {"strength_map": b"text"}, "bad_image", "strength_map"),
        ({"strength_map": "map.png"}, {}, "bad_request", "must be sent as a file"),
        ({"draft": "maybe"}, {}, "bad_option", "draft must be true or false"),
        ({"seed": 2**31}, {}, "bad_option", "from 0 to 2147483647"),
    ],
)
def test_invalid_fields_are_rejected(client, fields, files, code, message):
    response = post_stylize(client, fields, **files)
    assert parse_error(response) == (400, code)
    assert message in response.json()["error"]["message"]
