"""Strength maps, seeds and numeric colors in batches and recipes."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from devtools.helpers import create_ramp
from scumble.batch.plan import resolve_recipes
from scumble_client import LayerSpec

from .helpers import FAST_OPTIONS, IMAGES, read_files, save_image

RAMP = create_ramp(IMAGES["a.png"])


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_recipe_matches_the_python_api(run_batch, client, stylizer, is_remote):
    strength_map = RAMP * np.uint16(250)
    save_image("recipes/map.png", strength_map)
    Path("recipes/r.toml").write_text('seed = 12\n[[region]]\ncolors = 0.4\nstrength_map = "map.png"')
    server_flags = ["--server", client.url] if is_remote else []
    result = run_batch("--recipe", "recipes/r.toml", *server_flags)
    assert result.counts == (2, 0, 1)
    assert "The strength map is 200 x 150 but the image is 120 x 90" in result.stderr
    options = FAST_OPTIONS | {"seed": 12, "colors": 0.4}
    expected = stylizer.stylize(IMAGES["a.png"], "ink", strength_map=strength_map, **options).image
    assert np.array_equal(Image.open("out/a.png"), expected)


@pytest.mark.parametrize(
    ("top_level", "expected_default"), [("", "flag.png"), ('strength_map = "top"', "top")]
)
def test_a_region_overrides_the_top_level_map_which_overrides_the_flag(tmp_path, top_level, expected_default):
    path = tmp_path / "r.toml"
    path.write_text(f'{top_level}\n[[region]]\n[[region]]\nstrength_maps = "maps"')
    ((first, second),) = resolve_recipes(["ink"], path, LayerSpec(strength_map=tmp_path / "flag.png"))
    assert (first.strength_map, first.strength_map_directory) == (tmp_path / expected_default, None)
    assert (second.strength_map, second.strength_map_directory) == (None, tmp_path / "maps")


@pytest.mark.parametrize("inputs", [["in"], ["in/a.png", "in/map.png", "in/Zoë [1].png"]])
def test_a_map_is_not_an_input_and_counts_by_content(run_batch, inputs):
    Path("in/sub/a.png").unlink()
    save_image("in/map.png", RAMP)
    assert run_batch("--strength-map", "in/map.png", inputs=inputs).counts == (2, 0, 0)
    assert run_batch("--strength-map", "in/map.png", inputs=inputs).counts == (0, 2, 0)
    save_image("in/map.png", RAMP // 2)
    assert run_batch("--strength-map", "in/map.png", inputs=inputs).counts == (2, 0, 0)


def test_a_sole_image_may_be_its_own_map(run_batch):
    assert run_batch("--strength-map", "in/a.png", inputs=["in/a.png"]).counts == (1, 0, 0)


@pytest.mark.parametrize(("directory", "suffix"), [("in/maps", ""), ("in", "_strength")])
def test_maps_are_matched_by_name(run_batch, stylizer, directory, suffix):
    for stem in ("a", "sub/a"):
        save_image(f"{directory}/{stem}{suffix}.tif", create_ramp(IMAGES[f"{stem}.png"]))
    result = run_batch("--strength-maps", directory)
    assert result.counts == (2, 0, 1)
    assert "no strength map named Zoë [1]" in result.stderr
    expected = stylizer.stylize(IMAGES["a.png"], "ink", strength_map=RAMP, **FAST_OPTIONS).image
    assert np.array_equal(Image.open("out/a.png"), expected)


def test_masks_and_maps_may_be_stored_beside_their_images(run_batch):
    for name, image in IMAGES.items():
        for suffix in ("-mask", "-strength"):
            save_image(f"in/{name.removesuffix('.png')}{suffix}.png", create_ramp(image))
    assert run_batch("--masks", "in", "--strength-maps", "in").counts == (3, 0, 0)


@pytest.mark.parametrize("flags", [("--strength-map", "out/a.png"), ("--strength-maps", "out")])
def test_a_map_is_never_overwritten(run_batch, flags):
    save_image("out/a.png", RAMP)
    original_files = read_files()
    result = run_batch(*flags, "--overwrite")
    assert result.exit_code == 2
    assert "one of the inputs" in result.stderr
    assert read_files() == original_files


@pytest.mark.parametrize("flag", ["--strength-map", "--strength-maps"])
def test_a_missing_map_stops_the_batch_before_any_output(run_batch, flag):
    result = run_batch(flag, "missing")
    assert result.exit_code == 2
    assert "strength map" in result.stderr
    assert not Path("out").exists()


def test_a_limit_of_colors_does_not_redo_the_output_of_its_name(run_batch):
    assert run_batch("--colors", "style").counts == (3, 0, 0)
    assert run_batch("--colors", 1).counts == (0, 3, 0)
