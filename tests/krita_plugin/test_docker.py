"""The docker in real Krita, on a laptop's screen."""

import numpy as np
import pytest

from devtools.helpers import add_alpha, compute_difference, create_disk_mask, create_photo, wait_until
from devtools.krita_harness import KRITA_MARKS

pytestmark = KRITA_MARKS
SCREEN_SIZE, USES_OPENGL = (1366, 768), False
PHOTO, CAT = create_photo(240, 180), create_photo(200, 160, "chelsea")


def test_controls_fit_while_picking_and_editing(krita):
    krita.open_image(PHOTO)
    krita.set_view(2)
    krita.apply_style()
    krita.select_layer("Scumble: impasto")
    krita.call_node("Scumble: impasto", "setPixelData", bytes(4), 0, 0, 1, 1)
    krita.press_button("Apply")  # the question adds buttons
    assert krita.list_clipped_controls() == []
    krita.press_button("Pick")
    krita.wait_until_idle()
    krita.pick_point((120, 90))
    assert krita.list_clipped_controls() == []
    assert krita.capture_screen().shape[1::-1] == SCREEN_SIZE == tuple(krita.get_window_size())


def test_closing_the_docker_clears_the_canvas(krita):
    krita.open_image(PHOTO)
    krita.set_view(2)
    krita.press_button("Pick")
    krita.wait_until_idle()
    assert krita.pick_point((120, 90))["has_overlay"]
    krita.toggle_docker()
    try:
        wait_until(lambda: not krita.get_state()["has_overlay"] and not krita.is_intercepting_clicks())
    finally:
        krita.toggle_docker()


def test_clicking_the_current_style_previews_it(krita):
    krita.open_image(PHOTO)
    state = krita.get_state()
    assert state["preview"] is None
    krita.run_xdotool("mousemove", *krita.get_tile_position(state["current_row"]), "click", 1)
    wait_until(lambda: krita.get_state()["preview"] == "sharp")
    assert krita.get_state()["style"] == "impasto"


def test_automatic_values_are_shown_without_a_preview(krita, stylizer):
    krita.open_image(np.zeros((1800, 1800, 3), np.uint8))
    expected_size = str(stylizer.paint(PHOTO, "impasto", draft=True).style_size)
    numbers = krita.get_state()["numbers"]
    assert (numbers["style_size"], numbers["stroke_scale"]) == (expected_size, "2.00")


@pytest.mark.parametrize("origin", ["clipboard", "selection", "layer off the canvas"])
def test_style_comes_from_pixels(krita, stylizer, origin):
    style = CAT
    if origin == "selection":
        mask = create_disk_mask(CAT, 0.4)
        krita.open_image(CAT, "study.png")
        krita.select_mask(mask)
        style = add_alpha(CAT, mask)[np.ix_(mask.any(1), mask.any(0))]
    krita.open_image(PHOTO)
    if origin == "clipboard":
        krita.copy_to_clipboard(str(krita.write_image(CAT, "cat.png")))
        krita.choose_menu_item("Style From", "Clipboard")
    elif origin == "selection":
        krita.choose_menu_item("Style From", "Selection In", "study.png")
    else:
        krita.add_node("paint", "cat", [add_alpha(CAT[..., ::-1], 255).tobytes(), -900, 700, 200, 160])
        krita.select_layer("photo")
        krita.choose_menu_item("Style From", "Layer", "cat")
    krita.wait_until_idle()
    krita.apply_style()
    assert compute_difference(krita.read_image()[..., :3], stylizer.stylize(PHOTO, style).image).max() <= 1


def test_variation_becomes_a_preset_that_returns(krita):
    krita.open_image(PHOTO)
    wait_until(lambda: krita.get_state()["has_thumbnails"])
    krita.choose_tab("Variations")
    wait_until(lambda: krita.get_state()["has_thumbnails"])
    krita.choose_style(krita.get_state()["styles"][-1])
    numbers = krita.wait_until_idle()["numbers"]
    assert numbers["seed"] == "1"
    krita.save_preset("Bold & <b>")
    assert krita.wait_until_idle()["styles"] == ["Bold & <b>"]
    krita.set_control("seed", 9)
    krita.set_control("style_size", 100)
    krita.choose_style("Bold & <b>")
    assert krita.wait_until_idle()["numbers"] == numbers


def test_target_button_picks_a_region_or_reports_none(krita):
    krita.open_image(PHOTO)
    krita.press_button("People")
    assert krita.wait_until_idle()["picks"][0]["target"] == "person"
    krita.apply_style()
    alpha = krita.read_image("Scumble: impasto")[..., 3]
    assert (alpha[45, 105], alpha[20, 160]) == (255, 0)
    krita.open_image(CAT)
    krita.press_button("People")
    state = krita.wait_until_idle()
    assert ("person" in state["message"], state["picks"], state["preview"]) == (True, [], None)


def test_click_removes_and_restores_an_outlined_face(krita, stylizer):
    portrait = create_photo(400, 400)
    krita.open_image(portrait)
    krita.set_view(1)
    krita.press_button("Faces")
    ((left, top, right, bottom),) = krita.wait_until_idle()["faces"]
    for expected_count in (0, 1, 0):
        krita.click_canvas(((left + right) / 2, (top + bottom) / 2))
        wait_until(lambda count=expected_count: len(krita.wait_until_idle()["faces"]) == count)
    krita.apply_style()
    expected = stylizer.stylize(portrait, "impasto", protect_faces=False).image
    assert compute_difference(krita.read_image()[..., :3], expected).max() <= 1
