"""The Style Transfer Dataset: 50 photos, 50 paintings, and people's ratings of each pair at four sizes."""

import csv
import re
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from scumble.analysis.features import RATED_SIZES
from scumble.analysis.sample import AnalysisSample
from scumble.io.images import read_image

RATED_IMAGE_COUNT = 50
DatasetArgument = Annotated[
    Path, typer.Argument(help="The Style Transfer Dataset: contents/, styles/ and the CSV.")
]


def load_rated_photo(dataset: Path, index: int) -> np.ndarray:
    """Return photo `index` (from 0) as HxWx3 sRGB, at the area that was rated: 900 x 900 pixels."""
    return AnalysisSample.at_natural_scale(
        read_image(dataset / f"contents/content_{index + 1}.jpg", "photo").srgb
    ).rgb


def load_rated_painting(dataset: Path, index: int) -> np.ndarray:
    """Return painting `index` (from 0) as HxWx3 sRGB."""
    return read_image(dataset / f"styles/style_{index + 1}.jpg", "style").srgb


def load_mean_ratings(dataset: Path) -> np.ndarray:
    """Return the mean ratings, from 1 to 10, with shape photos x paintings x `RATED_SIZES`."""
    table = np.full((RATED_IMAGE_COUNT, RATED_IMAGE_COUNT, len(RATED_SIZES)), np.nan)
    with (dataset / "user-ratings-all.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            photo_number, painting_number, size = map(int, re.findall(r"\d+", row["name"]))
            table[photo_number - 1, painting_number - 1, RATED_SIZES.index(size)] = float(row["mean_rating"])
    return table
