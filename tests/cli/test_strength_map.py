"""`--strength-map`, `--seed` and numeric `--colors`."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from devtools.helpers import create_photo, create_ramp
from scumble import Stylizer

PHOTO = create_photo(96, 64)
RAMP = create_ramp(PHOTO)
OPTIONS = {"style_size": 64, "colors": 0.4, "seed": 2**31 - 1}
FLAGS = ["--style", "ink", "--style-size", 64, "--colors", 0.4, "--seed", 2**31 - 1]


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PHOTO).save("photo.png")
    Image.fromarray(RAMP).save("map.png")


def save_rotated(path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(RAMP)).save(path, exif=exif)


def save_with_inverted_palette(path):
    image = Image.fromarray(255 - RAMP).convert("P")
    image.putpalette(np.arange(255, -1, -1, dtype=np.uint8).repeat(3).tobytes())
    image.save(path)


WHITE = np.full_like(RAMP, 255)
MAP_WRITERS = {
    "gray": Image.fromarray(RAMP).save,
    "rgb": Image.fromarray(RAMP).convert("RGB").save,
    "opaque rgba": Image.fromarray(RAMP).convert("RGBA").save,
    "white on transparent": Image.fromarray(np.dstack([WHITE, RAMP])).save,
    "gray with transparent white": Image.fromarray(
        np.dstack([np.where(RAMP, RAMP, 255)] * 3 + [np.where(RAMP, WHITE, 0)])
    ).save,
    "palette": save_with_inverted_palette,
    "rotated": save_rotated,
}


@pytest.mark.parametrize(
    ("write_map", "expected_map"),
    [
        *(pytest.param(write_map, RAMP, id=name) for name, write_map in MAP_WRITERS.items()),
        pytest.param(Image.fromarray(RAMP * np.uint16(200)).save, RAMP * np.uint16(200), id="16 bits"),
        pytest.param(Image.fromarray(RAMP > 99).save, (RAMP > 99) * WHITE, id="1 bit"),
    ],
)
def test_each_kind_of_map_file_matches_the_python_api(scumble, stylizer, write_map, expected_map):
    write_map("map.png")
    exit_code, stdout, _ = scumble(
        "stylize", "photo.png", *FLAGS, "--strength-map", "map.png", "-o", "out.png", "--json"
    )
    assert exit_code == 0
    assert json.loads(stdout)["options"].items() >= OPTIONS.items()
    expected = stylizer.stylize(PHOTO, "ink", strength_map=expected_map, **OPTIONS).image
    assert np.array_equal(Image.open("out.png"), expected)


@pytest.mark.parametrize("command", ["stylize", "compare"])
@pytest.mark.parametrize(
    ("map_name", "output_name", "message"),
    [
        ("small.png", "out.png", "The strength map is 20 x 15 but the image is 96 x 64"),
        ("missing.png", "out.png", "Cannot read the strength map"),
        ("map.png", "map.png", "one of the inputs"),
    ],
)
def test_an_invalid_map_is_rejected(scumble, command, map_name, output_name, message):
    Image.new("L", (20, 15)).save("small.png")
    exit_code, _, stderr = scumble(
        command, "photo.png", *FLAGS, "--strength-map", map_name, "-o", output_name
    )
    assert exit_code == 2
    assert message in stderr
    assert not Path("out.png").exists()
    assert np.array_equal(Image.open("map.png"), RAMP)


def test_compare_passes_the_map_and_options_to_each_variant(scumble, monkeypatch):
    regions, run = [], Stylizer.run

    def record_and_run(stylizer, request, progress):
        regions.extend(request.regions)
        return run(stylizer, request, progress)

    monkeypatch.setattr(Stylizer, "run", record_and_run)
    flags = [*FLAGS, "--sizes", "64,96", "--strength-map", "map.png"]
    assert scumble("compare", "photo.png", *flags, "-o", "sheet.png")[0] == 0
    assert [(x.spec.options.seed, x.spec.options.colors) for x in regions] == [(2**31 - 1, 0.4)] * 2
    assert all(np.array_equal(region.strength_map, RAMP) for region in regions)


def test_the_help_shows_the_largest_seed_in_full(scumble, monkeypatch):
    monkeypatch.setenv("COLUMNS", "160")
    assert "0..2147483647" in scumble("stylize", "--help")[1]
