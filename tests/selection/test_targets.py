"""Selection by name, with the real models."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

from devtools.benchmarking import create_upload
from scumble import InputError, Pick, Selector
from scumble.selection.download import DETECTOR_MODEL, find_cached_model
from scumble.selection.refinement import render_mask
from scumble.selection.sky import fit_sky_discriminant
from scumble_client.errors import Cancelled
from scumble_client.targets import OBJECT_TARGETS

from .helpers import ASTRONAUT, COFFEE, CUP, FACE, SAUCER, SPOON, SUIT, TABLE, WALL, sample_mask

ROCKET = data.rocket()
OPEN_SKY, FAIRING, GROUND = (230, 60), (322, 170), (322, 418)


@pytest.fixture(scope="module")
def astronaut_scene(selector):
    return selector.prepare(ASTRONAUT)


def select_mask(scene, *picks, **options):
    return scene.select(picks, **options).mask


def test_background_is_the_complement_of_the_subject(astronaut_scene):
    subject = astronaut_scene.select([Pick(target="subject")])
    assert sample_mask(subject.mask, FACE, SUIT, WALL) == [True, True, False]
    assert subject.choices == []
    assert np.array_equal(select_mask(astronaut_scene, Pick(target="background")), 255 - subject.mask)


def test_face_can_be_subtracted_from_a_person(astronaut_scene):
    face = select_mask(astronaut_scene, Pick(target="face"))
    assert sample_mask(face, FACE, SUIT, WALL) == [True, False, False]
    body = select_mask(astronaut_scene, Pick(target="person"), Pick(target="face", subtract=True))
    assert sample_mask(body, FACE, SUIT, WALL) == [False, True, False]


def test_detector_has_every_object_class(coffee_scene):
    assert sample_mask(select_mask(coffee_scene, Pick(target="cup")), CUP, TABLE) == [True, False]
    config = json.loads((find_cached_model(DETECTOR_MODEL) / "config.json").read_bytes())
    assert set(OBJECT_TARGETS) <= set(config["label2id"])


def test_every_instance_is_selected(selector):
    mask = selector.select(np.hstack([COFFEE, COFFEE[:, ::-1]]), [Pick(target="cups")]).mask
    assert sample_mask(mask, CUP, (1199 - CUP[0], CUP[1]), TABLE) == [True, True, False]


def test_points_correct_a_target(coffee_scene):
    with_spoon = select_mask(coffee_scene, Pick([SPOON], target="cup"))
    assert sample_mask(with_spoon, CUP, SPOON, TABLE) == [True, True, False]
    assert np.array_equal(with_spoon, select_mask(coffee_scene, Pick(target="cup"), Pick([SPOON])))
    assert sample_mask(select_mask(coffee_scene, Pick(target="subject")), SAUCER, SPOON) == [True, True]
    without_spoon = select_mask(coffee_scene, Pick(excludes=[SPOON], target="subject"))
    assert sample_mask(without_spoon, SAUCER, SPOON) == [True, False]


def test_sky_is_selected_at_any_size(selector):
    scene = selector.prepare(ROCKET)
    mask = select_mask(scene, Pick(target="sky"))
    assert sample_mask(mask, OPEN_SKY, FAIRING, GROUND) == [True, False, False]
    preview = select_mask(scene, Pick(target="sky"), max_side=320)
    assert cv2.absdiff(preview, cv2.resize(mask, preview.shape[::-1])).mean() < 10


def test_sky_includes_gaps_between_branches_but_not_its_reflection():
    image = np.full((400, 600, 3), (120, 170, 240), np.uint8)
    image[220:260] = 40, 90, 30  # the shore, above water of the sky's color
    for x in range(400, 600, 16):
        image[:220, x : x + 6] = 50, 35, 20
    prior = np.full((40, 60), -9, np.float32)
    prior[:22, :40], prior[:22, 40:] = 8, -1.5  # the coarse map counts the whole crown as foreground
    mask = render_mask(fit_sky_discriminant(image, prior), 600, 400, lambda tile: image[tile.slices])
    open_sky, gap, branch, reflection = (100, 100), (507, 100), (499, 100), (100, 330)
    assert sample_mask(mask, open_sky, gap, branch, reflection) == [True, True, False, False]


@pytest.mark.parametrize("target", ["sky", "dog", "person", "face"])
def test_absent_target_is_an_error_unless_it_is_subtracted(coffee_scene, target):
    for invert in (False, True):
        with pytest.raises(InputError, match=f"No {target} was found") as error_info:
            coffee_scene.select([Pick(target=target)], invert=invert)
        assert error_info.value.code == "not_found"
    mask = select_mask(coffee_scene, Pick([CUP]), Pick(target=target, subtract=True))
    assert np.array_equal(mask, select_mask(coffee_scene, Pick([CUP])))


def test_search_can_be_cancelled_and_a_texture_has_no_background(selector):
    grass, fractions = np.dstack([data.grass()] * 3), []

    def cancel_during_search(fraction):
        if fraction > 0.6:
            raise Cancelled

    with pytest.raises(Cancelled):
        selector.select(grass, [Pick(target="background")], progress=cancel_during_search)
    with pytest.raises(InputError, match=r"No subject was found .* no background"):
        selector.select(grass, [Pick(target="background")], progress=fractions.append)
    assert fractions == sorted(fractions)
    assert 0.9 < fractions[-1] <= 1


def test_damaged_model_is_reported(coffee_scene, tmp_path, monkeypatch):
    monkeypatch.setenv("SCUMBLE_HOME", str(tmp_path))
    (directory := tmp_path / "models/detr-resnet-50").mkdir(parents=True)
    for filename in ("config.json", "model.safetensors"):
        (directory / filename).write_text("{}")
    selector = Selector()
    selector.cache.put(coffee_scene.key, coffee_scene.encoding, 0)
    with pytest.raises(InputError, match="detr-resnet-50 is damaged"):
        selector.select(COFFEE, [Pick(target="cup")])


def test_select_command_matches_the_python_api(cli_environment, scumble, coffee_scene):
    flags = ["--target", "cup", "--add", "spoon", "--invert", "--grow", 2]
    assert scumble("select", "coffee.png", *flags, "-o", "mask.png")[0] == 0
    expected = select_mask(coffee_scene, Pick(target="cup"), Pick(target="spoon"), invert=True, grow=2)
    assert np.array_equal(Image.open("mask.png"), expected)


def test_batch_reports_a_photo_without_the_target_and_continues(cli_environment, scumble, tmp_path):
    Image.fromarray(ASTRONAUT).save("woman.png")
    (tmp_path / "recipe.toml").write_text('[[region]]\nstyle = "ink"\ntarget = "person"\nstroke_scale = 3')
    command = ["batch", "coffee.png", "woman.png", "-o", "out"]
    exit_code, stdout, stderr = scumble(*command, "--recipe", "recipe.toml")
    assert (exit_code, stdout) == (1, "1 written, 0 already done, 1 failed.\n")
    assert "coffee.png: No person was found" in stderr
    assert [path.name for path in tmp_path.glob("out/*.png")] == ["woman.png"]
    is_changed = (np.array(Image.open("out/woman.png")) != ASTRONAUT).any(2)
    assert sample_mask(is_changed * 255, SUIT, WALL) == [True, False]
    _, stdout, _ = scumble(*command, "--style", "ink", "--target", "people", "--stroke-scale", 3)
    assert stdout == "0 written, 1 already done, 1 failed.\n"


def test_server_selects_a_target(client, coffee_scene):
    upload, picks = create_upload(COFFEE), [Pick(excludes=[SPOON], target="subject")]
    mask = np.frombuffer(client.select(upload, picks, max_side=300).mask.data, np.uint8).reshape(200, 300)
    assert np.array_equal(mask, select_mask(coffee_scene, *picks, max_side=300))
    with pytest.raises(InputError) as error_info:
        client.select(upload, [Pick(target="sky")])
    assert error_info.value.code == "not_found"
