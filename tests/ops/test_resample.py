import pytest

from devtools.helpers import compute_difference, create_disk_mask, create_photo
from scumble.ops import resample


@pytest.mark.parametrize("scale", [1, 2.7])
def test_output_is_independent_of_the_strip_size(exact, monkeypatch, scale):
    content = create_photo()
    mask, options = create_disk_mask(content), {"stroke_scale": scale, "style_size": 128}
    expected = exact.stylize(content, "ink", mask, **options).image
    monkeypatch.setattr(resample, "STRIP_PIXELS", 1000)
    assert compute_difference(exact.stylize(content, "ink", mask, **options).image, expected).max() <= 1
