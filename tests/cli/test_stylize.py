import json

import numpy as np
import pytest
from PIL import Image

from devtools.helpers import create_disk_mask, create_photo, run_cli
from scumble.cli import progress_bar


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(create_photo()).save("phötö 1.png")
    Image.fromarray(create_photo(name="coffee")).save("style.png")
    Image.fromarray(create_disk_mask(create_photo())).save("mask.png")
    Image.new("L", (200, 150)).save("empty.png")
    Image.new("L", (20, 15), 255).save("small.png")
    (tmp_path / "notes.png").write_text("not an image")
    return tmp_path


def test_the_output_matches_the_python_api(working_directory, stylizer):
    flags = ["--mask", "mask.png", "--style-size", 200, "--colors", "style", "--strength", 0.9]
    flags += ["--stroke-scale", 1]
    process = run_cli("stylize", "phötö 1.png", "--style", "style.png", "-o", "out.png", "--json", *flags)
    assert (process.returncode, process.stderr) == (0, "")
    options = json.loads(process.stdout)["options"]
    assert options == {
        "style_size": 200,
        "colors": "style",
        "strength": 0.9,
        "stroke_scale": 1,
        "method": "partial",
        "protect_faces": True,
        "blend_edge": 0,
        "seed": 0,
    }
    assert np.array_equal(
        Image.open("out.png"),
        stylizer.stylize(
            create_photo(), create_photo(name="coffee"), create_disk_mask(create_photo()), **options
        ).image,
    )


def test_a_layer_composites_to_the_flat_output(working_directory, scumble):
    for flags in (["-o", "flat.png"], ["-o", "layer.png", "--layer"]):
        assert scumble("stylize", "phötö 1.png", "--style", "Impasto", "--mask", "mask.png", *flags)[0] == 0
    composite = Image.alpha_composite(Image.open("phötö 1.png").convert("RGBA"), Image.open("layer.png"))
    assert np.array_equal(composite.convert("RGB"), Image.open("flat.png"))


def test_invert_repaints_the_complement(working_directory, scumble):
    flags = ["--style", "ink", "--mask", "mask.png", "--invert", "--layer", "-o", "out.png"]
    assert scumble("stylize", "phötö 1.png", *flags)[0] == 0
    assert np.array_equal(Image.open("out.png").getchannel("A"), 255 - create_disk_mask(create_photo()))


def test_an_official_model_is_used(working_directory, scumble, checkpoints):
    flags = ["--style", "ink", "--style-size", 32, "--stroke-scale", 2, "--json", "-o", "out.png"]
    _, stdout, _ = scumble("stylize", "phötö 1.png", "--model", checkpoints["r31"], *flags)
    assert json.loads(stdout)["model"] == "r31"


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        (["--style", "notes.png"], "not an image"),
        (["--style", "missing.jpg"], "Cannot read the style missing.jpg"),
        (["--style", "[bold]x"], "no style called '[bold]x'"),
        (["--mask", "empty.png"], "selects nothing"),
        (["--mask", "small.png"], "20 x 15"),
        (["--mask", "."], "Cannot read the mask"),
        (["--strength", "2"], "from 0 to 1"),
        (["--strength", "nan"], "from 0 to 1"),
        (["--style-size", "big"], "whole number"),
        (["--method", "magic"], "partial, style-then-mask or mask-then-style"),
        (["--invert"], "need a mask"),
        (["--mask", "mask.png", "--click", "5,5"], "not both"),
        (["--device", "tpu"], "auto, cpu, cuda or mps"),
        (["--model", "nowhere"], "not a model directory"),
        (["-o", "out.xyz"], "must end in"),
        (["-o", "missing/out.png"], "does not exist"),
        (["-o", "out.jpg", "--layer"], "JPEG cannot"),
        (["-o", "./phötö 1.png"], "one of the inputs"),
    ],
)
def test_invalid_input_prints_one_line_and_changes_no_file(
    working_directory, scumble, flags, expected_message
):
    original_files = {path: path.read_bytes() for path in working_directory.iterdir()}
    exit_code, stdout, stderr = scumble("stylize", "phötö 1.png", "--style", "ink", "-o", "out.png", *flags)
    assert (exit_code, stdout, stderr.count("\n")) == (2, "", 1)
    assert expected_message in stderr
    assert {path: path.read_bytes() for path in working_directory.iterdir()} == original_files


def test_a_failed_write_leaves_no_temporary_file(working_directory, scumble):
    (working_directory / "out.png").mkdir()
    exit_code, _, stderr = scumble("stylize", "phötö 1.png", "--style", "ink", "-o", "out.png")
    assert exit_code == 2
    assert "Cannot write" in stderr
    assert not list(working_directory.glob(".*"))


def test_a_progress_bar_is_shown_on_a_terminal(working_directory, scumble, monkeypatch):
    monkeypatch.setattr(progress_bar, "DISPLAY_DELAY_SECONDS", 0)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "Painting" in scumble("stylize", "phötö 1.png", "--style", "ink", "-o", "out.png")[2]
