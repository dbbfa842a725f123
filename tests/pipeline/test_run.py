"""`Stylizer.run`, and resolving specs to requests."""

import numpy as np
import pytest

from devtools.helpers import create_disk_mask, create_photo
from scumble import InputError, Pick
from scumble.core.image import Image
from scumble.core.types import RegionRequest, StylizeRequest
from scumble.io.images import write_image
from scumble.pipeline.document import Document
from scumble.pipeline.regions import load_style, resolve_regions
from scumble_client import Edge, LayerSpec, Options, SelectionSpec

FAST_OPTIONS = {"style_size": 128, "stroke_scale": 1}
IMAGE = Image(create_photo())
LEFT_MASK, RIGHT_MASK = (create_disk_mask(IMAGE.pixels, 0.3, (x, 0.5)) for x in (0.4, 0.6))


def create_region(style, mask, **options):
    return RegionRequest(LayerSpec(style, Options(**FAST_OPTIONS, **options)), load_style(style), mask)


def test_each_region_is_stylized_from_the_original_and_later_layers_are_on_top(stylizer):
    regions = [create_region("ink", LEFT_MASK), create_region("mosaic", RIGHT_MASK, colors="style")]
    layers = stylizer.run(StylizeRequest(IMAGE, regions))
    left = stylizer.stylize(IMAGE.pixels, "ink", LEFT_MASK, **FAST_OPTIONS)
    right = stylizer.stylize(IMAGE.pixels, "mosaic", RIGHT_MASK, colors="style", **FAST_OPTIONS)
    assert [layer.spec for layer in layers] == [left.spec, right.spec]
    expected = np.where(RIGHT_MASK[..., None] > 0, right.image, left.image)
    assert np.array_equal(Document(IMAGE, layers).flatten().pixels, expected)


def test_progress_spans_all_regions_and_can_cancel_between_them(stylizer):
    request = StylizeRequest(IMAGE, [create_region("ink", LEFT_MASK), create_region("ink", RIGHT_MASK)])
    fractions = []
    stylizer.run(request, fractions.append)
    assert fractions == sorted(fractions)
    assert 0.5 in fractions
    assert fractions[-1] == 1

    def cancel_in_second_region(fraction):
        if fraction > 0.5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        stylizer.run(request, cancel_in_second_region)


def test_specs_resolve_to_no_mask_a_mask_file_or_a_selection(tmp_path):
    write_image(tmp_path / "mask.png", Image(LEFT_MASK))
    picked = SelectionSpec(picks=(Pick([(5, 5)]),))
    selections = SelectionSpec(), SelectionSpec(tmp_path / "mask.png", invert=True), picked
    specs = [LayerSpec("ink", selection=selection) for selection in selections]
    whole, from_file, from_picks = resolve_regions(IMAGE, specs, lambda _, spec: {picked: RIGHT_MASK}[spec])
    assert whole.mask is None
    assert np.array_equal(from_file.mask, ~LEFT_MASK)
    assert from_picks.mask is RIGHT_MASK


def test_an_edge_without_a_mask_is_rejected():
    with pytest.raises(InputError, match="need a mask"):
        resolve_regions(IMAGE, [LayerSpec("ink", selection=SelectionSpec(edge=Edge(grow=2)))], None)
