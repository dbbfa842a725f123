import os

import pytest

from devtools.desktop import ARE_EDITORS_REQUIRED, SCREEN_SIZE
from devtools.helpers import create_photo, wait_until
from devtools.krita_harness import run_krita

DEFAULT_CONTROLS = {
    "style_size": "auto",
    "colors": 0,
    "seed": 0,
    "strength": 0.6,
    "stroke_scale": "auto",
    "method": "partial",
    "grow": 0,
    "feather": 0,
    "all_layers": False,
}


@pytest.fixture(scope="module")
def session(tmp_path_factory, request):
    """A module may set `SCREEN_SIZE`, and `USES_OPENGL = False`, which is faster without a GPU."""
    opengl = getattr(request.module, "USES_OPENGL", "KRITA_NO_OPENGL" not in os.environ)
    screen_size = getattr(request.module, "SCREEN_SIZE", SCREEN_SIZE)
    with run_krita(tmp_path_factory.mktemp("krita"), opengl, screen_size) as session:
        if ARE_EDITORS_REQUIRED:
            version = tuple(map(int, session.version.split(".")[:2]))
            assert version >= (5, 2), (
                f"SCUMBLE_REQUIRE_EDITORS needs Krita 5.2 or later, not {session.version}"
            )
        session.open_image(create_photo(48, 36))
        yield session


@pytest.fixture
def krita(session):
    session.close_documents()
    wait_until(lambda: not session.get_state()["has_document"])
    session.choose_tab("Styles")
    for name, value in DEFAULT_CONTROLS.items():
        session.set_control(name, value)
    session.choose_style("impasto")
    yield session
    session.trigger_action("scumble_cancel")
    assert session.pop_errors() == []
