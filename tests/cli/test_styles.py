import numpy as np
from PIL import Image

from devtools.helpers import create_photo
from scumble.io.styles import list_styles


def test_user_styles_are_listed_and_drawn_on_the_sheet(tmp_path, scumble, monkeypatch):
    monkeypatch.setenv("SCUMBLE_HOME", str(tmp_path))
    (tmp_path / "styles").mkdir()
    for name in ("Mön été.JPG", "ink.png", "._ink.png"):
        Image.fromarray(create_photo()).save(tmp_path / "styles" / name, "PNG")
    (tmp_path / "styles/broken.png").write_text("?")
    user_style_names = [style.name for style in list_styles().values() if not style.built_in]
    assert user_style_names == ["Mön été", "broken", "ink.png"]
    exit_code, stdout, stderr = scumble("styles", "--sheet", tmp_path / "sheet.jpg")
    assert exit_code == 0
    assert stdout.splitlines() == list(list_styles())
    assert "Skipped broken" in stderr
    assert np.array(Image.open(tmp_path / "sheet.jpg")).std() > 30
