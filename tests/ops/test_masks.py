import numpy as np
import pytest

from devtools.helpers import create_disk_mask
from scumble.ops.masks import adjust_mask
from scumble_client import Edge


@pytest.mark.parametrize("grow", [-20, -1, 1, 20])
@pytest.mark.parametrize("feather", [0, 10])
def test_grow_moves_the_border_and_feather_only_softens_it(grow, feather):
    mask = adjust_mask(create_disk_mask(np.zeros((200, 200)), 0.25), Edge(grow, feather))
    assert (mask.sum() / 255 / np.pi) ** 0.5 == pytest.approx(50 + grow, abs=0.6)
    assert ((mask[100] > 0) & (mask[100] < 255)).sum() == pytest.approx(4 * feather, abs=4)


def test_the_image_edge_is_not_a_selection_border():
    assert adjust_mask(np.zeros((40, 40), np.uint8), Edge(-5, 5), invert=True).min() == 255
