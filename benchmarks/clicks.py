"""Time click to select through each interface, and measure its edge accuracy on 24 MP composites.

python -m benchmarks.clicks
"""

import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import typer
from skimage import data

from devtools.benchmarking import (
    COMMAND,
    create_benchmark_photo,
    create_upload,
    measure_median_seconds,
    measure_seconds,
    print_table_header,
    print_timing_row,
    run_benchmark_server,
)
from devtools.composites import SHAPES, composite_photos, draw_alpha
from scumble import Pick, Selector
from scumble.core.image import Image
from scumble.io.images import write_image

PREVIEW_SIDE = 1024
COMPOSITE_SIZE = 6000, 4000


def report_latency(selector: Selector, device: str) -> None:
    print_table_header(
        ["Canvas", "Encode", "Preview, Python", "Preview, HTTP", "Full size, HTTP", "Command line, from cold"]
    )
    with run_benchmark_server(device) as client, tempfile.TemporaryDirectory() as directory:
        client.prepare(create_upload(create_benchmark_photo(0.1)))  # loads the model
        for megapixels in (1, 24):
            image, path = create_benchmark_photo(megapixels), Path(directory, "photo.jpg")
            write_image(path, Image(image))
            upload, scene = create_upload(image), selector.prepare(image)
            points = np.random.default_rng(0).uniform(0.1, 0.9, (12, 2)) * image.shape[1::-1]
            select_functions: list[Callable[[list[Pick]], object]] = [
                partial(scene.select, max_side=PREVIEW_SIDE),
                partial(client.select, upload, max_side=PREVIEW_SIDE),
                partial(client.select, upload),
            ]
            durations = [measure_seconds(partial(client.prepare, upload))]
            durations += [
                measure_median_seconds([partial(select, [Pick([point])]) for point in points])
                for select in select_functions
            ]
            click = "{:.0f},{:.0f}".format(*points[0])
            flags = ["--click", click, "--device", device, "-o", f"{directory}/mask.png"]
            command = [*COMMAND, "select", str(path), *flags]
            durations.append(measure_seconds(partial(subprocess.check_call, command)))
            print_timing_row(f"{megapixels} MP", durations)


def report_edge_accuracy(selector: Selector) -> None:
    print_table_header(["Shape", "Error, enlarged", "Error, refined", "IoU, enlarged", "IoU, refined"])
    photo_pairs = [(data.chelsea(), data.rocket()), (data.immunohistochemistry(), data.coffee())]
    for shape in SHAPES:
        alpha, metrics = draw_alpha(shape, *COMPOSITE_SIZE), []
        left, top, width, height = cv2.boundingRect(alpha)
        pick = Pick(box=(left, top, left + width, top + height))
        for foreground, background in photo_pairs:
            scene = selector.prepare(composite_photos(foreground, background, alpha))
            masks = [
                (cv2.resize(scene.predict_logits(pick), COMPOSITE_SIZE) > 0) * np.uint8(255),
                scene.select([pick]).mask,
            ]
            errors = [cv2.absdiff(mask, alpha).sum() / alpha.sum() for mask in masks]
            ious = [((mask & alpha) > 127).sum() / ((mask | alpha) > 127).sum() for mask in masks]
            metrics.append(errors + ious)
        print(f"| {shape} |", " | ".join(f"{value:.3f}" for value in np.mean(metrics, axis=0)), "|")


def main(device: str = "auto") -> None:
    selector = Selector(device=device)
    report_latency(selector, device)
    print()
    report_edge_accuracy(selector)


if __name__ == "__main__":
    typer.run(main)
