"""Feature moments, and the optimal-transport map between them. All arithmetic is in float32."""

from typing import NamedTuple

import torch
from torch import Tensor

SQUARE_ROOT_ITERATIONS = 17
# Iterations x -> ax - bx^3 that take singular values to 1: fast growth first, then exact convergence.
ROTATION_COEFFICIENTS = [(2.0, 32 / 27)] * 12 + [(1.5, 0.5)] * 4


class Moments(NamedTuple):
    mean: Tensor  # NxC
    covariance: Tensor  # NxCxC

    @property
    def nbytes(self) -> int:
        return self.mean.nbytes + self.covariance.nbytes


def tensor_to_rows(tensor: Tensor) -> Tensor:
    """Reshape NxCxHxW to Nx(HW)xC. For a channels-last tensor, the result is a view."""
    return tensor.permute(0, 2, 3, 1).flatten(1, 2)


def rows_to_tensor(rows: Tensor, like: Tensor) -> Tensor:
    """Reshape Nx(HW)xC to NxCxHxW, with the height and width of `like`."""
    return rows.unflatten(1, like.shape[2:]).permute(0, 3, 1, 2)


def compute_moments(rows: Tensor, weight: Tensor | None = None) -> Moments:
    """Return the moments of NxPxC `rows`, weighted by the NxPx1 `weight`."""
    rows = rows.float()
    if weight is None:
        mean = rows.mean(1, keepdim=True)
        centered = rows - mean
        return Moments(mean[:, 0], centered.mT @ centered / rows.shape[1])
    normalized_weight = weight / weight.sum(1, keepdim=True)
    mean = normalized_weight.mT @ rows
    centered = (rows - mean).mul_(normalized_weight.sqrt())
    return Moments(mean[:, 0], centered.mT @ centered)


def merge_moments(groups: list[Moments], weights: list[Tensor]) -> Moments:
    """Return the moments of the union of `groups`, given each group's total weight."""
    if len(groups) == 1:
        return groups[0]
    fractions = torch.stack(weights) / torch.stack(weights).sum()
    between_groups = compute_moments(
        torch.cat([group.mean for group in groups])[None], fractions[None, :, None]
    )
    within_groups = sum(
        group.covariance * fraction for group, fraction in zip(groups, fractions, strict=True)
    )
    return Moments(between_groups.mean, between_groups.covariance + within_groups)


def compute_trace(matrix: Tensor) -> Tensor:
    return matrix.diagonal(dim1=1, dim2=2).sum(1)


def create_identity_like(matrix: Tensor) -> Tensor:
    return torch.eye(matrix.shape[1], device=matrix.device)[None]


def compute_square_roots(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """Return the square root of an NxCxC positive semidefinite `matrix`, and the root's inverse."""
    identity = create_identity_like(matrix)
    norm = torch.linalg.matrix_norm(matrix, keepdim=True) + 1e-12
    root = matrix / norm + 1e-5 * identity  # an eigenvalue rounded below zero would diverge
    inverse = identity.expand_as(matrix)
    for _ in range(SQUARE_ROOT_ITERATIONS):
        step = torch.baddbmm(identity, inverse, root, beta=1.5, alpha=-0.5)
        root, inverse = root @ step, step @ inverse
    return root * norm.sqrt(), inverse / norm.sqrt()


def compute_nearest_rotation(matrix: Tensor) -> Tensor:
    """Return the orthogonal factor of the polar decomposition of an NxCxC `matrix`."""
    matrix = matrix / (torch.linalg.matrix_norm(matrix, keepdim=True) + 1e-12)
    for linear, cubic in ROTATION_COEFFICIENTS:
        matrix = torch.baddbmm(matrix, matrix @ matrix.mT, matrix, beta=linear, alpha=-cubic)
    return matrix


def compute_transport_map(source: Tensor, target: Tensor) -> Tensor:
    """Return the optimal-transport map between centered Gaussians with NxCxC covariances C and S.

    It is C^-1/2 (C^1/2 S C^1/2)^1/2 C^-1/2, factored as whitening, rotation and coloring, which does not
    square the condition number. Newton-Schulz iteration uses only matrix products, so unlike an
    eigendecomposition it runs on every device, has a stable gradient, and needs no host synchronization.
    """
    roots, inverses = compute_square_roots(torch.cat([source, target]))
    source_root, target_root = roots.chunk(2)
    return inverses[: len(source)] @ compute_nearest_rotation(source_root @ target_root) @ target_root
