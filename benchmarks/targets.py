"""Time each kind of target against SAM's encoding, or draw contact sheets of a target's masks.

python -m benchmarks.targets speed
python -m benchmarks.targets sheet sky PHOTO... --output sky.png
"""

import statistics
import time
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer
from skimage import data

from devtools.benchmarking import print_table_header
from devtools.composites import enlarge_with_grain
from scumble import InputError, Pick, Selector
from scumble.core.arrays import downscale_image, flatten_alpha
from scumble.core.image import Image
from scumble.io.images import read_image, write_image

PHOTO_BY_TARGET = {
    "subject": data.astronaut,
    "sky": data.rocket,
    "person": data.astronaut,
    "face": data.astronaut,
}
TILE_SIDE, COLUMN_COUNT = 400, 5
TINT = np.array([255, 0, 255])

app = typer.Typer()


@app.command("speed")
def report_speed(
    repeats: int = 3,
    cpu_time: Annotated[bool, typer.Option(help="Count CPU time, for a machine that is busy.")] = False,
) -> None:
    """Print median times on new 1 MP images, with the models loaded."""
    selector, read_clock = Selector(device="cpu"), time.process_time if cpu_time else time.perf_counter
    print_table_header(["Target", "SAM's encoding", "Target, after it", "Ratio"])
    for target_index, (target, load_photo) in enumerate(PHOTO_BY_TARGET.items()):
        durations = []
        for index in range(repeats + 1):  # the first run loads the models
            image = enlarge_with_grain(load_photo()[index:, target_index:], 1100, 900)  # misses every cache
            start_time = read_clock()
            scene = selector.prepare(image)
            encoded_time = read_clock()
            scene.select([Pick(target=target)])
            durations.append((encoded_time - start_time, read_clock() - encoded_time))
        encoding, search = map(statistics.median, zip(*durations[1:], strict=True))
        print(f"| {target} | {encoding:.2f} s | {search:.2f} s | {search / encoding:.2f} |", flush=True)


def draw_tile(selector: Selector, path: Path, target: str) -> np.ndarray:
    """Return a TILE_SIDE x TILE_SIDE x 3 uint8 preview of the photo at `path`, with `target` tinted."""
    image, label = read_image(path, "image").srgb, path.stem
    preview = flatten_alpha(downscale_image(image, TILE_SIDE), 128)
    try:
        mask = selector.select(image, [Pick(target=target)]).mask
        opacity = 0.85 / 255 * downscale_image(mask, TILE_SIDE)[..., None]
        preview = (preview + opacity * (TINT - preview)).astype(np.uint8)
    except InputError as error:
        label += f": {error.code}"
    tile = np.pad(preview, [(0, TILE_SIDE - preview.shape[0]), (0, TILE_SIDE - preview.shape[1]), (0, 0)])
    cv2.putText(tile, label, (4, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 0))
    return tile


@app.command("sheet")
def write_sheet(target: str, photos: list[Path], output: Path = Path("targets.png")) -> None:
    """Write a grid of `photos`, with `target` tinted in each."""
    selector = Selector()
    tiles = [draw_tile(selector, path, target) for path in photos]
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % COLUMN_COUNT)
    rows = [np.hstack(tiles[start : start + COLUMN_COUNT]) for start in range(0, len(tiles), COLUMN_COUNT)]
    write_image(output, Image(np.vstack(rows)))


if __name__ == "__main__":
    app()
