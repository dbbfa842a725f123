import pytest

from .fakes import FakeEditor


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("SCUMBLE_HOME", str(tmp_path))
    return tmp_path


@pytest.fixture
def editor(empty_home):
    """A `FakeEditor` whose controller has polled the document and loaded the styles."""
    editor = FakeEditor()
    editor.controller.load_styles()
    editor.run_until_idle()
    editor.client.requests.clear()
    return editor


@pytest.fixture
def controller(editor):
    return editor.controller
