"""The public `advise` function, and a disk cache of the features of style files."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from scumble.core.arrays import validate_image, validate_mask, validate_style
from scumble.io.files import read_file
from scumble.io.images import decode_image
from scumble.io.styles import list_styles, resolve_style_path
from scumble_client import VERSION
from scumble_client.errors import InputError
from scumble_client.hints import Rating
from scumble_client.paths import get_cache_directory, write_private

from .advisor import describe_style, rank_styles
from .features import StyleFeatures, extract_style_features
from .sample import AnalysisSample


def describe_style_file(path: Path) -> StyleFeatures:
    """Return the features of a style file, cached on disk because decoding is most of the work.

    An entry is a JSON list of the fields in order. An unreadable or unwritable cache is ignored.
    """
    data = read_file(path, "style")
    cache_path = get_cache_directory() / f"style-{VERSION}-{hashlib.sha256(data).hexdigest()[:32]}.json"
    with contextlib.suppress(OSError, ValueError, TypeError):
        rows, *scalars = json.loads(cache_path.read_bytes())
        return StyleFeatures(np.array(rows), *scalars)
    features = extract_style_features(validate_style(decode_image(data, f"style {path}").srgb))
    with contextlib.suppress(OSError):
        write_private(cache_path, json.dumps([features.by_size.tolist(), *features[1:]]).encode())
    return features


def advise(
    content: np.ndarray,
    styles: Iterable[str | os.PathLike[str]] | Mapping[str, np.ndarray] = (),
    mask: np.ndarray | None = None,
) -> list[Rating]:
    """Return each style's predicted rating at its best size, in descending order.

    `content` is HxWx3 or HxWx4: uint8, uint16, or float32 in [0, 1]. `mask` is HxW, and limits the analysis
    to its positive pixels. `styles` holds names or paths, or maps names to arrays. If it holds no name or
    path, every listed style is ranked; an empty mapping gives an empty list.
    """
    content = validate_image(content, "image")
    region = AnalysisSample.at_natural_scale(content, None if mask is None else validate_mask(mask, content))
    if isinstance(styles, Mapping):
        return rank_styles(
            region, ((name, describe_style(validate_style(style))) for name, style in styles.items())
        )
    described = [(os.fspath(style), describe_style_file(resolve_style_path(style))) for style in styles]
    return rank_styles(region, described or describe_listed_styles())


def describe_listed_styles() -> Iterator[tuple[str, StyleFeatures]]:
    """Yield (name, features) for each listed style. Skip invalid files, so that the rest are still ranked."""
    for style in list_styles().values():
        with contextlib.suppress(InputError):
            yield style.name, describe_style_file(style.path)
