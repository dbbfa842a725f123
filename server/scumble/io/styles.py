"""Named styles: the built-in ones, and the images in the user's styles directory."""

import os
from pathlib import Path
from typing import NamedTuple

lazy import numpy as np

from scumble_client.errors import InputError
from scumble_client.paths import get_styles_directory
lazy from scumble.core.arrays import validate_style

lazy from .images import read_image

type StyleSource = np.ndarray | str | os.PathLike[str]
DATA_DIRECTORY = Path(__file__).parents[1] / "data"
EXAMPLE_PHOTO = DATA_DIRECTORY / "example.jpg"
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".webp", ".gif", ".avif"}


class Style(NamedTuple):
    name: str
    path: Path
    built_in: bool


def is_image_name(name: str) -> bool:
    """Whether `name` has an image suffix and is not hidden, as macOS's ._ metadata files are."""
    return Path(name).suffix.lower() in IMAGE_SUFFIXES and not name.startswith(".")


def list_styles() -> dict[str, Style]:
    """Return the styles by name: the file's stem, or its whole name if an earlier style has that stem."""
    styles: dict[str, Style] = {}
    for directory in (DATA_DIRECTORY / "styles", get_styles_directory()):
        for path in sorted(directory.glob("*")):
            if is_image_name(path.name) and path.is_file():
                name = path.name if path.stem in styles else path.stem
                styles[name] = Style(name, path, directory.parent == DATA_DIRECTORY)
    return styles


def find_named_style(name: str) -> Path:
    """Return a listed style's path, ignoring case. `name` is never used as a path, so it may be untrusted."""
    styles = list_styles()
    style = styles.get(name) or next(
        (entry for key, entry in styles.items() if key.casefold() == name.casefold()), None
    )
    if style is None:
        raise InputError(
            "unknown_style", f"There is no style called {name!r:.200}; `scumble styles` lists them."
        )
    return style.path


def resolve_style_path(style: str | os.PathLike[str], directory: Path = Path()) -> Path:
    """Return the file `style`, relative to `directory`, if it exists, and otherwise the named style."""
    path = directory / style
    if path.is_file():
        return path
    try:
        return find_named_style(str(style))
    except InputError:
        if path.suffix or len(Path(style).parts) > 1:
            return path  # it has the form of a path, so reading it gives the more useful error
        raise


def load_style_pixels(style: StyleSource) -> np.ndarray:
    """Return HxWx3 or HxWx4 sRGB pixels from an array, a file's path or a style's name."""
    if isinstance(style, str | os.PathLike):
        style = read_image(resolve_style_path(style), "style").srgb
    return validate_style(style)
