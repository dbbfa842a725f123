import torch

from scumble.selection.patch_encoder import FEATURE_COUNT
from training.train_regions import Example, measure_iou, train_head


def test_head_learns_a_region_that_its_features_determine():
    torch.manual_seed(0)
    direction, examples = torch.randn(FEATURE_COUNT), []
    for _ in range(9):
        is_inside = (torch.rand(5, 6) > 0.5).float()
        patches = torch.randn(5, 6, FEATURE_COUNT) + is_inside[..., None] * direction
        examples.append(Example(patches.half(), direction.half(), is_inside.kron(torch.ones(2, 2))))
    assert measure_iou(train_head(examples[1:], 30), examples[0]) > 0.9
