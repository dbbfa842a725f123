"""The faces of one region: those detected, corrected by the request's `face_clicks`."""

import math
from statistics import median

from scumble.analysis.faces import estimate_face, find_faces
from scumble.analysis.sample import AnalysisSample
from scumble.core.arrays import get_bounds
from scumble.ops.packing import Span
from scumble_client.geometry import Bounds

from .preprocess import PreparedRegion

DEFAULT_FACE_FRACTION = 0.08  # an added face's side over the square root of the canvas's area


def pack_index(index: int, spans: list[Span]) -> int:
    """Return the packed index of a row or column that is in one of `spans`."""
    span = next(span for span in spans if index < span.unpacked.stop)
    return index - span.unpacked.start + span.packed.start


def clip_to_span(start: int, stop: int, spans: list[Span]) -> tuple[int, int]:
    """Return the longest part of the packed range from `start` to `stop` that is in one of `spans`."""
    parts = ((max(start, span.packed.start), min(stop, span.packed.stop)) for span in spans)
    return max(parts, key=lambda part: part[1] - part[0])


def map_pixel_to_sample(region: PreparedRegion, size: Bounds, pixel: tuple[int, int]) -> tuple[int, int]:
    """Map an (x, y) of the request's image that is in `region` to its sample, whose bounds are `size`."""
    bounds = region.content.bounds
    assert bounds is not None
    x, y = pixel[0] - region.offset[0], pixel[1] - region.offset[1]
    if region.packing:
        x, y = pack_index(x, region.packing.columns), pack_index(y, region.packing.rows)
    return int((x + 0.5) * size.width / bounds.width), int((y + 0.5) * size.height / bounds.height)


def map_square_to_image(region: PreparedRegion, size: Bounds, square: Bounds) -> Bounds:
    """Map a square of the region's sample, whose bounds are `size`, to the request's image, and clip it."""
    bounds = region.content.bounds
    assert bounds is not None
    # The sample's sides were rounded, so `region.scale` is not their exact ratio.
    x_scale, y_scale = bounds.width / size.width, bounds.height / size.height
    left, top, right, bottom = square.intersect(size)
    mapped = Bounds(
        int(left * x_scale), int(top * y_scale), math.ceil(right * x_scale), math.ceil(bottom * y_scale)
    )
    if not region.packing:
        return mapped.translate(*bounds[:2]).intersect(bounds)
    # The center of a square at an object's edge can be in a gap, where `unpack_bounds` would misplace it.
    left, right = clip_to_span(mapped.left, mapped.right, region.packing.columns)
    top, bottom = clip_to_span(mapped.top, mapped.bottom, region.packing.rows)
    return region.packing.unpack_bounds(Bounds(left, top, right, bottom))


def find_clicked_face(faces: dict[Bounds, Bounds], pixel: tuple[int, int]) -> Bounds | None:
    """Return the key of the bounds that contain `pixel`. Of several, the nearest center decides."""
    distances = {
        square: math.dist(pixel, ((bounds.left + bounds.right) / 2, (bounds.top + bounds.bottom) / 2))
        for square, bounds in faces.items()
        if bounds.intersect(Bounds.from_size(1, 1, *pixel)).area
    }
    return min(distances, key=distances.__getitem__, default=None)


def resolve_faces(
    region: PreparedRegion, model_input: AnalysisSample, selected: AnalysisSample, crop: Bounds
) -> tuple[dict[Bounds, Bounds], list[Bounds]]:
    """Return the region's faces after its clicks, and the other faces that the model sees.

    `selected` is the region at the model's scale, and `crop` is its bounds in `model_input`, which is larger
    unless the method is `partial`. Both results have squares in the coordinates of `selected`. The first maps
    each square to its bounds in the request's image.
    """
    size = get_bounds(selected.mask)
    # The search upscales a sample with broad strokes, but not past the resolution of the image.
    natural_scale = max(region.natural_scale, min(1 / region.scale, 1))
    squares = [square.relative_to(crop) for square in find_faces(model_input, natural_scale)]
    detected = {
        square: map_square_to_image(region, size, square)
        for square in squares
        if model_input is selected or selected.contains_most_of(square)
    }
    canvas_side = region.canvas_area**0.5 / region.scale
    default_side = median([square.width for square in squares] or [DEFAULT_FACE_FRACTION * canvas_side])
    faces = dict(detected)
    for pixel in region.face_clicks:
        if clicked := find_clicked_face(detected, pixel):
            faces.pop(clicked, None)
            continue
        x, y = map_pixel_to_sample(region, size, pixel)
        point = x + crop.left, y + crop.top
        square = estimate_face(model_input, natural_scale, point, default_side).relative_to(crop)
        faces[square] = map_square_to_image(region, size, square)
    return faces, [square for square in squares if square not in detected]
