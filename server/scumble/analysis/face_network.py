"""One pass of YuNet, the face detection network. OpenCV runs it, so that this package needs no torch."""

import threading
from functools import cache

import cv2
import numpy as np

from scumble.io.styles import DATA_DIRECTORY

# Written by training/convert_faces.py. Its input is 1x3xHxW RGB in [0, 255], with sides that are multiples of
# the largest stride. For each cell of each stride, it outputs two log odds of a face, the x and y offsets
# from the cell's corner to the face's center in cells, and the logarithms of its width and height in cells.
NETWORK_PATH = DATA_DIRECTORY / "faces.onnx"
STRIDES = (8, 16, 32)
MIN_SCORE = 0.05
PADDING_COLOR = (128, 128, 128)

DETECTION_DTYPE = np.dtype([("center", "f4", 2), ("side", "f4"), ("score", "f4")])  # `center` is (x, y)

network_lock = threading.Lock()  # a cv2.dnn.Net is not thread-safe, and loading one costs half a pass


@cache
def load_network() -> cv2.dnn.Net:
    return cv2.dnn.readNetFromONNX(np.fromfile(NETWORK_PATH, np.uint8))


def decode_cells(cells: np.ndarray, stride: int) -> np.ndarray:
    """Return the detections whose score is above `MIN_SCORE` in one 6xHxW output."""
    scores = np.sqrt(((1 + np.tanh(cells[:2] / 2)) / 2).prod(0))  # the sigmoids' geometric mean
    rows, columns = np.nonzero(scores > MIN_SCORE)
    offset_x, offset_y, log_width, log_height = cells[2:, rows, columns]
    detections = np.empty(len(rows), DETECTION_DTYPE)
    detections["center"] = np.column_stack([columns + offset_x, rows + offset_y]) * stride
    detections["side"] = np.exp((log_width + log_height) / 2) * stride
    detections["score"] = scores[rows, columns]
    return detections


def run_network(rgb: np.ndarray) -> np.ndarray:
    """Return the overlapping squares that may be faces in `rgb` (HxWx3 uint8), as `DETECTION_DTYPE`.

    Each square has the area of the network's box, and a score in (`MIN_SCORE`, 1].
    """
    bottom, right = (-length % STRIDES[-1] for length in rgb.shape[:2])
    padded = cv2.copyMakeBorder(rgb, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=PADDING_COLOR)
    blob = cv2.dnn.blobFromImage(padded)
    with network_lock:
        network = load_network()
        network.setInput(blob)
        outputs = network.forward([f"stride{stride}" for stride in STRIDES])
        return np.concatenate(
            [decode_cells(x[0], stride) for x, stride in zip(outputs, STRIDES, strict=True)]
        )
