"""The learning rate schedule and CUDA graph capture of a training loop."""

from collections.abc import Callable

import torch
from torch import Tensor

WARMUP_STEPS = 150
type Losses = dict[str, Tensor]
type GradientFunction = Callable[[list[Tensor]], Losses]


def compute_learning_rate_factor(step: int, step_count: int) -> float:
    """Return a factor in [0, 1]: a short warmup, a plateau, then a linear decay over the last 60%."""
    return min(1, (step + 1) / min(WARMUP_STEPS, step_count / 10), (step_count - step) / (0.6 * step_count))


def capture_cuda_graph(compute_gradients: GradientFunction, static_batch: list[Tensor]) -> GradientFunction:
    """Capture `compute_gradients` as one CUDA graph, and return a function that replays it.

    The kernels are so small that launch overhead dominates. Each replay overwrites `static_batch`
    and the losses that the previous replay returned.
    """
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(2):
            compute_gradients(static_batch)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        losses = compute_gradients(static_batch)

    def replay_graph(batch: list[Tensor]) -> Losses:
        for static_tensor, tensor in zip(static_batch, batch, strict=True):
            static_tensor.copy_(tensor, non_blocking=True)
        graph.replay()
        return losses

    return replay_graph
