"""Write the built-in styles into the package.

python -m training.paint_styles
"""

import numpy as np
import typer

from scumble.core.image import Image
from scumble.io.styles import DATA_DIRECTORY

from .painters import PAINTERS, paint_style

MAX_FILE_BYTES = 550_000
JPEG_QUALITIES = range(89, 59, -1)  # from 90, libvips disables chroma subsampling, which enlarges the file


def encode_style(pixels: np.ndarray) -> bytes:
    """Return `pixels` (HxWx3 uint8) as a JPEG of the highest quality that fits in `MAX_FILE_BYTES`."""
    image = Image(pixels).to_vips()
    for quality in JPEG_QUALITIES:
        encoded: bytes = image.jpegsave_buffer(Q=quality, optimize_coding=True, keep="none")
        if len(encoded) <= MAX_FILE_BYTES:
            return encoded
    raise ValueError(f"The JPEG exceeds MAX_FILE_BYTES ({MAX_FILE_BYTES}) at quality {JPEG_QUALITIES[-1]}.")


def main() -> None:
    for name in PAINTERS:
        (DATA_DIRECTORY / f"styles/{name}.jpg").write_bytes(encode_style(paint_style(name)))


if __name__ == "__main__":
    typer.run(main)
