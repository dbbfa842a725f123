"""Several regions, editing again, strength maps and the gallery, in the dialog in real GIMP."""

import shutil

import cv2
import numpy as np
import pytest

from devtools.desktop import require_program
from devtools.gimp_harness import GIMP_COMMAND
from devtools.helpers import add_alpha, compute_difference, create_disk_mask, create_photo, wait_until
from scumble_client import Options
from scumble_client.plugin.face_controller import OUTLINE_RGB

pytestmark = [
    pytest.mark.gimp,
    require_program(GIMP_COMMAND and all(map(shutil.which, ("Xvfb", "xdotool"))), "GIMP 3, Xvfb and xdotool"),
]
SCREEN_SIZE, SIZE = (1366, 768), (150, 100)
COFFEE, CAT, DRINK = create_photo(*SIZE, "coffee"), create_photo(*SIZE, "chelsea"), (72, 37)
FAST_OPTIONS, DISK_MASK = {"style_size": 64, "stroke_scale": 1}, create_disk_mask(COFFEE)
IMPASTO, INK, MOSAIC, STRENGTH_MAP = "Scumble: impasto", "Scumble: ink", "Scumble: mosaic", "Scumble strength"
BLACK, BLUE = [0, 0, 0, 255], [0, 0, 255, 255]


@pytest.fixture(autouse=True)
def open_photo(gimp):
    gimp.settings_path.write_text('{"style_size": 64, "stroke_scale": 1, "hints": false}')
    gimp.open_image(COFFEE)


def add_result(gimp, source="photo", **arguments):
    """Add a result with a script's call, and make it the active layer."""
    name = gimp.call_procedure("scumble-stylize", [source], FAST_OPTIONS | arguments)
    gimp.activate_drawable(name)
    return name


def undo(gimp, title_pattern):
    gimp.run_xdotool("mousemove", 700, 450)
    gimp.send_keys(gimp.wait_for_window(title_pattern), "ctrl+z")


def measure_view_error(view, image, mask=...):
    """Return the mean difference between the dialog's `view` and the opaque `image`, in 8-bit levels."""
    view = cv2.resize(view, image.shape[1::-1], interpolation=cv2.INTER_AREA)
    return compute_difference(view, image[..., :3])[mask].mean()


def test_two_regions_and_a_strength_map_can_be_edited_after_reopening(gimp):
    gimp.open_dialog()
    gimp.operate_dialog(("click_canvas", *DRINK), ("click_tile", "mosaic"))
    state = gimp.operate_dialog("Apply")
    assert (state["source"], state["can_clear"], gimp.list_layers()) == ("photo", False, [MOSAIC, "photo"])
    subject_image = gimp.read_image()
    view = gimp.read_dialog_view()
    assert measure_view_error(view, subject_image) < measure_view_error(view, COFFEE)
    gimp.operate_dialog("Invert", ("click_tile", "ink"), ("set_control", "strength", 0.8))
    unpainted = gimp.operate_dialog("Paint")
    assert (unpainted["map"], unpainted["source"]) == (STRENGTH_MAP, "photo")
    assert gimp.get_state()["active"] == [STRENGTH_MAP]
    gimp.paint_rectangle(STRENGTH_MAP, BLACK, 0, 0, 30, 100)
    assert gimp.wait_for_dialog()["preview"] != unpainted["preview"]
    assert gimp.operate_dialog("Apply", "OK") == {"outcome": INK}
    assert gimp.list_layers() == [STRENGTH_MAP, INK, MOSAIC, "photo"]
    assert gimp.get_state()["active"] == ["photo"]
    image = gimp.read_image()
    assert np.array_equal(image[:, :30, :3], COFFEE[:, :30])
    assert np.array_equal(image[DRINK[::-1]], subject_image[DRINK[::-1]])
    assert compute_difference(image[:, 120:, :3], COFFEE[:, 120:]).mean() > 3

    assert gimp.save_as(str(gimp.home / "job.xcf"))
    gimp.close_images()
    gimp.settings_path.unlink()
    gimp.open_file(str(gimp.home / "job.xcf"))
    gimp.activate_drawable(INK)
    state = gimp.open_dialog()
    assert INK in state["edit"]
    assert (state["source"], state["map"], state["current_tiles"]) == ("photo", STRENGTH_MAP, ["ink"])
    assert (state["is_inverted"], state["numbers"]["strength"]) == (True, "0.80")
    view = gimp.read_dialog_view()
    assert measure_view_error(view, image) < 0.6 * measure_view_error(view, COFFEE)
    assert any(label.startswith("mosaic") for label in gimp.operate_dialog("History")["tiles"])
    assert gimp.operate_dialog("Cancel") == {"outcome": "cancelled"}
    assert not gimp.get_state()["dirty"]

    gimp.open_dialog()
    assert gimp.operate_dialog(("click_tile", "impasto"), "OK") == {"outcome": IMPASTO}
    assert gimp.list_layers() == [STRENGTH_MAP, IMPASTO, MOSAIC, "photo"]
    assert np.array_equal(gimp.read_image()[:, :30, :3], COFFEE[:, :30])
    undo(gimp, "job.xcf")
    wait_until(lambda: gimp.list_layers() == [STRENGTH_MAP, INK, MOSAIC, "photo"])
    assert np.array_equal(gimp.read_image(), image)
    assert gimp.get_state() | {"active": None} == {"dirty": False, "active": None, "channels": 0, "images": 1}


def test_grouping_and_parasites_are_part_of_the_one_undo_step(gimp):
    gimp.add_layer("cat", add_alpha(CAT, 255).tobytes(), 0, 0, *SIZE)
    gimp.set_layer_properties("cat", {"mode": "MULTIPLY"})
    original = gimp.read_image()
    gimp.open_dialog()
    assert gimp.operate_dialog("Apply", "Cancel") == {"outcome": IMPASTO}
    assert gimp.list_layers() == [["cat (Scumble)", [IMPASTO, "cat"]], "photo"]
    assert gimp.list_parasites(IMPASTO) == ["scumble-record", "scumble-source"]
    assert (gimp.list_parasites("cat"), gimp.list_parasites()) == (["scumble-id"], ["scumble-history"])
    undo(gimp, "150x100")
    wait_until(lambda: gimp.list_layers() == ["cat", "photo"])
    assert gimp.list_parasites("cat") == gimp.list_parasites() == []
    assert np.array_equal(gimp.read_image(), original)


def test_dialog_follows_the_selection_and_the_active_layer_after_apply(gimp):
    gimp.add_layer("cat", add_alpha(CAT, 255).tobytes(), 0, 0, *SIZE)
    gimp.select_mask(DISK_MASK)
    assert gimp.open_dialog()["source"] == "cat"
    assert gimp.operate_dialog("Apply")["preview"] is None
    gimp.select_mask(255 - DISK_MASK)
    assert gimp.wait_for_dialog()["preview"]
    gimp.activate_drawable(f"{IMPASTO}'s mask")
    assert IMPASTO in gimp.wait_for_dialog()["edit"]
    gimp.activate_drawable("photo")
    state = gimp.wait_for_dialog()
    assert (state["source"], state["edit"]) == ("photo", "")
    gimp.operate_dialog(("click_tile", "ink"), "OK")
    assert gimp.list_layers() == [IMPASTO, "cat", INK, "photo"]


def test_result_is_refreshed_after_retouching_and_keeps_its_properties(gimp, stylizer):
    add_result(gimp, style="ink")
    add_result(gimp, style="mosaic")
    gimp.set_visible(MOSAIC, False)
    gimp.set_layer_properties(INK, {"mode": "SCREEN", "opacity": 40, "visible": False})
    properties, retouched = gimp.get_layer_properties(INK), COFFEE.copy()
    gimp.paint_rectangle("photo", BLUE, 0, 0, 40, 40)
    retouched[:40, :40] = BLUE[:3]
    gimp.duplicate_image()
    gimp.activate_drawable(INK)
    assert "hidden" in gimp.open_dialog()["message"]
    assert gimp.operate_dialog("OK") == {"outcome": INK}
    assert gimp.list_layers() == [MOSAIC, INK, "photo"]
    assert gimp.get_layer_properties(INK) == properties
    gimp.set_layer_properties(INK, {"mode": "NORMAL", "opacity": 100, "visible": True})
    expected = stylizer.stylize(retouched, "ink", **FAST_OPTIONS).image
    assert compute_difference(gimp.read_image()[..., :3], expected).max() <= 1


@pytest.mark.parametrize(
    ("painted_drawable", "answer", "expected_layers"),
    [(INK, "Replace", [MOSAIC, "photo"]), (f"{INK}'s mask", "Keep Both", [MOSAIC, INK, "photo"])],
)
def test_painted_result_is_not_replaced_without_an_answer(gimp, painted_drawable, answer, expected_layers):
    add_result(gimp, style="ink")
    gimp.paint_rectangle(painted_drawable, BLACK, 70, 50, 1, 1)
    gimp.open_dialog()
    assert "changed by hand" in gimp.operate_dialog(("click_tile", "mosaic"), "OK")["question"]
    assert gimp.operate_dialog("Not Now")["question"] == ""
    assert gimp.list_layers() == [INK, "photo"]
    assert gimp.operate_dialog("OK", answer) == {"outcome": MOSAIC}
    assert gimp.list_layers() == expected_layers


@pytest.mark.parametrize(("precision", "base"), [("U16_LINEAR", None), (None, "indexed")])
def test_saving_does_not_count_as_painting(gimp, precision, base):
    gimp.convert_image(precision, None, base)
    gimp.select_mask(cv2.GaussianBlur(DISK_MASK, (0, 0), 3))
    add_result(gimp)
    assert gimp.save_as(str(gimp.home / "saved.xcf"))
    gimp.open_file(str(gimp.home / "saved.xcf"))
    assert IMPASTO in gimp.open_dialog()["edit"]
    assert gimp.operate_dialog("OK") == {"outcome": IMPASTO}
    assert gimp.list_layers() == [IMPASTO, "photo"]


def test_result_without_a_usable_record_is_an_ordinary_layer(gimp):
    gimp.add_layer(INK, add_alpha(CAT, 255).tobytes(), 0, 0, *SIZE)  # as release 0.5.0 added it
    gimp.add_mask(INK, DISK_MASK.tobytes())
    gimp.activate_drawable(INK)
    state = gimp.open_dialog()
    assert (state["source"], state["edit"], state["message"]) == (INK, "", "")
    gimp.operate_dialog("Cancel")
    gimp.set_parasite(INK, "scumble-record", '{"version": 99}')
    assert "upgrade" in gimp.open_dialog()["message"]
    gimp.operate_dialog("OK")
    assert gimp.list_layers() == [IMPASTO, INK, "photo"]


@pytest.mark.parametrize("kind", ["plain", "layer above", "multiply", "replaced", "gray", "downscaled"])
def test_preview_looks_like_the_applied_image(gimp, kind):
    size = (1650, 1100) if kind == "downscaled" else SIZE
    cat = add_alpha(cv2.resize(CAT, size), 255)
    if kind == "downscaled":
        gimp.settings_path.write_text('{"style_size": 64, "stroke_scale": 8, "hints": false}')
        gimp.open_image(cv2.resize(COFFEE, size))
    gimp.add_layer("cat", cat.tobytes(), size[0] // 10, 0, *size)
    gimp.select_mask(create_disk_mask(cat))
    if kind in ("layer above", "downscaled"):
        gimp.add_layer("above", cat.tobytes(), size[0] // 2, 0, *size)
    if kind == "downscaled":
        gimp.add_layer("dot", None, 2, 2, 1, 1, False)
        gimp.add_empty_group("empty")
        gimp.add_filter("above")
    if kind in ("multiply", "downscaled"):
        gimp.set_layer_properties("cat", {"mode": "MULTIPLY", "opacity": 80})
    gimp.convert_image(None, None, "gray" if kind == "gray" else None)
    gimp.activate_drawable("cat")
    if kind == "replaced":
        gimp.set_layer_properties(add_result(gimp, "cat", style="ink", grow=15), {"opacity": 70})
    original = gimp.read_image()
    gimp.open_dialog()
    state = gimp.operate_dialog(
        ("set_control", "grow", 0), ("set_control", "colors", 1), ("click_tile", "mosaic")
    )
    view = gimp.read_dialog_view()
    assert state["is_composite"] == (kind != "plain")
    assert state["draft_label_states"] == [[False, False], [True, True]]
    gimp.operate_dialog("OK")
    applied = gimp.read_image()
    is_changed = compute_difference(applied, original).max(axis=2) > 10
    assert measure_view_error(view, applied, is_changed) < 0.5 * measure_view_error(
        view, original, is_changed
    )
    assert measure_view_error(view, applied, ~is_changed) < 4
    assert gimp.get_state()["images"] == 1 + (kind == "downscaled")


def test_any_drawable_can_be_chosen_as_the_strength_map(gimp):
    half = np.zeros_like(DISK_MASK)
    half[:, 75:] = 255
    gimp.add_channel("right <half>", half.tobytes())
    gimp.open_dialog()
    assert gimp.operate_dialog(("choose_menu_entry", "map_button", "right <half>"))["map"] == "right <half>"
    gimp.operate_dialog("OK")
    assert np.array_equal(gimp.read_image()[:, :75, :3], COFFEE[:, :75])
    gimp.duplicate_image()
    gimp.activate_drawable(IMPASTO)
    assert gimp.open_dialog()["map"] == "right <half>"
    gimp.operate_dialog(("choose_menu_entry", "map_button", "None"), "OK")
    assert compute_difference(gimp.read_image()[:, :75, :3], COFFEE[:, :75]).mean() > 3


@pytest.mark.parametrize("origin", ["Clipboard", "Selection In", "Layer"])
def test_style_comes_from_another_image_and_repeat_keeps_it(gimp, stylizer, origin):
    gimp.open_image(CAT)
    assert gimp.save_as(str(gimp.home / "cat.xcf"))
    gimp.open_file(str(gimp.home / "cat.xcf"))
    mask = np.zeros_like(DISK_MASK)
    mask[10:90, 20:120] = 255
    gimp.select_mask(mask)
    gimp.copy_to_clipboard("photo")
    gimp.open_image(COFFEE)
    gimp.open_dialog()
    path = [origin] if origin == "Clipboard" else [origin, "cat"]
    name = gimp.operate_dialog(("choose_menu_entry", "style_button", *path), "OK")["outcome"]
    expected = stylizer.stylize(
        COFFEE, CAT if origin == "Layer" else CAT[10:90, 20:120], **FAST_OPTIONS
    ).image
    assert compute_difference(gimp.read_image()[..., :3], expected).max() <= 1
    gimp.remove_layer(name)
    assert gimp.call_procedure("scumble-stylize", ["photo"], None, "WITH_LAST_VALS") == name
    assert compute_difference(gimp.read_image()[..., :3], expected).max() <= 1


def test_gallery_shows_thumbnails_variations_and_presets(gimp):
    gimp.set_thumbnails_enabled(True)
    state = gimp.open_dialog()
    assert all(state["thumbnails"])
    assert len(set(state["thumbnails"])) == len(state["tiles"]) > 5
    variations = gimp.operate_dialog("Variations")
    assert len(set(filter(None, variations["thumbnails"]))) == 6
    state = gimp.operate_dialog(("click_tile", 5))
    assert (state["options"]["seed"], state["current_tiles"]) == (1, variations["tiles"][5:])
    name = "<b>Mine & _yours"
    gimp.choose_menu_entry("style_button", "Save as a Preset")
    assert gimp.operate_dialog(("enter_preset_name", name))["tiles"] == [name]
    gimp.operate_dialog(("set_control", "seed", 7))
    assert gimp.operate_dialog(("click_tile", name))["options"] == state["options"]
    assert gimp.operate_dialog(("choose_tile_menu_entry", name, "Remove"))["tiles"] == []


def test_target_is_picked_by_a_button_and_by_the_argument(gimp):
    portrait = create_photo()
    gimp.open_image(portrait)
    gimp.open_dialog()
    assert gimp.operate_dialog("People", "OK") == {"outcome": IMPASTO}
    assert add_result(gimp, style="ink", target="person") == INK
    assert gimp.describe_layer(INK)["mask"] == gimp.describe_layer(IMPASTO)["mask"]
    assert gimp.call_procedure("scumble-select", ["photo"], {"target": "person"}) == ""
    assert (gimp.read_mask()[45, 105], gimp.read_mask()[20, 160]) == (255, 0)
    assert np.array_equal(gimp.read_image()[20, 160, :3], portrait[20, 160])


def test_click_removes_an_outlined_face_from_a_composited_preview(gimp, stylizer):
    portrait = create_photo(400, 400)
    gimp.open_image(portrait)
    gimp.add_layer("above", None, 0, 0, 10, 10)
    gimp.activate_drawable("photo")
    gimp.open_dialog()
    state = gimp.operate_dialog("Faces")
    ((left, top, right, bottom),) = state["faces"]
    assert state["is_composite"]
    assert (gimp.read_dialog_view() == OUTLINE_RGB).all(axis=2).sum() > 4 * (right - left)
    assert gimp.operate_dialog(("click_canvas", (left + right) // 2, (top + bottom) // 2))["faces"] == []
    gimp.operate_dialog("OK")
    expected = stylizer.stylize(portrait, "impasto", protect_faces=False, **FAST_OPTIONS).image
    assert compute_difference(gimp.read_image()[..., :3], expected).max() <= 1


def test_mouse_click_on_the_current_tile_previews_it(gimp):
    gimp.open_dialog()
    assert gimp.operate_dialog("Apply")["preview"] is None
    gimp.run_xdotool("mousemove", *gimp.locate_tile("impasto"), "click", 1)
    wait_until(lambda: gimp.describe_dialog()["preview"])


def test_automatic_values_are_shown_and_the_controls_fit_the_screen(gimp, stylizer):
    gimp.settings_path.write_text('{"strength": 0.7, "hints": false}')
    numbers = gimp.open_dialog()["numbers"]
    assert numbers["stroke_scale"] == f"{Options(strength=0.7).get_stroke_scale(SIZE[0] * SIZE[1]):.2f}"
    assert numbers["style_size"] == str(stylizer.stylize(COFFEE, "impasto").style_size)
    layout = gimp.measure_layout()
    assert layout["overflow"] == 0
    assert np.all(np.array(layout["size"]) <= np.array(SCREEN_SIZE) - (0, 60))  # a title bar and a task bar
    gimp.operate_dialog(("expand_more", True))
    assert gimp.measure_layout()["size"] == layout["size"]
    gimp.leave_number_field("stroke_scale")
    assert gimp.describe_dialog()["options"]["stroke_scale"] == "auto"


def test_unknown_automatic_value_is_blank(gimp):
    gimp.settings_path.write_text('{"style": "/missing.png", "style_files": ["/missing.png"]}')
    assert "Cannot read the style" in gimp.open_dialog()["message"]
    state = gimp.operate_dialog(("leave_number_field", "style_size"))
    assert (state["numbers"]["style_size"], state["options"]["style_size"]) == ("", "auto")


@pytest.mark.parametrize("change", ["source deleted", "result deleted", "image closed"])
def test_dialog_survives_the_removal_of_what_it_shows(gimp, change):
    gimp.add_layer("cat", add_alpha(CAT, 255).tobytes(), 0, 0, *SIZE)
    add_result(gimp, "cat")
    gimp.open_dialog()
    if change == "image closed":
        gimp.close_displays()
        assert gimp.wait_for_dialog() == {"outcome": "cancelled"}
    else:
        gimp.remove_layer("cat" if change == "source deleted" else IMPASTO)
        assert gimp.wait_for_dialog()["source"] == (IMPASTO if change == "source deleted" else "cat")
