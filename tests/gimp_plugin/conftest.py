"""One GIMP profile and server for the package, and one GIMP process for each module."""

import shutil

import cv2
import pytest

from devtools.gimp_harness import create_gimp_home, run_gimp


@pytest.fixture(scope="package")
def gimp_home(tmp_path_factory):
    """Return the home directory and its environment."""
    home = tmp_path_factory.mktemp("gimp")
    with create_gimp_home(home) as environment:
        yield home, environment


@pytest.fixture(scope="module")
def session(gimp_home, request):
    """GIMP has a display if the module defines `SCREEN_SIZE`."""
    with run_gimp(*gimp_home, getattr(request.module, "SCREEN_SIZE", None)) as session:
        yield session


@pytest.fixture
def gimp(session):
    """A session with no open image, and with the default settings."""
    session.close_images()
    session.clear_saved_style()
    session.settings_path.unlink(missing_ok=True)
    shutil.rmtree(session.settings_path.with_name("presets"), ignore_errors=True)
    log_size = (session.home / "gimp.log").stat().st_size
    yield session
    if "DISPLAY" in session.environment:
        cv2.imwrite(str(session.home / "last.png"), session.capture_screen()[..., ::-1])
        session.abort_dialog()
    log = (session.home / "gimp.log").read_bytes()[log_size:].decode()
    assert "Traceback" not in log, log
    assert "Calling error for procedure 'gimp-" not in log, log  # GIMP would show it in an error dialog
