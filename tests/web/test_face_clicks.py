"""The field `face_click` and the header `Scumble-Faces`."""

import json

import pytest

from scumble.io.wire import array_to_wire
from scumble_client import LayerSpec, Options, Upload

from .helpers import CONTENT, FILES, parse_error

OPTIONS = {"style_size": 64}


def test_the_client_returns_the_faces_of_the_python_api(client, stylizer):
    image, spec, clicks = (
        Upload(array_to_wire(CONTENT)),
        LayerSpec(options=Options(**OPTIONS)),
        [(160.5, 120)],
    )
    faces = client.run(spec, image, "ink", draft=True, face_clicks=clicks).faces
    assert faces == stylizer.paint(CONTENT, "ink", face_clicks=clicks, **OPTIONS).faces
    detected, added = faces
    clicks.append((detected.left, detected.top))
    assert client.run(spec, image, "ink", draft=True, face_clicks=clicks).faces == (added,)


def test_the_header_is_an_empty_list_without_protection(send_request):
    fields = OPTIONS | {"protect_faces": "false", "draft": "true", "face_click": ["100,75"] * 64}
    response = send_request("POST", "stylize", data=fields, files=FILES)
    assert json.loads(response.headers["Scumble-Faces"]) == []


@pytest.mark.parametrize("clicks", [["1"], ["a,b"], ["inf,1"], [""], ["1,1"] * 65])
def test_invalid_clicks_are_rejected(send_request, clicks):
    response = send_request("POST", "stylize", data={"face_click": clicks}, files=FILES)
    assert parse_error(response) == (400, "bad_pick")
