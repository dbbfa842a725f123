import pytest

from scumble_client import Edge, LayerSpec, Options, Pick, ScumbleError, SelectionSpec
from scumble_client.geometry import Bounds

from .fakes import HEIGHT, PICKED_BOUNDS, WIDTH, FakeSource


def test_apply_sends_spec_and_passes_it_to_source(editor, controller):
    for name, value in {"style": "ink", "strength": 0.9, "feather": 3}.items():
        controller.set_preference(name, value)
    result, (request,) = editor.apply_style(), editor.client.get_requests("run")
    assert request.spec == LayerSpec("ink", Options(strength=0.9), SelectionSpec(edge=Edge(feather=3)))
    assert (result.name, result.spec.options) == ("Scumble: ink", request.spec.options)
    assert (request.style, request.mask) == ("ink", None)
    assert editor.source.reads == [(editor.source.canvas, True)]


@pytest.mark.parametrize(
    ("method", "expected_bounds"),
    [("partial", Bounds(14, 4, 46, 36)), ("style-then-mask", Bounds(0, 0, WIDTH, HEIGHT))],
)
def test_only_the_needed_region_is_read(editor, controller, method, expected_bounds):
    editor.source.selection_bounds = Bounds(20, 10, 40, 30)
    for name, value in {"method": method, "grow": 1, "feather": 3}.items():
        controller.set_preference(name, value)
    result, (request,) = editor.apply_style(), editor.client.get_requests("run")
    assert editor.source.reads == [(expected_bounds, True)]
    assert request.mask.content.width == expected_bounds.width
    assert request.within == (*expected_bounds[:2], WIDTH, HEIGHT)
    assert result.bounds == expected_bounds


def test_picks_override_selection_and_are_discarded_afterwards(editor, controller):
    editor.source.selection_bounds = Bounds(0, 0, 5, 5)
    controller.picker.add_gesture("new", (25, 15))
    editor.run_until_idle()
    result = editor.apply_style()
    assert result.spec.selection.picks == (Pick([(25, 15)]),)
    assert result.bounds == PICKED_BOUNDS.expand(2)
    assert (controller.picker.picks, controller.picker.is_enabled) == ((), False)
    assert (controller.previewer.preview, controller.previewer.is_enabled) == (None, False)


def test_file_style_is_uploaded_and_names_the_layer(editor, controller, tmp_path):
    path = tmp_path / "starry night.jpg"
    path.write_bytes(b"jpeg")
    controller.use_file_as_style(str(path))
    result = editor.apply_style()
    assert result.name == "Scumble: starry night"
    assert tmp_path.name not in result.record + editor.source.history
    assert editor.client.get_requests("run")[0].style.content == b"jpeg"


def test_layer_style_is_uploaded_and_names_the_layer(editor, controller):
    controller.use_layer_as_style(FakeSource("sky/v1.2"))
    assert editor.apply_style().name == "Scumble: sky/v1.2"
    assert editor.client.get_requests("run")[0].style.content.width == WIDTH


def test_dot_in_style_name_is_kept_in_layer_name(editor, controller):
    controller.set_preference("style", "j.m.w. turner")
    assert editor.apply_style().name == "Scumble: j.m.w. turner"


def test_changes_and_second_apply_do_not_affect_running_apply(editor, controller):
    controller.applier.apply()
    controller.set_preference("strength", 0.1)
    controller.applier.apply()
    editor.run_until_idle()
    assert [result.spec.options for result in editor.source.added_layers] == [Options()]


def test_progress_is_monotonic(editor, controller):
    editor.source.selection_bounds = Bounds(20, 10, 40, 30)
    controller.applier.apply()
    fractions = []
    while controller.activity:
        fractions.append(controller.activity[1])
        editor.tick()
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == pytest.approx((0, 0.9))


def test_cancel_stops_server_job_and_adds_no_layer(editor, controller):
    editor.client.hooks["run"] = lambda _: controller.cancel()
    editor.apply_style()
    stylize_request, cancel_request = editor.client.requests
    assert (cancel_request.method, cancel_request.job) == ("cancel", stylize_request.job)
    assert editor.source.added_layers == []
    assert controller.error is None


def test_cancel_while_connecting_sends_no_job(editor, controller):
    controller.applier.apply()
    editor.run_until_waiting()
    controller.cancel()
    editor.run_until_idle()
    assert editor.client.get_requests("run") == []


def test_closing_document_fails_apply(editor, controller):
    controller.applier.apply()
    editor.run_until_waiting()
    editor.source.is_closed = True
    editor.run_until_idle()
    assert controller.error.code == "closed"
    assert editor.source.added_layers == []


def test_switching_document_adds_layer_to_the_original(editor, controller):
    original_source = editor.source
    controller.applier.apply()
    editor.run_until_waiting()
    editor.source = FakeSource()
    controller.picker.add_gesture("new", (25, 15))
    editor.run_until_idle()
    assert len(original_source.added_layers) == 1
    assert editor.source.added_layers == []
    assert controller.picker.picks


def test_server_error_keeps_picks(editor, controller):
    controller.picker.set_scripted_picks((Pick([(25, 15)]),))
    editor.client.fail_with("run", ScumbleError("out_of_memory", "No memory."))
    editor.apply_style()
    assert controller.message == "No memory."
    assert controller.picker.picks
    assert editor.source.added_layers == []


def test_success_clears_error_of_concurrent_task(editor, controller):
    editor.client.fail_with("styles", ScumbleError("internal", "Failed."))
    controller.load_styles()
    controller.applier.apply()
    editor.run_until(lambda: controller.error)
    editor.run_until_idle()
    assert controller.error is None


@pytest.mark.parametrize(
    ("attribute", "value", "phrase"),
    [
        ("has_no_pixels", True, "layer is empty"),
        ("selection_bounds", Bounds(0, 0, 0, 0), "selection is empty"),
        ("selection_bounds", Bounds(-9, -9, -1, -1), "selection is empty"),
    ],
)
def test_empty_region_is_reported_without_a_request(editor, controller, attribute, value, phrase):
    setattr(editor.source, attribute, value)
    editor.apply_style()
    assert phrase in controller.message
    assert editor.client.requests == []


def test_missing_style_file_and_closed_style_layer_are_reported(editor, controller, tmp_path):
    controller.use_file_as_style(str(tmp_path / "missing.png"))
    editor.apply_style()
    assert controller.error.code == "bad_file"
    style_layer = FakeSource()
    controller.use_layer_as_style(style_layer)
    style_layer.is_closed = True
    editor.apply_style()
    assert controller.error.code == "bad_image"


def test_repeated_note_is_shown_once(editor, controller):
    messages = []
    for notes in (["The GPU is unusable."], ["The GPU is unusable."], ["The GPU is unusable.", "Tiled."]):
        editor.client.notes = notes
        editor.apply_style()
        messages.append(controller.message)
    assert messages == ["The GPU is unusable.", "", "Tiled."]


def test_style_layer_is_read_off_the_canvas(editor, controller):
    layer = FakeSource()
    layer.extent = Bounds(-300, -90, -100, -10)
    controller.use_layer_as_style(layer)
    editor.apply_style()
    assert layer.reads == [(layer.extent, False)]


def test_invert_after_apply_selects_the_rest_of_the_image(editor, controller):
    controller.picker.add_gesture("new", (25, 15))
    editor.apply_style()
    controller.picker.set_inverted(True)
    result = editor.apply_style()
    mask = editor.client.get_requests("run")[-1].mask.content
    assert (mask.width, mask.height, mask.data.count(0)) == (WIDTH, HEIGHT, PICKED_BOUNDS.area)
    assert (result.spec.selection.invert, result.new_layer.replaced) == (True, None)
    assert not controller.picker.can_clear


@pytest.mark.parametrize(
    ("bounds", "phrase"), [(None, "to invert"), (Bounds(0, 0, WIDTH, HEIGHT), "is empty")]
)
def test_inverting_nothing_or_everything_is_reported(editor, controller, bounds, phrase):
    editor.source.selection_bounds = bounds
    controller.picker.set_inverted(True)
    assert editor.apply_style() is None
    assert phrase in controller.message
