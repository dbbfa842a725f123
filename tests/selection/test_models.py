"""Loading of models other than the default."""

import os
import sys

import numpy as np
import pytest

from scumble import InputError, Pick, Selector
from scumble.selection.download import locate_model

from .helpers import ASTRONAUT, COFFEE, FACE


def assert_selects_face(model):
    """Use a portrait image, which SAM pads to a square whereas SAM 2 stretches it."""
    scene = Selector(model).prepare(ASTRONAUT)
    for pick in (Pick([FACE], choice="part"), Pick(box=(90, 15, 235, 185))):
        rows, columns = np.nonzero(scene.select([pick]).mask > 127)
        assert 5000 < len(rows) < 25000
        assert np.hypot(columns.mean() - 165, rows.mean() - 110) < 25


def test_sam_loads_from_a_directory():
    assert_selects_face(locate_model("facebook/sam-vit-base", lambda _: None))


@pytest.mark.skipif("SAM_CHECKPOINT" not in os.environ, reason="set SAM_CHECKPOINT to a sam_vit_*.pth")
def test_sam_loads_from_an_original_checkpoint():
    assert_selects_face(os.environ["SAM_CHECKPOINT"])


@pytest.mark.parametrize(
    ("relative_path", "message"), [(".", "not a SAM"), ("missing", "neither"), ("sam_vit_b.pth", r"\[pth\]")]
)
def test_invalid_model_error_names_the_cause(tmp_path, monkeypatch, relative_path, message):
    monkeypatch.setitem(sys.modules, "segment_anything", None)
    (tmp_path / "sam_vit_b.pth").touch()
    with pytest.raises(InputError, match=message):
        Selector(tmp_path / relative_path).prepare(COFFEE)
