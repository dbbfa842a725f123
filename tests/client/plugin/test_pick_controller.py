import pytest

from scumble_client import InputError, Pick
from scumble_client.geometry import Bounds
from scumble_client.picks import MAX_POINTS
from scumble_client.plugin.input_cache import PICK_MASK_MAX_SIDE

FIRST_PICKS = (Pick([(25, 15)]),)


def pick_first_object(editor):
    editor.controller.picker.add_gesture("new", (25, 15))
    editor.run_until_idle()


def test_pick_mode_prepares_the_image_that_clicks_reuse(editor, controller):
    controller.picker.toggle()
    assert controller.activity == ("Studying the picture", 0)
    editor.run_until_idle()
    pick_first_object(editor)
    (prepare,), (select,) = editor.client.get_requests("prepare"), editor.client.get_requests("select")
    assert select.image is prepare.image


def test_pick_mode_needs_a_document(editor, controller):
    editor.source.is_closed = True
    controller.picker.toggle()
    assert not controller.picker.is_enabled
    assert not controller.tasks


@pytest.mark.parametrize(("width", "expected_sides"), [(80, [None]), (2000, [PICK_MASK_MAX_SIDE, None])])
def test_click_is_segmented_and_previewed(editor, controller, width, expected_sides):
    editor.source.canvas = Bounds.from_size(width, 40)
    editor.poll_document()
    pick_first_object(editor)
    requests = [(request.picks, request.max_side) for request in editor.client.get_requests("select")]
    assert requests == [(FIRST_PICKS, max_side) for max_side in expected_sides]
    assert controller.picker.is_enabled
    assert controller.previewer.preview.is_sharp
    assert editor.client.get_requests("run")[-1].mask
    assert editor.source.selection_mask is None


def test_rejected_click_restores_previous_picks(editor, controller):
    pick_first_object(editor)
    picked = controller.picker.picked
    editor.client.fail_with("select", InputError("bad_pick", "Outside the image."))
    controller.picker.add_gesture("include", (-5, 5))
    assert controller.picker.picks != FIRST_PICKS
    editor.run_until_idle()
    assert controller.picker.picks == FIRST_PICKS
    assert controller.picker.picked is picked
    assert controller.message == "Outside the image."


def test_click_over_point_limit_is_reported(editor, controller):
    picks = (Pick([(1, 1)] * MAX_POINTS),)
    controller.picker.set_picks(picks)
    controller.picker.add_gesture("include", (2, 2))
    assert controller.picker.picks == picks
    assert str(MAX_POINTS) in controller.message


def test_cycle_shape_starts_from_server_choice(editor, controller):
    controller.picker.cycle_shape()
    assert not controller.tasks
    pick_first_object(editor)
    controller.picker.cycle_shape()
    editor.run_until_idle()
    assert editor.client.get_requests("select")[-1].picks[0].choice == "whole"


def test_leaving_pick_mode_keeps_picks(editor, controller):
    controller.picker.add_gesture("new", (25, 15))
    controller.picker.set_enabled(False)
    editor.run_until_idle()
    assert controller.picker.picks == FIRST_PICKS
    assert controller.picker.picked


def test_clearing_picks_previews_without_mask(editor, controller):
    pick_first_object(editor)
    controller.picker.clear_picks()
    editor.run_until_idle()
    assert controller.picker.picked is None
    assert editor.client.get_requests("run")[-1].mask is None


def test_cancel_during_segmentation_discards_picks(editor, controller):
    controller.picker.add_gesture("new", (25, 15))
    editor.run_until_waiting()
    controller.cancel()
    assert (controller.picker.picks, controller.picker.is_enabled) == ((), False)
    assert not controller.tasks


def test_make_selection_uses_full_size_mask_and_discards_picks(editor, controller):
    pick_first_object(editor)
    controller.picker.make_selection()
    assert controller.is_changing_document
    editor.run_until_idle()
    assert editor.client.get_requests("select")[-1].max_side is None
    assert editor.source.selection_mask.width == editor.source.canvas.width
    assert (controller.picker.picks, controller.picker.is_enabled) == ((), False)


def test_scripted_picks_start_no_task(editor, controller):
    controller.picker.set_scripted_picks(FIRST_PICKS)
    editor.poll_document()
    assert controller.picker.picks == FIRST_PICKS
    assert editor.client.requests == []


@pytest.mark.parametrize("is_inverted", [False, True])
@pytest.mark.parametrize(("point", "is_inside"), [((25, 15), True), ((70, 35), False)])
def test_plain_click_corrects_a_target(editor, controller, point, is_inside, is_inverted):
    controller.picker.pick_target("subject")
    controller.picker.set_inverted(is_inverted)
    editor.run_until_idle()
    assert (controller.picker.is_enabled, controller.previewer.preview.is_sharp) == (False, True)
    controller.picker.add_gesture("new", point)
    assert controller.picker.picks == (Pick(target="subject"), Pick([point], subtract=is_inside))


def test_missing_target_keeps_the_region(editor, controller):
    pick_first_object(editor)
    editor.client.fail_with("select", InputError("not_found", "No sky."))
    controller.picker.pick_target("sky")
    editor.run_until_idle()
    assert (controller.picker.picks, controller.message) == (FIRST_PICKS, "No sky.")
