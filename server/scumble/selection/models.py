"""The `Segmenter` protocol, and its adapters for transformers models and original SAM checkpoints."""

import json
import threading
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, nn
lazy import transformers

from scumble.runtime.checkpoints import read_state_dict
from scumble.runtime.load_errors import check_readable, translate_load_errors
from scumble_client.errors import InputError

from .decoder import decode_masks, flatten_in_quadtree_order

INPUT_SIDE = 1024
VARIANT_BY_EMBEDDING_SIZE = {768: "vit_b", 1024: "vit_l", 1280: "vit_h"}
LOADING_LOCK = threading.Lock()  # transformers patches torch's global state while it builds a model
type Embedding = list[Tensor]


class Segmenter(Protocol):
    """A SAM or SAM 2 model. Coordinates are pixels of its 1024x1024 input."""

    module: nn.Module
    encoder: nn.Module
    stretches_input: bool  # SAM 2 stretches an image to the square input; SAM pads it

    def embed(self, pixels: Tensor) -> Embedding:
        """Encode a 1x3x1024x1024 image that is normalized per channel."""

    def predict(
        self, embedding: Embedding, points: Tensor, labels: Tensor, box: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Return 4x256x256 logits and 4 predicted IoUs: the single mask, then three alternatives.

        `points` is Nx2, as (x, y). `labels` is N: 1 for foreground, 0 for background.
        `box` is x0, y0, x1, y1.
        """


def load_pretrained(model_class: Any, directory: Path | None, **arguments: Any) -> Any:
    """Load a transformers model in float32. Raise `KeyError` if any of its weights is missing.

    `directory` is None if `arguments` has a `config` and a `state_dict`.
    """
    transformers.logging.set_verbosity_error()  # it warns about unused weights, such as SAM 2's for video
    transformers.logging.disable_progress_bar()
    for weights_path in directory.glob("*.safetensors") if directory else ():
        check_readable(weights_path)
    with LOADING_LOCK:
        model, loading_info = model_class.from_pretrained(
            directory, dtype=torch.float32, output_loading_info=True, **arguments
        )
    if loading_info["missing_keys"]:
        raise KeyError(loading_info["missing_keys"])
    return model


class TransformersSegmenter:
    def __init__(self, directory: Path) -> None:
        model_type = json.loads((directory / "config.json").read_bytes())["model_type"]
        self.stretches_input = {"sam": False, "sam2": True, "sam2_video": True}[model_type]
        model_class = transformers.Sam2Model if self.stretches_input else transformers.SamModel
        model = load_pretrained(model_class, directory)
        self.model = self.module = model
        self.encoder = model.vision_encoder

    def embed(self, pixels: Tensor) -> Embedding:
        features = self.model.get_image_embeddings(pixels)
        *skips, image = features if self.stretches_input else [features]
        image = image.float() + self.model.prompt_encoder.no_mask_embed.weight[..., None, None]
        with torch.autocast(pixels.device.type, enabled=False):
            positions = self.model.get_image_wide_positional_embeddings()
        feature_maps = image, positions, *skips[::-1]
        return [flatten_in_quadtree_order(tensor.float(), image.shape[2]) for tensor in feature_maps]

    def predict(
        self, embedding: Embedding, points: Tensor, labels: Tensor, box: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        prompt, _ = self.model.prompt_encoder(
            input_points=points[None, None] if len(points) else None,
            input_labels=labels[None, None],
            input_boxes=None if box is None else box[None, None],
            input_masks=None,
        )
        image, positions, *skips = embedding
        return decode_masks(self.model.mask_decoder, image, positions, skips, prompt[0, 0])


class CheckpointSegmenter:
    stretches_input = False

    def __init__(self, path: Path) -> None:
        try:
            from segment_anything import sam_model_registry
        except ModuleNotFoundError:
            raise InputError(
                "bad_model",
                f"The checkpoint {path} needs an extra: run pip install '.[pth]' in the scumble repository.",
            ) from None
        state_dict = read_state_dict(path)
        variant = VARIANT_BY_EMBEDDING_SIZE[state_dict["image_encoder.pos_embed"].shape[-1]]
        self.model = self.module = sam_model_registry[variant]()
        self.model.load_state_dict(state_dict)
        self.encoder = self.model.image_encoder

    def embed(self, pixels: Tensor) -> Embedding:
        return [self.encoder(pixels).float()]

    def predict(
        self, embedding: Embedding, points: Tensor, labels: Tensor, box: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        prompt_encoder = self.model.prompt_encoder
        sparse, dense = prompt_encoder(
            (points[None], labels[None]) if len(points) else None, None if box is None else box[None], None
        )
        logits, scores = self.model.mask_decoder.predict_masks(
            embedding[0], prompt_encoder.get_dense_pe(), sparse, dense
        )
        return logits[0], scores[0]


def load_segmenter(path: Path) -> Segmenter:
    """Load a transformers directory or an original .pth checkpoint, for inference on the CPU."""
    with translate_load_errors(path, "a SAM or SAM 2 model"):
        segmenter: Segmenter = TransformersSegmenter(path) if path.is_dir() else CheckpointSegmenter(path)
    segmenter.module.eval().requires_grad_(False)
    return segmenter
