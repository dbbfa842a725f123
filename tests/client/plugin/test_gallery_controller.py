import pytest

from scumble_client import InputError, Options
from scumble_client.geometry import Bounds
from scumble_client.plugin import presets
from scumble_client.plugin.gallery_controller import HISTORY, PRESETS, VARIATIONS
from scumble_client.plugin.tasks import TaskKind

from .fakes import FakeEditor, FakeSource, create_pixels


@pytest.fixture
def gallery(controller):
    controller.gallery.is_visible = True
    return controller.gallery


def test_thumbnails_are_rendered_once_and_not_after_brush_strokes(editor, gallery):
    editor.poll_document()
    assert all(tile.thumbnail for tile in gallery.tiles)
    editor.source.revision += 1
    editor.poll_document()
    assert [request.style for request in editor.client.get_requests("run")] == ["impasto", "ink", "mosaic"]
    assert len(editor.source.reads) == 1


def test_preview_cancels_thumbnails_which_resume_later(editor, controller, gallery):
    editor.run_until(lambda: editor.client.get_requests("run"))
    controller.set_preference("strength", 0.3)
    assert list(controller.tasks) == [TaskKind.PREVIEW]
    editor.run_until_idle()
    editor.poll_document()
    assert all(tile.thumbnail for tile in gallery.tiles)


def test_failing_style_leaves_the_other_thumbnails(editor, controller, gallery):
    def reject_ink(request):
        if request.style == "ink":
            raise InputError("bad_image", "Corrupt.")

    editor.client.hooks["run"] = reject_ink
    editor.poll_document()
    assert [bool(tile.thumbnail) for tile in gallery.tiles] == [True, False, True]
    assert controller.message == ""


def test_choosing_the_current_style_previews_it(editor, controller, gallery):
    gallery.choose_tile(next(tile for tile in gallery.tiles if tile.is_current))
    editor.run_until_idle()
    assert controller.previewer.preview.is_sharp


def test_variations_stay_while_one_is_chosen(editor, controller, gallery):
    gallery.set_tab(VARIATIONS)
    editor.poll_document()
    variations = [tile.preset for tile in gallery.tiles]
    expected = [(seed, size) for seed in (0, 1) for size in (240, 400, 640)]
    assert [(options.seed, options.style_size) for _, options in variations] == expected
    assert [request.spec.options.seed for request in editor.client.get_requests("run")] == [0, 0, 0, 1, 1, 1]
    gallery.choose_tile(gallery.tiles[5])
    assert controller.preferences.options == Options(style_size=640, seed=1)
    assert [tile.preset for tile in gallery.tiles] == variations
    gallery.set_tab(VARIATIONS)
    assert min(tile.preset.options.seed for tile in gallery.tiles) > 1


def test_preset_keeps_a_deleted_file_for_another_editor(editor, controller, gallery, tmp_path):
    path = tmp_path / "waves.png"
    path.write_bytes(b"png")
    controller.use_file_as_style(str(path))
    for strength in (0.8, 0.3):
        controller.set_preference("strength", strength)
        gallery.save_preset("../<b>Mér")
        editor.run_until_idle()
    path.unlink()
    other = FakeEditor("gimp")
    other.controller.gallery.set_tab(PRESETS)
    first, second = other.controller.gallery.tiles
    assert (first.label, second.label) == ("../<b>Mér", "../<b>Mér 2")
    other.controller.gallery.choose_tile(first)
    assert other.apply_style().name == "Scumble: waves"
    (request,) = other.client.get_requests("run")
    assert (request.style.content, request.spec.options.strength) == (b"png", 0.8)
    other.controller.gallery.remove_tile(first)
    assert list(presets.load_presets()[0]) == [second.label]


def test_preset_of_version_1_opens_beside_a_damaged_one(controller, gallery):
    directory = presets.get_presets_directory()
    directory.mkdir()
    (directory / "a.json").write_text('{"version": 1, "name": "A", "options": {"seed": 3}, "style": "ink"}')
    (directory / "b.json").write_text("{")
    gallery.set_tab(PRESETS)
    assert [tile.preset for tile in gallery.tiles] == [("ink", Options(seed=3))]
    assert "b.json" in controller.message


def test_history_belongs_to_its_document_and_is_stored_by_apply(editor, controller, gallery):
    for style in ("ink", "mosaic", "ink"):
        controller.set_preference("style", style)
        editor.run_until_idle()
    editor.apply_style()
    first_source, editor.source = editor.source, FakeSource()
    gallery.set_tab(HISTORY)
    editor.poll_document()
    assert gallery.tiles == []
    editor.source = FakeSource()
    editor.source.history = first_source.history
    editor.poll_document()
    assert [tile.preset.style for tile in gallery.tiles] == ["mosaic", "ink"]


def test_selection_is_copied_as_the_style(editor, controller):
    other = FakeSource()
    controller.use_selection_as_style(other, "study.kra")
    editor.run_until_idle()
    assert controller.message == "Nothing is selected in study.kra."
    other.selection_bounds = Bounds(-5, 2, 30, 22)
    controller.use_selection_as_style(other, "study.kra")
    editor.run_until_idle()
    other.is_closed = True
    assert editor.apply_style().name == "Scumble: study.kra"
    assert editor.client.get_requests("run")[-1].style.content == create_pixels(30, 20)


def test_empty_clipboard_keeps_the_style(controller):
    controller.use_clipboard_as_style(None)
    assert (controller.style, "no picture" in controller.message) == ("impasto", True)


def test_thumbnails_follow_a_document_that_closed_during_a_task(editor, controller, gallery):
    controller.previewer.toggle()
    editor.source.is_closed = True
    editor.run_until_idle()
    editor.source = FakeSource()
    editor.poll_document()
    assert all(tile.thumbnail for tile in gallery.tiles)
