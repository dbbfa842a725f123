"""Where results go in real Krita, how they composite, and editing them again."""

import shutil

import cv2
import numpy as np
import pytest

from devtools.helpers import add_alpha, compute_difference, create_disk_mask, create_photo, wait_until
from devtools.krita_harness import KRITA_MARKS

pytestmark = KRITA_MARKS
USES_OPENGL = False
WIDTH, HEIGHT = 240, 180
PHOTO, CAT = create_photo(WIDTH, HEIGHT), create_photo(WIDTH, HEIGHT, "chelsea")
SOFT_MASK = cv2.GaussianBlur(create_disk_mask(PHOTO, 0.35), (0, 0), 8)
ALPHA_RAMP = np.tile(np.linspace(0, 255, WIDTH).astype(np.uint8), (HEIGHT, 1))
RESULT = "Scumble: impasto"
PROPERTIES = {
    "multiply": {"setBlendingMode": "multiply"},
    "opacity": {"setOpacity": 128},
    "translucent": {},
    "hidden": {"setVisible": False},
    "inherit alpha": {"setInheritAlpha": True},
    "erase": {"setBlendingMode": "erase", "setOpacity": 200},
    "all": {"setBlendingMode": "overlay", "setOpacity": 170, "setInheritAlpha": True, "setLocked": True},
}


@pytest.fixture
def krita(krita):
    krita.choose_tab("Presets")  # it is empty, so no thumbnails are rendered for each new document
    return krita


def choose_style(krita, name):
    krita.choose_tab("Styles")
    krita.choose_style(name)


def encode_layer(rgb, alpha=255, left=0, top=0):
    """Return the arguments of `setPixelData`."""
    return [add_alpha(rgb[..., ::-1], alpha).tobytes(), left, top, *rgb.shape[1::-1]]


def list_names(krita):
    return [layer[0] for layer in krita.list_layers()]


def read_premultiplied(krita):
    image = krita.read_image().astype(float)
    return np.dstack([image[..., :3] * image[..., 3:] / 255, image[..., 3]])


def undo_until(krita, condition, action="edit_undo"):
    krita.trigger_action(action)
    wait_until(condition)


def open_stack(krita, case, cat=CAT):
    """Open a photo with a transparent top, under the active layer `cat` with the properties of `case`."""
    krita.open_image(PHOTO)
    krita.call_node("photo", "setPixelData", *encode_layer(PHOTO[:60], 0))
    krita.add_node("paint", "cat", encode_layer(cat, ALPHA_RAMP if case in ("translucent", "all") else 255))
    for method, value in PROPERTIES[case].items():
        krita.call_node("cat", method, value)
    krita.select_layer("cat")
    krita.select_mask(SOFT_MASK)


@pytest.mark.parametrize("case", PROPERTIES)
def test_composite_is_that_of_a_repainted_source(krita, stylizer, case):
    open_stack(krita, case)
    original, repainted = (
        read_premultiplied(krita),
        stylizer.stylize(krita.read_image("cat"), "impasto", SOFT_MASK),
    )
    step_count = krita.get_history()[0]
    krita.set_control("strength", 0)
    krita.apply_style()
    assert np.abs(read_premultiplied(krita) - original).max() <= 2
    assert krita.get_history()[0] == step_count + 1
    assert krita.get_active_node()[0] == "cat"
    names = list_names(krita)
    undo_until(krita, lambda: list_names(krita) == ["cat", "photo"])
    assert np.array_equal(read_premultiplied(krita), original)
    undo_until(krita, lambda: list_names(krita) == names, "edit_redo")
    assert np.abs(read_premultiplied(krita) - original).max() <= 2

    krita.select_layer("cat")
    krita.set_control("strength", 0.6)
    krita.apply_style()
    assert list_names(krita) == [names[0], RESULT, *names[1:]]
    actual = read_premultiplied(krita)
    open_stack(krita, case, repainted.image[..., :3])
    assert np.abs(actual - read_premultiplied(krita)).max() <= 4


@pytest.mark.parametrize("all_layers", [False, True])
def test_translucent_document_does_not_become_denser(krita, all_layers):
    krita.open_image(PHOTO)
    krita.call_node("photo", "setPixelData", *encode_layer(PHOTO, ALPHA_RAMP))
    krita.set_control("all_layers", all_layers)
    krita.apply_style()
    assert list_names(krita) == [RESULT, "photo"]
    assert np.array_equal(krita.read_image()[..., 3], ALPHA_RAMP)


def test_other_selected_layers_stay_out_of_the_group(krita):
    open_stack(krita, "multiply")
    krita.trigger_action("select_all_layers")
    krita.apply_style()
    assert krita.list_layers()[0] == ["cat + Scumble", "paintlayer", "paintlayer"]


def test_pass_through_group_is_refused(krita):
    krita.open_image(PHOTO)
    krita.add_node("group", "group", "photo")
    krita.call_node("group", "setPassThroughMode", True)
    krita.select_layer("group")
    krita.press_button("Apply")
    assert "All visible layers" in krita.wait_until_idle()["message"]


@pytest.mark.parametrize("space", [None, ("RGBA", "U16", "sRGB-elle-V2-srgbtrc.icc")], ids=str)
def test_result_shows_only_while_its_frame_is_held(krita, space):
    krita.open_image(PHOTO, space=space)
    frames = [CAT, PHOTO[::-1], CAT[:, ::-1]]
    krita.add_frames([encode_layer(frame) for frame in frames], 3)
    krita.set_time(4)
    krita.select_layer("frames")

    def read_frames():
        for time in range(8):
            krita.set_time(time)
            yield krita.read_image()[..., :3]

    def list_changed_frames():
        return [time for time, x in enumerate(read_frames()) if not np.array_equal(x, frames[time // 3])]

    step_count = krita.get_history()[0]
    krita.apply_style()
    assert krita.get_history()[0] == step_count + 1
    assert list_changed_frames() == [3, 4, 5]
    for time, expected_frames, layer_count in ((3, [3, 4, 5], 3), (7, [3, 4, 5, 6, 7], 4)):
        krita.set_time(time)
        krita.select_layer(RESULT)
        krita.apply_style()  # it replaces the result on its own frames, and adds a layer on others
        assert (list_changed_frames(), len(list_names(krita))) == (expected_frames, layer_count)
    saved_frames = list(read_frames())
    assert krita.save_as(str(krita.home / "animation.kra"))
    krita.close_documents()
    krita.open_document(krita.home / "animation.kra")
    assert np.array_equal(list(read_frames()), saved_frames)
    for _ in range(2):
        krita.call_node(RESULT, "remove")
    assert list_changed_frames() == []


def test_second_region_is_painted_from_the_source_above_the_first(krita, stylizer):
    krita.open_image(PHOTO)
    masks = create_disk_mask(PHOTO, 0.3, (0.4, 0.5)), create_disk_mask(PHOTO, 0.3, (0.7, 0.5))
    for style, mask in zip(("impasto", "mosaic"), masks, strict=True):
        krita.select_mask(mask)
        choose_style(krita, style)
        krita.apply_style()
    assert list_names(krita) == ["Scumble: mosaic", RESULT, "photo"]
    expected = stylizer.stylize(PHOTO, "mosaic", masks[1]).image
    assert compute_difference(krita.read_image()[..., :3], expected)[masks[1] == 255].max() <= 1


def test_whole_job_survives_saving_and_the_loss_of_the_style_file(krita, stylizer):
    coffee, cup, table = create_photo(480, 320, "coffee"), (232, 190), (440, 280)
    krita.open_image(coffee)
    krita.set_view(1)
    (directory := krita.home / "paintings").mkdir()
    krita.drop_file(str(krita.write_image(CAT, "paintings/cat.png")))
    krita.set_control("seed", 7)
    krita.press_button("Pick")
    krita.wait_until_idle()
    krita.pick_point(cup)
    krita.apply_style()
    krita.press_button("Invert")
    choose_style(krita, "mosaic")
    krita.set_control("seed", 0)
    krita.apply_style()
    subject, background = (krita.read_image(f"Scumble: {name}")[..., 3] for name in ("cat", "mosaic"))
    assert np.array_equal(subject, 255 - background)
    assert (subject[cup[::-1]], subject[table[::-1]]) == (255, 0)
    assert krita.save_as(str(krita.home / "job.kra"))
    krita.close_documents()
    shutil.rmtree(directory)

    krita.open_document(krita.home / "job.kra")
    state, saved = krita.select_layer("Scumble: cat"), krita.read_image()
    assert (state["style"], state["numbers"]["seed"], len(state["picks"])) == ("cat", "7", 1)
    assert "Editing" in state["edit"]
    krita.set_control("strength", 0.9)
    step_count = krita.get_history()[0]
    krita.apply_style()
    assert list_names(krita) == ["Scumble: mosaic", "Scumble: cat", "photo"]
    assert krita.get_history()[0] == step_count + 1
    expected = stylizer.stylize(coffee, CAT, subject, seed=7, strength=0.9).image
    edited = krita.read_image()
    assert compute_difference(edited[..., :3], expected)[subject == 255].max() <= 1
    undo_until(krita, lambda: np.array_equal(krita.read_image(), saved))
    assert krita.select_layer("Scumble: cat")["numbers"]["strength"] == "0.60"
    undo_until(krita, lambda: np.array_equal(krita.read_image(), edited), "edit_redo")
    assert krita.select_layer("Scumble: cat")["numbers"]["strength"] == "0.90"
    krita.choose_tab("History")
    assert any(label.startswith("mosaic") for label in krita.get_state()["styles"])


@pytest.mark.parametrize("all_layers", [False, True])
def test_refresh_reads_the_retouched_source_and_keeps_the_result_properties(krita, stylizer, all_layers):
    krita.open_image(PHOTO)
    krita.set_control("all_layers", all_layers)
    krita.apply_style()
    krita.add_node("paint", "notes", encode_layer(CAT[:50]))
    krita.call_node("photo", "setPixelData", *encode_layer(CAT))
    properties = {"Opacity": 99, "BlendingMode": "screen", "Visible": False, "Name": "mine"}
    for name, value in properties.items():
        krita.call_node(RESULT, f"set{name}", value)
    krita.select_layer("mine")
    krita.apply_style()
    assert list_names(krita) == ["notes", "mine", "photo"]
    assert {x: krita.call_node("mine", x[0].lower() + x[1:]) for x in properties} == properties
    krita.call_node("mine", "setVisible", True)
    assert (
        compute_difference(krita.read_image("mine")[..., :3], stylizer.stylize(CAT, "impasto").image).max()
        <= 1
    )


@pytest.mark.parametrize(("node", "answer"), [(RESULT, "Keep Both"), ("Edge", "Replace")])
def test_painted_result_is_replaced_only_on_request(krita, node, answer):
    krita.open_image(PHOTO)
    krita.apply_style()
    unpainted = krita.read_image()
    krita.call_node(node, "setPixelData", b"\x01\x02\x03\xff", 5, 5, 1, 1)
    painted = krita.read_image(RESULT)
    krita.select_layer(node)
    krita.apply_style()
    assert "by hand" in krita.get_state()["edit"]
    assert np.array_equal(krita.read_image(RESULT), painted)
    krita.press_button(answer)
    krita.wait_until_idle()
    assert list_names(krita) == [RESULT] * (2 if answer == "Keep Both" else 1) + ["photo"]
    assert np.array_equal(krita.read_image(), unpainted)


def test_records_of_replaced_layers_are_removed_after_reopening(krita):
    krita.open_image(PHOTO)
    krita.apply_style()
    for _ in range(2):
        krita.select_layer(RESULT)
        krita.apply_style()
    assert krita.count_records() == 3
    assert krita.save_as(str(krita.home / "records.kra"))
    krita.close_documents()
    krita.open_document(krita.home / "records.kra")
    assert not krita.get_history()[1]
    krita.select_layer("photo")
    krita.apply_style()
    assert krita.count_records() == 2


def test_brush_strokes_on_the_strength_map_reach_the_preview_and_the_result(krita):
    krita.open_image(PHOTO)
    krita.set_view(2)
    krita.press_button("Paint")
    wait_until(lambda: krita.get_active_node()[0] == "Scumble strength")
    krita.wait_until_idle()
    assert np.array_equal(krita.read_image()[..., :3], PHOTO)
    assert krita.read_preview()[90, 120, 3] == 255
    krita.drag_mouse((40, 90), (200, 90))
    wait_until(lambda: not krita.read_preview()[90, 120:200, 3].any())
    krita.apply_style()
    is_black = krita.read_image("Scumble strength")[..., 0] == 0
    is_unchanged = (krita.read_image()[..., :3] == PHOTO).all(2)
    assert is_unchanged[is_black].all()
    assert is_unchanged[~is_black].mean() < 0.2
    assert (krita.get_active_node()[0], krita.get_state()["strength_map"]) == ("photo", "None")
    assert krita.select_layer(RESULT)["strength_map"] == "Scumble strength"


@pytest.mark.parametrize("name", ["ramp", "ramp: Transparency Mask 1"])
def test_any_layer_or_mask_is_a_strength_map(krita, stylizer, name):
    krita.open_image(PHOTO)
    krita.add_node("paint", "ramp", encode_layer(np.dstack([ALPHA_RAMP] * 3)))
    strength_map = ALPHA_RAMP
    if ":" in name:
        krita.select_layer("ramp")
        krita.trigger_action("add_new_transparency_mask")
        wait_until(lambda: krita.get_active_node()[1] == "transparencymask")
        strength_map = SOFT_MASK
        krita.call_node(krita.get_active_node()[0], "setPixelData", SOFT_MASK.tobytes(), 0, 0, WIDTH, HEIGHT)
    krita.call_node("ramp", "setVisible", False)
    krita.select_layer("photo")
    krita.choose_menu_item("Strength map", name)
    krita.apply_style()
    expected = stylizer.stylize(
        PHOTO, "impasto", strength_map=np.where(strength_map > 1, strength_map, 0)
    ).image
    assert compute_difference(krita.read_image()[..., :3], expected).max() <= 2


@pytest.mark.parametrize("case", ["all", "replaced"])
def test_preview_is_the_composite_that_apply_gives(krita, case):
    open_stack(krita, "all" if case == "all" else "opacity")
    krita.add_node("paint", "lines", encode_layer(PHOTO[80:100], 255, 0, 80))
    krita.call_node("lines", "setBlendingMode", "difference")
    krita.select_layer("cat")
    if case == "replaced":
        krita.apply_style()
        krita.select_layer(RESULT)
        krita.set_control("grow", -20)
    history = krita.get_history()
    choose_style(krita, "mosaic")
    krita.wait_until_idle()
    preview, (left, top, right, bottom) = krita.read_preview(), map(round, krita.get_preview_edges())
    assert krita.get_history() == history
    before = krita.read_image()
    krita.apply_style()
    shown, applied = before.copy(), krita.read_image()
    shown[top:bottom, left:right] = preview
    is_visible = applied[..., 3] > 0
    assert compute_difference(shown, applied)[is_visible].max() <= 3
    assert compute_difference(before, applied)[is_visible].max() > 20
