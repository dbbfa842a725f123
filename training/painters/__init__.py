"""Seeded procedural painters. Seed 0 gives the built-in styles; other seeds extend the training set.

Each painter takes a random generator and a `Palette`, and returns an HxWx3 float RGB image in about [0, 1].
"""

import zlib
from collections.abc import Callable

import numpy as np

from .cubist import paint_cubist
from .dry_media import paint_pastel, paint_pencil
from .mosaic import paint_mosaic
from .oil import paint_impasto, paint_palette_knife, paint_pointillism, paint_swirls
from .palette import Palette, generate_palette, parse_palette
from .stained_glass import paint_stained_glass
from .wet_media import paint_ink, paint_watercolor
from .woodcut import paint_woodcut

GRAYS = "111111 444444 999999 dddddd ffffff cccccc 777777 666666"
# Each style name maps to its painter and its palette: hexadecimal RGB colors in the order of `Palette`.
PAINTERS: dict[str, tuple[Callable[[np.random.Generator, Palette], np.ndarray], str]] = {
    "cubist": (paint_cubist, "1c1917 3f5256 7f928e d3c6a5 f3e8cc cf9d4e 9a4826 6b5a38"),
    "impasto": (paint_impasto, "131b33 214d92 559ccf b5d3d8 f6ecd0 ebb33a d4521f 477d36"),
    "ink": (paint_ink, GRAYS),
    "mosaic": (paint_mosaic, "161d2e 1d4272 3a8c9c a5c9bd f1e7cf d8a748 ab482c 4f7a58"),
    "palette-knife": (paint_palette_knife, "16172e 22507c 3a9ba3 b4d8cc faeec8 f5a627 d4421f 8a2b33"),
    "pastel": (paint_pastel, "221d3d 4d4f96 7f9fd4 c0dce2 fcf0da f4b883 d65f73 5f9670"),
    "pencil": (paint_pencil, GRAYS),
    "pointillism": (paint_pointillism, "1c1f55 3548a0 6a9fdc bfdbe6 fcf3da f5d058 dd6558 4a9a66"),
    "stained-glass": (paint_stained_glass, "141a52 173c9e 3a8fd0 b4dde2 faf1d0 f4bb30 bb2230 2f9450"),
    "swirls": (paint_swirls, "0a1230 1a3a85 3f78ba a0c8d8 f6efc0 eec435 a8702a 2c5560"),
    "watercolour": (paint_watercolor, "24264a 35589a 62a8d0 cfe6ec fffdf6 f2c65a d4545c 5f9a58"),
    "woodcut": (paint_woodcut, "15151c 3d6680 86a5b0 dfe2d6 fffaf0 dfb468 b8542f 6f8570"),
}


def paint_style(name: str, seed: int = 0) -> np.ndarray:
    """Return an HxWx3 uint8 RGB image. Seed 0 uses the style's palette, and any other seed a random one."""
    painter, hex_colors = PAINTERS[name]
    rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
    image = painter(rng, generate_palette(rng) if seed else parse_palette(hex_colors))
    return (image.clip(0, 1) * 255).round().astype(np.uint8)
