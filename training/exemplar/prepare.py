"""Writing the training images and the loss networks into one directory."""

import json
from collections.abc import Iterator
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file, save_file

from scumble.io.styles import DATA_DIRECTORY

from .vgg import VGG16_FILE_NAME, VGG19_FILE_NAME, Vgg16, Vgg19

PHOTO_SIDE, STYLE_SIDE = 880, 600  # square roots of the areas
# File numbers of the evaluation set, which training must never read. Paintings 33 and 45 are duplicates.
HELD_OUT_PHOTOS = {1, 3, 4, 5, 12, 16, 20, 25, 26, 41}
HELD_OUT_PAINTINGS = {6, 9, 12, 15, 18, 19, 30, 33, 37, 41, 43, 45}
ARTWORK_NUMBERS = Path(__file__).with_name("paintings.json")  # screened against the test paintings
WEBP_QUALITY = 84


def parse_number(path: Path) -> int:
    return int(path.stem.rpartition("_")[2])


def list_rated_images(directory: Path, excluded: set[int]) -> list[Path]:
    return [path for path in directory.glob("*.jpg") if parse_number(path) not in excluded]


def list_artworks(directory: Path) -> Iterator[tuple[str, Path]]:
    """Yield a name and a path for each entry of paintings.json, whose keys are directory name prefixes."""
    for artist, numbers in json.loads(ARTWORK_NUMBERS.read_text()).items():
        paths = {parse_number(path): path for path in directory.glob(f"{artist}*/*.jpg")}
        yield from ((f"{artist}_{number}", paths[number]) for number in numbers)


def write_resized(source: Path, target: Path, side: int) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    image = Image.open(source).convert("RGB")
    scale = side / (image.width * image.height) ** 0.5
    size = round(image.width * scale), round(image.height * scale)
    image.resize(size, Image.Resampling.LANCZOS).save(target, quality=WEBP_QUALITY)


def prepare_data(dataset: Path, artworks: Path, vgg19: Path, output_directory: Path) -> None:
    """`VGG19_FILE_NAME` is written last, so its presence shows that `output_directory` is complete."""
    for path in list_rated_images(dataset / "contents", HELD_OUT_PHOTOS):
        write_resized(path, output_directory / f"photos/{path.stem}.webp", PHOTO_SIDE)
    rated = list_rated_images(dataset / "styles", HELD_OUT_PAINTINGS)
    styles = [
        *((f"rated_{path.stem}", path) for path in rated),
        *((f"builtin_{path.stem}", path) for path in DATA_DIRECTORY.glob("styles/*.jpg")),
        *list_artworks(artworks),
    ]
    for name, path in styles:
        write_resized(path, output_directory / f"styles/{name}.webp", STYLE_SIDE)
    weights = load_file(hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors"))
    save_file(
        {name: weights[name].half() for name in Vgg16().state_dict()}, output_directory / VGG16_FILE_NAME
    )
    save_file(Vgg19(vgg19, torch.float32).vgg.state_dict(), output_directory / VGG19_FILE_NAME)
