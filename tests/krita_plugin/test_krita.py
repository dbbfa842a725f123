"""The plugin in real Krita, against the real server that it starts."""

import json
import signal
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
from skimage import data

from devtools.desktop import (
    find_server_in,
    kill_servers,
    signal_servers,
)
from devtools.helpers import (
    add_alpha,
    compute_difference,
    create_disk_mask,
    create_photo,
    run_cli,
    wait_until,
)
from devtools.krita_harness import KRITA_MARKS
from scumble import advise

pytestmark = KRITA_MARKS
PHOTO = create_photo(480, 360)
SOFT_MASK = cv2.GaussianBlur(create_disk_mask(PHOTO, 0.3, (0.55, 0.45)), (0, 0), 3)
COFFEE = data.coffee()
CUP, SAUCER, SPOON, TABLE, DRINK = (290, 240), (150, 280), (355, 290), (540, 330), (290, 150)


def test_server_starts_automatically_and_gallery_lists_styles(krita):
    assert "Ready on" in krita.get_state()["server"]
    assert {"impasto", "ink"} <= set(krita.get_state()["styles"])


def test_apply_adds_one_undoable_layer_that_survives_saving(krita, stylizer):
    krita.open_image(PHOTO)
    krita.add_node("paint", "above")
    krita.activate_node("photo")
    krita.select_mask(SOFT_MASK)
    source, (step_count, _) = krita.read_raw_pixels("photo"), krita.get_history()
    krita.apply_style()
    mask = [] if krita.version.startswith("5.1") else ["transparencymask"]
    assert krita.list_layers() == [["above"], ["Scumble: impasto", *mask], ["photo"]]
    assert krita.get_history()[0] == step_count + 1
    assert krita.read_raw_pixels("photo") == source
    assert krita.read_selection() == SOFT_MASK.tobytes()
    result = krita.read_image()[..., :3]
    assert compute_difference(result, stylizer.stylize(PHOTO, "impasto", SOFT_MASK).image).max() <= 2
    assert np.array_equal(result[SOFT_MASK == 0], PHOTO[SOFT_MASK == 0])
    krita.trigger_action("edit_undo")
    wait_until(lambda: len(krita.list_layers()) == 2 and np.array_equal(krita.read_image()[..., :3], PHOTO))
    krita.trigger_action("edit_redo")
    wait_until(lambda: len(krita.list_layers()) == 3)
    assert krita.save_as(str(krita.home / "saved.kra"))
    krita.close_documents()
    krita.open_document(krita.home / "saved.kra")
    assert np.array_equal(krita.read_image()[..., :3], result)


@pytest.mark.parametrize(
    "space",
    [
        ("RGBA", "U16", "sRGB-elle-V2-g10.icc"),
        ("RGBA", "U16", "sRGB-elle-V2-srgbtrc.icc"),
        ("RGBA", "U8", "ClayRGB-elle-V2-g22.icc"),
        ("RGBA", "F16", "sRGB-elle-V2-g10.icc"),
        ("RGBA", "F32", "Rec2020-elle-V4-g10.icc"),
        ("GRAYA", "U8", "Gray-D50-elle-V2-srgbtrc.icc"),
        ("GRAYA", "U16", "Gray-D50-elle-V2-g10.icc"),
        ("CMYKA", "U8", "Chemical proof"),
        ("LABA", "U16", "Lab identity built-in"),
    ],
    ids=" ".join,
)
def test_result_is_consistent_across_color_spaces(krita, stylizer, space):
    krita.open_image(PHOTO, space=space)
    mask = create_disk_mask(PHOTO)
    krita.select_mask(mask)
    before, (step_count, _) = krita.read_image()[..., :3], krita.get_history()
    krita.apply_style()
    after, expected = krita.read_image()[..., :3], stylizer.stylize(before, "impasto", mask).image
    assert np.array_equal(after[mask == 0], before[mask == 0])
    assert krita.get_history()[0] == step_count + 1
    krita.open_image(expected, "expected.png", space)  # quantized and clipped to the same space
    expected = krita.read_image()[..., :3]
    assert (
        compute_difference(after, expected)[mask > 0].mean()
        < 0.35 * compute_difference(before, expected)[mask > 0].mean()
    )


def test_layer_past_canvas_edge_keeps_its_position(krita, stylizer):
    krita.open_image(PHOTO)
    cat = create_photo(200, 160, "chelsea")
    krita.add_node("paint", "cat", [add_alpha(cat[..., ::-1], 255).tobytes(), -50, 260, 200, 160])
    krita.activate_node("cat")
    krita.apply_style()
    canvas = np.zeros((360, 480, 4), np.uint8)
    canvas[260:, :150] = add_alpha(cat, 255)[:100, 50:]
    expected = np.where(canvas[..., 3:], stylizer.stylize(canvas, "impasto").image[..., :3], PHOTO)
    assert compute_difference(krita.read_image()[..., :3], expected).max() <= 1


@pytest.mark.parametrize("kind", ["group", "vector", "file", "mask", "all"])
def test_each_source_type_is_stylized(krita, stylizer, kind):
    krita.open_image(PHOTO)
    cv2.imwrite(str(krita.home / "cat.png"), create_photo(200, 160, "chelsea"))
    svg = '<svg width="480px" height="360px"><circle cx="90" cy="90" r="70" fill="#d05020"/></svg>'
    if kind == "mask":
        krita.trigger_action("add_new_transparency_mask")
        wait_until(lambda: krita.get_active_node()[1] == "transparencymask")
    else:
        krita.add_node(
            kind.replace("all", "file"),
            "node",
            {"group": "photo", "vector": svg}.get(kind, str(krita.home / "cat.png")),
        )
        wait_until(lambda: krita.read_image("node").any())
        krita.activate_node("node")
        krita.set_control("all_layers", kind == "all")
    source = krita.read_image({"mask": "photo", "all": None}.get(kind, "node"))
    krita.apply_style()
    top_layer = "node + Scumble" if kind == "vector" else "Scumble: impasto"  # its edge is translucent
    assert krita.list_layers()[0][0] == top_layer
    result, is_visible = krita.read_image(top_layer), source[..., 3] > 0
    assert compute_difference(result, stylizer.stylize(source, "impasto").image)[is_visible].max() <= 1
    assert not result[~is_visible, 3].any()


def test_options_and_file_and_layer_styles_affect_result(krita, stylizer):
    krita.open_image(PHOTO)
    cat = create_photo(200, 160, "chelsea")
    options = {
        "colors": 0.7,
        "seed": 2**31 - 1,
        "strength": 0.9,
        "stroke_scale": 2,
        "method": "style-then-mask",
    }
    krita.add_node("paint", "cat", [add_alpha(cat[..., ::-1], 255).tobytes(), 0, 0, 200, 160])
    cv2.imwrite(str(krita.home / "mön chat.png"), cat[..., ::-1])
    krita.select_mask(create_disk_mask(PHOTO))
    for name, value in (options | {"grow": 12}).items():
        krita.set_control(name, value)
    expected = stylizer.stylize(PHOTO, cat, **options).image
    is_inside = create_disk_mask(PHOTO, 0.35 + 11 / 360) > 0
    for name, choose in [
        ("mön chat", lambda: krita.drop_file(str(krita.home / "mön chat.png"))),
        ("cat", lambda: krita.choose_menu_item("Style From", "Layer", "cat")),
    ]:
        krita.activate_node("photo")
        choose()
        krita.apply_style()
        layer = krita.read_image(f"Scumble: {name}")
        assert compute_difference(layer, add_alpha(expected, 255))[is_inside].max() <= 1
        assert not layer[create_disk_mask(PHOTO, 0.35 + 14 / 360) == 0, 3].any()
    preferences_path = krita.home / ".local/share/scumble/krita.json"
    wait_until(lambda: options.items() <= json.loads(preferences_path.read_bytes()).items())


def test_preview_approximates_apply_without_modifying_document(krita):
    krita.open_image(create_photo(1800, 1400))
    krita.set_view(0.4, 20, True)
    krita.wait_until_canvas_is_drawn()
    krita.select_mask(create_disk_mask(create_photo(1800, 1400), 0.25))
    history, before = krita.get_history(), krita.capture_canvas()
    for strength in (0.2, 0.4, 1, 0.7):
        krita.set_control("strength", strength)
    assert krita.wait_until_idle()["preview"] == "sharp"
    preview = krita.capture_canvas()
    assert krita.get_history() == history
    assert len(krita.list_layers()) == 1
    is_changed = compute_difference(preview, before).max(2) > 12
    assert is_changed.sum() > 10000
    krita.trigger_action("scumble_preview")
    wait_until(lambda: compute_difference(krita.capture_canvas(), before)[is_changed].mean() < 1)
    krita.apply_style()

    def is_closer_to_preview():
        applied = krita.capture_canvas()
        distance_to_original = compute_difference(applied, before)[is_changed].mean()
        return compute_difference(applied, preview)[is_changed].mean() < 0.5 * distance_to_original

    wait_until(is_closer_to_preview)


def test_preview_updates_when_selection_changes(krita):
    krita.open_image(PHOTO)
    krita.press_button("Preview")
    krita.wait_until_idle()
    x, y = krita.map_to_screen(20, 20)
    unmasked_preview = krita.capture_screen()[y : y + 40, x : x + 40]
    krita.select_mask(create_disk_mask(PHOTO))
    wait_until(
        lambda: (
            compute_difference(krita.capture_screen()[y : y + 40, x : x + 40], unmasked_preview).mean() > 3
        )
    )


def test_empty_layer_and_empty_selection_are_reported(krita):
    krita.open_image(PHOTO)
    krita.add_node("paint", "blank")
    for layer, phrase in (("blank", "layer is empty"), ("photo", "selection is empty")):
        krita.activate_node(layer)
        krita.press_button("Apply")
        assert phrase in krita.wait_until_idle()["message"]
        assert len(krita.list_layers()) == 2
        krita.set_selection(None, 0, 0, 0, 0)


def test_mouse_and_pen_events_edit_picks(krita):
    krita.open_image(COFFEE)
    krita.set_view(1)
    user_selection = create_disk_mask(COFFEE, 0.1, (0.85, 0.8))
    krita.select_mask(user_selection)
    history = krita.get_history()
    krita.press_button("Pick")
    krita.wait_until_idle()

    def are_close(points, expected):
        return (
            len(points) == len(expected)
            and compute_difference(np.array(points), np.array(expected)).max() <= 2
        )

    assert are_close(krita.pick_point(CUP)["picks"][0]["clicks"], [CUP])
    assert are_close(krita.pick_point(SAUCER, "shift")["picks"][0]["clicks"], [CUP, SAUCER])
    assert are_close(krita.pick_point(TABLE, "alt")["picks"][0]["excludes"], [TABLE])
    assert krita.pick_point(SPOON, "ctrl+alt")["picks"][1]["subtract"]
    assert krita.pick_point(SPOON, button=3)["picks"][1]["choice"] != "best"
    state = krita.pick_point((-20, 50))
    assert "outside" in state["message"]
    assert len(state["picks"]) == 2
    assert are_close(krita.pick_box((170, 15), (412, 305))["picks"][0]["box"], (170, 15, 412, 305))
    krita.tap_pen(*SPOON)
    assert are_close(krita.wait_until_idle()["picks"][0]["clicks"], [SPOON])
    assert krita.get_state()["preview"] == "sharp"
    krita.run_xdotool("key", "Escape")
    wait_until(lambda: not krita.get_state()["is_picking"])
    assert (krita.get_history(), krita.read_selection()) == (history, user_selection.tobytes())
    assert np.array_equal(krita.read_image()[..., :3], COFFEE)

    krita.apply_style()
    alpha = krita.read_image("Scumble: impasto")[..., 3]
    assert [alpha[y, x] for x, y in (SPOON, CUP, TABLE)] == [255, 0, 0]
    assert krita.read_selection() == user_selection.tobytes()
    krita.activate_node("photo")
    krita.trigger_action("scumble_pick")
    krita.pick_point(SPOON)
    krita.press_button("Make Selection")
    krita.wait_until_idle()
    assert compute_difference(np.frombuffer(krita.read_selection(), np.uint8), alpha.ravel()).mean() < 1

    wait_until(lambda: not krita.is_intercepting_clicks())
    before = krita.read_raw_pixels("photo")
    krita.drag_mouse((330, 280), (380, 300))
    wait_until(lambda: krita.read_raw_pixels("photo") != before)  # the brush works again


@pytest.mark.parametrize("view", [(1, 0, False), (2, 35, False), (0.7, 200, True)])
def test_click_maps_to_displayed_pixel(krita, view):
    marked = COFFEE.copy()
    marked[150:157, 340:347] = (0, 0, 255)
    krita.open_image(marked)
    krita.set_view(*view)
    krita.pan_view(40, -30)
    krita.wait_until_canvas_is_drawn()
    is_marker = compute_difference(krita.capture_canvas(), np.array([0, 0, 255])).max(2) < 30
    x, y = np.argwhere(is_marker).mean(0)[::-1] + krita.get_canvas_rectangle()[:2]
    krita.press_button("Pick")
    krita.wait_until_idle()
    state = krita.pick_at_screen((round(x), round(y)))
    assert state["picks"][0]["clicks"][0] == pytest.approx([343, 153], abs=2)


@contextmanager
def suspend_during_apply(krita):
    """Start Apply and suspend the server while the job runs, so that it cannot finish inside the block."""
    krita.open_image(create_photo(1200, 900), "long.png")
    krita.set_control("stroke_scale", 0.6)
    server = find_server_in(krita.home)
    wait_until(lambda: server.health()["jobs"] == 0 and not krita.get_state()["tasks"])
    krita.press_button("Apply")
    wait_until(lambda: server.health()["jobs"])
    signal_servers(krita.home, signal.SIGSTOP)
    try:
        wait_until(lambda: 0 < (krita.get_state()["progress"] or 0) < 100)
        assert "apply" in krita.get_state()["tasks"]
        yield server
    finally:
        signal_servers(krita.home, signal.SIGCONT)


def test_cancel_stops_job_and_leaves_document_unchanged(krita):
    with suspend_during_apply(krita) as server:
        history = krita.get_history()
        krita.press_button("Cancel")
    wait_until(lambda: server.health()["jobs"] == 0)
    assert krita.wait_until_idle()["progress"] is None
    assert krita.get_history() == history
    assert krita.list_layers() == [["photo"]]


def test_apply_progress_is_monotonic(krita):
    krita.open_image(create_photo(2000, 1500))
    krita.select_mask(create_disk_mask(create_photo(2000, 1500), 0.45))
    krita.time_apply()
    krita.wait_until_idle()
    values = [value for _, value in krita.get_apply_log()[:-1]]
    assert values == sorted(values)
    assert len(set(values)) > 1


def test_apply_targets_original_document_after_switch(krita):
    with suspend_during_apply(krita):
        krita.open_file(str(krita.write_image(PHOTO)))
        wait_until(lambda: krita.get_active_node())
    krita.wait_until_idle()
    assert (len(krita.list_layers()), len(krita.list_layers("long.png"))) == (1, 2)


def test_cloned_document_does_not_inherit_picks_or_preview(krita):
    krita.open_image(COFFEE)
    krita.set_view(1)
    krita.press_button("Pick")
    krita.wait_until_idle()
    state = krita.pick_point(CUP)
    assert state["picks"]
    assert state["preview"]
    assert krita.clone_document()
    wait_until(lambda: not krita.get_state()["picks"])
    state = krita.wait_until_idle()
    assert (state["is_picking"], state["preview"]) == (False, None)


def test_closing_document_during_apply_adds_no_layer(krita):
    with suspend_during_apply(krita):
        krita.close_documents()
    krita.wait_until_idle()
    krita.open_image(PHOTO)
    assert krita.list_layers() == [["photo"]]


def test_server_killed_during_apply_is_restarted(krita):
    with suspend_during_apply(krita):
        kill_servers(krita.home)
    assert krita.wait_until_idle()["message"] == ""
    assert len(krita.list_layers()) == 2


def test_remote_server_requires_its_token(krita, client):
    krita.open_image(PHOTO)
    try:
        krita.set_server(client.url, "wrong")
        assert "token" in krita.wait_until_idle()["message"]
        krita.set_server(client.url, client.token)
        krita.apply_style()
        assert client.url in krita.get_state()["server"]
        assert len(krita.list_layers()) == 2
    finally:
        krita.set_server("", "")
        krita.wait_until_idle()


def test_plugin_importer_accepts_zip(krita):
    archive, directory = krita.home / "scumble.zip", krita.home / "imported"
    assert run_cli("install", "--krita-zip", archive).returncode == 0
    directory.mkdir()
    assert krita.import_zip(str(archive), str(directory)) == ["scumble_krita"]
    assert (directory / "pykrita/scumble_krita/bundled/scumble_client/plugin/controller.py").exists()
    assert (directory / "actions/scumble_krita.action").exists()


def test_openraster_file_opens_with_layer_offsets(krita, layered):
    path, expected, original = layered
    krita.open_document(path)
    assert krita.list_layers() == [
        ["Scumble: mosaic"],
        ["Bé & <co>"],
        ["photo"],
    ]  # the driver renames the lowest
    assert compute_difference(krita.read_image()[..., :3], expected).max() <= 1
    assert np.array_equal(krita.read_image("photo")[..., :3], original)


def test_hint_button_applies_advice_and_styles_are_ranked(krita):
    image = create_photo(900, 900)
    krita.open_image(image)
    krita.select_mask(create_disk_mask(image, 0.2, (0.44, 0.25)))
    krita.choose_style("mosaic")
    krita.set_control("protect_faces", False)
    assert "protect faces" in krita.wait_until_idle()["hint"]
    krita.press_button("Do It")
    alphabetical_styles = krita.wait_until_idle()["styles"]
    assert krita.get_state()["hint"]
    assert "protect faces" not in krita.get_state()["hint"]
    krita.set_control("best_first", True)
    wait_until(lambda: krita.get_state()["styles"] != alphabetical_styles)
    best_style = advise(image, mask=create_disk_mask(image, 0.2, (0.44, 0.25)))[0]["style"]
    assert next(style for style in krita.get_state()["styles"] if "." not in style) == best_style
    krita.set_control("best_first", False)


def test_krita_quits_cleanly_during_apply(session):
    with suspend_during_apply(session):
        session.quit_krita()
        assert session.process.wait(60) == 0
