"""What the plugins need in order to clip a layer, and to store a style in a document."""

import cv2
import numpy as np
import pytest

from devtools.helpers import add_alpha, compute_difference, create_photo
from scumble.core.arrays import convert_dtype
from scumble.io.styles import find_named_style
from scumble.io.wire import array_to_wire, wire_to_array
from scumble_client import InputError, LayerSpec, Upload

from .helpers import encode_png


@pytest.mark.parametrize(("dtype", "full_scale"), [("uint8", 255), ("uint16", 65535), ("float32", 1)])
def test_clipped_layer_has_the_mask_alone_as_its_alpha(client, dtype, full_scale):
    alpha = np.tile(np.array([0, 64, 128, 255], np.uint8).repeat(16), (48, 1))
    alpha[:, 0] = 255
    pixels = add_alpha(create_photo(64, 48), alpha) * (full_scale / 255)
    image = Upload(array_to_wire(pixels.astype(dtype)))
    mask = Upload(array_to_wire(np.full((48, 64), 128, np.uint8)))
    layer = wire_to_array(client.run(LayerSpec(), image, "ink", mask, clipped=True).layer.pixels)
    assert compute_difference(convert_dtype(layer, "uint8")[..., 3], 128 * (alpha > 0)).max() <= 2


def test_style_file_is_served_by_name_only(client):
    assert client.download_style("ink") == find_named_style("ink").read_bytes()
    with pytest.raises(InputError, match="no style called"):
        client.download_style("example.jpg")


def test_reduced_style_keeps_its_aspect_ratio(client):
    data = client.reduce_style(Upload(encode_png(create_photo(3000, 300))))
    assert cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR).shape == (200, 2000, 3)
