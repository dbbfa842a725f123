"""`colors` as a number from 0 for the content's to 1 for the style's."""

import numpy as np
import pytest

from devtools.helpers import create_photo
from scumble.core.image import Image
from scumble.ops.color import measure_lab_statistics, transfer_colors
from scumble.pipeline.document import Document


@pytest.mark.parametrize("fraction", [0, 0.25, 1])
def test_color_transfer_interpolates_the_statistics(fraction):
    content, style = (np.float32(create_photo(name=name) / 510 + 0.25) for name in ("coffee", "astronaut"))
    source, target = measure_lab_statistics(style), measure_lab_statistics(content)
    expected = fraction * np.array(target) + (1 - fraction) * np.array(source)
    actual = measure_lab_statistics(transfer_colors(style, None, target, fraction))
    assert np.allclose(actual, expected, atol=0.2)


def test_the_mean_color_moves_from_the_content_to_the_style(stylizer):
    content = create_photo(name="coffee")
    results = {
        colors: stylizer.stylize(content, "swirls", colors=colors, style_size=128).image
        for colors in ("content", 0, 0.3, 0.7, 1, "style")
    }
    assert np.array_equal(results[0], results["content"])
    assert np.array_equal(results[1], results["style"])
    means = np.array([measure_lab_statistics(np.float32(results[x] / 255)).mean for x in (0, 0.3, 0.7, 1)])
    assert (np.diff(np.linalg.norm(means - means[0], axis=1)) > 3).all()


@pytest.mark.parametrize(("colors", "expected_model"), [(0, "gray"), (0.1, "rgb"), (1, "rgb")])
def test_a_gray_image_becomes_rgb_with_any_of_the_style_colors(stylizer, colors, expected_model):
    image = Image(create_photo(64, 64)[..., 0])
    layer = stylizer.paint(image.srgb, "swirls", colors=colors, style_size=64)
    assert Document(image, [layer]).flatten().model == expected_model
