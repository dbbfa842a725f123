"""Stylizing one prepared region on one device."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from scumble.core.progress import scale_progress
from scumble.core.types import MaskedImage
from scumble.models.protocol import Conditioning, StyleModel
from scumble.ops import upscale
from scumble.ops.face_strength import protect_faces
from scumble.ops.resample import resample_region
from scumble.ops.tensors import MaskedTensor, crop_tensor
from scumble.runtime.devices import RunContext
from scumble.runtime.fallback import NonFiniteOutputError
from scumble_client.errors import InputError
from scumble_client.geometry import Bounds
from scumble_client.hints import Hint
from scumble_client.wire import MAX_PIXELS

from .faces import resolve_faces
from .hint import compute_hint, create_sample
from .postprocess import (
    compute_coverage,
    compute_map_alpha,
    compute_opacity,
    extract_style_detail,
    render_layer,
)
from .preprocess import PreparedRegion, build_model_input, measure_colors, resample_strength_map
from .style_cache import StyleCache

DOWNSCALE_REACH = 4  # output pixels that the antialiasing filter reads past the mask
MODEL_PROGRESS = 0.95  # the model's fraction of the progress range


class RegionOutput(NamedTuple):
    layer: np.ndarray  # hxwx4, over the region's unpacked bounds
    hint: Hint | None
    faces: tuple[Bounds, ...]  # the protected faces, in the request's image


@torch.inference_mode()
def stylize_region(
    region: PreparedRegion,
    model: StyleModel[Any, Any],
    style_cache: StyleCache,
    context: RunContext,
    include_hint: bool,
) -> RegionOutput:
    """Return the region's layer and faces, and the hint if `include_hint`."""
    options, scale, progress = region.options, region.scale, context.progress
    source = build_model_input(region.content, options.method)
    assert source.bounds is not None
    if source.bounds.area / scale**2 > MAX_PIXELS:
        message = f"stroke_scale {scale:g} would stylize over {MAX_PIXELS // 10**6} megapixels; raise it."
        raise InputError("too_large", message)

    def resample(image: MaskedImage) -> MaskedTensor:
        return resample_region(image, scale, context.device, lambda: progress(0), region.canvas)

    with ThreadPoolExecutor(2) as executor:  # none of these steps keeps every core busy
        style_size = executor.submit(lambda: region.style_size)
        content = resample(source)
        selected = content if source is region.content else resample(region.content)
        strength_map, colors = resample_strength_map(region, source, context), None
        if region.keep_colors:  # the black that mask-then-style adds must not darken the style
            colors = measure_colors(selected if options.method == "mask-then-style" else content)
        crop = selected.bounds.relative_to(content.bounds)
        before = face_search = None
        if options.protect_faces or include_hint:
            sample = create_sample(content.color, content)
            before = sample if selected is content else create_sample(selected.color, selected)
            face_search = executor.submit(resolve_faces, region, sample, before, crop)
        style_size.result()
        style_context = replace(context, progress=scale_progress(progress, 0, 0))
        style = style_cache.get_encoding(model, region, colors, style_context)
        faces, unselected_faces = face_search.result() if face_search else ({}, [])

    strength, keep = (
        torch.tensor([options.strength, region.keep_colors], dtype=torch.float32)
        .view(2, 1, 1, 1, 1)
        .to(context.device)
    )
    strength = strength if strength_map is None else strength * strength_map
    if options.protect_faces:
        squares = [square.translate(*crop[:2]) for square in (*faces, *unselected_faces)]
        strength = protect_faces(strength, squares, content.bounds)
    canvas = (
        Bounds.from_size(region.canvas.width, region.canvas.height)
        .to_model_scale(scale)
        .union(content.bounds)
    )
    model_context = replace(context, progress=scale_progress(progress, 0, MODEL_PROGRESS))
    conditioning = Conditioning(strength, keep, options.seed, region.is_draft)
    output, _, matches = model.stylize(content, canvas, style, conditioning, model_context)
    if not (source.is_solid and output.shape[2:] == (source.bounds.height, source.bounds.width)):
        reach = 0 if scale == 1 else upscale.SUPPORT_RADIUS if scale > 1 else DOWNSCALE_REACH
        output = content.extend(torch.where(content.weight > 0, output, 0), reach)
    if not output.sum().isfinite():
        raise NonFiniteOutputError

    hint = None
    if before and include_hint:
        opacity = compute_opacity(options.strength) * selected.weight
        if strength_map is not None:
            opacity *= compute_map_alpha(crop_tensor(strength_map, crop), options.strength)
        composite = torch.lerp(selected.color, crop_tensor(output, crop), opacity)
        after = create_sample(composite, selected)
        hint = compute_hint(region, before, after, faces)
    coverage = compute_coverage(region, output, content, selected, canvas) if options.blend_edge else None
    layer = render_layer(
        region.content,
        output,
        extract_style_detail(region, output, content, matches),
        coverage,
        source.bounds,
        region.canvas,
        options.strength,
        region.strength_map,
        lambda: progress(MODEL_PROGRESS),
    )
    progress(1)
    layer = region.packing.unpack_layer(layer) if region.packing else layer
    return RegionOutput(layer, hint, tuple(faces.values()) if options.protect_faces else ())
