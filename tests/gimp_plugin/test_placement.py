"""Where a result goes and how it composites, in real GIMP without a display."""

import cv2
import numpy as np
import pytest

from devtools.desktop import require_program
from devtools.gimp_harness import GIMP_CONSOLE_COMMAND
from devtools.helpers import add_alpha, compute_difference, create_disk_mask, create_photo
from scumble.core.image import Image
from scumble.core.types import RegionRequest, StylizeRequest
from scumble.pipeline.document import REMAINDER_NAME, Document
from scumble.pipeline.regions import load_style
from scumble_client import LayerSpec, Options

pytestmark = [pytest.mark.gimp, require_program(GIMP_CONSOLE_COMMAND, "GIMP 3, as .ci/editors installs it")]
WIDTH, HEIGHT, FAST_OPTIONS = 128, 96, {"style_size": 64, "stroke_scale": 1}
PHOTO, CAT = create_photo(WIDTH, HEIGHT), create_photo(WIDTH, HEIGHT, "chelsea")
LEFT_MASK, RIGHT_MASK = (
    cv2.GaussianBlur(create_disk_mask(CAT, 0.3, (x, 0.5)), (0, 0), 5) for x in (0.4, 0.6)
)
GRADIENT = np.tile(np.linspace(-60, 400, WIDTH).clip(0, 255).astype(np.uint8), (HEIGHT, 1))
IMPASTO, INK, MOSAIC, GROUP = "Scumble: impasto", "Scumble: ink", "Scumble: mosaic", "cat (Scumble)"
CLIPPED = "CLIP_TO_BACKDROP"


def open_scene(gimp, cat=CAT, alpha=255, group=None, **properties):
    """Open the layer "cat", with `properties`, over a backdrop whose lowest rows are transparent."""
    backdrop = add_alpha(PHOTO, 255)
    backdrop[60:, :, 3] = 0
    gimp.open_image(backdrop)
    gimp.add_layer("cat", add_alpha(cat, alpha).tobytes(), 0, 0, WIDTH, HEIGHT, True, group)
    gimp.set_layer_properties("cat", properties)


def stylize_layer(gimp, name="cat", **arguments):
    return gimp.call_procedure("scumble-stylize", [name], FAST_OPTIONS | arguments)


def repeat_on_layer(gimp, name):
    gimp.settings_path.write_text('{"style": "mosaic", "style_size": 64, "stroke_scale": 1}')
    return gimp.call_procedure("scumble-stylize", [name], None, "WITH_LAST_VALS")


def measure_error(first, second):
    """Return the largest difference of two u8 RGBA composites, with premultiplied colors."""
    first, second = (np.dstack([x[..., :3] * (x[..., 3:] / 255), x[..., 3]]) for x in (first, second))
    return compute_difference(first, second).max()


@pytest.mark.parametrize(
    ("properties", "alpha"),
    [
        ({"mode": "MULTIPLY"}, 255),
        ({"opacity": 50}, 255),
        ({"composite_mode": CLIPPED}, 255),
        ({}, GRADIENT),
        ({"mode": "OVERLAY", "opacity": 70, "composite_mode": "UNION"}, GRADIENT),
        ({"mode": "SCREEN_LEGACY", "opacity": 80}, GRADIENT),
        ({"mode": "DIFFERENCE", "composite_mode": "CLIP_TO_LAYER"}, GRADIENT),
        ({"mode": "DISSOLVE", "opacity": 60}, 255),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else f"alpha{np.ndim(value)}d",
)
def test_composite_equals_that_of_the_source_with_the_new_colors(gimp, stylizer, properties, alpha):
    colors = stylizer.stylize(add_alpha(CAT, alpha), "impasto", LEFT_MASK, **FAST_OPTIONS).image[..., :3]
    open_scene(gimp, colors, alpha, **properties)
    expected = gimp.read_image()
    open_scene(gimp, CAT, alpha, **properties)
    gimp.select_mask(LEFT_MASK)
    original, source_properties = gimp.read_image(), gimp.get_layer_properties("cat")
    assert stylize_layer(gimp, style="ink", strength=0) == INK
    assert measure_error(gimp.read_image(), original) <= 2
    assert stylize_layer(gimp) == IMPASTO
    assert measure_error(gimp.read_image(), expected) <= 3 < measure_error(original, expected)
    assert gimp.list_layers() == [[GROUP, [IMPASTO, INK, "cat"]], "photo"]
    assert gimp.get_layer_properties("cat") == source_properties
    assert gimp.get_layer_properties(GROUP) == source_properties | {"opacity": 100}


@pytest.mark.parametrize(
    ("kind", "expected_layers"),
    [
        ("layer mask", [[GROUP, [IMPASTO, "cat"]], "photo"]),
        ("lowest of the image", [IMPASTO, "cat"]),
        ("lowest of a group", [["group", [IMPASTO, "cat"]], "photo"]),
        ("lowest of a pass-through group", [["group", [[GROUP, [IMPASTO, "cat"]]]], "photo"]),
        ("pass-through source", [["group (Scumble)", [IMPASTO, ["group", ["cat"]]]], "photo"]),
        ("all layers", [IMPASTO, "cat", "photo"]),
        ("hidden", [IMPASTO, "cat", "photo"]),
    ],
)
def test_strength_0_leaves_the_composite_unchanged(gimp, kind, expected_layers):
    is_grouped = "group" in kind or "pass-through" in kind
    open_scene(
        gimp,
        alpha=255 if kind in ("layer mask", "hidden") else GRADIENT,
        group="group" if is_grouped else None,
    )
    if kind == "layer mask":
        gimp.add_mask("cat", GRADIENT.tobytes())
    elif kind == "lowest of the image":
        gimp.remove_layer("photo")
        gimp.set_layer_properties("cat", {"mode": "MULTIPLY", "opacity": 60})
    elif "pass-through" in kind:
        gimp.set_layer_properties("group", {"mode": "PASS_THROUGH", "opacity": 80})
    gimp.set_visible("cat", kind != "hidden")
    gimp.select_mask(LEFT_MASK)
    original, name = gimp.read_image(), "group" if kind == "pass-through source" else "cat"
    assert stylize_layer(gimp, name, strength=0, all_layers=kind == "all layers") == IMPASTO
    assert gimp.list_layers() == expected_layers
    assert measure_error(gimp.read_image(), original) <= 2


def test_pass_through_group_that_blends_with_its_backdrop_is_rejected(gimp):
    open_scene(gimp, group="group", mode="MULTIPLY")
    gimp.set_layer_properties("group", {"mode": "PASS_THROUGH"})
    assert "pass-through group “group” blend with those below" in stylize_layer(gimp, "group")
    assert gimp.list_layers() == [["group", ["cat"]], "photo"]
    assert gimp.list_parasites("group") == gimp.list_parasites() == []


def test_new_result_goes_above_the_earlier_results_of_its_source(gimp):
    open_scene(gimp)
    gimp.add_layer("Scumble: 0.5.0", add_alpha(PHOTO, 255).tobytes(), 0, 0, WIDTH, HEIGHT)
    gimp.add_layer("line art", None, 0, 0, 10, 10)
    assert stylize_layer(gimp, style="ink") == INK
    gimp.add_layer("notes", None, 0, 0, 10, 10)
    gimp.move_layer("notes", None, 3)
    assert stylize_layer(gimp, "photo") == IMPASTO
    assert stylize_layer(gimp, style="mosaic") == MOSAIC
    assert gimp.list_layers() == ["line art", MOSAIC, INK, "Scumble: 0.5.0", "notes", "cat", IMPASTO, "photo"]


@pytest.mark.parametrize(
    "change", ["duplicated image", "duplicated source", "duplicated group", "pasted result"]
)
def test_repeat_on_a_result_adds_a_layer_from_its_source(gimp, stylizer, change):
    open_scene(gimp, group="group")
    assert stylize_layer(gimp, style="ink") == INK
    source_pixels, result_name = CAT.copy(), INK
    if change == "duplicated image":
        gimp.duplicate_image()
    elif change == "duplicated source":
        gimp.duplicate_layer("cat", "copy")
        gimp.paint_rectangle("copy", [0, 0, 255, 255], 0, 0, 50, 50)
        source_pixels[:50, :50] = 0, 0, 255
    elif change == "duplicated group":
        gimp.duplicate_layer("group", "copy")
        gimp.paint_rectangle("cat", [0, 0, 255, 255], 0, 0, 50, 50)
        result_name = gimp.list_layers()[0][1][0]
    else:  # the new image has the same layers and tattoos, and the pasted result is an ordinary layer
        source_pixels = gimp.read_image()[..., :3]
        open_scene(gimp, group="group")
        gimp.paste_layer_from_other_image(INK)
    result = gimp.describe_layer(result_name)
    assert repeat_on_layer(gimp, result_name) == MOSAIC
    assert gimp.describe_layer(result_name) == result
    expected = stylizer.stylize(source_pixels, "mosaic", **FAST_OPTIONS).image
    assert compute_difference(gimp.read_image()[..., :3], expected).max() <= 1


@pytest.mark.parametrize("is_pasted", [False, True])
def test_source_of_an_all_layers_result_is_the_layers_below_it_in_its_own_image(gimp, stylizer, is_pasted):
    open_scene(gimp, alpha=255)
    assert stylize_layer(gimp, style="ink", all_layers=True) == INK
    source_pixels = gimp.read_image()[..., :3] if is_pasted else CAT
    if is_pasted:
        open_scene(gimp)
        gimp.paste_layer_from_other_image(INK)
    assert repeat_on_layer(gimp, INK) == MOSAIC
    expected = stylizer.stylize(source_pixels, "mosaic", **FAST_OPTIONS).image
    assert compute_difference(gimp.read_image()[..., :3], expected).max() <= 1


@pytest.mark.parametrize(("left", "has_mask"), [(900, False), (-60, False), (-900, True)])
def test_style_layer_is_read_in_full_also_off_the_canvas(gimp, stylizer, left, has_mask):
    gimp.open_image(PHOTO)
    gimp.add_layer("cat", add_alpha(CAT, 255).tobytes(), left, -20, WIDTH, HEIGHT)
    gimp.set_visible("cat", False)
    if has_mask:
        gimp.add_mask("cat", b"\xff" * WIDTH * HEIGHT)
    assert stylize_layer(gimp, "photo", style_layer="cat") == "Scumble: cat"
    expected = stylizer.stylize(PHOTO, CAT, **FAST_OPTIONS).image
    assert compute_difference(gimp.read_image()[..., :3], expected).max() <= 1


@pytest.mark.parametrize(
    ("alpha", "base_names"),
    [(255, ["Original"]), (GRADIENT, [REMAINDER_NAME, "Original"]), (GRADIENT, [])],
    ids=["opaque", "translucent", "layers only"],
)
def test_openraster_file_composites_as_the_flat_output(gimp, stylizer, alpha, base_names):
    image, layers_only = Image(add_alpha(CAT, alpha)), not base_names
    regions = [
        RegionRequest(LayerSpec(style, Options(colors="style", **FAST_OPTIONS)), load_style(style), mask)
        for style, mask in (("ink", LEFT_MASK), ("mosaic", RIGHT_MASK))
    ]
    document = Document(image, stylizer.run(StylizeRequest(image, regions)))
    (gimp.home / "regions.ora").write_bytes(document.encode(".ora", layers_only))
    gimp.open_file(str(gimp.home / "regions.ora"))
    expected, composite = (
        (document.merge_layers() if layers_only else document.flatten()).pixels,
        gimp.read_image(),
    )
    assert np.array_equal(composite[..., 3], expected[..., 3])
    assert compute_difference(composite, expected)[expected[..., 3] > 0].max() <= 1
    assert gimp.list_layers() == [MOSAIC, INK, *base_names]
    if not layers_only:
        original = np.frombuffer(gimp.read_u16_pixels("Original"), np.uint16).reshape(image.pixels.shape)
        assert np.array_equal(np.round(original / 257), image.pixels)
