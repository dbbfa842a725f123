import json
from pathlib import Path

import pytest

from scumble_client import Edge, Options, Pick
from scumble_client.geometry import Bounds
from scumble_client.plugin import records
from scumble_client.plugin.apply_controller import QUESTION

from .fakes import PICKED_BOUNDS, FakeEditor

VERSION_1_RECORD = Path(__file__).with_name("record_version_1.json")


def get_last_request(editor):
    return editor.client.get_requests("run")[-1]


@pytest.fixture
def result(editor, controller):
    """A result of a picked region, with other settings than the controller has afterwards."""
    for name, value in {"style": "ink", "strength": 0.9, "seed": 4, "feather": 3}.items():
        controller.set_preference(name, value)
    controller.picker.add_gesture("new", (25, 15))
    result = editor.apply_style()
    for name, value in {"style": "mosaic", "strength": 0.2, "seed": 0, "feather": 0}.items():
        controller.set_preference(name, value)
    controller.previewer.set_enabled(False)
    return result


@pytest.mark.parametrize("is_inverted", [False, True])
def test_another_editor_repeats_the_request_from_the_record_alone(editor, controller, is_inverted):
    for name, value in {"style": "ink", "colors": 0.4, "grow": 2}.items():
        controller.set_preference(name, value)
    controller.picker.add_gesture("new", (25, 15))
    controller.picker.set_inverted(is_inverted)
    result, other = editor.apply_style(), FakeEditor("gimp")
    other.source = editor.source
    other.activate_layer(result)
    assert other.apply_style().new_layer.replaced is result
    first, (second,) = get_last_request(editor), other.client.requests
    assert (second.spec.options, second.spec.selection) == (first.spec.options, first.spec.selection)
    assert (second.mask.content, second.within) == (first.mask.content, first.within)
    assert second.style.content == b"ink file"


def test_controls_follow_the_active_layer(editor, controller, result):
    editor.activate_layer(result)
    assert controller.preferences.options == Options(strength=0.9, seed=4)
    assert (controller.preferences.edge, controller.picker.picks) == (Edge(0, 3), (Pick([(25, 15)]),))
    assert [tile.label for tile in controller.gallery.tiles if tile.is_current] == ["ink"]
    assert not controller.previewer.is_enabled
    editor.activate_layer(editor.source)
    assert (controller.style, controller.preferences.options) == ("mosaic", Options(strength=0.2))
    assert (controller.editor.edit, controller.picker.can_clear) == (None, False)


def test_edit_continues_on_the_replacement(editor, controller, result):
    editor.activate_layer(result)
    editor.client.requests.clear()
    controller.set_preference("strength", 0.5)
    replacement = editor.apply_style()
    assert editor.apply_style().new_layer.replaced is replacement
    assert get_last_request(editor).spec.options == Options(strength=0.5, seed=4)
    assert editor.client.get_requests("select") == []


def test_whole_layer_result_ignores_a_later_selection_until_cleared(editor, controller):
    editor.activate_layer(editor.apply_style())
    editor.source.selection_bounds = Bounds(1, 1, 9, 9)
    editor.apply_style()
    assert get_last_request(editor).mask is None
    editor.poll_document()
    controller.picker.clear_picks()
    assert editor.apply_style().bounds == Bounds(0, 0, 11, 11)


@pytest.mark.parametrize("resolution", ["replace", "keep"])
def test_painted_result_is_replaced_only_on_request(editor, controller, result, resolution):
    editor.activate_layer(result)
    result.revision += 1
    assert editor.apply_style() is result
    assert controller.applier.question == QUESTION
    assert editor.apply_style(resolution).new_layer.replaced is (result if resolution == "replace" else None)
    assert controller.applier.question == ""


def test_result_painted_during_apply_is_not_replaced(editor, controller, result):
    editor.activate_layer(result)
    editor.client.hooks["run"] = lambda _: setattr(result, "revision", 1)
    assert editor.apply_style() is result
    assert controller.applier.question == QUESTION


def test_moved_result_uses_its_current_coverage(editor, controller, result):
    result.bounds = result.bounds.translate(20, 0)
    editor.activate_layer(result)
    assert (controller.picker.picks, controller.preferences.edge) == ((), Edge())
    assert editor.apply_style().bounds == result.bounds.expand(2)


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        ({"version": 2}, "upgrade"),
        ({"style": None}, "damaged"),
        ({"mask": {"offset": [79, 0], "layout": "9,9,1,u8", "pixels": ""}}, "cannot be read"),
        ({"source": "deleted"}, "source layer is gone"),
    ],
)
def test_unusable_record_is_reported_and_never_replaced(editor, controller, result, change, phrase):
    result.record = json.dumps(json.loads(result.record) | change)
    editor.activate_layer(result)
    assert phrase in controller.message
    assert editor.apply_style().new_layer.replaced is None


def test_record_of_version_1_opens(editor, controller, result):
    result.record = VERSION_1_RECORD.read_text()
    editor.activate_layer(result)
    assert (controller.style_name, controller.preferences.options) == ("ink", Options(strength=0.9, seed=4))
    editor.apply_style()
    assert get_last_request(editor).mask.content.data.count(255) == PICKED_BOUNDS.area


def test_large_style_file_is_stored_reduced(editor, controller, monkeypatch):
    monkeypatch.setattr(records, "MAX_STYLE_FILE_BYTES", 8)
    assert records.Record.from_result(editor.apply_style()).style.upload.content == b"reduced"


def test_preview_follows_the_strength_map_and_the_edit_continues(editor, controller, result):
    editor.activate_layer(result)
    controller.editor.create_strength_map()
    editor.run_until_idle()
    (strength_map,) = editor.source.strength_maps
    strength_map.level = 70
    editor.poll_document()
    assert set(get_last_request(editor).strength_map.content.data) == {70}
    assert editor.apply_style().new_layer.replaced is result
    editor.poll_document()
    assert controller.editor.strength_map is strength_map


def test_strength_map_belongs_to_one_result(editor, controller):
    controller.editor.create_strength_map()
    result = editor.apply_style()
    assert get_last_request(editor).strength_map
    editor.apply_style()
    assert get_last_request(editor).strength_map is None
    editor.source.strength_maps[0].is_closed = True
    editor.activate_layer(result)
    assert "strength map is gone" in controller.message
