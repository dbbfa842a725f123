"""Time stylizing through each interface, against the published r41 network in the same run.

python -m benchmarks.speed
"""

import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import requests
import typer

from devtools.baseline import generate_linear_model, run_baseline
from devtools.benchmarking import (
    COMMAND,
    create_benchmark_photo,
    create_ellipse_mask,
    create_upload,
    measure_median_seconds,
    run_benchmark_server,
)
from devtools.composites import enlarge_with_grain
from scumble import Stylizer
from scumble.core.image import Image
from scumble.io.images import encode_image, read_image, write_image
from scumble.io.styles import find_named_style
from scumble_client import Client, Options

STYLES = ["impasto", "mosaic", "swirls", "pastel"]


def post_encoded_images(client: Client, files: dict[str, bytes], style: str) -> None:
    with requests.Session() as session:
        session.trust_env = False
        headers = {"Authorization": f"Bearer {client.token}"}
        session.post(
            f"{client.url}/v1/stylize", {"style": style}, files=files, headers=headers
        ).raise_for_status()


def create_jobs(
    stylizer: Stylizer, client: Client, directory: Path, megapixels: float, area_fraction: float
) -> dict[str, list[Callable[[], object]]]:
    """Return each interface's jobs: one for each of `STYLES`, on a different photo."""
    photos = [create_benchmark_photo(megapixels, index) for index in range(len(STYLES))]
    mask = create_ellipse_mask(photos[0], area_fraction) if area_fraction < 1 else None
    mask_files = {} if mask is None else {"mask": encode_image(Image(mask), ".png")}
    (directory / "mask.png").write_bytes(mask_files.get("mask", b""))
    flags = ["--device", stylizer.device.type, "-o", str(directory / "out.jpg")]
    flags += ["--mask", str(directory / "mask.png")] if mask_files else []
    jobs: dict[str, list[Callable[[], object]]] = {}
    cached_image, cached_mask = create_upload(photos[0]), None if mask is None else create_upload(mask)
    for index, (image, style) in enumerate(zip(photos, STYLES, strict=True)):
        path = directory / f"{index}.jpg"
        write_image(path, Image(image))
        interface_jobs: dict[str, Callable[[], object]] = {
            "Python": partial(stylizer.stylize, image, style, mask),
            "Python, `stroke_scale=1`": partial(
                stylizer.stylize, image, style, mask, stroke_scale=1, style_size=499
            ),
            "HTTP, raw pixels": partial(
                client.stylize, create_upload(image), style, None if mask is None else create_upload(mask)
            ),
            "HTTP, only strength changed": partial(
                client.stylize, cached_image, "ink", cached_mask, Options(strength=0.5 + index / 9)
            ),
            "HTTP, JPEG in and PNG out": partial(
                post_encoded_images, client, {"image": path.read_bytes(), **mask_files}, style
            ),
            "Command line, from cold": partial(
                subprocess.check_call, [*COMMAND, "stylize", str(path), "--style", style, *flags]
            ),
        }
        for name, job in interface_jobs.items():
            jobs.setdefault(name, []).append(job)
    return jobs


def main(
    device: str = "auto",
    megapixels: Annotated[list[float], typer.Option(help="The canvas sizes to time.")] = [1, 24],  # noqa: B006
    only: Annotated[str, typer.Option(help="Time only the interfaces whose name contains this text.")] = "",
) -> None:
    stylizer = Stylizer(device=device)
    model = generate_linear_model("r41").to(stylizer.device)
    style: np.ndarray = enlarge_with_grain(read_image(find_named_style("impasto"), "style").pixels, 496, 496)
    baseline_seconds = measure_median_seconds(
        [partial(run_baseline, model, create_benchmark_photo(1, index), style) for index in range(2)]
    )
    print(
        f"{stylizer.device}, {stylizer.context.precision}. r41 in float32 on 1 MP: {baseline_seconds:.3f} s."
    )
    print("Each cell is: seconds (speedup over the baseline, per megapixel of canvas).\n")
    rows: dict[str, list[str]] = {"Interface": [], "---": []}
    with run_benchmark_server(device) as client, tempfile.TemporaryDirectory() as directory:
        for size in megapixels:
            for area_fraction in (1, 0.1):
                rows["Interface"].append(f"{size:g} MP, {area_fraction:.0%}")
                rows["---"].append("---")
                for name, jobs in create_jobs(stylizer, client, Path(directory), size, area_fraction).items():
                    if only in name:
                        seconds = measure_median_seconds(jobs)
                        speedup = baseline_seconds * size / seconds
                        rows.setdefault(name, []).append(f"{seconds:.3f} ({speedup:.1f}x)")
    for name, cells in rows.items():
        print("|", " | ".join([name, *cells]), "|")


if __name__ == "__main__":
    typer.run(main)
