import numpy as np
import torch

from scumble.ops.moments import compute_moments, compute_transport_map, merge_moments


def test_merged_moments_equal_the_moments_of_all_rows():
    generator = torch.Generator().manual_seed(0)
    rows = torch.randn(1, 900, 5, generator=generator).cumsum(1)
    weight = torch.rand(1, 900, 1, generator=generator)
    row_groups, weight_groups = rows.split(200, 1), weight.split(200, 1)
    merged = merge_moments(
        list(map(compute_moments, row_groups, weight_groups, strict=True)),
        [group.sum() for group in weight_groups],
    )
    expected = np.cov(rows[0].numpy().T, aweights=weight.flatten().numpy(), bias=True)
    assert np.allclose(merged.covariance[0], expected, rtol=1e-3)


def test_the_transport_map_is_symmetric_and_maps_source_to_target_covariance():
    samples = torch.randn(2, 1, 200, 64, generator=torch.Generator().manual_seed(0))
    source, target = (compute_moments(rows).covariance for rows in samples)
    matrix = compute_transport_map(source, target)
    assert torch.allclose(matrix @ source @ matrix, target, atol=1e-3)
    assert torch.allclose(matrix, matrix.mT, atol=1e-3)
