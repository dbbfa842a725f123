"""Muon for the hidden convolutions, which converge in far fewer steps with it, and AdamW for the rest.

`torch.optim.Muon` rejects 4-D kernels and computes in bfloat16, which many CPUs only emulate.
"""

from typing import Any

import torch
from torch import Tensor

MOMENTUM, KERNEL_WEIGHT_DECAY = 0.95, 0.02
UPDATE_RMS = 0.2  # about that of AdamW, so that one learning rate suits both
NEWTON_SCHULZ_COEFFICIENTS, NEWTON_SCHULZ_STEPS = (3.4445, -4.775, 2.0315), 5  # by Keller Jordan


def orthogonalize_matrices(matrices: Tensor) -> Tensor:
    """Return the NxRxC `matrices` with their singular values moved near 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize_matrices(matrices.mT).mT
    matrices = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-7)
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(
            gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), matrices, beta=linear
        )
    return matrices


class Optimizer:
    """Applies Muon to kernels with at least 24 input and output channels, and AdamW to other parameters."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self.momenta = {p: torch.zeros_like(p) for p in parameters if p.ndim == 4 and min(p.shape[:2]) >= 24}
        adam_parameters = [p for p in parameters if p not in self.momenta]
        self.adam = torch.optim.AdamW(adam_parameters, betas=(0.9, 0.99), weight_decay=0.01, fused=True)

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        # Kernels of one shape are batched, since a single kernel cannot saturate a GPU.
        for shape in {kernel.shape for kernel in self.momenta}:
            kernels = [kernel for kernel in self.momenta if kernel.shape == shape]
            directions = torch.stack([self._update_momentum(kernel) for kernel in kernels]).flatten(2)
            updates = orthogonalize_matrices(directions) * (UPDATE_RMS * max(directions.shape[1:]) ** 0.5)
            for kernel, update in zip(kernels, updates.reshape(-1, *shape), strict=True):
                kernel.mul_(1 - learning_rate * KERNEL_WEIGHT_DECAY).sub_(update, alpha=learning_rate)
        self.adam.param_groups[0]["lr"] = learning_rate / 2
        self.adam.step()

    def _update_momentum(self, kernel: Tensor) -> Tensor:
        """Accumulate the gradient of `kernel` into its momentum, and return the Nesterov direction."""
        assert kernel.grad is not None
        return kernel.grad.lerp(self.momenta[kernel].lerp_(kernel.grad, 1 - MOMENTUM), MOMENTUM)

    def state_dict(self) -> dict[str, Any]:
        return {"momenta": list(self.momenta.values()), "adam": self.adam.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.adam.load_state_dict(state["adam"])
        for momentum, saved_momentum in zip(self.momenta.values(), state["momenta"], strict=True):
            momentum.copy_(saved_momentum)
