import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from devtools.helpers import compute_difference, create_disk_mask, create_photo

from .helpers import FAST_OPTIONS, IMAGES, read_files, save_image


def test_each_image_and_style_matches_the_python_api(run_batch, stylizer):
    result = run_batch("--style", "mosaic")
    assert result.exit_code == 0
    assert result.counts == (6, 0, 0)
    assert "[6/6] 0:00:00 left" in result.stderr
    assert len(read_files()) == 6
    for name, pixels in IMAGES.items():
        for style in ("ink", "mosaic"):
            actual = Image.open(f"out/{name.removesuffix('.png')}-{style}.png")
            assert np.array_equal(actual, stylizer.stylize(pixels, style, **FAST_OPTIONS).image)


def test_invalid_files_are_reported_and_the_others_are_written(run_batch):
    Path("in/truncated.png").write_bytes(Path("in/a.png").read_bytes()[:9000])
    Path("in/empty.jpg").touch()
    result = run_batch(inputs=["in", "missing.jpg"])
    assert result.exit_code == 1
    assert result.counts == (3, 0, 3)
    assert set(read_files()) == set(IMAGES)
    for name in ("in/truncated.png", "in/empty.jpg", "missing.jpg"):
        assert f"Failed {name}" in result.stderr


def test_each_region_uses_its_own_spec_and_the_layers_composite_to_the_flat_output(run_batch, stylizer):
    image = IMAGES["a.png"]
    left_mask = create_disk_mask(image, 0.3, (0.4, 0.5))
    right_mask = create_disk_mask(image, 0.3, (0.6, 0.5)) // 2
    save_image("work/left.png", left_mask)
    save_image("work/right/a.png", right_mask)
    recipe = 'strength = 0.8\n[[region]]\nname = "<é & \\u0001>"\nmask = "left.png"\n'
    recipe += '[[region]]\nmasks = "right"\nstyle = "mosaic"\ncolors = "style"'
    Path("work/recipe.toml").write_text(recipe, "utf-8-sig", newline="\r\n")
    for extension in ("png", "ora"):
        result = run_batch("--recipe", "work/recipe.toml", "--format", extension, inputs=["in/a.png"])
        assert result.counts == (1, 0, 0)

    bottom = stylizer.stylize(image, "ink", left_mask, strength=0.8, **FAST_OPTIONS)
    top = stylizer.stylize(image, "mosaic", right_mask, strength=0.8, colors="style", **FAST_OPTIONS)
    expected = Image.fromarray(bottom.image).convert("RGBA")
    expected.alpha_composite(Image.fromarray(top.layer), top.offset)
    assert compute_difference(np.array(Image.open("out/a.png")), np.array(expected)[..., :3]).max() <= 1
    with zipfile.ZipFile("out/a.ora") as archive:
        assert archive.namelist()[0] == "mimetype"
        assert "&lt;é &amp;  &gt;" in archive.read("stack.xml").decode()
        assert np.array_equal(Image.open(archive.open("mergedimage.png")), Image.open("out/a.png"))
        assert np.array_equal(Image.open(archive.open("data/2.png")), create_photo())
