"""Train the built-in style model.

python -m training.exemplar DATASET ARTWORKS vgg_r31.pth runs/model
"""

from pathlib import Path
from typing import Annotated

import torch
import typer

from .objective import LossWeights
from .prepare import prepare_data
from .train import Trainer
from .vgg import VGG19_FILE_NAME


def main(
    dataset: Annotated[Path, typer.Argument(help="The Style Transfer Dataset: contents/ and styles/.")],
    artworks: Annotated[Path, typer.Argument(help="Best Artworks of All Time: one directory per artist.")],
    vgg19: Annotated[Path, typer.Argument(help="vgg_r31.pth from Linear Style Transfer.")],
    output_directory: Annotated[Path, typer.Argument(help="Receives the weights, and the prepared data/.")],
    steps: int = 20000,
    start_from: Annotated[Path | None, typer.Option(help="A directory with a model.safetensors.")] = None,
    weight: Annotated[list[str] | None, typer.Option(help="NAME=VALUE, a field of LossWeights.")] = None,
    batch_size: int = 5,
    content_side: int = 512,
    style_side: int = 416,
    learning_rate: float = 1e-3,
    seed: int = 0,
) -> None:
    weights = LossWeights(
        **{name: float(value) for name, value in (pair.split("=") for pair in weight or [])}
    )
    data_directory = output_directory / "data"
    if not (data_directory / VGG19_FILE_NAME).exists():
        prepare_data(dataset, artworks, vgg19, data_directory)
    torch.manual_seed(seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.backends.cudnn.benchmark = True
    trainer = Trainer(data_directory, weights, (batch_size, content_side, style_side), device)
    if start_from:
        trainer.load_checkpoint(start_from)
    trainer.run_steps(steps, learning_rate, output_directory)


if __name__ == "__main__":
    typer.run(main)
