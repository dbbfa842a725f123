import pytest

from scumble_client import ScumbleError
from scumble_client.geometry import Bounds
from scumble_client.plugin.preview_controller import SHARP_DELAY_SECONDS

from .fakes import BEST_STYLE_SIZE, HEIGHT, WIDTH, FakeEditor


def list_renders(editor):
    """Return the strength and the kind of each stylize request."""
    return [
        (request.spec.options.strength, "draft" if request.draft else "sharp")
        for request in editor.client.get_requests("run")
    ]


def test_change_renders_draft_then_sharp_preview(editor, controller):
    controller.set_preference("strength", 0.3)
    editor.run_until_idle()
    assert list_renders(editor) == [(0.3, "draft"), (0.3, "sharp")]
    assert [preview.is_sharp for preview in editor.displayed_previews] == [False, True]
    for preview in editor.displayed_previews:
        assert preview.edges == (0, 0, WIDTH, HEIGHT)
    assert editor.source.added_layers == []


def test_sharp_preview_waits_for_delay(editor, controller):
    controller.set_preference("strength", 0.3)
    editor.run_until(lambda: editor.displayed_previews)
    draft_time = editor.scheduler.time
    assert not controller.has_runnable_task
    editor.run_until(lambda: len(list_renders(editor)) == 2)
    assert editor.scheduler.time - draft_time >= SHARP_DELAY_SECONDS


def test_changes_during_draft_are_coalesced(editor, controller):
    controller.set_preference("strength", 0.1)
    editor.run_until_waiting()
    for strength in (0.2, 0.3, 0.4):
        controller.set_preference("strength", strength)
    editor.run_until_idle()
    assert list_renders(editor) == [(0.1, "draft"), (0.4, "draft"), (0.4, "sharp")]
    assert len(editor.displayed_previews) == 3


def test_change_after_draft_cancels_sharp_preview(editor, controller):
    controller.set_preference("strength", 0.1)
    editor.run_until(lambda: editor.displayed_previews)
    controller.set_preference("strength", 0.2)
    editor.run_until_idle()
    assert list_renders(editor) == [(0.1, "draft"), (0.2, "draft"), (0.2, "sharp")]


def test_change_inside_editor_event_loop_is_previewed(editor, controller):
    controller.set_preference("strength", 0.2)
    editor.pending_events.append(lambda: controller.set_preference("strength", 0.9))
    (task,) = controller.tasks.values()
    task.advance()
    editor.run_until_idle()
    assert list_renders(editor)[-1] == (0.9, "sharp")


def test_source_is_read_again_only_after_an_edit(editor, controller):
    for strength in (0.1, 0.2):
        controller.set_preference("strength", strength)
        editor.run_until_idle()
    editor.poll_document()
    first_draft, _, second_draft, _ = editor.client.get_requests("run")
    assert second_draft.image is first_draft.image
    assert len(editor.source.reads) == 1
    editor.source.revision += 1
    editor.poll_document()
    assert list_renders(editor)[4:] == [(0.2, "draft"), (0.2, "sharp")]
    assert len(editor.source.reads) == 2


def test_new_selection_becomes_the_mask(editor, controller):
    controller.previewer.toggle()
    editor.run_until_idle()
    editor.source.selection_bounds = Bounds(1, 2, 30, 20)
    editor.poll_document()
    assert [bool(request.mask) for request in editor.client.get_requests("run")] == [False, False, True, True]


def test_draft_and_sharp_preview_send_the_same_inputs(editor, controller):
    editor.source.canvas = Bounds.from_size(2700, 1200)
    editor.source.selection_bounds = Bounds(100, 200, 700, 600)
    editor.poll_document()
    controller.set_preference("seed", 5)
    editor.run_until_idle()
    draft, sharp = editor.client.get_requests("run")
    assert (draft.draft, sharp.draft) == (True, False)
    assert draft.image is sharp.image
    assert draft.mask is sharp.mask
    assert (draft.spec, draft.style, draft.within) == (sharp.spec, sharp.style, sharp.within)
    assert (sharp.spec.options.seed, sharp.within) == (5, (50, 100, 1350, 600))
    assert [preview.edges for preview in editor.displayed_previews] == [(100, 200, 700, 600)] * 2


def test_edge_is_scaled_to_preview_pixels(editor, controller):
    editor.source.canvas = Bounds.from_size(2700, 1200)
    editor.poll_document()
    controller.set_preference("grow", 8)
    editor.run_until_idle()
    assert [request.spec.selection.edge.grow for request in editor.client.get_requests("run")] == [4, 4]


def test_disabling_discards_preview_and_task(editor, controller):
    controller.previewer.toggle()
    editor.run_until(lambda: editor.displayed_previews)
    controller.previewer.toggle()
    assert controller.previewer.preview is None
    assert not controller.tasks


def test_select_only_controller_never_previews(empty_home):
    editor = FakeEditor(can_preview=False)
    editor.controller.set_preference("all_layers", True)
    editor.controller.picker.add_gesture("new", (5, 5))
    editor.run_until_idle()
    assert editor.controller.picker.picked
    assert list_renders(editor) == []


def test_failure_discards_preview_until_next_change(editor, controller):
    controller.previewer.toggle()
    editor.run_until_idle()
    editor.client.fail_with("run", ScumbleError("out_of_memory", "No memory."))
    controller.set_preference("strength", 0.2)
    editor.run_until_idle()
    assert controller.previewer.preview is None
    assert (controller.error.code, controller.message) == ("out_of_memory", "No memory.")
    editor.client.hooks.clear()
    controller.set_preference("strength", 0.3)
    editor.run_until_idle()
    assert controller.previewer.preview.is_sharp
    assert (controller.error, controller.message) == (None, "")


def test_auto_style_size_is_prefetched_and_reported(editor, controller):
    controller.previewer.toggle()
    editor.run_until_idle()
    assert controller.auto_values == {"style_size": BEST_STYLE_SIZE, "stroke_scale": 0.5}
    assert editor.client.get_requests("advise") == []
    controller.set_preference("style_size", 100)
    assert controller.auto_values == {"stroke_scale": 0.5}


@pytest.mark.parametrize("hints", [True, False])
def test_hint_is_requested_only_for_sharp_previews(editor, controller, hints):
    controller.set_preference("hints", hints)
    editor.run_until_idle()
    assert [request.hint for request in editor.client.get_requests("run")] == [False, hints]
    assert bool(controller.previewer.hint_text) == hints


def test_following_hint_applies_first_advice(editor, controller):
    editor.client.advice = [
        {"code": "a", "text": "Lower the strength.", "change": {"strength": 0.4}},
        {"code": "b", "text": "Change the colors.", "change": {"colors": "style"}},
    ]
    controller.previewer.toggle()
    editor.run_until_idle()
    assert controller.previewer.hint_text == "Lower the strength."
    controller.previewer.follow_hint()
    assert controller.previewer.hint is None
    assert (controller.preferences.options.strength, controller.preferences.options.colors) == (
        0.4,
        "content",
    )
    editor.run_until_idle()
    assert list_renders(editor)[-1] == (0.4, "sharp")


@pytest.mark.parametrize(("advised_size", "expected_size"), [(350, 700), (1500, 2000)])
def test_hinted_style_size_is_scaled_to_the_canvas(editor, controller, advised_size, expected_size):
    editor.client.advice = [{"code": "a", "text": "Resize.", "change": {"style_size": advised_size}}]
    controller.set_preference("style_size", 1400)
    editor.run_until_idle()
    assert editor.client.get_requests("run")[-1].spec.options.style_size == 700
    assert controller.previewer.hinted_change == {"style_size": expected_size}


@pytest.mark.parametrize("is_preview_complete", [True, False])
def test_full_size_preview_follows_sharp_preview(editor, controller, is_preview_complete):
    controller.previewer.toggle()
    if is_preview_complete:
        editor.run_until_idle()
    controller.previewer.set_full_size(True)
    editor.run_until_idle()
    requests = editor.client.get_requests("run")
    assert [request.within for request in requests] == [(0, 0, WIDTH, HEIGHT)] * 3
    assert requests[-1].spec.options == controller.preferences.options
    assert editor.source.reads[-1] == (editor.source.canvas, False)
    assert len(editor.displayed_previews) == 3
