"""Match fields: the layout, its refinement, and the pixels that they select."""

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from scumble.models.builtin import layout, matching
from scumble.models.builtin.fields import (
    FieldGeometry,
    inherit_offsets,
    split_quadrants,
    upsample_positions,
    vote_pixels,
)
from scumble.models.builtin.matching import Cells, refine_matches
from scumble_client.geometry import Bounds

COHERENCE = torch.full((1, 1, 1, 1), 0.3)


@pytest.fixture(autouse=True)
def seed_generator():
    torch.manual_seed(0)


def sample_unit_vectors(height, width):
    return F.normalize(torch.randn(1, 30, height, width), dim=1)


def create_cells(embedding):
    return Cells(embedding, torch.ones_like(embedding[:, :1]), torch.ones_like(embedding[:, :1]))


def create_geometry(content, style):
    return FieldGeometry(Bounds.from_size(*content.coverage.shape[:1:-1]), *style.coverage.shape[2:])


def match_layout(content, style):
    geometry = create_geometry(content, style)
    return geometry.to_positions(
        layout.match_regions(content, style, geometry, COHERENCE, torch.randn(2, geometry.key_count))
    )


def create_crop_positions(style_height, style_width, crop):
    return torch.arange(style_height * style_width).view(style_height, style_width)[crop.slices][None].int()


@pytest.mark.parametrize("cell_side", [4, 8])
def test_a_constant_offset_copies_a_crop_of_the_style(cell_side):
    style, crop = torch.rand(1, 3, 10 * cell_side, 12 * cell_side), Bounds.from_size(6, 5, 3, 2)
    vote = vote_pixels(split_quadrants(style, cell_side), create_crop_positions(10, 12, crop), 12, cell_side)
    interior = (..., slice(cell_side, -cell_side), slice(cell_side, -cell_side))
    assert torch.allclose(vote[interior], style[(..., *crop.upscale(cell_side).slices)][interior], atol=1e-6)


def test_upsampled_positions_select_the_same_crop():
    crop = Bounds.from_size(4, 3, 5, 1)
    upsampled = upsample_positions(create_crop_positions(6, 9, crop), 9)
    assert torch.equal(upsampled, create_crop_positions(12, 18, crop.upscale(2)))


def test_the_layout_recovers_a_shift_that_noise_hides_from_single_cells():
    keys, expected = sample_unit_vectors(14, 16), create_crop_positions(14, 16, Bounds.from_size(9, 8, 3, 2))
    queries = F.normalize(keys[..., 2:10, 3:12] + 2.5 * sample_unit_vectors(8, 9), dim=1)
    nearest = torch.einsum("chw,cyx->hwyx", queries[0], keys[0]).flatten(2).argmax(2)
    assert (nearest == expected).float().mean() < 0.5
    assert (match_layout(create_cells(queries), create_cells(keys)) == expected).float().mean() > 0.95


def test_the_repeat_penalty_spreads_a_flat_area_over_the_style(monkeypatch):
    monkeypatch.setattr(matching, "BALANCE_EXPONENT", 0)  # it has the same effect
    keys = sample_unit_vectors(12, 12)
    queries = F.normalize(keys[..., 4:8, 4:8].mean((2, 3), keepdim=True), dim=1).expand(-1, -1, 16, 16)
    penalized = match_layout(create_cells(queries), create_cells(keys))
    monkeypatch.setattr(layout, "REPEAT_PENALTY", 0)
    assert len(penalized.unique()) > 1.3 * len(
        match_layout(create_cells(queries), create_cells(keys)).unique()
    )


@given(st.integers(3, 30), st.integers(3, 30), st.sampled_from([1, 2]))
def test_matches_stay_inside_the_styles_mask(height, width, stride):
    def create_style(factor):
        coverage = F.pad(torch.ones(1, 1, factor * height, factor * width), [factor] * 4)
        return create_cells(sample_unit_vectors(*coverage.shape[2:]))._replace(coverage=coverage)

    parent = match_layout(create_cells(sample_unit_vectors(5, 6)), create_style(1))
    content, style = create_cells(sample_unit_vectors(10, 12)), create_style(2)
    geometry = create_geometry(content, style)
    inherited = inherit_offsets(parent, geometry, torch.randn(1, 2, 10, 12))
    positions = geometry.to_positions(refine_matches(content, style, geometry, inherited, COHERENCE, stride))
    assert style.coverage.flatten()[positions].mean() > 0.95
