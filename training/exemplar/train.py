"""The training step and its schedule."""

import copy
import time
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from scumble.models.builtin.layers import ResidualBlock
from scumble.models.builtin.model import WEIGHTS_FILE_NAME
from scumble.models.builtin.network import ExemplarNetwork
from scumble.models.builtin.stage import Decoder
from scumble.runtime.devices import get_fastest_precision, move_to_device
from scumble_client.paths import write_atomic

from ..loop import capture_cuda_graph, compute_learning_rate_factor
from ..optimizer import Optimizer
from .backend import BatchBackend, BatchConvContext
from .dataset import PairSampler
from .forward import run_network
from .objective import LossWeights, Objective

DISCRIMINATORS_FILE_NAME = "discriminators.safetensors"
MIN_AVERAGE_RATE = 0.004
DISCRIMINATOR_LEARNING_RATE = 4e-4
REPORT_INTERVAL_SECONDS = 45


@torch.no_grad()
def create_network() -> ExemplarNetwork:
    """Return a network whose residual branches start near zero, so it first outputs the cells' colors."""
    network = ExemplarNetwork()
    for module in network.modules():
        if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
            nn.init.kaiming_normal_(module.weight)
    for module in network.modules():
        if isinstance(module, ResidualBlock):
            module.second.weight.mul_(0.2)
        elif isinstance(module, Decoder):
            for parameter in module.head.parameters():
                parameter.mul_(0.02)
    return network


class Trainer:
    def __init__(
        self,
        data_directory: Path,
        weights: LossWeights,
        batch_shape: tuple[int, int, int],
        device: torch.device,
    ) -> None:
        """`batch_shape` is the batch size, the content's side and the style's side."""
        self.batch_shape, self.device = batch_shape, device
        self.use_bfloat16 = get_fastest_precision(device) != torch.float32  # float16 would need loss scaling
        precision = torch.bfloat16 if self.use_bfloat16 else torch.float32
        self.network, self.objective = create_network(), Objective(data_directory, weights, precision)
        for module in (self.network, self.objective):
            move_to_device(module, device)
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        self.backend = BatchBackend(BatchConvContext(precision), device)
        self.sampler = PairSampler(data_directory, device)
        self.optimizer = Optimizer(list(self.network.parameters()))
        self.discriminator_optimizer = torch.optim.Adam(
            self.objective.discriminators.parameters(), DISCRIMINATOR_LEARNING_RATE, (0.5, 0.99), fused=True
        )

    def compute_gradients(self) -> dict[str, Tensor]:
        """Sample a batch and backpropagate. Nothing here may synchronize, since a CUDA graph records it."""
        self.network.zero_grad()
        self.objective.zero_grad()
        batch = self.sampler.sample(*self.batch_shape)
        output = run_network(self.network, batch, self.backend)
        with torch.autocast(self.device.type, torch.bfloat16, self.use_bfloat16, cache_enabled=False):
            losses = self.objective.compute_feature_losses(output, batch)
        losses |= self.objective.compute_pixel_losses(output, batch)
        torch.stack(list(losses.values())).sum(0).mean().backward()
        for module in (self.network, self.objective.discriminators):
            for parameter in module.parameters():
                assert parameter.grad is not None
                parameter.grad.nan_to_num_(0, 0, 0)  # one degenerate batch must not end a long run
            nn.utils.clip_grad_norm_(module.parameters(), 2.0)
        return {name: loss.detach().mean() for name, loss in losses.items()}

    def update_weights(self, learning_rate: float, average_rate: float) -> None:
        self.optimizer.step(learning_rate)
        self.discriminator_optimizer.step()
        update_average = torch.optim.swa_utils.get_ema_multi_avg_fn(1 - average_rate)
        update_average(list(self.average.parameters()), list(self.network.parameters()), None)

    def load_checkpoint(self, directory: Path) -> None:
        """The discriminators are optional, since they train in a few hundred steps."""
        self.network.load_state_dict(load_file(directory / WEIGHTS_FILE_NAME))
        if (path := directory / DISCRIMINATORS_FILE_NAME).exists():
            self.objective.discriminators.load_state_dict(load_file(path))

    def save_checkpoint(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        for name, module in (
            (WEIGHTS_FILE_NAME, self.average),
            (DISCRIMINATORS_FILE_NAME, self.objective.discriminators),
        ):
            weights = {key: value.half().contiguous() for key, value in module.state_dict().items()}
            write_atomic(directory / name, save(weights))

    def run_steps(self, step_count: int, learning_rate: float, output_directory: Path) -> None:
        """Train, and periodically save the moving average of the weights into `output_directory`."""
        graph = (
            capture_cuda_graph(lambda _: self.compute_gradients(), []) if self.device.type == "cuda" else None
        )
        history, report_time = [], time.monotonic()
        for step in range(step_count):
            losses = graph([]) if graph else self.compute_gradients()
            average_rate = max(10 / (step + 10), MIN_AVERAGE_RATE)
            self.update_weights(learning_rate * compute_learning_rate_factor(step, step_count), average_rate)
            history.append(torch.stack(list(losses.values())))
            if step + 1 == step_count or time.monotonic() - report_time > REPORT_INTERVAL_SECONDS:
                means = zip(losses, torch.stack(history).nanmean(0).tolist(), strict=True)
                print(f"step {step + 1}", *(f"{name} {value:.3f}" for name, value in means), flush=True)
                self.save_checkpoint(output_directory)
                history, report_time = [], time.monotonic()
