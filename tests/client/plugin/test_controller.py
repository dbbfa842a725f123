import pytest

from scumble_client import ScumbleError
from scumble_client.geometry import Bounds
from scumble_client.plugin.controller import SERVER_SEARCH_SECONDS
from scumble_client.plugin.preferences import Preferences

from .fakes import FakeEditor, FakeSource


@pytest.mark.parametrize("event", ["switch", "resize", "close"])
def test_document_change_discards_picks_and_preview(editor, controller, event):
    controller.picker.add_gesture("new", (25, 15))
    editor.run_until_idle()
    if event == "switch":
        editor.source = FakeSource()
    elif event == "resize":
        editor.source.canvas = Bounds.from_size(8, 8)
    else:
        editor.source.is_closed = True
    editor.poll_document()
    picker, previewer = controller.picker, controller.previewer
    assert (picker.is_enabled, picker.picks, picker.picked) == (False, (), None)
    assert (previewer.is_enabled, previewer.preview, previewer.hint) == (False, None, None)
    assert controller.has_document == (event != "close")


def test_document_change_cancels_running_preview(editor, controller):
    controller.previewer.toggle()
    editor.run_until_waiting()
    editor.source = FakeSource()
    editor.poll_document()
    assert editor.displayed_previews == []


def test_change_before_first_poll_of_new_document_is_previewed(editor, controller):
    editor.source = FakeSource()
    controller.set_preference("strength", 0.2)
    editor.run_until_idle()
    assert controller.previewer.preview.is_sharp


def test_starting_task_requests_tick(controller):
    requested_ticks = []
    controller.request_tick = lambda: requested_ticks.append(controller.has_runnable_task)
    controller.applier.apply()
    assert requested_ticks == [True]


def test_display_state_changes_only_with_displayed_values(editor, controller):
    state = controller.display_state
    editor.poll_document()
    assert controller.display_state == state
    controller.picker.toggle()
    assert controller.display_state != state


def test_unexpected_exception_propagates_and_removes_task(editor, controller):
    editor.client.fail_with("run", ZeroDivisionError())
    controller.applier.apply()
    with pytest.raises(ZeroDivisionError):
        editor.run_until_idle()
    assert not controller.tasks


@pytest.mark.parametrize("autosave", [True, False])
def test_preferences_are_saved_on_poll_only_with_autosave(empty_home, autosave):
    editor = FakeEditor(autosave=autosave)
    editor.controller.set_preference("style", "ink")
    editor.poll_document()
    assert Preferences.load("krita")[0].style == ("ink" if autosave else Preferences.style)


def test_failed_save_is_reported(controller, empty_home):
    (empty_home / "krita.json").mkdir()
    controller.set_preference("style", "ink")
    controller.save_preferences()
    assert "could not be saved" in controller.message


def test_warning_about_preferences_is_shown_once(empty_home):
    (empty_home / "krita.json").write_text('{"strength": 7}')
    controller = FakeEditor().controller
    controller.load_styles()
    assert "strength" in controller.message
    controller.load_styles()
    assert controller.message == ""


def test_choosing_style_replaces_style_layer(controller):
    controller.use_layer_as_style(FakeSource("sky"))
    assert controller.style_name == "sky"
    controller.set_preference("style", "ink")
    assert controller.style_name == "ink"


def test_style_files_are_unique_and_removable(controller):
    for path in ("/a.png", "/b.png", "/a.png"):
        controller.use_file_as_style(path)
    assert controller.preferences.style_files == ("/a.png", "/b.png")
    controller.remove_style_file("/a.png")
    assert (controller.preferences.style, controller.preferences.style_files) == ("impasto", ("/b.png",))


def test_new_server_url_reconnects_and_restarts_preview(editor, controller):
    controller.previewer.toggle()
    editor.run_until_idle()
    connection = controller.connection
    controller.set_server_preference("server_url", "")
    assert controller.connection is connection
    controller.set_server_preference("server_url", "127.0.0.1:1")
    editor.run_until_idle()
    assert controller.connection.url == "127.0.0.1:1"
    assert len(editor.client.get_requests("styles")) == 1
    assert len(editor.client.get_requests("run")) == 4


def test_sandboxed_editor_resumes_when_server_appears(empty_home):
    editor = FakeEditor()
    controller = editor.controller
    controller.connection.error = ScumbleError("sandboxed", "Run: scumble serve")
    controller.previewer.toggle()
    editor.run_until_idle()
    assert controller.message == "Run: scumble serve"
    controller.connection.error, start_time = None, editor.scheduler.time
    editor.run_until(lambda: editor.displayed_previews)
    assert editor.scheduler.time - start_time < 2 * SERVER_SEARCH_SECONDS
    assert controller.message == ""
