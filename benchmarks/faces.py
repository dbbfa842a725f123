"""The face finder's recall and false positives on the validation set of WIDER FACE.

python -m benchmarks.faces WIDER_val/images wider_face_val_bbx_gt.txt [--tilt 30]
"""

import json
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, NamedTuple

import cv2
import numpy as np
import typer

from scumble.analysis.faces import create_square, find_faces
from scumble.analysis.sample import AnalysisSample
from scumble_client.geometry import Bounds
from scumble_client.options import REFERENCE_SIDE

TUNING_STEP = 8  # the finder's constants were chosen on every eighth image, so those are skipped
MIN_SIDE = REFERENCE_SIDE / 30  # a smaller face counts neither as a miss nor as a false positive
MIN_IOU = 0.3
HEAVY_OCCLUSION = 2  # the dataset's code for a face that is more than 30% hidden


class LabeledFace(NamedTuple):
    square: Bounds
    groups: list[str]  # the recall figures that it counts in


def read_annotations(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each image's name, and its Fx10 rows: x, y, width, height and six attributes."""
    lines = iter(path.read_text().splitlines())
    for name in lines:
        face_count = int(next(lines))
        # An image with no face has one row of zeros.
        yield name, np.array([line.split() for line in islice(lines, max(face_count, 1))], float)[:face_count]


def transform_label(row: np.ndarray, transform: np.ndarray, scale: float, size: Bounds) -> LabeledFace:
    """Return the face of an annotation `row`, after scaling and then the 2x3 rotation `transform`."""
    x, y, width, height = (row[:4] * scale).tolist()
    is_invalid, occlusion, is_atypical_pose = row[7:].tolist()
    side = abs(width * height) ** 0.5
    square = create_square(transform @ (x + width / 2, y + height / 2, 1), max(side, 1))
    if is_invalid or side < MIN_SIDE or square.intersect(size).area < 0.7 * square.area:
        return LabeledFace(square, [])
    if occlusion == HEAVY_OCCLUSION:
        return LabeledFace(square, ["all"])
    return LabeledFace(square, ["all", "visible", *(["visible, atypical pose"] if is_atypical_pose else [])])


def match_faces(detections: list[Bounds], labels: list[LabeledFace]) -> list[LabeledFace]:
    """Return the labels that `detections` match. Each detection matches at most one, and vice versa."""
    matched: list[LabeledFace] = []
    for detection in detections:
        ious = {i: detection.compute_iou(x.square) for i, x in enumerate(labels) if x not in matched}
        if ious and max(ious.values()) >= MIN_IOU:
            matched.append(labels[max(ious, key=ious.__getitem__)])
    return matched


def main(
    image_directory: Path,
    annotation_path: Path,
    tilt: Annotated[
        float, typer.Option(help="Rotate the images by this many degrees, alternating in sign.")
    ] = 0,
    step: Annotated[int, typer.Option(help="Use one image in this many.")] = 1,
) -> None:
    cv2.setNumThreads(1)
    annotations = sorted(read_annotations(annotation_path), key=lambda annotation: annotation[0])
    held_out = [annotation for index, annotation in enumerate(annotations) if index % TUNING_STEP][::step]
    label_counts, match_counts = Counter[str](), Counter[str]()
    false_positive_count, seconds = 0, 0.0
    for index, (name, rows) in enumerate(held_out):
        image = cv2.imread(image_directory / name, cv2.IMREAD_COLOR_RGB)
        assert image is not None, f"Cannot decode {name}."
        rgb = AnalysisSample.at_natural_scale(image).rgb
        size = Bounds.from_size(*rgb.shape[1::-1])
        transform = cv2.getRotationMatrix2D((size.width / 2, size.height / 2), tilt * (-1) ** index, 1)
        sample = AnalysisSample.from_image(cv2.warpAffine(rgb, transform, size[2:], borderValue=(128,) * 3))
        labels = [transform_label(row, transform, size.width / image.shape[1], size) for row in rows]
        start = time.process_time()
        detections = find_faces(sample)
        seconds += time.process_time() - start
        matched = match_faces(detections, labels)
        false_positive_count += len(detections) - len(matched)
        label_counts.update(group for label in labels for group in label.groups)
        match_counts.update(group for label in matched for group in label.groups)
    report = {
        "images": len(held_out),
        "faces": label_counts,
        "recall": {group: round(match_counts[group] / count, 3) for group, count in label_counts.items()},
        "false_positives": false_positive_count,
        "cpu_milliseconds_per_image": round(1000 * seconds / len(held_out), 1),
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    typer.run(main)
