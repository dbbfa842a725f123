"""Inputs and assertions that the HTTP tests share."""

import io

import numpy as np
from hypothesis import strategies as st
from PIL import Image

from devtools.helpers import create_disk_mask, create_photo


def encode_png(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    return buffer.getvalue()


def decode_png(data):
    return np.array(Image.open(io.BytesIO(data)))


def parse_error(response):
    """Return the status and error code of `response`, after checking that its message is a sentence."""
    error = response.json()["error"]
    assert error["message"].endswith(".")
    return response.status_code, error["code"]


CONTENT, STYLE = create_photo(), create_photo(name="coffee")
MASK = create_disk_mask(CONTENT)
FILES = {"image": encode_png(CONTENT), "style": encode_png(STYLE), "mask": encode_png(MASK)}
NUMBER_STRINGS = st.sampled_from(
    ["0", "1", "-1", "3", "4", "1e3", "1e400", "nan", "", " 2", "٣", "9" * 30, "9" * 5000, "0.5"]
)
FIELD_VALUES = NUMBER_STRINGS | st.text(max_size=20) | st.lists(NUMBER_STRINGS, max_size=5).map(",".join)
