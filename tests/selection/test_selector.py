"""`Selector`: input formats, the embedding cache, cancellation and lazy import."""

import subprocess
import sys

import numpy as np
import pytest

from devtools.helpers import add_alpha, create_photo
from scumble import InputError, Pick
from scumble_client import Cancelled

from .helpers import ASTRONAUT, COFFEE, CUP, FACE, SAUCER, SUIT, TABLE, WALL, sample_mask


def test_click_selects_an_object_in_a_portrait_image(selector):
    mask = selector.select(ASTRONAUT, [Pick([FACE], choice="part")]).mask
    assert mask.shape == ASTRONAUT.shape[:2]
    assert sample_mask(mask, FACE, SUIT, WALL) == [True, False, False]


def test_uint16_image_with_transparency(selector):
    alpha = np.full(COFFEE.shape[:2], 65535)
    alpha[:, 400:] = 0
    image = add_alpha(COFFEE * np.uint16(257), alpha)
    mask = selector.select(image, [Pick([CUP, SAUCER])], grow=30).mask
    assert sample_mask(mask, CUP, SAUCER) == [True, True]
    assert not mask[:, 400:].any()
    with pytest.raises(InputError, match="transparent at 540,330"):
        selector.select(image, [Pick([TABLE])])


def test_encoding_is_cached_by_content(selector, coffee_scene):
    assert selector.prepare(COFFEE.copy()).encoding is coffee_scene.encoding
    assert selector.cache.size >= coffee_scene.encoding.nbytes > 16_000_000


def test_cancelled_encoding_removes_its_progress_hooks(selector, coffee_scene):
    def cancel_after_start(fraction):
        if fraction > 0.02:
            raise Cancelled

    with pytest.raises(Cancelled):
        selector.prepare(create_photo(), progress=cancel_after_start)
    encoder = coffee_scene.encoding.predictor.segmenter.encoder
    assert not any(layer._forward_pre_hooks for layer in encoder.modules())


def test_stylizing_and_serving_do_not_import_selection(tmp_path):
    script = """
import sys
import scumble.web.serving
from scumble import cli
from scumble.io.styles import EXAMPLE_PHOTO
cli.app(["stylize", str(EXAMPLE_PHOTO), "--style", "ink", "-o", "out.png"], standalone_mode=False)
prefixes = "transformers", "huggingface_hub", "scumble.selection"
print([name for name in sys.modules if name.startswith(prefixes)])
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == "[]"
