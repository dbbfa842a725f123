"""Receiving and caching uploads."""

import numpy as np
import pytest
import requests

from devtools.helpers import add_alpha, create_photo
from scumble.web.uploads import Uploads
from scumble_client import Options, Upload, wire


def test_the_oldest_uploads_are_evicted_at_the_capacity():
    uploads = Uploads(250_000)
    upload_ids = [uploads.add_image(bytes([value]) * 90_000, "300,300,1,u8") for value in range(4)]
    is_cached = [uploads.get_image(upload_id) is not None for upload_id in upload_ids]
    assert is_cached == [False, False, True, True]


@pytest.mark.parametrize(("prefix", "is_chunked"), [("/v1", False), ("/v1", True), ("//v1", False)])
def test_a_large_upload_is_received_intact(client, prefix, is_chunked):
    image = create_photo(3000, 2000)
    headers = {"Authorization": f"Bearer {client.token}", wire.LAYOUT_HEADER: "3000,2000,3,u8"}
    body = map(bytes, image) if is_chunked else image.tobytes()
    upload_id = requests.post(f"{client.url}{prefix}/uploads", body, headers=headers, timeout=60).json()["id"]
    layer = client.stylize(Upload(b"", upload_id), "ink", options=Options(strength=0, stroke_scale=16))
    assert layer.pixels.data == add_alpha(image, np.uint8(255)).tobytes()
