"""The conversion of the face detector's weights to ONNX."""

import numpy as np
import onnx

from scumble.analysis.face_network import NETWORK_PATH
from training.convert_faces import build_detector


def test_converter_builds_the_graph_of_the_shipped_network():
    built = build_detector(lambda symbol, length: np.zeros(length, np.float32)).graph
    shipped = onnx.load(NETWORK_PATH).graph
    assert built.node == shipped.node
    assert [tensor.dims for tensor in built.initializer] == [tensor.dims for tensor in shipped.initializer]
