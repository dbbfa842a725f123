"""The hint for one region. It is measured at the model's scale, so the canvas size does not affect it."""

from collections.abc import Mapping

from torch import Tensor

from scumble.analysis.hint import generate_advice, measure_hint
from scumble.analysis.sample import AnalysisSample
from scumble.core.arrays import convert_dtype
from scumble.ops.tensors import MaskedTensor, tensor_to_array
from scumble_client.geometry import Bounds
from scumble_client.hints import Hint

from .preprocess import PreparedRegion


def create_sample(color: Tensor, tensor: MaskedTensor) -> AnalysisSample:
    """Return the part of `color` (1x3xHxW in [0, 1]) that is inside the mask of `tensor`."""
    return AnalysisSample.from_image(convert_dtype(tensor_to_array(color), "uint8"), tensor.mask)


def compute_hint(
    region: PreparedRegion, before: AnalysisSample, after: AnalysisSample, faces: Mapping[Bounds, Bounds]
) -> Hint:
    """`faces` maps each face's square in the samples to its bounds in the request's image."""
    natural_scale = region.natural_scale
    reported_faces = {square.scale_by(1 / natural_scale): bounds for square, bounds in faces.items()}
    hint = measure_hint(before.resample(natural_scale), after.resample(natural_scale), reported_faces)
    hint["advice"] += generate_advice(hint, region.style_features, region.options, region.style_size)
    return hint
