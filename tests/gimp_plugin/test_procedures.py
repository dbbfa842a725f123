"""The procedures in real GIMP without a display, against the real server that they start."""

import re
import subprocess

import cv2
import numpy as np
import pytest
from skimage import data

from devtools.desktop import require_program
from devtools.gimp_harness import GIMP_CONSOLE_COMMAND
from devtools.helpers import ROOT, add_alpha, compute_difference, create_disk_mask, create_photo, create_ramp
from scumble.core.arrays import convert_dtype
from scumble_client import Edge, Options

pytestmark = [pytest.mark.gimp, require_program(GIMP_CONSOLE_COMMAND, "GIMP 3, as .ci/editors installs it")]
PHOTO, CAT = create_photo(480, 360), create_photo(200, 160, "chelsea")
SOFT_MASK = cv2.GaussianBlur(create_disk_mask(PHOTO, 0.3, (0.55, 0.45)), (0, 0), 3)
STYLIZE, SELECT, RESULT_NAME = "scumble-stylize", "scumble-select", "Scumble: impasto"
PRECISIONS = [
    f"{depth}_{curve}"
    for depth in ("U8", "U16", "U32", "HALF", "FLOAT")
    for curve in ("LINEAR", "NON_LINEAR")
]


@pytest.fixture(autouse=True)
def open_photo(gimp):
    gimp.open_image(PHOTO)


def test_stylize_adds_one_masked_layer_that_survives_saving(gimp, stylizer):
    gimp.add_layer("above", None, 0, 0, 10, 10)
    gimp.select_mask(SOFT_MASK)
    source, state = gimp.describe_layer("photo"), gimp.get_state()
    assert gimp.call_procedure(STYLIZE) == RESULT_NAME
    assert gimp.list_layers() == ["above", RESULT_NAME, "photo"]
    assert gimp.describe_layer("photo") == source
    assert np.array_equal(gimp.read_mask(), SOFT_MASK)
    assert gimp.get_state() == state | {"dirty": True}
    left, top, width, height = gimp.describe_layer(RESULT_NAME)["rectangle"]
    assert (left, top, width, height) == cv2.boundingRect(SOFT_MASK)
    assert (
        gimp.describe_layer(RESULT_NAME)["mask"]
        == SOFT_MASK[top : top + height, left : left + width].tobytes()
    )
    result = gimp.read_image()[..., :3]
    assert compute_difference(result, stylizer.stylize(PHOTO, "impasto", SOFT_MASK).image).max() <= 1
    assert np.array_equal(result[SOFT_MASK == 0], PHOTO[SOFT_MASK == 0])
    assert gimp.save_as(str(gimp.home / "saved.xcf"))
    gimp.open_file(str(gimp.home / "saved.xcf"))
    assert np.array_equal(gimp.read_image()[..., :3], result)


def test_arguments_are_documented_and_match_command_line(gimp, scumble):
    descriptions = gimp.describe_arguments(STYLIZE)
    assert {
        name.replace("_", "-") for name in Options.get_options() | Edge.get_options()
    } < descriptions.keys()
    assert all(descriptions.values())
    assert all(gimp.describe_arguments(SELECT).values())
    paths = {name: gimp.home / f"{name}.png" for name in ("mön style", "mask", "out")}
    cv2.imwrite(str(paths["mön style"]), CAT)
    cv2.imwrite(str(paths["mask"]), SOFT_MASK)
    settings = {"style": str(paths["mön style"]), "style_size": 200, "colors": "style", "strength": 0.9}
    settings |= {"stroke_scale": 1.5, "method": "style-then-mask", "grow": 4, "feather": 6}
    gimp.select_mask(SOFT_MASK)
    assert gimp.call_procedure(STYLIZE, ["photo"], settings) == "Scumble: mön style"
    flags = [part for name, value in settings.items() for part in (f"--{name.replace('_', '-')}", value)]
    assert (
        scumble("stylize", gimp.home / "photo.png", "--mask", paths["mask"], "-o", paths["out"], *flags)[0]
        == 0
    )
    assert compute_difference(gimp.read_image()[..., 2::-1], cv2.imread(str(paths["out"]))).max() <= 1


@pytest.mark.parametrize(
    ("precision", "profile"),
    [
        *((name, None) for name in PRECISIONS),
        *((name, "adobe") for name in ("U8_NON_LINEAR", "U16_LINEAR", "FLOAT_NON_LINEAR")),
    ],
)
def test_result_is_consistent_across_precisions_and_profiles(gimp, stylizer, precision, profile):
    gimp.convert_image(precision, profile)
    gimp.select_mask(SOFT_MASK)
    depth = "uint8" if precision.startswith("U8") else "uint16"
    before, source = gimp.read_image("uint16")[..., :3], gimp.describe_layer("photo")
    # Use GIMP's own rounding: in bfloat16, an input's last bit can round a feature to its next value.
    u16_pixels = np.frombuffer(gimp.read_u16_pixels("photo"), np.uint16).reshape(*SOFT_MASK.shape, 4)[..., :3]
    assert depth == "uint8" or compute_difference(u16_pixels, before).mean() / 257 < 0.05
    content = u16_pixels if depth == "uint16" else convert_dtype(before, depth)
    expected = stylizer.stylize(content, "impasto", gimp.read_mask()).image
    assert gimp.call_procedure(STYLIZE) == RESULT_NAME
    assert gimp.describe_layer("photo") == source
    after = gimp.read_image("uint16")[..., :3]
    assert compute_difference(after, before)[SOFT_MASK == 0].max() <= 1
    # Eight bits of linear light, or of a wider space, are coarser than eight of sRGB in the shadows.
    assert compute_difference(after, convert_dtype(expected, "uint16"))[SOFT_MASK > 0].mean() / 257 < (
        1.5 if depth == "uint8" else 0.2
    )


@pytest.mark.parametrize(("base", "precision"), [("gray", None), ("gray", "U16_LINEAR"), ("indexed", None)])
def test_grayscale_and_indexed_images_are_stylized(gimp, stylizer, base, precision):
    gimp.convert_image(precision, None, base)
    mask = create_disk_mask(PHOTO)
    gimp.select_mask(mask)
    before = gimp.read_image()[..., :3]
    assert gimp.call_procedure(STYLIZE) == RESULT_NAME
    after, expected = gimp.read_image()[..., :3], stylizer.stylize(before, "impasto", mask).image
    assert np.array_equal(after[mask == 0], before[mask == 0])
    assert (
        compute_difference(after, expected)[mask > 0].mean()
        < 0.5 * compute_difference(before, expected)[mask > 0].mean()
    )


@pytest.mark.parametrize("has_alpha", [True, False])
def test_layer_past_canvas_edge_keeps_its_position(gimp, stylizer, has_alpha):
    gimp.add_layer("cat", add_alpha(CAT, 255).tobytes(), -50, 260, 200, 160, has_alpha, "group")
    assert gimp.call_procedure(STYLIZE, ["cat"]) == RESULT_NAME
    assert gimp.list_layers() == [["group", [RESULT_NAME, "cat"]], "photo"]
    canvas = np.zeros((360, 480, 4), np.uint8)
    canvas[260:, :150] = add_alpha(CAT, 255)[:100, 50:]
    expected = np.where(canvas[..., 3:], stylizer.stylize(canvas, "impasto").image[..., :3], PHOTO)
    assert compute_difference(gimp.read_image()[..., :3], expected).max() <= 1


@pytest.mark.parametrize("kind", ["group", "text", "filter", "filtered group", "mask", "all"])
def test_each_source_type_is_stylized_as_rendered(gimp, stylizer, kind):
    if kind == "text":
        gimp.add_text("source")
    elif "group" in kind:
        gimp.add_layer("cat", add_alpha(CAT, 255).tobytes(), 60, 50, 200, 160, True, "source")
    else:
        gimp.add_layer("source", add_alpha(CAT, 255).tobytes(), 60, 50, 200, 160)
    if "filter" in kind:
        gimp.add_filter("source")
    if kind == "mask":
        gimp.add_mask("source", create_disk_mask(CAT).tobytes())
    gimp.set_visible("photo", kind == "all")
    visible_image, source = gimp.read_image(), gimp.describe_layer("source")
    drawable = "source's mask" if kind == "mask" else "source"
    assert gimp.call_procedure(STYLIZE, [drawable], {"all_layers": kind == "all"}) == RESULT_NAME
    # The text's antialiased edge is translucent, so its result is clipped to it.
    assert gimp.list_layers()[0] == (
        ["source (Scumble)", [RESULT_NAME, "source"]] if kind == "text" else RESULT_NAME
    )
    assert gimp.describe_layer("source") == source
    assert gimp.get_state()["images"] == 1
    gimp.set_visible("source", kind == "text")
    expected, result = stylizer.stylize(visible_image, "impasto").image, gimp.read_image()
    assert compute_difference(result[..., 3], visible_image[..., 3]).max() <= 1
    assert compute_difference(result, expected)[visible_image[..., 3] == 255].max() <= 2


@pytest.mark.parametrize(
    ("precision", "profile"), [("U8_NON_LINEAR", None), ("U16_LINEAR", None), ("U8_NON_LINEAR", "adobe")]
)
@pytest.mark.parametrize("kind", ["saved", "layer", "alpha", "layer's mask"])
def test_each_drawable_type_is_a_strength_map(gimp, kind, precision, profile):
    gimp.convert_image(precision, profile)
    ramp, white = create_ramp(PHOTO), np.full_like(PHOTO, 255)
    gimp.add_channel("saved", ramp.tobytes())
    for name, rgba in {
        "layer": add_alpha(np.dstack([ramp] * 3), 255),
        "alpha": add_alpha(white, ramp),
    }.items():
        gimp.add_layer(name, rgba[:, 100:].tobytes(), 100, 0, 380, 360)
        gimp.set_visible(name, False)
    if kind == "layer's mask":
        gimp.add_mask("layer", ramp[:, 100:].tobytes())
    gimp.select_mask(SOFT_MASK)
    before = gimp.read_image("uint16")
    # At this strength, the layer's alpha is the product of the mask and the map.
    assert gimp.call_procedure(STYLIZE, ["photo"], {"strength_map": kind, "strength": 0.1}) == RESULT_NAME
    x, y, width, height = gimp.describe_layer(RESULT_NAME)["rectangle"]
    alpha = np.frombuffer(gimp.describe_layer(RESULT_NAME)["mask"], np.uint8).reshape(height, width)
    assert compute_difference(alpha, (SOFT_MASK / 255 * ramp)[y : y + height, x : x + width]).max() <= 2
    assert compute_difference(gimp.read_image("uint16"), before)[ramp == 0].max() <= 1


def test_strength_map_seed_and_numeric_colors_match_the_python_api(gimp, stylizer):
    ramp, options = create_ramp(PHOTO), {"seed": 2**31 - 1, "colors": 0.4}
    gimp.add_channel("saved", ramp.tobytes())
    assert gimp.call_procedure(STYLIZE, ["photo"], options | {"strength_map": "saved"}) == RESULT_NAME
    result = gimp.read_image()[..., :3]
    expected = stylizer.stylize(PHOTO, "impasto", strength_map=ramp, **options).image
    assert compute_difference(result, expected).mean() < 0.1
    assert np.array_equal(result[ramp == 0], PHOTO[ramp == 0])


def test_strength_map_from_an_image_of_another_size_is_rejected(gimp):
    gimp.add_layer("map", None, 0, 0, 10, 10)
    gimp.open_image(CAT)
    outcome = gimp.call_procedure(STYLIZE, ["photo"], {"strength_map": "map"})
    assert "The strength map is 480 x 360 but the image is 200 x 160" in outcome
    assert gimp.list_layers() == ["photo"]


def test_arguments_of_earlier_releases_keep_their_positions(gimp):
    expected_names = (
        "run-mode image drawables style style-layer style-size colors strength stroke-scale method "
        "protect-faces blend-edge grow feather all-layers click exclude box add subtract choice "
        "seed strength-map "
    )
    assert " ".join(gimp.describe_arguments(STYLIZE)).startswith(expected_names)


def test_layer_can_be_the_style(gimp, stylizer):
    gimp.add_layer("cat", add_alpha(CAT, 255).tobytes(), 60, 50, 200, 160)
    gimp.set_visible("cat", False)
    assert gimp.call_procedure(STYLIZE, ["photo"], {"style_layer": "cat"}) == "Scumble: cat"
    assert compute_difference(gimp.read_image()[..., :3], stylizer.stylize(PHOTO, CAT).image).max() <= 1


@pytest.mark.parametrize(
    ("procedure", "drawables", "arguments", "phrase"),
    [
        (STYLIZE, ["photo"], {"strength": 7}, "from 0 to 1"),
        (STYLIZE, ["photo"], {"colors": "mauve"}, "content, style or a number from 0 to 1"),
        (STYLIZE, ["photo"], {"seed": -1}, "from 0 to 2147483647"),
        (STYLIZE, ["photo"], {"style_size": "big"}, "whole number"),
        (STYLIZE, ["photo"], {"style": "nope"}, "no style called 'nope'"),
        (STYLIZE, ["photo"], {"style": "/gone.jpg"}, "Cannot read the style"),
        (STYLIZE, ["photo"], {"click": "5;5"}, "X,Y"),
        (STYLIZE, ["photo"], {"click": "900,5"}, "outside"),
        (SELECT, ["photo"], {"target": "teapot"}, "teapot"),
        (STYLIZE, [], {}, "one layer"),
        (STYLIZE, ["photo", "blank"], {}, "one layer"),
        (STYLIZE, ["channel"], {}, "channel"),
        (STYLIZE, ["blank"], {}, "transparent"),
        (STYLIZE, ["empty"], {}, "empty"),
        (SELECT, ["photo"], {}, "Click on the object"),
        (SELECT, ["photo"], {"click": "5,5", "operation": "xor"}, "replace, add"),
    ],
)
def test_bad_input_fails_with_a_message_and_changes_nothing(gimp, procedure, drawables, arguments, phrase):
    gimp.add_layer("blank", None, 0, 0, 10, 10)
    gimp.add_empty_group("empty")
    outcome = gimp.call_procedure(procedure, drawables, arguments)
    assert outcome.startswith("failed: ")
    assert phrase in outcome
    assert gimp.list_layers() == [["empty", []], "blank", "photo"]
    assert not gimp.read_mask().any()


@pytest.mark.parametrize(
    ("precision", "base"), [("U8_NON_LINEAR", None), ("U16_LINEAR", None), ("U8_NON_LINEAR", "indexed")]
)
def test_click_arguments_define_selection_or_stylized_region(gimp, precision, base):
    gimp.open_image(data.coffee())
    gimp.convert_image(precision, None, base)
    drink, spoon = {"click": "290,150"}, {"click": "355,290"}
    assert gimp.call_procedure(SELECT, ["photo"], drink) == ""
    drink_mask = gimp.read_mask()
    assert drink_mask[150, 290] == 255
    assert drink_mask[290, 355] == 0
    assert gimp.list_layers() == ["photo"]
    assert gimp.call_procedure(SELECT, ["photo"], spoon | {"operation": "add"}) == ""
    assert gimp.read_mask()[[150, 290], [290, 355]].min() > 240
    assert gimp.call_procedure(SELECT, ["photo"], drink | {"operation": "subtract"}) == ""
    spoon_mask = gimp.read_mask()
    assert spoon_mask[150, 290] == 0
    assert spoon_mask[290, 355] > 240
    assert (gimp.get_state()["channels"], gimp.get_state()["active"]) == (0, ["photo"])
    assert gimp.call_procedure(STYLIZE, ["photo"], drink) == RESULT_NAME
    assert np.array_equal(gimp.read_mask(), spoon_mask)
    x, y, width, height = gimp.describe_layer(RESULT_NAME)["rectangle"]
    layer_mask = np.frombuffer(gimp.describe_layer(RESULT_NAME)["mask"], np.uint8).reshape(height, width)
    assert compute_difference(layer_mask, drink_mask[y : y + height, x : x + width]).max() <= 1
    assert len(np.unique(layer_mask)) > 50


@pytest.mark.parametrize(
    ("language", "interpreter"), [("python", "python-fu-eval"), ("scheme", "plug-in-script-fu-eval")]
)
def test_documented_batch_examples_run(gimp, language, interpreter):
    script = re.search(f"```{language}\n(.*?)```", (ROOT / "docs/gimp.md").read_text(), re.DOTALL)[1]
    cv2.imwrite(str(gimp.home / "photo.jpg"), PHOTO[..., ::-1])
    (gimp.home / "painted.png").unlink(missing_ok=True)
    command = [
        *GIMP_CONSOLE_COMMAND,
        "-i",
        "-d",
        "-f",
        f"--batch-interpreter={interpreter}",
        "-b",
        script,
        "--quit",
    ]
    subprocess.run(command, cwd=gimp.home, env=gimp.environment, check=True, timeout=120)
    assert 5 < compute_difference(cv2.imread(str(gimp.home / "painted.png"))[..., ::-1], PHOTO).mean() < 60


def test_openraster_file_opens_with_layer_offsets(gimp, layered):
    path, expected, original = layered
    gimp.open_file(str(path))
    assert gimp.list_layers() == ["Scumble: mosaic", "Bé & <co>", "Original"]
    assert compute_difference(gimp.read_image()[..., :3], expected).max() <= 1
    for name in gimp.list_layers()[:2]:
        gimp.set_visible(name, False)
    assert np.array_equal(gimp.read_image()[..., :3], original)
