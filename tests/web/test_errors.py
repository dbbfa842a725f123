"""Error responses to invalid requests, and to arbitrary ones."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools.helpers import create_disk_mask, create_photo
from scumble.ops.masks import adjust_mask
from scumble_client import Edge, InputError, Options, wire

from .helpers import FIELD_VALUES, FILES, encode_png, parse_error

OPTIONS = Options.get_options() | Edge.get_options()
FIELD_NAMES = [*OPTIONS, "within", "output", "format", "hint", "job", "style", "style_id", "mask_id", "other"]
FIELD_NAMES += ["draft", "strength_map_id"]


@pytest.mark.parametrize(
    ("files", "fields", "expected"),
    [
        ({"image": b"nonsense"}, {}, (400, "bad_image")),
        ({"image": FILES["image"][:2000]}, {}, (400, "bad_image")),
        ({"mask": b""}, {}, (400, "bad_image")),
        ({"style": None}, {}, (400, "bad_request")),
        ({"maks": FILES["mask"]}, {}, (400, "bad_request")),
        ({"mask": encode_png(np.zeros((150, 200), np.uint8))}, {}, (400, "empty_mask")),
        ({"mask": encode_png(np.ones((15, 20), bool))}, {}, (400, "bad_mask")),
        ({"mask": None}, {"mask_id": "evicted"}, (404, "unknown_upload")),
        ({}, {"strength": "-1"}, (400, "bad_option")),
        ({}, {"output": "both"}, (400, "bad_option")),
        ({}, {"job": "a b"}, (400, "bad_request")),
    ],
)
def test_invalid_input_gets_a_status_and_an_error_code(send_request, files, fields, expected):
    assert parse_error(send_request("POST", "stylize", files=FILES | files, data=fields)) == expected


def test_routing_and_upload_errors_are_json(send_request):
    assert parse_error(send_request("GET", "nothing")) == (404, "not_found")
    assert parse_error(send_request("GET", "stylize")) == (405, "method_not_allowed")
    response = send_request("POST", "uploads", {"Scumble-Layout": "2,2,3,u8"}, data=b"short")
    assert parse_error(response) == (400, "bad_pixels")
    assert parse_error(send_request("POST", "uploads", {"Content-Length": str(2**40)})) == (413, "too_large")


def get_outcome(response):
    """Return "ok" or the error code. Fail on a server error, or on an error without a message."""
    if response.ok:
        return "ok"
    status, code = parse_error(response)
    assert status < 500
    return code


def predict_stylize_outcome(option_fields, mask):
    try:
        values = {name: OPTIONS[name].parse(name, text) for name, text in option_fields.items()}
    except InputError:
        return "bad_option"
    edge = Edge(values.get("grow", 0), values.get("feather", 0))
    return "ok" if adjust_mask(mask, edge).any() else "empty_mask"


@pytest.mark.parametrize(
    ("route", "default_fields"),
    [("stylize", {"style": "ink", "style_size": 32}), ("advise", {"style": "ink"})],
)
def test_arbitrary_fields_succeed_or_get_a_client_error(send_request, route, default_fields):
    image, outcomes = create_photo(24, 16), Counter()
    files = {"image": encode_png(image), "mask": encode_png(create_disk_mask(image))}

    @settings(max_examples=200)
    @given(st.dictionaries(st.sampled_from(FIELD_NAMES), FIELD_VALUES, min_size=1, max_size=2))
    def check_fields(fields):
        outcome = get_outcome(send_request("POST", route, files=files, data=default_fields | fields))
        outcomes[outcome] += 1
        if route == "stylize" and fields.keys() <= OPTIONS.keys():
            assert outcome == predict_stylize_outcome(fields, create_disk_mask(image))

    assert send_request("POST", route, files=files, data=default_fields).ok
    check_fields()
    assert outcomes["ok"] > 0
    assert outcomes["bad_option"] > 0


@settings(max_examples=120)
@given(
    st.lists(
        st.tuples(st.integers(1, 3), st.sampled_from([1, 3, 4]), st.sampled_from(["u8", "u16", "f32"])),
        min_size=3,
        max_size=3,
    ),
    st.data(),
)
def test_arbitrary_raw_pixels_succeed_unless_the_mask_or_alpha_is_unusable(send_request, layouts, data):
    fields, is_known_valid = {"style_size": 32}, True
    for role, (width, channels, depth) in zip(("image", "style", "mask"), layouts, strict=True):
        width = layouts[0][0] if role == "mask" else width
        size = 2 * width * channels * wire.SAMPLE_BYTES[depth]
        full_scale_body = b"\xff" * size if depth != "f32" else np.ones(size // 4, "<f4").tobytes()
        body = data.draw(
            st.binary(min_size=size, max_size=size) | st.sampled_from([b"\xff" * size, full_scale_body])
        )
        if role == "mask" or channels == 4:
            is_known_valid &= body == full_scale_body
        headers = {wire.LAYOUT_HEADER: f"{width},2,{channels},{depth}"}
        fields[f"{role}_id"] = send_request("POST", "uploads", headers, data=body).json()["id"]
    fields |= data.draw(
        st.sampled_from([{}, {"hint": "true", "format": "raw"}, {"feather": 2, "method": "mask-then-style"}])
    )
    outcome = get_outcome(send_request("POST", "stylize", data=fields))
    # Random bytes can give full transparency, an empty mask, or a float mask outside [0, 1].
    assert outcome in ({"ok"} if is_known_valid else {"ok", "bad_image", "empty_mask", "bad_mask"})
