"""The output files of automatic selection: a mask for each object, an overview image and a JSON index."""

import json
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from scumble.core.arrays import downscale_image, flatten_alpha
from scumble.core.image import Image
from scumble.core.progress import Progress, scale_progress
from scumble.io.images import encode_image

from .scene import Scene

MAX_OVERVIEW_SIDE = 1024
ENCODING_END, SEARCH_END = 0.2, 0.85  # the progress fraction at the end of each phase


def draw_label(image: np.ndarray, text: str, x: int, y: int, border_color: list[int]) -> None:
    """Draw `text` in a black box that is centered on (x, y), in place."""
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)
    top_left, bottom_right = (x - width // 2 - 3, y - 9), (x + width // 2 + 3, y + 9)
    cv2.rectangle(image, top_left, bottom_right, (0, 0, 0), -1)
    cv2.rectangle(image, top_left, bottom_right, border_color, 1)
    origin = x - width // 2, y + height // 2 - 1
    cv2.putText(image, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)


def draw_overview(image: np.ndarray, masks: list[np.ndarray]) -> np.ndarray:
    """Return a copy of `image` (HxWx3 uint8) with each mask (HxW uint8) tinted, outlined and numbered from 1.

    Later masks are drawn over earlier ones.
    """
    hsv_colors = np.array([[(index * 47 % 180, 230, 255) for index in range(len(masks))]], np.uint8)
    colors = cv2.cvtColor(hsv_colors, cv2.COLOR_HSV2RGB)[0]
    top_index = np.full(image.shape[:2], -1)
    for index, mask in enumerate(masks):
        top_index[mask >= 128] = index
    tinted = cv2.addWeighted(image, 0.7, colors[top_index], 0.3, 0)
    overview = np.where(top_index[..., None] < 0, image, tinted)
    for mask, color in zip(masks, colors.tolist(), strict=True):
        contours, _ = cv2.findContours((mask >= 128).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        cv2.drawContours(overview, contours, -1, color, 1)

    has_room = np.zeros(image.shape[:2], bool)  # where a label overlaps neither the border nor another label
    has_room[10:-10, 14:-14] = True
    for index in reversed(range(len(masks))):  # the smallest objects have the fewest possible positions
        binary_mask = (masks[index] >= 128).view(np.uint8)
        edge_distance = cv2.distanceTransform(np.pad(binary_mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
        priority = edge_distance + binary_mask * (1e4 * has_room + 1e3 * (top_index == index))
        y, x = map(int, np.unravel_index(priority.argmax(), priority.shape))
        has_room[max(y - 18, 0) : y + 18, max(x - 26, 0) : x + 26] = False
        draw_label(overview, str(index + 1), x, y, colors[index].tolist())
    return overview


def export_objects(
    prepare_scene: Callable[[Progress], Scene], progress: Progress
) -> Iterator[tuple[str, bytes]]:
    """Yield (file name, content) for each mask, then for overview.png and objects.json."""
    scene = prepare_scene(scale_progress(progress, 0, ENCODING_END))
    objects = scene.everything(scale_progress(progress, ENCODING_END, SEARCH_END))
    entries = []
    for number, scene_object in enumerate(objects, 1):
        scale_progress(progress, SEARCH_END, 1)(number / len(objects))
        mask, filename = scene_object.mask(), f"{number}.png"
        left, top, width, height = cv2.boundingRect(mask)
        entries.append(
            {
                "number": number,
                "file": filename,
                "score": round(scene_object.score, 3),
                "bounds": [left, top, left + width, top + height],
                "pixels": int(np.count_nonzero(mask >= 128)),
            }
        )
        yield filename, encode_image(Image(mask), ".png")
    preview = flatten_alpha(downscale_image(scene.encoding.preview, MAX_OVERVIEW_SIDE), 255)
    overview = draw_overview(preview, [scene_object.mask(MAX_OVERVIEW_SIDE) for scene_object in objects])
    yield "overview.png", encode_image(Image(overview), ".png")
    yield "objects.json", json.dumps({"objects": entries}, indent=1).encode()
