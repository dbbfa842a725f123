"""Measure how time and memory scale with the input, and the cost of batches, hints and ranking. Linux only.

python -m benchmarks.scaling
"""

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import typer

from devtools.benchmarking import (
    COMMAND,
    create_benchmark_photo,
    measure_median_seconds,
    measure_seconds,
    print_table_header,
)
from scumble import Stylizer
from scumble.core.image import Image
from scumble.io.images import write_image


def measure_command(*arguments: object) -> tuple[float, float]:
    """Run `scumble` with `arguments`, and return its duration in seconds and its peak memory in GB."""
    # A child inherits its parent's peak resident size, so a small intermediate process starts the command.
    script = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True)"
    script += "; print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    start_time = time.perf_counter()
    output = subprocess.check_output([COMMAND[0], "-c", script, *COMMAND, *map(str, arguments)], text=True)
    return time.perf_counter() - start_time, int(output.split()[-1]) * 1024 / 1e9


def report_canvas_sizes(directory: Path, device: str) -> None:
    print_table_header(["Command line, JPEG to JPEG", "Seconds", "Peak GB"])
    for megapixels in (2.4, 24, 100):
        input_path, output_path = directory / "large.jpg", directory / f"{megapixels}.jpg"
        write_image(input_path, Image(create_benchmark_photo(megapixels)))
        seconds, gigabytes = measure_command(
            "stylize", input_path, "--style", "impasto", "--device", device, "-o", output_path
        )
        print(f"| {megapixels:g} MP | {seconds:.1f} | {gigabytes:.2f} |", flush=True)


def report_sparse_masks(stylizer: Stylizer) -> None:
    image = create_benchmark_photo(24)
    adjacent_mask, corner_mask = masks = np.zeros((2, *image.shape[:2]), np.uint8)
    adjacent_mask[:400, :800] = corner_mask[:400, :400] = corner_mask[-400:, -400:] = 255
    for scale in ("auto", 1):
        jobs = (partial(stylizer.paint, image, "ink", mask, stroke_scale=scale) for mask in masks)
        adjacent_seconds, corner_seconds = (measure_median_seconds([job] * 2) for job in jobs)
        print(
            f"Two squares on 24 MP, stroke_scale={scale}: "
            f"{adjacent_seconds:.2f} s adjacent, {corner_seconds:.2f} s in opposite corners"
        )


def report_batch_throughput(stylizer: Stylizer, directory: Path, device: str) -> None:
    for megapixels, count in ((1, 12), (12, 8)):
        input_directory = directory / f"input {megapixels}"
        input_directory.mkdir()
        images = [create_benchmark_photo(megapixels, index) for index in range(count)]
        for index, image in enumerate(images):
            write_image(input_directory / f"{index}.jpg", Image(image))
        measure_batch = partial(measure_command, "batch", "--style", "swirls", "--device", device)
        # Subtracting a run of one image removes the startup time.
        single_seconds, _ = measure_batch(input_directory / "0.jpg", "-o", directory / f"single {megapixels}")
        total_seconds, _ = measure_batch(input_directory, "-o", directory / f"output {megapixels}")
        image_seconds = (total_seconds - single_seconds) / (count - 1)
        engine_seconds = np.mean(
            [measure_seconds(partial(stylizer.stylize, image, "swirls")) for image in images][1:]
        )
        print(
            f"Batch of {megapixels} MP JPEGs: {image_seconds:.2f} s each, "
            f"engine {engine_seconds:.2f} s, {engine_seconds / image_seconds:.0%}"
        )


def report_hint_cost(stylizer: Stylizer) -> None:
    durations = [
        [
            measure_seconds(partial(stylizer.paint, create_benchmark_photo(0.81, index), "cubist", hint=hint))
            for hint in (False, False, True)
        ][1:]  # the first call fills the style cache
        for index in range(6)
    ]
    print("A 900 px preview: {:.3f} s, with the hint {:.3f} s".format(*np.median(durations, 0)))


def report_ranking_cost(directory: Path) -> None:
    flags: list[object] = []
    for index in range(50):
        write_image(directory / f"style {index}.jpg", Image(create_benchmark_photo(1, index)))
        flags += ["--style", directory / f"style {index}.jpg"]
    uncached_seconds, _ = measure_command("advise", directory / "style 0.jpg", *flags)
    cached_seconds, _ = measure_command("advise", directory / "style 0.jpg", *flags)
    print(f"Ranking 50 styles from the command line: {uncached_seconds:.1f} s, then {cached_seconds:.1f} s")


def main(device: str = "auto") -> None:
    stylizer = Stylizer(device=device)
    with tempfile.TemporaryDirectory() as directory:
        os.environ["SCUMBLE_HOME"] = directory
        report_canvas_sizes(Path(directory), device)
        report_sparse_masks(stylizer)
        report_batch_throughput(stylizer, Path(directory), device)
        report_hint_cost(stylizer)
        report_ranking_cost(Path(directory))


if __name__ == "__main__":
    typer.run(main)
